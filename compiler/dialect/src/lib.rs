//! The registry of all dialects, with their syntax, the verifier, the rewrite drivers and the pass manager.

mod attr;
mod build;
pub mod cli;
mod constraint;
mod convert;
mod cse;
mod def;
mod expectations;
pub mod files;
mod format;
mod graph;
mod greedy;
mod pass;
mod pipeline;
mod plain;
mod queries;
mod registry;
mod state;
mod structure;
mod symbols;
pub mod testing;
mod types;
mod verify;

pub use attr::{AttrKind, Enum, EnumDef};
pub use build::{Body, OpBuilder};
pub use constraint::Constraint;
pub use def::{AttrDef, Conversion, Effect, OpDef, PassDef, Pattern, Port, RegionDef};
pub use def::{SymbolDef, Trait, Work};
pub use format::{Element, FormatFault, Typed, parse_format};
pub use graph::{Ir, OpId, RegionId};
pub use pass::Invocation;
pub use plain::{FromPlain, Plain};
pub use queries::Kind;
pub use registry::{Registry, TensorOps};
pub use structure::{Member, MemberForm, Structure, core_range_set};

/// The kind of every TTIR and TTNN op, for a pattern that goes by formulas.
pub const TENSOR_OP: &str = "<tensor op>";

/// What the generated code of a dialect uses without a path.
pub mod prelude {
    pub use crate::{
        AttrDef, AttrKind, Body, Constraint, Conversion, Effect, Ir, Kind, OpDef, OpId,
    };
    pub use crate::{
        PassDef, Pattern, Plain, Port, RegionDef, RegionId, Registry, SymbolDef, Trait,
    };
    pub use ir::{Attribute, DType, Elements, Number, OneOrMany, Result, Type, Value};
    pub use std::sync::Arc;
}
