//! Finds the op to blame for a program that disagrees with its golden.

use super::{Golden, Verdict};
use crate::run::{Engine, MeshTensor, run};
use crate::{Catalogue, Program};
use ir::{Error, Operation, Result, error};

/// A way to compile a TTIR program and run it.
pub type Target<'a> =
    dyn FnMut(&Program, &Catalogue, Vec<MeshTensor>) -> Result<Vec<MeshTensor>> + 'a;

struct Divergence {
    op: Operation,
    /// If this is no disagreement, every op agrees alone, and this one merely adds the most error.
    verdict: Verdict,
}

/// Runs each op alone on the golden's own operands, so that no error is carried from one op to the
/// next. `None` if every op matches exactly.
fn first_divergence(golden: &Golden, target: &mut Target) -> Result<Option<Divergence>> {
    let (program, catalogue) = (&golden.program.inlined()?, golden.catalogue);
    let mut found: Option<Divergence> = None;
    run(program, catalogue, Engine::Golden, golden.inputs.clone(), &mut |step| {
        // Lowering has made sure that its users cannot tell a 64-bit constant from a narrower one.
        let is_wide = |it: &MeshTensor| it.on_chip(0).dtype().bits() == 64;
        let is_narrowed = step.inputs.is_empty() && step.outputs.iter().any(is_wide);
        if is_narrowed || found.as_ref().is_some_and(|found| found.verdict.disagrees()) {
            return Ok(());
        }
        let (alone, inputs) = program.single_op_on(step.op, step.inputs, catalogue);
        let outputs = target(&alone, catalogue, inputs.clone())?;
        let of_op = Golden { program: &alone, inputs, results: step.outputs.to_vec(), ..*golden };
        for verdict in of_op.judge(&outputs)?.into_iter().filter(|it| it.worst.is_some()) {
            if found.as_ref().is_none_or(|found| verdict.is_worse_than(&found.verdict)) {
                found = Some(Divergence { op: step.op.clone(), verdict });
            }
        }
        Ok(())
    })?;
    Ok(found)
}

impl Golden<'_> {
    /// Fails unless every result agrees; where one disagrees, at the first op that diverges.
    /// `names` are those of the results.
    pub fn check(&self, verdicts: &[Verdict], names: &[String], target: &mut Target) -> Result<()> {
        let mut named = names.iter().zip(verdicts);
        let Some((name, verdict)) = named.clone().find(|(_, it)| it.disagrees()) else {
            let unjudged = named.find(|(_, it)| !it.agrees());
            return unjudged.map_or(Ok(()), |(name, verdict)| Err(error!("{name} has {verdict}")));
        };
        let failure = format!("{name} disagrees with the golden: {verdict}");
        let Divergence { op, verdict } = match first_divergence(self, target) {
            Ok(Some(found)) => found,
            Ok(None) => return Err(error!("{failure}, although each op alone agrees exactly")),
            Err(cause) => {
                return Err(error!("{failure}\nIts ops cannot be run alone: {}", cause.message));
            }
        };
        let cause = match verdict.disagrees() {
            true => format!("'{}' is the first op that diverges", op.name),
            false => format!("no op diverges alone, and '{}' adds the most error", op.name),
        };
        Err(Error::new(format!("{failure}\n{cause}: {verdict}")).at(op.location.position))
    }
}
