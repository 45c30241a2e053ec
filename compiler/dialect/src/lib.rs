//! The half of any dialect that knows no op: its syntax, its verifier, and the drivers that apply
//! its patterns. A dialect reaches it as definitions in a [`Registry`].

mod attr;
mod build;
pub mod cli;
mod constraint;
mod convert;
mod def;
pub mod files;
mod format;
mod graph;
mod greedy;
mod pass;
mod queries;
mod registry;
mod symbols;
pub mod testing;
mod types;
mod verify;

pub use attr::{AttrKind, EnumDef, FromPlain, Plain};
pub use build::{Body, OpBuilder};
pub use constraint::Constraint;
pub use def::{AttrDef, Conversion, Effect, OpDef, PassDef, Pattern, Port, RegionDef};
pub use def::{SymbolDef, Trait};
pub use format::{Element, FormatFault, Typed, parse_format};
pub use graph::{Ir, OpId, RegionId};
pub use pass::Invocation;
pub use queries::Kind;
pub use registry::Registry;
