//! The types of a tensor op's attributes, and their values.

use crate::declarations::kind_type;
use crate::{Const, Expr, Kind, Ty};
use dialect::{AttrKind, Plain, Structure};
use ir::{Attribute, DType, Number};
use sim::Dynamic;
use text::Text;

#[derive(Debug)]
pub struct AttrType {
    pub name: String,
    pub form: AttrKind,
    /// The library's type, unless a parameter names another.
    pub cpp: Option<Text>,
    /// The type that stands for this one in a device op.
    pub device: Option<Text>,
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
        match kind_type(&self.form) {
            ty if ty == Ty::ATTRIBUTE => Ty::Opaque,
            ty => ty,
        }
    }

    /// The members of a `struct`. To formulas, such a type is opaque.
    pub fn structure(&self) -> Option<&'static Structure> {
        if let AttrKind::Struct(structure) = self.form { Some(structure) } else { None }
    }

    /// The dtype in which the struct holds each integer.
    pub fn integers(&self) -> Option<DType> {
        match self.form {
            AttrKind::Int(dtype) | AttrKind::Array(dtype) | AttrKind::DenseArray(dtype) => {
                Some(dtype)
            }
            AttrKind::OneOrMany(_) | AttrKind::Number => Some(DType::I32),
            AttrKind::Shape(_) | AttrKind::Record(..) => Some(DType::I64),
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
        let plain = match value.clone() {
            Value::Mlir(attribute) => return attribute,
            Value::Ints(values) => values.into(),
            Value::Scalar(Const::Int(value)) => value.into(),
            Value::Scalar(Const::Float(value)) => value.into(),
            Value::Scalar(Const::Bool(value)) => value.into(),
            Value::Scalar(Const::Text(text)) => text.into(),
            Value::Scalar(Const::DType(_) | Const::Absent) => Plain::Absent,
        };
        self.form.encode(plain).ok().flatten().unwrap_or(Attribute::Unit)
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
            Dynamic::Float(value) if self.form != AttrKind::Float(DType::F64) => {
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
