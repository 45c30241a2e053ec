//! The arithmetic of each chip's vector unit, bit for bit, as Tenstorrent's ISA documentation has it.
//! It is free of branches, so that loops over it vectorise. `support/cpp/vector_unit.h` is its twin.

use std::hint::select_unpredictable as select;

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;
const HIDDEN_BIT: u32 = 1 << 23;
/// Both terms of a sum keep this many bits below their last place.
const GUARD_BITS: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chip {
    #[default]
    Wormhole,
    Blackhole,
}

impl Chip {
    pub const ALL: [Self; 2] = [Self::Wormhole, Self::Blackhole];

    pub fn name(self) -> &'static str {
        match self {
            Self::Wormhole => "wormhole",
            Self::Blackhole => "blackhole",
        }
    }
}

#[inline(always)]
fn exponent(word: u32) -> i32 {
    (word >> 23 & 255) as i32
}

/// A subnormal counts as zero.
#[inline(always)]
fn significand(word: u32) -> u32 {
    select(exponent(word) == 0, 0, word & (HIDDEN_BIT - 1) | HIDDEN_BIT)
}

/// What is shifted out sets the lowest bit, unless nothing else is left.
#[inline(always)]
fn aligned(term: u32, distance: i32, sign: u32) -> i32 {
    let distance = distance.min(31);
    let kept = term >> distance;
    let size = (kept | u32::from((kept != 0) & (kept << distance != term))) as i32;
    select(sign == 0, size, -size)
}

/// `a * b + c`, only partly fused: the product is cut to 28 bits before the sum.
#[inline(always)]
pub fn mad(chip: Chip, a: f32, b: f32, c: f32) -> f32 {
    let is_blackhole = chip == Chip::Blackhole;
    let [a, b, c] = [a.to_bits(), b.to_bits(), c.to_bits()];
    let (product_sign, addend_sign) = ((a ^ b) & SIGN, c & SIGN);
    let exact = u64::from(significand(a)) * u64::from(significand(b));
    let dropped = 23 - GUARD_BITS;
    let product = (exact >> dropped) as u32 | u32::from((exact as u32) << (32 - dropped) != 0);
    let scale = exponent(a) + exponent(b) - 127;
    let is_infinite = (exponent(a) == 255) | (exponent(b) == 255) | (scale >= 255);
    let vanishes = (product == 0) | (scale < 0);
    let (product, scale) = (select(vanishes, 0, product), select(vanishes, 0, scale.min(255)));

    let top = scale.max(exponent(c));
    let sum = aligned(product, top - scale, product_sign)
        + aligned(significand(c) << GUARD_BITS, top - exponent(c), addend_sign);
    // On Wormhole, a sum that has grown by two bits loses its second lowest before it is rounded.
    let size = select((sum.abs() >= 1 << 28) & !is_blackhole, sum.abs() & !2, sum.abs());
    let rounded = (size as f32).to_bits();
    let place = exponent(rounded) + top - (127 + 23 + GUARD_BITS as i32);
    let bounded = ((place as u32) << 23 | rounded & (HIDDEN_BIT - 1)).min(INFINITY);
    // Blackhole rounds a sum that is too small one bit higher, and keeps it if that carries.
    let near = ((size + (size >> 24) + 1) ^ size > size) & (size >= 1 << 23) & is_blackhole;
    let size = select((size == 0) | (place <= 0), select(near, HIDDEN_BIT, 0), bounded);

    let is_unbounded =
        select(is_blackhole, (exponent(a) == 255) | (exponent(b) == 255), is_infinite);
    let is_invalid = (a & !SIGN > INFINITY)
        | (b & !SIGN > INFINITY)
        | (a & !SIGN == INFINITY) & (exponent(b) == 0)
        | (b & !SIGN == INFINITY) & (exponent(a) == 0)
        | is_unbounded & (c == (product_sign ^ SIGN) | INFINITY);
    // Wormhole has no negative zero, and there the bits of the sum leak into a NaN's payload.
    let zero = select(sum == 0, product_sign & addend_sign, sum as u32 & SIGN);
    let word = select(size == 0, select(is_blackhole, zero, 0), sum as u32 & SIGN | size);
    let word = select(is_infinite, product_sign | INFINITY, word);
    let word = select(c & !SIGN == INFINITY, c, word);
    let nan = |sign: u32| select(is_blackhole, f32::NAN.to_bits(), sign | INFINITY | 1 | size);
    let word = select(c & !SIGN > INFINITY, nan(addend_sign), word);
    f32::from_bits(select(is_invalid, nan(product_sign), word))
}

