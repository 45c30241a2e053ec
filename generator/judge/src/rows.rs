//! Verdicts in words. "ok" is kept for what a judge from outside has agreed with.

use super::Docket;
use super::record::{Judge, Record, Ruling, Sitting};
use crate::live::trial::Finding;
use anstream::{eprintln, println};
use emit::layers::Layer;
use model::{Body, Model, Spec};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// Of one row. The others are counted.
const MAX_SHOWN_FAILURES: usize = 4;
const MAX_SHOWN_REASONS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    Ok,
    /// The judge agrees, but the formula was derived from that very judge.
    Traced,
    /// It agrees with our own code.
    SelfChecked,
    Emitted,
    Failed,
    /// The judge was there, and could not rule.
    NotJudged,
    /// The judge was not there.
    NotChecked,
    /// The op does not have this layer.
    None,
}

#[derive(Clone)]
pub struct Row {
    pub title: &'static str,
    pub word: Word,
    /// Who judged what, or why nobody did.
    pub detail: String,
    /// Each failure, or else each reason for not judging some of the cases.
    pub notes: Vec<String>,
}

impl Word {
    pub fn text(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Traced => "traced",
            Self::SelfChecked => "self-checked",
            Self::Emitted => "emitted",
            Self::Failed => "FAILED",
            Self::NotJudged => "not judged",
            Self::NotChecked => "not checked",
            Self::None => "none",
        }
    }
}

impl Judge {
    pub fn title(self) -> &'static str {
        match self {
            Self::Torch => "formula",
            Self::Mock => "ttnn call",
            Self::Reference => "argument order",
            Self::Kernels => "values on the chip",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Torch => "PyTorch",
            Self::Mock => "ttnn's mock chip",
            Self::Reference => "ttnn's torch reference",
            Self::Kernels => "real kernels",
        }
    }

    /// What its agreement is worth.
    fn agreement(self, spec: &Spec) -> Word {
        let is_source = spec.is_traced && matches!(self, Self::Torch | Self::Reference);
        if is_source { Word::Traced } else { Word::Ok }
    }

    /// The spec's reason why there is nothing for this judge.
    pub fn missing<'a>(self, model: &'a Model, spec: &'a Spec) -> Option<&'a str> {
        let values = model.ops[&spec.op].formula.missing().filter(|_| self != Self::Mock);
        let device = spec.lowering.as_ref().and_then(Body::missing).map(String::as_str);
        let device = device.or(model.lacks_python(spec)).filter(|_| self != Self::Torch);
        values.map(String::as_str).or(device)
    }
}

impl Row {
    pub fn new(title: &'static str, word: Word, detail: impl Into<String>) -> Self {
        Self { title, word, detail: detail.into(), notes: Vec::new() }
    }

    pub fn has_failed(&self) -> bool {
        self.word == Word::Failed
    }
}

fn own_word(layer: &Layer) -> Word {
    if layer.judge.is_some() { Word::SelfChecked } else { Word::Emitted }
}

pub fn layer_row(layer: &'static Layer, finding: &Finding) -> Row {
    let judge = layer
        .judge
        .map_or("only written out; nothing ran it".to_owned(), |it| format!("our own {it}"));
    match finding {
        Finding::Passed => Row::new(layer.title, own_word(layer), judge),
        Finding::Missing(reason) => Row::new(layer.title, Word::None, *reason),
        Finding::NeedsBuild => Row::new(
            layer.title,
            Word::NotChecked,
            "it has hand-written Rust, which runs only once add-op has built it",
        ),
        Finding::Failed(cause) => {
            let judge = format!("our own {}", layer.judge.unwrap_or("test"));
            Row {
                notes: vec![cause.trim_end().to_owned()],
                ..Row::new(layer.title, Word::Failed, judge)
            }
        }
    }
}

fn count(count: usize) -> String {
    format!("{count} case{}", if count == 1 { "" } else { "s" })
}

