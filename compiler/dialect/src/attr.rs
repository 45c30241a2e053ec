//! The types of attributes and parameters, and their values as formulas see them.

use crate::def::strings;
use crate::{Constraint, Registry};
use ir::{Attribute, DType, Number, Reader, Result, Type, bail, ensure, error, join};
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum AttrKind {
    Bool,
    Unit,
    Int(DType),
    Float(DType),
    String,
    /// `@name`
    Symbol,
    /// `[1, 2]`
    Array(DType),
    /// `array<i64: 1, 2>`
    DenseArray(DType),
    Type(Constraint),
    Enum(Arc<EnumDef>),
    /// Any attribute, or one of a dialect.
    Other(Constraint),
}

#[derive(Debug, PartialEq)]
pub struct EnumDef {
    /// `quantum.axis`
    pub name: String,
    /// Of the integer attribute that holds a case's position.
    pub dtype: DType,
    pub cases: Vec<String>,
}

/// The value of an attribute, without its storage.
#[derive(Clone, Debug, PartialEq)]
pub enum Plain {
    Absent,
    Bool(bool),
    Int(i128),
    Float(f64),
    /// A string, a symbol, or the case of an enum.
    Text(String),
    Ints(Vec<i128>),
    Type(Type),
    Attribute(Attribute),
}

pub trait FromPlain: Sized {
    fn from_plain(value: Plain) -> Option<Self>;
}

