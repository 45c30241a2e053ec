use crate::{Graph, NodeId, Primitive};

// Wormhole n150: 64 cores at 1 GHz, each with a matrix unit of 4,096 operations a cycle (a quarter
// of that at full fidelity) and a vector unit of 32 lanes; DRAM moves 288 GB/s.
const MATRIX_OPS_PER_NS: f64 = 64.0 * 1024.0;
const VECTOR_OPS_PER_NS: f64 = 64.0 * 32.0;
const DRAM_BYTES_PER_NS: f64 = 288.0;

/// The arithmetic in a formula.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub matrix_ops: f64,
    pub vector_ops: f64,
}

impl Cost {
    pub fn of(graph: &Graph, outputs: &[NodeId]) -> Self {
        let (uses, nodes) = (graph.use_counts(outputs), graph.nodes());
        let volume = |id: NodeId| nodes[id].shape.iter().product::<usize>() as f64;
        let mut cost = Self::default();
        for (id, node) in nodes.iter().enumerate().filter(|&(id, _)| uses[id] > 0) {
            match &node.primitive {
                Primitive::Contract { contracted, .. } => {
                    let shape = &nodes[node.operands[0]].shape;
                    let inner: usize = contracted[0].iter().map(|&axis| shape[axis]).product();
                    cost.matrix_ops += 2.0 * volume(id) * inner as f64;
                }
                Primitive::Reduce { .. } | Primitive::Scan { .. } => {
                    cost.vector_ops += volume(node.operands[0])
                }
                Primitive::Put { .. } => cost.vector_ops += volume(node.operands[1]),
                Primitive::Argsort { axis, .. } => {
                    cost.vector_ops += volume(id) * (node.shape[*axis].max(1) as f64).log2();
                }
                Primitive::Cast if nodes[node.operands[0]].dtype.same_values(node.dtype) => {}
                Primitive::Random { .. } => cost.vector_ops += volume(id),
                primitive if primitive.is_elementwise() => cost.vector_ops += volume(id),
                _ => {}
            }
        }
        cost
    }

    /// A roofline estimate: the longer of computing and of moving `dram_bytes`.
    pub fn nanoseconds(self, dram_bytes: usize) -> f64 {
        let computing = self.matrix_ops / MATRIX_OPS_PER_NS + self.vector_ops / VECTOR_OPS_PER_NS;
        computing.max(dram_bytes as f64 / DRAM_BYTES_PER_NS)
    }
}
