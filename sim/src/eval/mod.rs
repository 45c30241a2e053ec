//! Computes the values of a recorded formula.

mod arithmetic;
mod combine;
mod contract;
mod elementwise;
mod indexing;
mod order;
#[cfg(target_arch = "x86_64")]
mod product;
mod special;

use crate::lane::wide;
use crate::{Graph, Node, NodeId, Primitive, Tensor};
use elementwise::Fused;
use ir::{DType, Number, Result, ensure};

pub(crate) fn cast(tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    Fused::Leaf(tensor.clone()).compute(tensor.shape(), dtype)
}

/// A value, or elementwise work that its only user will take into its own loop.
#[derive(Clone)]
enum Slot {
    Ready(Tensor),
    Deferred(Fused),
    Freed,
}

/// The values of `outputs` on each chip, given the graph's inputs on each chip.
///
/// An output keeps its full precision unless the formula ends in a cast.
pub fn evaluate(
    graph: &Graph,
    inputs: &[Vec<Tensor>],
    outputs: &[NodeId],
) -> Result<Vec<Vec<Tensor>>> {
    for (condition, message) in graph.requirements.borrow().iter() {
        require(graph, inputs, *condition, message)?;
    }
    work_out(graph, inputs, outputs)
}

/// Checks those of the formula's requirements that read only the inputs which are `known`.
pub fn check_requirements(graph: &Graph, known: &[Option<&Tensor>]) -> Result<()> {
    let unread = Tensor::full(&[], DType::I32, 0.into())?;
    let inputs = [known.iter().map(|it| it.unwrap_or(&unread).clone()).collect()];
    for (condition, message) in graph.requirements.borrow().iter() {
        let uses = graph.use_counts(&[*condition]);
        if known.iter().zip(uses).all(|(input, uses)| input.is_some() || uses == 0) {
            require(graph, &inputs, *condition, message)?;
        }
    }
    Ok(())
}

fn require(graph: &Graph, inputs: &[Vec<Tensor>], condition: NodeId, message: &str) -> Result<()> {
    for values in work_out(graph, inputs, &[condition])?.concat() {
        ensure!(values.values()?.iter().all(|it| it.to_f64() != 0.0), "{message}");
    }
    Ok(())
}

fn work_out(graph: &Graph, inputs: &[Vec<Tensor>], outputs: &[NodeId]) -> Result<Vec<Vec<Tensor>>> {
    let mut uses = graph.use_counts(outputs);
    let nodes = graph.nodes();
    let roundings = roundings(&nodes, &uses);
    let mut chips = vec![vec![Slot::Freed; nodes.len()]; inputs.len()];
    for (id, node) in nodes.iter().enumerate() {
        if uses[id] == 0 {
            continue;
        }
        for chip in 0..chips.len() {
            let slots = &mut chips[chip];
            chips[chip][id] = match node.primitive {
                Primitive::Input => Slot::Ready(inputs[chip][id].clone()),
                Primitive::MeshPosition { mesh_axis } => {
                    let columns = graph.mesh_shape()[1];
                    let position = [chip / columns, chip % columns][mesh_axis] as i128;
                    Slot::Ready(Tensor::full(&[], DType::I64, position.into())?)
                }
                // The chips of one row or column collect the same tensor, so they share it.
                Primitive::Collective { mesh_axis: 0 } if chip >= graph.mesh_shape()[1] => {
                    chips[chip - graph.mesh_shape()[1]][id].clone()
                }
                Primitive::Collective { mesh_axis: 1 } if chip % graph.mesh_shape()[1] > 0 => {
                    chips[chip - 1][id].clone()
                }
                Primitive::Collective { mesh_axis } => Slot::Ready(collect(
                    &mut chips,
                    &nodes,
                    node,
                    graph.mesh_shape(),
                    chip,
                    mesh_axis,
                )?),
                Primitive::Output { .. } if uses[id] == 1 && uses[node.operands[0]] == 1 => {
                    std::mem::replace(&mut slots[node.operands[0]], Slot::Freed)
                }
                _ if node.primitive.is_elementwise() => fuse(slots, &nodes, node, uses[id] == 1)?,
                _ => {
                    let operands =
                        node.operands.iter().map(|&id| force(&mut slots[id], &nodes[id]));
                    Slot::Ready(apply(
                        node,
                        &operands.collect::<Result<Vec<_>>>()?,
                        &nodes,
                        roundings[id],
                    )?)
                }
            };
        }
        for &operand in &node.operands {
            uses[operand] -= 1;
            if uses[operand] == 0 {
                chips.iter_mut().for_each(|slots| slots[operand] = Slot::Freed);
            }
        }
    }
    let results = |slots: &mut Vec<Slot>| {
        outputs.iter().map(|&id| force(&mut slots[id], &nodes[id])).collect()
    };
    chips.iter_mut().map(results).collect()
}

/// For each node, the dtype that it is cast to, if nothing but views lies between and nothing else
/// uses it. Such a node may round as it goes, and spare a wide copy.
fn roundings(nodes: &[Node], uses: &[u32]) -> Vec<Option<DType>> {
    let mut roundings = vec![None; nodes.len()];
    for (id, node) in nodes.iter().enumerate().rev().filter(|&(id, _)| uses[id] > 0) {
        if let [operand] = node.operands[..]
            && uses[operand] == 1
        {
            roundings[operand] = match node.primitive {
                Primitive::Cast => Some(node.dtype),
                _ => roundings[id].filter(|_| node.primitive.is_view()),
            };
        }
    }
    roundings
}

