//! The chips' arithmetic in a third of the time, on columns whose numbers are all zero or of an
//! ordinary size. Each function says whether they were.

use crate::Chip;
use crate::walk::vectorised;
use std::hint::select_unpredictable as select;

/// From 2^-50 to 2^50, no sum or product overflows or underflows.
const SMALLEST: u32 = (127 - 50) << 23;
const LARGEST: u32 = (127 + 50) << 23;
const EXPONENT: u32 = 0x7f80_0000;

#[inline(always)]
fn is_ordinary(column: &[u32]) -> bool {
    let sizes = column.iter().map(|word| word & 0x7fff_ffff);
    // A zero wraps round, and so is not the least.
    let (least, most) = sizes.fold((u32::MAX, 0), |(least, most), size| {
        (least.min(size.wrapping_sub(1)), size.max(most))
    });
    least >= SMALLEST && most <= LARGEST
}

#[inline(always)]
fn apply<const N: usize>(
    arguments: &[&[u32]],
    results: &mut [u32],
    function: impl Fn([f32; N]) -> f32,
) -> bool {
    let columns: [_; N] = std::array::from_fn(|at| &arguments[at][..results.len()]);
    let mut applies = true;
    vectorised(
        #[inline(always)]
        || {
            for column in columns {
                applies &= is_ordinary(column);
            }
            if applies {
                for (at, result) in results.iter_mut().enumerate() {
                    let mut operands = [0.0; N];
                    for (operand, column) in operands.iter_mut().zip(columns) {
                        *operand = f32::from_bits(column[at]);
                    }
                    *result = function(operands).to_bits();
                }
            }
        },
    );
    applies
}

/// Adding it changes nothing, except that Wormhole has no -0.
fn zero(chip: Chip) -> f32 {
    if chip == Chip::Wormhole { 0.0 } else { -0.0 }
}

pub fn add(chip: Chip, arguments: &[&[u32]], results: &mut [u32]) -> bool {
    let zero = zero(chip);
    apply(arguments, results, |[a, b]| a + b + zero)
}

pub fn sub(chip: Chip, arguments: &[&[u32]], results: &mut [u32]) -> bool {
    let zero = zero(chip);
    apply(arguments, results, |[a, b]| a - b + zero)
}

pub fn mul(_: Chip, arguments: &[&[u32]], results: &mut [u32]) -> bool {
    apply(arguments, results, |[a, b]| a * b + 0.0)
}

pub fn compare(chip: Chip, arguments: &[&[u32]], results: &mut [u32]) -> bool {
    chip == Chip::Wormhole && sub(chip, arguments, results)
}

/// Both terms are scaled to the integers that the chip adds, in which an inexact one is odd.
pub fn mad(chip: Chip, arguments: &[&[u32]], results: &mut [u32]) -> bool {
    let (lost, negative_zero) = (if chip == Chip::Wormhole { 2 } else { 0 }, zero(chip).to_bits());
    apply(
        arguments,
        results,
        #[inline(always)]
        |[a, b, c]| {
            let power = |it: f32| f32::from_bits(it.to_bits() & EXPONENT);
            let top =
                (power(a) * power(b)).to_bits().max(power(c).to_bits()).max((127 - 100) << 23);
            let (unit, scale) =
                (f32::from_bits(top - (26 << 23)), f32::from_bits(((2 * 127 + 26) << 23) - top));
            // SAFETY: the operands are ordinary, and the scale brings both terms below 2^28.
            let whole = |it: f32| unsafe { it.floor().to_int_unchecked::<i32>() };
            let (high, low) = (a * b * scale, a.mul_add(b, -(a * b)) * scale);
            let rest = high - high.floor() + low;
            let product = (whole(high) + whole(rest)) | i32::from(rest != rest.floor());
            let zero = (a * b).to_bits() & c.to_bits() & negative_zero;
            let c = c * scale;
            let sum = product + select(c.abs() < 1.0, 0, whole(c) | i32::from(c != c.floor()));
            let size = sum.abs() & !(sum.abs() >> 27 & lost);
            (size as f32 * unit).copysign(f32::from_bits(sum as u32 | zero))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::walk::xorshift;

    #[test]
    fn it_gives_the_bits_of_the_full_model() {
        let mut stream = 1;
        let mut draw = |spread: u32| {
            stream = xorshift(stream);
            let (choice, exponent) = (stream % 16, 127 - spread + (stream >> 8) % (2 * spread + 1));
            stream = xorshift(stream);
            let kept = [0x8000_0000, 0x807f_0000, 0x807f_ffff][choice.min(2) as usize];
            f32::from_bits(if choice == 15 {
                stream & 1 << 31
            } else {
                stream & kept | exponent << 23
            })
        };
        for round in 0..1_000_000 {
            let spread = [1, 14, 49][round % 3];
            let [a, b, c] = [(); 3].map(|()| draw(spread));
            let c = if round % 5 == 0 && spread < 49 { -(a * b) } else { c };
            let (words, mut result) = ([a, b, c].map(|it| [it.to_bits()]), [0]);
            let columns = words.each_ref().map(|it| &it[..]);
            let expected = [(a, b, c), (a, 1.0, b), (b, -1.0, a), (a, b, 0.0)];
            for (quick, (x, y, z)) in [mad, add, sub, mul].into_iter().zip(expected) {
                let chip = Chip::ALL[round / 15 % 2];
                assert!(quick(chip, &columns, &mut result));
                assert_eq!(
                    result[0],
                    crate::chip::mad(chip, x, y, z).to_bits(),
                    "{x:e} * {y:e} + {z:e}"
                );
            }
        }
    }

    #[test]
    fn it_leaves_other_numbers_alone() {
        for other in [f32::NAN, f32::INFINITY, -1e30, 1e-30, 1e-40] {
            assert!(!mul(Chip::Wormhole, &[&[0, other.to_bits()], &[0, 0]], &mut [0, 0]));
        }
    }
}
