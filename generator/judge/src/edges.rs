//! The edge cases of a spec: its own cases with other dtypes, values, lengths and attributes.
//! Each variation that the op's rules accept is one.

use dialect::AttrKind;
use formula::{Const, Ty};
use ir::{DType, Element, Number, TensorType};
use model::{Input, Model, Op, Run, Spec, Subject, Value, Verdict};
use std::sync::Arc;

const DTYPES: [DType; 10] = {
    use DType::*;
    [F32, Bf16, F16, I32, Ui32, Ui16, Ui8, I8, I64, I1]
};
const INDEX_DTYPES: [DType; 4] = [DType::I32, DType::Ui32, DType::Ui16, DType::Ui8];
/// The last two lengths of the first operand: one element, and each side of a tile's edge.
const LENGTHS: [[usize; 2]; 3] = [[1, 1], [31, 33], [33, 31]];
/// Larger than any seeded value, and held by every dtype.
const PADDING: f64 = 77.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Special {
    Infinities,
    NotNumbers,
}

#[derive(Clone)]
pub struct Edge {
    pub run: Run,
    /// Values to put among the seeded ones, with the index of their operand.
    pub sprinkled: Vec<(usize, Vec<Number>)>,
    /// What it has in its data or in an attribute.
    pub special: Option<Special>,
    /// What the tiles of its inputs hold past their edges.
    pub padding: Option<f64>,
}

impl From<Run> for Edge {
    fn from(run: Run) -> Self {
        Self { run, sprinkled: Vec::new(), special: None, padding: None }
    }
}

struct Variations<'a> {
    subject: Subject<'a>,
    op: &'a Op,
    /// The accepted cases, each with all its operands.
    bases: Vec<&'a Run>,
    /// The operands that hold data. The others are indices, counts and the like.
    data: Vec<usize>,
    edges: Vec<Edge>,
}

pub fn of(model: &Model, spec: &Spec) -> Vec<Edge> {
    let op = &model.ops[&spec.op];
    let is_base =
        |run: &&Run| matches!(run.verdict, Verdict::Accepted(_)) && !run.name.contains("_no_");
    let bases: Vec<_> = spec.runs.iter().filter(is_base).collect();
    let (Some(&first), Some(_)) = (bases.first(), op.formula.routine()) else { return Vec::new() };
    let is_float = |index: usize| {
        bases.iter().flat_map(|run| &run.operands[index]).any(|it| it.ty.dtype().is_float())
    };
    let data = (0..first.operands.len()).filter(|&index| index == 0 || is_float(index)).collect();
    let subject = Subject { ops: &model.ops, op, has_values: true, lowering: None };
    let mut all = Variations { subject, op, bases, data, edges: Vec::new() };
    all.dtypes(first);
    all.mixes(first);
    all.result_dtypes(first);
    all.not_finite(first);
    all.attributes();
    all.lengths();
    all.rows(first);
    all.padding();
    all.edges
}

fn retyped(ty: &TensorType, dtype: DType) -> Arc<TensorType> {
    match ty.element {
        Element::Plain(_) => TensorType { element: Element::Plain(dtype), ..ty.clone() }.into(),
        _ => ty.clone().into(),
    }
}

fn dtype_of(run: &Run, operand: usize) -> Option<DType> {
    run.operands.get(operand)?.first().map(|input| input.ty.dtype())
}

/// `run` with these operands in `dtype`. A result that had the first operand's dtype keeps to it.
fn with_dtype(run: &Run, operands: &[usize], dtype: DType) -> Run {
    let mut varied = run.clone();
    for input in operands.iter().flat_map(|&at| (0..run.operands[at].len()).map(move |it| (at, it)))
    {
        let Input { ty, range, values } = &mut varied.operands[input.0][input.1];
        let (least, most) =
            if dtype.is_float() { (i128::MIN, i128::MAX) } else { dtype.int_range() };
        let suits = |[low, high]: &[f64; 2]| {
            dtype.is_float()
                || *low >= least as f64 && high - 1.0 <= most as f64 && high - low >= 2.0
        };
        *range = range.filter(suits);
        let fits = |it: Number| ty.dtype().is_float() || (least..=most).contains(&it.to_int());
        *values = values
            .take()
            .filter(|it| it.stored().all(fits))
            .and_then(|it| it.cast(dtype).ok())
            .map(Arc::new);
        *ty = retyped(ty, dtype);
    }
    let old = dtype_of(run, 0).filter(|_| operands.contains(&0));
    let following = varied.declared.iter_mut().flatten().filter(|ty| Some(ty.dtype()) == old);
    following.for_each(|ty| *ty = retyped(ty, dtype));
    varied
}

