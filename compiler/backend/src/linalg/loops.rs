//! The primitives in which a step depends on earlier ones. Each is one `scf.for` that updates a
//! tensor in place.

use super::block::{Scalar, wide};
use super::kernel::{Index, Kernel, loops};
use super::tensors::Lowering;
use super::writer::Held;
use ir::{DType, Elements, Number, Result};
use sim::{Combine, NodeId};

/// One turn of a loop, with the tensor that it carries.
struct Turn<'a> {
    kernel: Kernel,
    tensor: &'a Held,
    current: Scalar,
}

impl Turn<'_> {
    fn get(&mut self, indices: &[Index]) -> Scalar {
        let element = self.kernel.subscript(&self.current, indices);
        self.kernel.block.op(format!("tensor.extract {element} : {}", self.tensor.ty()))
    }

    fn set(&mut self, indices: &[Index], value: &str) {
        let element = self.kernel.subscript(&self.current, indices);
        self.current = self
            .kernel
            .block
            .op(format!("tensor.insert {value} into {element} : {}", self.tensor.ty()));
    }

    fn holds(&mut self, relation: &str, a: &Index, b: &Index) -> Scalar {
        let (a, b) = (self.kernel.scalar(a), self.kernel.scalar(b));
        self.kernel.block.op(format!("arith.cmpi {relation}, {a}, {b} : index"))
    }
}

fn with(indices: &[Index], axis: usize, index: Index) -> Vec<Index> {
    let mut changed = indices.to_vec();
    changed[axis] = index;
    changed
}

impl Lowering<'_, '_> {
    /// Runs `body` for each position in `shape`, in row-major order.
    fn for_each(
        &mut self,
        shape: &[usize],
        start: &Held,
        body: impl FnOnce(&Self, &mut Turn, &[Index]),
    ) -> Held {
        if shape.contains(&0) {
            return start.clone();
        }
        let mut turn =
            Turn { kernel: Kernel::default(), tensor: start, current: "%carried".to_owned() };
        let indices = turn.kernel.unflatten(Index::Computed("%turn".to_owned()), shape);
        body(self, &mut turn, &indices);
        let [from, to, step] = [0, shape.iter().product(), 1].map(|bound| self.writer.index(bound));
        let ty = start.ty();
        let body = turn.kernel.block.ending_in(&format!("scf.yield {} : {ty}", turn.current));
        let text = format!(
            " %turn = {from} to {to} step {step} iter_args(%carried = {start}) -> ({ty}) {{{body}"
        );
        self.writer.tensor("scf.for", &text, &start.shape, start.dtype)
    }

    pub(super) fn scan(&mut self, id: NodeId, axis: usize, combine: Combine) -> Result<Held> {
        let (node, dtype) = (&self.nodes[id], self.plans[id].dtype);
        let (start, mut later) = (self.tensor_as(node.operands[0], dtype)?, node.shape.clone());
        later[axis] -= 1;
        Ok(self.for_each(&later, &start, |_, turn, before| {
            let here =
                with(before, axis, turn.kernel.compute("addi", &before[axis], &Index::Fixed(1)));
            let (total, next) = (turn.get(before), turn.get(&here));
            let total = turn.kernel.block.combine(combine, &total, &next, dtype);
            turn.set(&here, &total);
        }))
    }

    pub(super) fn put(&mut self, id: NodeId, axis: usize, combine: Combine) -> Result<Held> {
        let (node, dtype) = (&self.nodes[id], self.plans[id].dtype);
        let [x, index, source] = [0, 1, 2].map(|position| node.operands[position]);
        let start = self.tensor_as(x, dtype)?;
        Ok(self.for_each(&self.nodes[index].shape, &start, |lowering, turn, indices| {
            let position = lowering.element(&mut turn.kernel, index, indices, DType::I64);
            let target =
                with(indices, axis, turn.kernel.checked_index(&position, &node.shape, axis));
            let from = &indices[indices.len() - lowering.nodes[source].shape.len()..];
            let mut value = lowering.element(&mut turn.kernel, source, from, dtype);
            if combine != Combine::Replace {
                let old = turn.get(&target);
                value = turn.kernel.block.combine(combine, &old, &value, dtype);
            }
            turn.set(&target, &value);
        }))
    }

