//! An op as a pull request to tt-mlir: one layer for each step of that project's guide.

mod adopt;
mod call;
mod composites;
mod configs;
mod constant_folder;
mod context;
mod creation;
mod definitions;
mod emitters;
mod enums;
mod era;
mod family;
mod flatbuffer;
mod folders;
mod fusing;
mod hoisting;
mod layers;
mod lit;
mod lowering;
mod names;
mod ods;
mod op_model;
mod op_model_test;
mod promotion;
mod python;
mod raising;
mod rewrites;
mod runtime;
mod sharding;
mod structs;
mod target;
mod tiles;
mod workarounds;

pub use layers::Selection;

use super::{Patch, Tree};
use adopt::{Baseline, Fact, Part};
use anyhow::{Context, Result};
use backend::testing::Samples;
use definitions::Definitions;
use era::Era;
use layers::Layer;
use model::dialect::Rewrite;
use model::{Body, Composite, Device, Dialect, Model, Op, Role, Spec};

/// One spec on its way into the tree.
pub struct Export<'a> {
    pub model: &'a Model,
    pub spec: &'a Spec,
    pub tree: &'a Tree<'a>,
    definitions: &'a Definitions,
    era: Era,
    /// Every spec of this export.
    pub together: &'a [&'a Spec],
    /// `None` for a TTNN-only spec.
    pub ttir: Option<&'a Op>,
    /// Whether the tree has the op in code of its own, which the export amends.
    is_adopted: bool,
    /// `None` if the spec has no device op, or if the tree has it but not the TTIR op, or the reverse.
    pub ttnn: Option<(&'a Op, &'a Device)>,
    /// `None` if the op is to be decomposed.
    pub lowering: Option<&'a Body>,
    /// The layers that the op will not have in the tree.
    absent: Vec<Layer>,
    baseline: Baseline,
    samples: &'a Samples,
}

/// Runs the compiler on a spec's cases.
pub type Sampler<'a> = &'a dyn Fn(&Spec) -> Result<Samples>;

impl<'a> Export<'a> {
    /// Those that the export writes or amends.
    fn ops(&self) -> impl Iterator<Item = &'a Op> + use<'a> {
        self.ttir.into_iter().chain(self.ttnn.map(|(op, _)| op))
    }

    fn rewrites(&self, op: &Op) -> impl Iterator<Item = &'a Rewrite> {
        let all = self.model.rewrites(self.spec).filter(move |it| it.on == op.def.name);
        all.filter(|it| !self.baseline.has(Fact::Rewrite(it)))
    }

    fn forms(&self, role: Role) -> impl Iterator<Item = &'a Composite> {
        let is_replaced = role == Role::StableHlo && self.baseline.replaces(Part::Stablehlo);
        self.spec
            .forms(role)
            .filter(move |it| is_replaced || !self.baseline.has(Fact::Form(&it.name.value)))
    }

    fn fuses(&self) -> bool {
        self.spec.fuses && !self.baseline.has(Fact::Fuses)
    }

    /// A header that all exported ops share. An earlier pull request may have given it to the tree.
    fn share_header(&self, header: &str, text: &str, patch: &mut Patch) -> Result<()> {
        let (path, squeezed) = (format!("include/{header}"), |it: &str| {
            it.replace(|it: char| it.is_whitespace() || it == '\\', "")
        });
        match self.tree.read(&path)? {
            None => patch.create(&path, format!("{}\n{text}", crate::license("//"))),
            Some(own) if squeezed(&own).ends_with(&squeezed(text)) => {}
            Some(_) => {
                patch.note(format!("the tree keeps its {path}, which differs from the export's"))
            }
        }
        Ok(())
    }

    fn gains_folder(&self) -> bool {
        self.spec.has_folder && !self.baseline.has(Fact::Folder)
    }

    /// Whether it is a device op that an export of its spec gives the tree, now or earlier.
    fn gets_by_export(&self, op: &Op) -> bool {
        let is_there = |name: &String| self.definitions.ops.contains_key(name);
        let spec = self.model.spec(&op.spec).filter(|it| it.device.as_ref() == Some(&op.def.name));
        spec.is_some_and(|it| {
            is_exported(it, self.together, self.tree)
                && !is_there(&it.op)
                && !is_there(&op.def.name)
        })
    }

    fn calls_ttml(&self) -> bool {
        self.ttnn.is_some_and(|(_, it)| it.library.value.is_ttml())
    }

    fn gains_composite(&self) -> bool {
        self.spec.is_composite && !self.baseline.has(Fact::Composite)
    }

    /// Whether fusions and StableHLO patterns make a `ttcore.composite` in place of the op.
    fn makes_composite(&self) -> bool {
        self.gains_composite() && self.has(Layer::Promotion)
    }

    fn has(&self, layer: Layer) -> bool {
        !self.absent.contains(&layer)
    }
}

fn is_exported(spec: &Spec, together: &[&Spec], tree: &Tree) -> bool {
    together.iter().any(|it| it.name == spec.name) || tree.has_exported(&spec.name)
}

