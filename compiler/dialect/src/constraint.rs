//! Which types an operand, a result or a parameter may have.

use crate::Registry;
use crate::types::Shaped;
use ir::{Attribute, Type, join};
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Constraint {
    Any,
    /// Of any width and signedness, but not `index`.
    Int,
    Float,
    /// Ranked, with such elements.
    Tensor(Box<Constraint>),
    /// With such elements.
    Vector(Box<Constraint>),
    /// Ranked.
    MemRef,
    Function,
    /// One type, as it is printed. For a parameter or an attribute, one attribute.
    Exact(String),
    /// A type or an attribute of a dialect, such as `!demo.array`, with one constraint for each
    /// parameter, or none for any. Some parameter is left open: otherwise this is `Exact`.
    Symbol(String, Vec<Constraint>),
    OneOf(Vec<Constraint>),
}

impl Constraint {
    pub fn any_tensor() -> Self {
        Self::tensor(Self::Any)
    }

    pub fn exact(text: &str) -> Self {
        Self::Exact(text.to_owned())
    }

    pub fn tensor(element: Self) -> Self {
        Self::Tensor(element.into())
    }

    pub fn vector(element: Self) -> Self {
        Self::Vector(element.into())
    }

    pub fn symbol(name: &str, params: &[Self]) -> Self {
        Self::Symbol(name.to_owned(), params.to_vec())
    }

    pub(crate) fn allows_type(&self, ty: &Type, registry: &Registry) -> bool {
        self.allows(&Attribute::Type(ty.clone()), registry)
    }

    pub(crate) fn allows(&self, value: &Attribute, registry: &Registry) -> bool {
        match (self, value) {
            (Self::Any, _) | (Self::Function, Attribute::Type(Type::Function { .. })) => true,
            (Self::Int, Attribute::Type(ty)) => ty.int_bits().is_some(),
            (Self::Float, Attribute::Type(ty)) => ty.float_bits().is_some(),
            (Self::Tensor(element), Attribute::Type(ty)) => Shaped::of(ty, "tensor")
                .is_some_and(|tensor| element.allows_type(&tensor.element, registry)),
            (Self::Vector(element), Attribute::Type(ty)) => Shaped::of(ty, "vector")
                .is_some_and(|vector| element.allows_type(&vector.element, registry)),
            (Self::MemRef, Attribute::Type(ty)) => Shaped::of(ty, "memref").is_some(),
            (Self::Exact(text), Attribute::Type(Type::Other(given))) => **text == **given,
            (Self::Exact(text), _) => *text == value.to_string(),
            (Self::Symbol(name, wanted), _) => registry.params(name, value).is_ok_and(|params| {
                wanted.iter().zip(&params).all(|(wanted, param)| wanted.allows(param, registry))
            }),
            (Self::OneOf(choices), _) => choices.iter().any(|it| it.allows(value, registry)),
            _ => false,
        }
    }
}

/// As a spec writes it.
impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any"),
            Self::Int => f.write_str("int"),
            Self::Float => f.write_str("float"),
            Self::Tensor(element) if **element == Self::Any => f.write_str("tensor"),
            Self::Tensor(element) => write!(f, "tensor_of<{element}>"),
            Self::Vector(element) if **element == Self::Any => f.write_str("vector"),
            Self::Vector(element) => write!(f, "vector_of<{element}>"),
            Self::MemRef => f.write_str("memref"),
            Self::Function => f.write_str("function"),
            Self::Exact(text) => f.write_str(text),
            Self::Symbol(name, params) if params.is_empty() => f.write_str(name),
            Self::Symbol(name, params) => write!(f, "{name}<{}>", join(params, ", ")),
            Self::OneOf(choices) => f.write_str(&join(choices, " | ")),
        }
    }
}
