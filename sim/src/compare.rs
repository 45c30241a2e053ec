use crate::Tensor;
use crate::tensor::BLOCK;
use ir::{Result, ensure};

/// How near a tensor is to the expected one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Agreement {
    /// Pearson's correlation. It is blind to scale and offset.
    pub pcc: f64,
    /// The norm of the difference over the norm of the expected tensor.
    pub relative_error: f64,
}

impl Agreement {
    pub const MIN_PCC: f64 = 0.99;
    pub const EXACT: Self = Self { pcc: 1.0, relative_error: 0.0 };

    /// The worse of each figure.
    pub fn worse(self, other: Self) -> Self {
        Self {
            pcc: self.pcc.min(other.pcc),
            relative_error: self.relative_error.max(other.relative_error),
        }
    }

    pub fn is_within(self, tolerance: f64) -> bool {
        self.pcc >= Self::MIN_PCC && self.relative_error <= tolerance
    }
}

impl std::fmt::Display for Agreement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PCC {:.6}, relative error {:.2e}", self.pcc, self.relative_error)
    }
}

/// An infinity or a NaN must be matched by its like, and is then left out of the figures.
pub fn compare(actual: &Tensor, expected: &Tensor) -> Result<Agreement> {
    let (shape, expected_shape) = (actual.shape(), expected.shape());
    ensure!(shape == expected_shape, "the shape is {shape:?}, but should be {expected_shape:?}");
    let (actual, expected, volume) = (actual.coalesced(), expected.coalesced(), actual.volume());
    let blocks = (0..volume).step_by(BLOCK).map(|at| at..volume.min(at + BLOCK));
    // Sums are taken about the first expected value, so that an offset does not drown the spread.
    let mut origin = None;
    let [mut count, mut difference, mut norm, mut sum_a, mut sum_e] = [0.0; 5];
    let [mut spread_a, mut spread_e, mut together] = [0.0; 3];
    for range in blocks {
        for (a, e) in actual.load::<f64>(range.clone()).into_iter().zip(expected.load::<f64>(range))
        {
            if !a.is_finite() || !e.is_finite() {
                if a == e || a.is_nan() && e.is_nan() {
                    continue;
                }
                return Ok(Agreement { pcc: 0.0, relative_error: f64::INFINITY });
            }
            (count, difference, norm) = (count + 1.0, difference + (a - e) * (a - e), norm + e * e);
            let origin = *origin.get_or_insert(e);
            let (a, e) = (a - origin, e - origin);
            (sum_a, sum_e) = (sum_a + a, sum_e + e);
            (spread_a, spread_e, together) = (spread_a + a * a, spread_e + e * e, together + a * e);
        }
    }
    spread_a -= sum_a * sum_a / count;
    spread_e -= sum_e * sum_e / count;
    together -= sum_a * sum_e / count;
    if difference == 0.0 {
        return Ok(Agreement::EXACT);
    }
    let relative_error = (difference / norm).sqrt();
    // A nearly constant tensor has only rounding left to correlate; its error tells instead.
    let flat = spread_e <= 1e-2 * norm;
    let pcc = match together / (spread_a.sqrt() * spread_e.sqrt()) {
        pcc if flat && (pcc.is_nan() || pcc < 1.0 - relative_error) => {
            (1.0 - relative_error).max(0.0)
        }
        pcc if pcc.is_nan() => 0.0,
        pcc => pcc.min(1.0),
    };
    Ok(Agreement { pcc, relative_error })
}

/// The spread of a tensor's finite values, and how many others it has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    /// The least, the mean and the greatest.
    pub finite: Option<[f64; 3]>,
    pub not_finite: usize,
}

impl Summary {
    pub fn of(tensor: &Tensor) -> Self {
        let (tensor, volume) = (tensor.coalesced(), tensor.volume());
        let (mut least, mut greatest) = (f64::INFINITY, f64::NEG_INFINITY);
        let (mut sum, mut count) = (0.0, 0);
        let blocks = (0..volume).step_by(BLOCK).map(|at| tensor.load(at..volume.min(at + BLOCK)));
        for value in blocks.flatten().filter(|value: &f64| value.is_finite()) {
            (least, greatest) = (least.min(value), greatest.max(value));
            (sum, count) = (sum + value, count + 1);
        }
        let finite = (count > 0).then(|| [least, sum / count as f64, greatest]);
        Self { finite, not_finite: volume - count }
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.finite {
            Some([least, mean, greatest]) => {
                write!(f, "min {least:.3e}, mean {mean:.3e}, max {greatest:.3e}")?
            }
            None => f.write_str("no finite values")?,
        }
        match self.not_finite {
            0 => Ok(()),
            count => write!(f, " ({count} infinite or NaN)"),
        }
    }
}
