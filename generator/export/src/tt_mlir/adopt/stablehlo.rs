//! The spec's StableHLO patterns in place of the tree's.

use super::super::composites::{add_stablehlo, insert_stablehlo, mention, stablehlo_class};
use super::super::{Export, Patch};
use super::verifier::delete_helpers;
use super::{Part, signature};
use crate::cpp_edit::{Editor, Excerpt, substituted};
use anyhow::{Context, Result, bail, ensure};
use model::{Composite, Role};

pub fn amend(export: &Export, patch: &mut Patch) -> Result<()> {
    if !export.baseline.replaces(Part::Stablehlo) {
        return add_stablehlo(export, patch);
    }
    export.ttir.iter().try_for_each(|op| signature::ensure_described(export, op))?;
    let entries = Vec::from_iter(export.forms(Role::StableHlo));
    ensure!(!entries.is_empty(), "the spec has no `stablehlo`");
    for entry in &entries {
        let name = &entry.name.value;
        let (class, text) =
            stablehlo_class(export, entry, patch).with_context(|| format!("in {name}"))?;
        // The tree's pattern stands for the entry that takes whatever the others leave.
        let same = || entries.iter().filter(|it| it.name.value == *name);
        let last = same().find(|it| !it.has_condition).or(same().next_back());
        match own_pattern(export, entry)?
            .filter(|_| last.is_some_and(|it| it.number == entry.number))
        {
            Some(old) => {
                delete_helpers(export, &old, patch)?;
                let own = old.head().tokens[1];
                patch.amend(
                    &format!("{own} stablehlo"),
                    &old,
                    substituted(&text, &[(&class, own)]),
                );
            }
            None => insert_stablehlo(entry, &class, &text, patch),
        }
    }
    Ok(())
}

/// The class in which the tree converts the entry's op or call, and nothing else.
fn own_pattern(export: &Export, entry: &Composite) -> Result<Option<Excerpt>> {
    let (name, mention) = (&entry.name.value, mention(entry));
    let mut items = export.tree.items("stablehlo", &mention)?;
    items.retain(|it| match it.head().tokens[0] {
        "class" if entry.is_custom_call() => Editor::new(&it.text).has(&mention),
        "class" => it.head().has(&format!("{mention}>")),
        // A list of patterns, or a constant.
        _ => entry.is_custom_call() || Editor::new(&it.text).has("patterns.add"),
    });
    match &items[..] {
        [] => Ok(None),
        [only] if only.text.starts_with("class") && targets(only) <= 1 => Ok(Some(only.clone())),
        [first, ..] => {
            bail!("{}: the tree does not convert {name} in one class of its own", first.place())
        }
    }
}

/// How many different names of custom calls it has.
fn targets(class: &Excerpt) -> usize {
    let mut names = Editor::new(&class.text).tokens;
    names.retain(|it| it.starts_with("\"tt.") && !it.contains(' '));
    std::collections::BTreeSet::from_iter(names).len()
}
