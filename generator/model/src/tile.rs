//! The `[llk]` table: an op's tile kernels.

mod api;
mod kernel;
mod steps;

pub use api::{Declaration, Function};
pub use kernel::{ARITHMETIC, COMMON, Kernel, WIRING, bits};
pub use steps::Step;

use super::spec::Header;
use super::{Dialect, Field, Signature};
use crate::keys;
use formula::tile::{self as tile_formula, Library, Store};
use kernel::{Defaults, Draft, identifier};
use sfpu::accuracy::{Domain, EVERYWHERE, Format, Trial};
use sfpu::{Lane, Pattern};
use std::collections::{BTreeMap, BTreeSet};
use text::{Diagnostic, Diagnostics, Node, Span, Table, Text};

pub struct TilePath {
    /// The name of the D2M op, less `tile_`.
    pub d2m: Text,
    pub fpu: Option<String>,
    /// The spec whose kernel an f32 first operand goes through first.
    pub before: Option<Text>,
    pub float: Option<Kernel>,
    pub int: Option<Kernel>,
    /// Kernels that no op has to itself.
    pub parts: Vec<Kernel>,
    /// Calls to other kernels, for a lane that has none of its own.
    pub steps: Vec<Step>,
    /// The enums that its header declares, with their cases.
    pub enums: Vec<(Text, Vec<String>)>,
    /// Whether the formula is the hardware's approximation, or calls one.
    pub is_ported: bool,
    pub digests: Vec<(Trial, String)>,
    pub max_ulp: Vec<(Format, f64)>,
    pub domain: Domain,
}

impl TilePath {
    /// Whether `--ttir-to-d2m` may take the op.
    pub fn is_compiled(&self) -> bool {
        let mut own = self.float.iter().chain(&self.int);
        !self.steps.is_empty() || own.any(|kernel| kernel.pattern != Pattern::Composed)
    }

    /// The D2M op that gives the result of any case, after `tile_`.
    pub fn last_op<'a>(&'a self, all: &'a BTreeMap<String, Self>) -> Option<&'a str> {
        if self.float.iter().chain(&self.int).any(|it| it.pattern == Pattern::Elementwise) {
            return Some(&self.d2m.value);
        }
        match self.steps.last()? {
            Step::Op(spec, _) => Some(&all[&spec.value].d2m.value),
            Step::Part(index, _) => Some(&self.parts[*index].api.tile.value),
            Step::Fill(_) => None,
        }
    }

    /// The functions of the compute API that the float kernel stands for.
    pub fn float_functions(&self) -> &[Kernel] {
        match &self.float {
            Some(kernel) if kernel.pattern == Pattern::Composed => &self.parts,
            own => own.as_slice(),
        }
    }

    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.float.iter().chain(&self.int).chain(&self.parts)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Float,
    Int,
    Part,
}

/// The attributes that the kernel takes.
pub fn attributes(signature: &Signature, llk: Table) -> BTreeSet<Field> {
    let params = llk.get("params").map_or(&[][..], Node::one_or_many);
    params.iter().filter_map(|node| signature.find(&node.as_text()?.value)).collect()
}

