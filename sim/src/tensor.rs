//! Tensors of real values. Views share their storage.

use crate::lane::{self, Lane};
use crate::simd;
use crate::storage::Storage;
use ir::{DType, Elements, Number, Result, ensure, error};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// Elements handled at a time: enough to spread the bookkeeping, few enough to stay in cache.
pub(crate) const BLOCK: usize = 4096;

type Fill<'a> = dyn Fn(Range<usize>, &mut [u8]) -> Result<()> + Sync + 'a;

#[derive(Clone, Debug)]
pub struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    strides: Vec<isize>,
    offset: isize,
    words: Arc<Storage>,
}

/// Runs `$body` with `$word` as the unsigned integer as wide as `$dtype`.
macro_rules! by_width {
    ($dtype:expr, $word:ident => $body:expr) => {
        match $dtype.bytes() {
            1 => by_width!(u8 as $word => $body),
            2 => by_width!(u16 as $word => $body),
            4 => by_width!(u32 as $word => $body),
            _ => by_width!(u64 as $word => $body),
        }
    };
    ($ty:ty as $word:ident => $body:expr) => {{
        type $word = $ty;
        $body
    }};
}
pub(crate) use by_width;

fn row_major_strides(shape: &[usize]) -> Vec<isize> {
    let mut strides = vec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis] as isize;
    }
    strides
}

impl Tensor {
    /// A new tensor whose bytes `fill` must all write, in row-major order.
    pub fn build(
        shape: &[usize],
        dtype: DType,
        fill: &mut dyn FnMut(&mut [u8]) -> Result<()>,
    ) -> Result<Self> {
        let bytes = ir::checked_volume(shape)? * dtype.bytes();
        let mut words = Storage::new(bytes).map_err(|cause| {
            error!("has no memory for a {dtype} tensor of shape {shape:?}: {cause}")
        })?;
        fill(&mut bytemuck::cast_slice_mut(words.words_mut())[..bytes])?;
        let strides = row_major_strides(shape);
        Ok(Self { dtype, shape: shape.to_vec(), strides, offset: 0, words: Arc::new(words) })
    }

    /// A new tensor, made on all threads. `fill` gets a range of elements and their bytes.
    pub(crate) fn build_in_blocks(
        shape: &[usize],
        dtype: DType,
        block: usize,
        fill: &Fill,
    ) -> Result<Self> {
        let (block, width) = (block.max(1), dtype.bytes());
        Self::build(shape, dtype, &mut |bytes| {
            // The first failure in element order, so that a message does not depend on timing.
            let failure =
                bytes.par_chunks_mut(block * width).enumerate().find_map_first(|(index, chunk)| {
                    fill(index * block..index * block + chunk.len() / width, chunk).err()
                });
            failure.map_or(Ok(()), Err)
        })
    }

    /// From little-endian bytes in row-major order.
    pub fn from_bytes(shape: &[usize], dtype: DType, source: &[u8]) -> Result<Self> {
        let needed = ir::checked_volume(shape)? * dtype.bytes();
        ensure!(
            source.len() == needed,
            "expected {needed} bytes of data, but found {}",
            source.len()
        );
        Self::build(shape, dtype, &mut |bytes| {
            bytes.copy_from_slice(source);
            Ok(())
        })
    }

    pub fn from_values(shape: &[usize], dtype: DType, values: &[Number]) -> Result<Self> {
        Self::from_elements(&Elements::new(shape.to_vec(), dtype, values)?)
    }

    pub fn from_elements(elements: &Elements) -> Result<Self> {
        elements.check_has_values()?;
        let stored_shape = if elements.splat().is_some() { &[] } else { elements.shape() };
        Ok(Self::from_bytes(stored_shape, elements.dtype(), elements.bytes())?
            .expand(elements.shape()))
    }

    pub fn full(shape: &[usize], dtype: DType, value: Number) -> Result<Self> {
        let bytes = dtype.encode(value).to_le_bytes();
        Ok(Self::from_bytes(&[], dtype, &bytes[..dtype.bytes()])?.expand(shape))
    }

    /// Tensors of one shape and dtype, along a new first axis.
    pub fn stack(parts: &[Self]) -> Result<Self> {
        let first = parts.first().ok_or_else(|| error!("there is nothing to stack"))?;
        let alike = parts.iter().all(|part| part.shape == first.shape && part.dtype == first.dtype);
        ensure!(alike, "only tensors of one shape and dtype can be stacked");
        let shape = [&[parts.len()], first.shape()].concat();
        Self::build_in_blocks(&shape, first.dtype, first.volume(), &|range, bytes| {
            parts[range.start / range.len()].coalesced().copy_range(0..range.len(), bytes);
            Ok(())
        })
    }

