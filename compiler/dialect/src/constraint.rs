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
    /// Of any width, but neither `si` nor `ui`.
    Signless,
    /// With such elements.
    Container(Container, Box<Constraint>),
    Function,
    /// One type, as it is printed. For a parameter or an attribute, one attribute.
    Exact(String),
    /// A type or an attribute of a dialect, such as `!demo.array`, with one constraint for each
    /// parameter, or none for any. Some parameter is left open: otherwise this is `Exact`.
    Symbol(String, Vec<Constraint>),
    OneOf(Vec<Constraint>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Container {
    Tensor,
    UnrankedTensor,
    MemRef,
    UnrankedMemRef,
    Vector,
    Complex,
}

impl Container {
    pub const ALL: [Self; 6] = [
        Self::Tensor,
        Self::UnrankedTensor,
        Self::MemRef,
        Self::UnrankedMemRef,
        Self::Vector,
        Self::Complex,
    ];

    /// In a spec, and in MLIR after `!builtin.`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tensor => "tensor",
            Self::UnrankedTensor => "unranked_tensor",
            Self::MemRef => "memref",
            Self::UnrankedMemRef => "unranked_memref",
            Self::Vector => "vector",
            Self::Complex => "complex",
        }
    }

    /// In C++ and in Python.
    pub fn class(self) -> String {
        format!("{}{self:?}Type", if self == Self::Tensor { "Ranked" } else { "" })
    }

    pub fn has_shape(self) -> bool {
        matches!(self, Self::Tensor | Self::MemRef | Self::Vector)
    }

    pub fn of(self, element: Constraint) -> Constraint {
        Constraint::Container(self, element.into())
    }
}

impl Constraint {
    pub fn any_tensor() -> Self {
        Container::Tensor.of(Self::Any)
    }

    pub fn exact(text: &str) -> Self {
        Self::Exact(text.to_owned())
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
            (Self::Signless, Attribute::Type(ty)) => {
                ty.int_bits().is_some() && ty.to_string().starts_with('i')
            }
            (Self::Container(container, element), Attribute::Type(ty)) => Shaped::of(ty)
                .is_some_and(|it| {
                    it.container == *container && element.allows_type(&it.element, registry)
                }),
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
            Self::Signless => f.write_str("signless"),
            Self::Container(it, element) if **element == Self::Any => f.write_str(it.name()),
            Self::Container(it, element) => write!(f, "{}_of<{element}>", it.name()),
            Self::Function => f.write_str("function"),
            Self::Exact(text) => f.write_str(text),
            Self::Symbol(name, params) if params.is_empty() => f.write_str(name),
            Self::Symbol(name, params) => write!(f, "{name}<{}>", join(params, ", ")),
            Self::OneOf(choices) => f.write_str(&join(choices, " | ")),
        }
    }
}
