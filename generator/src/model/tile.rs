//! The `[llk]` table: an op's tile kernel.

use super::Field;
use super::names::{header_path, qualified_name};
use super::op::Draft;
use crate::formula::Ty;
use crate::text::Table;
use std::collections::BTreeSet;

pub const KEYS: &[&str] = &["tile", "header", "guard", "params", "formula", "max_ulp"];

/// Checks the table, and gives the attributes that the kernel takes.
pub fn check(draft: &Draft, llk: Table) -> BTreeSet<Field> {
    let (signature, diagnostics) = (&draft.scope.signature, llk.diagnostics);
    llk.required_text("tile").and_then(|name| qualified_name(name, "_", diagnostics));
    llk.required_text("header").and_then(|path| header_path(path, diagnostics));
    llk.text("guard").and_then(|name| qualified_name(name, "::", diagnostics));
    for (dtype, bound) in llk.entries("max_ulp") {
        dtype.dtype(diagnostics);
        if bound.float(diagnostics).is_some_and(|bound| bound.is_nan() || bound < 0.0) {
            diagnostics.error(bound.span, "a bound is at least 0");
        }
    }
    let params =
        llk.texts("params").into_iter().filter(|name| !signature.broken.contains(&name.value));
    let params = params.filter_map(|name| match signature.find(&name.value) {
        Some(field @ Field::Attr(_)) => Some(field),
        _ => diagnostics.unknown(
            name.span,
            "attribute",
            &name.value,
            signature.attrs.iter().map(|it| &it.name),
        ),
    });
    let params: BTreeSet<_> = params.collect();
    if let Some(text) = llk.text("formula")
        && let Some(formula) = draft.checker(text).on_tiles().check(&Ty::Tensor)
    {
        let read = draft.scope.fields_read(&[&formula]);
        for &field in read.difference(&params).filter(|field| matches!(field, Field::Attr(_))) {
            let name = signature.field_name(field);
            diagnostics
                .error(text.span, format!("the tile formula reads `{name}`, which `params` lacks"));
        }
    }
    params
}
