//! Reads attribute types, and their values as a spec writes them.

use crate::keys;
use crate::names::{is_identifier, qualified_name};
use crate::structure::{self, Constants};
use dialect::AttrKind;
use formula::{AttrType, Const, Enum, Value};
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
    let form = match form.value.as_str() {
        "bool" => AttrKind::Bool,
        "integer" => AttrKind::Int(dtype()?),
        "float" => AttrKind::Float(DType::F32),
        "double" => AttrKind::Float(DType::F64),
        "float_or_integer" => AttrKind::Number,
        "string" => AttrKind::String,
        "array" => AttrKind::Array(dtype()?),
        "dense_array" => AttrKind::DenseArray(dtype()?),
        "integer_or_array" => AttrKind::OneOrMany(dtype()?),
        "elements" => AttrKind::Elements,
        "shape" => AttrKind::Shape(mnemonic()?),
        "record" => AttrKind::Record(mnemonic()?, words("fields")?),
        "enum" => {
            let name = qualified_name(name, "_", diagnostics)?.to_upper_camel_case();
            AttrKind::Case(Arc::new(Enum { name, mnemonic: mnemonic()?, cases: words("cases")? }))
        }
        "opaque" => AttrKind::ANY,
        "struct" => AttrKind::Struct(structure::read(table, constants)?),
        other => {
            return diagnostics.unknown(form.span, "form", other, keys::types::ATTRIBUTE_FORMS);
        }
    };
    let (cpp, device) = (table.text("cpp").cloned(), table.text("device").cloned());
    Some(AttrType { name: name.value.clone(), form, cpp, device })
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
        (AttrKind::Bool, _) => Const::Bool(node.bool(diagnostics)?),
        (AttrKind::Int(_), _) | (AttrKind::Number | AttrKind::OneOrMany(_), Data::Int(_)) => {
            Const::Int(int(node)?)
        }
        (AttrKind::Float(DType::F32) | AttrKind::Number, _) => float(DType::F32)?,
        (AttrKind::Float(DType::F64), _) => float(DType::F64)?,
        (AttrKind::String, _) => Const::Text(node.text(diagnostics)?.value.clone()),
        (AttrKind::Case(definition), _) => {
            let name = &node.text(diagnostics)?.value;
            let unknown = || diagnostics.unknown(node.span, "case", name, &definition.cases);
            Const::Text(
                formula::case_named(definition, &name.to_upper_camel_case())
                    .or_else(unknown)?
                    .clone(),
            )
        }
        (AttrKind::Struct(structure), _) => {
            return structure::value(structure, node, diagnostics).map(Value::Mlir);
        }
        (AttrKind::Elements | AttrKind::Other(_), _) => return mlir_value(ty, node, diagnostics),
        (AttrKind::Record(_, fields), Data::Array(items)) if items.len() != fields.len() => {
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
        Ok(attribute) if ty.form == AttrKind::ANY => Some(Value::Mlir(attribute)),
        Ok(_) => diagnostics.fail(node.span, "expected `dense<..> : tensor<..>`"),
        Err(error) => diagnostics.fail(node.span, error.message),
    }
}
