//! `shards`: axes along which a custom call can be split, so that each chip computes a part.

use crate::{Fact, Field, Op, Run, Signature, declare};
use formula::{Arguments, Interpreter};
use ir::{Arity, Number, Result, TensorType, bail, ensure, error};
use sim::{Dynamic, Graph, Tensor, Traced};
use std::collections::BTreeMap;
use text::{Diagnostics, Node};

/// For each operand and each result, the axis that is split.
pub struct Shard {
    pub operands: Vec<Option<i64>>,
    pub results: Vec<i64>,
    /// As the spec has it.
    pub text: String,
}

/// Far above what rounding explains, and far below what mixing up the parts gives.
const TOLERANCE: f64 = 2e-2;

impl Shard {
    pub(crate) fn read(
        node: &Node,
        signature: &Signature,
        diagnostics: &Diagnostics,
    ) -> Option<Self> {
        let ports = Vec::from_iter(signature.operands.iter().chain(&signature.results));
        let (mut axes, mut written) = (vec![None; ports.len()], Vec::new());
        for (name, axis) in node.entries(diagnostics)? {
            let Some(at) = ports.iter().position(|it| it.name == name.value) else {
                let known = ports.iter().map(|it| &it.name);
                return diagnostics.unknown(name.span, "operand or result", &name.value, known);
            };
            if ports[at].arity == Arity::Variadic {
                return diagnostics.fail(name.span, "a list of tensors cannot be split");
            }
            let Ok(number) = i8::try_from(axis.int(diagnostics)?) else {
                return diagnostics.fail(axis.span, "no tensor has this axis");
            };
            axes[at] = Some(number.into());
            written.push(format!("{} = {number}", name.value));
        }
        let Some(results) = axes.split_off(signature.operands.len()).into_iter().collect() else {
            return diagnostics.fail(node.span, "each result needs an axis");
        };
        Some(Self { operands: axes, results, text: format!("{{ {} }}", written.join(", ")) })
    }

    /// Whether the halves of the run give the halves of its results. `None` if it has no halves.
    pub fn holds(&self, ops: &BTreeMap<String, Op>, op: &Op, run: &Run) -> Result<Option<bool>> {
        let operands = run.operands.iter().zip(&self.operands);
        let operands = operands.filter_map(|(given, &axis)| Some((&*given.first()?.ty, axis?)));
        let results = run.results.iter().map(|it| &**it).zip(self.results.iter().copied());
        let sizes = |(ty, axis)| Ok(axis_and_size(ty, axis)?.1);
        let is_even = |size: &usize| size.is_multiple_of(2);
        let operand_sizes = operands.map(sizes).collect::<Result<Vec<_>>>()?;
        let result_sizes = results.map(sizes).collect::<Result<Vec<_>>>()?;
        if !operand_sizes.iter().filter(|&&it| it != 1).chain(&result_sizes).all(is_even) {
            return Ok(None);
        }

        let g = Graph::on_mesh([1, 1]);
        let fields = run.fields(&op.signature, &g)?;
        let mut outputs = Vec::new();
        for half in [None, Some(0), Some(1)] {
            outputs.push(self.trace((ops, op, run), &g, fields.clone(), half)?);
        }
        let mut compared = Vec::new();
        for (at, &axis) in self.results.iter().enumerate() {
            let joined = g.concat(&[outputs[1][at], outputs[2][at]], axis.into());
            compared.extend([outputs[0][at].id(), joined.id()]);
        }
        let values = sim::evaluate(&g, &[inputs(run)?], &compared)?.concat();
        let agreements = values.chunks(2).map(|pair| agrees(&pair[0], &pair[1]));
        Ok(Some(agreements.collect::<Result<Vec<_>>>()?.into_iter().all(|it| it)))
    }

    fn trace<'g>(
        &self,
        (ops, op, run): (&BTreeMap<String, Op>, &Op, &Run),
        g: &'g Graph,
        mut fields: Arguments<'g>,
        half: Option<usize>,
    ) -> Result<Vec<Traced<'g>>> {
        for (index, &axis) in self.operands.iter().enumerate() {
            let field = Field::Operand(index);
            let (Some(half), Some(axis), Dynamic::Tensor(whole)) = (half, axis, &fields[&field])
            else {
                continue;
            };
            let (_, size) = axis_and_size(&whole.ty(), axis)?;
            if size > 1 {
                let [start, end] = [half, half + 1].map(|it| (it * size / 2) as i128);
                let part = g.slice(*whole, axis.into(), start, end, 1);
                fields.insert(field, part.into());
            }
        }
        for (index, (ty, &axis)) in run.results.iter().zip(&self.results).enumerate() {
            let mut ty = TensorType::clone(ty);
            let (axis, _) = axis_and_size(&ty, axis)?;
            ty.shape[axis] /= if half.is_some() { 2 } else { 1 };
            fields.insert(Field::Fact(index, Fact::Count), Dynamic::Int(1));
            declare(&mut fields, index, &ty);
        }
        let formula = op.formula.routine().ok_or_else(|| error!("it has no formula"))?;
        let Some(outputs) = Interpreter::new(ops, g).run(formula, &fields)? else {
            bail!("`when` does not hold for a half");
        };
        Interpreter::outputs(&outputs)
    }
}

/// The axis, counted from the front, and its size.
fn axis_and_size(ty: &TensorType, axis: i64) -> Result<(usize, usize)> {
    let rank = ty.shape.len() as i64;
    ensure!((-rank..rank).contains(&axis), "a {ty} has no axis {axis}");
    let axis = axis.rem_euclid(rank) as usize;
    Ok((axis, ty.shape[axis]))
}

/// For each operand that is no constant, values spread over its range.
fn inputs(run: &Run) -> Result<Vec<Tensor>> {
    let given = run.operands.iter().flatten().filter(|it| it.values.is_none());
    let tensors = given.zip(1..).map(|(input, number)| {
        let dtype = input.ty.dtype();
        let [low, high] = input.range_or_usual();
        let share = |at: usize| ((at * at + number) as f64 * 0.754_877_666_2).fract();
        let values = (0..input.ty.volume())
            .map(|at| dtype.round(Number::Float(low + (high - low) * share(at))));
        Tensor::from_values(&input.ty.shape, dtype, &Vec::from_iter(values))
    });
    tensors.collect()
}

fn agrees(whole: &Tensor, joined: &Tensor) -> Result<bool> {
    let numbers = |it: &Tensor| Ok(Vec::from_iter(it.values()?.into_iter().map(Number::to_f64)));
    let (expected, actual): (Result<_>, Result<_>) = (numbers(whole), numbers(joined));
    let slack = if whole.dtype().is_float() { TOLERANCE } else { 0.0 };
    let is_close =
        |(a, b): (f64, f64)| a.total_cmp(&b).is_eq() || (a - b).abs() <= slack * (a.abs() + 1e-3);
    Ok(whole.shape() == joined.shape() && expected?.into_iter().zip(actual?).all(is_close))
}
