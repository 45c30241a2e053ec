//! Work goes through memory in the order that its operands are stored in. So an image that is
//! channels-last under a channels-first view stays so, and is never transposed.

use crate::Tensor;

/// The axes from the slowest to the fastest, in the operand that stores the most elements.
pub(super) fn storage_order<'a>(
    operands: impl DoubleEndedIterator<Item = &'a Tensor>,
    rank: usize,
) -> Vec<usize> {
    let varying = |x: &'a Tensor| (0..rank).filter(move |&axis| x.varies_along(axis));
    let stored = |&x: &&'a Tensor| varying(x).map(|axis| x.shape()[axis]).product::<usize>();
    let mut order: Vec<_> = (0..rank).collect();
    if let Some(largest) = operands.rev().max_by_key(stored) {
        let mut sorted: Vec<_> = varying(largest).collect();
        sorted.sort_by_key(|&axis| std::cmp::Reverse(largest.strides()[axis].unsigned_abs()));
        varying(largest).zip(sorted).for_each(|(place, axis)| order[place] = axis);
    }
    order
}

/// The permutation that undoes `order`.
pub(super) fn inverse(order: &[usize]) -> Vec<usize> {
    let mut back = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &axis)| back[axis] = place);
    back
}
