//! The lit test of a composite, promoted and inlined.

use super::super::{Export, Patch};
use super::{SYSTEM, application, checked, file, label};
use emit::lit::function_text;
use ir::Attribute;
use model::Verdict;

pub fn add(export: &Export, patch: &mut Patch) {
    let (spec, mut functions) = (export.spec, Vec::new());
    let Some(device) = spec.device.as_ref().filter(|_| export.makes_composite()) else { return };
    for run in spec.runs.iter().filter(|it| it.mesh.is_none_or(|mesh| mesh == [1, 1])) {
        let Verdict::Accepted(device_ops) = &run.verdict else { continue };
        let (mut decomposition, values) = application(export, run);
        let (mut caller, symbol) =
            (decomposition.clone(), format!("{}_decomp", decomposition.symbol()));
        decomposition.properties.set("sym_name", Attribute::String(symbol.as_str().into()));
        decomposition.properties.set("sym_visibility", Attribute::String("private".into()));
        decomposition.attributes.set("tt.composite_decomposition", Attribute::Unit);

        let op = &mut caller.regions[0].operations[0];
        let attributes = Attribute::Dictionary(std::mem::take(&mut op.properties).into());
        op.name = "ttcore.composite".into();
        op.properties.set("composite_attributes", attributes);
        op.properties.set("composite_name", Attribute::String(spec.name.as_str().into()));
        op.properties.set("decomposition", Attribute::Symbol(symbol.into()));

        let caller = function_text(caller, values.clone());
        let check = if device_ops.contains(device) { "CHECK" } else { "CHECK-NOT" };
        let checks = [label(&caller), format!("{check}: \"{device}\""), "CHECK: return".into()];
        functions.push(format!(
            "{}{}\n",
            checked(&caller, &checks),
            function_text(decomposition, values)
        ));
    }
    let pipeline = |resolution| {
        format!(
            "ttmlir-opt --ttir-to-ttnn-backend-pipeline=\"{SYSTEM} enable-const-eval=false composite-resolution={resolution}\" -o %t %s"
        )
    };
    let runs = [
        &pipeline("force-promote"),
        "FileCheck %s --input-file=%t --implicit-check-not=ttcore.composite",
        &pipeline("inline"),
        &format!(
            "FileCheck %s --input-file=%t --check-prefix=INLINE --implicit-check-not='\"{device}\"'"
        ),
    ];
    if !functions.is_empty() {
        functions.push("\n// INLINE-NOT: ttcore.composite\n".to_owned());
        let path = format!("test/ttmlir/Dialect/TTNN/Composite/{}.mlir", spec.name);
        patch.create(&path, file(&runs, functions));
    }
}
