//! An op that the tree has in code of its own. That code knows things that no spec says, so it
//! stays, and gains the attributes that the spec adds. Code that the op shares with others cannot
//! gain them, so the op then gets its own.

mod arguments;
mod builder;
mod op_model;
mod patterns;
mod signature;
mod stored;

use super::definitions::{Argument, Definition, Definitions};
use super::layers::Layer;
use super::rewrites::Canonicalizer;
use super::target::Stage;
use super::{Export, Patch, Tree, composites, fusing, lit, sharding};
use crate::cpp_edit::{Editor, Excerpt};
use crate::patch::{ADOPTED, Action};
use anyhow::{Context, Result};
use model::{Attr, Op, Role};
use walkdir::WalkDir;

/// Where other code builds the op, or says what it computes.
const USERS: [&str; 3] = ["lib", "test/unittests", "tools"];

pub fn has_happened(tree: &Tree, definitions: &Definitions, op: &Op) -> bool {
    mark(tree, definitions, op).is_some()
}

/// What follows the record's name in the name of its piece, which is what `known` gave at first.
fn mark<'t>(tree: &'t Tree, definitions: &Definitions, op: &Op) -> Option<Vec<&'t str>> {
    let record = signature::piece_name(definitions, op);
    tree.piece_names(ADOPTED).find_map(|name| {
        let mut words = name.split(' ');
        (words.next()? == record).then(|| words.collect())
    })
}

/// The rewrites and foreign forms that the spec had when the op was adopted.
pub fn known<'a>(export: &Export<'a>) -> Vec<&'a str> {
    mark(export.tree, export.definitions, &export.model.ops[&export.spec.op]).unwrap_or_else(|| {
        let forms = [Role::Composite, Role::StableHlo].into_iter().flat_map(|it| export.forms(it));
        let names = export.rewrites().map(|it| &*it.name).chain(forms.map(|it| &*it.name.value));
        names.chain(export.fuses().then_some(fusing::FUSES)).collect()
    })
}

/// The op as it will be once it is amended.
pub fn definition(export: &Export, op: &Op) -> Result<Definition> {
    let mut definition = export.definitions.ops[&op.signature.full_name()].clone();
    let is_added = |it: &Argument| added(export, op).iter().any(|(_, attr)| attr.name == it.name);
    definition
        .arguments
        .extend(super::ods::definition(export, op)?.arguments.into_iter().filter(is_added));
    Ok(definition)
}

/// Tells whether the op now needs `hasCanonicalizer`.
fn add_rewrites(export: &Export, patch: &mut Patch) -> Result<bool> {
    let (folds, own) = (Canonicalizer::of(export), &export.model.ops[&export.spec.op]);
    let class = export.definitions.class(&own.signature);
    let method = |name: &str| -> Result<_> {
        let head = format!("{class}::{name}(");
        let found = export.tree.items("ttir_verifier", name)?;
        Ok(found.into_iter().find(|it| it.head().has(&head)))
    };
    let Some(old) = method("getCanonicalizationPatterns")? else {
        let own = method("canonicalize")?.map_or("", |_| "patterns.add(canonicalize);\n");
        folds.add(&class, own, patch);
        return Ok(!folds.is_empty());
    };
    let ((functions, additions), mut editor) = (folds.code(patch), Editor::new(&old.text));
    editor.start_body_with(&additions);
    amend(patch, &class, "canonicalization", &old, functions + &editor.finish());
    Ok(false)
}

