//! What a fused op looks like when it is written out: the terms of each of its spellings, on each
//! of its cases.

use super::terms::{Core, CoreId, Term, Web};
use crate::simplify::form::Form;
use crate::{Catalogue, Composite, Fusion, Legalization, TensorOp};
use dialect::{AttrKind, Plain};
use ir::{Attribute, Attributes, DType, OpState, Result, SEGMENTS, TensorType, error};
use sim::{Graph, Traced};
use std::mem::discriminant;

/// One way to write an op out. `None` is its own formula.
pub type Spelling = Option<&'static Legalization>;

pub struct Shape {
    pub def: &'static TensorOp,
    pub spelling: Spelling,
    pub web: Web,
    pub root: Term,
    pub operands: Vec<CoreId>,
    /// Those of the case, with a marker for each float.
    attributes: Attributes,
}

/// An unlikely number, by which a float attribute is found again in the terms.
fn marker(attribute: usize) -> f64 {
    f64::from(0.731_058_6_f32 + attribute as f32 / 64.0)
}

/// The values of the attribute that `marker` stands for which would make some factor of the formula
/// the one in its place. A formula may scale, invert or square the attribute.
fn solved(marker: f64, factors: &[(f64, f64)]) -> Vec<f64> {
    let direct = Vec::from_iter(factors.iter().filter(|it| it.0 == marker).map(|it| it.1));
    if !direct.is_empty() {
        return direct;
    }
    let ratios = factors.iter().filter(|(own, found)| own != found).map(|(own, found)| found / own);
    let powers = [1.0, -1.0, 0.5, -0.5, 2.0, -2.0].into_iter();
    let values = powers.flat_map(|power| ratios.clone().map(move |it| marker * it.powf(power)));
    values.filter(|it| it.is_finite()).collect()
}

/// What `spelling` computes from the operands and attributes of `state`, if it applies to them.
pub fn spelled<'g>(
    g: &'g Graph,
    def: &TensorOp,
    spelling: Spelling,
    state: &OpState<Traced<'g>>,
) -> Result<Option<Traced<'g>>> {
    let own = (def.trace)(g, state)?.first().copied().ok_or_else(|| error!("has no result"))?;
    let Some(spelling) = spelling else { return Ok(Some(own)) };
    // A spelling takes its operands by position, so only the last can be absent.
    let sizes = state.attributes.get(SEGMENTS).and_then(Attribute::as_numbers).unwrap_or_default();
    if !sizes.iter().map(|size| size.to_int() == 0).is_sorted() {
        return Ok(None);
    }
    let composite =
        Composite::new(state.operands.clone(), state.attributes.clone(), vec![own.ty().into()]);
    Ok(spelling.outputs(g, &composite)?.ok().map(|outputs| outputs[0]))
}

impl Fusion {
    pub(crate) fn all_spellings(&self) -> impl Iterator<Item = Spelling> + use<> {
        self.always.then_some(None).into_iter().chain(self.spellings.iter().map(Some))
    }
}

/// The larger first, so that the op which covers most is tried first.
pub fn all(catalogue: &Catalogue) -> Result<Vec<Shape>> {
    let mut shapes: Vec<Shape> = Vec::new();
    for fusion in catalogue.fusions {
        let (def, cases) = (catalogue.known_def(fusion.op)?, ir::parse(fusion.cases)?);
        for op in cases.functions().into_iter().flat_map(|it| it.children_named(fusion.op)) {
            let state = catalogue.op_state(op, &cases.values)?;
            let types: Vec<_> = op
                .operands
                .iter()
                .filter_map(|&it| cases.values[it].as_tensor())
                .map(|ty| TensorType::new(ty.shape.clone(), DType::F32))
                .collect();
            for shape in fusion
                .all_spellings()
                .filter_map(|it| Shape::of(def, it, state.attributes.clone(), &types))
            {
                if !shapes.iter().any(|known| known.is_like(&shape)) {
                    shapes.push(shape);
                }
            }
        }
    }
    shapes.sort_by_key(|shape| std::cmp::Reverse(shape.web.cores.len()));
    Ok(shapes)
}

