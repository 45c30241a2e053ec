//! The device holds some integer dtypes in wider ones, and some in narrower ones.

use crate::Catalogue;
use ir::{DType, Elements, Number, Result};
use rustc_hash::FxHashSet;
use sim::{Binary, Graph, Node, NodeId, Primitive, Traced, Unary};
use std::sync::Arc;

pub(super) fn is_narrow(dtype: DType) -> bool {
    dtype.is_int() && dtype.bits() < 32
}

pub(super) fn is_short_float(dtype: DType) -> bool {
    dtype.is_float() && dtype.bits() < 32
}

/// Whether the node's arithmetic can leave the range of its dtype.
pub(super) fn may_overflow(node: &Node) -> bool {
    match node.primitive {
        Primitive::Unary(op) => matches!(op, Unary::Neg | Unary::Abs | Unary::BitNot),
        Primitive::Binary(Binary::BitAnd | Binary::BitOr | Binary::BitXor | Binary::Shr, _) => {
            false
        }
        _ => node.primitive.needs_digits(),
    }
}

/// The dtype of a node that is a cast to a narrow one, or a call's output that is.
pub(super) fn narrowing_cast(nodes: &[Node], id: NodeId) -> Option<DType> {
    match &nodes[id] {
        Node { primitive: Primitive::Output { .. }, operands, .. } => {
            narrowing_cast(nodes, operands[0])
        }
        node => Some(node.dtype).filter(|&it| node.primitive == Primitive::Cast && is_narrow(it)),
    }
}

/// Whether the node has a narrow dtype, and arithmetic on `inputs` may have left its range.
pub(super) fn outgrows_its_dtype(nodes: &[Node], id: NodeId, inputs: &[NodeId]) -> bool {
    let (mut pending, mut seen) = (vec![id], FxHashSet::from_iter(inputs.iter().copied()));
    while let Some(id) = pending.pop() {
        let node = &nodes[id];
        if seen.insert(id) && is_narrow(node.dtype) && node.primitive != Primitive::Cast {
            if may_overflow(node) {
                return true;
            }
            pending.extend(&node.operands);
        }
    }
    false
}

/// An integer constant that the device's narrower dtype cannot hold becomes the nearest that it
/// can. `wide_constants` has made sure that no op can tell.
pub(super) fn saturated(catalogue: &Catalogue, value: Number, dtype: DType) -> Number {
    match (value, (catalogue.device_dtype)(dtype)) {
        (Number::Int(_), held) if held.is_int() => held.nearest(value),
        _ => value,
    }
}

pub(super) fn saturated_elements(
    catalogue: &Catalogue,
    elements: &Arc<Elements>,
) -> Result<Arc<Elements>> {
    elements.check_has_values()?;
    let (dtype, held) = (elements.dtype(), (catalogue.device_dtype)(elements.dtype()));
    if !dtype.is_int() || dtype.bits() <= held.bits() {
        return Ok(elements.clone());
    }
    sim::meta::saturate(elements, held)
}

/// Whether it is a finite number outside the range of an integer or bool dtype.
pub(super) fn is_beyond(value: Number, dtype: DType) -> bool {
    !dtype.is_float() && value.to_f64().is_finite() && dtype.nearest(value) != value.to_int().into()
}

/// Whether a 16-bit float that would be rounded on the device is to become an integer. Rounding
/// may carry it over a whole number, and the integer would be off by one.
pub(super) fn truncates_a_rounded_float(output: Traced, to: DType) -> bool {
    to.is_int() && is_short_float(output.dtype()) && output.node().primitive != Primitive::Input
}

/// Whether the formula puts a number into a narrow dtype that does not hold it. A device op that
/// got the same number would keep it in a wider dtype, or cut it in its own way.
pub(super) fn overflows_a_constant(formula: &Graph) -> bool {
    let nodes = formula.nodes();
    let constant = |node: &Node| match (&node.primitive, node.operands.first()) {
        (Primitive::Pad { value, .. }, _) => Some(*value),
        (Primitive::Cast, Some(&from)) => match nodes[from].primitive {
            Primitive::Scalar(value) | Primitive::Full(value) => Some(value),
            _ => None,
        },
        _ => None,
    };
    let overflows = |node: &Node| constant(node).is_some_and(|it| is_beyond(it, node.dtype));
    nodes.iter().any(|node| is_narrow(node.dtype) && overflows(node))
}
