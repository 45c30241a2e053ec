//! What the tensor ops have that other dialects do not.

use super::constraints::quoted;
use super::{Project, formulas::Formulas};
use crate::dialect::{Bundle, bare};
use anyhow::{Result, bail};
use dialect::{AttrDef, AttrKind, Constraint, OpDef};
use emit::cpp;
use formula::{Const, Enum};
use heck::ToUpperCamelCase;
use model::dialect::dialect_of;
use model::{Attr, Form, Op, Value};
use std::collections::BTreeSet;

/// Those of the type table, which belong to other dialects of tt-mlir.
pub fn enums<'a>(bundle: &Bundle<'a>) -> impl Iterator<Item = &'a Enum> {
    bundle.model.types.enums().filter(|_| bundle.is_ttir).map(|it| &**it)
}

/// The other dialects of tt-mlir that the type table names.
pub fn neighbours<'a>(bundle: &Bundle<'a>) -> BTreeSet<&'a str> {
    let types = bundle.model.types.attributes.values().filter(|_| bundle.is_ttir);
    let mnemonics = types.filter_map(|ty| match &ty.form {
        Form::Shape(mnemonic) | Form::Record(mnemonic, _) => Some(mnemonic),
        Form::Enum(definition) => Some(&definition.mnemonic),
        _ => None,
    });
    mnemonics.map(|it| dialect_of(it)).filter(|it| *it != bundle.name()).collect()
}

pub fn attr_record(project: &Project, attr: &Attr, def: &AttrDef) -> Result<String> {
    let record = match &attr.ty.form {
        Form::FloatOrInteger => Some("AnyAttrOf<[F32Attr, I32Attr]>".into()),
        Form::IntegerOrArray(dtype) => {
            Some(format!("AnyAttrOf<[{}Attr, DenseI32ArrayAttr]>", dtype.name().to_uppercase()))
        }
        Form::Elements => Some("ElementsAttr".into()),
        Form::Enum(it) => {
            let (prefix, name) = (project.names.prefix(project.bundle.name()), &it.name);
            let (dialect, mnemonic) = (dialect_of(&it.mnemonic), bare(&it.mnemonic));
            let record = format!("OpaqueEnumAttr<{prefix}_{name}, \"{dialect}\", \"{mnemonic}\">");
            if let Some(Value::Scalar(Const::Text(case))) = &attr.default {
                let namespace = project.names.namespace(project.bundle.name());
                let case = format!("::{namespace}::{name}::{}", case.to_upper_camel_case());
                return Ok(format!("DefaultValuedAttr<{record}, {}>", quoted(&case)));
            }
            Some(record)
        }
        Form::Shape(name) | Form::Record(name, _)
            if def.kind == AttrKind::Other(Constraint::Any) =>
        {
            bail!("the attribute `{}` is a #{name}, which only that dialect can read", attr.name)
        }
        _ => None,
    };
    Ok(project.attr_record(def, record))
}

/// tt-mlir writes an op that takes nothing as `() : type`.
pub fn format(def: &OpDef) -> Option<String> {
    match (&def.operands[..], &def.attrs[..], &def.results[..]) {
        ([], [], [result]) => Some(format!("\"`(` `)` attr-dict `:` type(${})\"", result.name)),
        _ => None,
    }
}

/// The statements of the op's verifier, and why some checks are left out.
pub fn verifier(project: &Project, op: &Op) -> Result<(String, BTreeSet<String>)> {
    let target = Formulas::new(project, project.bundle.name(), "*this");
    let body = cpp::verifier(project.bundle.model, &target, &project.helpers, op, true)?;
    Ok((body.text, body.omissions))
}
