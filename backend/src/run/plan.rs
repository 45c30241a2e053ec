//! An op's formula, checked and recorded, which every op of its kind can run.

use super::MeshTensor;
use crate::verify::Formula;
use crate::{Catalogue, Mesh};
use ir::{Element, Operation, Result, Values, bail, ensure};
use sim::{Graph, NodeId, Primitive};

pub(super) struct Plan {
    g: Graph,
    outputs: Vec<NodeId>,
    mesh: Mesh,
    /// How many of the op's operands are tensors. They come first.
    pub operands: usize,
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
        if on_device {
            catalogue.check_on_device(&g, &formula, op, values)?;
        }
        let outputs = rounded(&g, &formula, values)?;
        Ok(Self { g, outputs, mesh, operands })
    }

    pub fn run(&self, inputs: &[MeshTensor]) -> Result<Vec<MeshTensor>> {
        on_chips(&self.g, &self.outputs, self.mesh, inputs)
    }
}

/// The outputs of `formula`, each rounded to its declared dtype.
pub(crate) fn evaluate<'g>(
    g: &'g Graph,
    formula: &Formula<'g>,
    values: &Values,
    mesh: Mesh,
    inputs: &[MeshTensor],
) -> Result<Vec<MeshTensor>> {
    on_chips(g, &rounded(g, formula, values)?, mesh, inputs)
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
