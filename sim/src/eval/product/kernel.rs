//! The AVX-512 instructions of a product.

use super::WIDEST;
use std::arch::x86_64::*;
use std::mem::transmute;

pub(super) const LANES: usize = 16;
/// Six rows of four vectors take 24 of the 32 registers.
pub(super) const ROWS: usize = 6;

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct Vector(pub [u32; LANES]);

impl Vector {
    pub fn words(vectors: &[Self]) -> &[u32] {
        // SAFETY: a vector is its words, with no padding.
        unsafe { std::slice::from_raw_parts(vectors.as_ptr().cast(), vectors.len() * LANES) }
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Tile(pub [[f32; WIDEST]; ROWS]);

impl Default for Tile {
    fn default() -> Self {
        Self([[0.0; WIDEST]; ROWS])
    }
}

impl Tile {
    pub fn add(&mut self, other: &Self) {
        crate::simd::zip::<f32, _, _>(self.0.as_flattened_mut(), other.0.as_flattened(), |a, b| {
            a + b
        });
    }
}

/// An f32, or the bits of a bf16.
pub(super) trait Element: bytemuck::Pod {
    const PER_WORD: usize = 4 / size_of::<Self>();

    fn is_supported() -> bool;

    /// The word of this element and, if it holds two, the next.
    fn word(self, next: Self) -> u32;

    /// # Safety
    /// The CPU is supported, and `panel` has `VECTORS` vectors for each word of each row.
    unsafe fn multiply<const VECTORS: usize>(
        rows: &[&[u32]; ROWS],
        panel: &[Vector],
        tile: &mut Tile,
    );
}

macro_rules! multiply {
    ($features:literal, $vector:ty, |$sum:ident, $a:ident, $b:ident| $step:expr) => {
        #[target_feature(enable = $features)]
        unsafe fn multiply<const VECTORS: usize>(
            rows: &[&[u32]; ROWS],
            panel: &[Vector],
            tile: &mut Tile,
        ) {
            let mut sums = [[_mm512_setzero_ps(); VECTORS]; ROWS];
            // SAFETY: the caller vouches for the lengths, and any bits are a valid vector.
            unsafe {
                for (at, vectors) in panel.as_chunks::<VECTORS>().0.iter().enumerate() {
                    for row in 0..ROWS {
                        let word = _mm512_set1_epi32(*rows[row].as_ptr().add(at) as i32);
                        let $a = transmute::<__m512i, $vector>(word);
                        for vector in 0..VECTORS {
                            let $b = transmute::<Vector, $vector>(vectors[vector]);
                            let $sum = sums[row][vector];
                            sums[row][vector] = $step;
                        }
                    }
                }
                for row in 0..ROWS {
                    for vector in 0..VECTORS {
                        _mm512_storeu_ps(
                            tile.0[row][vector * LANES..].as_mut_ptr(),
                            sums[row][vector],
                        );
                    }
                }
            }
        }
    };
}

impl Element for f32 {
    fn is_supported() -> bool {
        is_x86_feature_detected!("avx512f")
    }

    fn word(self, _: Self) -> u32 {
        self.to_bits()
    }

    multiply!("avx512f", __m512, |sum, a, b| _mm512_fmadd_ps(a, b, sum));
}

/// The instruction sums in f32, and takes subnormals for zero: see [`super::tiny`].
impl Element for u16 {
    fn is_supported() -> bool {
        f32::is_supported() && is_x86_feature_detected!("avx512bf16")
    }

    fn word(self, next: Self) -> u32 {
        u32::from(self) | u32::from(next) << 16
    }

    multiply!("avx512f,avx512bf16", __m512bh, |sum, a, b| _mm512_dpbf16_ps(sum, a, b));
}

/// Sets `tile` to the products of `rows` with the lanes of `panel`, of one to four vectors a word.
pub(super) fn multiply<E: Element>(rows: &[&[u32]; ROWS], panel: &[Vector], tile: &mut Tile) {
    let words = rows[0].len();
    assert!(E::is_supported() && rows.iter().all(|row| row.len() == words));
    // SAFETY: the assertion and each guard check what the call needs.
    unsafe {
        match panel.len() {
            length if length == words => E::multiply::<1>(rows, panel, tile),
            length if length == 2 * words => E::multiply::<2>(rows, panel, tile),
            length if length == 3 * words => E::multiply::<3>(rows, panel, tile),
            length => {
                assert!(length == 4 * words);
                E::multiply::<4>(rows, panel, tile);
            }
        }
    }
}

/// Makes word `at` of each of `rows` the vector `out[at * step]`.
pub(super) fn transpose(rows: &[&[u32]; LANES], out: &mut [Vector], step: usize) {
    #[target_feature(enable = "avx512f")]
    fn blocks(rows: &[&[u32]; LANES], out: &mut [Vector], step: usize) {
        let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
        for start in (0..rows[0].len()).step_by(LANES) {
            let count = LANES.min(rows[0].len() - start);
            let mut block = [_mm512_setzero_si512(); LANES];
            for (vector, row) in block.iter_mut().zip(rows) {
                let words = row[start..start + count].as_ptr().cast();
                // SAFETY: the mask reads only the `count` words of that slice.
                *vector = unsafe { _mm512_maskz_loadu_epi32(u16::MAX >> (LANES - count), words) };
            }
            // Four perfect shuffles.
            for _ in 0..4 {
                let before = block;
                for at in 0..LANES / 2 {
                    block[2 * at] = _mm512_permutex2var_epi32(before[at], low, before[at + 8]);
                    block[2 * at + 1] = _mm512_permutex2var_epi32(before[at], high, before[at + 8]);
                }
            }
            for (at, &vector) in block[..count].iter().enumerate() {
                // SAFETY: both types are 64 plain bytes.
                out[(start + at) * step] = unsafe { transmute::<__m512i, Vector>(vector) };
            }
        }
    }
    assert!(f32::is_supported());
    // SAFETY: the CPU has the feature that the function enables.
    unsafe { blocks(rows, out, step) }
}
