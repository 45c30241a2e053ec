//! Walks a recorded formula, and lowers each call and each bare primitive in it.
//!
//! A formula's arithmetic is done wide and rounded once. So is its decomposition, except where a
//! single device op already does just that.

use super::integers::{is_beyond, outgrows_its_dtype, saturated};
use super::lowering::{Lowered, Lowering};
use ir::{DType, Element, Number, OpState, Result, TensorType, error};
use rustc_hash::FxHashMap;
use sim::{Call, Graph, Node, NodeId, Primitive, Unary};
use std::sync::Arc;

/// The `wanted` nodes of `g`, each in its dtype.
pub(super) fn lower_graph(
    lowering: &mut Lowering,
    g: &Graph,
    inputs: &[Lowered],
    wanted: &[(NodeId, DType)],
) -> Result<Vec<Lowered>> {
    let (nodes, calls) = (g.nodes(), g.calls());
    let needs = needs(&nodes, &calls, wanted);
    let mut walk = Walk {
        lowering,
        g,
        needs: &needs,
        nodes: &nodes,
        calls: &calls,
        lowered: inputs.iter().copied().enumerate().collect(),
        constants: FxHashMap::default(),
    };
    for (id, &need) in needs.iter().enumerate() {
        if need != Need::Nothing && !walk.lowered.contains_key(&id) && !is_constant(&nodes, id) {
            walk.lower(id)?;
        }
    }
    wanted.iter().map(|&(id, dtype)| walk.value(id, dtype)).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    /// Every user rounds the value to its own dtype first.
    Rounded,
    Unrounded,
}

fn needs(nodes: &[Node], calls: &[Call], wanted: &[(NodeId, DType)]) -> Vec<Need> {
    let mut needs = vec![Need::Nothing; nodes.len()];
    let cast = |id: NodeId, to| if nodes[id].dtype == to { Need::Rounded } else { Need::Unrounded };
    wanted.iter().for_each(|&(id, dtype)| needs[id] = needs[id].max(cast(id, dtype)));
    for (id, node) in nodes.iter().enumerate().rev() {
        let (operands, need) = match &node.primitive {
            _ if needs[id] == Need::Nothing || is_constant(nodes, id) => continue,
            &Primitive::Output { call, .. } => (&calls[call].op.operands, Need::Rounded),
            Primitive::Cast => (&node.operands, cast(node.operands[0], node.dtype)),
            Primitive::Bitcast => (&node.operands, Need::Rounded),
            primitive if primitive.only_moves() => (&node.operands, needs[id]),
            _ => (&node.operands, Need::Unrounded),
        };
        operands.iter().for_each(|&operand| needs[operand] = needs[operand].max(need));
    }
    needs
}

/// Whether the node is made afresh in the dtype that each user wants.
fn is_constant(nodes: &[Node], id: NodeId) -> bool {
    let is_literal = |id: NodeId| {
        matches!(
            nodes[id].primitive,
            Primitive::Scalar(_) | Primitive::Full(_) | Primitive::Constant(_)
        )
    };
    let node = &nodes[id];
    match node.primitive {
        Primitive::Input => false,
        // An op without operands may be the very one that makes empty tensors.
        Primitive::Output { .. } if nodes[0].primitive != Primitive::Input => false,
        Primitive::Cast if is_literal(node.operands[0]) => true,
        _ => is_literal(id) || fill_without_data(nodes, id).is_some(),
    }
}

/// The one value of a node that is empty, or that is made from an empty tensor.
fn fill_without_data(nodes: &[Node], id: NodeId) -> Option<Number> {
    let (node, is_empty) = (&nodes[id], |id: NodeId| nodes[id].shape.contains(&0));
    match node.primitive {
        _ if is_empty(id) => Some(Number::Int(0)),
        _ if !is_empty(*node.operands.first()?) => None,
        Primitive::Reduce { combine, .. } => Some(combine.identity(node.dtype)),
        Primitive::Contract { .. } => Some(Number::Int(0)),
        Primitive::Pad { value, .. } => Some(node.dtype.nearest(value)),
        _ => None,
    }
}

/// Whether the operand at `position` is a condition or an index, whose dtype is its own.
fn only_steers(primitive: &Primitive, position: usize) -> bool {
    match primitive {
        Primitive::Select => position == 0,
        Primitive::Take { .. } | Primitive::Put { .. } => position == 1,
        _ => false,
    }
}

fn widened(dtype: DType) -> DType {
    match dtype.bits() {
        1 | 32.. => dtype,
        _ if dtype.is_float() => DType::F32,
        _ => DType::I32,
    }
}

struct Walk<'a, 'l, 'v> {
    lowering: &'a mut Lowering<'l, 'v>,
    g: &'a Graph,
    nodes: &'a [Node],
    calls: &'a [Call],
    needs: &'a [Need],
    /// A value here may have a wider dtype than its node.
    lowered: FxHashMap<NodeId, Lowered>,
    constants: FxHashMap<(NodeId, DType), Lowered>,
}

