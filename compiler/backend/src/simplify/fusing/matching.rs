//! Matches the terms of a formula against those of a function, in any order of sums and products.

use super::terms::{Core, CoreId, Term, Web};
use std::cell::Cell;

/// Bounds the search from one op.
const MAX_STEPS: usize = 20_000;
/// Bounds the nesting of sums, or of products, that is flattened.
const MAX_DEPTH: usize = 6;

#[derive(Clone, Default)]
pub struct Bindings {
    /// The function's core for each operand.
    pub operands: Vec<Option<CoreId>>,
    /// Each factor in the formula, with the one that stands in its place.
    pub factors: Vec<(f64, f64)>,
}

pub struct Matcher<'a> {
    pub formula: &'a Web,
    pub function: &'a Web,
    /// The formula's cores that stand for operands.
    pub operands: &'a [CoreId],
    /// Whether factors must be equal, and operands must be themselves.
    pub is_exact: bool,
    pub steps: Cell<usize>,
}

/// A term of a sum, or a core of a product with its exponent as the factor.
type Part = Term;
type Found<'a> = &'a mut dyn FnMut(&Bindings) -> bool;

/// The parts that `part` is made of, if it is a sum, or else a product, that may be opened.
fn opened(web: &Web, part: Part, is_sum: bool) -> Option<Vec<Part>> {
    match &web.cores[part.core?].0 {
        Core::Sum(terms) if is_sum => Some(terms.iter().map(|it| it.scaled_by(part)).collect()),
        Core::Product(powers) if !is_sum => {
            // A root of a square, or a square of a root, is not the number itself.
            let keeps_values = part.factor.abs() == 1.0
                || matches!(powers[..], [(_, 1.0 | -1.0)])
                || part.factor.fract() == 0.0
                    && powers.iter().all(|(_, power)| power.fract() == 0.0);
            let power = |&(core, power): &(CoreId, f64)| Part {
                factor: power * part.factor,
                slack: 0.0,
                core: Some(core),
            };
            keeps_values.then(|| powers.iter().map(power).collect())
        }
        _ => None,
    }
}

/// `x * x` is `x` squared.
fn merged(mut parts: Vec<Part>, is_sum: bool) -> Vec<Part> {
    if !is_sum {
        parts.sort_by_key(|part| part.core);
        parts.dedup_by(|next, kept| {
            let joins = next.core == kept.core
                && next.factor * kept.factor > 0.0
                && next.factor.fract() == 0.0;
            kept.factor += if joins { next.factor } else { 0.0 };
            joins
        });
    }
    parts
}

impl Matcher<'_> {
    /// Calls `found` for each match, until it gives `true`.
    pub fn search(&self, formula: Term, function: Term, found: Found) -> bool {
        let bindings = Bindings { operands: vec![None; self.operands.len()], factors: Vec::new() };
        self.terms(&[(formula, function)], bindings, found)
    }

    fn terms(&self, pairs: &[(Term, Term)], mut bindings: Bindings, found: Found) -> bool {
        let Some((&(own, other), rest)) = pairs.split_last() else { return found(&bindings) };
        if self.steps.replace(self.steps.get() + 1) > MAX_STEPS
            || self.is_exact && !own.has_factor_of(other)
        {
            return false;
        }
        bindings.factors.push((own.factor, other.factor));
        let (own, other) = match (own.core, other.core) {
            (Some(own), Some(other)) => (own, other),
            (own, other) => return own == other && self.terms(rest, bindings, found),
        };
        if let Some(operand) = self.operands.iter().position(|&it| it == own) {
            let expected =
                if self.is_exact { own } else { *bindings.operands[operand].get_or_insert(other) };
            return expected == other && self.terms(rest, bindings, found);
        }
        let mut with = |own: &[Term], other: &[Term]| {
            let pairs = Vec::from_iter(
                rest.iter().copied().chain(own.iter().copied().zip(other.iter().copied())),
            );
            self.terms(&pairs, bindings.clone(), found)
        };
        let is_sum = match (&self.formula.cores[own].0, &self.function.cores[other].0) {
            (Core::Apply(function, own), Core::Apply(given, other))
                if function == given && own.len() == other.len() =>
            {
                return with(own, other)
                    || function.is_commutative() && with(own, &[other[1], other[0]]);
            }
            (Core::Sum(_), Core::Sum(_)) => true,
            (Core::Product(_), Core::Product(_)) => false,
            _ => return false,
        };
        let whole = |core| Part { factor: 1.0, slack: 0.0, core: Some(core) };
        let own = merged(self.flattened(whole(own), is_sum, 0), is_sum);
        let mut ways = self
            .ways(whole(other), is_sum, own.len() + 2, 0)
            .into_iter()
            .map(|it| merged(it, is_sum));
        ways.any(|mut other| {
            other.len() == own.len()
                && any_order(
                    &mut other,
                    0,
                    &|at, part| is_sum || own[at].factor == part.factor,
                    &mut |other| with(&own, other),
                )
        })
    }

    fn flattened(&self, part: Part, is_sum: bool, depth: usize) -> Vec<Part> {
        let is_operand = part.core.is_some_and(|core| self.operands.contains(&core));
        match opened(self.formula, part, is_sum).filter(|_| !is_operand && depth < MAX_DEPTH) {
            Some(parts) => {
                parts.into_iter().flat_map(|it| self.flattened(it, is_sum, depth + 1)).collect()
            }
            None => vec![part],
        }
    }

    /// Each way to write `part` as at most `most` parts. An operand may itself be a sum or a product.
    fn ways(&self, part: Part, is_sum: bool, most: usize, depth: usize) -> Vec<Vec<Part>> {
        let Some(parts) =
            opened(self.function, part, is_sum).filter(|it| it.len() <= most && depth < MAX_DEPTH)
        else {
            return vec![vec![part]];
        };
        let room = most + 1 - parts.len();
        let mut ways = parts.into_iter().fold(vec![Vec::new()], |starts, part| {
            let ends = self.ways(part, is_sum, room, depth + 1);
            let joined = starts
                .iter()
                .flat_map(|start| ends.iter().map(move |end| [&start[..], end].concat()));
            joined.filter(|way| way.len() <= most).collect()
        });
        ways.extend((depth > 0).then(|| vec![part]));
        ways
    }
}

/// Whether `test` holds for some order of `parts` in which each `fits` its position.
fn any_order(
    parts: &mut [Part],
    at: usize,
    fits: &dyn Fn(usize, Part) -> bool,
    test: &mut dyn FnMut(&[Part]) -> bool,
) -> bool {
    at == parts.len() && test(parts)
        || (at..parts.len()).any(|next| {
            parts.swap(at, next);
            let holds = fits(at, parts[at]) && any_order(parts, at + 1, fits, test);
            parts.swap(at, next);
            holds
        })
}
