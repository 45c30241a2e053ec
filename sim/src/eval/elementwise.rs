//! Runs a tree of elementwise primitives in one pass, a block at a time.

use super::arithmetic::Arithmetic;
use crate::lane::{self, by_lane};
use crate::tensor::BLOCK;
use crate::{Binary, Node, Primitive, Tensor, Unary};
use ir::{DType, Result};
use std::ops::Range;

/// Deeper trees are cut, which bounds both recursion and copying.
const MAX_DEPTH: usize = 24;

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

    fn is_splat(&self) -> bool {
        match self {
            Self::Leaf(tensor) => tensor.is_splat(),
            _ => self.children().iter().all(Self::is_splat),
        }
    }

    fn coalesce(&mut self) {
        match self {
            Self::Leaf(tensor) => *tensor = tensor.coalesced(),
            Self::Unary(_, _, x) | Self::Round(x, _) => x.coalesce(),
            Self::Binary(_, _, operands) => operands.iter_mut().for_each(Self::coalesce),
            Self::Select(_, operands) => operands.iter_mut().for_each(Self::coalesce),
        }
    }

    pub(super) fn compute(mut self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        self.coalesce();
        let stored_shape = if self.is_splat() { &[] } else { shape };
        let tensor = Tensor::build_in_blocks(stored_shape, dtype, BLOCK, &|range, bytes| {
            self.store(range, dtype, bytes);
            Ok(())
        })?;
        Ok(tensor.expand(shape))
    }

    fn store(&self, range: Range<usize>, dtype: DType, bytes: &mut [u8]) {
        by_lane!(self.dtype(), L => lane::store(&self.block::<L>(range), dtype, bytes));
    }

    /// The values at `range`, converted to `L`.
    fn block<L: Arithmetic>(&self, range: Range<usize>) -> Vec<L> {
        match self {
            Self::Leaf(tensor) => tensor.load(range),
            _ => {
                by_lane!(self.dtype(), Own => self.own_block::<Own>(range).into_iter().map(Own::to).collect())
            }
        }
    }

    fn own_block<L: Arithmetic>(&self, range: Range<usize>) -> Vec<L> {
        match self {
            Self::Leaf(tensor) => tensor.load(range),
            Self::Unary(op, _, x) => {
                let mut values = x.block(range);
                L::unary(*op, &mut values);
                values
            }
            Self::Binary(op, _, operands) => {
                let mut values = operands[0].block(range.clone());
                L::binary(*op, &mut values, &operands[1].block(range));
                values
            }
            Self::Select(_, operands) => {
                let [condition, a, b] = &**operands;
                let mut chosen = vec![0; range.len()];
                condition.store(range.clone(), DType::I1, &mut chosen);
                let (mut a, b) = (a.block::<L>(range.clone()), b.block::<L>(range));
                for ((a, &b), &chosen) in a.iter_mut().zip(&b).zip(&chosen) {
                    *a = std::hint::select_unpredictable(chosen != 0, *a, b);
                }
                a
            }
            Self::Round(x, dtype) => {
                let mut words = vec![0u64; (range.len() * dtype.bytes()).div_ceil(8)];
                let bytes =
                    &mut bytemuck::cast_slice_mut(&mut words)[..range.len() * dtype.bytes()];
                x.store(range.clone(), *dtype, bytes);
                let mut values = vec![L::default(); range.len()];
                lane::load_bytes(bytes, *dtype, &mut values);
                values
            }
        }
    }
}