/// The formula of an op with these attributes on operands of these types.
pub fn form(
    def: &TensorOp,
    spelling: Spelling,
    attributes: &Attributes,
    types: &[TensorType],
) -> Option<Form> {
    let g = Graph::default();
    let operands = types.iter().map(|ty| g.input(ty)).collect();
    let state =
        OpState { name: def.name(), operands, attributes: attributes.clone(), results: Vec::new() };
    Form::recorded(&g, types.len(), spelled(&g, def, spelling, &state).ok()??.id())
}

impl Shape {
    fn of(
        def: &'static TensorOp,
        spelling: Spelling,
        mut attributes: Attributes,
        types: &[TensorType],
    ) -> Option<Self> {
        for (at, attr) in def
            .definition()
            .attrs
            .iter()
            .enumerate()
            .filter(|(_, it)| matches!(it.kind, AttrKind::Float(_)))
        {
            attributes.set(attr.name.as_str(), attr.kind.encode(Plain::Float(marker(at))).ok()??);
        }
        let mut web = Web::default();
        let leaves: Vec<_> = types.iter().map(|ty| web.leaf(ty)).collect();
        let root = web.add(&form(def, spelling, &attributes, types)?, &leaves);
        let operands = leaves.iter().filter_map(|&it| web.terms[it].core).collect();
        Some(Self { def, spelling, root: web.terms[root], web, operands, attributes })
    }

    fn is_like(&self, other: &Self) -> bool {
        let (own, others) = (&self.web.cores, &other.web.cores);
        let kind = |shape: &Self, node: usize| discriminant(&shape.web.nodes[node].primitive);
        let is_same = |(a, b): (&(Core, _), &(Core, _))| match (&a.0, &b.0) {
            (Core::Apply(f, _), Core::Apply(g, _)) if f != g => false,
            _ => kind(self, a.1) == kind(other, b.1),
        };
        std::ptr::eq(self.def, other.def)
            && self.spelling.map(std::ptr::from_ref) == other.spelling.map(std::ptr::from_ref)
            && self.attributes.get(SEGMENTS) == other.attributes.get(SEGMENTS)
            && own.len() == others.len()
            && own.iter().zip(others).all(is_same)
    }

    /// Each set of attributes that a match may stand for: any axis, either truth value, the trailing
    /// sizes of the first operand, and the numbers that the `factors` show.
    pub fn guesses(&self, first: &TensorType, factors: &[(f64, f64)]) -> Vec<Attributes> {
        let axes = || (0..first.shape.len()).rev();
        let mut guesses = vec![self.attributes.clone()];
        for (at, attr) in self.def.definition().attrs.iter().enumerate() {
            let own = self.attributes.get(&attr.name).or(attr.default.as_ref());
            let mut values: Vec<_> = match attr.kind {
                _ if own.is_none() => continue,
                AttrKind::Bool => vec![false.into(), true.into()],
                AttrKind::Int(_) => axes().map(|axis| Plain::Int(axis as i128)).collect(),
                AttrKind::Float(_) => {
                    solved(marker(at), factors).into_iter().map(Plain::Float).collect()
                }
                AttrKind::Array(_) | AttrKind::DenseArray(_) => axes()
                    .flat_map(|axis| [sim::meta::sizes(&first.shape[axis..]), vec![axis as i128]])
                    .map(Plain::Ints)
                    .collect(),
                _ => continue,
            };
            values.dedup();
            let mut values: Vec<_> =
                values.into_iter().filter_map(|it| attr.kind.encode(it).ok()?).collect();
            values.extend(
                own.filter(|it| {
                    !values.contains(it)
                        && (values.is_empty() || !matches!(attr.kind, AttrKind::Float(_)))
                })
                .cloned(),
            );
            let with = |(mut guess, value): (Attributes, &Attribute)| {
                guess.set(attr.name.as_str(), value.clone());
                guess
            };
            guesses = guesses
                .iter()
                .flat_map(|guess| values.iter().map(|value| (guess.clone(), value)))
                .map(with)
                .collect();
        }
        guesses
    }
}