/// By the name of the spec. All are read at once, since any formula may call any other.
/// With `only`, those are the specs to read, and others that call them may be missing.
pub fn read_all(
    headers: &[Header],
    only: Option<&BTreeSet<String>>,
    diagnostics: &Diagnostics,
) -> BTreeMap<String, TilePath> {
    let (mut paths, mut drafts, mut functions) = (BTreeMap::new(), Vec::new(), Vec::new());
    let before = diagnostics.reports();
    for header in headers.iter().filter(|header| header.signature.broken.is_empty()) {
        let is_wanted = only.is_none_or(|only| only.contains(&header.file.name));
        let Some(llk) = header.llk.filter(|_| is_wanted) else { continue };
        let own_name = Text::derived(&header.file.name, llk.span());
        let golden = header.table.get("golden").and_then(|it| it.get("formula")?.as_text());
        let tile = llk.text("tile").cloned().unwrap_or(own_name);
        let formula = llk.text("formula").or(golden);
        let defaults =
            Defaults { signature: &header.signature, llk, tile, formula, chip: read_chip(llk) };
        let own = read_kernels(&defaults);
        let parts = own.iter().filter(|it| it.0 == Role::Part);
        let parts = Vec::from_iter(parts.map(|(_, it)| (&*it.api.tile.value, it.api.inputs.len())));
        paths.insert(header.file.name.clone(), read_path(&defaults, &parts));
        drafts.extend(own.into_iter().map(|(role, draft)| (&header.file.name, role, draft)));
        functions.extend(llk.entries("functions").iter().filter_map(|(name, node)| {
            Some((name, tile_formula::Function::closure(node.text(diagnostics)?, diagnostics)?))
        }));
    }
    let callable = drafts.iter().filter(|(_, role, _)| *role != Role::Int);
    let callable = callable.map(|(_, _, draft)| (&draft.api.tile, &draft.formula));
    let callable: Vec<_> = callable.chain(functions.iter().map(|(name, it)| (*name, it))).collect();
    check_unique("the tile formula", callable.iter().map(|(name, _)| *name), diagnostics);
    let library: Library = callable.iter().map(|(name, it)| (name.value.clone(), *it)).collect();
    let compiled: Vec<_> = drafts.iter().map(|(_, _, draft)| draft.compile(&library)).collect();
    for ((spec, role, draft), compiled) in drafts.into_iter().zip(compiled) {
        let (Some(path), kernel) = (paths.get_mut(spec), compiled.and_then(|it| draft.finish(it)))
        else {
            continue;
        };
        match role {
            Role::Float => path.float = kernel,
            Role::Int => path.int = kernel,
            Role::Part => path.parts.extend(kernel),
        }
    }
    // A function is checked where it is called, since only then are its types known.
    if diagnostics.reports() == before {
        steps::check(&paths, diagnostics);
        let called: BTreeSet<_> =
            paths.values().flat_map(TilePath::kernels).flat_map(|it| &it.called).collect();
        for (name, _) in
            functions.iter().filter(|(name, _)| only.is_none() && !called.contains(&name.value))
        {
            diagnostics.error(name.span, format!("no tile formula calls `llk::{}`", name.value));
        }
    }
    inherit_ported(&mut paths);
    check_symbols(&paths, diagnostics);
    paths
}

fn read_kernels<'a>(defaults: &Defaults<'a>) -> Vec<(Role, Draft<'a>)> {
    let llk = defaults.llk;
    let mut drafts = Vec::new();
    // With `steps` alone, the op has no kernel of its own.
    let is_composed =
        keys::tile::LLK.concat().iter().all(|key| llk.has(key.name) == (key.name == "steps"));
    if is_composed {
        return Vec::new();
    }
    if llk.bool("float") == Some(false) {
        llk.forbid(&["int", "fpu", "before", "max_ulp", "chip"], "beside `float = false`");
        drafts.push((Role::Int, Draft::read(llk, defaults, Lane::Int, "")));
    } else {
        drafts.push((Role::Float, Draft::read(llk, defaults, Lane::Float, "")));
        let int = llk.table("int", &keys::tile::INT.concat());
        drafts.extend(int.map(|int| (Role::Int, Draft::read(int, defaults, Lane::Int, "_int32"))));
    }
    for part in llk.tables("parts", &keys::tile::PART.concat()) {
        if ["tile", "inputs", "formula"].map(|key| part.required(key)).iter().all(Option::is_some) {
            drafts.push((Role::Part, Draft::read(part, defaults, Lane::Float, "")));
        }
    }
    drafts.into_iter().filter_map(|(role, draft)| Some((role, draft?))).collect()
}

fn read_path(
    &Defaults { signature, llk, ref tile, chip, .. }: &Defaults,
    parts: &[(&str, usize)],
) -> TilePath {
    let diagnostics = llk.diagnostics;
    if signature.dialect != Dialect::Ttir {
        diagnostics.error(llk.span(), "`llk` has no meaning in a TTNN-only spec");
    }
    let name = |key| identifier(llk.text(key)?, diagnostics);
    let enums = llk.entries("enums").iter().filter_map(|(name, cases)| {
        let cases = cases.array(diagnostics)?.iter();
        let cases = cases.map(|case| Some(identifier(case.text(diagnostics)?, diagnostics)?.value));
        Some((identifier(name, diagnostics)?, cases.collect::<Option<_>>()?))
    });
    TilePath {
        d2m: name("d2m")
            .unwrap_or_else(|| Text::derived(tile.value.replace("_binary", ""), tile.span)),
        fpu: name("fpu").map(|it| it.value),
        before: name("before"),
        float: None,
        int: None,
        parts: Vec::new(),
        steps: llk
            .text("steps")
            .and_then(|it| steps::read(it, signature, parts, diagnostics))
            .unwrap_or_default(),
        enums: enums.collect(),
        is_ported: llk.flag("ported") || chip.is_some(),
        digests: read_digests(signature, llk),
        max_ulp: read_bounds(signature, llk),
        domain: llk
            .get("domain")
            .and_then(|node| read_domain(node, diagnostics))
            .unwrap_or(EVERYWHERE),
    }
}

