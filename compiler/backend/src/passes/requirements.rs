//! The device cannot check a formula's `require`, so it is checked here wherever it is about constants.

use crate::Catalogue;
use crate::effects::Effects;
use crate::mesh::Mesh;
use ir::{Operation, Result, Value, Values};
use rustc_hash::FxHashMap;
use sim::{Graph, Primitive, Tensor};

/// Bounds, sizes and counts are this small. Larger constants are not worked out.
const MAX_VOLUME: usize = 64;

pub(super) fn check(
    function: &Operation,
    values: &Values,
    catalogue: &Catalogue,
    (mesh, effects): (Mesh, &Effects),
) -> Result<()> {
    let mut constants: FxHashMap<Value, Tensor> = FxHashMap::default();
    for op in function.children().filter(|op| catalogue.ttir_op(&op.name).is_some()) {
        let known: Vec<_> = op.operands.iter().map(|it| constants.get(it)).collect();
        let is_small = |&it: &Value| {
            values.tensor(it).is_ok_and(|ty| ty.volume() <= MAX_VOLUME) && !effects.may_change(it)
        };
        let is_constant = known.iter().all(Option::is_some) && op.results.iter().all(is_small);
        if !is_constant && known.iter().all(Option::is_none) {
            continue;
        }
        let g = Graph::on_mesh(mesh);
        let formula = catalogue.formula(&g, op, values)?;
        let is_random = g.nodes().iter().any(|it| matches!(it.primitive, Primitive::Random { .. }));
        if is_random || super::uses_mesh(&g) {
            continue;
        }
        sim::check_requirements(&g, &known).map_err(|error| op.blame(error))?;
        let inputs = [known.into_iter().flatten().cloned().collect()];
        // A constant may be elided, and then has no values to check.
        if is_constant && let Ok(outputs) = sim::evaluate(&g, &inputs, &formula.output_ids()) {
            for (&result, output) in op.results.iter().zip(outputs.concat()) {
                constants.insert(result, output.cast(values.tensor(result)?.dtype())?);
            }
        }
    }
    Ok(())
}
