//! The search for a first case that the library takes.

use super::Source;
use super::case::{Argument, Case};
use super::params::{Entry, Plan, Role};
use crate::library::api::Kind;
use crate::library::call::{Outcome, Output};
use crate::library::trials::Change;
use anyhow::{Context, Result, anyhow};
use ir::{Arity, DType};
use std::collections::BTreeSet;

/// Calls that the search may make once the plain cases have failed.
const MAX_ATTEMPTS: usize = 400;
/// A case runs once for each combination of its optional operands.
const MAX_OPTIONALS: usize = 3;

pub struct Found {
    pub case: Case,
    /// The case without what could be left out. An operand that it has is not optional.
    pub least: Case,
    /// Whether the library takes integers in place of its floats.
    pub takes_integers: bool,
    /// Whether a number or a list decides how many results there are.
    pub is_variadic: bool,
    /// The results, or else the furthest refusal, if the library was asked.
    pub outcome: Result<Vec<Output>, Option<String>>,
}

/// A case that gets as far as a check which no earlier one has failed.
#[derive(Clone)]
struct Lead {
    case: Case,
    reason: String,
    place: String,
    /// How many checks it has been seen to get past.
    progress: usize,
    is_spent: bool,
}

impl Lead {
    fn file_and_line(&self) -> Option<(&str, usize)> {
        let (file, line) = self.place.rsplit_once(':')?;
        Some((file, line.parse().ok()?))
    }

    fn is_past(&self, other: &Self) -> bool {
        let both = self.file_and_line().zip(other.file_and_line());
        both.is_some_and(|(own, other)| own.0 == other.0 && own.1 > other.1)
    }

    /// The library's shape class fails before any check of the op has spoken.
    fn promise(&self) -> impl Ord + use<> {
        let line = self.file_and_line().filter(|(file, _)| !file.starts_with("shape"));
        (line.is_some(), self.progress, line.map(|(_, line)| line))
    }
}

struct Search<'a> {
    source: &'a Source<'a>,
    path: &'a str,
    plan: &'a Plan,
}

pub fn find(source: &Source, path: &str, plan: &Plan, can_call: bool) -> Result<Found> {
    let search = Search { source, path, plan };
    let refused = |case: Case, reason| Found {
        least: case.clone(),
        case,
        takes_integers: true,
        is_variadic: false,
        outcome: Err(reason),
    };
    if !can_call {
        return Ok(refused(Case::plain(plan).next().context("there is no plain case")?, None));
    }
    let (case, outputs) = match search.accepted()? {
        Ok(accepted) => accepted,
        Err(lead) => return Ok(refused(lead.case, Some(lead.reason))),
    };
    let whole = case.with_tensors(|ty| match ty.dtype().is_float() {
        true => Change::DType(DType::I32).of(ty),
        false => ty.clone(),
    });
    let takes_integers = whole != case && search.outputs(&whole)?.is_some();
    let (least, case) = (case.clone(), search.with_optionals(case, &outputs)?);
    let outputs = search.outputs(&case)?.unwrap_or(outputs);
    let is_variadic = plan.returns_list && search.count_varies(&case, outputs.len())?;
    Ok(Found { case, least, takes_integers, is_variadic, outcome: Ok(outputs) })
}

/// For each plain string, by its place in the plan, the values that the library takes.
pub fn choices(
    source: &Source,
    path: &str,
    plan: &Plan,
    case: &Case,
) -> Result<Vec<(usize, Vec<String>)>> {
    let (search, mut found) = (Search { source, path, plan }, Vec::new());
    for (at, entry) in plan.entries.iter().enumerate().filter(|it| it.1.kind == Kind::Text) {
        let Role::Attr(attr) = &entry.role else { continue };
        let with = |word: &str| case.with(at, Argument::Attr(word.into()));
        let default = attr.default.as_ref().and_then(|it| it.as_str());
        let Outcome::Refused { reason, .. } = search.attempt(&with("nonsense"))? else {
            // Nothing would catch a misspelling, so only the default is known to be a value.
            found.extend(default.map(|it| (at, vec![it.to_owned()])));
            continue;
        };
        let named = reason.split(|char: char| !char.is_ascii_lowercase() && char != '_');
        let mut taken = Vec::new();
        for word in default.into_iter().chain(plan.words.iter().map(String::as_str)).chain(named) {
            if !word.is_empty()
                && !taken.iter().any(|it| it == word)
                && search.outputs(&with(word))?.is_some()
            {
                taken.push(word.to_owned());
            }
        }
        found.push((at, taken));
    }
    Ok(found)
}

