//! How far a kernel is from an f64 reference.

use crate::lane::flush;
use crate::walk::xorshift;
use crate::{Call, Chip, Mode, State, TILE_ELEMENTS, Tile};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Bf16,
    F32,
}

/// The inputs that a bound holds for, with both ends.
pub type Domain = [f64; 2];
pub const EVERYWHERE: Domain = [f64::NEG_INFINITY, f64::INFINITY];

const F32_SAMPLES: u32 = 1 << 20;

/// The setting in which a kernel's bits are compared with the real one's.
#[derive(Clone, Copy, PartialEq)]
pub struct Trial {
    pub chip: Chip,
    pub format: Format,
    pub approx: bool,
}

impl Trial {
    pub fn all() -> impl Iterator<Item = Self> {
        let on = |chip| {
            [false, true].map(|approx| Format::ALL.map(|format| Self { chip, format, approx }))
        };
        Chip::ALL.into_iter().flat_map(on).flatten()
    }

    /// Its key among the digests of its chip.
    pub fn key(self) -> String {
        format!("{}{}", self.format.name(), if self.approx { "_approx" } else { "" })
    }

    pub fn name(self) -> String {
        format!("{}.{}", self.chip.name(), self.key())
    }
}

impl Format {
    pub const ALL: [Self; 2] = [Self::Bf16, Self::F32];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
        }
    }

    /// Every bf16 value. For f32, 16 values from each of them up to the next, itself first.
    fn inputs(self) -> Vec<f32> {
        let spread = |index: u32| {
            let low = if index.is_multiple_of(16) { 0 } else { index.wrapping_mul(0x9e37_79b9) };
            index << 12 | low >> 20
        };
        match self {
            Self::Bf16 => (0..1 << 16).map(|index| f32::from_bits(index << 16)).collect(),
            Self::F32 => (0..F32_SAMPLES).map(|index| f32::from_bits(spread(index))).collect(),
        }
    }

    /// The values of each operand in a sweep. After the first, a quarter of them are anything, a
    /// quarter lie between 1/16 and 16, and the others are within a factor of 32 of the first's.
    pub fn operands(self, count: usize) -> Vec<Vec<f32>> {
        let first = self.inputs();
        let mut stream = 0x2545_f491;
        let mut beside = |value: &f32| {
            stream = xorshift(stream);
            let any = first[(stream >> 8) as usize % first.len()].to_bits();
            let exponent = match stream % 4 {
                0 => return f32::from_bits(any),
                1 => 127,
                _ => value.to_bits() >> 23 & 255,
            };
            let exponent = (exponent + (stream >> 2 & 7)).saturating_sub(4).min(254);
            f32::from_bits(any & 0x807f_ffff | exponent << 23)
        };
        let others = Vec::from_iter((1..count).map(|_| first.iter().map(&mut beside).collect()));
        [vec![first], others].concat()
    }

    /// As `operands`, but subnormals become zero, as they do on their way to DST.
    pub fn normal_operands(self, count: usize) -> Vec<Vec<f32>> {
        self.operands(count).into_iter().map(|it| it.into_iter().map(flush).collect()).collect()
    }

    /// What a kernel gives for those operands, rounded to this format.
    pub fn results(
        self,
        kernel: &dyn Fn(Call, &mut Tile),
        (chip, approx): (Chip, bool),
        params: &[u32],
        operands: &[Vec<f32>],
    ) -> Vec<f32> {
        let (mode, mut state) = (Mode { approx, dst32: self == Self::F32, chip }, State::default());
        let mut results = Vec::with_capacity(operands[0].len());
        for index in 0..operands[0].len() / TILE_ELEMENTS {
            let tile = |it: &Vec<f32>| it.as_chunks::<TILE_ELEMENTS>().0[index].map(f32::to_bits);
            let (tiles, mut output) =
                (Vec::from_iter(operands.iter().map(tile)), [0; TILE_ELEMENTS]);
            let inputs = &Vec::from_iter(&tiles);
            kernel(Call { mode, inputs, params, state: &mut state }, &mut output);
            results.extend(output.map(|bits| self.round(f32::from_bits(bits))));
        }
        results
    }

    /// As the SFPU converts: ties go away from zero.
    fn round(self, value: f32) -> f32 {
        match self {
            Self::Bf16 if !value.is_nan() => f32::from_bits((value.to_bits() + 0x8000) & !0xffff),
            _ => value,
        }
    }

    /// The error in units of the last place of `expected`. It is infinite for a wrong NaN or
    /// infinity. A result at the edge of underflow may be zero, and in bf16 an infinity may stand for a NaN.
    pub fn ulps(self, actual: f32, expected: f64) -> f64 {
        let rounded = self.round(expected as f32);
        let underflows = rounded.abs() <= f32::MIN_POSITIVE && actual.abs() <= f32::MIN_POSITIVE;
        let is_no_number = actual.is_nan() || self == Self::Bf16 && actual.is_infinite();
        if underflows || is_no_number && expected.is_nan() {
            return 0.0;
        }
        if !actual.is_finite() || !expected.is_finite() {
            return if actual == rounded { 0.0 } else { f64::INFINITY };
        }
        let fraction_bits = if self == Self::Bf16 { 7 } else { 23 };
        let exponent = libm::ilogb(expected).max(f32::MIN_EXP - 1);
        libm::ldexp((f64::from(actual) - expected).abs(), fraction_bits - exponent)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub input: f32,
    /// The second operand, if there is one.
    pub other: Option<f32>,
    pub actual: f32,
    pub expected: f64,
    pub ulps: f64,
}