fn read_chip(llk: Table) -> Option<Store> {
    if !llk.flag("chip") {
        llk.forbid(&["truncates", "digest"], "without `chip`");
    }
    let store = if llk.flag("truncates") { Store::Truncated } else { Store::Rounded };
    llk.flag("chip").then_some(store)
}

/// The table at `key`, whose test sweeps the kernel.
fn of_sweep<'a>(
    signature: &Signature,
    llk: Table<'a>,
    key: &str,
    keys: &'static [text::Key],
) -> Option<Table<'a>> {
    let table = llk.table(key, keys)?;
    if signature.operands.len() > 2
        || signature.attrs.iter().any(|it| it.default.is_none() && !it.optional)
    {
        let message =
            format!("`{key}` needs an op of one operand or two, whose attributes have defaults");
        llk.diagnostics.error(table.span(), message);
    }
    Some(table)
}

fn read_digests(signature: &Signature, llk: Table) -> Vec<(Trial, String)> {
    let chips = of_sweep(signature, llk, "digest", keys::tile::CHIPS);
    let tables = sfpu::Chip::ALL.map(|chip| chips?.table(chip.name(), keys::tile::DIGESTS));
    let digest = |trial: Trial| tables[trial.chip as usize]?.text(&trial.key());
    Trial::all().filter_map(|it| Some((it, digest(it)?.value.to_lowercase()))).collect()
}

fn read_bounds(signature: &Signature, llk: Table) -> Vec<(Format, f64)> {
    let Some(bounds) = of_sweep(signature, llk, "max_ulp", keys::tile::BOUNDS) else {
        return Vec::new();
    };
    let bound = |format: Format| {
        let node = bounds.get(format.name())?;
        match node.float(llk.diagnostics)? {
            bound if bound >= 0.0 && bound.is_finite() => Some((format, bound)),
            _ => llk.diagnostics.fail(node.span, "a bound is at least 0, and finite"),
        }
    };
    Format::ALL.into_iter().filter_map(bound).collect()
}

fn read_domain(node: &Node, diagnostics: &Diagnostics) -> Option<Domain> {
    let ends = node.array(diagnostics)?.iter().map(|end| end.float(diagnostics));
    match ends.collect::<Option<Vec<_>>>()?[..] {
        [low, high] if low < high => Some([low, high]),
        _ => diagnostics.fail(node.span, "expected `[low, high]`, with `low` below `high`"),
    }
}

fn inherit_ported(paths: &mut BTreeMap<String, TilePath>) {
    let ported = paths.values().filter(|path| path.is_ported).flat_map(TilePath::kernels);
    let ported: BTreeSet<_> = ported.map(|kernel| kernel.api.tile.value.clone()).collect();
    for path in paths.values_mut() {
        let calls_ported = path.kernels().any(|kernel| !kernel.called.is_disjoint(&ported));
        path.is_ported |= calls_ported;
    }
}

/// Kernels of one header may share an init. Any other name has one definition.
fn check_symbols(paths: &BTreeMap<String, TilePath>, diagnostics: &Diagnostics) {
    let kernels = paths.values().flat_map(TilePath::kernels);
    let mut inits: Vec<&Kernel> = Vec::new();
    let mut symbols = Vec::new();
    for kernel in kernels.filter(|kernel| kernel.pattern != Pattern::Composed) {
        let (header, init) = (&kernel.api.header, &kernel.api.init);
        let is_same = |other: &&Kernel| {
            let theirs = &other.api.init;
            (&other.api.header, &theirs.name.value, &theirs.template, &theirs.trailing)
                == (header, &init.name.value, &init.template, &init.trailing)
                && (other.pattern == Pattern::Seeded) == (kernel.pattern == Pattern::Seeded)
        };
        symbols.push(&kernel.api.function.name);
        if !inits.iter().any(is_same) {
            inits.push(kernel);
            symbols.push(&init.name);
        }
    }
    symbols.extend(paths.values().flat_map(|path| &path.enums).map(|(name, _)| name));
    check_unique("the symbol", symbols.into_iter(), diagnostics);
    let parts = paths.values().flat_map(|path| &path.parts).map(|part| &part.api.tile);
    check_unique("the D2M op", paths.values().map(|path| &path.d2m).chain(parts), diagnostics);
}

fn check_unique<'a>(what: &str, names: impl Iterator<Item = &'a Text>, diagnostics: &Diagnostics) {
    let mut seen: BTreeMap<&str, Span> = BTreeMap::new();
    for name in names {
        if let Some(first) = seen.insert(&name.value, name.span) {
            let clash =
                Diagnostic::new(name.span, format!("{what} `{}` is defined twice", name.value));
            diagnostics.report::<()>(clash.related(first, "the other definition"));
        }
    }
}
