use crate::tensor::BLOCK;
use crate::{Tensor, lane};
use ir::{DType, Result};

/// SplitMix64. Each element's value depends on its position alone, so threads cannot change it.
fn mix(state: u64) -> u64 {
    let x = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ x >> 31
}

/// A tensor of values uniform in `low..high`, the same for the same seed on every machine.
pub fn seeded(shape: &[usize], dtype: DType, (low, high): (f64, f64), seed: u64) -> Result<Tensor> {
    let stream = mix(seed.wrapping_add(1));
    Tensor::build_in_blocks(shape, dtype, BLOCK, &|range, bytes| {
        let values = range.map(|position| {
            let bits =
                mix(stream.wrapping_add((position as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)));
            // 24 bits, so that an f32 holds the fraction and stays below 1.
            let value = low + (high - low) * f64::from((bits >> 40) as u32) / f64::from(1 << 24);
            if dtype.is_float() { value } else { value.floor() }
        });
        lane::store(&values.collect::<Vec<_>>(), dtype, bytes);
        Ok(())
    })
}
