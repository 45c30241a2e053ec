//! An op's formula, checked and recorded, which every op of its kind can run.

use super::MeshTensor;
use crate::aliasing::{Viewed, has_same_pages, viewed_operands};
use crate::pass_ops::{CLONE, COPY};
use crate::verify::Formula;
use crate::{Catalogue, Mesh};
use ir::{Element, Operation, Result, TensorType, Values, bail, ensure};
use sim::{Graph, NodeId, Primitive};
use std::sync::Arc;

pub(super) struct Plan {
    g: Graph,
    outputs: Vec<NodeId>,
    types: Vec<Arc<TensorType>>,
    mesh: Mesh,
    /// How many of the op's operands are tensors. They come first.
    pub operands: usize,
    /// Empty off the device, where no two values share a buffer.
    pub viewed: Viewed,
}

impl Plan {
    pub fn new(
        op: &Operation,
        values: &Values,
        catalogue: &Catalogue,
        mesh: Mesh,
        on_device: bool,
    ) -> Result<Self> {
        ensure!(
            matches!(op.dialect(), "ttir" | "ttnn"),
            "cannot be run: only TTIR and TTNN ops can"
        );
        let g = Graph::on_mesh(mesh);
        let formula = catalogue.formula(&g, op, values)?;
        if let Err(reason) = formula.def.values {
            bail!("has no values: {reason}");
        }
        let operands = formula.state.operands.len();
        for &value in op.operands[..operands].iter().chain(&op.results) {
            let ty = values.tensor(value)?;
            ensure!(
                !matches!(ty.element, Element::Complex(_)),
                "has a {ty}: complex numbers cannot be run"
            );
        }
        let mut viewed = Viewed::new();
        if on_device {
            catalogue.check_on_device(&g, &formula, op, values)?;
            check_copy(op, values)?;
            viewed = viewed_operands(op, values, &g, &formula.output_ids());
            for (viewed, &result) in viewed.iter_mut().zip(&op.results) {
                let Some(at) = *viewed else { continue };
                let is_view =
                    has_same_pages(values.tensor(op.operands[at])?, values.tensor(result)?);
                *viewed = is_view.then_some(at);
            }
        }
        let outputs = rounded(&g, &formula, values)?;
        let types = target_types(&formula, values)?;
        Ok(Self { g, outputs, types, mesh, operands, viewed })
    }

    pub fn run(&self, inputs: &[MeshTensor]) -> Result<Vec<MeshTensor>> {
        packed(on_chips(&self.g, &self.outputs, self.mesh, inputs)?, &self.types)
    }
}

/// A copy moves pages as they are, so it cannot turn rows into tiles or back.
fn check_copy(op: &Operation, values: &Values) -> Result<()> {
    let target = match &*op.name {
        COPY => op.operands[1],
        CLONE => op.results[0],
        _ => return Ok(()),
    };
    let layout = |value| values.tensor(value).map(|ty| ty.layout().unwrap_or_default());
    let (from, to) = (layout(op.operands[0])?, layout(target)?);
    ensure!(from.tiled == to.tiled, "is refused by the device: it copies from {from} to {to}");
    Ok(())
}

/// The outputs of `formula`, each rounded to its declared dtype.
pub(crate) fn evaluate<'g>(
    g: &'g Graph,
    formula: &Formula<'g>,
    values: &Values,
    mesh: Mesh,
    inputs: &[MeshTensor],
) -> Result<Vec<MeshTensor>> {
    packed(
        on_chips(g, &rounded(g, formula, values)?, mesh, inputs)?,
        &target_types(formula, values)?,
    )
}

fn target_types(formula: &Formula, values: &Values) -> Result<Vec<Arc<TensorType>>> {
    formula.targets.iter().map(|&it| values.tensor(it).cloned()).collect()
}

/// Rounds the outputs that are block floats.
fn packed(mut outputs: Vec<MeshTensor>, types: &[Arc<TensorType>]) -> Result<Vec<MeshTensor>> {
    for (output, ty) in outputs.iter_mut().zip(types).filter(|it| it.1.block_float().is_some()) {
        *output = output.stored_as(ty, sfpu::Packer::Device)?;
    }
    Ok(outputs)
}

fn rounded<'g>(g: &'g Graph, formula: &Formula<'g>, values: &Values) -> Result<Vec<NodeId>> {
    let outputs = formula.outputs.iter().zip(&formula.targets);
    outputs.map(|(&x, &target)| Ok(g.cast(x, values.tensor(target)?.dtype()).id())).collect()
}

fn on_chips(
    g: &Graph,
    outputs: &[NodeId],
    mesh: Mesh,
    inputs: &[MeshTensor],
) -> Result<Vec<MeshTensor>> {
    // Chips that hold the same inputs and do not talk to each other give the same outputs.
    let chips_differ = inputs.iter().any(|input| input.shards().len() > 1)
        || g.nodes().iter().map(|node| &node.primitive).any(Primitive::depends_on_mesh);
    let chips = 0..if chips_differ { mesh[0] * mesh[1] } else { 1 };
    let by_chip: Vec<_> = chips
        .map(|chip| inputs.iter().map(|input| input.on_chip(chip).clone()).collect())
        .collect();
    let by_chip = sim::evaluate(g, &by_chip, outputs)?;

    let output = |index: usize| by_chip.iter().map(|chip| chip[index].clone()).collect();
    Ok((0..outputs.len()).map(output).map(MeshTensor::per_chip).collect())
}