fn force(slot: &mut Slot, node: &Node) -> Result<Tensor> {
    let tensor = match std::mem::replace(slot, Slot::Freed) {
        Slot::Ready(tensor) => tensor,
        Slot::Deferred(Fused::Round(inner, dtype)) => inner.compute(&node.shape, dtype)?,
        Slot::Deferred(fused) => fused.compute(&node.shape, wide(node.dtype))?,
        Slot::Freed => ir::bail!("a value was used after it was freed"),
    };
    *slot = Slot::Ready(tensor.clone());
    Ok(tensor)
}

fn fuse(slots: &mut [Slot], nodes: &[Node], node: &Node, defer: bool) -> Result<Slot> {
    let mut operands = Vec::new();
    for &id in &node.operands {
        operands.push(match &slots[id] {
            Slot::Deferred(fused) if nodes[id].shape == node.shape && fused.is_shallow() => {
                fused.clone()
            }
            _ => Fused::Leaf(force(&mut slots[id], &nodes[id])?.expand(&node.shape)),
        });
    }
    if let (Primitive::Cast, [Fused::Leaf(tensor)]) = (&node.primitive, &operands[..])
        && tensor.dtype().same_values(node.dtype)
    {
        return Ok(Slot::Ready(tensor.reinterpret(node.dtype)));
    }
    let mut slot = Slot::Deferred(Fused::new(node, operands));
    if !defer {
        force(&mut slot, node)?;
    }
    Ok(slot)
}

fn collect(
    chips: &mut [Vec<Slot>],
    nodes: &[Node],
    node: &Node,
    [rows, columns]: [usize; 2],
    chip: usize,
    mesh_axis: usize,
) -> Result<Tensor> {
    ensure!(
        chips.len() == rows * columns,
        "a collective needs inputs on all {} chips",
        rows * columns
    );
    let (id, stacked) = (node.operands[0], [&[1], &node.shape[1..]].concat());
    let peers = (0..node.shape[0]).map(|step| match mesh_axis {
        0 => step * columns + chip % columns,
        _ => chip - chip % columns + step,
    });
    let parts = peers.map(|peer| force(&mut chips[peer][id], &nodes[id])?.reshape(&stacked));
    indexing::concat(&parts.collect::<Result<Vec<_>>>()?, 0, node)
}

fn apply(
    node: &Node,
    operands: &[Tensor],
    nodes: &[Node],
    rounding: Option<DType>,
) -> Result<Tensor> {
    let shape = &node.shape[..];
    let operand = |at: usize| &operands[at];
    match node.primitive {
        Primitive::Scalar(value) | Primitive::Full(value) => match value {
            Number::Float(_) => Tensor::full(shape, DType::F64, value),
            Number::Int(..0) => Tensor::full(shape, DType::I64, value),
            Number::Int(_) => Tensor::full(shape, DType::Ui64, value),
        }
        .and_then(|full| match node.primitive {
            // A scalar keeps every digit until the dtype of its user is known.
            Primitive::Scalar(_) => Ok(full),
            _ => full.cast(wide(node.dtype)),
        }),
        Primitive::Constant(ref elements) => Tensor::from_elements(elements),
        Primitive::Iota { axis } => indexing::iota(shape, axis),
        Primitive::Random { seed } => {
            crate::seeded(shape, DType::F32, (0.0, 1.0), crate::formula_seed(seed))
        }
        Primitive::Output { .. } => Ok(operand(0).clone()),
        Primitive::Bitcast => {
            Ok(operand(0).cast(nodes[node.operands[0]].dtype)?.reinterpret(node.dtype))
        }
        Primitive::Reshape => operand(0).reshape(shape),
        Primitive::Permute { ref order } => Ok(operand(0).permute(order)),
        Primitive::Expand => Ok(operand(0).expand(shape)),
        Primitive::Flip { ref axes } => {
            Ok(axes.iter().fold(operand(0).clone(), |tensor, &axis| {
                tensor.slice(axis, shape[axis].saturating_sub(1), shape[axis], -1)
            }))
        }
        Primitive::Slice { axis, start, step } => {
            Ok(operand(0).slice(axis, start, shape[axis], step as isize))
        }
        Primitive::Windows { axis, stride, dilation } => {
            Ok(operand(0).windows(axis, [shape[axis], shape[shape.len() - 1]], [stride, dilation]))
        }
        Primitive::Pad { axis, low, high, value } => {
            indexing::pad(operand(0), axis, [low, high], value, node)
        }
        Primitive::Concat { axis } => indexing::concat(operands, axis, node),
        Primitive::Take { axis } => indexing::take(operand(0), operand(1), axis),
        Primitive::Put { axis, combine } => {
            combine::put([0, 1, 2].map(operand), axis, combine, node.dtype)
        }
        Primitive::Argsort { axis, descending } => combine::argsort(operand(0), axis, descending),
        Primitive::Reduce { ref axes, combine } => combine::reduce(operand(0), axes, combine, node),
        Primitive::Scan { axis, combine } => combine::scan(operand(0), axis, combine, node.dtype),
        Primitive::Contract { ref batch, ref contracted } => {
            contract::contract([0, 1].map(operand), batch, contracted, node, rounding)
        }
        Primitive::Input
        | Primitive::Unary(_)
        | Primitive::Binary(..)
        | Primitive::Select
        | Primitive::Cast
        | Primitive::Collective { .. }
        | Primitive::MeshPosition { .. } => {
            ir::bail!("{:?} cannot be evaluated by itself", node.primitive)
        }
    }
}
