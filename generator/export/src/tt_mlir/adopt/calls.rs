//! The rest of the tree's code that uses an adopted op whose attributes have changed.

use super::super::names::attr_getter;
use super::super::{Export, Patch};
use super::retyping::{Retyping, retyped};
use super::{Part, added, added_as_nulls, removed};
use crate::cpp_edit::{Editor, items};
use anyhow::{Result, ensure};
use model::Op;
use std::collections::BTreeSet;
use std::ops::Range;
use walkdir::WalkDir;

/// Where other code builds the op, or says what it computes.
const USERS: [&str; 3] = ["lib", "test/unittests", "tools"];
/// The places whose files a layer of its own amends.
const AMENDED: [&str; 7] = [
    "conversion",
    "emitc",
    "emitpy",
    "flatbuffer_writer",
    "builder_methods",
    "op_model_definition",
    "op_model_interface",
];

/// Brings the calls that build the op in line with its attributes, and says what is left to review.
pub fn amend(export: &Export, patch: &mut Patch) -> Result<()> {
    let gained = export.ops().flat_map(|op| added(export, op)).map(|(_, it)| &*it.name);
    let gained = BTreeSet::from_iter(gained);
    let lost = BTreeSet::from_iter(export.ops().flat_map(|op| removed(export, op)));
    let changed = Vec::from_iter(export.ops().flat_map(|op| retyped(export, op)));
    let changed = BTreeSet::from_iter(changed.iter().map(|it| &*it.new.name));
    if gained.is_empty() && lost.is_empty() && changed.is_empty() {
        return Ok(());
    }
    let mut listed = String::new();
    for (path, text) in users(export)? {
        if path.ends_with(".cpp") {
            export.ops().try_for_each(|op| amend_arguments(export, op, (&path, &text), patch))?;
        }
        if !AMENDED.iter().any(|it| export.tree.places.get(it).is_ok_and(|it| it.file == path)) {
            listed += &format!("\n  {path}");
        }
    }
    let changes = [
        ("do not know of", gained),
        ("may still use", lost),
        ("may expect the old type of", changed),
    ];
    let changes = changes.iter().filter(|it| !it.1.is_empty());
    let changes = changes.map(|(verb, names)| format!("{verb} `{}`", ir::join(names, "`, `")));
    patch.note(format!(
        "{}: the tree's workarounds, folds, other lowerings and tests {}. These files use the op:{listed}",
        export.spec.name,
        ir::join(changes, ", and ")
    ));
    Ok(())
}

/// The paths and texts of the files that name one of the spec's ops.
fn users(export: &Export) -> Result<Vec<(String, String)>> {
    let classes = Vec::from_iter(export.ops().map(|op| export.definitions.class(&op.signature)));
    let (root, mut users) = (&export.tree.options.into, Vec::new());
    for file in
        USERS.iter().flat_map(|it| WalkDir::new(root.join(it)).sort_by_file_name()).flatten()
    {
        let path = file.path().strip_prefix(root)?.to_string_lossy();
        let is_code = [".cpp", ".h", ".py"].iter().any(|it| path.ends_with(it));
        let Some(text) = is_code.then(|| std::fs::read_to_string(file.path()).ok()).flatten()
        else {
            continue;
        };
        let is_word = |at: usize| !text[..at].ends_with(char::is_alphanumeric);
        if classes.iter().any(|it| memchr::memmem::find_iter(text.as_bytes(), it).any(is_word)) {
            users.extend(export.tree.read(&path)?.map(|text| (path.into_owned(), text)));
        }
    }
    Ok(users)
}

/// Only a call that passes the types and then every argument shows which one is the attribute.
fn amend_arguments(
    export: &Export,
    op: &Op,
    (path, text): (&str, &str),
    patch: &mut Patch,
) -> Result<()> {
    let (theirs, lost) = (&export.definitions.ops[&op.def.name], removed(export, op));
    let (class, dialect) = (&theirs.class, op.signature.dialect.to_string());
    let is_home = path.to_lowercase().contains(&format!("/{dialect}/"));
    let gained = added_as_nulls(export, op).unwrap_or_default();
    let is_conversion = export.tree.places.get("conversion")?.file == path;
    let (retyped, own) =
        (retyped(export, op), export.ttir.map(|it| export.definitions.class(&it.signature)));
    let has_changed = !lost.is_empty() || !gained.is_empty() || !retyped.is_empty();
    for (number, item) in items(path, text, class).iter().enumerate().filter(|_| has_changed) {
        let text = patch.text_for(item).to_owned();
        let mut editor = Editor::new(&text);
        let is_own_conversion = is_conversion
            && own.as_ref().is_some_and(|it| item.head().has(&format!("ttir::{it}>")));
        if is_own_conversion && export.baseline.replaces(Part::Conversion) {
            continue;
        }
        for found in editor.find_all(&format!("{class}>(")) {
            let is_this_op = match editor.tokens[..found.start] {
                [.., scope, ":", ":"] => scope == dialect,
                _ => is_home,
            };
            let Some(list) = editor.list(found.end - 1).filter(|_| is_this_op) else { continue };
            let leading = list.items.len().saturating_sub(theirs.arguments.len());
            // The location, and each result's type or one range of them. A validator takes the
            // op that it stands for first.
            let callee = editor.tokens[..found.start].iter().rposition(|it| *it == "<");
            let is_trial = callee.is_some_and(|at| editor.tokens[..at].ends_with(&["validateOp"]));
            let usual: &[usize] = if is_trial { &[3] } else { &[1 + theirs.results.len(), 2] };
            if usual.contains(&leading) {
                let arguments = theirs.arguments.iter().zip(leading..);
                for (argument, at) in arguments.clone() {
                    let retyping = retyped.iter().find(|it| it.old.name == argument.name);
                    let doubt =
                        retyping.and_then(|it| retype(export, it, &mut editor, &list.items[at]));
                    let Some(doubt) = doubt.map(|it| format!("{}: {it}", item.place())) else {
                        continue;
                    };
                    ensure!(
                        !is_own_conversion,
                        "{doubt}; `--replace conversion` writes the spec's"
                    );
                    patch.note(doubt);
                }
                let gone = arguments.filter(|it| lost.contains(&&*it.0.name));
                gone.for_each(|(_, at)| editor.remove_item(&list, at));
                for attr in &gained {
                    editor.insert_item(
                        &list,
                        list.items.len(),
                        &format!("/*{}=*/nullptr", attr.name),
                    );
                }
            }
        }
        patch.amend(&format!("{class} use {number}"), item, editor.finish());
    }
    Ok(())
}

/// Amends `argument` for the new type, or says what is left for the user to check.
fn retype(
    export: &Export,
    retyping: &Retyping,
    editor: &mut Editor,
    argument: &Range<usize>,
) -> Option<String> {
    if retyping.amend(editor, argument) {
        return None;
    }
    let new = &retyping.new;
    let is_retyped = |op| retyped(export, op).iter().any(|it| it.new.name == new.name);
    let is_forwarded = export.ops().all(is_retyped)
        && editor.tokens[argument.clone()].contains(&&*attr_getter(&new.name));
    (!is_forwarded).then(|| {
        let text = editor.text_of(argument);
        format!("if `{text}` is an attribute, it must now be an {}", new.constraint)
    })
}
