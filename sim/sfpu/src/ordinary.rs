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
    let mut applies = true;
    vectorised(
        #[inline(always)]
        || {
            // Only locals of known length let the loop vectorise.
            let (results, function) = (results, function);
            let mut columns: [&[u32]; N] = [&[]; N];
            for (column, argument) in columns.iter_mut().zip(0..N) {
                *column = &arguments[argument][..results.len()];
            }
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
    apply(arguments, results, move |[a, b]| a + b + zero)
}

pub fn sub(chip: Chip, arguments: &[&[u32]], results: &mut [u32]) -> bool {
    let zero = zero(chip);
    apply(arguments, results, move |[a, b]| a - b + zero)
}

pub fn mul(_: Chip, arguments: &[&[u32]], results: &mut [u32]) -> bool {
    apply(arguments, results, |[a, b]| a * b + 0.0)
}

pub fn compare(chip: Chip, arguments: &[&[u32]], results: &mut [u32]) -> bool {
    chip == Chip::Wormhole && sub(chip, arguments, results)
}

pub fn mad(chip: Chip, arguments: &[&[u32]], results: &mut [u32]) -> bool {
    as_in_ieee(arguments, results) || by_integers(chip, arguments, results)
}

/// Where the addend is the larger term and little cancels, as in most steps of a polynomial, the
/// cut product keeps enough bits to round as a fused one does.
fn as_in_ieee(arguments: &[&[u32]], results: &mut [u32]) -> bool {
    let [a, b, c] = std::array::from_fn(|at| &arguments[at][..results.len()]);
    let mut applies = true;
    vectorised(
        #[inline(always)]
        || {
            // The first few lanes tell most columns that do not fit.
            for lanes in [0..results.len().min(16), results.len().min(16)..results.len()] {
                // Each of these is negative if a lane does not fit.
                let mut margins = 0;
                let operands =
                    a[lanes.clone()].iter().zip(&b[lanes.clone()]).zip(&c[lanes.clone()]);
                for (result, ((&a, &b), &c)) in results[lanes].iter_mut().zip(operands) {
                    let [x, y, z] = [a, b, c].map(f32::from_bits);
                    *result = x.mul_add(y, z).to_bits();
                    let [a, b, c] = [a, b, c].map(|it| ((it & EXPONENT) >> 23).cast_signed());
                    let rise =
                        (*result & 0x7fff_ffff).cast_signed().wrapping_sub(((c - 1) << 23) + 1);
                    margins |= (c + 127 - a - b) | (127 + 50 - a.max(b).max(c)) | (c - (127 - 40));
                    margins |= rise | ((3i32 << 23) - 2).wrapping_sub(rise);
                }
                applies = margins >= 0;
                if !applies {
                    break;
                }
            }
        },
    );
    applies
}

/// Both terms are scaled to the integers that the chip adds, in which an inexact one is odd.
fn by_integers(chip: Chip, arguments: &[&[u32]], results: &mut [u32]) -> bool {
    let (lost, negative_zero) = (if chip == Chip::Wormhole { 2 } else { 0 }, zero(chip).to_bits());
    apply(
        arguments,
        results,
        #[inline(always)]
        move |[a, b, c]| {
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
    fn a_fused_result_is_the_chips_wherever_it_is_taken() {
        let (mut stream, mut taken) = (1, 0);
        let mut draw = |exponent: u32| {
            stream = xorshift(stream);
            let kept =
                [0x807f_ffff, 0x8000_0007, 0x807f_ffff, 0x807f_0000][stream as usize >> 23 & 3];
            [stream & kept | exponent << 23]
        };
        for round in 0..2_000_000u32 {
            let (first, last) = (round % 256, round / 256 % 256);
            let second = (last + 127 + 2).saturating_sub(first + round / 65536).min(255);
            let (words, mut result) = ([first, second, last].map(&mut draw), [0]);
            if as_in_ieee(&words.each_ref().map(|it| &it[..]), &mut result) {
                let [a, b, c] = words.map(|it| f32::from_bits(it[0]));
                assert_eq!(
                    Chip::ALL.map(|it| crate::chip::mad(it, a, b, c).to_bits()),
                    [result[0]; 2],
                    "{a:e} * {b:e} + {c:e}"
                );
                taken += 1;
            }
        }
        assert!(taken > 100_000, "{taken}");
    }

    #[test]
    fn it_leaves_other_numbers_alone() {
        for other in [f32::NAN, f32::INFINITY, -1e30, 1e-30, 1e-40] {
            assert!(!mul(Chip::Wormhole, &[&[0, other.to_bits()], &[0, 0]], &mut [0, 0]));
        }
    }
}
