//! Products of bf16 numbers so small that the CPU's instruction would take them for zero.

use super::kernel::{LANES, ROWS, Tile, Vector};
use crate::simd::vectorised;

/// The bits of 2^-56. Products of larger numbers are multiples of 2^-126, and so are their sums,
/// of which none is therefore subnormal.
const SMALLEST_SAFE: u16 = (127 - 56) << 7;

/// Whether a word holds a bf16 that is not zero, but could lead to a subnormal.
pub(super) fn is_among<'a>(lines: impl Iterator<Item = &'a [u32]>) -> bool {
    vectorised::<f32, _>(
        #[inline(always)]
        || {
            let mut least = u16::MAX;
            for line in lines {
                for bits in bytemuck::cast_slice::<u32, u16>(line) {
                    // Zero wraps to the top.
                    least = least.min((bits & 0x7fff).wrapping_sub(1));
                }
            }
            least < SMALLEST_SAFE - 1
        },
    )
}

/// As [`super::kernel::multiply`] on bf16, and in the instruction's order, but keeps subnormals.
pub(super) fn multiply(rows: &[&[u32]; ROWS], panel: &[Vector], tile: &mut Tile) {
    let (high, low) = (|word: u32| word & 0xffff_0000, |word: u32| word << 16);
    let product = |a, b| f32::from_bits(a) * f32::from_bits(b);
    *tile = Tile::default();
    vectorised::<f32, _>(
        #[inline(always)]
        || {
            for (row, sums) in rows.iter().zip(&mut tile.0) {
                for (&a, vectors) in row.iter().zip(panel.chunks(panel.len() / row.len())) {
                    for (sums, vector) in sums.as_chunks_mut::<LANES>().0.iter_mut().zip(vectors) {
                        for (sum, &b) in sums.iter_mut().zip(&vector.0) {
                            *sum = *sum + product(high(a), high(b)) + product(low(a), low(b));
                        }
                    }
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(low: f32, high: f32) -> u32 {
        low.to_bits() >> 16 | high.to_bits() & 0xffff_0000
    }

    #[test]
    fn only_small_numbers_other_than_zero_are_found() {
        let finds = |x: f32| is_among([&[word(1.0, 0.0)][..], &[word(-0.0, x)]].into_iter());
        let edge = 2f32.powi(-56);
        assert_eq!([0.0, edge, -edge, f32::NAN].map(finds), [false; 4]);
        assert_eq!([edge * 0.99, -edge / 2.0, f32::MIN_POSITIVE / 4.0].map(finds), [true; 3]);
    }

    #[test]
    fn subnormal_operands_and_sums_are_kept() {
        let small = f32::MIN_POSITIVE / 4.0;
        let row = [word(small, 0.0), word(0.0, 2.0 * small)];
        let vector = |low, high| Vector([word(low, high); LANES]);
        let panel = [vector(1.0, 7.0), vector(1024.0, 7.0), vector(7.0, 0.5), vector(7.0, 0.0)];
        let mut tile = Tile::default();
        multiply(&[&row; ROWS], &panel, &mut tile);
        for sums in tile.0 {
            assert_eq!([sums[0], sums[LANES], sums[2 * LANES]], [2.0 * small, 1024.0 * small, 0.0]);
        }
    }
}
