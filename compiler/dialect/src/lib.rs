//! The registry of all dialects, with their syntax, the verifier, the rewrite drivers and the pass manager.

mod attr;
mod build;
pub mod cli;
mod constants;
mod constraint;
mod convert;
mod cse;
mod def;
mod enums;
mod expectations;
pub mod files;
mod format;
mod graph;
mod greedy;
mod pass;
mod pass_def;
mod pipeline;
mod plain;
mod queries;
mod registry;
mod state;
mod structure;
mod symbols;
pub mod testing;
mod traits;
mod types;
mod upstream;
mod verify;

pub use attr::{AttrKind, Builtin, Enum};
pub use build::{Body, OpBuilder};
pub use constraint::{Constraint, Container};
pub use def::{AttrDef, Effect, Flow, OpDef, Port, RegionDef, SuccessorDef, SymbolDef, Trait};
pub use enums::EnumDef;
pub use format::{
    Directive, Element, FormatFault, Part, Piece, ReadParts, Typed, parse_format,
    parse_symbol_format,
};
pub use graph::{Ir, OpId, RegionId};
pub use pass::Invocation;
pub use pass_def::{Conversion, PassDef, Pattern, Work};
pub use plain::{FromPlain, Plain};
pub use queries::Kind;
pub use registry::{Registry, TensorOps};
pub use structure::{Member, MemberForm, Structure, core_range_set};
pub use upstream::{DYNAMIC_INDEX_LIST, is_in_mlir};

/// The kind of every TTIR and TTNN op, for a pattern that goes by formulas.
pub const TENSOR_OP: &str = "<tensor op>";

/// What the generated code of a dialect uses without a path.
pub mod prelude {
    pub use crate::{
        AttrDef, AttrKind, Body, Builtin, Constraint, Container, Conversion, Effect, Ir, Kind,
        OpDef, OpId,
    };
    pub use crate::{
        PassDef, Pattern, Plain, Port, RegionDef, RegionId, Registry, SuccessorDef, SymbolDef,
        Trait,
    };
    pub use ir::{Attribute, DType, Elements, Number, OneOrMany, Result, Type, Value};
    pub use std::sync::Arc;
}