    /// A bitonic network that only ever moves the smaller element forward, so that the length
    /// need not be a power of two. Ties go by position, which makes it stable.
    pub(super) fn argsort(&mut self, id: NodeId, axis: usize, descending: bool) -> Result<Held> {
        let node = &self.nodes[id];
        let (x, length, rank) =
            (self.tensor(node.operands[0])?, node.shape[axis], node.shape.len());
        let mut kernel = Kernel::generic(&node.shape);
        let (position, output) =
            (kernel.as_integer(&Index::Loop(axis)), self.writer.empty(&node.shape, DType::I64));
        let start = kernel.into_generic(self.writer, &position, &output, &loops(0..rank));

        // Each stage pairs position `i` with `i ^ mask`.
        let merges = 1..=length.next_power_of_two().ilog2();
        let masks = merges.flat_map(|bits| {
            [(1 << bits) - 1].into_iter().chain((0..bits - 1).rev().map(|bit| 1 << bit))
        });
        let masks: Vec<_> = masks.map(Number::Int).collect();
        if masks.is_empty() {
            return Ok(start);
        }
        let stages = self.constant(&Elements::new(vec![masks.len()], DType::I64, &masks)?)?;
        Ok(self.for_each(
            &[&[masks.len()], &node.shape[..]].concat(),
            &start,
            |_, turn, indices| {
                let (mask, here) = (turn.kernel.read(&stages, &indices[..1]), &indices[1..]);
                let mask = turn.kernel.as_index(&mask);
                let partner = turn.kernel.compute("xori", &here[axis], &mask);
                let (is_later, exists) = (
                    turn.holds("ugt", &partner, &here[axis]),
                    turn.holds("ult", &partner, &Index::Fixed(length)),
                );
                let there = with(
                    here,
                    axis,
                    turn.kernel.compute("minui", &partner, &Index::Fixed(length - 1)),
                );
                let (first, second) = (turn.get(here), turn.get(&there));
                let [a, b] = [&first, &second].map(|position| {
                    let at = with(here, axis, turn.kernel.as_index(position));
                    let value = turn.kernel.read(&x, &at);
                    turn.kernel.block.convert(&value, x.dtype, wide(x.dtype))
                });
                let (a, b) = if descending { (b, a) } else { (a, b) };
                let misplaced =
                    is_misplaced(&mut turn.kernel, [&a, &b], [&first, &second], wide(x.dtype));
                let block = &mut turn.kernel.block;
                let swaps = [is_later, exists]
                    .iter()
                    .fold(misplaced, |all, it| block.apply("arith.andi", &[&all, it], DType::I1));
                let (low, high) = (
                    block.select(&swaps, &second, &first, DType::I64),
                    block.select(&swaps, &first, &second, DType::I64),
                );
                turn.set(here, &low);
                turn.set(&there, &high);
            },
        ))
    }
}

/// Whether `a` belongs after `b`. A NaN is greater than any number.
fn is_misplaced(
    kernel: &mut Kernel,
    [a, b]: [&str; 2],
    positions: [&str; 2],
    dtype: DType,
) -> Scalar {
    let block = &mut kernel.block;
    let [greater, less] = [(a, b), (b, a)].map(|(a, b)| {
        let greater = block.compare("gt", a, b, dtype);
        if !dtype.is_float() {
            return greater;
        }
        let (is_nan, other_is_number) =
            (block.compare("ne", a, a, dtype), block.compare("eq", b, b, dtype));
        block.select(&is_nan, &other_is_number, &greater, DType::I1)
    });
    let differ = block.apply("arith.ori", &[&greater, &less], DType::I1);
    let comes_later = block.compare("gt", positions[0], positions[1], DType::I64);
    block.select(&differ, &greater, &comes_later, DType::I1)
}
