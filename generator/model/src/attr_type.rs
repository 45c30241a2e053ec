//! Reads attribute types, and their values as a spec writes them.

use crate::keys;
use crate::names::{is_identifier, qualified_name};
use crate::structure::{self, Constants};
use formula::{AttrType, Const, Enum, Form, Value};
use heck::ToUpperCamelCase;
use ir::{Attribute, DType};
use std::collections::BTreeSet;
use std::sync::Arc;
use text::{Data, Diagnostics, Node, Table, Text};

pub fn read(name: &Text, table: Table, constants: &Constants) -> Option<AttrType> {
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
    Some(AttrType { name: name.value.clone(), form, cpp, device, structure })
}

pub fn value(ty: &AttrType, node: &Node, diagnostics: &Diagnostics) -> Option<Value> {
    let int = |node: &Node| {
        ty.fit(node.int(diagnostics)?).map_or_else(|it| diagnostics.fail(node.span, it), Some)
    };
    let float = |dtype: DType| {
        let (exact, too_large) =
            (node.float(diagnostics)?, format!("this does not fit in {dtype}"));
        let overflows = exact.is_finite() && dtype.round(exact.into()).to_f64().is_infinite();
        if overflows { diagnostics.fail(node.span, too_large) } else { Some(Const::Float(exact)) }
    };
    let scalar = match (&ty.form, &node.data) {
        (Form::Bool, _) => Const::Bool(node.bool(diagnostics)?),
        (Form::Integer(_), _) | (Form::FloatOrInteger | Form::IntegerOrArray(_), Data::Int(_)) => {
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
        _ if let Some(structure) = ty.structure => {
            return structure::value(structure, node, diagnostics).map(Value::Mlir);
        }
        (Form::Elements | Form::Opaque, _) => return mlir_value(ty, node, diagnostics),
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

fn mlir_value(ty: &AttrType, node: &Node, diagnostics: &Diagnostics) -> Option<Value> {
    match ir::parse_attribute(&node.text(diagnostics)?.value) {
        Ok(attribute @ Attribute::Elements(_)) => Some(Value::Mlir(attribute)),
        Ok(attribute) if ty.form == Form::Opaque => Some(Value::Mlir(attribute)),
        Ok(_) => diagnostics.fail(node.span, "expected `dense<..> : tensor<..>`"),
        Err(error) => diagnostics.fail(node.span, error.message),
    }
}
