//! OpModel: what a TTNN op needs and gives, and how long it takes, without running it.

use crate::pass_ops::{DEALLOCATE, GET_DEVICE, LOAD_CACHED};
use crate::{Catalogue, Program, Support};
use ir::{CALL, Operation, Result, TensorType};
use sim::device::footprint;
use sim::{Cost, Graph};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    /// The type of each result, with the layout that the op gives it.
    pub outputs: Vec<Arc<TensorType>>,
    /// What the op's operands and results take together, with the padding of tiles and rows.
    pub dram_bytes: usize,
    pub l1_bytes: usize,
    pub cost: Cost,
    /// A roofline estimate, which no card has confirmed.
    pub nanoseconds: f64,
}

/// Each op of a lowered program that computes something, with its estimate or the reason that its
/// spec gives for having none. An op that the device would refuse is an error.
pub fn op_model<'a>(
    program: &'a Program,
    catalogue: &Catalogue,
) -> Result<Vec<(&'a Operation, Support<Estimate>)>> {
    let ops = program.operations().iter().filter(|op| !op.is(GET_DEVICE) && !op.is(DEALLOCATE));
    ops.map(|op| Ok((op, estimate(program, catalogue, op).map_err(|e| op.blame(e))?))).collect()
}

fn estimate(program: &Program, catalogue: &Catalogue, op: &Operation) -> Result<Support<Estimate>> {
    if op.is(CALL) || op.is(LOAD_CACHED) {
        return Ok(Err(if op.is(CALL) {
            "it runs on the CPU"
        } else {
            "it runs once, and is then cached"
        }));
    }
    if let Err(reason) = catalogue.known_ttnn_op(&op.name)?.op_model {
        return Ok(Err(reason));
    }
    let (g, values) = (Graph::on_mesh(program.mesh()), program.values());
    let formula = catalogue.formula(&g, op, values)?;
    catalogue.check_on_device(&g, &formula, op, values)?;
    let mut tensors: Vec<_> = op.operands.iter().chain(&op.results).collect();
    tensors.sort();
    tensors.dedup();
    let each = tensors.into_iter().filter_map(|&value| values[value].as_tensor());
    let [dram_bytes, l1_bytes] = each
        .map(|ty| footprint(ty, program.arch()))
        .fold([0, 0], |[dram, l1], own| [dram + own[0], l1 + own[1]]);
    let cost = Cost::of(&g, &formula.output_ids());
    let nanoseconds = cost.nanoseconds(dram_bytes, program.arch());
    Ok(Ok(Estimate { outputs: formula.state.results, dram_bytes, l1_bytes, cost, nanoseconds }))
}

/// The arithmetic operations of one run of a verified program, on all its chips together.
pub fn operation_count(program: &Program, catalogue: &Catalogue) -> Result<f64> {
    let program = program.inlined()?;
    let count = |op: &Operation| {
        let g = Graph::on_mesh(program.mesh());
        let formula =
            catalogue.formula(&g, op, program.values()).map_err(|error| op.blame(error))?;
        let cost = Cost::of(&g, &formula.output_ids());
        Ok((cost.matrix_ops + cost.vector_ops) * program.chips() as f64)
    };
    program.operations().iter().filter(|op| catalogue.def(&op.name).is_some()).map(count).sum()
}
