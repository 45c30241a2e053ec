//! The Rust of the generated crate.

mod builder;
mod catalogue;
mod code;
mod composite;
mod device;
pub mod dialect;
mod expr;
mod fields;
mod intrinsics;
mod kernels;
mod locals;
pub mod names;
mod printer;
mod semantics;
mod shared;
mod source;
mod statements;
mod structure;
mod types;

use super::File;
use super::lock::Lock;
use anyhow::Result;
use model::{Dialect, Model, Op, Spec};
use source::Source;
use std::collections::BTreeSet;

pub fn shared_files(model: &Model, lock: &Lock) -> Result<Vec<File>> {
    let types =
        Source::with_prelude("specs/types.toml", "The type table.").with(types::items(model));
    let sources = [
        ("src/lib.rs", Some(catalogue::root(model))),
        ("src/builder.rs", Some(builder::source(model))),
        ("src/custom.rs", catalogue::custom(model)),
        ("src/locked.rs", Some(catalogue::locked(lock))),
        ("src/types.rs", Some(types)),
        ("src/ttir/mod.rs", Some(catalogue::dialect(model, Dialect::Ttir))),
        ("src/ttnn/mod.rs", Some(catalogue::dialect(model, Dialect::Ttnn))),
        ("kernels/lib.rs", Some(kernels::root(model))),
        ("tests/ops/main.rs", Some(catalogue::tests())),
    ];
    let present = sources.into_iter().filter_map(|(path, source)| Some((path, source?)));
    present.map(|(path, source)| Ok(File::generated(path, source.text()?))).collect()
}

pub fn spec_files(model: &Model, spec: &Spec) -> Result<Vec<File>> {
    let mut files = Vec::new();
    let names: BTreeSet<_> = spec.device.iter().chain([&spec.op]).collect();
    for op in
        names.into_iter().filter_map(|name| model.ops.get(name)).filter(|op| op.spec == spec.name)
    {
        let path = format!("src/{}/{}.rs", op.signature.dialect, op.signature.name);
        files.push(File::generated(&path, op_module(model, spec, op).text()?));
    }
    if let Some(path) = model.tiles.get(&spec.name) {
        let text = kernels::module(model, spec, path).text()?;
        files.push(File::generated(&format!("kernels/ops/{}.rs", spec.name), text));
    }
    Ok(files)
}

fn op_module(model: &Model, spec: &Spec, op: &Op) -> Source {
    let (signature, name) = (&op.signature, op.signature.full_name());
    let composites = spec.foreign_forms.iter().filter(|_| name == spec.op);
    let implementations = spec.implementations.iter().filter(|_| name == spec.op);
    Source::with_prelude(&spec.path, &format!("`{name}`"))
        .with(structure::items(op, &spec.summary))
        .with(semantics::items(model, spec, op))
        .with(model.devices.get(&name).map(|it| device::implementation(model, op, it)))
        .with(implementations.map(|it| semantics::implementation(model, signature, it)))
        .with(composites.filter_map(|it| composite::function(model, it)))
}