    /// The tensors along the first axis.
    pub fn unstack(&self) -> Vec<Self> {
        let (count, stride) = self.axes().next().unwrap_or((0, 0));
        (0..count as isize).map(|index| self.view(self.axes().skip(1), index * stride)).collect()
    }

    /// Whether both are one view of one storage, as a tensor and its clone are.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.words, &other.words)
            && (self.dtype, self.offset) == (other.dtype, other.offset)
            && self.axes().eq(other.axes())
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn volume(&self) -> usize {
        self.shape.iter().product()
    }

    /// Every element in row-major order.
    pub fn values(&self) -> Result<Vec<Number>> {
        let elements = Elements::from_bytes(self.shape.clone(), self.dtype, &self.to_bytes()?)?;
        Ok(elements.values().collect())
    }

    /// Little-endian bytes in row-major order.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let dense = self.dense()?;
        let start = dense.offset as usize * self.dtype.bytes();
        Ok(dense.storage::<u8>()[start..start + self.volume() * self.dtype.bytes()].to_vec())
    }

    /// The same values in `dtype`: floats round to nearest, and integers wrap.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        if self.dtype.same_values(dtype) {
            return Ok(self.reinterpret(dtype));
        }
        crate::eval::cast(self, dtype)
    }

    pub(crate) fn reinterpret(&self, dtype: DType) -> Self {
        Self { dtype, ..self.clone() }
    }

    pub(crate) fn storage<T: bytemuck::Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self.words.words())
    }

    pub(crate) fn strides(&self) -> &[isize] {
        &self.strides
    }

    pub(crate) fn offset(&self) -> isize {
        self.offset
    }

    /// Whether the elements along `axis` are not all one stored value.
    pub(crate) fn varies_along(&self, axis: usize) -> bool {
        self.shape[axis] != 1 && self.strides[axis] != 0
    }

    fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    fn view(&self, axes: impl IntoIterator<Item = (usize, isize)>, shift: isize) -> Self {
        let (shape, strides): (Vec<usize>, _) = axes.into_iter().unzip();
        let offset = if shape.contains(&0) { 0 } else { self.offset + shift };
        Self { dtype: self.dtype, shape, strides, offset, words: self.words.clone() }
    }

    /// The same elements in the same order, over as few axes as possible, and at least one.
    pub(crate) fn coalesced(&self) -> Self {
        let mut axes = vec![];
        for (size, stride) in self.axes().filter(|&(size, _)| size != 1) {
            match axes.last_mut() {
                Some((outer, outer_stride)) if *outer_stride == stride * size as isize => {
                    (*outer, *outer_stride) = (*outer * size, stride);
                }
                _ => axes.push((size, stride)),
            }
        }
        self.view(if axes.is_empty() { vec![(1, 1)] } else { axes }, 0)
    }

    /// The same values, stored in row-major order.
    pub(crate) fn dense(&self) -> Result<Self> {
        let source = self.coalesced();
        if source.strides == [1] {
            return Ok(self.clone());
        }
        Self::build_in_blocks(&self.shape, self.dtype, 4 * BLOCK, &|range, bytes| {
            source.copy_range(range, bytes);
            Ok(())
        })
    }

    pub(crate) fn copy_range(&self, range: Range<usize>, bytes: &mut [u8]) {
        by_width!(self.dtype, Word => {
            self.gather(range, bytemuck::cast_slice_mut(bytes), |word: Word| word)
        });
    }

    /// Hints that the elements at `range` of a coalesced tensor come next.
    pub(crate) fn prefetch(&self, range: Range<usize>) {
        if self.strides == [1] {
            let byte =
                |at: usize| (self.offset as usize + at.min(self.shape[0])) * self.dtype.bytes();
            simd::prefetch(&self.storage()[byte(range.start)..byte(range.end)]);
        }
    }

    /// The elements at `range` of the row-major order.
    pub(crate) fn load<L: Lane>(&self, range: Range<usize>) -> Vec<L> {
        let mut values = vec![L::default(); range.len()];
        lane::load(self, range, &mut values);
        values
    }

    pub(crate) fn gather<S: bytemuck::Pod, T: Copy>(
        &self,
        range: Range<usize>,
        mut out: &mut [T],
        convert: impl Fn(S) -> T,
    ) {
        let storage = self.storage::<S>();
        let stride = self.strides.last().copied().unwrap_or(0);
        self.for_each_run(range, &mut |start, length| {
            let run;
            (run, out) = std::mem::take(&mut out).split_at_mut(length);
            match stride {
                0 => run.fill(convert(storage[start])),
                1 => simd::zip::<T, _, _>(run, &storage[start..], |_, from| convert(from)),
                _ => (0..).zip(run).for_each(|(step, to)| {
                    *to = convert(storage[start.wrapping_add_signed(step * stride)]);
                }),
            }
        });
    }

    /// Splits `range` into runs along the last axis: where each starts in storage, and its length.
    pub(crate) fn for_each_run(&self, range: Range<usize>, visit: &mut dyn FnMut(usize, usize)) {
        if range.is_empty() {
            return;
        }
        let Some(last) = self.shape.len().checked_sub(1) else {
            return visit(self.offset as usize, 1);
        };
        let (mut index, mut rest, mut at) = ([0; ir::MAX_RANK], range.start, self.offset);
        for axis in (0..=last).rev() {
            (rest, index[axis]) = (rest / self.shape[axis], rest % self.shape[axis]);
            at += index[axis] as isize * self.strides[axis];
        }
        let mut remaining = range.len();
        while remaining > 0 {
            let length = remaining.min(self.shape[last] - index[last]);
            visit(at as usize, length);
            remaining -= length;
            at -= std::mem::take(&mut index[last]) as isize * self.strides[last];
            for axis in (0..last).rev() {
                index[axis] += 1;
                at += self.strides[axis];
                if index[axis] < self.shape[axis] {
                    break;
                }
                at -= std::mem::take(&mut index[axis]) as isize * self.strides[axis];
            }
        }
    }

    /// A view where the strides allow one, and a copy otherwise.
    pub(crate) fn reshape(&self, shape: &[usize]) -> Result<Self> {
        if self.volume() == 0 {
            return Ok(self.view(shape.iter().map(|&size| (size, 0)), 0));
        }
        let source = self.coalesced();
        let mut runs = source.axes().rev();
        let (mut left, mut stride) = (1, 0);
        let mut axes = Vec::with_capacity(shape.len());
        for &size in shape.iter().rev() {
            if left == 1 && size != 1 {
                (left, stride) = runs.next().unwrap_or((size, 0));
            }
            if left % size != 0 {
                return self.dense()?.reshape(shape);
            }
            axes.push((size, stride));
            (left, stride) = (left / size, stride * size as isize);
        }
        Ok(self.view(axes.into_iter().rev(), 0))
    }

    /// A view of these axes, in this order.
    pub fn permute(&self, order: &[usize]) -> Self {
        self.view(order.iter().map(|&axis| (self.shape[axis], self.strides[axis])), 0)
    }

    pub(crate) fn expand(&self, shape: &[usize]) -> Self {
        let added = std::iter::repeat_n((1, 0), shape.len() - self.shape.len());
        let axes = shape.iter().zip(added.chain(self.axes()));
        self.view(
            axes.map(|(&size, (own, stride))| (size, if own == size { stride } else { 0 })),
            0,
        )
    }

    /// `length` elements along `axis`, from `start`, `step` apart.
    pub(crate) fn slice(&self, axis: usize, start: usize, length: usize, step: isize) -> Self {
        let mut axes: Vec<_> = self.axes().collect();
        axes[axis] = (length, self.strides[axis].wrapping_mul(step));
        self.view(axes, start as isize * self.strides[axis])
    }

    pub(crate) fn windows(
        &self,
        axis: usize,
        [count, size]: [usize; 2],
        [stride, dilation]: [usize; 2],
    ) -> Self {
        let mut axes: Vec<_> = self.axes().collect();
        axes[axis] = (count, self.strides[axis].wrapping_mul(stride as isize));
        axes.push((size, self.strides[axis].wrapping_mul(dilation as isize)));
        self.view(axes, 0)
    }

    /// The addresses of a row-major tensor, with no storage behind them.
    pub(crate) fn row_major_frame(shape: &[usize]) -> Self {
        let strides = row_major_strides(shape);
        Self { dtype: DType::I1, shape: shape.to_vec(), strides, offset: 0, words: Arc::default() }
    }
}
