//! Formulas on many lanes at once, for kernels with the chip's arithmetic. Its multiply-add is too
//! long to compile into each of them, so every instruction is a call that loops over the lanes.

use crate::lane::Word;
use crate::{Call, Mode, Tile};
use std::marker::PhantomData;
use std::sync::OnceLock;

/// Enough to make a call cheap, and few enough that a formula's values stay in the cache.
const LANES: usize = 256;
const BF16_VALUES: usize = 1 << 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Wide<T> {
    pub(crate) words: [u32; LANES],
    ty: PhantomData<T>,
}

impl<T: Word> From<T> for Wide<T> {
    fn from(value: T) -> Self {
        Self { words: [value.store(); LANES], ty: PhantomData }
    }
}

impl<T> Wide<T> {
    #[inline]
    pub(crate) fn filled_by(fill: impl FnOnce(&mut [u32])) -> Self {
        let mut wide = Self { words: [0; LANES], ty: PhantomData };
        fill(&mut wide.words);
        wide
    }
}

/// One stretch of a call's tiles.
pub struct Lanes<'a> {
    inputs: &'a [&'a [u32]],
    params: &'a [u32],
}

impl Lanes<'_> {
    pub fn input(&self, at: usize) -> Wide<f32> {
        Wide::filled_by(|words| words.copy_from_slice(self.inputs[at]))
    }

    pub fn param<T: Word>(&self, at: usize) -> Wide<T> {
        T::load(self.params.get(at).copied().unwrap_or(0)).into()
    }
}

pub struct WideFormula {
    formula: fn(Mode, &Lanes) -> Wide<f32>,
    /// For each chip, in the exact mode and in the approximate one.
    tables: [[OnceLock<Table>; 2]; 2],
}

/// The bf16 result for each bf16, with the parameters of the first call.
struct Table {
    params: Vec<u32>,
    results: Vec<u16>,
}

impl WideFormula {
    /// `formula` gives a bf16 when DST has 16 bits.
    pub const fn new(formula: fn(Mode, &Lanes) -> Wide<f32>) -> Self {
        Self { formula, tables: [const { [OnceLock::new(), OnceLock::new()] }; 2] }
    }

    pub fn run(&self, Call { mode, inputs, params, .. }: Call, output: &mut Tile) {
        let is_bf16 = |tile: &Tile| tile.iter().fold(0, |all, word| all | word) & 0xffff == 0;
        match inputs {
            [input]
                if !mode.dst32
                    && is_bf16(input)
                    && let Some(table) = self.table(mode, params) =>
            {
                let table = &table[..BF16_VALUES];
                for (result, word) in output.iter_mut().zip(*input) {
                    *result = u32::from(table[(word >> 16) as usize]) << 16;
                }
            }
            _ => {
                self.compute(mode, &Vec::from_iter(inputs.iter().map(|it| &it[..])), params, output)
            }
        }
    }

    fn compute(&self, mode: Mode, inputs: &[&[u32]], params: &[u32], output: &mut [u32]) {
        for (index, results) in output.chunks_mut(LANES).enumerate() {
            let inputs = &Vec::from_iter(inputs.iter().map(|it| &it[index * LANES..][..LANES]));
            results.copy_from_slice(&(self.formula)(mode, &Lanes { inputs, params }).words);
        }
    }

    fn table(&self, mode: Mode, params: &[u32]) -> Option<&[u16]> {
        let table = self.tables[mode.chip as usize][usize::from(mode.approx)].get_or_init(|| {
            let every = Vec::from_iter((0..BF16_VALUES as u32).map(|half| half << 16));
            let mut results = vec![0; BF16_VALUES];
            self.compute(mode, &[&every], params, &mut results);
            let results = results.into_iter().map(|word| (word >> 16) as u16).collect();
            Table { params: params.to_vec(), results }
        });
        table.params.iter().eq(params).then_some(&table.results)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{State, TILE_ELEMENTS};

    #[test]
    fn a_table_serves_only_the_parameters_that_filled_it() {
        let (formula, mut output) =
            (WideFormula::new(|_, lanes| lanes.param(0)), [0; TILE_ELEMENTS]);
        for param in [1.0f32, 2.0, 1.0].map(f32::to_bits) {
            let (inputs, state) = (&[&[0; TILE_ELEMENTS]], &mut State::default());
            formula
                .run(Call { mode: Mode::default(), inputs, params: &[param], state }, &mut output);
            assert_eq!(output, [param; TILE_ELEMENTS]);
        }
    }
}
