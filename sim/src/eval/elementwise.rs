//! Runs a tree of elementwise primitives in one pass, a block at a time.

use super::arithmetic::Arithmetic;
use super::order::{inverse, storage_order};
use crate::lane::{self, by_lane, wide};
use crate::{Binary, Node, Primitive, Tensor, Unary, simd};
use bytemuck::cast_slice_mut;
use ir::{DType, Result};
use std::any::TypeId;
use std::cell::RefCell;
use std::ops::Range;

/// Deeper trees are cut, which bounds both recursion and copying.
const MAX_DEPTH: usize = 24;
/// Elements handled at a time, so that a few buffers of them stay in the L1 cache.
const STEP: usize = 1024;
/// The most that a step holds: its result before storing and before converting, and two operands.
const BUFFERS_PER_LEVEL: usize = 4;
/// Buffers start on cache lines, of this many words, so that no vector straddles two.
const LINE: usize = 8;
/// A larger result is stored in full, so that the memory limit refuses it and no op walks it.
const MAX_REPEATED: usize = 1 << 30;

thread_local! {
    static SCRATCH: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// Every leaf has the shape of the whole. Each dtype is the one that the step computes in.
#[derive(Clone)]
pub(super) enum Fused {
    Leaf(Tensor),
    Unary(Unary, DType, Box<Fused>),
    Binary(Binary, DType, Box<[Fused; 2]>),
    Select(DType, Box<[Fused; 3]>),
    Round(Box<Fused>, DType),
}

impl Fused {
    pub(super) fn new(node: &Node, operands: Vec<Self>) -> Self {
        let operand = |index: usize| operands[index].clone();
        match node.primitive {
            Primitive::Unary(Unary::Not) => {
                Self::Unary(Unary::Not, operands[0].dtype(), operand(0).into())
            }
            Primitive::Unary(op) => Self::Unary(op, node.dtype, operand(0).into()),
            Primitive::Binary(op, common) => Self::Binary(op, common, [0, 1].map(operand).into()),
            Primitive::Select => Self::Select(node.dtype, [0, 1, 2].map(operand).into()),
            _ => Self::Round(operand(0).into(), node.dtype),
        }
    }

    fn dtype(&self) -> DType {
        match self {
            Self::Leaf(tensor) => tensor.dtype(),
            Self::Unary(_, dtype, _)
            | Self::Binary(_, dtype, _)
            | Self::Select(dtype, _)
            | Self::Round(_, dtype) => *dtype,
        }
    }

    fn children(&self) -> &[Self] {
        match self {
            Self::Leaf(_) => &[],
            Self::Unary(_, _, x) | Self::Round(x, _) => std::slice::from_ref(x),
            Self::Binary(_, _, operands) => &operands[..],
            Self::Select(_, operands) => &operands[..],
        }
    }

    fn depth(&self) -> usize {
        1 + self.children().iter().map(Self::depth).max().unwrap_or(0)
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.depth() < MAX_DEPTH
    }

    fn leaves<'a>(&'a mut self, found: &mut Vec<&'a mut Tensor>) {
        match self {
            Self::Leaf(tensor) => found.push(tensor),
            Self::Unary(_, _, x) | Self::Round(x, _) => x.leaves(found),
            Self::Binary(_, _, operands) => operands.iter_mut().for_each(|x| x.leaves(found)),
            Self::Select(_, operands) => operands.iter_mut().for_each(|x| x.leaves(found)),
        }
    }

    /// Turns the leaves to the order of their storage, and cuts each axis that they all repeat
    /// along to one element. Gives that order, and the shape that is left to compute.
    fn arrange(&mut self, shape: &[usize]) -> (Vec<usize>, Vec<usize>) {
        let mut leaves = Vec::new();
        self.leaves(&mut leaves);
        let order = storage_order(leaves.iter().map(|leaf| &**leaf), shape.len());
        let varies = |axis: usize| leaves.iter().any(|leaf| leaf.varies_along(axis));
        let may_cut =
            shape.iter().product::<usize>() <= MAX_REPEATED || !(0..shape.len()).any(varies);
        let size =
            |axis: usize| if may_cut && !varies(axis) { shape[axis].min(1) } else { shape[axis] };
        let stored: Vec<_> = order.iter().map(|&axis| size(axis)).collect();
        for leaf in leaves {
            *leaf = leaf.permute(&order).expand(&stored).coalesced();
        }
        (order, stored)
    }

    pub(super) fn compute(mut self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        let (order, stored) = self.arrange(shape);
        let needed = BUFFERS_PER_LEVEL
            * self.depth()
            * STEP.min(stored.iter().product()).next_multiple_of(LINE);
        let tensor = Tensor::build_in_blocks(&stored, dtype, 32 * STEP, &|range, bytes| {
            SCRATCH.with_borrow_mut(|scratch| {
                scratch.resize(scratch.len().max(needed + LINE), 0);
                let start = scratch.as_ptr().align_offset(8 * LINE).min(LINE);
                let scratch = &mut scratch[start..];
                for (start, bytes) in
                    range.clone().step_by(STEP).zip(bytes.chunks_mut(STEP * dtype.bytes()))
                {
                    self.store(start..range.end.min(start + STEP), dtype, bytes, scratch);
                }
            });
            Ok(())
        })?;
        Ok(tensor.permute(&inverse(&order)).expand(shape))
    }

    /// The dtype whose lane this step computes in. Bools take the lane that vectorises best.
    fn lane(&self) -> DType {
        if self.dtype().is_bool() { DType::F32 } else { wide(self.dtype()) }
    }

    fn store(&self, range: Range<usize>, dtype: DType, bytes: &mut [u8], scratch: &mut [u64]) {
        match self {
            Self::Round(x, own) if *own == dtype => x.store(range, dtype, bytes, scratch),
            _ if dtype == DType::F32 => self.fill::<f32>(range, cast_slice_mut(bytes), scratch),
            _ => by_lane!(if wide(dtype) == DType::F32 { dtype } else { self.lane() }, L => {
                let (values, scratch) = take::<L>(scratch, range.len());
                self.fill(range, values, scratch);
                lane::store(values, dtype, bytes);
            }),
        }
    }

    /// Sets `out` to the values at `range`, converted to `L`.
    fn fill<L: Arithmetic>(&self, range: Range<usize>, out: &mut [L], scratch: &mut [u64]) {
        match self {
            Self::Leaf(tensor) => {
                lane::load(tensor, range.clone(), out);
                tensor.prefetch(range.end..range.end + STEP);
            }
            Self::Round(x, dtype) => {
                let (bytes, scratch) = take(scratch, range.len() * dtype.bytes());
                x.store(range, *dtype, bytes, scratch);
                lane::load_bytes(bytes, *dtype, out);
            }
            _ if by_lane!(self.lane(), Own => TypeId::of::<Own>() != TypeId::of::<L>()) => {
                by_lane!(self.lane(), Own => {
                    let (own, scratch) = take::<Own>(scratch, range.len());
                    self.fill(range, own, scratch);
                    out.iter_mut().zip(own).for_each(|(to, from)| *to = from.to());
                })
            }
            Self::Unary(op, _, x) => {
                x.fill(range, out, scratch);
                L::unary(*op, out);
            }
            Self::Binary(op, _, operands) => {
                operands[0].fill(range.clone(), out, scratch);
                let (right, scratch) = take(scratch, range.len());
                operands[1].fill(range, right, scratch);
                L::binary(*op, out, right);
            }
            Self::Select(_, operands) => {
                let [condition, a, b] = &**operands;
                a.fill(range.clone(), out, scratch);
                let (others, scratch) = take::<L>(scratch, range.len());
                b.fill(range.clone(), others, scratch);
                let (chosen, scratch) = take(scratch, range.len());
                condition.store(range, DType::I1, chosen, scratch);
                simd::vectorised::<L, _>(
                    #[inline(always)]
                    move || {
                        for ((a, &b), &chosen) in out.iter_mut().zip(&*others).zip(&*chosen) {
                            *a = std::hint::select_unpredictable(chosen != 0, *a, b);
                        }
                    },
                );
            }
        }
    }
}

/// A buffer of `count` elements from the start of `scratch`, and the rest.
fn take<T: bytemuck::Pod>(scratch: &mut [u64], count: usize) -> (&mut [T], &mut [u64]) {
    let (taken, rest) =
        scratch.split_at_mut((count * size_of::<T>()).div_ceil(8).next_multiple_of(LINE));
    (&mut cast_slice_mut(taken)[..count], rest)
}
