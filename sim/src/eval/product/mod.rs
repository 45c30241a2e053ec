//! Products of two f32 or two bf16 operands with AVX-512, read straight from any view.
//!
//! One operand gives *rows*, whose words are broadcast from where they lie. The other is packed
//! into panels of *lanes*, which stay in the L2 cache. A word is one f32, or two bf16.

mod kernel;
mod operand;
mod tiny;

use crate::Tensor;
use crate::lane::to_bf16;
use ir::DType;
use kernel::{Element, LANES, ROWS, Tile, Vector};
use operand::{Operand, Steps};
use rayon::prelude::*;
use std::ops::Range;

/// The most words that are summed in one go.
const DEPTH: usize = 2048;
/// The words of the panels that one task packs.
const PACKED_WORDS: usize = 128 << 10;
/// A task takes at least about this many rows, to pay for its packing.
const FEWEST_ROWS: usize = 512;
const WIDEST: usize = 4 * LANES;

pub(super) struct Product {
    rows: Operand,
    lanes: Operand,
    /// Whether `rows` is the right operand, so that a tile is the transpose of its place.
    swapped: bool,
    dtype: DType,
}

/// One block of the result.
struct Task<'a> {
    batch: usize,
    rows: Range<usize>,
    lanes: Range<usize>,
    /// The block's part of each line of the result.
    out: Vec<&'a mut [u8]>,
}

/// `0..size` in even pieces of at most about `most`, which start at multiples of `unit`.
fn pieces(size: usize, most: usize, unit: usize) -> Vec<Range<usize>> {
    let step = size.div_ceil(size.div_ceil(most)).next_multiple_of(unit);
    (0..size).step_by(step).map(|start| start..size.min(start + step)).collect()
}

impl Product {
    /// `None` for other dtypes, for an empty operand, and on a CPU without the instructions.
    pub fn new(
        operands: [&Tensor; 2],
        batch: &[Vec<usize>; 2],
        contracted: &[Vec<usize>; 2],
    ) -> Option<Self> {
        let dtype = match operands.map(Tensor::dtype) {
            [DType::F32, DType::F32] if f32::is_supported() => DType::F32,
            [DType::Bf16, DType::Bf16] if u16::is_supported() => DType::Bf16,
            _ => return None,
        };
        if operands.iter().any(|x| x.volume() == 0) {
            return None;
        }
        let [a, b] =
            [0, 1].map(|side| Operand::new(operands[side], &batch[side], &contracted[side]));
        // Few rows times a large weight: packing the weight would cost as much as using it.
        let swapped =
            (LANES / 2..=WIDEST).contains(&a.free()) && b.free() > WIDEST && b.has_dense_rows();
        // Each block of rows packs the lanes anew.
        let gathered = (a.free() > FEWEST_ROWS)
            .then(|| Operand::gathered(operands[1], &batch[1], &contracted[1]));
        let (rows, lanes) = if swapped { (b, a) } else { (a, gathered.flatten().unwrap_or(b)) };
        Some(Self { rows, lanes, swapped, dtype })
    }

    /// Fills `out` with the row-major result, as f32 or bf16.
    pub fn write(&self, out: &mut [u8], dtype: DType) {
        self.tasks(out, dtype.bytes()).into_par_iter().for_each(|task| match self.dtype {
            DType::F32 => self.run::<f32>(task, dtype),
            _ => self.run::<u16>(task, dtype),
        });
    }

