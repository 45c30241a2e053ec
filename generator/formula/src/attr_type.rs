//! The types of a tensor op's attributes, and their values.

use crate::{Const, Enum, Expr, Kind, Ty};
use backend::emit::Structure;
use ir::codec::{self, Codec};
use ir::{Attribute, DType, Number};
use sim::Dynamic;
use std::sync::Arc;
use text::Text;

#[derive(Debug)]
pub struct AttrType {
    pub name: String,
    pub form: Form,
    /// The library's type, unless a parameter names another.
    pub cpp: Option<Text>,
    /// The type that stands for this one in a device op.
    pub device: Option<Text>,
    /// The members of a `struct`. To formulas, such a type is opaque.
    pub structure: Option<&'static Structure>,
}

#[derive(Debug, PartialEq)]
pub enum Form {
    Bool,
    Integer(DType),
    Float,
    Double,
    FloatOrInteger,
    String,
    Array(DType),
    DenseArray(DType),
    IntegerOrArray(DType),
    Elements,
    Shape(String),
    Record(String, Vec<String>),
    Enum(Arc<Enum>),
    Opaque,
}

#[derive(Clone, Debug)]
pub enum Value {
    Scalar(Const),
    Ints(Vec<i128>),
    Mlir(Attribute),
}

impl AttrType {
    /// The type of the stored value in a formula.
    pub fn ty(&self) -> Ty {
        match &self.form {
            Form::Bool => Ty::Bool,
            Form::Integer(_) => Ty::Int,
            Form::Float | Form::Double => Ty::Float,
            Form::FloatOrInteger => Ty::Number,
            Form::String => Ty::Text,
            Form::Array(_) | Form::DenseArray(_) | Form::Shape(_) | Form::Record(..) => Ty::ints(),
            Form::IntegerOrArray(_) => Ty::OneOrMany,
            Form::Elements => Ty::Elements,
            Form::Enum(definition) => Ty::Enum(definition.clone()),
            Form::Opaque => Ty::Opaque,
        }
    }

    /// The dtype in which the struct holds each integer.
    pub fn integers(&self) -> Option<DType> {
        match self.form {
            Form::Integer(dtype) | Form::Array(dtype) | Form::DenseArray(dtype) => Some(dtype),
            Form::IntegerOrArray(_) | Form::FloatOrInteger => Some(DType::I32),
            Form::Shape(_) | Form::Record(..) => Some(DType::I64),
            _ => None,
        }
    }

    pub fn fit(&self, value: i128) -> Result<i128, String> {
        match self.integers().map(DType::int_range) {
            Some((low, high)) if !(low..=high).contains(&value) => {
                Err(format!("{value} does not fit in {}", self.name))
            }
            _ => Ok(value),
        }
    }

    /// `value`, which this type gave, as MLIR has it.
    pub fn attribute(&self, value: &Value) -> Attribute {
        let narrow = |values: &[i128]| values.iter().map(|&it| it as i64).collect();
        match (&self.form, value) {
            (_, Value::Mlir(attribute)) => attribute.clone(),
            (Form::Array(dtype), Value::Ints(values)) => codec::Array::of(*dtype).encode(values),
            (Form::Shape(mnemonic), Value::Ints(sizes)) => {
                Attribute::Other(format!("#{mnemonic}<{}>", ir::join(sizes, "x")).into())
            }
            (Form::Record(mnemonic, fields), Value::Ints(values)) => {
                let fields: Vec<_> = fields.iter().map(String::as_str).collect();
                codec::Record(mnemonic, &fields).encode(&narrow(values))
            }
            (_, Value::Ints(values)) => Attribute::dense_array(
                values.iter().copied(),
                self.integers().unwrap_or(DType::I64),
            ),
            (
                Form::Integer(dtype) | Form::IntegerOrArray(dtype),
                Value::Scalar(Const::Int(value)),
            ) => Attribute::number(*value, *dtype),
            (Form::Double, Value::Scalar(Const::Float(value))) => {
                Attribute::number(*value, DType::F64)
            }
            (Form::Enum(definition), Value::Scalar(Const::Text(case))) => {
                Attribute::Other(format!("#{}<{case}>", definition.mnemonic).into())
            }
            (_, Value::Scalar(value)) => match value {
                Const::Int(value) => Attribute::number(*value, DType::I32),
                Const::Float(value) => Attribute::number(*value, DType::F32),
                Const::Bool(value) => Attribute::bool(*value),
                Const::Text(text) => Attribute::String(text.as_str().into()),
                Const::DType(_) | Const::Absent => Attribute::Unit,
            },
        }
    }

    /// In the words of the generated code, which names the struct's Rust type.
    fn misfit(&self, value: i128) -> String {
        let dtype = self.integers().unwrap_or(DType::I64);
        let sign = if dtype.is_unsigned() { 'u' } else { 'i' };
        format!("{value} does not fit in {sign}{}", dtype.bits())
    }

    /// `value` as the struct would hold it: rounded, or refused if it does not fit.
    pub fn store<'g>(&self, value: Dynamic<'g>) -> Result<Dynamic<'g>, String> {
        Ok(match value {
            Dynamic::Int(value) => self.fit(value).map_err(|_| self.misfit(value))?.into(),
            Dynamic::Float(value) if self.form != Form::Double => {
                DType::F32.round(Number::Float(value)).into()
            }
            Dynamic::List(items) => items
                .into_iter()
                .map(|item| self.store(item))
                .collect::<Result<Vec<_>, _>>()?
                .into(),
            other => other,
        })
    }
}

impl Value {
    pub fn dynamic<'g>(&self) -> Dynamic<'g> {
        match self {
            Self::Scalar(value) => value.dynamic(),
            Self::Ints(values) => values.clone().into(),
            Self::Mlir(Attribute::Elements(elements)) => elements.clone().into(),
            Self::Mlir(other) => other.to_string().into(),
        }
    }

    /// As an argument for a field of type `ty`. A dense constant has no such form.
    pub fn expr(&self, ty: &Ty) -> Option<Expr> {
        Some(match (self, ty) {
            (Self::Mlir(value), Ty::Opaque) => {
                Expr::constant(Const::Text(value.to_string()), Ty::Opaque)
            }
            (Self::Mlir(_), _) => return None,
            (Self::Ints(values), _) => {
                Expr::new(Kind::List(values.iter().copied().map(Expr::int).collect()), Ty::ints())
            }
            (Self::Scalar(value), Ty::OneOrMany) => Expr::constant(value.clone(), Ty::Int),
            (Self::Scalar(value), Ty::Number) => {
                let own = if matches!(value, Const::Int(_)) { Ty::Int } else { Ty::Float };
                Expr::new(Kind::Convert(Expr::constant(value.clone(), own).into()), Ty::Number)
            }
            (Self::Scalar(value), _) => Expr::constant(value.clone(), ty.clone()),
        })
    }
}