/// A word that is negative, zero or positive as `a` is below, at or above `b`. Wormhole tests the
/// bits of the difference, and Blackhole compares in the order of [`is_below`].
#[inline(always)]
pub fn compare(chip: Chip, a: f32, b: f32) -> i32 {
    match chip {
        Chip::Wormhole => mad(chip, b, -1.0, a).to_bits().cast_signed(),
        Chip::Blackhole => i32::from(is_below(b, a)) - i32::from(is_below(a, b)),
    }
}

/// Blackhole's guess at `1 / a`: the inverse of the middle of a bf16's step, to 7 bits.
#[inline(always)]
pub fn rough_inverse(a: f32) -> f32 {
    let word = a.to_bits();
    let middle = (257 + 2 * (word >> 16 & 127)) as f32;
    let mantissa = (65536.0 / middle + 8388608.0).to_bits() & 127;
    let inverse = (253u32.wrapping_sub(word >> 23 & 255)) << 23 | mantissa << 16;
    let size = select(exponent(word) == 0, INFINITY, select(exponent(word) < 253, inverse, 0));
    f32::from_bits(word & SIGN | size)
}

/// The order of `min` and `max`, in which a NaN lies beyond the infinity of its sign.
#[inline(always)]
pub fn is_below(a: f32, b: f32) -> bool {
    a.total_cmp(&b).is_lt()
}

/// A negative NaN keeps its sign.
#[inline(always)]
pub fn abs(a: f32) -> f32 {
    if a.to_bits() > SIGN | INFINITY { a } else { a.abs() }
}

/// Ties go away from zero. A NaN becomes an infinity, and what has no exponent becomes +0.
#[inline(always)]
pub fn to_bf16(a: f32) -> f32 {
    let word = a.to_bits();
    let rounded = select(exponent(word) == 0, 0, word.wrapping_add(0x8000) & 0xffff_0000);
    f32::from_bits(select(exponent(word) == 255, word & (SIGN | INFINITY), rounded))
}

#[cfg(test)]
mod tests {
    use super::Chip::{Blackhole, Wormhole};
    use super::*;
    use crate::accuracy::Format;

    #[test]
    fn a_sum_or_a_product_alone_is_rounded_as_in_ieee() {
        let operands = Format::F32.operands(2);
        for (&a, &b) in operands[0].iter().zip(&operands[1]) {
            for (actual, expected) in
                [(mad(Wormhole, a, b, 0.0), a * b), (mad(Wormhole, a, 1.0, b), a + b)]
            {
                let is_ordinary = |it: f32| it.is_normal() && it.abs() > 2.0 * f32::MIN_POSITIVE;
                if [a, b, expected].into_iter().all(is_ordinary) {
                    assert_eq!(actual, expected, "{a} and {b}");
                }
            }
        }
    }

    #[test]
    fn the_product_is_cut_before_the_sum() {
        let near_one = 1.0 + f32::EPSILON;
        assert_eq!(near_one.mul_add(near_one, -1.0 - 2.0 * f32::EPSILON), 2f32.powi(-46));
        assert_eq!(mad(Wormhole, near_one, near_one, -1.0 - 2.0 * f32::EPSILON), 2f32.powi(-26));
    }

    #[test]
    fn blackhole_keeps_the_sign_of_a_zero_and_has_one_nan() {
        assert_eq!(mad(Blackhole, -1.0, 0.0, -0.0).to_bits(), SIGN);
        assert_eq!(mad(Blackhole, -1.0, 0.0, 0.0).to_bits(), 0);
        assert_eq!(mad(Blackhole, -f32::INFINITY, 0.0, 1.0).to_bits(), 0x7fc0_0000);
        assert_eq!(mad(Blackhole, 1e30, 1e30, -f32::INFINITY), -f32::INFINITY);
        assert_eq!(
            [1.0, -3.0, 0.0, 1e38].map(rough_inverse),
            [0.99609375, -0.33203125, f32::INFINITY, 0.0]
        );
    }

    #[test]
    fn special_values() {
        assert_eq!(mad(Wormhole, -1.0, 0.0, -0.0).to_bits(), 0);
        assert_eq!(mad(Wormhole, 1e-40, 1e30, 0.0), 0.0);
        assert_eq!(mad(Wormhole, 1e30, -1e30, 1.0), f32::NEG_INFINITY);
        assert!(
            mad(Wormhole, f32::INFINITY, 0.0, 1.0).is_nan()
                && mad(Wormhole, 1e30, 1e30, -f32::INFINITY).is_nan()
        );
        assert_eq!([f32::NAN, 1.0 + 2f32.powi(-8)].map(to_bf16), [f32::INFINITY, 1.0078125]);
    }
}
