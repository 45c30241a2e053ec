//! The value of an attribute without its storage, and the Rust types that hold it.

use ir::{Attribute, Elements, Number, OneOrMany, Type};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Plain {
    Absent,
    Bool(bool),
    Int(i128),
    Float(f64),
    /// A string, a symbol, or the case of an enum.
    Text(String),
    Ints(Vec<i128>),
    Texts(Vec<String>),
    Type(Type),
    Attribute(Attribute),
}

pub trait FromPlain: Sized {
    /// `None` for a value of another kind, or one that does not fit.
    fn from_plain(value: Plain) -> Option<Self>;
}

macro_rules! conversions {
    ($($ty:ty: |$own:ident| $plain:expr, $pattern:pat => $back:expr;)+) => {$(
        impl From<$ty> for Plain {
            fn from($own: $ty) -> Self {
                $plain
            }
        }

        impl FromPlain for $ty {
            fn from_plain(value: Plain) -> Option<Self> {
                if let $pattern = value { $back } else { None }
            }
        }
    )+};
}

macro_rules! integers {
    ($($ty:ty),+) => {$(
        conversions! {
            $ty: |it| Self::Int(it.into()), Plain::Int(it) => it.try_into().ok();
            Vec<$ty>: |list| Self::Ints(list.into_iter().map(i128::from).collect()),
                Plain::Ints(list) => list.into_iter().map(|it| it.try_into().ok()).collect();
        }
    )+};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);

conversions! {
    bool: |it| Self::Bool(it), Plain::Bool(it) => Some(it);
    i128: |it| Self::Int(it), Plain::Int(it) => Some(it);
    f32: |it| Self::Float(it.into()), Plain::Float(it) => Some(it as f32);
    f64: |it| Self::Float(it), Plain::Float(it) => Some(it);
    String: |it| Self::Text(it), Plain::Text(it) => Some(it);
    Vec<i128>: |it| Self::Ints(it), Plain::Ints(it) => Some(it);
    Vec<String>: |it| Self::Texts(it), Plain::Texts(it) => Some(it);
    Type: |it| Self::Type(it), Plain::Type(it) => Some(it);
    Attribute: |it| Self::Attribute(it), Plain::Attribute(it) => Some(it);
    Arc<Elements>: |it| Self::Attribute(Attribute::Elements(it)),
        Plain::Attribute(Attribute::Elements(it)) => Some(it);
}

impl From<Number> for Plain {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(value) => Self::Int(value),
            Number::Float(value) => Self::Float(value),
        }
    }
}

impl FromPlain for Number {
    fn from_plain(value: Plain) -> Option<Self> {
        match value {
            Plain::Int(value) => Some(Self::Int(value)),
            other => f64::from_plain(other).map(Self::Float),
        }
    }
}

impl From<OneOrMany> for Plain {
    fn from(sizes: OneOrMany) -> Self {
        match sizes {
            OneOrMany::One(size) => size.into(),
            OneOrMany::Many(sizes) => sizes.into(),
        }
    }
}

impl FromPlain for OneOrMany {
    fn from_plain(value: Plain) -> Option<Self> {
        match value {
            Plain::Int(_) => i32::from_plain(value).map(Self::One),
            other => Vec::from_plain(other).map(Self::Many),
        }
    }
}

impl From<&str> for Plain {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl<T: Into<Self>> From<Option<T>> for Plain {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, T::into)
    }
}

impl FromPlain for Plain {
    fn from_plain(value: Plain) -> Option<Self> {
        Some(value)
    }
}

impl<T: FromPlain> FromPlain for Option<T> {
    fn from_plain(value: Plain) -> Option<Self> {
        if value == Plain::Absent { Some(None) } else { T::from_plain(value).map(Some) }
    }
}
