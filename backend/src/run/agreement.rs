//! Holds the simulator's results against the golden's.

use super::on_tiles::run_alone;
use super::{Engine, MeshTensor, Runner, run};
use crate::{Catalogue, Program};
use ir::{Operation, Result};
use sim::Agreement;

const TOLERANCE: &str = "opsmith.tolerance";

/// The relative error allowed between a program and its lowered form: the function's own
/// `opsmith.tolerance`, or else one that suits the narrowest float that either computes in.
pub fn tolerance(program: &Program, lowered: &Program) -> f64 {
    if let Some(given) = program.function().attribute(TOLERANCE).and_then(|a| a.as_number()) {
        return given.to_f64();
    }
    let float_bits = [program, lowered].into_iter().flat_map(|program| {
        let values = program
            .module()
            .functions()
            .into_iter()
            .flat_map(Operation::children)
            .flat_map(|op| &op.operands);
        let dtypes = values.filter_map(|&value| Some(program.values()[value].as_tensor()?.dtype()));
        dtypes.filter(|dtype| dtype.is_float()).map(|dtype| dtype.bits())
    });
    match float_bits.min() {
        None => 0.0,
        Some(..32) => 2e-2,
        Some(_) => 1e-4,
    }
}

/// For each result, its agreement on the chip where that is worst.
pub fn agreements(actual: &[MeshTensor], expected: &[MeshTensor]) -> Result<Vec<Agreement>> {
    let worst = |(actual, expected): (&MeshTensor, &MeshTensor)| {
        let on_chip = |chip| sim::compare(actual.on_chip(chip), expected.on_chip(chip));
        let mut others = 1..actual.shards().len().max(expected.shards().len());
        others.try_fold(on_chip(0)?, |worst, chip| Ok(worst.worse(on_chip(chip)?)))
    };
    actual.iter().zip(expected).map(worst).collect()
}

/// The op to blame for a program that disagrees with its golden.
pub struct Divergence {
    pub op: Operation,
    pub agreement: Agreement,
    /// If not, every op is within the tolerance, and this one merely adds the most error.
    pub fails_alone: bool,
}

/// Runs the golden, and each op's lowered form on the golden's own operands, so that no error is
/// carried from one op to the next. `None` if every op matches exactly.
pub fn first_divergence(
    program: &Program,
    catalogue: &Catalogue,
    inputs: Vec<MeshTensor>,
    tolerance: f64,
    runner: Runner,
) -> Result<Option<Divergence>> {
    let mut found: Option<Divergence> = None;
    let program = &program.inlined()?;
    run(program, catalogue, Engine::Golden, inputs, &mut |step| {
        if found.as_ref().is_some_and(|found| found.fails_alone) {
            return Ok(());
        }
        let outputs = run_alone(program, step.op, step.inputs, catalogue, runner)?;
        let agreement = agreements(&outputs, step.outputs)?
            .into_iter()
            .fold(Agreement::EXACT, Agreement::worse);
        let fails_alone = !agreement.is_within(tolerance);
        let most = found.as_ref().map_or(0.0, |found| found.agreement.relative_error);
        if fails_alone || agreement.relative_error > most {
            found = Some(Divergence { op: step.op.clone(), agreement, fails_alone });
        }
        Ok(())
    })?;
    Ok(found)
}