pub fn compose(place: &str, original: &str, links: &[&str]) -> Result<String> {
    match place.ends_with("_case") {
        true => Ok(family::compose(original, links)),
        false => tiles::compose(original, links),
    }
}

pub fn patches(
    model: &Model,
    specs: &[&Spec],
    tree: &Tree,
    selection: &Selection,
    sampler: Sampler,
) -> Result<Vec<Patch>> {
    if let Some(part) = selection.keep.iter().find(|it| selection.replace.contains(it)) {
        anyhow::bail!("`{part}` is named by both --keep and --replace");
    }
    let exported = model.specs.iter().filter(|it| is_exported(it, specs, tree));
    let exported = exported.flat_map(|spec| spec.device.iter().chain([&spec.op]));
    let definitions = &Definitions::read(tree, exported.map(|op| &model.ops[op].signature))?;
    let era = Era::of(tree, definitions);
    let patch = |spec: &&Spec| {
        let ttir = Some(&model.ops[&spec.op]).filter(|op| op.signature.dialect == Dialect::Ttir);
        let ttnn = spec.device.as_ref().map(|name| (&model.ops[name], &model.devices[name]));
        let is_there = |op: &Op| definitions.ops.contains_key(&op.signature.full_name());
        let own = &model.ops[&spec.op];
        let is_adopted =
            is_there(own) && (selection.adopt || adopt::has_happened(tree, definitions, own));
        anyhow::ensure!(
            is_adopted || !selection.adopt || tree.has_exported(&spec.name),
            "cannot adopt {}: the tree has no {}",
            spec.path,
            spec.op
        );
        anyhow::ensure!(
            is_adopted || selection.replace.is_empty() && selection.keep.is_empty(),
            "{} is for an adopted op, and {} is not one",
            if selection.keep.is_empty() { "--replace" } else { "--keep" },
            spec.name
        );
        let ttnn = ttnn.filter(|(op, _)| ttir.is_none() || is_there(op) == is_adopted);
        let for_device = selection.replace.iter().find(|it| it.is_of_device_op());
        if let Some(part) = for_device.filter(|_| ttnn.is_none()) {
            anyhow::bail!(
                "cannot replace the {part} of {}: it has no device op that the tree has too",
                spec.name
            );
        }
        let lowering = spec.lowering.as_ref();
        let (absent, none) = (Vec::new(), Samples::default());
        let mut export = Export {
            model,
            spec,
            tree,
            definitions,
            era,
            together: specs,
            is_adopted,
            ttir,
            ttnn,
            lowering,
            absent,
            baseline: Baseline::default(),
            samples: &none,
        };
        if is_adopted {
            export.baseline = Baseline::of(&export);
        }
        let has_unit_test = ttnn.is_some() && !is_adopted && tree.has_place("op_model_test");
        let has_rewrites = export.ops().any(|op| export.rewrites(op).next().is_some());
        let needs_samples = has_rewrites || export.fuses() || has_unit_test;
        let found = needs_samples.then(|| sampler(spec)).transpose()?.unwrap_or_default();
        export.samples = &found;
        let exported = Vec::from_iter(export.ops().map(|op| &op.def.name));
        let mut patch = selection.patch(export).with_context(|| {
            format!("cannot {} {}", if is_adopted { "adopt" } else { "export" }, spec.path)
        })?;
        for lost in model.rewrites(spec).filter(|it| !exported.contains(&&it.on)) {
            patch.note(format!("{}: `{}` is left out, as {} is", spec.name, lost.name, lost.on));
        }
        Ok(patch)
    };
    let (patches, errors): (Vec<_>, Vec<_>) = specs.iter().map(patch).partition(Result::is_ok);
    let errors = errors.into_iter().filter_map(Result::err).map(|error| format!("{error:#}"));
    let errors = ir::join(errors, "\nerror: ");
    anyhow::ensure!(errors.is_empty(), "{errors}");
    patches.into_iter().collect()
}

fn claims(export: &Export, patch: &mut Patch) -> Result<()> {
    let spec = export.spec;
    if export.model.dialects.ops.get(&spec.op).is_some_and(|it| !it.def.interfaces.is_empty()) {
        patch.note(format!("the traits of {} are left out", spec.op));
    }
    for op in export.ops() {
        let signature = &op.signature;
        let is_struct = |attr: &&model::Attr| attr.ty.structure().is_some();
        if let (Dialect::Ttir, Some(attr)) =
            (signature.dialect, signature.attrs.iter().find(is_struct))
        {
            anyhow::bail!("`{}` is a struct, which only a TTNN op can have in tt-mlir", attr.name);
        }
        let (place, prefix) = (format!("{}_op", signature.dialect), names::prefix(signature));
        if export.definitions.ops.contains_key(&signature.full_name()) {
            patch.if_refused(format!("--adopt takes over the tree's {}", signature.full_name()));
        }
        patch.claim(&place, format!("<\"{}\"", signature.name));
        patch.claim(&place, format!("def {prefix}_{}", names::class(signature)));
    }
    Ok(())
}
