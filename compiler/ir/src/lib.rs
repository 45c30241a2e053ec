//! The IR of every dialect: ops, blocks, values, types and attributes, and their MLIR text.

mod attribute;
mod dominance;
mod dtype;
mod elements;
mod error;
mod function;
mod layout;
mod memo;
mod module;
mod op_state;
mod parse;
mod pass;
mod print;
mod syntax;
mod types;

pub use attribute::{Attribute, Attributes, Name, OneOrMany};
pub use dominance::dominator_tree;
pub use dtype::{DType, Number};
pub use elements::Elements;
pub use error::{Error, Position, Result, invalid};
pub use function::{CALL, FUNCTION, RETURN};
pub use layout::{Layout, Memory, Shards, core_ranges_in};
pub use memo::{Kinds, Memo};
pub use module::{Block, Location, MODULE, Module, Operation, Region, Value, Values};
pub use op_state::{Arity, OpState, SEGMENTS};
pub use parse::{Reader, parse_with, split_input_with};
pub use parse::{parse, parse_attribute, parse_type, split_input};
pub use pass::{Pass, Rewriter, run_passes};
pub use print::{PrintOptions, Writer, print, print_with};
pub use syntax::Syntax;
pub use types::{
    BlockFloat, Element, Encoding, MAX_ELEMENTS, MAX_RANK, Quantization, TensorType, Type,
};
pub use types::{checked_volume, join};
