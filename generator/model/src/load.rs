//! From the `specs` folder to the model, with the checks that concern several specs.

use super::call_graph::{CallGraph, body_calls, reached, uses_builtin};
use super::case_runs::Subject;
use super::cases::Case;
use super::device::beyond_owner;
use super::files::{SpecFile, TYPE_TABLE, read_specs};
use super::spec::Header;
use super::{Body, Dialect, Mistakes, Model, Op, Role, Signature, Spec};
use crate::type_table::Types;
use anyhow::Result;
use formula::{Context, Step};
use heck::ToSnakeCase;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use text::{Diagnostic, Diagnostics, Node, Sources, Span};

pub struct Loaded {
    /// Whole only if there are no diagnostics.
    pub model: Model,
    pub sources: Sources,
    pub diagnostics: Diagnostics,
    /// The name and path of every spec, sound or not.
    pub paths: BTreeMap<String, String>,
}

impl Loaded {
    pub fn mistakes(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        self.diagnostics.render(&self.sources, |file| wanted(&self.sources.get(file).path))
    }

    /// Fails with the mistakes in the files that `wanted` accepts, if there are any.
    pub fn report(&self, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let shown = self.mistakes(wanted);
        if shown.is_empty() { Ok(()) } else { Err(Mistakes(shown).into()) }
    }

    pub fn into_model(self) -> Result<Model> {
        self.report(|_| true)?;
        Ok(self.model)
    }
}

pub fn load(root: &Path) -> Result<Loaded> {
    load_without(root, &BTreeSet::new())
}

/// As if the specs with these names were not there.
pub fn load_without(root: &Path, left_out: &BTreeSet<&String>) -> Result<Loaded> {
    read(root, left_out, true)
}

/// Runs no case of a tensor op.
pub fn load_untested(root: &Path, left_out: &BTreeSet<&String>) -> Result<Loaded> {
    read(root, left_out, false)
}

fn read(root: &Path, left_out: &BTreeSet<&String>, runs_cases: bool) -> Result<Loaded> {
    let (mut sources, diagnostics) = (Sources::default(), Diagnostics::default());
    let mut types = None;
    // A workspace of dialects alone needs no type table.
    if root.join(TYPE_TABLE).exists() || !super::files::list(root)?.is_empty() {
        let file = sources.read(&root.join(TYPE_TABLE), TYPE_TABLE)?;
        types =
            Node::parse(&sources, file, &diagnostics).and_then(|it| Types::read(&it, &diagnostics));
    }
    let files = read_specs(root, left_out, &mut sources, &diagnostics)?;
    // Without the type table, every spec would seem wrong.
    let checked = if types.is_some() { &files[..] } else { &[] };
    let tiled = files.iter().map(|file| file.name.clone()).collect();
    let part = (!runs_cases).then_some(Part { subject: None, tiled: &tiled, unread: &[] });
    let model = build(root, types.unwrap_or_default(), checked, part, &diagnostics);
    let (dialects, mut paths) =
        super::dialect::load(root, (&model, &files), &mut sources, &diagnostics)?;
    paths.extend(files.into_iter().map(|file| (file.name, file.path)));
    Ok(Loaded { model: Model { dialects, ..model }, sources, diagnostics, paths })
}

/// What to check where the files are only those that one command needs.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    /// The one spec whose cases run.
    pub subject: Option<&'a str>,
    /// The specs whose `[llk]` is read.
    pub tiled: &'a BTreeSet<String>,
    /// The names of the other specs.
    pub unread: &'a [String],
}

