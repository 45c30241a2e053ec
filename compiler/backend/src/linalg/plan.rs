//! Which primitives become tensors of their own, and which are computed where they are read.

use super::block::wide;
use ir::DType;
use sim::{Combine, Node, Primitive};

/// A larger tree of primitives is cut, which bounds both recursion and repeated work.
const MAX_FUSED: usize = 256;

#[derive(Clone, Copy)]
pub struct Plan {
    /// The dtype that holds the node's values exactly. A view keeps that of its operand.
    pub dtype: DType,
    /// How many primitives its users take in. 0 if it is a tensor of its own.
    pub fused: usize,
    /// Whether it shows elements more than once, so that storing it would waste memory.
    pub repeats: bool,
}

pub fn without_ones(shape: &[usize]) -> impl Iterator<Item = usize> {
    shape.iter().copied().filter(|&size| size != 1)
}

pub fn plan(nodes: &[Node]) -> Vec<Plan> {
    use Primitive::*;
    let mut plans: Vec<Plan> = Vec::with_capacity(nodes.len());
    for node in nodes {
        let operands: Vec<_> = node.operands.iter().map(|&id| plans[id]).collect();
        let alike = |a: &Plan, b: &Plan| a.dtype == b.dtype;
        let is_view = node.primitive.is_view() || matches!(node.primitive, Collective { .. });
        let dtype = match &node.primitive {
            Input | Constant(_) | Cast | Bitcast => node.dtype,
            Pad { .. } | Take { .. } => operands[0].dtype,
            Concat { .. } if operands.iter().all(|it| alike(it, &operands[0])) => operands[0].dtype,
            Put { combine: Combine::Replace, .. } if alike(&operands[0], &operands[2]) => {
                operands[0].dtype
            }
            _ if is_view => operands[0].dtype,
            _ => wide(node.dtype),
        };
        let repeats = matches!(node.primitive, Expand | Windows { .. })
            || (is_view || node.primitive.is_elementwise()) && operands.iter().any(|it| it.repeats);
        let is_fused = match &node.primitive {
            Reshape => {
                repeats
                    || without_ones(&node.shape).eq(without_ones(&nodes[node.operands[0]].shape))
            }
            Scalar(_)
            | Full(_)
            | Iota { .. }
            | Random { .. }
            | MeshPosition { .. }
            | Take { .. } => true,
            other => is_view || other.is_elementwise(),
        };
        let size = 1 + operands.iter().map(|it| it.fused).sum::<usize>();
        let fused =
            if is_fused && size <= MAX_FUSED && !node.shape.contains(&0) { size } else { 0 };
        plans.push(Plan { dtype, fused, repeats: repeats && fused > 0 });
    }
    plans
}