/// Integers that a float would round, and those at the ends of `dtype`.
fn large_integers(dtype: DType, is_first: bool) -> Vec<Number> {
    // The device holds 64-bit integers in 32 bits, which their products would leave.
    if !dtype.is_int() || dtype.bits() > 32 {
        return Vec::new();
    }
    let (least, most) = dtype.int_range();
    let mut values = vec![2049, -4099, most];
    values.extend([(1 << 24) + 1, -(1 << 24) - 3, least + 1].iter().filter(|_| is_first));
    values.into_iter().filter(|it| (least..=most).contains(it)).map(Number::Int).collect()
}

impl Variations<'_> {
    /// Adds `run` under `name`, if the rules accept it and it is not there yet.
    fn add(&mut self, name: String, run: &Run, finish: impl FnOnce(&mut Edge)) -> bool {
        let Some(run) = self.subject.accepted(run, name) else { return false };
        let mut edge = Edge::from(run);
        finish(&mut edge);
        let is_plain = |it: &Edge| it.sprinkled.is_empty() && it.padding.is_none();
        let known = self.edges.iter().filter(|it| is_plain(it)).map(|it| &it.run);
        if !is_plain(&edge)
            || !known.chain(self.bases.iter().copied()).any(|it| it.is_like(&edge.run))
        {
            self.edges.push(edge);
        }
        true
    }

    fn add_with_large_integers(&mut self, name: String, run: &Run) -> bool {
        let data = self.data.clone();
        self.add(name, run, |edge| {
            let changed = edge.run.operands.first().filter(|_| edge.run.results.is_empty());
            let mut outputs =
                edge.run.results.iter().chain(changed.into_iter().flatten().map(|it| &it.ty));
            if outputs.all(|ty| ty.dtype().is_float())
                && edge.run.declared.iter().all(Vec::is_empty)
            {
                return;
            }
            let each = data
                .iter()
                .filter_map(|&at| Some((at, large_integers(dtype_of(&edge.run, at)?, at == 0))));
            edge.sprinkled = each.filter(|(_, values)| !values.is_empty()).collect();
        })
    }

    /// `run` with all its data in `dtype`, or else with the operands that are like the first.
    fn all_in(&self, run: &Run, dtype: DType) -> Option<Run> {
        let alike =
            self.data.iter().copied().filter(|&at| dtype_of(run, at) == dtype_of(run, 0)).collect();
        let mut each =
            [&self.data, &alike].map(|operands| with_dtype(run, operands, dtype)).into_iter();
        each.find(|it| self.subject.accepted(it, String::new()).is_some())
    }

    fn dtypes(&mut self, base: &Run) {
        for dtype in DTYPES.into_iter().filter(|_| !self.op.signature.operands.is_empty()) {
            if let Some(run) = self.all_in(base, dtype) {
                self.add_with_large_integers(dtype.to_string(), &run);
            }
        }
    }

    fn mixes(&mut self, base: &Run) {
        let given: Vec<_> =
            (0..base.operands.len()).filter(|&at| dtype_of(base, at).is_some()).collect();
        for &at in given.iter().filter(|_| given.len() > 1) {
            let name = &self.op.signature.operands[at].name;
            let is_data = self.data.contains(&at);
            let dtypes =
                if is_data { &[DType::F32, DType::Bf16, DType::I32][..] } else { &INDEX_DTYPES };
            for &dtype in dtypes {
                self.add(format!("{dtype}_for_{name}"), &with_dtype(base, &[at], dtype), |_| {});
            }
            if let Some(integers) = self.all_in(base, DType::I32).filter(|_| is_data) {
                let run = with_dtype(&integers, &[at], DType::Ui8);
                self.add_with_large_integers(format!("i32_with_ui8_for_{name}"), &run);
            }
        }
    }

    /// For an op whose result's dtype is a free choice.
    fn result_dtypes(&mut self, base: &Run) {
        if !self.op.reads_result_dtype {
            return;
        }
        let is_conversion = base.operands.len() == 1;
        let sources =
            DTYPES.iter().filter_map(|&from| Some((format!("{from}_"), self.all_in(base, from)?)));
        let sources =
            if is_conversion { sources.collect() } else { vec![(String::new(), base.clone())] };
        for (from, mut run) in sources {
            for dtype in DTYPES {
                run.declared[0].iter_mut().for_each(|ty| *ty = retyped(ty, dtype));
                self.add_with_large_integers(format!("{from}to_{dtype}"), &run);
            }
        }
    }

    /// The device's bf16 has infinities, but neither NaN nor -0.
    fn not_finite(&mut self, base: &Run) {
        let (infinity, data) = (f64::INFINITY, self.data.clone());
        let variants = [
            ("infinities", DType::F32, Special::Infinities, vec![infinity, -infinity]),
            ("infinities_in_bf16", DType::Bf16, Special::Infinities, vec![infinity, -infinity]),
            ("nan", DType::F32, Special::NotNumbers, vec![f64::NAN]),
        ];
        let zeros = ("zeros", DType::F32, None, vec![-0.0, 0.0, -0.0]);
        for (name, dtype, special, values) in
            variants.map(|it| (it.0, it.1, Some(it.2), it.3)).into_iter().chain([zeros])
        {
            let Some(run) = self.all_in(base, dtype) else { continue };
            let floats = data.iter().filter(|&&at| dtype_of(&run, at) == Some(dtype));
            let sprinkled: Vec<_> =
                floats.map(|&at| (at, values.iter().map(|&it| it.into()).collect())).collect();
            if !sprinkled.is_empty() {
                self.add(name.to_owned(), &run, |edge| {
                    (edge.sprinkled, edge.special) = (sprinkled, special)
                });
            }
        }
    }

    fn attributes(&mut self) {
        for (index, attr) in self.op.signature.attrs.iter().enumerate() {
            if attr.unused.is_some() {
                continue;
            }
            let is_float = matches!(attr.ty.ty(), Ty::Float | Ty::Number);
            for (word, value, special) in attribute_values(
                &attr.ty.form,
                attr.limits.one_of.as_ref().map(|it| &it.value[..]),
                is_float,
            ) {
                for base in self.bases.clone() {
                    let mut run = self
                        .all_in(base, DType::F32)
                        .filter(|_| is_float)
                        .unwrap_or_else(|| base.clone());
                    run.attrs[index] = Some(Value::Scalar(value.clone()));
                    if self
                        .add(format!("{}_{word}", attr.name), &run, |edge| edge.special = special)
                    {
                        break;
                    }
                }
            }
        }
    }

    fn lengths(&mut self) {
        let base = self.bases[0];
        let first = base.operands.iter().flatten().map(|it| &it.ty).chain(&base.results).next();
        let old: Vec<_> =
            first.iter().flat_map(|ty| ty.shape.iter().rev().take(2)).copied().collect();
        for [rows, columns] in LENGTHS {
            let changes: Vec<_> = old.iter().copied().zip([columns, rows]).collect();
            // Both axes at once, or else each by itself.
            let singles = changes.chunks(1).filter(|_| changes.len() > 1);
            for (attempt, changes) in [&changes[..]].into_iter().chain(singles).enumerate() {
                let name = format!(
                    "length{}",
                    ir::join(
                        changes.iter().rev().map(|(old, new)| format!("_{new}_for_{old}")),
                        ""
                    )
                );
                let mut runs =
                    [false, true].into_iter().filter_map(|also| with_lengths(base, changes, also));
                if runs.any(|run| self.add(name.clone(), &run, |_| {})) && attempt == 0 {
                    break;
                }
            }
        }
    }

    /// Each operand in turn as one row of rank 1, for an op that broadcasts.
    fn rows(&mut self, base: &Run) {
        let shape_of = |at: usize| base.operands[at].first().map(|it| &it.ty.shape);
        let is_alike =
            |at| shape_of(at).is_some_and(|it| it.len() > 1) && shape_of(at) == shape_of(0);
        let alike: Vec<_> = (0..base.operands.len()).filter(|&at| is_alike(at)).collect();
        for &at in alike.iter().filter(|_| alike.len() > 1) {
            let mut run = base.clone();
            for Input { ty, values, .. } in &mut run.operands[at] {
                let shape = Vec::from_iter(ty.shape.last().copied());
                (*ty, *values) =
                    (Arc::new(TensorType { shape, encoding: None, ..(**ty).clone() }), None);
            }
            self.add(format!("row_for_{}", self.op.signature.operands[at].name), &run, |_| {});
        }
    }

    fn padding(&mut self) {
        let is_ragged = |ty: &TensorType| {
            ty.shape.len() > 1 && ty.shape.iter().rev().take(2).any(|it| it % 32 != 0)
        };
        let runs =
            self.bases.iter().copied().chain(
                self.edges.iter().map(|it| &it.run).filter(|it| it.name.starts_with("length")),
            );
        let ragged = runs.filter(|run| run.operands.iter().flatten().any(|it| is_ragged(&it.ty)));
        let padded = |run: &Run, word, padding| {
            let run = Run { name: format!("{}_{word}", run.name), ..run.clone() };
            Edge { padding: Some(padding), ..run.into() }
        };
        // An op before this one may have divided by the zeros there.
        let infinite =
            ragged.clone().next().map(|run| padded(run, "padded_with_infinity", f64::INFINITY));
        let edges: Vec<_> =
            ragged.map(|run| padded(run, "padded", PADDING)).chain(infinite).collect();
        self.edges.extend(edges);
    }
}

