//! An op that the tree has in code of its own. The spec takes over each part that it would write
//! to the same effect. The rest knows things that no spec says, so it stays, and is amended as the
//! spec changes. Code that the op shares with others cannot be amended, so the op then gets its own.

mod arguments;
mod baseline;
mod builder;
mod calls;
mod likeness;
mod methods;
mod op_model;
mod patterns;
mod removal;
mod retyping;
mod runtime;
mod signature;
mod stablehlo;
mod stored;
mod takeover;
mod verifier;
mod workarounds;

pub use baseline::{Baseline, Fact, Part};
pub use takeover::decide;
pub use verifier::as_in_tree;

use super::constant_folder::Folder;
use super::definitions::{Argument, Definition, Definitions};
use super::layers::Layer;
use super::rewrites::Canonicalizer;
use super::target::Stage;
use super::{Export, Patch, Tree, composites, configs, fusing, lit, promotion, sharding, tiles};
use crate::cpp_edit::{Editor, Excerpt};
use anyhow::{Context, Result, bail, ensure};
use model::{Attr, Op};

pub fn has_happened(tree: &Tree, definitions: &Definitions, op: &Op) -> bool {
    tree.facts(&signature::piece_name(definitions, op)).is_some()
}

/// The op as it will be once it is amended.
pub fn definition(export: &Export, op: &Op) -> Result<Definition> {
    let mut definition = signature::with_types(
        &export.definitions.ops[&op.def.name],
        &retyping::retyped(export, op),
    );
    let (added, removed) = (added(export, op), removed(export, op));
    let is_added = |it: &Argument| added.iter().any(|(_, attr)| attr.name == it.name);
    definition.arguments.retain(|it| !removed.contains(&&*it.name));
    definition
        .arguments
        .extend(super::ods::definition(export, op)?.arguments.into_iter().filter(is_added));
    Ok(definition)
}

pub fn layer(layer: Layer, export: &Export) -> Result<Patch> {
    let mut patch = Patch::new(&export.spec.name);
    let done = match layer {
        Layer::Dialect => return dialect(export, &mut patch).map(|()| patch),
        Layer::Emitc => patterns::emitter(export, Stage::EmitC, &mut patch),
        Layer::Emitpy => patterns::emitter(export, Stage::EmitPy, &mut patch),
        Layer::Flatbuffer => stored::table(export, &mut patch),
        Layer::Runtime if export.baseline.replaces(Part::Runtime) => {
            runtime::replace(export, &mut patch).map(drop)
        }
        Layer::Runtime => stored::runtime(export, &mut patch),
        Layer::OpModel => op_model::amend(export, &mut patch),
        Layer::Builder => builder::amend(export, &mut patch),
        Layer::Composites => composites::add(export, &mut patch),
        Layer::Stablehlo => stablehlo::amend(export, &mut patch),
        Layer::Promotion => promotion::add(export, &mut patch),
        Layer::Sharding => sharding::add(export, &mut patch),
        Layer::Fusing => fusing::add(export, &mut patch),
        Layer::Lit => lit::add_rewrites(export, &mut patch),
        Layer::Tiles if export.baseline.replaces(Part::Tiles) => tile_path(export, &mut patch),
        Layer::OpModelTest | Layer::TtnnBuilder | Layer::Hoisting | Layer::Tiles => Ok(()),
    };
    done.with_context(|| format!("in the layer `{layer}`, which `--skip {layer}` leaves to you"))?;
    Ok(patch)
}

fn dialect(export: &Export, patch: &mut Patch) -> Result<()> {
    export.ops().try_for_each(|op| signature::amend(export, op, patch))?;
    for op in export.ops() {
        add_rewrites(export, op, patch)?;
        add_folder(export, op, patch)?;
        verifier::amend(export, op, patch)?;
    }
    workarounds::replace(export, patch)?;
    op_model::end_exemption(export, patch)?;
    export.ttnn.iter().try_for_each(|it| arguments::ensure_passed(export, *it))?;
    patterns::conversion(export, patch)?;
    calls::amend(export, patch)?;
    for part in export.baseline.outdated(export) {
        patch.note(format!(
            "{}: the spec has changed, but the tree keeps its own {part}; `--replace {part}` writes the spec's",
            export.spec.name
        ));
    }
    Ok(())
}

