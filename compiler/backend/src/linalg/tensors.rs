//! The primitives that become tensors of their own.

use super::arithmetic::identity;
use super::block::Block;
use super::kernel::{Index, Kernel, loops};
use super::plan::{Plan, plan};
use super::writer::{Held, Writer, signless, tensor_type};
use ir::{DType, Elements, Number, Result, join};
use sim::{Combine, Graph, Node, NodeId, Primitive};

/// One op's formula, on its way to Linalg.
pub struct Lowering<'a, 'v> {
    pub(super) nodes: &'a [Node],
    pub(super) plans: Vec<Plan>,
    pub(super) held: Vec<Option<Held>>,
    pub(super) writer: &'a mut Writer<'v>,
}

impl Lowering<'_, '_> {
    pub fn run(
        g: &Graph,
        inputs: Vec<Held>,
        outputs: &[NodeId],
        writer: &mut Writer,
    ) -> Result<Vec<Held>> {
        let (uses, nodes) = (g.use_counts(outputs), g.nodes());
        let mut held: Vec<_> = inputs.into_iter().map(Some).collect();
        held.resize(nodes.len(), None);
        let mut lowering = Lowering { nodes: &nodes, plans: plan(&nodes), held, writer };
        for id in (0..nodes.len()).filter(|&id| uses[id] > 0) {
            if lowering.plans[id].fused == 0 {
                lowering.tensor(id)?;
            }
        }
        outputs.iter().map(|&id| lowering.tensor(id)).collect()
    }

    pub(super) fn tensor(&mut self, id: NodeId) -> Result<Held> {
        if let Some(tensor) = &self.held[id] {
            return Ok(tensor.clone());
        }
        let tensor = self.build(id)?;
        Ok(self.held[id].insert(tensor).clone())
    }

    /// The tensor of `id`, in `dtype`.
    pub(super) fn tensor_as(&mut self, id: NodeId, dtype: DType) -> Result<Held> {
        let (node, own) = (&self.nodes[id], self.plans[id].dtype);
        Ok(match node.primitive {
            _ if signless(own) == signless(dtype) => Held { dtype, ..self.tensor(id)? },
            Primitive::Output { .. } => self.tensor_as(node.operands[0], dtype)?,
            Primitive::Full(value) => self.writer.filled(&node.shape, dtype, own.round(value)),
            _ => self.computed(id, dtype),
        })
    }

    /// One `linalg.generic` for the node and all that is fused into it.
    fn computed(&mut self, id: NodeId, dtype: DType) -> Held {
        let shape = &self.nodes[id].shape;
        let (mut kernel, indices) = (Kernel::generic(shape), loops(0..shape.len()));
        let output = self.writer.empty(shape, dtype);
        if shape.contains(&0) {
            return output;
        }
        let element = self.element(&mut kernel, id, &indices, dtype);
        kernel.into_generic(self.writer, &element, &output, &indices)
    }

    /// Whether the node can be a tensor without any element being computed.
    fn is_cheap(&self, id: NodeId) -> bool {
        let node = &self.nodes[id];
        let is_plain = matches!(
            node.primitive,
            Primitive::Output { .. } | Primitive::Reshape | Primitive::Slice { .. }
        );
        self.held[id].is_some() || is_plain && self.is_cheap(node.operands[0])
    }

