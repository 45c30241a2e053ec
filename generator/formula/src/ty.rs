//! The types of formula values.

use super::IrTy;
use dialect::Enum;
use heck::ToUpperCamelCase;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Int,
    Float,
    /// An int or a float, which one being known only when the op is.
    Number,
    Bool,
    Text,
    DType,
    Tensor,
    Elements,
    Quantization,
    Combine,
    Enum(Arc<Enum>),
    /// A one-or-many attribute as it is stored.
    OneOrMany,
    Opaque,
    /// An entry of the type table's constants.
    Constant,
    /// Only in the formulas of a dialect.
    Ir(IrTy),
    List(Box<Ty>),
    Optional(Box<Ty>),
    Tuple(Vec<Ty>),
    /// Of `fail(..)`, and of what `[]` and `None` hold: it fits any type.
    Never,
    /// In the signature of a generic builtin.
    Generic,
}

/// The case that formulas call `name`.
pub fn case_named<'e>(definition: &'e Enum, name: &str) -> Option<&'e String> {
    definition.cases.iter().find(|case| case.to_upper_camel_case() == name)
}

impl Ty {
    pub fn list(self) -> Self {
        Self::List(Box::new(self))
    }

    pub fn optional(self) -> Self {
        Self::Optional(Box::new(self))
    }

    /// This type and all those in it.
    pub fn parts(&self) -> usize {
        1 + match self {
            Self::List(inner) | Self::Optional(inner) => inner.parts(),
            Self::Tuple(items) => items.iter().map(Self::parts).sum(),
            _ => 0,
        }
    }

    pub fn ints() -> Self {
        Self::Int.list()
    }

    /// The type of an op's outputs.
    pub fn outputs(count: usize) -> Self {
        if count == 1 { Self::Tensor } else { Self::Tuple(vec![Self::Tensor; count]) }
    }

    /// What an optional holds, or else the type itself.
    pub fn present(&self) -> &Self {
        if let Self::Optional(inner) = self { inner } else { self }
    }

    pub fn is_optional(&self) -> bool {
        matches!(self, Self::Optional(_))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Int | Self::Float | Self::Number)
    }

    pub fn is_copy(&self) -> bool {
        match self {
            Self::Text | Self::Elements | Self::Quantization | Self::List(_) => false,
            Self::OneOrMany | Self::Opaque | Self::Constant => false,
            Self::Ir(IrTy::Type | IrTy::Attribute) => false,
            Self::Optional(inner) => inner.is_copy(),
            Self::Tuple(items) => items.iter().all(Self::is_copy),
            _ => true,
        }
    }

    pub fn has_equality(&self) -> bool {
        match self {
            Self::Int | Self::Float | Self::Bool | Self::Text | Self::DType | Self::Enum(_) => true,
            Self::Ir(_) => true,
            Self::List(inner) | Self::Optional(inner) => inner.has_equality(),
            Self::Tuple(items) => items.iter().all(Self::has_equality),
            _ => false,
        }
    }

    /// Whether a value of this type may stand where `wanted` is expected.
    pub fn fits(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            _ if self == wanted => true,
            (Self::Never, _) | (Self::Int, Self::Float) => true,
            (Self::Int | Self::Float, Self::Number) => true,
            (_, Self::OneOrMany) => *self == Self::Int || self.fits(&Self::ints()),
            (Self::Ir(IrTy::Op(_)), Self::Ir(IrTy::Op(None))) => true,
            (_, Self::Tensor) => self.is_scalar(),
            (Self::List(from), Self::List(to)) => from.fits(to),
            (Self::Tuple(from), Self::Tuple(to)) => {
                from.len() == to.len() && from.iter().zip(to).all(|(from, to)| from.fits(to))
            }
            (_, Self::Optional(to)) => self.present().fits(to),
            _ => false,
        }
    }

    /// The type that both fit.
    pub fn join(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            _ if other.fits(self) => Some(self.clone()),
            _ if self.fits(other) => Some(other.clone()),
            (Self::Tuple(a), Self::Tuple(b)) if a.len() == b.len() => {
                a.iter().zip(b).map(|(a, b)| a.join(b)).collect::<Option<_>>().map(Self::Tuple)
            }
            (Self::Ir(IrTy::Op(_)), Self::Ir(IrTy::Op(_))) => Some(Self::OP),
            (Self::Optional(_), _) | (_, Self::Optional(_)) => {
                self.present().join(other.present()).map(Self::optional)
            }
            _ => None,
        }
    }

    /// The type with `with` in place of each `placeholder`.
    pub fn replace(&self, placeholder: &Self, with: &Self) -> Self {
        match self {
            _ if self == placeholder => with.clone(),
            Self::List(inner) => inner.replace(placeholder, with).list(),
            Self::Optional(inner) => inner.replace(placeholder, with).optional(),
            Self::Tuple(items) => {
                Self::Tuple(items.iter().map(|item| item.replace(placeholder, with)).collect())
            }
            _ => self.clone(),
        }
    }

    /// The type with nothing left open, as Rust needs it to be.
    pub fn settled(&self) -> Self {
        self.replace(&Self::Never, &Self::Int)
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Int => "int",
            Self::Float => "float",
            Self::Number => "number",
            Self::Bool => "bool",
            Self::Text => "string",
            Self::DType => "dtype",
            Self::Tensor => "tensor",
            Self::Elements => "elements",
            Self::Quantization => "quantization",
            Self::Combine => "combine",
            Self::Enum(definition) => &definition.name,
            Self::OneOrMany => "one-or-many",
            Self::Opaque => "opaque",
            Self::Constant => "library constant",
            Self::Never | Self::Generic => "_",
            Self::Ir(ty) => return ty.fmt(f),
            Self::List(inner) => return write!(f, "[{inner}]"),
            Self::Optional(inner) => return write!(f, "optional {inner}"),
            Self::Tuple(items) => return write!(f, "({})", ir::join(items, ", ")),
        })
    }
}