fn add_rewrites(export: &Export, op: &Op, patch: &mut Patch) -> Result<()> {
    let (folds, class) = (Canonicalizer::of(export, op), export.definitions.class(&op.signature));
    let Some(old) = method(export, op, "getCanonicalizationPatterns")? else {
        let own =
            method(export, op, "canonicalize")?.map_or("", |_| "patterns.add(canonicalize);\n");
        folds.add(&class, own, patch);
        return if folds.is_empty() {
            Ok(())
        } else {
            signature::set(export, op, "hasCanonicalizer", patch)
        };
    };
    let ((functions, additions), mut editor) = (folds.code(patch), Editor::new(&old.text));
    editor.start_body_with(&additions);
    patch.amend(&format!("{class} canonicalization"), &old, functions + &editor.finish());
    Ok(())
}

fn add_folder(export: &Export, op: &Op, patch: &mut Patch) -> Result<()> {
    let Some(folder) = Folder::of(export, op)? else { return Ok(()) };
    if let Some(own) = method(export, op, "fold")? {
        bail!("{}: {} has a folder already", own.place(), op.def.name);
    }
    folder.add(export, patch)?;
    signature::set(export, op, "hasFolder", patch)
}

fn tile_path(export: &Export, patch: &mut Patch) -> Result<()> {
    if let Some(op) = export.ttir {
        let class = format!("ttir::{}", export.definitions.class(&op.signature));
        let has_one = crate::contains_words(&export.tree.original("d2m_registration")?, &class);
        ensure!(!has_one, "the tree lowers {class} to D2M already");
    }
    tiles::add(export, patch)
}

/// One that the dialect's own file defines.
fn method(export: &Export, op: &Op, name: &str) -> Result<Option<Excerpt>> {
    let class = export.definitions.class(&op.signature);
    let found = export.tree.items(&format!("{}_verifier", op.signature.dialect), &class)?;
    Ok(found.into_iter().find(|it| it.head().has(&format!("{class}::{name}("))))
}

/// The op's attributes that the tree lacks, with their indices. A struct that only `params` had
/// at adoption is the tree's to choose.
fn added<'o>(export: &Export, op: &'o Op) -> Vec<(usize, &'o Attr)> {
    let own = export.definitions.ops.get(&op.def.name);
    let is_new = |attr: &Attr| {
        let was_there = export.baseline.has(Fact::Attribute(op, &attr.name));
        (attr.is_declared || attr.ty.structure().is_none() || !was_there)
            && own.is_some_and(|own| own.arguments.iter().all(|it| it.name != attr.name))
    };
    op.signature.attrs.iter().enumerate().filter(|(_, attr)| is_new(attr)).collect()
}

/// The added attributes, if a builder takes a null for each. Whether a call passes attributes or
/// plain values is unknown, and only a null suits both.
fn added_as_nulls<'o>(export: &Export, op: &'o Op) -> Option<Vec<&'o Attr>> {
    let takes_null = |it: &Attr| it.ty.structure().is_some() || it.optional && it.default.is_none();
    added(export, op).into_iter().map(|(_, attr)| takes_null(attr).then_some(attr)).collect()
}

fn gains_compute_config(export: &Export, op: &Op) -> bool {
    let config = configs::compute_config(&op.signature);
    config.is_some_and(|config| added(export, op).iter().any(|it| it.1.name == config.name))
}

/// The attributes that the tree has, and that the spec has lost.
fn removed<'a>(export: &Export<'a>, op: &Op) -> Vec<&'a str> {
    let theirs = export.definitions.ops.get(&op.def.name).into_iter().flat_map(|it| &it.arguments);
    let is_lost = |name: &&str| {
        export.baseline.has(Fact::Attribute(op, name)) && op.signature.find(name).is_none()
    };
    theirs.map(|it| &*it.name).filter(is_lost).collect()
}
