//! What a spec said when its op was adopted. The tree's own code stands for that, so only what the
//! spec has gained or lost since is exported.

use super::super::{Export, ods};
use super::signature::piece_name;
use clap::ValueEnum;
use formula::{Expr, Kind, Rule, Step};
use model::{Language, LibraryArg, Op, Role};
use std::collections::BTreeSet;
use std::fmt;

/// Code of an adopted op that the spec can give in full.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Part {
    /// The verifiers of both ops
    Verifier,
    Workarounds,
    /// The pattern from TTIR to TTNN
    Conversion,
    Emitc,
    Emitpy,
    /// The function that calls the library. The flatbuffer table stays
    Runtime,
    OpModel,
    /// The patterns for the StableHLO ops and custom calls that the spec names
    Stablehlo,
    /// The builder's methods
    Builder,
    Golden,
    /// The D2M and TTKernel ops, for an op that has none
    Tiles,
}

impl Part {
    pub fn is_of_device_op(self) -> bool {
        matches!(
            self,
            Self::Workarounds | Self::Emitc | Self::Emitpy | Self::Runtime | Self::OpModel
        )
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().iter().try_for_each(|it| f.write_str(it.get_name()))
    }
}

#[derive(Clone, Copy)]
pub enum Fact<'a> {
    Rewrite(&'a model::dialect::Rewrite),
    Form(&'a str),
    Fuses,
    Folder,
    Composite,
    Attribute(&'a Op, &'a str),
    /// An attribute, and its constraint in ODS.
    Type(&'a Op, &'a str, &'a str),
    Rule(&'a Op, &'a Rule),
    /// The keys of the spec that a part is written from.
    Source(Part, &'a str),
    /// One of a part's entries.
    Entry(Part, &'a str, &'a str),
    /// The facts include types and entries.
    Detailed,
    /// The spec has taken the part over.
    Replaced(Part),
}

impl fmt::Display for Fact<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rewrite(it) => write!(f, "{} rewrite {}", it.on, it.name),
            Self::Form(name) => write!(f, "form {name}"),
            Self::Fuses => f.write_str("fuses"),
            Self::Composite => f.write_str("composite"),
            Self::Folder => f.write_str("folder"),
            Self::Attribute(op, name) => write!(f, "{} attribute {name}", op.def.name),
            Self::Rule(op, rule) => write!(f, "{} rule {}", op.def.name, rule.text),
            Self::Source(part, text) => write!(f, "{part} from {text}"),
            Self::Type(op, name, ty) => write!(f, "{} type {name} {ty}", op.def.name),
            Self::Entry(part, name, text) => write!(f, "{part} entry {name} {text}"),
            Self::Detailed => f.write_str("detailed"),
            Self::Replaced(part) => write!(f, "replaced {part}"),
        }
    }
}

/// It is empty for an op that is not adopted.
#[derive(Default)]
pub struct Baseline {
    pub facts: BTreeSet<String>,
    /// Whether this is the export that adopts the op.
    pub is_new: bool,
}

impl Baseline {
    pub fn of(export: &Export) -> Self {
        let own = &export.model.ops[&export.spec.op];
        let recorded = export.tree.facts(&piece_name(export.definitions, own));
        let mut facts = recorded.cloned().unwrap_or_else(|| current(export));
        if !facts.contains(&Fact::Detailed.to_string()) {
            facts.extend(details(export));
        }
        Self { facts, is_new: recorded.is_none() }
    }

    pub fn has(&self, fact: Fact) -> bool {
        self.facts.contains(&fact.to_string())
    }

    pub fn take(&mut self, part: Part) {
        self.facts.insert(Fact::Replaced(part).to_string());
    }

    pub fn give_back(&mut self, part: Part) {
        self.facts.remove(&Fact::Replaced(part).to_string());
    }

    pub fn replaces(&self, part: Part) -> bool {
        self.has(Fact::Replaced(part))
    }

