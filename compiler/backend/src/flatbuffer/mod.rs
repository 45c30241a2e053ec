//! The flatbuffer that carries a compiled program to the runtime.

mod fields;
mod kinds;
mod read;
mod schema;
mod slots;
mod system;
mod table;
mod types;
mod write;

pub use kinds::LockedOp;
pub use read::read;
pub use schema::MAX_TAG;
pub use slots::{Slot, slots};
pub(crate) use system::system_arch;
use table::{Field, TableReader, TableWriter};
pub use write::write;

/// Whether the bytes carry this format's file identifier. Only [`read`] verifies them.
pub fn is_flatbuffer(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(schema::IDENTIFIER.as_bytes())
}