impl Walk<'_, '_, '_> {
    fn value(&mut self, id: NodeId, dtype: DType) -> Result<Lowered> {
        if let Some(&lowered) = self.lowered.get(&id) {
            return self.lowering.cast(lowered, dtype);
        }
        if let Some(&constant) = self.constants.get(&(id, dtype)) {
            return Ok(constant);
        }
        let shape = self.nodes[id].shape.clone();
        let node = Node { primitive: self.constant(id, dtype)?, operands: vec![], shape, dtype };
        let constant = self.lowering.primitive(&node, &[])?;
        self.constants.insert((id, dtype), constant);
        Ok(constant)
    }

    fn constant(&self, id: NodeId, dtype: DType) -> Result<Primitive> {
        let node = &self.nodes[id];
        let source = match node.primitive {
            _ if let Some(value) = fill_without_data(self.nodes, id) => Primitive::Full(value),
            Primitive::Cast => self.constant(node.operands[0], node.dtype)?,
            _ => node.primitive.clone(),
        };
        match source {
            Primitive::Scalar(value) | Primitive::Full(value) => {
                Ok(Primitive::Full(saturated(self.lowering.catalogue, dtype.round(value), dtype)))
            }
            Primitive::Constant(values) => Ok(Primitive::Constant(Arc::new(values.cast(dtype)?))),
            other => Err(error!("lowers to {other:?} before its operands")),
        }
    }

    fn lower(&mut self, id: NodeId) -> Result<()> {
        let node = &self.nodes[id];
        let lowered = match node.primitive {
            Primitive::Output { call, .. } => return self.call(&self.calls[call]),
            Primitive::Cast => self.value(node.operands[0], node.dtype)?,
            Primitive::Put { .. } if self.nodes[node.operands[1]].shape.contains(&0) => {
                self.value(node.operands[0], node.dtype)?
            }
            _ => self.primitive(node, self.needs[id])?,
        };
        self.lowered.insert(id, lowered);
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Result<()> {
        let operands = call.op.operands.iter().map(|&id| self.value(id, self.nodes[id].dtype));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let def = self.lowering.catalogue.known_def(call.op.name)?;
        let changed = def.changed_operands(operands.len()).count();
        let results = call.outputs.iter().take(call.outputs.len().saturating_sub(changed));
        let results = results.enumerate().map(|(index, &id)| {
            let mut inferred = self.g.get(id).ty();
            // A call's output is not wrapped either, as the formula may go on with all its digits.
            if self.needs[id] == Need::Unrounded
                && !def.reads_result_dtype
                && def.name().starts_with("ttir.")
                && outgrows_its_dtype(self.nodes, id, &call.op.operands)
            {
                inferred = TensorType::new(inferred.shape, DType::I32);
            }
            let declared = call.op.results.get(index).filter(|ty| ty.quantization().is_some());
            declared.filter(|ty| ty.shape == inferred.shape).cloned().unwrap_or(inferred.into())
        });
        let attributes = call.op.attributes.clone();
        let op = OpState { name: def.name(), operands, attributes, results: results.collect() };
        let outputs = if def.name().starts_with("ttnn.") {
            self.lowering.ttnn(&op)?
        } else {
            let types: Vec<_> = call.op.operands.iter().map(|&id| self.logical_type(id)).collect();
            self.lowering.ttir(&op, &types)?
        };
        self.lowered.extend(call.outputs.iter().copied().zip(outputs));
        Ok(())
    }

    fn logical_type(&self, id: NodeId) -> TensorType {
        let (ty, quantization) = (self.g.get(id).ty(), self.g.get(id).quantization());
        TensorType { element: quantization.map_or(ty.element.clone(), Element::Quantized), ..ty }
    }

    fn primitive(&mut self, node: &Node, need: Need) -> Result<Lowered> {
        let common = match node.primitive {
            Primitive::Binary(_, common) => common,
            Primitive::Unary(Unary::Not) | Primitive::Argsort { .. } | Primitive::Bitcast => {
                self.nodes[node.operands[0]].dtype
            }
            _ => node.dtype,
        };
        let steers = |position| only_steers(&node.primitive, position);
        let mut data = node.operands.iter().enumerate().filter(|&(position, _)| !steers(position));
        let is_wide = node.primitive != Primitive::Bitcast
            && (node.primitive.needs_digits() && need == Need::Unrounded
                || data.any(|(_, &id)| !self.fits(id, common)));
        let working = if is_wide { widened(common) } else { common };

        let is_empty_part = |id: NodeId| {
            matches!(node.primitive, Primitive::Concat { .. }) && self.nodes[id].shape.contains(&0)
        };
        let used: Vec<_> = node
            .operands
            .iter()
            .copied()
            .enumerate()
            .filter(|&(_, id)| !is_empty_part(id))
            .collect();
        let mut operands = Vec::new();
        for (position, id) in used {
            operands.push(self.value(id, if steers(position) { self.held(id) } else { working })?);
        }
        let keeps_dtype =
            node.dtype != common || matches!(node.primitive, Primitive::Argsort { .. });
        let dtype = if keeps_dtype { node.dtype } else { working };
        let mut primitive = node.primitive.clone();
        if let Primitive::Pad { value, .. } = &mut primitive
            && is_beyond(*value, node.dtype)
        {
            *value = node.dtype.nearest(*value);
        }
        self.lowering.primitive(&Node { primitive, dtype, ..node.clone() }, &operands)
    }

    fn held(&self, id: NodeId) -> DType {
        self.lowered.get(&id).map_or(self.nodes[id].dtype, |lowered| lowered.dtype)
    }

    /// Whether `dtype` holds the node's values exactly.
    fn fits(&self, id: NodeId, dtype: DType) -> bool {
        match self.nodes[id].primitive {
            Primitive::Scalar(value) => dtype.round(value).to_f64() == value.to_f64(),
            _ => self.held(id).is_bool() || self.held(id).same_values(dtype),
        }
    }
}
