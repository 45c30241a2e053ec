//! The parts of a format that are written by hand: `custom<Name>(..)`.

use ir::{Attribute, Reader, Result, Type, Value, Writer};

/// What one argument of a directive stands for. `V` is a value, which comes with its offset when it is read.
pub enum Part<V = Value> {
    Values(Vec<V>),
    Types(Vec<Type>),
    Attribute(Option<Attribute>),
}

/// Both functions have a part for each argument.
#[derive(Clone, Copy)]
pub struct Directive {
    pub read: fn(&mut Reader) -> Result<Vec<Part<(Value, usize)>>>,
    pub write: fn(&mut Writer, &[Part]),
}