pub fn build(
    root: &Path,
    types: Types,
    files: &[SpecFile],
    part: Option<Part>,
    diagnostics: &Diagnostics,
) -> Model {
    let mut headers: Vec<_> =
        files.iter().filter_map(|file| Header::read(file, &types, diagnostics)).collect();
    let mut signatures = BTreeMap::new();
    let read: BTreeSet<_> = headers.iter().map(|header| &header.file.name).collect();
    for file in files.iter().filter(|file| !read.contains(&file.name)) {
        // Calls to a spec that could not be read are not mistakes of their own.
        let unread =
            Signature { broken: vec![String::new()], ..Signature::new(Dialect::Ttir, &file.name) };
        signatures.extend(
            ["ttir", "ttnn"].map(|dialect| (format!("{dialect}.{}", file.name), unread.clone())),
        );
    }
    let owners = device_owners(&mut headers, diagnostics);
    for header in &headers {
        let device = header
            .plan
            .iter()
            .filter(|_| owners.contains(&header.file.name))
            .map(|plan| &plan.signature);
        let own = [&header.signature].into_iter().filter(|it| it.dialect == Dialect::Ttir);
        signatures.extend(own.chain(device).map(|it| (it.full_name(), it.clone())));
    }
    let constants = &Vec::from_iter(types.table.constants.keys().cloned());
    let enums = &Vec::from_iter(types.table.enums().cloned());
    let unread = part.iter().flat_map(|part| part.unread).cloned();
    let read = signatures.keys().filter_map(|op| Some(op.strip_prefix("ttir.")?.to_owned()));
    let ttir_ops = &Vec::from_iter(read.chain(unread));
    let context = Context { constants, enums, ttir_ops, signatures: &signatures, diagnostics };
    let (mut specs, mut ops, mut devices, mut pending) =
        (Vec::new(), BTreeMap::new(), BTreeMap::new(), Vec::new());
    for header in &headers {
        check_custom_file(root, header);
        let Some(checked) = header.check(context, &types.table) else { continue };
        let is_owner = owners.contains(&header.file.name);
        let owned =
            checked.ops.into_iter().filter(|op| is_owner || op.signature.dialect == Dialect::Ttir);
        ops.extend(owned.map(|op| (op.signature.full_name(), op)));
        devices.extend(checked.spec.device.clone().zip(checked.device).filter(|_| is_owner));
        // A fused op is looked for in the shapes that its cases show.
        let is_run =
            checked.spec.fuses || part.is_none_or(|part| part.subject == Some(&header.file.name));
        specs.push(checked.spec);
        pending.push((header, if is_run { checked.cases } else { Vec::new() }));
    }
    let implemented = specs.iter().flat_map(|spec| &spec.implementations);
    check_unique("primitive", implemented.map(|it| (it.primitive.clone(), it.span)), diagnostics);
    let aten = specs.iter().flat_map(|spec| &spec.aten);
    check_unique("ATen call", aten.map(|it| (it.pattern(), it.span)), diagnostics);
    for (what, role) in [("composite", Role::Composite), ("StableHLO op", Role::StableHlo)] {
        let forms = specs.iter().flat_map(|spec| spec.forms(role)).filter(|it| !it.has_condition);
        check_unique(
            what,
            forms.map(|it| (it.name.value.to_snake_case(), it.name.span)),
            diagnostics,
        );
    }
    let tiles = super::tile::read_all(&headers, part.map(|part| part.tiled), diagnostics);
    let (no_types, dialects) = Default::default();
    derive_effects(&mut ops);
    let (ops, searches) = (ops.into(), Default::default());
    let mut model = Model { types: no_types, specs, ops, tiles, devices, dialects, searches };
    run_cases(&mut model, &pending, diagnostics);
    Model { types: types.table, ..model }
}

/// An op that has no formula, draws random numbers or talks to other chips may do anything.
fn derive_effects(ops: &mut BTreeMap<String, Op>) {
    let is_pure = |op: &Op| {
        let is_plain = |op: &&Op| {
            op.formula.missing().is_none() && !uses_builtin(op, &["collective", "random"])
        };
        op.signature.in_place().is_empty() && reached(ops, op).iter().all(is_plain)
    };
    let pure: Vec<_> = ops.values().map(is_pure).collect();
    for (op, _) in ops.values_mut().zip(pure).filter(|(_, is_pure)| *is_pure) {
        op.def.traits.push(dialect::Trait::Pure);
    }
}

/// The specs that own a device op: the one named after it, or else the first. A spec that
/// disagrees with the owner is reported and dropped.
fn device_owners(headers: &mut Vec<Header>, diagnostics: &Diagnostics) -> BTreeSet<String> {
    let mut sharing: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for header in headers.iter() {
        if let (Some(plan), Some(ttnn)) = (&header.plan, header.ttnn) {
            sharing.entry(plan.signature.name.clone()).or_default().push((
                header,
                plan,
                plan.aspects(ttnn),
            ));
        }
    }
    let (mut owners, mut dropped) = (BTreeSet::new(), BTreeSet::new());
    for (op, mut specs) in sharing {
        specs.sort_by_key(|(header, ..)| {
            (header.signature.dialect == Dialect::Ttir, header.file.name != op)
        });
        let (owner, owners_plan, expected) = &specs[0];
        owners.insert(owner.file.name.clone());
        for (header, plan, aspects) in &specs[1..] {
            let (name, other) = (&header.file.name, &owner.file.name);
            let differing =
                aspects.iter().zip(expected).find(|(a, b)| (&a.0, &a.1) != (&b.0, &b.1));
            let conflict = match differing {
                _ if owner.signature.dialect == Dialect::Ttnn => {
                    let message = format!("`{other}` defines ttnn.{op}: call it from `lower`");
                    Diagnostic::new(plan.span, message).related(owners_plan.span, "defined here")
                }
                Some(((aspect, _, span), (_, _, theirs))) => {
                    let message =
                        format!("`{name}` and `{other}` disagree on ttnn.{op}, in {aspect}");
                    Diagnostic::new(*span, message).related(*theirs, &format!("`{other}` has this"))
                }
                None => {
                    let tables = header.ttnn.zip(owner.ttnn);
                    let Some((key, entry)) = tables.and_then(|(a, b)| beyond_owner(a, b)) else {
                        continue;
                    };
                    let message =
                        format!("`{name}` and `{other}` disagree on ttnn.{op}, in `{key}`");
                    Diagnostic::new(entry.span, message)
                        .related(owners_plan.span, &format!("`{other}` has no such entry"))
                }
            };
            diagnostics.report::<()>(conflict);
            dropped.insert(name.clone());
        }
    }
    for header in headers.iter_mut().filter(|header| dropped.contains(&header.file.name)) {
        header.plan.iter_mut().for_each(|plan| plan.signature.broken.push(String::new()));
    }
    owners
}

