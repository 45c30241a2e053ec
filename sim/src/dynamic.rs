//! Formula values whose type is known only at run time: the arguments of a primitive on its way
//! to the op that implements it, and everything in the generator's interpreter.

use crate::{Combine, Int, Traced};
use ir::{Attribute, DType, Elements, Number, Quantization, Result, Type, bail};
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Dynamic<'g> {
    Int(Int),
    Float(f64),
    Bool(bool),
    /// A string, or the name of an enum's case.
    Text(String),
    DType(DType),
    Tensor(Traced<'g>),
    Elements(Arc<Elements>),
    Quantization(Arc<Quantization>),
    Type(Type),
    Attribute(Attribute),
    /// A value, an op or a region of the IR that a dialect's formula looks at.
    Handle(u32),
    /// A list or a tuple.
    List(Vec<Self>),
    /// An absent optional. A present one is its value.
    Absent,
}

pub trait FromDynamic<'g>: Sized {
    fn from_dynamic(value: &Dynamic<'g>) -> Result<Self>;
}

impl<'g> Dynamic<'g> {
    pub fn get<T: FromDynamic<'g>>(&self) -> Result<T> {
        T::from_dynamic(self)
    }

    /// Entry `index` of a list or a tuple.
    pub fn entry<T: FromDynamic<'g>>(&self, index: usize) -> Result<T> {
        match self {
            Self::List(items) if index < items.len() => items[index].get(),
            _ => bail!("{self} has no entry {index}"),
        }
    }
}

macro_rules! conversions {
    ($($variant:ident($ty:ty)),+) => {$(
        impl<'g> From<$ty> for Dynamic<'g> {
            fn from(value: $ty) -> Self {
                Self::$variant(value)
            }
        }

        impl<'g> FromDynamic<'g> for $ty {
            fn from_dynamic(value: &Dynamic<'g>) -> Result<Self> {
                match value {
                    Dynamic::$variant(value) => Ok(value.clone()),
                    _ => bail!("expected {}, but found {value}", stringify!($variant)),
                }
            }
        }
    )+};
}
conversions! {
    Int(Int), Float(f64), Bool(bool), Text(String), DType(DType), Tensor(Traced<'g>),
    Elements(Arc<Elements>), Quantization(Arc<Quantization>), Type(Type), Attribute(Attribute)
}

impl From<Number> for Dynamic<'_> {
    fn from(value: Number) -> Self {
        match value {
            Number::Int(value) => Self::Int(value),
            Number::Float(value) => Self::Float(value),
        }
    }
}

impl From<usize> for Dynamic<'_> {
    fn from(value: usize) -> Self {
        Self::Int(value as Int)
    }
}

impl<T: Into<Self>> From<Vec<T>> for Dynamic<'_> {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(T::into).collect())
    }
}

impl<T: Into<Self>> From<Option<T>> for Dynamic<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, T::into)
    }
}

impl<'g> FromDynamic<'g> for Dynamic<'g> {
    fn from_dynamic(value: &Self) -> Result<Self> {
        Ok(value.clone())
    }
}

impl<'g> FromDynamic<'g> for Number {
    fn from_dynamic(value: &Dynamic<'g>) -> Result<Self> {
        value.get().map(Self::Int).or_else(|_| value.get().map(Self::Float))
    }
}

impl<'g> FromDynamic<'g> for Combine {
    fn from_dynamic(value: &Dynamic<'g>) -> Result<Self> {
        let name: String = value.get()?;
        let found = Self::ALL.iter().find(|combine| combine.name() == name);
        found.copied().ok_or_else(|| ir::error!("{name} is not a way to combine"))
    }
}

impl<'g, T: FromDynamic<'g>> FromDynamic<'g> for Vec<T> {
    fn from_dynamic(value: &Dynamic<'g>) -> Result<Self> {
        match value {
            Dynamic::List(items) => items.iter().map(T::from_dynamic).collect(),
            _ => bail!("expected a list, but found {value}"),
        }
    }
}

impl PartialEq for Dynamic<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::DType(a), Self::DType(b)) => a == b,
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Attribute(a), Self::Attribute(b)) => a == b,
            (Self::Handle(a), Self::Handle(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            _ => false,
        }
    }
}

impl fmt::Display for Dynamic<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Text(text) => f.write_str(text),
            Self::DType(dtype) => write!(f, "{dtype}"),
            Self::Tensor(tensor) => write!(f, "{}", tensor.ty()),
            Self::Elements(elements) => write!(f, "{elements}"),
            Self::Quantization(_) => f.write_str("a quantization"),
            Self::Type(ty) => write!(f, "{ty}"),
            Self::Attribute(attribute) => write!(f, "{attribute}"),
            Self::Handle(_) => f.write_str("a part of the IR"),
            Self::List(items) => write!(f, "[{}]", ir::join(items, ", ")),
            Self::Absent => f.write_str("None"),
        }
    }
}
