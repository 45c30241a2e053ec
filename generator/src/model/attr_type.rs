//! Attribute types, and their values as a spec writes them.

use super::names::{is_identifier, qualified_name};
use super::structure::{self, Constants};
use crate::formula::{Const, Enum, Expr, Kind, Ty};
use crate::model::keys;
use crate::text::{Data, Diagnostics, Node, Table, Text};
use backend::emit::Structure;
use heck::ToUpperCamelCase;
use ir::codec::{self, Codec};
use ir::{Attribute, DType, Number};
use sim::Dynamic;
use std::collections::BTreeSet;
use std::sync::Arc;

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
    /// What a parameter of this type has unless its spec says otherwise.
    pub default: Option<Node>,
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
    pub fn read(name: &Text, table: Table, constants: &Constants) -> Option<Self> {
        let diagnostics = table.diagnostics;
        let dtype = || {
            let node = table.required("dtype")?;
            let dtype = node.dtype(diagnostics)?;
            let is_whole = dtype.is_int() && dtype.bits() >= 8;
            is_whole
                .then_some(dtype)
                .or_else(|| diagnostics.fail(node.span, "expected an integer dtype"))
        };
        let mnemonic = || qualified_name(table.required_text("mnemonic")?, ".", diagnostics);
        let words = |key| {
            let words: Vec<_> = table.texts(key).iter().map(|it| it.value.clone()).collect();
            let distinct: BTreeSet<_> = words.iter().map(|it| it.to_upper_camel_case()).collect();
            let sound = words.iter().all(|it| is_identifier(it)) && distinct.len() == words.len();
            (sound && !words.is_empty()).then_some(words).or_else(|| {
                diagnostics.fail(table.required(key)?.span, "expected one or more distinct names")
            })
        };
        let form = table.required_text("form")?;
        let structure = match form.value.as_str() {
            "struct" => Some(structure::read(table, constants)?),
            _ => None,
        };
        let form = match form.value.as_str() {
            "bool" => Form::Bool,
            "integer" => Form::Integer(dtype()?),
            "float" => Form::Float,
            "double" => Form::Double,
            "float_or_integer" => Form::FloatOrInteger,
            "string" => Form::String,
            "array" => Form::Array(dtype()?),
            "dense_array" => Form::DenseArray(dtype()?),
            "integer_or_array" => Form::IntegerOrArray(dtype()?),
            "elements" => Form::Elements,
            "shape" => Form::Shape(mnemonic()?),
            "record" => Form::Record(mnemonic()?, words("fields")?),
            "enum" => {
                let name = qualified_name(name, "_", diagnostics)?.to_upper_camel_case();
                Form::Enum(Arc::new(Enum { name, mnemonic: mnemonic()?, cases: words("cases")? }))
            }
            "opaque" | "struct" => Form::Opaque,
            other => {
                return diagnostics.unknown(form.span, "form", other, keys::types::ATTRIBUTE_FORMS);
            }
        };
        let (cpp, device) = (table.text("cpp").cloned(), table.text("device").cloned());
        let default = table.get("default").cloned();
        Some(Self { name: name.value.clone(), form, cpp, device, structure, default })
    }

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

    pub fn value(&self, node: &Node, diagnostics: &Diagnostics) -> Option<Value> {
        let int = |node: &Node| {
            self.fit(node.int(diagnostics)?).map_or_else(|it| diagnostics.fail(node.span, it), Some)
        };
        let float = |dtype: DType| {
            let (exact, too_large) =
                (node.float(diagnostics)?, format!("this does not fit in {dtype}"));
            let overflows = exact.is_finite() && dtype.round(exact.into()).to_f64().is_infinite();
            if overflows {
                diagnostics.fail(node.span, too_large)
            } else {
                Some(Const::Float(exact))
            }
        };
        let scalar = match (&self.form, &node.data) {
            (Form::Bool, _) => Const::Bool(node.bool(diagnostics)?),
            (Form::Integer(_), _)
            | (Form::FloatOrInteger | Form::IntegerOrArray(_), Data::Int(_)) => {
                Const::Int(int(node)?)
            }
            (Form::Float | Form::FloatOrInteger, _) => float(DType::F32)?,
            (Form::Double, _) => float(DType::F64)?,
            (Form::String, _) => Const::Text(node.text(diagnostics)?.value.clone()),
            (Form::Enum(definition), _) => {
                let name = &node.text(diagnostics)?.value;
                let unknown = || diagnostics.unknown(node.span, "case", name, &definition.cases);
                Const::Text(definition.case(&name.to_upper_camel_case()).or_else(unknown)?.clone())
            }
            _ if let Some(ty) = self.structure => {
                return structure::value(ty, node, diagnostics).map(Value::Mlir);
            }
            (Form::Elements | Form::Opaque, _) => return self.mlir_value(node, diagnostics),
            (Form::Record(_, fields), Data::Array(items)) if items.len() != fields.len() => {
                return diagnostics.fail(node.span, format!("expected [{}]", fields.join(", ")));
            }
            _ => {
                return node
                    .array(diagnostics)?
                    .iter()
                    .map(int)
                    .collect::<Option<_>>()
                    .map(Value::Ints);
            }
        };
        Some(Value::Scalar(scalar))
    }

    fn mlir_value(&self, node: &Node, diagnostics: &Diagnostics) -> Option<Value> {
        match ir::parse_attribute(&node.text(diagnostics)?.value) {
            Ok(attribute @ Attribute::Elements(_)) => Some(Value::Mlir(attribute)),
            Ok(attribute) if self.form == Form::Opaque => Some(Value::Mlir(attribute)),
            Ok(_) => diagnostics.fail(node.span, "expected `dense<..> : tensor<..>`"),
            Err(error) => diagnostics.fail(node.span, error.message),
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
