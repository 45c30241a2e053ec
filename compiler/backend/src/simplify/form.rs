//! What an op's formula shows it to be, so that rewrites need name no op.

use crate::Catalogue;
use ir::{Element, Memo, Number, Operation, TensorType, Values};
use sim::{Binary, Graph, Node, NodeId, Primitive};
use std::sync::{Arc, Mutex, PoisonError};

/// The formula of a pure TTIR op that has one result, on plain tensors.
pub(crate) struct Form {
    /// The first are the operands, and the last is the result. Calls are written out.
    pub nodes: Vec<Node>,
    pub kind: Kind,
}

#[derive(PartialEq)]
pub(crate) enum Kind {
    /// The result is this operand.
    Identity(usize),
    /// The result is a reshape, a permutation or a broadcast of the only operand.
    View(Primitive),
    /// Each element of the result follows from the same element of each operand, after broadcasting.
    Elementwise,
    /// It has no operands, and every element has this value.
    Splat(Number),
    Other,
}

/// Each kind of op is traced once.
#[derive(Default)]
pub(super) struct Forms(Mutex<Memo<Option<Arc<Form>>>>);

impl Forms {
    pub fn get(&self, op: &Operation, values: &Values, catalogue: &Catalogue) -> Option<Arc<Form>> {
        catalogue.ttir_op(&op.name)?;
        let mut memo = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        memo.get(op, values, || Ok(Form::of(op, values, catalogue).map(Arc::new))).ok()?.clone()
    }
}

pub(super) fn is_plain(ty: &TensorType) -> bool {
    matches!(ty.element, Element::Plain(_)) && ty.encoding.is_none() && ty.volume() > 0
}

/// Whether `op` gives its other operand when the one at `position` is `value`.
pub(super) fn is_neutral(op: Binary, position: usize, value: f64) -> bool {
    match (op, position) {
        (Binary::Add, _) | (Binary::Sub, 1) => value == 0.0,
        (Binary::Mul, _) | (Binary::Div | Binary::Pow, 1) => value == 1.0,
        (Binary::Max, _) => value == f64::NEG_INFINITY,
        (Binary::Min, _) => value == f64::INFINITY,
        _ => false,
    }
}

impl Form {
    pub fn of(op: &Operation, values: &Values, catalogue: &Catalogue) -> Option<Self> {
        let mut tensors = op.operands.iter().chain(&op.results).map(|&it| values[it].as_tensor());
        let is_pure = catalogue.def(&op.name)?.definition().has(&dialect::Trait::Pure);
        if !is_pure || op.results.len() != 1 || !tensors.all(|ty| ty.is_some_and(|ty| is_plain(ty)))
        {
            return None;
        }
        let g = Graph::default();
        let output = *catalogue.formula(&g, op, values).ok()?.outputs.first()?;
        let output = g.cast(output, values.tensor(op.results[0]).ok()?.dtype());
        Self::recorded(&g, op.operands.len(), output.id())
    }

    /// `g` starts with that many inputs.
    pub fn recorded(g: &Graph, inputs: usize, output: NodeId) -> Option<Self> {
        let (all, uses) = (g.nodes(), g.use_counts(&[output]));
        let (mut nodes, mut renumbered) = (Vec::<Node>::new(), vec![0; all.len()]);
        for (id, node) in all.iter().enumerate().filter(|&(id, _)| id < inputs || uses[id] > 0) {
            let operands: Vec<_> = node.operands.iter().map(|&it| renumbered[it]).collect();
            renumbered[id] = match &node.primitive {
                Primitive::Constant(elements) if elements.check_has_values().is_err() => {
                    return None;
                }
                primitive if primitive.depends_on_mesh() => return None,
                Primitive::Output { .. } => operands[0],
                Primitive::Cast if nodes[operands[0]].dtype == node.dtype => operands[0],
                _ => {
                    nodes.push(Node { operands, ..node.clone() });
                    nodes.len() - 1
                }
            };
        }
        let kind = if renumbered[output] < inputs {
            Kind::Identity(renumbered[output])
        } else {
            kind(&nodes, inputs)
        };
        (!g.has_requirements() && !g.has_read_mesh()).then_some(Self { nodes, kind })
    }

    pub fn result(&self) -> &Node {
        &self.nodes[if let Kind::Identity(at) = self.kind { at } else { self.nodes.len() - 1 }]
    }

    /// The primitives, after the operands.
    pub fn steps(&self) -> &[Node] {
        &self.nodes[self.nodes.partition_point(|node| node.primitive == Primitive::Input)..]
    }
}

fn kind(nodes: &[Node], inputs: usize) -> Kind {
    let (steps, result) = (&nodes[inputs..], &nodes[nodes.len() - 1]);
    // Neither reducing nor moving an axis of size 1 changes the order of the elements.
    let reshapes = |node: &Node| match &node.primitive {
        Primitive::Permute { order } => order
            .iter()
            .zip(&node.shape)
            .filter(|(_, size)| **size > 1)
            .map(|(axis, _)| axis)
            .is_sorted(),
        Primitive::Reduce { .. } => {
            (&node.shape, node.dtype)
                == (&nodes[node.operands[0]].shape, nodes[node.operands[0]].dtype)
        }
        _ => node.primitive == Primitive::Reshape,
    };
    let is_number = |node: &Node| matches!(node.primitive, Primitive::Scalar(_));
    match (inputs, steps) {
        (0, _) => splat(nodes).map_or(Kind::Other, Kind::Splat),
        (1, _) if steps.iter().all(reshapes) && result.shape == nodes[0].shape => Kind::Identity(0),
        (1, _) if steps.iter().all(reshapes) => Kind::View(Primitive::Reshape),
        (1, [Node { primitive: view @ (Primitive::Permute { .. } | Primitive::Expand), .. }]) => {
            Kind::View(view.clone())
        }
        _ if steps.iter().all(|node| node.primitive.is_elementwise() || is_number(node))
            && (0..inputs).all(|input| steps.iter().any(|node| node.operands.contains(&input))) =>
        {
            Kind::Elementwise
        }
        _ => Kind::Other,
    }
}

fn splat(nodes: &[Node]) -> Option<Number> {
    let (Primitive::Scalar(first) | Primitive::Full(first)) = nodes[0].primitive else {
        return None;
    };
    nodes[1..]
        .iter()
        .try_fold(first, |value, node| match &node.primitive {
            Primitive::Cast => Some(node.dtype.round(value)),
            view => view.is_view().then_some(value),
        })
        .map(|value| nodes[nodes.len() - 1].dtype.round(value))
}