/// Cases that fail, each with what it is and where to find it.
fn failures<'a>(docket: &Docket, failed: impl Iterator<Item = (&'a str, String)>) -> Vec<String> {
    let mut failed: Vec<_> = failed.collect();
    // A fault of the function as a whole comes first, and then those of the spec's own cases.
    failed.sort_by_key(|(name, _)| docket.cases().iter().position(|it| it.name() == *name));
    let shown = failed.iter().take(MAX_SHOWN_FAILURES).map(|(name, cause)| {
        let Some(case) = docket.cases().iter().find(|it| it.name() == *name) else {
            return cause.clone();
        };
        let saved = docket.save(case).map(|it| format!("\n  with its inputs: {}", it.display()));
        let kind = if case.is_own { "case" } else { "edge case" };
        format!("{kind} @{name}: {cause}\n  {}{}", case.op_text(), saved.unwrap_or_default())
    });
    let others = failed.get(MAX_SHOWN_FAILURES..).filter(|it| !it.is_empty());
    let others = others.map(|it| {
        format!("so too {}", ir::join(it.iter().map(|(name, _)| format!("@{name}")), ", "))
    });
    shown.chain(others).collect()
}

pub fn of_edges(docket: &Docket) -> Row {
    let (title, model, catalogue) = ("edge cases", docket.live.model, docket.live.catalogue);
    let device = docket.spec.lowering.as_ref().and_then(Body::missing);
    if let Some(reason) = model.ops[&docket.spec.op].formula.missing().or(device) {
        return Row::new(title, Word::None, reason);
    } else if docket.cases.is_none() {
        return Row::new(title, Word::NotChecked, NEEDS_BUILD);
    }
    let edges: Vec<_> = docket
        .cases()
        .iter()
        .filter(|it| !it.is_own && it.edge.padding.is_none() && it.excuse.is_none())
        .collect();
    let failed: Vec<_> = edges
        .par_iter()
        .filter_map(|it| Some((it.name(), it.simulator_fault(catalogue)?)))
        .collect();
    let refusals = edges
        .iter()
        .filter_map(|it| Some((it.lowered.as_ref().err()?.message.as_str(), it.name())));
    let refused = refusals.clone().count();
    let detail = format!("our own simulator, on {}", count(edges.len() - refused));
    if !failed.is_empty() {
        return Row {
            notes: failures(docket, failed.into_iter()),
            ..Row::new(title, Word::Failed, detail)
        };
    }
    let notes = grouped(refusals)
        .map(|(reason, names)| format!("{names} refused at compile time: {reason}"));
    Row { notes: notes.collect(), ..Row::new(title, Word::SelfChecked, detail) }
}

pub const NEEDS_BUILD: &str = "it has hand-written Rust, which the judges cannot run";

/// Each reason, with its one case by name or else the number of its cases.
fn grouped<'a>(
    reasons: impl Iterator<Item = (&'a str, &'a str)>,
) -> impl Iterator<Item = (&'a str, String)> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    reasons.for_each(|(reason, name)| groups.entry(reason).or_default().push(name));
    groups.into_iter().map(|(reason, names)| match names[..] {
        [only] => (reason, format!("@{only}")),
        _ => (reason, count(names.len())),
    })
}

/// What several sittings of one judge come to. A failure on any chip counts.
struct Tally<'a> {
    agreed: BTreeSet<&'a str>,
    not_judged: BTreeMap<&'a str, &'a str>,
    failed: BTreeMap<&'a str, String>,
    /// Those that have agreed with something, or else all.
    sittings: Vec<&'a Sitting>,
}

impl<'a> Tally<'a> {
    fn of(sittings: impl Iterator<Item = &'a Sitting>) -> Self {
        let (agreed, not_judged, failed) = Default::default();
        let mut tally = Self { agreed, not_judged, failed, sittings: sittings.collect() };
        for sitting in &tally.sittings {
            let place = sitting.chip.iter().fold(String::new(), |_, chip| format!("on {chip}, "));
            for (name, ruling) in &sitting.rulings {
                match ruling {
                    Ruling::Agreed => _ = tally.agreed.insert(name),
                    Ruling::NotJudged(reason) => _ = tally.not_judged.entry(name).or_insert(reason),
                    Ruling::Failed(cause) => {
                        _ = tally.failed.insert(name, format!("{place}{cause}"))
                    }
                }
            }
        }
        tally.not_judged.retain(|name, _| !tally.agreed.contains(name));
        if tally.word() == Word::Ok {
            tally.sittings.retain(|it| it.rulings.values().any(|it| *it == Ruling::Agreed));
        }
        tally
    }

    fn word(&self) -> Word {
        match (self.failed.is_empty(), self.agreed.is_empty()) {
            (false, _) => Word::Failed,
            (_, false) => Word::Ok,
            _ => Word::NotJudged,
        }
    }