macro_rules! conversions {
    ($($case:ident($ty:ty)),+) => {$(
        impl From<$ty> for Plain {
            fn from(value: $ty) -> Self {
                Self::$case(value)
            }
        }

        impl FromPlain for $ty {
            fn from_plain(value: Plain) -> Option<Self> {
                if let Plain::$case(value) = value { Some(value) } else { None }
            }
        }
    )+};
}
conversions! {
    Bool(bool), Int(i128), Float(f64), Text(String), Ints(Vec<i128>), Type(Type),
    Attribute(Attribute)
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

/// As in MLIR, a signless integer may be given as a signed or an unsigned one.
pub(crate) fn integer(value: i128, dtype: DType) -> Result<Attribute> {
    let (low, high) = match dtype.is_signless() {
        true => (-(1 << (dtype.bits() - 1)), (1 << dtype.bits()) - 1),
        false => dtype.int_range(),
    };
    ensure!((low..=high).contains(&value), "{value} does not fit in {dtype}");
    Ok(Attribute::number(value, dtype))
}

/// A number without its type.
fn literal(number: &Attribute) -> String {
    number.to_string().split(" : ").next().unwrap_or_default().to_owned()
}

impl AttrKind {
    pub fn enumeration(name: &str, dtype: DType, cases: &[&str]) -> Self {
        Self::Enum(Arc::new(EnumDef { name: name.to_owned(), dtype, cases: strings(cases) }))
    }

    /// `None` if the attribute is not of this kind. Constraints are for [`Self::allows`].
    pub fn decode(&self, attribute: Option<&Attribute>) -> Option<Plain> {
        let Some(attribute) = attribute else {
            return Some(if *self == Self::Unit { false.into() } else { Plain::Absent });
        };
        let number = |item: &Attribute, wanted: DType| match item {
            Attribute::Scalar { dtype, .. } if *dtype == wanted => item.as_number(),
            _ => None,
        };
        Some(match (self, attribute) {
            (Self::Unit, Attribute::Unit) => true.into(),
            (Self::Bool, _) => (number(attribute, DType::I1)?.to_int() != 0).into(),
            (Self::Int(dtype), _) => number(attribute, *dtype)?.to_int().into(),
            (Self::Float(dtype), _) => number(attribute, *dtype)?.to_f64().into(),
            (Self::String, Attribute::String(text)) | (Self::Symbol, Attribute::Symbol(text)) => {
                (**text).into()
            }
            (Self::Array(dtype), Attribute::Array(items)) => {
                let items = items.iter().map(|item| Some(number(item, *dtype)?.to_int()));
                Plain::Ints(items.collect::<Option<_>>()?)
            }
            (Self::DenseArray(wanted), Attribute::DenseArray { dtype, .. }) if wanted == dtype => {
                Plain::Ints(attribute.as_numbers()?.into_iter().map(Number::to_int).collect())
            }
            (Self::Type(_), Attribute::Type(ty)) => ty.clone().into(),
            (Self::Enum(definition), _) => {
                let position = usize::try_from(number(attribute, definition.dtype)?.to_int());
                definition.cases.get(position.ok()?)?.clone().into()
            }
            (Self::Other(_), _) => attribute.clone().into(),
            _ => return None,
        })
    }

    /// `None` for a value that is stored by leaving the attribute out.
    pub fn encode(&self, value: Plain) -> Result<Option<Attribute>> {
        let integers = |values: &[i128], dtype| -> Result<Vec<_>> {
            values.iter().map(|&value| integer(value, dtype)).collect()
        };
        Ok(Some(match (self, value) {
            (_, Plain::Absent) | (Self::Unit, Plain::Bool(false)) => return Ok(None),
            (Self::Unit, Plain::Bool(true)) => Attribute::Unit,
            (Self::Bool, Plain::Bool(value)) => Attribute::bool(value),
            (Self::Int(dtype), Plain::Int(value)) => integer(value, *dtype)?,
            (Self::Float(dtype), Plain::Float(value)) => Attribute::number(value, *dtype),
            (Self::String, Plain::Text(text)) => Attribute::String(text.into()),
            (Self::Symbol, Plain::Text(text)) => Attribute::Symbol(text.into()),
            (Self::Array(dtype), Plain::Ints(values)) => {
                Attribute::Array(integers(&values, *dtype)?.into())
            }
            (Self::DenseArray(dtype), Plain::Ints(values)) => {
                integers(&values, *dtype)?;
                Attribute::dense_array(values, *dtype)
            }
            (Self::Type(_), Plain::Type(ty)) => Attribute::Type(ty),
            (Self::Enum(definition), Plain::Text(case)) => {
                let position = definition.cases.iter().position(|known| *known == case);
                let position = position.ok_or_else(|| error!("`{case}` is not {self}"))?;
                Attribute::number(position as i128, definition.dtype)
            }
            (Self::Other(_), Plain::Attribute(attribute)) => attribute,
            (_, value) => bail!("{value:?} is not {self}"),
        }))
    }

    pub fn constraint(&self) -> Option<&Constraint> {
        if let Self::Type(it) | Self::Other(it) = self { Some(it) } else { None }
    }

    pub fn allows(&self, attribute: &Attribute, registry: &Registry) -> bool {
        self.decode(Some(attribute)).is_some()
            && self.constraint().is_none_or(|wanted| wanted.allows(attribute, registry))
    }

    /// Reads the value as a format or a parameter list has it.
    pub fn read(&self, reader: &mut Reader) -> Result<Attribute> {
        let start = reader.offset();
        match self {
            Self::Int(dtype) | Self::Float(dtype) => reader.scalar(*dtype),
            Self::Enum(definition) => {
                let case = match reader.ahead().starts_with('"') {
                    true => reader.attribute()?.as_str().unwrap_or_default().to_owned(),
                    false => reader.word().to_owned(),
                };
                let attribute = self.encode(case.into()).ok().flatten();
                attribute.map(Ok).unwrap_or_else(|| {
                    reader
                        .fail_at(start, format!("expected one of {}", definition.cases.join(", ")))
                })
            }
            Self::DenseArray(dtype) => {
                let mut values = Vec::new();
                reader.expect("[")?;
                while !reader.eat("]") {
                    if !values.is_empty() {
                        reader.expect(",")?;
                    }
                    values.extend(reader.scalar(*dtype)?.as_number().map(Number::to_int));
                }
                Ok(Attribute::dense_array(values, *dtype))
            }
            _ => reader.attribute(),
        }
    }

    /// The value as a format or a parameter list has it.
    pub fn text(&self, attribute: &Attribute) -> String {
        match (self, self.decode(Some(attribute))) {
            (Self::Int(_) | Self::Float(_), _) => literal(attribute),
            (Self::Enum(_), Some(Plain::Text(case))) => case,
            (Self::DenseArray(_), Some(Plain::Ints(values))) => format!("[{}]", join(values, ", ")),
            _ => attribute.to_string(),
        }
    }
}

impl fmt::Display for AttrKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("a bool"),
            Self::Unit => f.write_str("a unit attribute"),
            Self::Int(dtype) => write!(f, "an integer of type {dtype}"),
            Self::Float(dtype) => write!(f, "a float of type {dtype}"),
            Self::String => f.write_str("a string"),
            Self::Symbol => f.write_str("a symbol"),
            Self::Array(dtype) => write!(f, "an array of {dtype}"),
            Self::DenseArray(dtype) => write!(f, "a dense array of {dtype}"),
            Self::Type(Constraint::Any) => f.write_str("a type"),
            Self::Type(constraint) => write!(f, "a type that is {constraint}"),
            Self::Enum(it) => {
                write!(f, "an {} that counts into {}", it.dtype, it.cases.join(", "))
            }
            Self::Other(constraint) => constraint.fmt(f),
        }
    }
}
