//! Floats in the digits that MLIR prints, since lit tests match them as text.

use crate::{DType, Number};

/// The first digits of a positive number, and the power of ten of the first. LLVM cuts off most of
/// the exact digits before it rounds, and so prints the f32 0.9 as 0.899999976.
fn digits(value: f64, dtype: DType, precision: usize) -> (String, i32) {
    // So many that the rounding of the last does not reach those that are kept.
    let text = format!("{value:.0$e}", if dtype == DType::F64 { 30 } else { 15 });
    let (mantissa, power) = text.split_once('e').unwrap_or_default();
    let (all, mut power) = (mantissa.replace('.', ""), power.parse().unwrap_or(0));
    // With that many decimals, the value is a whole number.
    let (field, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() | 1 << 52);
    let decimals = (1075 - field.max(1) - fraction.trailing_zeros() as i32).max(0);
    let bits = (value.log2() + f64::from(decimals) * std::f64::consts::LOG2_10) as i32 + 1;
    let cut_off = (bits - (precision as i32 * 196 + 58) / 59).max(0) * 59 / 196;
    let kept = &all[..((power + 1 + decimals - cut_off) as usize).clamp(1, all.len())];
    let (first, rest) = kept.split_at(precision.min(kept.len()));
    let rounded = (first.parse().unwrap_or(0) + u64::from(rest >= "5")).to_string();
    power += (rounded.len() - first.len()) as i32;
    (rounded.trim_end_matches('0').to_owned(), power)
}

/// Six digits if they read back, or else every digit that counts. `None` if MLIR prints the bits.
pub(super) fn decimal(value: f64, dtype: DType) -> Option<String> {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if value == 0.0 || !value.is_finite() {
        return value.is_finite().then(|| format!("{sign}0.000000e+00"));
    }
    let (few, power) = digits(value.abs(), dtype, 6);
    let short = format!("{sign}{}.{:0<6}e{power:+03}", &few[..1], &few[1..]);
    let bits = |it| dtype.encode(Number::Float(it));
    if short.parse().is_ok_and(|read| bits(read) == bits(value)) {
        return Some(short);
    }
    let precision = if dtype == DType::F64 { 17 } else { 9 };
    let (many, power) = digits(value.abs(), dtype, precision);
    let zeros = power + 1 - many.len() as i32;
    match power {
        _ if zeros > 3 || power < -3 || zeros >= 0 && power >= precision as i32 => {
            Some(format!("{sign}{}.{:0<1}E{power:+}", &many[..1], &many[1..]))
        }
        _ if zeros >= 0 => None,
        0.. => Some(format!("{sign}{}.{}", &many[..=power as usize], &many[power as usize + 1..])),
        _ => Some(format!("{sign}0.{}{many}", "0".repeat((-power - 1) as usize))),
    }
}