fn check_custom_file(root: &Path, header: &Header) {
    let path = format!("custom/{}.rs", header.file.name);
    if let Some(node) = header.table.get("custom").filter(|_| !root.join(&path).is_file()) {
        header
            .table
            .diagnostics
            .error(node.span, format!("the custom layer needs the file {path}"));
    }
}

fn check_unique(
    what: &str,
    claims: impl Iterator<Item = (String, Span)>,
    diagnostics: &Diagnostics,
) {
    let mut seen = BTreeMap::new();
    for (name, span) in claims {
        if let Some(first) = seen.insert(name.clone(), span) {
            let clash = Diagnostic::new(span, format!("two specs claim the {what} `{name}`"));
            diagnostics.report::<()>(clash.related(first, "the other"));
        }
    }
}

/// The TTIR ops whose lowering that of `spec` sets off.
fn lowering_calls<'a>(model: &'a Model, spec: &'a Spec) -> BTreeSet<&'a str> {
    let routine = spec.lowering.as_ref().and_then(Body::routine);
    let falls_back =
        routine.is_some_and(|it| it.steps.iter().any(|step| matches!(step, Step::OnlyWhen(_))));
    let formula = model
        .ops
        .get(&spec.op)
        .map(|op| &op.formula)
        .filter(|_| spec.lowering.is_none() || falls_back);
    spec.lowering
        .iter()
        .chain(formula)
        .flat_map(body_calls)
        .filter(|op| op.starts_with("ttir."))
        .collect()
}

fn run_cases(model: &mut Model, pending: &[(&Header, Vec<Case>)], diagnostics: &Diagnostics) {
    let (formulas, mut lowerings) = (CallGraph::of_formulas(&model.ops), CallGraph::default());
    model.specs.iter().for_each(|spec| lowerings.add(&spec.op, lowering_calls(model, spec)));
    let cyclic: BTreeSet<_> =
        model.ops.keys().map(String::as_str).filter(|op| formulas.cycle(op).is_some()).collect();
    let runs = model.specs.iter().zip(pending).map(|(spec, (header, cases))| {
        let place =
            |table, key| header.table.get(table).and_then(|it| it.get(key)).map(|it| it.span);
        let golden = place("golden", "formula").unwrap_or(header.table.span());
        let cycles = [
            (formulas.cycle(&spec.op), Some(golden)),
            (spec.device.as_ref().and_then(|op| formulas.cycle(op)), place("ttnn", "formula")),
            (lowerings.cycle(&spec.op), place("ttnn", "lower")),
        ];
        if let Some((Some(cycle), span)) = cycles.into_iter().find(|(cycle, _)| cycle.is_some()) {
            diagnostics.error(
                span.unwrap_or(golden),
                format!("calls form a cycle: {}", cycle.join(" -> ")),
            );
        }
        let run = |op: &Op, lowering: Option<&Body>, cases: &[Case]| {
            let starts: Vec<_> =
                lowering.into_iter().chain([&op.formula]).flat_map(body_calls).collect();
            let needed = formulas
                .reached(starts.iter().copied().chain([spec.op.as_str()]))
                .into_keys()
                .chain(starts);
            let needed: Option<Vec<_>> =
                needed.map(|op| model.ops.get(op).filter(|_| !cyclic.contains(op))).collect();
            needed.map_or_else(Vec::new, |needed| {
                let has_values =
                    needed.into_iter().chain([op]).all(|op| op.formula.routine().is_some());
                Subject { ops: &model.ops, op, has_values, lowering }.runs(cases, diagnostics)
            })
        };
        let composites = spec.foreign_forms.iter().map(|it| {
            run(&it.op, None, it.cases.as_deref().filter(|_| !cases.is_empty()).unwrap_or_default())
        });
        (run(&model.ops[&spec.op], spec.lowering.as_ref(), cases), composites.collect::<Vec<_>>())
    });
    let runs: Vec<_> = runs.collect();
    for (spec, (runs, of_composites)) in model.specs.iter_mut().zip(runs) {
        spec.runs = runs;
        spec.foreign_forms.iter_mut().zip(of_composites).for_each(|(it, runs)| it.runs = runs);
    }
}
