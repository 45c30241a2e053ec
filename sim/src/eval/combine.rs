//! Primitives that merge or order the values along an axis.

use super::arithmetic::Arithmetic;
use super::indexing::addresses;
use super::order::inverse;
use crate::lane::{self, by_lane, wide};
use crate::tensor::{BLOCK, by_width};
use crate::{Combine, Node, Tensor, simd};
use ir::{DType, Result};

/// So few values may be merged one after another, without much rounding error.
const MAX_LAYERS: usize = 64;

/// Runs `$body` with `$merge` bound to the function for `$combine`, so that its loop is compiled
/// for that function alone.
macro_rules! with_merge {
    ($combine:expr, $merge:ident => $body:expr) => {
        match $combine {
            Combine::Sum => with_merge!($merge = L::add; $body),
            Combine::Prod => with_merge!($merge = L::mul; $body),
            Combine::Max => with_merge!($merge = L::greatest; $body),
            Combine::Min => with_merge!($merge = L::least; $body),
            Combine::Replace => with_merge!($merge = |_: L, new: L| new; $body),
        }
    };
    ($merge:ident = $function:expr; $body:expr) => {{
        let $merge = $function;
        $body
    }};
}

/// Merges halves, so that rounding error grows with the logarithm of the length.
fn merge_all<L: Arithmetic>(values: &mut [L], combine: Combine) -> Option<L> {
    let mut length = values.len();
    with_merge!(combine, merge => while length > 1 {
        let (kept, merged) = values[..length].split_at_mut(length.div_ceil(2));
        simd::zip::<L, _, _>(kept, merged, merge);
        length = kept.len();
    });
    values.first().copied()
}

/// `x` with `axes` moved last, the number of elements that they span, and the way back.
fn rows_along(x: &Tensor, axes: &[usize]) -> (Tensor, usize, Vec<usize>) {
    let others = (0..x.shape().len()).filter(|axis| !axes.contains(axis));
    let order: Vec<_> = others.chain(axes.iter().copied()).collect();
    let back = inverse(&order);
    (x.permute(&order), axes.iter().map(|&axis| x.shape()[axis]).product(), back)
}

pub(super) fn reduce(x: &Tensor, axes: &[usize], combine: Combine, node: &Node) -> Result<Tensor> {
    let (rows, length, _) = rows_along(x, axes);
    let (rows, dtype) = (rows.coalesced(), wide(node.dtype));
    if length == 0 {
        return Tensor::full(&node.shape, dtype, combine.identity(node.dtype));
    }
    if length <= MAX_LAYERS && node.shape.iter().product::<usize>() > length {
        let others = (0..x.shape().len()).filter(|axis| !axes.contains(axis));
        let layers = x.permute(&axes.iter().copied().chain(others).collect::<Vec<_>>()).coalesced();
        if layers.strides().last() == Some(&1) {
            return merge_layers(&layers, length, combine, node);
        }
    }
    Tensor::build_in_blocks(&node.shape, dtype, BLOCK.div_ceil(length), &|range, bytes| {
        by_lane!(dtype, L => {
            let (start, end) = (range.start * length, range.end * length);
            let merged: Vec<L> = if length <= BLOCK {
                rows.load(start..end).chunks_mut(length).filter_map(|row| merge_all(row, combine)).collect()
            } else {
                let blocks = (start..end).step_by(BLOCK).map(|at| rows.load(at..end.min(at + BLOCK)));
                let mut partial: Vec<L> = blocks.filter_map(|mut block| merge_all(&mut block, combine)).collect();
                merge_all(&mut partial, combine).into_iter().collect()
            };
            lane::store(&merged, dtype, bytes);
        });
        Ok(())
    })
}

/// Merges `count` layers that each have the result's shape, as the taps of a pooling have.
fn merge_layers(layers: &Tensor, count: usize, combine: Combine, node: &Node) -> Result<Tensor> {
    let (dtype, size) = (wide(node.dtype), layers.volume() / count);
    Tensor::build_in_blocks(&node.shape, dtype, BLOCK, &|range, bytes| {
        by_lane!(dtype, L => {
            let mut merged = layers.load::<L>(range.clone());
            let mut next = merged.clone();
            for shift in (1..count).map(|layer| layer * size) {
                lane::load(layers, shift + range.start..shift + range.end, &mut next);
                with_merge!(combine, merge => simd::zip::<L, _, _>(&mut merged, &next, merge));
            }
            lane::store(&merged, dtype, bytes);
        });
        Ok(())
    })
}

