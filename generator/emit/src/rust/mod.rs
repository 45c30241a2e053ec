//! The Rust of the generated crate.

mod builder;
mod catalogue;
mod code;
mod composite;
mod cpu;
mod device;
pub mod dialect;
mod expr;
mod fields;
mod flatbuffer;
mod intrinsics;
mod kernels;
pub mod names;
mod printer;
mod semantics;
mod source;
mod statements;
mod structure;
mod tests;
mod types;

use super::File;
use super::lock::Lock;
use anyhow::Result;
use model::{Dialect, Model, Op, Spec};
use source::Source;
use std::collections::BTreeSet;

pub fn shared_files(model: &Model, lock: &Lock) -> Result<Vec<File>> {
    let types = Source::new("specs/types.toml", "The type table.").with(types::items(model));
    let sources = [
        ("src/lib.rs", Some(catalogue::root(model))),
        ("src/builder.rs", Some(builder::source(model))),
        ("src/custom.rs", catalogue::custom(model)),
        ("src/locked.rs", Some(flatbuffer::locked(lock))),
        ("src/types.rs", Some(types)),
        ("src/ttir/mod.rs", Some(catalogue::dialect(model, Dialect::Ttir))),
        ("src/ttnn/mod.rs", Some(catalogue::dialect(model, Dialect::Ttnn))),
        ("kernels/lib.rs", Some(kernels::root(model))),
        ("tests/ops/main.rs", Some(tests::root(model))),
    ];
    let present = sources.into_iter().filter_map(|(path, source)| Some((path, source?)));
    present.map(|(path, source)| Ok(File::generated(path, source.text()?))).collect()
}

pub fn spec_files(model: &Model, spec: &Spec, lock: &Lock) -> Result<Vec<File>> {
    let mut files = Vec::new();
    let names: BTreeSet<_> = spec.device.iter().chain([&spec.op]).collect();
    for op in
        names.into_iter().filter_map(|name| model.ops.get(name)).filter(|op| op.spec == spec.name)
    {
        let path = format!("src/{}/{}.rs", op.signature.dialect, op.signature.name);
        files.push(File::generated(&path, op_module(model, spec, op, lock).text()?));
    }
    files.push(File::generated(
        &format!("tests/ops/{}.rs", spec.name),
        tests::suite(model, spec).text()?,
    ));
    if let Some(path) = model.tiles.get(&spec.name) {
        let text = kernels::module(model, spec, path).text()?;
        files.push(File::generated(&format!("kernels/ops/{}.rs", spec.name), text));
    }
    Ok(files)
}

fn op_module(model: &Model, spec: &Spec, op: &Op, lock: &Lock) -> Source {
    let (signature, name) = (&op.signature, op.signature.full_name());
    let dialect_items = match model.devices.get(&name) {
        Some(device) => device::items(model, op, device, &lock.slots(signature)),
        None => semantics::ttir_items(model, spec, op),
    };
    let composites = spec.composites.iter().filter(|_| name == spec.op);
    let implementations = spec.implementations.iter().filter(|_| name == spec.op);
    Source::new(&spec.path, &format!("`{name}`"))
        .with(structure::items(model, signature, &spec.summary))
        .with([semantics::semantics(model, op)])
        .with(dialect_items)
        .with(implementations.map(|it| semantics::implementation(model, signature, it)))
        .with(composites.filter_map(|it| composite::function(model, it)))
}
