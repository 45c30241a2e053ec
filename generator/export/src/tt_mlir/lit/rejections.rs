//! The lit test of the cases that the verifier must reject.

use super::super::target::{Source, Stage};
use super::super::{Export, Patch, ods};
use super::{checked, file, function};
use anyhow::Result;
use ir::DType;
use model::{Op, Run, Verdict};
use sim::meta::{broadcast, sizes};

pub fn add(export: &Export, dialect: &str, patch: &mut Patch) -> Result<()> {
    let (spec, op) = (export.spec, &export.model.ops[&export.spec.op]);
    // The verifier has left out what depends on the mesh.
    if export.model.uses_builtin(op, &["mesh", "collective", "encoding"]) {
        return Ok(());
    }
    let rejected = spec.runs.iter().filter_map(|run| match &run.verdict {
        Verdict::Rejected(reason) if run.mesh.is_none() => Some((run, reason)),
        _ => None,
    });
    let rejected = Vec::from_iter(rejected);
    if rejected.is_empty() {
        return Ok(());
    }
    let reworded = ods::checks(export, &Source::new(export, Stage::Ttir), op)?.reworded;
    let functions = rejected.into_iter().map(|(run, reason)| {
        let of_rank = export.model.failing_step(op, run).and_then(|it| reworded.get(&it));
        let reason = match (fault_of_trait(export, op, run), of_rank) {
            (Some(fault), _) => fault.to_owned(),
            (None, Some(texts)) if texts.len() == 1 => ir::join(texts, "").trim_end().to_owned(),
            // A step of a callee that is called on several operands.
            (None, Some(texts)) => format!("{{{{{}}}}}", ir::join(texts, "|")),
            (None, None) => as_mlir_prints(reason),
        };
        let checks = [format!("CHECK: error: '{}' op", spec.op), format!("CHECK-SAME: {reason}")];
        checked(&function(export, run), &checks[..if reason.is_empty() { 1 } else { 2 }])
    });
    let text = file(
        &["not ttmlir-opt --split-input-file %s 2>&1 | FileCheck %s"],
        [ir::join(functions, "\n// -----\n")],
    );
    let name = &spec.name;
    patch.create(&format!("test/ttmlir/Dialect/{dialect}/{name}/{name}_tests_negative.mlir"), text);
    Ok(())
}

/// What the trait of TTIR's elementwise classes says, which runs before the verifier.
fn fault_of_trait(export: &Export, op: &Op, run: &Run) -> Option<&'static str> {
    export.ttir.and(ods::elementwise_base(export.model, op))?;
    let mut shapes = run.operands.iter().flatten().map(|it| sizes(&it.ty.shape));
    match shapes.try_fold(Vec::new(), |all, shape| broadcast(&all, &shape)) {
        Err(_) => Some("is not broadcast compatible"),
        Ok(shape) if run.results.iter().any(|it| sizes(&it.shape) != shape) => {
            Some("doesn't match expected shape after broadcasting")
        }
        Ok(_) => None,
    }
}

/// A FileCheck pattern for part of a message. MLIR quotes types, and has its own way with floats.
fn as_mlir_prints(reason: &str) -> String {
    let reason = reason.split("RUN:").next().unwrap_or_default().lines().next().unwrap_or_default();
    let is_word = |char: char| char.is_alphanumeric() || char == '.';
    let pattern = reason.split_inclusive(|char| !is_word(char)).map(|piece| {
        let word = piece.trim_end_matches(|char| !is_word(char));
        match word {
            _ if DType::from_name(word).is_some() => {
                format!("{{{{'?{word}'?}}}}{}", &piece[word.len()..])
            }
            _ if word.contains('.') && word.parse::<f64>().is_ok() => {
                format!("{{{{[0-9.e+-]+}}}}{}", &piece[word.len()..])
            }
            _ => piece.replace('{', "{{[{]}}"),
        }
    });
    pattern.collect::<String>().replace("[[", "{{\\[\\[}}").trim().to_owned()
}