    /// The parts that the tree's code still gives, although the spec has changed or lost what they say.
    pub fn outdated(&self, export: &Export) -> Vec<Part> {
        let now = current(export);
        let lacks_rule = self.facts.difference(&now).any(|it| it.split(' ').nth(1) == Some("rule"));
        let changed =
            sources(export).into_iter().filter(|&(part, text)| !self.has(Fact::Source(part, text)));
        // A new form is exported as it is.
        let is_changed = |&(part, name, text): &(Part, &str, &str)| {
            !self.has(Fact::Entry(part, name, text))
                && (part != Part::Stablehlo || self.has(Fact::Form(name)))
        };
        let of_entries = entries(export).into_iter().filter(is_changed).map(|it| it.0);
        let parts = lacks_rule.then_some(Part::Verifier).into_iter().chain(changed.map(|it| it.0));
        let parts = BTreeSet::from_iter(parts.chain(of_entries));
        parts.into_iter().filter(|&part| !self.replaces(part)).collect()
    }
}

fn sources<'a>(export: &Export<'a>) -> [(Part, &'a str); 2] {
    [
        (Part::Conversion, &export.spec.lowering_text),
        (Part::Workarounds, &export.spec.workarounds_text),
    ]
}

/// The StableHLO entries, and the parameters that pass a constant or something computed.
fn entries<'a>(export: &Export<'a>) -> Vec<(Part, &'a str, &'a str)> {
    let forms = export
        .spec
        .forms(Role::StableHlo)
        .map(|it| (Part::Stablehlo, &*it.name.value, &*it.meaning));
    let mut entries = Vec::from_iter(forms);
    for param in export.ttnn.iter().flat_map(|it| &it.1.library.value.params) {
        let parts: &[_] = match (&param.arg, param.only) {
            (LibraryArg::Value(Expr { kind: Kind::Field(_), .. }, _), _) => &[],
            (LibraryArg::Value(..) | LibraryArg::Constant(_), Some(Language::Python)) => {
                &[Part::Emitpy]
            }
            (LibraryArg::Value(..) | LibraryArg::Constant(_), Some(Language::Cpp)) => {
                &[Part::Emitc, Part::Runtime]
            }
            (LibraryArg::Value(..) | LibraryArg::Constant(_), None) => {
                &[Part::Emitc, Part::Emitpy, Part::Runtime]
            }
            _ => &[],
        };
        entries.extend(parts.iter().map(|&part| (part, &*param.name, &*param.meaning)));
    }
    entries
}

fn details(export: &Export) -> Vec<String> {
    let entries =
        entries(export).into_iter().map(|(part, name, text)| Fact::Entry(part, name, text));
    let mut facts = Vec::from_iter(entries.chain([Fact::Detailed]).map(|it| it.to_string()));
    for op in export.ops() {
        for it in ods::definition(export, op).iter().flat_map(|it| &it.arguments) {
            facts.push(Fact::Type(op, &it.name, &it.constraint).to_string());
        }
    }
    facts
}

fn current(export: &Export) -> BTreeSet<String> {
    let spec = export.spec;
    let forms = [Role::Composite, Role::StableHlo].into_iter().flat_map(|it| spec.forms(it));
    let mut facts = Vec::from_iter(export.model.rewrites(spec).map(Fact::Rewrite));
    facts.extend(
        forms.map(|it| Fact::Form(&it.name.value)).chain(spec.fuses.then_some(Fact::Fuses)),
    );
    facts.extend(spec.has_folder.then_some(Fact::Folder));
    facts.extend(spec.is_composite.then_some(Fact::Composite));
    facts.extend(sources(export).map(|(part, text)| Fact::Source(part, text)));
    for op in export.ops() {
        facts.extend(op.signature.attrs.iter().map(|it| Fact::Attribute(op, &it.name)));
        for step in op.verify.steps.iter().chain(&op.verify_results.steps) {
            if let Step::Require(rule) = step {
                facts.push(Fact::Rule(op, rule));
            }
        }
    }
    facts.iter().map(Fact::to_string).collect()
}
