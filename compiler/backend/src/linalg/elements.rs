//! One element of a node, computed inside a kernel from the tensors that it comes from.

use super::block::{Scalar, wide};
use super::kernel::{Index, Kernel};
use super::plan::without_ones;
use super::tensors::Lowering;
use ir::DType;
use sim::{Binary, Node, NodeId, Primitive, Unary};

/// The indices into an operand of `shape` that is broadcast to the shape of `indices`.
fn broadcast(indices: &[Index], shape: &[usize]) -> Vec<Index> {
    let trailing = indices[indices.len() - shape.len()..].iter().zip(shape);
    trailing.map(|(index, &size)| if size == 1 { Index::Fixed(0) } else { index.clone() }).collect()
}

impl Lowering<'_, '_> {
    /// Where a view has the element at `indices`, if telling that needs no arithmetic.
    pub(super) fn rearranged(&self, node: &Node, indices: &[Index]) -> Option<Vec<Index>> {
        let from = &self.nodes[*node.operands.first()?].shape;
        Some(match &node.primitive {
            Primitive::Output { .. } => indices.to_vec(),
            Primitive::Expand => broadcast(indices, from),
            // On one chip, there is only that chip's tensor to collect.
            Primitive::Collective { .. } => indices[1..].to_vec(),
            Primitive::Permute { order } => {
                let mut source = indices.to_vec();
                order.iter().zip(indices).for_each(|(&axis, index)| source[axis] = index.clone());
                source
            }
            Primitive::Reshape if without_ones(&node.shape).eq(without_ones(from)) => {
                let mut kept = indices.iter().zip(&node.shape).filter(|(_, size)| **size != 1);
                let next = |&size| if size == 1 { None } else { kept.next() };
                from.iter()
                    .map(next)
                    .map(|it| it.map_or(Index::Fixed(0), |(index, _)| index.clone()))
                    .collect()
            }
            _ => return None,
        })
    }

    /// Where the first operand of a view or a `take` has the element at `indices`.
    fn source(&self, kernel: &mut Kernel, node: &Node, indices: &[Index]) -> Vec<Index> {
        if let Some(source) = self.rearranged(node, indices) {
            return source;
        }
        let (from, mut source) = (&self.nodes[node.operands[0]].shape, indices.to_vec());
        match node.primitive {
            Primitive::Flip { ref axes } => {
                for &axis in axes {
                    source[axis] =
                        kernel.compute("subi", &Index::Fixed(from[axis] - 1), &indices[axis]);
                }
            }
            Primitive::Slice { axis, start, step } => {
                source[axis] = kernel.scaled(&indices[axis], step, &Index::Fixed(start))
            }
            Primitive::Windows { axis, stride, dilation } => {
                let within = kernel.scaled(&indices[from.len()], dilation, &Index::Fixed(0));
                source[axis] = kernel.scaled(&indices[axis], stride, &within);
                source.pop();
            }
            Primitive::Take { axis } => {
                let position = self.element(kernel, node.operands[1], indices, DType::I64);
                source[axis] = kernel.checked_index(&position, from, axis);
            }
            _ => {
                let flat = kernel.flatten(indices, &node.shape);
                source = kernel.unflatten(flat, from);
            }
        }
        source
    }

    /// The element of `id` at `indices`, converted to `wanted`.
    pub(super) fn element(
        &self,
        kernel: &mut Kernel,
        id: NodeId,
        indices: &[Index],
        wanted: DType,
    ) -> Scalar {
        let (node, own) = (&self.nodes[id], self.plans[id].dtype);
        let operand = |kernel: &mut Kernel, position: usize, dtype| {
            let id = node.operands[position];
            self.element(kernel, id, &broadcast(indices, &self.nodes[id].shape), dtype)
        };
        let value = match (&self.held[id], &node.primitive) {
            // A number keeps every digit until the dtype of its user is known.
            (_, Primitive::Scalar(value)) => return kernel.block.constant(*value, wanted),
            (_, Primitive::Full(value)) => return kernel.block.constant(own.round(*value), wanted),
            (_, Primitive::MeshPosition { .. }) => return kernel.block.constant(0, wanted),
            (Some(tensor), _) => kernel.read(tensor, indices),
            (_, &Primitive::Iota { axis }) => kernel.as_integer(&indices[axis]),
            (_, &Primitive::Random { seed }) => {
                let flat = kernel.flatten(indices, &node.shape);
                let position = kernel.as_integer(&flat);
                kernel.block.random(&position, seed)
            }
            (_, &Primitive::Unary(op)) => {
                let dtype = if op == Unary::Not { DType::I1 } else { own };
                let x = operand(kernel, 0, dtype);
                kernel.block.unary(op, &x, dtype)
            }
            (_, &Primitive::Binary(op, common)) => {
                let dtype = if matches!(op, Binary::And | Binary::Or | Binary::Xor) {
                    DType::I1
                } else {
                    wide(common)
                };
                let (a, b) = (operand(kernel, 0, dtype), operand(kernel, 1, dtype));
                kernel.block.binary(op, &a, &b, dtype)
            }
            (_, Primitive::Select) => {
                let (condition, a, b) = (
                    operand(kernel, 0, DType::I1),
                    operand(kernel, 1, own),
                    operand(kernel, 2, own),
                );
                kernel.block.select(&condition, &a, &b, own)
            }
            (_, Primitive::Cast) => operand(kernel, 0, own),
            (_, Primitive::Bitcast) => {
                let from = self.nodes[node.operands[0]].dtype;
                let x = operand(kernel, 0, from);
                kernel.block.change("bitcast", &x, from, own)
            }
            _ => {
                let source = self.source(kernel, node, indices);
                return self.element(kernel, node.operands[0], &source, wanted);
            }
        };
        kernel.block.convert(&value, own, wanted)
    }
}
