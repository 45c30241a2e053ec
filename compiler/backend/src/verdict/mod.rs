//! Whether results agree with the golden. Every target and every judge is held to this one rule,
//! which knows only the program, and nothing of how it was lowered.

mod divergence;
mod rounding;

pub use divergence::Target;
pub use sim::Precision;

use crate::run::{Engine, MeshTensor, Observer, run};
use crate::{Catalogue, Program};
use ir::{Result, ensure};
use rounding::{History, Rounding};
use sim::{Agreement, Difference, Differences, Tensor};
use std::fmt;

const TOLERANCE: &str = "opsmith.tolerance";
/// With this many, the chance of a false alarm is about one in a billion for each element.
const MAX_SAMPLES: usize = 32;
/// Fewer random values say nothing about their distribution.
const MIN_DRAWS: usize = 30;

/// A program's results by its ops' formulas.
pub struct Golden<'a> {
    pub program: &'a Program,
    pub catalogue: &'a Catalogue,
    pub inputs: Vec<MeshTensor>,
    pub results: Vec<MeshTensor>,
    /// If given, a result is judged by its norm and its correlation alone.
    pub tolerance: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Agrees,
    /// With the rule that it breaks.
    Disagrees(&'static str),
    /// Why nothing could be compared.
    Unjudged(&'static str),
}

/// Of one result, on the chip where it is worst.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub outcome: Outcome,
    pub agreement: Agreement,
    pub worst: Option<Element>,
}

#[derive(Clone, Debug)]
pub struct Element {
    /// `None` unless there are several.
    pub chip: Option<usize>,
    pub index: Vec<usize>,
    pub actual: f64,
    pub expected: f64,
    is_float: bool,
}

/// One chip's part of one result, while it is being judged.
struct Part<'a> {
    result: usize,
    chip: usize,
    actual: &'a Tensor,
    expected: &'a Tensor,
    agreement: Agreement,
    differences: Differences,
    history: History,
}

impl<'a> Golden<'a> {
    pub fn new(
        program: &'a Program,
        catalogue: &'a Catalogue,
        inputs: Vec<MeshTensor>,
        observer: &mut Observer,
    ) -> Result<Self> {
        let results = run(program, catalogue, Engine::Golden, inputs.clone(), observer)?;
        let tolerance = stated_tolerance(program);
        Ok(Self { program, catalogue, inputs, results, tolerance })
    }

    /// The verdict on each result of a device, simulated or real.
    pub fn judge(&self, actual: &[MeshTensor]) -> Result<Vec<Verdict>> {
        self.verdicts(actual, true)
    }

    /// The same for a reference, which has no claim to the precision that the specs state.
    pub fn judge_reference(&self, actual: &[MeshTensor]) -> Result<Vec<Verdict>> {
        self.verdicts(actual, false)
    }

    fn verdicts(&self, actual: &[MeshTensor], is_on_device: bool) -> Result<Vec<Verdict>> {
        let count = self.results.len();
        ensure!(actual.len() == count, "there are {} results, and not {count}", actual.len());
        let declared =
            actual.iter().zip(&self.results).map(|(it, golden)| match golden.on_chip(0).dtype() {
                dtype if dtype.is_float() => it.cast(dtype),
                // A conversion could wrap a wrong integer to the right one.
                _ => Ok(it.clone()),
            });
        let actual = declared.collect::<Result<Vec<_>>>()?;
        let mut parts = Vec::new();
        for (result, (actual, expected)) in actual.iter().zip(&self.results).enumerate() {
            for chip in 0..actual.shards().len().max(expected.shards().len()) {
                parts.push(Part::new(result, chip, actual.on_chip(chip), expected.on_chip(chip))?);
            }
        }
        let tolerance = self.tolerance.filter(|_| is_on_device);
        if tolerance.is_none() && parts.iter().any(|part| !part.differences.is_empty()) {
            self.observe_rounding(&mut parts, is_on_device)?;
        }
        let verdicts = parts.chunk_by(|a, b| a.result == b.result).filter_map(|chips| {
            let each = chips.iter().map(|part| part.verdict(tolerance, chips.len()));
            each.reduce(|worst, next| if next.is_worse_than(&worst) { next } else { worst })
        });
        Ok(verdicts.collect())
    }

    /// Runs the golden with other rounding, until that explains every difference or never will.
    fn observe_rounding(&self, parts: &mut [Part], is_on_device: bool) -> Result<()> {
        let (program, catalogue) = (&self.program.inlined()?, self.catalogue);
        let mut rounding = Rounding { program, catalogue, is_on_device, seed: 0 };
        for _ in 0..MAX_SAMPLES {
            // Other rounding may take an index that is worked out in floats out of its range.
            let Ok(samples) = rounding.sample(&self.inputs) else { continue };
            for part in &mut *parts {
                let sample = &samples[part.result];
                part.take_history(sample.history);
                part.differences.observe(sample.tensor.on_chip(part.chip));
            }
            if parts.iter().all(Part::is_settled) {
                break;
            }
        }
        Ok(())
    }
}

fn stated_tolerance(program: &Program) -> Option<f64> {
    program.function().attribute(TOLERANCE)?.as_number().map(|it| it.to_f64())
}

