//! The way back from a device op to its TTIR op, by which tt-mlir hands TTNN code to D2M.

use super::family::Member;
use super::lowering::{pattern, replace, start};
use super::target::{Source, Stage};
use super::{Export, Patch};
use anyhow::Result;
use formula::Kind;

/// For a new pair of ops, of which one is a plain call of the other. A family has its own template.
pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let (Some(own), Some((op, _)), None) = (export.ttir, export.ttnn, Member::of(export)) else {
        return Ok(());
    };
    let is_call = |it: &Kind| matches!(it, Kind::Call(callee, _) if *callee == own.def.name);
    let formula = op.formula.routine().filter(|it| is_call(&it.value.kind));
    let has_place = export.tree.has_place("raising_pattern") && export.tree.has_place("raising");
    let Some(formula) = formula.filter(|_| has_place && op.signature.in_place().is_empty()) else {
        return Ok(());
    };
    let source = Source::new(export, Stage::Frontend);
    let mut printer = start(&source, op);
    printer.steps(&formula.steps);
    let body = replace(&mut printer, op, &formula.value, true).and_then(|()| printer.finish());
    // Arguments that have to be worked out mean that the two ops are no twins.
    let Some(body) = body.ok().filter(|_| source.helpers.needed().0.is_empty()) else {
        return Ok(());
    };
    let class = export.definitions.class(&op.signature);
    let name = format!("TTNN{}ToTTIRConversionPattern", class.trim_end_matches("Op"));
    patch.claim("raising_pattern", format!("class {name}"));
    patch.insert("raising_pattern", &name, pattern(export, &name, op, &body.text));
    patch.insert("raising", &name, format!("  patterns.add<{name}>(typeConverter, ctx);"));
    Ok(())
}
