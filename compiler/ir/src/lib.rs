//! MLIR text, values and types, the rewrite driver and the pass manager.

mod attribute;
pub mod codec;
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

pub use attribute::{Attribute, Attributes, Name};
pub use dtype::{DType, Number};
pub use elements::Elements;
pub use error::{Error, Position, Result};
pub use function::{CALL, FUNCTION, RETURN};
pub use layout::{Layout, Memory};
pub use memo::{Kinds, Memo};
pub use module::{Location, MODULE, Module, Operation, Region, Value, Values};
pub use op_state::{Arity, Op, OpState, SEGMENTS};
pub use parse::{Reader, parse_with, split_input_with};
pub use parse::{parse, parse_attribute, parse_type, split_input};
pub use pass::{Pass, Rewriter, run_passes};
pub use print::{PrintOptions, Writer, print, print_with};
pub use syntax::Syntax;
pub use types::{Element, Encoding, MAX_ELEMENTS, MAX_RANK, Quantization, TensorType, Type};
pub use types::{checked_volume, join};
