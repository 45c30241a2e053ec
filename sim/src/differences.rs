//! The elements in which a tensor differs from the expected one, and how far rounding moves each.

use crate::Tensor;
use crate::tensor::BLOCK;

/// A float may be this many times as far off as rounding was seen to move it.
const MARGIN: f64 = 3.0;
/// The norm of the errors may be this share of the norm of those moves.
const NORM_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    /// In row-major order.
    pub at: usize,
    pub actual: f64,
    pub expected: f64,
    /// How far the expected value was seen to move.
    spread: f64,
}

pub struct Differences {
    entries: Vec<Difference>,
    is_float: bool,
    /// Of the finite expected values: the sum of their squares, and their number.
    energy: f64,
    finite: usize,
    /// How many expected values are NaN.
    pub not_numbers: usize,
}

fn distance(a: f64, b: f64) -> f64 {
    match (a - b).abs() {
        _ if a == b || a.is_nan() && b.is_nan() => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap,
    }
}

impl Difference {
    fn error(&self) -> f64 {
        // Two integers that differ are one apart even where a double cannot tell.
        if self.actual == self.expected { 1.0 } else { distance(self.actual, self.expected) }
    }
}

impl Differences {
    /// The tensors have one shape.
    pub fn between(actual: &Tensor, expected: &Tensor) -> Self {
        let (actual, expected, volume) =
            (actual.coalesced(), expected.coalesced(), actual.volume());
        let is_float = expected.dtype().is_float();
        let mut found =
            Self { entries: Vec::new(), is_float, energy: 0.0, finite: 0, not_numbers: 0 };
        for range in (0..volume).step_by(BLOCK).map(|at| at..volume.min(at + BLOCK)) {
            let [given, wanted] = [&actual, &expected].map(|it| it.load::<f64>(range.clone()));
            let is_wide = !is_float && expected.dtype().bits() > 32;
            let words =
                is_wide.then(|| [&actual, &expected].map(|it| it.load::<i64>(range.clone())));
            for (index, (actual, expected)) in given.into_iter().zip(wanted).enumerate() {
                found.not_numbers += usize::from(expected.is_nan());
                if expected.is_finite() {
                    (found.energy, found.finite) =
                        (found.energy + expected * expected, found.finite + 1);
                }
                let differs = words.as_ref().is_some_and(|[a, b]| a[index] != b[index]);
                if differs || distance(actual, expected) > 0.0 {
                    found.entries.push(Difference {
                        at: range.start + index,
                        actual,
                        expected,
                        spread: 0.0,
                    });
                }
            }
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Forgets the differences that `is_fair` accepts.
    pub fn excuse(&mut self, is_fair: impl Fn(&Difference) -> bool) {
        self.entries.retain(|entry| !is_fair(entry));
    }

    /// Takes note of what the expected tensor becomes with other rounding.
    pub fn observe(&mut self, sample: &Tensor) {
        let (sample, volume) = (sample.coalesced(), sample.volume());
        for block in self.entries.chunk_by_mut(|a, b| a.at / BLOCK == b.at / BLOCK) {
            let start = block[0].at / BLOCK * BLOCK;
            let values = sample.load::<f64>(start..volume.min(start + BLOCK));
            for entry in block {
                let value = values[entry.at - start];
                // A value that leaves the finite range excuses only the same value.
                let moved = distance(value, entry.expected);
                let is_alike = value.is_finite() && entry.actual.is_finite();
                if moved.is_finite() || is_alike || distance(value, entry.actual) == 0.0 {
                    entry.spread = entry.spread.max(moved);
                }
            }
        }
    }

    fn allowed(&self, entry: &Difference) -> f64 {
        if self.is_float { MARGIN * entry.spread } else { entry.spread }
    }

    /// How many elements are further off than rounding explains.
    pub fn unexplained(&self) -> usize {
        self.entries.iter().filter(|entry| entry.error() > self.allowed(entry)).count()
    }

    /// The element that is furthest off, among the unexplained ones if there are any.
    pub fn worst(&self) -> Option<Difference> {
        let rank = |entry: &Difference| (entry.error() > self.allowed(entry), entry.error());
        let worse = |a: Difference, b: Difference| if rank(&b) > rank(&a) { b } else { a };
        self.entries.iter().copied().reduce(worse)
    }

    /// Whether the norm of the errors is within `tolerance` of the norm of the expected values, or
    /// is small beside what rounding does. A value that rounding flips is judged only by itself.
    pub fn norm_holds(&self, tolerance: f64) -> bool {
        let typical = (self.energy / self.finite.max(1) as f64).sqrt();
        let is_steady = |it: &&Difference| it.spread <= 0.25 * typical.max(it.expected.abs());
        let steady = self.entries.iter().filter(is_steady).filter(|it| it.error().is_finite());
        let (errors, moves) = steady.fold((0.0, 0.0), |(errors, moves), it| {
            (errors + it.error().powi(2), moves + it.spread.powi(2))
        });
        errors <= tolerance.powi(2) * self.energy || errors <= NORM_SHARE.powi(2) * moves
    }
}
