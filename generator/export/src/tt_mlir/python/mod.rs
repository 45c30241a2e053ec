//! The op in tt-mlir's Python: its golden, its builder, their tests, and its function on the CPU.

mod attrs;
pub mod builder;
mod device_op;
pub mod golden;
mod pytest;
mod reference;
mod torch_text;
pub mod ttir_cpu;

pub use device_op::add as add_device_op;
pub use reference::{Reference, identifier};

use super::{Export, Patch, folders, hoisting, lit, tiles};
use anyhow::Result;
use model::Body;

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some(op) = export.ttir else { return Ok(()) };
    let (spec, signature) = (export.spec, &op.signature);
    let reference = match Reference::new(export.model, spec) {
        Ok(reference) => reference,
        Err(reason) => {
            patch.note(format!("{} gets no golden and no builder method. {reason}", spec.name));
            return Ok(());
        }
    };
    let (name, class, golden) = (
        &spec.name,
        format!("ttir.{}", export.definitions.class(signature)),
        golden::name(signature),
    );
    patch.claim("golden_function", format!("def {golden}("));
    patch.insert("golden_function", &golden, golden::function(&reference) + "\n\n");
    patch.insert("golden_mapping", &class, format!("    {class}: {golden},"));
    patch.claim("builder_methods", format!("def {}(self", identifier(name)));
    let methods = builder::Methods { op: &reference, class: &class, built: signature }.text()?;
    patch.insert("builder_methods", &class, format!("\n{methods}"));

    if let Some(run) = reference.plain_runs().next() {
        let function =
            lit::function(export, run).replacen(&run.name.replacen("case", name, 1), name, 1);
        let snippet = ir::join(function.lines().map(|line| format!("  {line}\n")), "");
        patch.create(
            &format!("test/python/golden/mlir_snippets/ttir/ttir_{name}.mlir"),
            format!("module {{\n{snippet}}}\n"),
        );
    }
    let targets = pytest::Targets {
        ttnn: export.lowering.and_then(Body::missing).is_none(),
        cpu: export.has(super::Layer::Hoisting) && hoisting::obstacle(export).is_none(),
        linalg: hoisting::reaches_linalg(export),
        ttmetal: tiles::is_exported(export)?,
    };
    if let Some(tests) = pytest::module(&reference, &targets) {
        let path =
            format!("test/python/golden/ttir_ops/{}/test_{name}.py", folders::golden_tests(spec));
        patch.create(&path, tests?);
    }
    Ok(())
}