pub struct Sweep {
    pub points: Vec<Point>,
}

impl Sweep {
    /// `expected` holds the reference for each of the format's normal operands.
    pub fn new(
        kernel: &dyn Fn(Call, &mut Tile),
        count: usize,
        (format, chip, approx): (Format, Chip, bool),
        params: &[u32],
        expected: &[f64],
    ) -> Self {
        let operands = format.normal_operands(count);
        let results =
            format.results(kernel, (chip, approx), params, &operands).into_iter().zip(expected);
        let points = results.enumerate().map(|(at, (actual, &expected))| {
            let (input, other) = (operands[0][at], operands.get(1).map(|it| it[at]));
            Point { input, other, actual, expected, ulps: format.ulps(actual, expected) }
        });
        Self { points: points.collect() }
    }

    /// The points whose inputs are finite and in `domain`.
    pub fn within(&self, [low, high]: Domain) -> impl Iterator<Item = &Point> {
        let is_inside = move |input: f32| input.is_finite() && (low..=high).contains(&input.into());
        self.points.iter().filter(move |it| is_inside(it.input) && it.other.is_none_or(is_inside))
    }

    pub fn worst(&self, domain: Domain) -> Option<Point> {
        self.within(domain).max_by(|a, b| a.ulps.total_cmp(&b.ulps)).copied()
    }

    /// The largest error in the last place of the rounded reference, as Tenstorrent's reports count it.
    pub fn worst_as_published(&self, domain: Domain, format: Format) -> f64 {
        let each = self.within(domain).map(|Point { expected, ulps, .. }| {
            let rounds_up = libm::ilogbf(format.round(*expected as f32)) > libm::ilogb(*expected);
            if rounds_up { ulps / 2.0 } else { *ulps }
        });
        each.fold(0.0, f64::max)
    }

    /// Pearson's correlation, over the points where both sides are finite in f32.
    pub fn pcc(&self, domain: Domain) -> f64 {
        let finite = self.within(domain).filter(|it| (it.expected as f32).is_finite());
        let pairs = finite.filter(|it| it.actual.is_finite());
        let pairs: Vec<(f64, f64)> = pairs.map(|it| (it.actual.into(), it.expected)).collect();
        let mean = |term: &dyn Fn(f64, f64) -> f64| {
            pairs.iter().map(|&(a, b)| term(a, b)).sum::<f64>() / pairs.len() as f64
        };
        let (mean_a, mean_b) = (mean(&|a, _| a), mean(&|_, b| b));
        let spread_a = mean(&|a, _| (a - mean_a).powi(2)).sqrt();
        let spread_b = mean(&|_, b| (b - mean_b).powi(2)).sqrt();
        if spread_a == 0.0 || spread_b == 0.0 {
            return f64::from(pairs.iter().all(|(a, b)| a == b));
        }
        mean(&|a, b| (a - mean_a) * (b - mean_b)) / spread_a / spread_b
    }

    /// The largest error for each sign and exponent, with the input's sign and exponent bits.
    pub fn by_binade(&self) -> Vec<(u32, f64)> {
        let mut worst = [None::<f64>; 512];
        for point in self.within(EVERYWHERE) {
            let slot = &mut worst[point.input.to_bits() as usize >> 23];
            *slot = Some(slot.unwrap_or(0.0).max(point.ulps));
        }
        (0..).zip(worst).filter_map(|(binade, ulps)| Some((binade, ulps?))).collect()
    }

    /// The first point with exactly this input.
    pub fn at(&self, input: f32) -> Option<Point> {
        self.points.iter().find(|point| point.input.to_bits() == input.to_bits()).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_count_in_the_last_place_of_the_reference() {
        assert_eq!(Format::F32.ulps(1.0 + f32::EPSILON, 1.0), 1.0);
        assert_eq!(Format::Bf16.ulps(-3.0, -3.0 - 1.0 / 128.0), 0.5);
        assert_eq!(Format::Bf16.ulps(f32::INFINITY, 1e39), 0.0);
        assert_eq!(Format::F32.ulps(0.0, 1e-40), 0.0);
        assert_eq!(Format::F32.ulps(f32::NAN, 1.0), f64::INFINITY);
        assert_eq!(Format::F32.ulps(1.0, f64::NAN), f64::INFINITY);
    }
}