    fn build(&mut self, id: NodeId) -> Result<Held> {
        let (node, Plan { dtype, repeats, .. }) = (&self.nodes[id], self.plans[id]);
        let (shape, operands) = (&node.shape[..], &node.operands[..]);
        let ty = tensor_type(shape, dtype);
        Ok(match node.primitive {
            _ if shape.contains(&0) => self.writer.empty(shape, dtype),
            Primitive::Output { .. } | Primitive::Cast => self.tensor_as(operands[0], dtype)?,
            Primitive::Scalar(value) | Primitive::Full(value) => {
                self.writer.filled(shape, dtype, value)
            }
            Primitive::Constant(ref elements) => self.constant(elements)?,
            Primitive::Reshape if !repeats => {
                let x = self.tensor(operands[0])?;
                self.writer.reshaped(&x, shape)
            }
            Primitive::Slice { axis, start, step } if self.is_cheap(operands[0]) => {
                let x = self.tensor(operands[0])?;
                let along = |value, otherwise| {
                    Vec::from_iter(
                        (0..shape.len()).map(|it| if it == axis { value } else { otherwise }),
                    )
                };
                let text = format!(
                    " {x}{:?} {shape:?} {:?} : {} to {ty}",
                    along(start, 0),
                    along(step, 1),
                    x.ty()
                );
                self.writer.tensor("tensor.extract_slice", &text, shape, dtype)
            }
            Primitive::Permute { ref order } if self.is_cheap(operands[0]) => {
                let (x, output) = (self.tensor(operands[0])?, self.writer.empty(shape, dtype));
                let text =
                    format!(" ins({x} : {}) outs({output} : {ty}) permutation = {order:?}", x.ty());
                self.writer.tensor("linalg.transpose", &text, shape, dtype)
            }
            Primitive::Pad { axis, low, high, value } => self.pad(id, axis, [low, high], value)?,
            Primitive::Concat { axis } => {
                let filled = operands.iter().filter(|&&part| self.nodes[part].shape[axis] > 0);
                let parts: Vec<_> = filled.copied().collect();
                let parts = parts
                    .into_iter()
                    .map(|part| self.tensor_as(part, dtype))
                    .collect::<Result<Vec<_>>>()?;
                let types = join(parts.iter().map(Held::ty), ", ");
                let text = format!(" dim({axis}) {} : ({types}) -> {ty}", join(&parts, ", "));
                self.writer.tensor("tensor.concat", &text, shape, dtype)
            }
            Primitive::Reduce { ref axes, combine } => self.reduce(id, axes, combine),
            Primitive::Contract { ref batch, ref contracted } => {
                self.contract(id, batch, contracted)?
            }
            Primitive::Scan { axis, combine } => self.scan(id, axis, combine)?,
            Primitive::Put { axis, combine } => self.put(id, axis, combine)?,
            Primitive::Argsort { axis, descending } => self.argsort(id, axis, descending)?,
            Primitive::Input
            | Primitive::Iota { .. }
            | Primitive::Random { .. }
            | Primitive::Unary(_)
            | Primitive::Binary(..)
            | Primitive::Select
            | Primitive::Slice { .. }
            | Primitive::Bitcast
            | Primitive::Reshape
            | Primitive::Permute { .. }
            | Primitive::Expand
            | Primitive::Flip { .. }
            | Primitive::Windows { .. }
            | Primitive::Take { .. }
            | Primitive::Collective { .. }
            | Primitive::MeshPosition { .. } => self.computed(id, dtype),
        })
    }

    pub(super) fn constant(&mut self, elements: &Elements) -> Result<Held> {
        elements.check_has_values()?;
        let (shape, dtype) = (elements.shape(), elements.dtype());
        let stored = Elements::from_bytes(shape.to_vec(), signless(dtype), elements.bytes())?;
        Ok(self.writer.tensor("arith.constant", &format!(" {stored}"), shape, dtype))
    }

    fn pad(&mut self, id: NodeId, axis: usize, amounts: [usize; 2], value: Number) -> Result<Held> {
        let (node, dtype) = (&self.nodes[id], self.plans[id].dtype);
        let (x, rank, mut block) =
            (self.tensor(node.operands[0])?, node.shape.len(), Block::default());
        let [low, high] = amounts
            .map(|amount| Vec::from_iter((0..rank).map(|it| if it == axis { amount } else { 0 })));
        let value = block.constant(node.dtype.nearest(value), dtype);
        let text = format!(
            " {x} low{low:?} high{high:?} {{\n^bb0({}):{} : {} to {}",
            join((0..rank).map(|it| format!("%i{it}: index")), ", "),
            block.ending_in(&format!("tensor.yield {value} : {}", signless(dtype))),
            x.ty(),
            tensor_type(&node.shape, dtype),
        );
        Ok(self.writer.tensor("tensor.pad", &text, &node.shape, dtype))
    }

    fn reduce(&mut self, id: NodeId, axes: &[usize], combine: Combine) -> Held {
        let (node, dtype) = (&self.nodes[id], self.plans[id].dtype);
        let from = &self.nodes[node.operands[0]].shape;
        let start = identity(combine, if from.contains(&0) { node.dtype } else { dtype });
        let output = self.writer.filled(&node.shape, dtype, start);
        if from.contains(&0) {
            return output;
        }
        let (mut kernel, mut indices) = (Kernel::generic(from), loops(0..from.len()));
        let element = self.element(&mut kernel, node.operands[0], &indices, dtype);
        let total = kernel.block.combine(combine, "%out", &element, dtype);
        axes.iter().for_each(|&axis| indices[axis] = Index::Fixed(0));
        kernel.into_generic(self.writer, &total, &output, &indices)
    }
}
