//! The flatbuffer that carries a compiled program to the runtime.

mod table;

pub use table::{Field, TableReader, TableWriter};