impl Search<'_> {
    fn attempt(&self, case: &Case) -> Result<Outcome> {
        let call = case.call(&self.source.model.types, self.path, self.plan);
        self.source.session.attempt(&call.map_err(|error| anyhow!(error.message))?)
    }

    fn outputs(&self, case: &Case) -> Result<Option<Vec<Output>>> {
        Ok(if let Outcome::Accepted(outputs) = self.attempt(case)? { Some(outputs) } else { None })
    }

    /// The library makes its checks in turn, so a new refusal further down its file is progress.
    fn accepted(&self) -> Result<Result<(Case, Vec<Output>), Lead>> {
        let (mut leads, mut places) = (Vec::<Lead>::new(), BTreeSet::new());
        let (mut cases, mut from): (Vec<_>, Option<usize>) =
            (Case::plain(self.plan).collect(), None);
        let limit = self.source.session.attempts() + cases.len() + MAX_ATTEMPTS;
        loop {
            let mut is_spent = true;
            for case in cases {
                let (reason, place) = match self.attempt(&case)? {
                    Outcome::Accepted(outputs) => return Ok(Ok((case, outputs))),
                    Outcome::Refused { reason, place } => (reason, place),
                };
                let mut lead = Lead { case, reason, place, progress: 0, is_spent: false };
                if lead.reason.starts_with("ttnn hangs") {
                    return Ok(Err(lead));
                }
                // Each crash costs a new chip, so none is followed up.
                if lead.reason.starts_with("ttnn crashes") && from.is_some() {
                    break;
                }
                if places.insert(lead.place.clone()) {
                    let is_past = from.is_some_and(|at| lead.is_past(&leads[at]));
                    lead.progress = from.map_or(0, |at| leads[at].progress) + usize::from(is_past);
                    leads.push(lead);
                    if is_past {
                        is_spent = false;
                        break;
                    }
                }
            }
            from.into_iter().for_each(|at| leads[at].is_spent = is_spent);
            let open = (0..leads.len()).filter(|&at| !leads[at].is_spent);
            from = open.rev().max_by_key(|&at| leads[at].promise());
            match from.filter(|_| self.source.session.attempts() < limit) {
                Some(at) => cases = leads[at].case.neighbours(self.plan, &leads[at].reason),
                None => break,
            }
        }
        leads.into_iter().rev().max_by_key(Lead::promise).map(Err).context("nothing was tried")
    }

    fn count_varies(&self, case: &Case, results: usize) -> Result<bool> {
        let is_number = |entry: &Entry| {
            matches!((&entry.role, &entry.kind), (Role::Attr(_), Kind::Int(_) | Kind::List(_)))
        };
        let numbers = (0..self.plan.entries.len()).filter(|&at| is_number(&self.plan.entries[at]));
        for other in numbers.flat_map(|at| case.alternatives(self.plan, at)) {
            if self.outputs(&other)?.is_some_and(|outputs| outputs.len() != results) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `case` with each optional operand that the library takes, with and without the others.
    fn with_optionals(&self, case: Case, results: &[Output]) -> Result<Case> {
        let shapes = |all: &[Output]| Vec::from_iter(all.iter().map(|it| it.shape.clone()));
        let is_optional =
            |at: &usize| matches!(self.plan.entries[*at].role, Role::Operand(Arity::Optional));
        let (mut combinations, mut full) = (vec![case.clone()], case);
        for at in (0..self.plan.entries.len()).filter(is_optional) {
            if full.arguments[at] != Argument::Absent || combinations.len() == 1 << MAX_OPTIONALS {
                continue;
            }
            'choices: for choice in full.alternatives(self.plan, at) {
                let more = combinations.iter().map(|it| it.with(at, choice.arguments[at].clone()));
                let more: Vec<_> = more.collect();
                for case in &more {
                    if self.outputs(case)?.is_none_or(|outputs| shapes(&outputs) != shapes(results))
                    {
                        continue 'choices;
                    }
                }
                combinations.extend(more);
                full = choice;
                break;
            }
        }
        Ok(full)
    }
}