pub fn layer(layer: Layer, export: &Export) -> Result<Patch> {
    let mut patch = Patch::new(&export.spec.name);
    let done = match layer {
        Layer::Dialect => {
            let canonicalizes = add_rewrites(export, &mut patch)?;
            signature::amend(export, canonicalizes, &mut patch)?;
            export.ttnn.iter().try_for_each(|it| arguments::ensure_plain(export, *it))?;
            patterns::conversion(export, &mut patch)?;
            note_the_rest(export, &mut patch);
            return Ok(patch);
        }
        Layer::Emitc => patterns::emitter(export, Stage::EmitC, &mut patch),
        Layer::Emitpy => patterns::emitter(export, Stage::EmitPy, &mut patch),
        Layer::Flatbuffer => stored::table(export, &mut patch),
        Layer::Runtime => stored::runtime(export, &mut patch),
        Layer::OpModel => op_model::amend(export, &mut patch),
        Layer::Builder => builder::replace(export, &mut patch),
        Layer::Composites => composites::add(export, &mut patch),
        Layer::Stablehlo => composites::add_stablehlo(export, &mut patch),
        Layer::Sharding => sharding::add(export, &mut patch),
        Layer::Fusing => fusing::add(export, &mut patch),
        Layer::Lit => lit::add_rewrites(export, &mut patch),
        Layer::OpModelTest | Layer::TtnnBuilder | Layer::Hoisting | Layer::Tiles => Ok(()),
    };
    done.with_context(|| format!("in the layer `{layer}`, which `--skip {layer}` leaves to you"))?;
    Ok(patch)
}

/// The op's attributes that the tree lacks, with their indices. A struct that only `params` has is
/// the tree's to choose.
fn added<'o>(export: &Export, op: &'o Op) -> Vec<(usize, &'o Attr)> {
    let own = export.definitions.ops.get(&op.signature.full_name());
    let is_new = |attr: &Attr| {
        (attr.is_declared || attr.ty.structure().is_none())
            && own.is_some_and(|own| own.arguments.iter().all(|it| it.name != attr.name))
    };
    op.signature.attrs.iter().enumerate().filter(|(_, attr)| is_new(attr)).collect()
}

/// Leaves alone what has not changed. `class` and `role` tell the piece from the op's others.
fn amend(patch: &mut Patch, class: &str, role: &str, old: &Excerpt, text: String) {
    if text != old.text {
        patch.replace(Action::Replace, &format!("{class} {role}"), old, text);
    }
}

fn note_the_rest(export: &Export, patch: &mut Patch) {
    let ops = || export.ttir.into_iter().chain(export.ttnn.map(|(op, _)| op));
    let mut names = Vec::from_iter(ops().flat_map(|op| added(export, op)).map(|(_, it)| &it.name));
    names.sort();
    names.dedup();
    if names.is_empty() {
        return;
    }
    let classes = Vec::from_iter(ops().map(|op| export.definitions.class(&op.signature)));
    let root = &export.tree.options.into;
    let is_amended = |path: &str| {
        let places = ["conversion", "emitc", "emitpy", "flatbuffer_writer", "builder_methods"];
        let places = places.into_iter().chain(["op_model_definition", "op_model_interface"]);
        places.filter_map(|it| export.tree.places.get(it).ok()).any(|it| it.file == path)
    };
    let files =
        USERS.iter().flat_map(|it| WalkDir::new(root.join(it)).sort_by_file_name()).flatten();
    let users = files.filter_map(|file| {
        let path = file.path().strip_prefix(root).ok()?.to_str()?;
        let is_code = [".cpp", ".h", ".py"].iter().any(|it| path.ends_with(it));
        let text = std::fs::read_to_string(Some(file.path()).filter(|_| is_code)?).ok()?;
        let is_word = |at: usize| !text[..at].ends_with(char::is_alphanumeric);
        let names = |class: &String| memchr::memmem::find_iter(text.as_bytes(), class).any(is_word);
        (classes.iter().any(names) && !is_amended(path)).then(|| format!("\n  {path}"))
    });
    patch.note(format!(
        "{}: the tree's verifiers, workarounds, folds, other lowerings and tests do not know of `{}`. These files use the op:{}",
        export.spec.name,
        ir::join(names, "`, `"),
        users.collect::<String>()
    ));
}