pub(super) fn scan(x: &Tensor, axis: usize, combine: Combine, dtype: DType) -> Result<Tensor> {
    let (rows, length, back) = rows_along(x, &[axis]);
    let (dtype, length) = (wide(dtype), length.max(1));
    // A running sum adds one element at a time, so it needs the wider float.
    let running = if dtype.is_float() { DType::F64 } else { dtype };
    let scanned = Tensor::build_in_blocks(
        rows.shape(),
        dtype,
        BLOCK.div_ceil(length) * length,
        &|range, bytes| {
            by_lane!(running, L => {
                let mut values = rows.load::<L>(range);
                with_merge!(combine, merge => for row in values.chunks_mut(length) {
                    (1..length).for_each(|at| row[at] = merge(row[at - 1], row[at]));
                });
                lane::store(&values, dtype, bytes);
            });
            Ok(())
        },
    )?;
    Ok(scanned.permute(&back))
}

pub(super) fn argsort(x: &Tensor, axis: usize, descending: bool) -> Result<Tensor> {
    fn sort_row<L: Arithmetic>(row: &[L], positions: &mut [i64], descending: bool) {
        (0..).zip(&mut *positions).for_each(|(at, position)| *position = at);
        let is_nan = |value: L| value.partial_cmp(&value).is_none();
        positions.sort_by(|&a, &b| {
            let (a, b) = (row[a as usize], row[b as usize]);
            let order = a.partial_cmp(&b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)));
            if descending { order.reverse() } else { order }
        });
    }
    let (rows, length, back) = rows_along(x, &[axis]);
    let length = length.max(1);
    let sorted = Tensor::build_in_blocks(
        rows.shape(),
        DType::I64,
        BLOCK.div_ceil(length) * length,
        &|range, bytes| {
            let positions = bytemuck::cast_slice_mut(bytes).chunks_mut(length);
            by_lane!(x.dtype(), L => {
                rows.load::<L>(range).chunks(length).zip(positions).for_each(|(row, to)| sort_row(row, to, descending));
            });
            Ok(())
        },
    )?;
    Ok(sorted.permute(&back))
}

/// Entries are merged in row-major order, so with `Replace` the last one wins.
pub(super) fn put(
    [x, index, source]: [&Tensor; 3],
    axis: usize,
    combine: Combine,
    dtype: DType,
) -> Result<Tensor> {
    let copies = combine == Combine::Replace && x.dtype() == source.dtype();
    let dtype = match dtype {
        _ if copies => x.dtype(),
        _ if dtype.is_bool() => DType::I64,
        _ => wide(dtype),
    };
    let start = x.cast(dtype)?.coalesced();
    let target = Tensor::row_major_frame(x.shape());
    Tensor::build(x.shape(), dtype, &mut |bytes| {
        start.copy_range(0..x.volume(), bytes);
        for at in (0..index.volume()).step_by(BLOCK) {
            let range = at..index.volume().min(at + BLOCK);
            let addresses = addresses(&target, index, axis, range.clone())?;
            if copies {
                by_width!(dtype, Word => {
                    let (values, mut new) = (bytemuck::cast_slice_mut::<u8, Word>(bytes), vec![0; range.len()]);
                    source.copy_range(range, bytemuck::cast_slice_mut(&mut new));
                    addresses.into_iter().zip(new).for_each(|(to, new)| values[to] = new);
                });
                continue;
            }
            by_lane!(dtype, L => {
                let values = bytemuck::cast_slice_mut::<u8, L>(bytes);
                with_merge!(combine, merge => for (to, new) in addresses.into_iter().zip(source.load(range)) {
                    values[to] = merge(values[to], new);
                });
            });
        }
        Ok(())
    })
}
