//! An operand as matrices, and its elements in the two forms that the kernel reads.

use super::WIDEST;
use super::kernel::{self, Element, LANES, Vector};
use crate::Tensor;
use crate::eval::{contract::free_axes, order::inverse};
use std::ops::Range;

/// The most elements that are copied to make packing cheaper.
const MAX_GATHERED: usize = 1 << 24;

/// Three views of one tensor, each along one group of its axes from the first element.
pub(super) struct Operand {
    batch: Tensor,
    free: Tensor,
    inner: Tensor,
}

/// The way through part of the summed axes: each run's distance from the row's start, and its length.
pub(super) struct Steps {
    runs: Vec<(isize, usize)>,
    stride: isize,
    length: usize,
}

fn last_stride(view: &Tensor) -> isize {
    view.strides()[view.strides().len() - 1]
}

impl Steps {
    pub fn new(operand: &Operand, range: Range<usize>) -> Self {
        let (mut runs, length, inner) = (Vec::new(), range.len(), &operand.inner);
        inner.for_each_run(range, &mut |start, length| {
            runs.push((start as isize - inner.offset(), length));
        });
        Self { runs, stride: last_stride(inner), length }
    }
}

impl Operand {
    pub fn new(x: &Tensor, batch: &[usize], contracted: &[usize]) -> Self {
        let free = free_axes(x, batch, contracted);
        let [batch, free, inner] =
            [batch, &free, contracted].map(|axes| x.permute(axes).coalesced());
        Self { batch, free, inner }
    }

    pub fn batches(&self) -> usize {
        self.batch.volume()
    }

    pub fn free(&self) -> usize {
        self.free.volume()
    }

    pub fn inner(&self) -> usize {
        self.inner.volume()
    }

    pub fn has_dense_rows(&self) -> bool {
        self.inner.strides() == [1]
    }

    /// The same matrices in a dense copy, if packing them would pick out elements one by one.
    pub fn gathered(x: &Tensor, batch: &[usize], contracted: &[usize]) -> Option<Self> {
        let own = Self::new(x, batch, contracted);
        if last_stride(&own.inner) == 1 || last_stride(&own.free) == 1 || x.volume() > MAX_GATHERED
        {
            return None;
        }
        let order = [batch, &free_axes(x, batch, contracted), contracted].concat();
        Some(Self::new(
            &x.permute(&order).dense().ok()?.permute(&inverse(&order)),
            batch,
            contracted,
        ))
    }

    /// Where in storage each of these rows starts.
    pub fn starts(&self, batch: usize, rows: Range<usize>) -> Vec<isize> {
        let (mut starts, mut shift) = (Vec::with_capacity(rows.len()), 0);
        self.batch.for_each_run(batch..batch + 1, &mut |start, _| {
            shift = start as isize - self.batch.offset()
        });
        let stride = last_stride(&self.free);
        self.free.for_each_run(rows, &mut |start, length| {
            starts.extend((0..length as isize).map(|at| start as isize + shift + at * stride));
        });
        starts
    }

    /// The words of the rows at `starts`, in place or else in `copies`. The last row fills up to `N`.
    pub fn rows<'a, E: Element, const N: usize>(
        &'a self,
        starts: &[isize],
        steps: &Steps,
        copies: &'a mut Vec<u32>,
    ) -> [&'a [u32]; N] {
        let (storage, words) = (self.inner.storage::<E>(), steps.length.div_ceil(E::PER_WORD));
        let row = |at: usize| at.min(starts.len() - 1);
        if let (&[(shift, length)], 1) = (&steps.runs[..], steps.stride)
            && length.is_multiple_of(E::PER_WORD)
            && starts.iter().all(|start| ((start + shift) as usize).is_multiple_of(E::PER_WORD))
        {
            let elements = |at| &storage[(starts[row(at)] + shift) as usize..][..length];
            return std::array::from_fn(|at| bytemuck::cast_slice(elements(at)));
        }
        copies.resize(N * words, 0);
        for (copy, start) in copies.chunks_mut(words).zip(starts) {
            let mut rest = bytemuck::cast_slice_mut::<u32, E>(copy);
            for &(shift, length) in &steps.runs {
                let (run, first);
                ((run, rest), first) = (rest.split_at_mut(length), start + shift);
                match steps.stride {
                    1 => run.copy_from_slice(&storage[first as usize..][..length]),
                    stride => (0..)
                        .zip(run)
                        .for_each(|(at, to)| *to = storage[(first + at * stride) as usize]),
                }
            }
            rest.fill(E::zeroed());
        }
        std::array::from_fn(|at| &copies[row(at) * words..][..words])
    }

    /// Packs the rows at `starts` as the lanes of panels, each `WIDEST` wide but the last.
    pub fn pack<E: Element>(
        &self,
        starts: &[isize],
        range: Range<usize>,
        panels: &mut Vec<Vector>,
    ) {
        let (steps, mut copies) = (Steps::new(self, range), Vec::new());
        let words = steps.length.div_ceil(E::PER_WORD);
        panels.resize(starts.len().div_ceil(LANES) * words, Vector::default());
        for (starts, panel) in starts.chunks(WIDEST).zip(panels.chunks_mut(words * WIDEST / LANES))
        {
            let vectors = starts.len().div_ceil(LANES);
            if starts.len() > 1 && starts.windows(2).all(|pair| pair[1] == pair[0] + 1) {
                self.interleave::<E>(starts, &steps, panel);
                continue;
            }
            for (at, starts) in starts.chunks(LANES).enumerate() {
                kernel::transpose(
                    &self.rows::<E, LANES>(starts, &steps, &mut copies),
                    &mut panel[at..],
                    vectors,
                );
            }
        }
    }

    /// Packs one panel whose lanes lie side by side in storage.
    fn interleave<E: Element>(&self, starts: &[isize], steps: &Steps, panel: &mut [Vector]) {
        let (storage, zeros) = (self.inner.storage::<E>(), [E::zeroed(); WIDEST]);
        let shifts = steps.runs.iter().flat_map(|&(shift, length)| {
            (0..length as isize).map(move |at| shift + at * steps.stride)
        });
        let mut lines =
            shifts.map(|shift| &storage[(starts[0] + shift) as usize..][..starts.len()]);
        for vectors in panel.chunks_mut(starts.len().div_ceil(LANES)) {
            let first = lines.next().unwrap_or(&zeros);
            let second = if E::PER_WORD == 2 { lines.next().unwrap_or(&zeros) } else { first };
            let (whole, rest) = first.as_chunks::<LANES>();
            for ((vector, first), second) in
                vectors.iter_mut().zip(whole).zip(second.as_chunks::<LANES>().0)
            {
                vector.0 = std::array::from_fn(|at| first[at].word(second[at]));
            }
            for at in first.len() - rest.len()..first.len() {
                vectors[at / LANES].0[at % LANES] = first[at].word(second[at]);
            }
        }
    }
}