    fn tasks<'a>(&self, out: &'a mut [u8], width: usize) -> Vec<Task<'a>> {
        let (rows, lanes) = (self.rows.free(), self.lanes.free());
        let words = (self.rows.inner() * self.dtype.bytes()).div_ceil(4).min(DEPTH);
        // Enough tasks to keep the threads even.
        let wanted = (8 * rayon::current_num_threads()).div_ceil(self.rows.batches());
        let most_lanes =
            (PACKED_WORDS / words).min(lanes.div_ceil(wanted.div_ceil(rows.div_ceil(FEWEST_ROWS))));
        let lanes = pieces(lanes, (most_lanes / WIDEST).max(1) * WIDEST, WIDEST);
        let rows =
            pieces(rows, (rows * lanes.len() / wanted).clamp(FEWEST_ROWS, 4 * FEWEST_ROWS), ROWS);

        let (down, across) = if self.swapped { (&lanes, &rows) } else { (&rows, &lanes) };
        let mut lines = out.chunks_mut(across[across.len() - 1].end * width);
        let mut tasks = Vec::new();
        for (batch, down) in (0..self.rows.batches()).flat_map(|b| down.iter().map(move |d| (b, d)))
        {
            let first = tasks.len();
            tasks.extend(across.iter().map(|across| {
                let (rows, lanes) = if self.swapped { (across, down) } else { (down, across) };
                Task {
                    batch,
                    rows: rows.clone(),
                    lanes: lanes.clone(),
                    out: Vec::with_capacity(down.len()),
                }
            }));
            for line in lines.by_ref().take(down.len()) {
                let parts = line.chunks_mut(across[0].len() * width);
                tasks[first..].iter_mut().zip(parts).for_each(|(task, part)| task.out.push(part));
            }
        }
        tasks
    }

    fn run<E: Element>(&self, mut task: Task, dtype: DType) {
        let row_starts = self.rows.starts(task.batch, task.rows.clone());
        let lane_starts = self.lanes.starts(task.batch, task.lanes.clone());
        let depths = pieces(self.rows.inner(), DEPTH * E::PER_WORD, 2 * LANES);
        let (mut partial, mut tile) = (Vec::<Tile>::new(), Tile::default());
        let (mut panels, mut copies) = (Vec::<Vector>::new(), Vec::new());
        for (round, depth) in depths.iter().enumerate() {
            let words = depth.len().div_ceil(E::PER_WORD);
            let steps = Steps::new(&self.rows, depth.clone());
            self.lanes.pack::<E>(&lane_starts, depth.clone(), &mut panels);
            let is_bf16 = self.dtype == DType::Bf16;
            let has_tiny_lanes = is_bf16 && tiny::is_among([Vector::words(&panels)].into_iter());
            let mut tile_number = 0;
            for (down, starts) in row_starts.chunks(ROWS).enumerate() {
                let rows = self.rows.rows::<E, ROWS>(starts, &steps, &mut copies);
                let has_tiny = has_tiny_lanes || is_bf16 && tiny::is_among(rows.into_iter());
                let multiply = if has_tiny { tiny::multiply } else { kernel::multiply::<E> };
                for (across, panel) in panels.chunks(words * WIDEST / LANES).enumerate() {
                    multiply(&rows, panel, &mut tile);
                    if round > 0 {
                        tile.add(&partial[tile_number]);
                    }
                    if round + 1 == depths.len() {
                        let size = [starts.len(), WIDEST.min(lane_starts.len() - across * WIDEST)];
                        self.store(
                            &tile,
                            [down * ROWS, across * WIDEST],
                            size,
                            &mut task.out,
                            dtype,
                        );
                    } else if round == 0 {
                        partial.push(tile);
                    } else {
                        partial[tile_number] = tile;
                    }
                    tile_number += 1;
                }
            }
        }
    }

    fn store(
        &self,
        tile: &Tile,
        [row, lane]: [usize; 2],
        [rows, lanes]: [usize; 2],
        out: &mut [&mut [u8]],
        dtype: DType,
    ) {
        #[inline(always)]
        fn put(line: &mut [u8], at: usize, values: &[f32], dtype: DType) {
            if dtype == DType::F32 {
                return bytemuck::cast_slice_mut(line)[at..][..values.len()]
                    .copy_from_slice(values);
            }
            for (to, &value) in bytemuck::cast_slice_mut(line)[at..].iter_mut().zip(values) {
                *to = to_bf16(value);
            }
        }
        crate::simd::vectorised::<f32, _>(
            #[inline(always)]
            || {
                if self.swapped {
                    for (at, line) in out[lane..][..lanes].iter_mut().enumerate() {
                        put(line, row, &tile.0.each_ref().map(|sums| sums[at])[..rows], dtype);
                    }
                } else {
                    for (line, sums) in out[row..][..rows].iter_mut().zip(&tile.0) {
                        put(line, lane, &sums[..lanes], dtype);
                    }
                }
            },
        );
    }
}
