//! The checked model of all specs. It is immutable, and holds no target code.

mod aten;
mod attr_type;
mod call_graph;
mod case_runs;
mod cases;
mod composite;
mod constants;
mod cpp;
mod device;
pub mod dialect;
mod draft;
mod files;
mod guarded;
mod implements;
pub mod keys;
pub mod live;
mod load;
mod names;
mod shard;
mod shelf;
mod signature;
mod spec;
mod structure;
pub mod tile;
mod type_table;

pub use aten::{AtenEntry, AtenParameter};
pub use case_runs::{Run, Subject, Verdict};
pub use cases::Input;
pub use composite::{Composite, Role};
pub use constants::Evaluated;
pub use cpp::CppType;
pub use device::{
    Demand, Device, Home, Language, Library, LibraryArg, LibraryParam, Target, Wording, Workaround,
};
pub use files::{Listed, NO_FAMILY, list as list_specs, list_under};
pub use formula::{
    Attr, AttrType, Body, DTypes, Dialect, Fact, Field, Op, Port, Signature, Value, declare,
    interned,
};
pub use guarded::Search;
pub use implements::Implementation;
pub use load::{Loaded, load, load_untested, load_without};
pub use names::{is_field_name, is_lower_case_name, op_name_fault};
pub use shelf::{Mistakes, Need, Shelf};
pub use spec::Spec;
pub use type_table::TypeTable;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

pub struct Model {
    pub types: TypeTable,
    /// Sorted by name.
    pub specs: Vec<Spec>,
    /// The ops of both dialects, by full name.
    pub ops: Arc<BTreeMap<String, Op>>,
    /// By the name of the spec.
    pub tiles: BTreeMap<String, tile::TilePath>,
    /// What each TTNN op has beyond its meaning, by full name.
    pub devices: BTreeMap<String, Device>,
    /// Every dialect: those of these ops, MLIR's, and the workspace's own.
    /// A [`Shelf`] reads them only if its subject, or without one any of its specs, has rewrites.
    pub dialects: Arc<dialect::Dialects>,
    /// By op, once it has been asked for.
    searches: Mutex<BTreeMap<String, Arc<Search>>>,
}

impl Model {
    /// Those of one role with their specs, in the order in which they are tried.
    pub fn forms(&self, role: Role) -> Vec<(&Spec, &Composite)> {
        let mut forms: Vec<_> =
            self.specs.iter().flat_map(|spec| spec.forms(role).map(move |it| (spec, it))).collect();
        forms.sort_by_key(|(_, it)| !it.has_condition);
        forms
    }

    /// The folds and patterns of the ops that the spec owns, its own op's first.
    pub fn rewrites<'a>(&'a self, spec: &'a Spec) -> impl Iterator<Item = &'a formula::Rewrite> {
        let is_owned = |op: &&String| {
            **op != spec.op && self.ops.get(*op).is_some_and(|it| it.spec == spec.name)
        };
        let ops = [&spec.op].into_iter().chain(spec.device.iter().filter(is_owned));
        ops.filter_map(|op| self.dialects.ops.get(op)).flat_map(|op| &op.folds)
    }

    /// Whether the workspace has more than dialects of its own.
    pub fn has_ttir(&self) -> bool {
        !self.types.device_dtypes.is_empty() || self.dialects.own().next().is_none()
    }

    /// Whether the op's formula, or one that it calls, uses one of these builtins.
    pub fn uses_builtin(&self, op: &Op, names: &[&str]) -> bool {
        call_graph::reached(&self.ops, op).iter().any(|op| call_graph::uses_builtin(op, names))
    }

    /// The op, and those that its formula calls at any depth.
    pub fn reached<'a>(&'a self, op: &'a Op) -> Vec<&'a Op> {
        call_graph::reached(&self.ops, op)
    }

    /// Why no Python can run the op on a device.
    pub fn lacks_python(&self, spec: &Spec) -> Option<&'static str> {
        let called = spec.runs.iter().flat_map(|run| match &run.verdict {
            Verdict::Accepted(device_ops) => Vec::from_iter(device_ops),
            Verdict::Rejected(_) => Vec::new(),
        });
        let parts = spec.device.is_none().then(|| self.reached(&self.ops[&spec.op]));
        let of_parts =
            parts.into_iter().flatten().filter_map(|it| self.spec(&it.spec)?.device.as_ref());
        let mut devices =
            spec.device.iter().chain(called).chain(of_parts).filter_map(|it| self.devices.get(it));
        let is_lacking = devices.any(|it| !it.library.value.has_python());
        is_lacking.then_some("It calls TTML, which has no Python binding.")
    }

    /// Whether a layer of some op is hand-written.
    pub fn has_rust(&self) -> bool {
        let lowerings = self.specs.iter().flat_map(|spec| &spec.lowering);
        lowerings
            .chain(self.ops.values().map(|op| &op.formula))
            .any(|it| matches!(it, Body::Custom))
    }

    pub fn spec(&self, name: &str) -> Option<&Spec> {
        self.specs.iter().find(|spec| spec.name == name)
    }
}
