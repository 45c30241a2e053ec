use crate::tensor::BLOCK;
use crate::{Tensor, lane};
use ir::{DType, Result};

/// SplitMix64. Each element's value depends on its position alone, so threads cannot change it.
fn mix(state: u64) -> u64 {
    let x = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ x >> 31
}

/// The generator's state for the first element.
pub fn random_stream(seed: u64) -> u64 {
    mix(seed.wrapping_add(1))
}

/// The seed behind a formula's `random`. It is none that a made-up input has, or a mask would
/// depend on the very values that it is applied to.
pub fn formula_seed(seed: u32) -> u64 {
    1 << 62 | u64::from(seed)
}

/// A tensor of values uniform in `low..high`, the same for the same seed on every machine.
pub fn seeded(shape: &[usize], dtype: DType, (low, high): (f64, f64), seed: u64) -> Result<Tensor> {
    let stream = random_stream(seed);
    let draw =
        |at: usize| mix(stream.wrapping_add((at as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)));
    Tensor::build_in_blocks(shape, dtype, BLOCK, &|range, bytes| {
        if dtype.is_float() && dtype.bits() == 16 {
            // Weights are most of what is drawn, and one draw has the digits for four of them.
            let mut fractions = [0u64; BLOCK / 4];
            let draws = fractions.iter_mut().zip(range.start / 4..range.end.div_ceil(4));
            draws.for_each(|(fractions, at)| *fractions = draw(at));
            let (low, step) = (low as f32, (high - low) as f32 / 65536.0);
            let fractions = &bytemuck::cast_slice::<u64, u16>(&fractions)[..range.len()];
            let values = fractions.iter().map(|&fraction| low + step * f32::from(fraction));
            lane::store(&values.collect::<Vec<_>>(), dtype, bytes);
        } else {
            // 24 bits, so that an f32 holds the fraction and stays below 1.
            let step = (high - low) / f64::from(1 << 24);
            let mut values: Vec<_> =
                range.map(|at| low + step * f64::from((draw(at) >> 40) as i32)).collect();
            if !dtype.is_float() {
                values.iter_mut().for_each(|value| *value = value.floor());
            }
            lane::store(&values, dtype, bytes);
        }
        Ok(())
    })
}
