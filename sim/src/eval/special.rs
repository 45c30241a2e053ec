//! The functions that models spend their time in, without branches so that their loops vectorise.

use std::f32::consts::LOG2_E;

/// Within 1 ULP.
#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    // Past these ends the result is zero or infinite. NaN stays.
    exp_of_sum(x.clamp(-104.0, 89.0), 0.0)
}

/// `exp(high + low)`, without rounding the sum first.
#[inline(always)]
fn exp_of_sum(high: f32, low: f32) -> f32 {
    // Adding this rounds to an integer, and leaves it in the lowest bits.
    const SHIFT: f32 = 12_582_912.0;
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    const SERIES: [f32; 6] =
        [0.5, 0.166_666_66, 0.041_665_796, 8.333_452e-3, 1.398_199_9e-3, 1.987_569_1e-4];
    let shifted = (high + low) * LOG2_E + SHIFT;
    let (whole, exponent) =
        (shifted - SHIFT, shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i32);
    let rest = (high - whole * LN_2[0]) + (low - whole * LN_2[1]);
    let power = |exponent: i32| f32::from_bits((exponent.wrapping_add(127) << 23) as u32);
    // In two steps, since one power of two cannot reach the subnormals or overflow.
    let half = exponent >> 1;
    (1.0 + (rest + rest * rest * horner(rest, &SERIES)))
        * power(half)
        * power(exponent.wrapping_sub(half))
}

/// Within 8 ULP, also far out in the tail.
#[inline(always)]
pub(super) fn erfc(x: f32) -> f32 {
    // A least-squares fit of `erfc(z) exp(z²) / t` in `1 - t`, where `t = 2 / (2 + z)`.
    const FIT: [f32; 9] = [
        1.0,
        -1.256_751_6,
        0.486_236_14,
        0.214_894_98,
        -0.119_333_53,
        -0.021_757_46,
        -0.151_431_29,
        0.189_944_45,
        -0.059_718_874,
    ];
    let z = x.abs().clamp(0.0, 10.5);
    let t = 2.0 / (2.0 + z);
    // With half the digits, the square is exact.
    let short = f32::from_bits(z.to_bits() & 0xFFFF_F000);
    let gauss = exp_of_sum(-short * short, (short - z) * (short + z));
    let tail = t * horner(0.5 * z * t, &FIT) * gauss;
    if x < 0.0 { 2.0 - tail } else { tail }
}

#[inline(always)]
fn horner<const N: usize>(x: f32, coefficients: &[f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    for at in (0..N - 1).rev() {
        sum = sum * x + coefficients[at];
    }
    sum
}

#[cfg(test)]
mod tests {
    /// Over a sample of all bit patterns, and the special values.
    fn worst_ulps(ours: fn(f32) -> f32, exact: fn(f64) -> f64) -> u32 {
        let special = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
        let inputs = (0..u32::MAX).step_by(997).map(f32::from_bits).chain(special);
        let ulps = |x: f32| match (ours(x), exact(x.into()) as f32) {
            (ours, exact) if ours.is_nan() && exact.is_nan() => 0,
            (ours, exact) => ours.to_bits().abs_diff(exact.to_bits()),
        };
        inputs.map(ulps).max().unwrap()
    }

    #[test]
    fn they_are_as_accurate_as_they_say() {
        let worst = [worst_ulps(super::exp, f64::exp), worst_ulps(super::erfc, libm::erfc)];
        assert!(worst[0] <= 1 && worst[1] <= 8, "{worst:?}");
        assert_eq!([super::exp(0.0), super::erfc(0.0)], [1.0; 2]);
        assert_eq!([super::exp(f32::NEG_INFINITY), super::erfc(f32::INFINITY)], [0.0; 2]);
    }
}
