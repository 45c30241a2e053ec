//! Primitives that copy elements without looking at them.

use super::order::{inverse, storage_order};
use crate::lane::wide;
use crate::tensor::{BLOCK, by_width};
use crate::{Node, Tensor};
use ir::{DType, Number, Result, bail};
use std::ops::Range;

pub(super) fn iota(shape: &[usize], axis: usize) -> Result<Tensor> {
    let mut line = vec![1; shape.len()];
    line[axis] = shape[axis];
    let positions = Tensor::build_in_blocks(&line, DType::I64, BLOCK, &|range, bytes| {
        bytemuck::cast_slice_mut(bytes)
            .iter_mut()
            .zip(range)
            .for_each(|(to, at): (&mut i64, _)| *to = at as i64);
        Ok(())
    })?;
    Ok(positions.expand(shape))
}

pub(super) fn pad(
    x: &Tensor,
    axis: usize,
    amounts: [usize; 2],
    value: Number,
    node: &Node,
) -> Result<Tensor> {
    let [low, high] = amounts.map(|amount| {
        let mut shape = x.shape().to_vec();
        shape[axis] = amount;
        Tensor::full(&shape, x.dtype(), node.dtype.nearest(value))
    });
    concat(&[low?, x.clone(), high?], axis, node)
}

pub(super) fn concat(parts: &[Tensor], axis: usize, node: &Node) -> Result<Tensor> {
    let alike = parts.iter().all(|part| part.dtype() == parts[0].dtype());
    let dtype = if alike { parts[0].dtype() } else { wide(node.dtype) };
    let parts = parts.iter().filter(|part| part.volume() > 0).map(|part| part.cast(dtype));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    if let [only] = &parts[..] {
        return Ok(only.clone());
    }
    let order = storage_order(parts.iter(), node.shape.len());
    let (shape, back): (Vec<_>, _) =
        (order.iter().map(|&axis| node.shape[axis]).collect(), inverse(&order));
    let row_length = |shape: &[usize]| shape[back[axis]..].iter().product::<usize>();
    let parts = parts.iter().map(|part| part.permute(&order));
    let parts: Vec<_> = parts.map(|part| (part.coalesced(), row_length(part.shape()))).collect();
    let row = row_length(&shape).max(1);
    let joined =
        Tensor::build_in_blocks(&shape, dtype, BLOCK.div_ceil(row) * row, &|range, mut bytes| {
            for row in range.start / row..range.end / row {
                for (part, length) in &parts {
                    let piece;
                    (piece, bytes) = bytes.split_at_mut(length * dtype.bytes());
                    part.copy_range(row * length..(row + 1) * length, piece);
                }
            }
            Ok(())
        })?;
    Ok(joined.permute(&back))
}

/// Where in the storage of `x` each entry of `index` points, for the entries in `range`.
pub(super) fn addresses(
    x: &Tensor,
    index: &Tensor,
    axis: usize,
    range: Range<usize>,
) -> Result<Vec<usize>> {
    let (size, stride) = (x.shape()[axis], x.strides()[axis]);
    let positions = index.load::<i64>(range.clone());
    if let Some(position) = positions.iter().find(|&&position| position as u64 >= size as u64) {
        bail!("index {position} is out of range for axis {axis}, of size {size}");
    }
    // `x` seen with the shape of `index`, and always at position 0 along `axis`.
    let origins = (0..index.shape().len()).fold(x.clone(), |view, other| {
        view.slice(other, 0, index.shape()[other], (other != axis).into())
    });
    let step = origins.strides().last().copied().unwrap_or(0);
    let mut addresses = Vec::with_capacity(positions.len());
    origins.for_each_run(range, &mut |start, length| {
        let run = (0..).zip(&positions[addresses.len()..][..length]);
        addresses.extend(run.map(|(at, &position)| {
            start.wrapping_add_signed(at * step + position as isize * stride)
        }));
    });
    Ok(addresses)
}

pub(super) fn take(x: &Tensor, index: &Tensor, axis: usize) -> Result<Tensor> {
    let last = index.shape().len() - 1;
    if axis != last && index.strides()[last] == 0 && x.strides()[last] == 1 && index.volume() > 0 {
        return take_rows(x, index, axis);
    }
    Tensor::build_in_blocks(index.shape(), x.dtype(), BLOCK, &|range, bytes| {
        let addresses = addresses(x, index, axis, range)?;
        by_width!(x.dtype(), Word => {
            let (storage, out) = (x.storage::<Word>(), bytemuck::cast_slice_mut::<u8, Word>(bytes));
            out.iter_mut().zip(addresses).for_each(|(to, address)| *to = storage[address]);
        });
        Ok(())
    })
}

/// Each entry of `index` stands for a whole dense row, as in an embedding.
fn take_rows(x: &Tensor, index: &Tensor, axis: usize) -> Result<Tensor> {
    let last = index.shape().len() - 1;
    let (row, firsts, width) = (index.shape()[last], index.slice(last, 0, 1, 1), x.dtype().bytes());
    Tensor::build_in_blocks(index.shape(), x.dtype(), BLOCK.div_ceil(row) * row, &|range, bytes| {
        let starts = addresses(x, &firsts, axis, range.start / row..range.end / row)?;
        for (out, start) in bytes.chunks_mut(row * width).zip(starts) {
            out.copy_from_slice(&x.storage()[start * width..][..row * width]);
        }
        Ok(())
    })
}
