//! Safe access to one op's table. Each slot comes from the lock file.

use ir::{Result, TensorType};

/// A Rust type that a table can hold.
pub trait Field: Sized {}

pub struct TableWriter {}

pub struct TableReader {}

impl TableWriter {
    pub fn set<F: Field>(&mut self, _slot: u16, _value: &F) {}

    pub fn set_optional<F: Field>(&mut self, _slot: u16, _value: Option<&F>) {}
}

impl TableReader {
    pub fn required<F: Field>(&self, _slot: u16, name: &str) -> Result<F> {
        ir::bail!("{name} is missing")
    }

    pub fn optional<F: Field>(&self, _slot: u16, _name: &str) -> Result<Option<F>> {
        Ok(None)
    }

    /// The type of one of the op's results.
    pub fn result(&self, index: usize) -> Result<&TensorType> {
        ir::bail!("result {index} is missing")
    }
}
