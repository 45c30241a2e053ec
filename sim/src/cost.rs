use crate::{Arch, Graph, NodeId, Primitive};

// Each core has a matrix unit of 4,096 operations a cycle, or a quarter of that at full fidelity,
// and a vector unit of 32 lanes.
const MATRIX_OPS_PER_CYCLE: f64 = 1024.0;
const VECTOR_OPS_PER_CYCLE: f64 = 32.0;

/// The arithmetic in a formula.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub matrix_ops: f64,
    pub vector_ops: f64,
}

impl Cost {
    pub fn of(graph: &Graph, outputs: &[NodeId]) -> Self {
        use Primitive::*;
        let (uses, nodes) = (graph.use_counts(outputs), graph.nodes());
        let volume = |id: NodeId| nodes[id].shape.iter().product::<usize>() as f64;
        let mut cost = Self::default();
        for (id, node) in nodes.iter().enumerate().filter(|&(id, _)| uses[id] > 0) {
            match &node.primitive {
                Contract { contracted, .. } => {
                    let shape = &nodes[node.operands[0]].shape;
                    let inner: usize = contracted[0].iter().map(|&axis| shape[axis]).product();
                    cost.matrix_ops += 2.0 * volume(id) * inner as f64;
                }
                Reduce { .. } | Scan { .. } => cost.vector_ops += volume(node.operands[0]),
                Put { .. } => cost.vector_ops += volume(node.operands[1]),
                Argsort { axis, .. } => {
                    cost.vector_ops += volume(id) * (node.shape[*axis].max(1) as f64).log2();
                }
                Cast if nodes[node.operands[0]].dtype.same_values(node.dtype) => {}
                Random { .. } => cost.vector_ops += volume(id),
                Unary(_) | Binary(..) | Select | Cast => cost.vector_ops += volume(id),
                Input
                | Output { .. }
                | Scalar(_)
                | Full(_)
                | Constant(_)
                | Iota { .. }
                | Bitcast => {}
                Reshape | Permute { .. } | Expand | Flip { .. } | Slice { .. } | Windows { .. } => {
                }
                Pad { .. }
                | Concat { .. }
                | Take { .. }
                | Collective { .. }
                | MeshPosition { .. } => {}
            }
        }
        cost
    }

    /// A roofline estimate: the longer of computing and of moving `dram_bytes`.
    pub fn nanoseconds(self, dram_bytes: usize, arch: Arch) -> f64 {
        let chip = arch.chip();
        let cycles =
            self.matrix_ops / MATRIX_OPS_PER_CYCLE + self.vector_ops / VECTOR_OPS_PER_CYCLE;
        let computing = cycles / (chip.cores as f64 * chip.gigahertz);
        computing.max(dram_bytes as f64 / chip.dram_bytes_per_ns)
    }
}