impl<'a> Part<'a> {
    fn new(result: usize, chip: usize, actual: &'a Tensor, expected: &'a Tensor) -> Result<Self> {
        let agreement = sim::compare(actual, expected)?;
        let (differences, history) = (Differences::between(actual, expected), History::default());
        Ok(Self { result, chip, actual, expected, agreement, differences, history })
    }

    fn is_exact(&self) -> bool {
        self.history.precision.relative == 0.0
    }

    fn take_history(&mut self, history: History) {
        self.history = history;
        let may_flush = history.was_bf16 || history.was_bits || !self.is_exact();
        self.differences.excuse(|&Difference { actual, expected, .. }| {
            let is_flushed = actual == 0.0 && expected.abs() < f32::MIN_POSITIVE.into();
            may_flush && is_flushed || history.was_bf16 && expected.is_nan() && actual.is_infinite()
        });
    }

    /// Whether more runs would change nothing.
    fn is_settled(&self) -> bool {
        self.is_exact() || self.history.is_random || self.by_rounding() == Outcome::Agrees
    }

    fn by_rounding(&self) -> Outcome {
        let tolerance = self.history.precision.tolerance();
        match self.differences.unexplained() {
            0 if !self.expected.dtype().is_float() || self.differences.norm_holds(tolerance) => {
                Outcome::Agrees
            }
            0 => Outcome::Disagrees("the error of the whole is more than rounding explains"),
            _ if self.is_exact() => Outcome::Disagrees("it must be exact"),
            _ => Outcome::Disagrees("that is more than rounding explains"),
        }
    }

    /// Six standard errors, on the mean and on the mean square.
    fn by_distribution(&self) -> Outcome {
        let count = self.expected.volume();
        if count < MIN_DRAWS {
            return Outcome::Unjudged("it has too few random values");
        }
        let moment = |tensor: &Tensor, power| {
            let values =
                tensor.values().unwrap_or_default().into_iter().map(|it| it.to_f64().powi(power));
            let [sum, squares] =
                values.fold([0.0; 2], |[sum, squares], it| [sum + it, squares + it * it]);
            let mean = sum / count as f64;
            (mean, squares / count as f64 - mean * mean)
        };
        let is_alike = |power| {
            let [(a, of_a), (b, of_b)] = [self.actual, self.expected].map(|it| moment(it, power));
            (a - b).abs() <= 6.0 * ((of_a + of_b).max(0.0) / count as f64).sqrt() + 1e-6
        };
        match is_alike(1) && is_alike(2) {
            true => Outcome::Agrees,
            false => Outcome::Disagrees("the random values have another distribution"),
        }
    }

    fn verdict(&self, tolerance: Option<f64>, chips: usize) -> Verdict {
        let volume = self.expected.volume();
        let outcome = match tolerance {
            Some(tolerance) if self.agreement.is_within(tolerance) => Outcome::Agrees,
            Some(_) => Outcome::Disagrees("the error of the whole is over the tolerance"),
            None if self.history.is_random && !self.differences.is_empty() => {
                self.by_distribution()
            }
            None => self.by_rounding(),
        };
        let is_all_nan = volume > 0 && self.differences.not_numbers == volume;
        let outcome = match outcome {
            Outcome::Agrees if is_all_nan => Outcome::Unjudged("the golden is all NaN"),
            outcome => outcome,
        };
        let worst =
            self.differences.worst().map(|Difference { mut at, actual, expected, .. }| {
                let mut index = self.expected.shape().to_vec();
                index.iter_mut().rev().for_each(|size| (at, *size) = (at / *size, at % *size));
                let (chip, is_float) =
                    ((chips > 1).then_some(self.chip), self.expected.dtype().is_float());
                Element { chip, index, actual, expected, is_float }
            });
        Verdict { outcome, agreement: self.agreement, worst }
    }
}

impl Verdict {
    pub fn agrees(&self) -> bool {
        self.outcome == Outcome::Agrees
    }

    pub fn disagrees(&self) -> bool {
        matches!(self.outcome, Outcome::Disagrees(_))
    }

    pub fn is_worse_than(&self, other: &Self) -> bool {
        let rank = |it: &Self| (it.disagrees(), !it.agrees(), it.agreement.relative_error);
        rank(self) > rank(other)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.outcome, &self.worst) {
            (Outcome::Unjudged(reason), _) => write!(f, "no verdict, since {reason}"),
            (Outcome::Disagrees(rule), Some(worst)) => {
                write!(f, "{worst}, and {rule} ({})", self.agreement)
            }
            (_, Some(worst)) => write!(f, "{}; worst: {worst}", self.agreement),
            (_, None) => write!(f, "{}", self.agreement),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |value: f64| match value as f32 {
            _ if !self.is_float => value.to_string(),
            single if f64::from(single) == value => format!("{single:?}"),
            _ => format!("{value:?}"),
        };
        let chip = self.chip.map(|chip| format!(" on chip {chip}")).unwrap_or_default();
        let (actual, expected) = (shown(self.actual), shown(self.expected));
        write!(f, "element {:?}{chip} is {actual} where the golden has {expected}", self.index)
    }
}
