//! The parts of a format that are written by hand: `custom<Name>(..)`.

use ir::{Attribute, Reader, Result, Type, Value, Writer};

/// What one argument of a directive stands for. `V` is a value, which comes with its offset when it is read.
pub enum Part<V = Value> {
    Values(Vec<V>),
    Types(Vec<Type>),
    Attribute(Option<Attribute>),
}

/// What a directive has read.
pub type ReadParts = Result<Vec<Part<(Value, usize)>>>;

/// Both functions have a part for each argument.
#[derive(Clone, Copy)]
pub struct Directive {
    pub read: fn(&mut Reader) -> ReadParts,
    pub write: fn(&mut Writer, &[Part]),
}
