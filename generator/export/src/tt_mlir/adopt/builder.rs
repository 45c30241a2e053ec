//! An adopted op's builder methods and golden.

use super::super::python::{Reference, builder, golden};
use super::super::{Export, Patch};
use super::likeness::Differences;
use super::methods::MethodPair;
use super::{Part, added, removed};
use crate::cpp_edit::Excerpt;
use crate::patch::Action;
use anyhow::{Result, anyhow};
use model::Op;

pub fn amend(export: &Export, patch: &mut Patch) -> Result<()> {
    let is_wanted =
        [Part::Builder, Part::Golden].into_iter().any(|it| export.baseline.replaces(it));
    if !is_wanted && !export.ttir.is_some_and(|op| has_changed(export, op)) {
        return Ok(());
    }
    let mut own = Patch::new(&export.spec.name);
    match replace(export, &mut own) {
        Ok(_) => patch.append(own),
        Err(reason) if is_wanted => return Err(reason),
        Err(reason) => patch.note(format!(
            "{}: its builder and golden keep their old attributes: {reason}",
            export.spec.name
        )),
    }
    Ok(())
}

fn has_changed(export: &Export, op: &Op) -> bool {
    !added(export, op).is_empty()
        || !removed(export, op).is_empty()
        || !super::retyping::retyped(export, op).is_empty()
}

/// The golden is tt-mlir's own judge of the op, so it stays for as long as the methods can call it.
pub fn replace(export: &Export, patch: &mut Patch) -> Result<Differences> {
    let Some(op) = export.ttir else { return Ok(Vec::new()) };
    let (name, removed) = (export.definitions.class(&op.signature), removed(export, op));
    let (reference, class) = (
        Reference::new(export.model, export.spec).map_err(|it| anyhow!("{it}"))?,
        format!("ttir.{name}"),
    );
    let is_decorator =
        |line: &str| line.starts_with("    @") && line.trim_end().ends_with(&format!("({class})"));
    let is_untagged = |line: &str| line.starts_with(&format!("    def {}(", export.spec.name));
    let tagged = definitions(export, "builder_methods", "    ", is_decorator)?;
    let theirs = tagged.or(definitions(export, "builder_methods", "    ", is_untagged)?);
    let methods = builder::Methods { op: &reference, class: &class, built: reference.signature };
    let text = methods.text()?;
    let Some(theirs) = theirs else {
        replace_golden(export, &reference, &class, patch)?;
        patch.insert("builder_methods", &class, format!("\n{text}"));
        return Ok(vec![format!("the tree's builder has no method for {class}")]);
    };
    let pair = MethodPair::new(&theirs, &text, reference.signature, &removed)?;
    if export.baseline.replaces(Part::Golden)
        || has_changed(export, op)
        || !pair.call_golden_alike()
    {
        replace_golden(export, &reference, &class, patch)?;
    }
    let without_banner = text.split_once("\n\n").map_or(&*text, |(_, rest)| rest);
    patch.amend(&format!("{} builder", export.spec.name), &theirs, without_banner.to_owned());
    Ok(pair.differences())
}

/// A function that other ops use stays, and the op gets another.
fn replace_golden(
    export: &Export,
    reference: &Reference,
    class: &str,
    patch: &mut Patch,
) -> Result<()> {
    let entry = definitions(export, "golden_mapping", "    ", |it| {
        it.starts_with(&format!("    {class}: "))
    })?;
    let (usual, text) = (golden::name(reference.signature), golden::function(reference));
    let mentions = export.tree.original("golden_function")?.matches(&usual).count();
    let written =
        definitions(export, "golden_function", "", |it| it.starts_with(&format!("def {usual}(")))?;
    match written
        .filter(|_| mentions == 2 && entry.as_ref().is_some_and(|it| it.text.contains(&usual)))
    {
        Some(written) => {
            patch.amend(&format!("{usual} golden"), &written, format!("{}\n", text.trim()))
        }
        None => {
            let name =
                if mentions == 0 { usual.clone() } else { usual.replace("_golden", "_op_golden") };
            patch.insert("golden_function", &name, text.replacen(&usual, &name, 1) + "\n\n");
            let line = format!("    {class}: {name},");
            match &entry {
                Some(entry) => patch.replace(Action::ReplaceItem, class, entry, line),
                None => patch.insert("golden_mapping", class, line),
            }
        }
    }
    Ok(())
}

/// The run of Python definitions at this indent that each start with a line that `opens`.
fn definitions(
    export: &Export,
    place: &str,
    indent: &str,
    opens: impl Fn(&str) -> bool,
) -> Result<Option<Excerpt>> {
    let (path, text) = (export.tree.places.get(place)?.file.clone(), export.tree.original(place)?);
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let Some(line) = lines.iter().position(|it| opens(it)) else { return Ok(None) };
    let belongs = |at: &usize| {
        let is_inside =
            lines[*at].strip_prefix(indent).is_some_and(|it| it.starts_with([' ', ')']));
        is_inside
            || lines[*at].trim().is_empty()
            || opens(lines[*at])
            || lines[at - 1].trim_start().starts_with('@')
    };
    let end = (line + 1..lines.len()).find(|at| !belongs(at)).unwrap_or(lines.len());
    Ok(Some(Excerpt { path, line, text: format!("{}\n", lines[line..end].concat().trim_end()) }))
}
