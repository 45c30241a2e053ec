//! `--cpu-hoist-manually-tagged` and `--cpu-hoist-const-eval`

use super::copies::write_back;
use super::outline::{self, Outliner};
use crate::hoisted::Kind;
use crate::{Catalogue, inline};
use ir::{Module, Operation, RETURN, Result, Rewriter, Values, bail, ensure};
use sim::Graph;

pub(crate) const TAG: &str = "ttir.should_hoist";

pub(super) fn tagged(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    let mut has_tags = false;
    module.root.walk(&mut |op| has_tags |= op.attribute(TAG).is_some());
    if !has_tags {
        return Ok(());
    }
    inline::inline_calls(module)?;
    outline::from_each_function(module, &mut |function, values, outliner| {
        if Kind::of(function) == Some(Kind::Cpu) {
            return Ok(());
        }
        Rewriter::run(function, values, &mut |rewriter, op| {
            match op.attribute(TAG) {
                Some(_) => hoist(op, catalogue, rewriter, outliner)?,
                None => rewriter.operations.push(op),
            }
            Ok(())
        })
    })
}

fn hoist(
    mut op: Operation,
    catalogue: &Catalogue,
    rewriter: &mut Rewriter,
    outliner: &mut Outliner,
) -> Result<()> {
    runs_on_cpu(&op, rewriter.values, catalogue).map_err(|error| op.blame(error))?;
    op.attributes.remove(TAG);
    op.properties.remove(TAG);
    let (results, changed) = (op.results.clone(), catalogue.changed_values(&op));
    let outputs = [&results[..], &changed].concat();
    let stem = format!("cpu_hoisted_{}", op.name.trim_start_matches("ttir."));
    let call = outliner.outline((Kind::Cpu, stem), vec![op.clone()], &outputs, rewriter.values);
    let mut given = call.results.clone().into_iter();
    rewriter.operations.push(call);
    results.into_iter().zip(&mut given).for_each(|(old, new)| rewriter.replace(old, new));
    // The CPU function has changed only a copy on the host.
    for (target, new) in changed.into_iter().zip(given) {
        write_back(rewriter, catalogue, new, target).map_err(|error| op.blame(error))?;
    }
    Ok(())
}

/// A formula is an op's decomposition into primitives, so every op that has one can run there.
fn runs_on_cpu(op: &Operation, values: &Values, catalogue: &Catalogue) -> Result<()> {
    ensure!(op.dialect() == "ttir", "cannot run on the CPU: it is not a TTIR op");
    let g = Graph::default();
    let formula = catalogue.formula(&g, op, values);
    ensure!(!super::uses_mesh(&g), "cannot run on the CPU: it works across the chips of a mesh");
    match formula?.def.values {
        Ok(()) => Ok(()),
        Err(reason) => bail!("cannot run on the CPU: {reason}"),
    }
}

/// Moves the body of each const-eval function of TTIR ops into a CPU function.
pub(super) fn const_eval(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    outline::from_each_function(module, &mut |function, values, outliner| {
        let can_move = |op: &Operation| op.is(RETURN) || runs_on_cpu(op, values, catalogue).is_ok();
        if Kind::of(function) != Some(Kind::ConstEval)
            || !function.children().all(can_move)
            || function.returned().iter().any(|value| function.arguments().contains(value))
        {
            return Ok(());
        }
        let stem = format!("cpu_hoisted_{}", function.symbol());
        let body = &mut function.regions[0].operations;
        let (ops, end) = (body.drain(..body.len() - 1).collect(), &mut body[0]);
        let call = outliner.outline((Kind::Cpu, stem), ops, &end.operands, values);
        end.operands = call.results.clone();
        body.insert(0, call);
        Ok(())
    })
}
