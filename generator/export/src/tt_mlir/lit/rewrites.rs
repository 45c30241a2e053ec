//! Lit tests of an op's folds, and of the patterns that lead to it from StableHLO.

use super::super::rewrites::Canonicalizer;
use super::super::{Export, Layer, Patch, composites::converts};
use super::{checked, file, label};
use anyhow::Result;
use heck::ToSnakeCase;
use model::Role;

const CHECK: &str = "FileCheck %s --input-file=%t";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    folds(export, patch);
    if export.has(Layer::Composites) {
        composites(export, patch)?;
    }
    if export.has(Layer::Stablehlo) {
        stablehlo(export, patch)?;
    }
    Ok(())
}

fn folds(export: &Export, patch: &mut Patch) {
    let (name, written) = (&export.spec.name, Canonicalizer::of(export));
    let mut functions = Vec::new();
    for rewrite in export.rewrites().filter(|it| written.has(&it.name)) {
        let Some(example) = export.examples.iter().find(|it| it.rewrite == rewrite.name) else {
            patch.note(format!("{name}: `{}` has no lit test; give it an `example`", rewrite.name));
            continue;
        };
        let left = example.ops.iter().map(|op| format!("CHECK-NEXT: \"{op}\""));
        let checks = [label(&example.function)].into_iter().chain(left);
        let checks: Vec<_> = checks.chain(["CHECK-NEXT: return".into()]).collect();
        functions.push(checked(&example.function, &checks));
    }
    if !functions.is_empty() {
        patch.create(
            &format!("test/ttmlir/Dialect/TTIR/canonicalize/{name}_patterns.mlir"),
            file(&["ttmlir-opt --canonicalize -o %t %s", CHECK], functions),
        );
    }
}

fn stablehlo(export: &Export, patch: &mut Patch) -> Result<()> {
    let (spec, mut functions) = (export.spec, Vec::new());
    for entry in export.forms(Role::StableHlo).filter(|it| converts(export, it)) {
        for run in entry.examples(&spec.runs) {
            let name = format!("{}_{}", entry.name.value.to_snake_case(), functions.len() + 1);
            let function = emit::composite_cases::native_function(&name, entry, run)?;
            let own = entry.is_direct.then(|| format!("CHECK: \"{}\"", spec.op));
            let gone = format!("CHECK-NOT: {}", entry.name.value);
            let checks = [label(&function), gone.clone()]
                .into_iter()
                .chain(own.into_iter().flat_map(|it| [it, gone.clone()]));
            functions.push(checked(&function, &Vec::from_iter(checks)));
        }
    }
    if !functions.is_empty() {
        let text = file(&["ttmlir-opt --convert-stablehlo-to-ttir -o %t %s", CHECK], functions);
        patch.create(
            &format!("test/ttmlir/Conversion/StableHLOToTTIR/to_{}.mlir", spec.name),
            format!("// REQUIRES: stablehlo\n{text}"),
        );
    }
    Ok(())
}

fn composites(export: &Export, patch: &mut Patch) -> Result<()> {
    let (spec, mut functions) = (export.spec, Vec::new());
    for composite in export.forms(Role::Composite) {
        for run in composite.examples(&spec.runs) {
            let name = format!(
                "{}_{}",
                composite.name.value.to_snake_case(),
                run.name.trim_start_matches("case_")
            );
            let function = emit::composite_cases::function(&name, composite, run)?;
            let Some(call) = function.lines().find(|line| line.contains("stablehlo.composite"))
            else {
                continue;
            };
            // A composite must name a function of its own type, which may be only declared.
            let (inputs, outputs) = call
                .rsplit_once(" : (")
                .and_then(|(_, ty)| ty.split_once(") -> "))
                .unwrap_or_default();
            let function = function.replacen(
                call,
                &call.replacen("name = \"", &format!("decomposition = @{name}_impl, name = \""), 1),
                1,
            );
            let checks = [
                label(&function),
                format!("CHECK: \"{}\"", spec.op),
                "CHECK-NOT: stablehlo.composite".to_owned(),
            ];
            functions.push(format!(
                "{}func.func private @{name}_impl({inputs}) -> {outputs}\n",
                checked(&function, &checks)
            ));
        }
    }
    if !functions.is_empty() {
        let text =
            file(&["ttmlir-opt --legalize-stablehlo-composite-to-ttir -o %t %s", CHECK], functions);
        patch.create(
            &format!("test/ttmlir/Conversion/StableHLOToTTIR/composite/test_{}.mlir", spec.name),
            format!("// REQUIRES: stablehlo\n{text}"),
        );
    }
    Ok(())
}