    fn chips(&self) -> String {
        let chips = ir::join(self.sittings.iter().filter_map(|it| it.chip.as_ref()), " and ");
        if chips.is_empty() { chips } else { format!(", {chips}") }
    }

    fn agreed_cases(&self) -> usize {
        let is_case = |name: &&&str| {
            ![super::fingerprint::SIGNATURE, super::fingerprint::HEADER].contains(name)
        };
        self.agreed.iter().filter(is_case).count()
    }
}

/// `sittings` are of `judge`, and have a ruling on every case between them.
pub fn of_judge(docket: &Docket, judge: Judge, sittings: &[Sitting]) -> Row {
    let tally = Tally::of(sittings.iter());
    // Each chip has a ttsim of its own, which need not be named twice.
    let by = tally.sittings.first().and_then(|it| it.by.split(" (").next()).unwrap_or_default();
    let by = match judge {
        Judge::Torch => by.to_owned(),
        _ => format!("{}: {by}{}", judge.name(), tally.chips()),
    };
    let (detail, notes) = match tally.word() {
        Word::Failed => (by, failures(docket, tally.failed.clone().into_iter())),
        word => {
            let reasons = grouped(tally.not_judged.iter().map(|(name, reason)| (*reason, *name)));
            let notes =
                reasons.map(|(reason, names)| format!("{names} not judged: {reason}")).collect();
            (
                if word == Word::Ok {
                    format!("{by}, on {}", count(tally.agreed_cases()))
                } else {
                    by
                },
                notes,
            )
        }
    };
    let word = if tally.word() == Word::Ok { judge.agreement(docket.spec) } else { tally.word() };
    Row { notes, ..Row::new(judge.title(), word, detail) }
}

pub fn word(judge: Judge, record: &Record) -> Word {
    Tally::of(record.sittings.iter().filter(|it| it.judge == judge)).word()
}

/// The cell of CHECKLIST.md. It has no versions, which would change it with every upgrade.
pub fn cell(model: &Model, spec: &Spec, judge: Judge, record: &Record) -> String {
    if let Some(reason) = judge.missing(model, spec) {
        return format!("none: {reason}");
    }
    let tally = Tally::of(record.sittings.iter().filter(|it| it.judge == judge));
    if tally.sittings.is_empty() {
        return Word::NotChecked.text().to_owned();
    }
    let (agreed, left) = (tally.agreed_cases(), tally.not_judged.len());
    let stated =
        spec.unchecked.all().filter(|it| tally.not_judged.values().any(|reason| reason == it));
    let stated = ir::join(stated.map(|it| format!(" {it}")), "");
    match tally.word() {
        Word::Failed => format!("FAILED by {}", judge.name()),
        Word::Ok if judge.agreement(spec) == Word::Traced => {
            format!("traced from {}: {}", judge.name(), count(agreed))
        }
        Word::Ok if left == 0 => {
            format!("ok by {}{}: {}", judge.name(), tally.chips(), count(agreed))
        }
        Word::Ok => format!(
            "ok by {}{}: {}; {left} not judged.{stated}",
            judge.name(),
            tally.chips(),
            count(agreed)
        ),
        _ => format!(
            "not judged: {}",
            tally.not_judged.values().next().unwrap_or(&"the compiler refuses every case")
        ),
    }
}

/// Prints the rows, and then what failed in them. Gives the number of those that failed.
pub fn print(rows: &[Row]) -> usize {
    rows.iter().for_each(print_line);
    print_failures(rows)
}

pub fn print_line(row: &Row) {
    println!("  {:<22} {:<12} {}", row.title, row.word.text(), row.detail);
    let notes = if row.has_failed() { &[] } else { &row.notes[..] };
    notes.iter().take(MAX_SHOWN_REASONS).for_each(|note| println!("  {:<35} {note}", ""));
    if notes.len() > MAX_SHOWN_REASONS {
        println!("  {:<35} and more, for {} other reasons", "", notes.len() - MAX_SHOWN_REASONS);
    }
}

pub fn print_failures(rows: &[Row]) -> usize {
    // A fault in the lowering fails every later layer in the same words.
    let mut seen = BTreeSet::new();
    for row in rows.iter().filter(|row| row.has_failed()) {
        row.notes
            .iter()
            .filter(|it| seen.insert(*it))
            .for_each(|note| eprintln!("\n{}: {note}", row.title));
    }
    rows.iter().filter(|row| row.has_failed()).count()
}
