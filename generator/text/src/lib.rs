//! Spec text: files, TOML with a place for every value, and the mistakes found in it.

mod diagnostics;
mod document;
mod key;
mod names;
mod sources;
mod table;

pub use diagnostics::{Diagnostic, Diagnostics, suggestion};
pub use document::{Data, Node, Text};
pub use key::{Key, Names, Shape, key};
pub use names::{is_identifier, is_lower_case_name};
pub use sources::{Sources, Span, Stated};
pub use table::Table;
