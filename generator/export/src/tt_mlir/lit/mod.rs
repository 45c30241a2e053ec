//! Lit tests, from the spec's cases and rejections.

mod promotion;
mod rejections;
mod rewrites;

pub use rewrites::add as add_rewrites;

use super::{Export, Layer, Patch, lowering};
use anyhow::Result;
use ir::DType;
use model::{Body, Input, Run, Verdict};

const SYSTEM: &str = "system-desc-path=%system_desc_path%";

/// The case as a function, without the hints that only `opc` reads.
pub fn function(export: &Export, run: &Run) -> String {
    let (function, values) = application(export, run);
    emit::lit::function_text(function, values)
}

fn application(export: &Export, run: &Run) -> (ir::Operation, ir::Values) {
    let plain = |input: &Input| Input { range: None, values: None, ..input.clone() };
    let run = Run {
        name: format!("{}_{}", export.spec.name, run.name.trim_start_matches("case_")),
        operands: run.operands.iter().map(|inputs| inputs.iter().map(plain).collect()).collect(),
        tolerance: None,
        mesh: None,
        verdict: Verdict::Rejected(String::new()),
        ..run.clone()
    };
    emit::lit::application(export.model, &export.model.ops[&export.spec.op].signature, &run)
}

/// `checks` go at the top of the function's body.
fn checked(function: &str, checks: &[String]) -> String {
    let (head, body) = function.split_once('\n').unwrap_or_default();
    let checks: String = checks.iter().map(|check| format!("  // {check}\n")).collect();
    format!("\n{head}\n{checks}{body}\n")
}

fn label(function: &str) -> String {
    format!("CHECK-LABEL: {}(", function.split('(').next().unwrap_or_default())
}

fn file(runs: &[&str], functions: impl IntoIterator<Item = String>) -> String {
    runs.iter().map(|run| format!("// RUN: {run}\n")).chain(functions).collect()
}

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let (spec, name) = (export.spec, &export.spec.name);
    let dialect = if export.ttir.is_some() { "TTIR" } else { "TTNN" };
    let check = "FileCheck %s --input-file=%t";
    let accepted = spec.runs.iter().filter_map(|run| match &run.verdict {
        Verdict::Accepted(device_ops) => Some((run, device_ops, function(export, run))),
        Verdict::Rejected(_) => None,
    });
    let accepted: Vec<_> = accepted.collect();
    let parsed = accepted
        .iter()
        .map(|(.., it)| checked(it, &[label(it), format!("CHECK: \"{}\"", spec.op)]));
    patch.create(
        &format!("test/ttmlir/Dialect/{dialect}/{name}/{name}_tests_positive.mlir"),
        file(&["ttmlir-opt -o %t %s", check], parsed),
    );
    rejections::add(export, dialect, patch)?;
    if export.ttir.is_none() || matches!(spec.lowering, Some(Body::None(_))) {
        return Ok(());
    }

    let decomposes = lowering::decomposes(export);
    let is_direct = |device_ops: &std::collections::BTreeSet<String>| {
        export.lowering.and(spec.device.as_ref()).is_some_and(|it| device_ops.contains(it))
    };
    // tt-mlir holds these as unsigned, and so may lower them otherwise than `opc`.
    let is_narrow = |it: &Input| matches!(it.ty.dtype(), DType::I8 | DType::I16);
    let on_one_chip =
        accepted.iter().filter(|(run, ..)| run.mesh.is_none_or(|mesh| mesh == [1, 1]));
    let lowered: Vec<_> =
        on_one_chip.filter(|(_, device_ops, _)| decomposes || is_direct(device_ops)).collect();
    if lowered.is_empty() {
        return Ok(());
    }
    let functions = lowered.iter().map(|(run, device_ops, it)| {
        let own = spec
            .device
            .iter()
            .filter(|_| is_direct(device_ops) && !run.operands.iter().flatten().any(is_narrow))
            .map(|op| format!("CHECK: \"{op}\""));
        checked(it, &[label(it)].into_iter().chain(own).collect::<Vec<_>>())
    });
    let runs = [
        &format!(
            "ttmlir-opt --ttir-to-ttnn-backend-pipeline=\"{SYSTEM} enable-const-eval=false\" -o %t %s"
        ),
        &format!("{check} --implicit-check-not='\"ttir.'"),
        "ttmlir-translate --ttnn-to-flatbuffer -o %t.ttnn %t",
    ];
    patch.create(
        &format!("test/ttmlir/Dialect/TTNN/{name}/simple_{name}.mlir"),
        file(&runs[..2 + usize::from(export.has(Layer::Flatbuffer))], functions),
    );
    // A card runs these on random inputs.
    let takes_any = |run: &Run| {
        run.operands.iter().flatten().all(|it| it.range.is_none() && it.values.is_none())
    };
    let on_card =
        lowered.iter().filter(|(run, device_ops, _)| takes_any(run) && is_direct(device_ops));
    let on_card: Vec<_> = on_card.map(|(.., it)| checked(it, &[label(it)])).collect();
    if export.has(Layer::Runtime) && export.has(Layer::Flatbuffer) && !on_card.is_empty() {
        patch.create(
            &format!("test/ttmlir/Silicon/TTNN/n150/{name}/simple_{name}.mlir"),
            file(&runs, on_card),
        );
    }
    if decomposes {
        let runs = [
            "ttmlir-opt --ttcore-register-device --ttir-to-ttir-decomposition=\"config=cpu-fallback\" -o %t %s",
            &format!("{check} --implicit-check-not='\"{}\"'", spec.op),
        ];
        let functions = lowered.iter().map(|(.., it)| checked(it, &[label(it)]));
        patch.create(
            &format!("test/ttmlir/Dialect/TTIR/Decomposition/{name}_decomposition.mlir"),
            file(&runs, functions),
        );
    }

    let direct = lowered.iter().find(|(_, device_ops, _)| is_direct(device_ops));
    if let (Some((_, device)), Some((.., function))) = (export.ttnn, direct) {
        let library = &device.library.value;
        let emitters = [
            (Layer::Emitc, "EmitC/TTNN", "cpp", &library.cpp),
            (Layer::Emitpy, "EmitPy", "python", &library.python),
        ];
        for (pipeline, folder, language, call) in emitters.into_iter().filter(|it| export.has(it.0))
        {
            let runs = [
                &format!(
                    "ttmlir-opt --ttir-to-{pipeline}-pipeline=\"{SYSTEM} enable-const-eval=false\" -o %t.mlir %s"
                ),
                &format!("ttmlir-translate --mlir-to-{language} -o %t %t.mlir"),
                check,
            ];
            patch.create(
                &format!("test/ttmlir/{folder}/{name}/{name}.mlir"),
                file(&runs, [checked(function, &[format!("CHECK: {call}(")])]),
            );
        }
    }
    Ok(())
}
