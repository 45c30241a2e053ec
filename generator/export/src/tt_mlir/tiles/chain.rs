//! The op as one more link of the function that tests every elementwise op's lowering to D2M.

use super::super::{Export, Patch};
use anyhow::{Context, Result};
use model::{Run, Signature, Verdict};

const PLACE: &str = "elementwise_test";
/// Stands for the value before the link. In a string, MLIR would print it escaped.
const PREVIOUS: char = '\u{1}';

pub fn add(export: &Export, signature: &Signature, tile_op: &str, patch: &mut Patch) {
    let is_float = |run: &&Run| {
        let mut operands = run.operands.iter().flatten();
        matches!(run.verdict, Verdict::Accepted(_)) && operands.all(|it| it.ty.dtype().is_float())
    };
    let Some(run) = export.spec.runs.iter().find(is_float) else {
        let name = &signature.name;
        return patch
            .note(format!("{name} is not chained into the test of D2M, which is all f32."));
    };
    let given = signature.attrs.iter().zip(&run.attrs);
    let attrs = given.filter_map(|(attr, value)| {
        Some(format!("{} = {}", attr.name, attr.ty.attribute(value.as_ref()?)))
    });
    let attrs = ir::join(attrs, ", ").replace("RUN:", "RUN\\3A");
    let properties = if attrs.is_empty() { attrs } else { format!(" <{{{attrs}}}>") };
    let count = signature.operands.len();
    let kind = ["unary", "binary"].get(count.wrapping_sub(1)).unwrap_or(&"ternary");
    let (operands, types) =
        (ir::join(vec![PREVIOUS; count], ", "), vec!["!ttype"; count].join(", "));
    patch.link(
        PLACE,
        format!(
            "    // named elementwise op, {kind}:
    // CHECK: d2m.generic{{{{.+}}}}iterator_types = [#parallel, #parallel]
    // CHECK: linalg.generic{{{{.+}}}}iterator_types = [\"parallel\", \"parallel\"]
    // CHECK: d2m.{tile_op}
\"{}\"({operands}){properties} : ({types}) -> !ttype",
            signature.full_name()
        ),
    );
}

/// The links, numbered on from the value that the function returned, and then its `return`.
pub fn compose(original: &str, links: &[&str]) -> Result<String> {
    let numbered = original.split_once('%').and_then(|(before, rest)| {
        let after = rest.trim_start_matches(|char: char| char.is_ascii_digit());
        Some((before, rest[..rest.len() - after.len()].parse::<u32>().ok()?, after))
    });
    let (before, last, after) = numbered
        .with_context(|| format!("expected `{}` to return a numbered value", original.trim()))?;
    let (mut text, mut last) = (String::new(), u64::from(last));
    for (checks, op) in links.iter().filter_map(|link| link.rsplit_once('\n')) {
        let op = op.replace(PREVIOUS, &format!("%{last}"));
        last += 1;
        text += &format!("{checks}\n    %{last} = {op}\n");
    }
    Ok(format!("{text}{before}%{last}{after}"))
}
