//! Whether a formula can tell that one of its inputs was converted on the way in.

use crate::{Binary, Combine, Graph, Node, NodeId, Primitive, Unary, meta};
use ir::DType;

/// The binary digits of a float's significand, or of an integer's magnitude.
pub fn digits(dtype: DType) -> u32 {
    match dtype {
        DType::Bf16 => 8,
        DType::F16 => 11,
        DType::F32 => 24,
        DType::F64 => 53,
        _ => 128 - dtype.int_range().1.leading_zeros(),
    }
}

/// Whether every value of `from` is a value of `to`.
pub fn holds(to: DType, from: DType) -> bool {
    match (to.is_float(), from.is_float()) {
        (true, true) => meta::promote(to, from) == to,
        (true, false) => digits(from) <= digits(to),
        (false, true) => false,
        (false, false) => to.int_range().0 <= from.int_range().0 && digits(from) <= digits(to),
    }
}

/// Whether converting `input` to `to` can change the `outputs` of a formula whose arithmetic has
/// this relative `precision`.
pub fn cast_loses_values(
    graph: &Graph,
    outputs: &[NodeId],
    input: NodeId,
    to: DType,
    precision: f64,
) -> bool {
    let (uses, nodes) = (graph.use_counts(outputs), graph.nodes());
    let live = || nodes.iter().enumerate().filter(|&(id, _)| uses[id] > 0);
    let from = nodes[input].dtype;
    let gives_floats = outputs.iter().all(|&id| nodes[id].dtype.is_float());
    let is_harmless = match (from.is_float(), to.is_float()) {
        _ if holds(to, from) => true,
        (false, true) if to.bits() >= 32 => gives_floats,
        (_, true) => {
            let is_stated = precision >= 0.5f64.powi(digits(to) as i32);
            is_stated && gives_floats && live().any(|(_, node)| node.rounds())
        }
        (true, false) => false,
        (false, false) => from.bits() == to.bits() && live().all(|(_, node)| ignores_sign(node)),
    };
    if is_harmless {
        return false;
    }
    // What is left: the formula makes the same conversion itself, or takes the input as an index.
    let mut is_copy = vec![false; nodes.len()];
    is_copy[input] = true;
    for (id, node) in live() {
        for (position, &operand) in node.operands.iter().enumerate() {
            match node.primitive {
                _ if !is_copy[operand] => {}
                Primitive::Cast if holds(node.dtype, from) => is_copy[id] = true,
                Primitive::Cast if node.dtype == to || node.dtype.is_int() && is_word(to) => {}
                Primitive::Take { .. } | Primitive::Put { .. } if position == 1 && is_word(to) => {}
                _ if node.primitive.only_moves() => is_copy[id] = true,
                _ => return true,
            }
        }
    }
    outputs.iter().any(|&id| is_copy[id])
}

fn is_word(dtype: DType) -> bool {
    dtype.is_int() && dtype.bits() >= 32
}

/// Whether the node gives the same bits for signed and for unsigned integers.
fn ignores_sign(node: &Node) -> bool {
    use Binary::*;
    match &node.primitive {
        Primitive::Input | Primitive::Scalar(_) | Primitive::Full(_) => true,
        Primitive::Cast => node.dtype.is_int(),
        Primitive::Unary(op) => matches!(op, Unary::Neg | Unary::Not | Unary::BitNot),
        Primitive::Binary(op, _) => {
            matches!(op, Add | Sub | Mul | Eq | Ne | And | Or | Xor | BitAnd | BitOr | BitXor | Shl)
        }
        Primitive::Reduce { combine, .. }
        | Primitive::Scan { combine, .. }
        | Primitive::Put { combine, .. } => !matches!(combine, Combine::Max | Combine::Min),
        primitive => primitive.only_moves(),
    }
}