/// Each value to try for an attribute, with a word for it.
fn attribute_values(
    form: &AttrKind,
    one_of: Option<&[Const]>,
    is_float: bool,
) -> Vec<(String, Const, Option<Special>)> {
    let word = |text: &str| text.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    let text = |text: &String| (word(text), Const::Text(text.clone()), None);
    match (form, one_of) {
        (_, Some(allowed)) => {
            allowed.iter().map(|it| (word(&it.dynamic().to_string()), it.clone(), None)).collect()
        }
        (AttrKind::Bool, _) => {
            [false, true].map(|it| (it.to_string(), Const::Bool(it), None)).into()
        }
        (AttrKind::Case(definition), _) => definition.cases.iter().map(text).collect(),
        _ if is_float => vec![
            ("inf".into(), Const::Float(f64::INFINITY), Some(Special::Infinities)),
            ("minus_inf".into(), Const::Float(f64::NEG_INFINITY), Some(Special::Infinities)),
            ("nan".into(), Const::Float(f64::NAN), Some(Special::NotNumbers)),
            ("minus_zero".into(), Const::Float(-0.0), None),
        ],
        _ => Vec::new(),
    }
}

/// `run` with each old length replaced by its new one, and if `in_attributes`, there too.
/// `None` if a tensor whose values are given would change.
fn with_lengths(run: &Run, changes: &[(usize, usize)], in_attributes: bool) -> Option<Run> {
    let changed =
        |size: usize| changes.iter().find(|(old, _)| *old == size).map_or(size, |it| it.1);
    let resized = |ty: &TensorType| {
        let shape: Vec<_> = ty.shape.iter().map(|&size| changed(size)).collect();
        Arc::new(TensorType { shape, encoding: None, ..ty.clone() })
    };
    let mut varied = run.clone();
    for Input { ty, range, values } in varied.operands.iter_mut().flatten() {
        let new = resized(ty);
        if values.is_some() && new.shape != ty.shape {
            return None;
        }
        // The range of an index ends at the length that it counts in.
        if let Some([0.0, high]) = range.as_mut().filter(|_| ty.dtype().is_int()) {
            *high = changed(*high as usize) as f64;
        }
        *ty = new;
    }
    varied.declared.iter_mut().flatten().for_each(|ty| *ty = resized(ty));
    for value in varied.attrs.iter_mut().flatten().filter(|_| in_attributes) {
        let sizes = match value {
            Value::Ints(sizes) => &mut sizes[..],
            Value::Scalar(Const::Int(size)) => std::slice::from_mut(size),
            _ => continue,
        };
        sizes
            .iter_mut()
            .for_each(|it| *it = usize::try_from(*it).map_or(*it, |size| changed(size) as i128));
    }
    Some(varied)
}
