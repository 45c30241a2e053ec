//! What the tensor ops have that other dialects do not.

use super::{Project, formulas::Formulas};
use crate::dialect::Bundle;
use anyhow::Result;
use dialect::{AttrKind, OpDef};
use emit::cpp;
use formula::Enum;
use model::Op;
use model::dialect::dialect_of;
use std::collections::BTreeSet;

/// Those of the type table, which belong to other dialects of tt-mlir.
pub fn enums<'a>(bundle: &Bundle<'a>) -> impl Iterator<Item = &'a Enum> {
    bundle.model.types.enums().filter(|_| bundle.is_ttir).map(|it| &**it)
}

/// The other dialects of tt-mlir that the type table names.
pub fn neighbours<'a>(bundle: &Bundle<'a>) -> BTreeSet<&'a str> {
    let types = bundle.model.types.attributes.values().filter(|_| bundle.is_ttir);
    let mnemonics = types.filter_map(|ty| match &ty.form {
        AttrKind::Shape(mnemonic) | AttrKind::Record(mnemonic, _) => Some(mnemonic),
        AttrKind::Case(definition) => Some(&definition.mnemonic),
        _ => None,
    });
    mnemonics.map(|it| dialect_of(it)).filter(|it| *it != bundle.name()).collect()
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
    let body = cpp::verifier(project.bundle.model, &target, &project.helpers, op, false)?;
    Ok((body.text, body.omissions))
}
