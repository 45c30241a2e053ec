//! Builds TTIR from a recorded formula: an op for each call, and for each bare primitive the op
//! that implements it. Each op rounds to its own dtype.

use crate::Catalogue;
use crate::pass_ops::TTIR_TYPECAST;
use ir::{
    Attributes, DType, Elements, Number, Result, Rewriter, TensorType, Value, bail, ensure, error,
};
use rustc_hash::FxHashMap;
use sim::{Graph, Node, NodeId, Primitive, Traced};
use std::sync::Arc;

const MAX_DEPTH: usize = 64;

pub(crate) struct Expansion<'a, 'v> {
    pub catalogue: &'a Catalogue,
    pub rewriter: &'a mut Rewriter<'v>,
    depth: usize,
}

/// One graph on its way to ops.
struct Walk<'g> {
    g: &'g Graph,
    built: FxHashMap<NodeId, Value>,
}

/// The nodes that lead to `outputs`, without those inside a call for which `is_kept` holds.
pub(crate) fn outer_nodes(
    g: &Graph,
    outputs: &[NodeId],
    is_kept: impl Fn(&str) -> bool,
) -> Vec<NodeId> {
    let (nodes, calls) = (g.nodes(), g.calls());
    let mut is_needed = vec![false; nodes.len()];
    outputs.iter().for_each(|&id| is_needed[id] = true);
    for (id, node) in nodes.iter().enumerate().rev() {
        let operands = match node.primitive {
            _ if !is_needed[id] => continue,
            Primitive::Output { call, .. } if is_kept(calls[call].op.name) => {
                &calls[call].op.operands
            }
            _ => &node.operands,
        };
        operands.iter().for_each(|&operand| is_needed[operand] = true);
    }
    (0..nodes.len()).filter(|&id| is_needed[id]).collect()
}

impl<'a, 'v> Expansion<'a, 'v> {
    pub fn new(catalogue: &'a Catalogue, rewriter: &'a mut Rewriter<'v>) -> Self {
        Self { catalogue, rewriter, depth: 0 }
    }

    /// The values of `outputs`, in their `types`. An op that gives an output is declared to give
    /// that type if `retypes` is set, and is otherwise followed by a cast.
    pub fn of(
        &mut self,
        g: &Graph,
        inputs: impl IntoIterator<Item = (NodeId, Value)>,
        (outputs, types): (&[Traced], &[Arc<TensorType>]),
        retypes: bool,
    ) -> Result<Vec<Value>> {
        for (output, ty) in outputs.iter().zip(types) {
            let (declared, inferred) = (&ty.shape, output.sizes());
            ensure!(
                *declared == inferred,
                "has a result of shape {declared:?}, but its op gives {inferred:?}"
            );
        }
        let outputs: Vec<_> = outputs.iter().take(types.len()).map(|it| it.id()).collect();
        let declared: FxHashMap<_, _> =
            outputs.iter().copied().zip(types).filter(|_| retypes).collect();
        let mut walk = Walk { g, built: inputs.into_iter().collect() };
        for id in outer_nodes(g, &outputs, |name| self.is_op(name)) {
            let node = g.get(id).node().clone();
            let value = match node.primitive {
                _ if walk.built.contains_key(&id) || literal(g, id).is_some() => continue,
                Primitive::Output { call, .. } if self.is_op(g.calls()[call].op.name) => {
                    self.call(&mut walk, call, &declared)?;
                    continue;
                }
                Primitive::Output { .. } | Primitive::Cast => {
                    self.value(&walk, node.operands[0], node.dtype)?
                }
                _ => {
                    let operands = node.operands.iter().enumerate();
                    let operands = operands
                        .map(|(at, &it)| self.value(&walk, it, operand_dtype(g, &node, at)));
                    let operands = operands.collect::<Result<Vec<_>>>()?;
                    self.primitive(&node, &operands)?
                }
            };
            walk.built.insert(id, value);
        }
        let finished = outputs.iter().zip(types).map(|(&id, ty)| {
            let value = walk
                .built
                .get(&id)
                .copied()
                .map_or_else(|| self.value(&walk, id, ty.dtype()), Ok)?;
            self.converted(value, ty)
        });
        finished.collect()
    }

    /// A call that writes in place stands for its formula, which leaves the operand alone.
    fn is_op(&self, name: &str) -> bool {
        self.catalogue.ttir_op(name).is_some_and(|op| !op.def.is_in_place())
    }

    fn call(
        &mut self,
        walk: &mut Walk,
        call: usize,
        declared: &FxHashMap<NodeId, &Arc<TensorType>>,
    ) -> Result<()> {
        let call = walk.g.calls()[call].clone();
        let operands =
            call.op.operands.iter().map(|&it| self.value(walk, it, walk.g.get(it).dtype()));
        let operands = operands.collect::<Result<_>>()?;
        let types = call.outputs.iter().zip(&call.op.results);
        let types = types.map(|(output, inferred)| {
            ir::Type::Tensor(declared.get(output).copied().unwrap_or(inferred).clone())
        });
        let results =
            self.rewriter.create(call.op.name, operands, call.op.attributes, types.collect());
        walk.built.extend(call.outputs.into_iter().zip(results));
        Ok(())
    }

    /// A number is made afresh in the dtype that each user wants.
    fn value(&mut self, walk: &Walk, id: NodeId, dtype: DType) -> Result<Value> {
        let shape = walk.g.get(id).sizes();
        match (walk.built.get(&id), literal(walk.g, id)) {
            (Some(&value), _) if self.rewriter.values.tensor(value)?.dtype() == dtype => Ok(value),
            (Some(&value), _) => self.converted(value, &TensorType::new(shape, dtype)),
            (None, Some(number)) => {
                self.constant(Elements::new(shape, dtype, &[dtype.round(number)])?)
            }
            (None, None) => bail!("needs a value that its formula does not compute"),
        }
    }

    /// `value` as a `ty`, which has its shape.
    pub fn converted(&mut self, value: Value, ty: &TensorType) -> Result<Value> {
        if **self.rewriter.values.tensor(value)? == *ty {
            return Ok(value);
        }
        Ok(self.rewriter.create(
            TTIR_TYPECAST,
            vec![value],
            Attributes::default(),
            vec![ty.clone().into()],
        )[0])
    }

    pub fn constant(&mut self, elements: Elements) -> Result<Value> {
        let (shape, dtype) = (elements.shape().to_vec(), elements.dtype());
        // The op that fills a tensor takes a number of 32 bits.
        let primitive = match elements.splat() {
            Some(number) if dtype.bits() <= 32 => Primitive::Full(number),
            _ => Primitive::Constant(elements.into()),
        };
        self.primitive(&Node { primitive, operands: Vec::new(), shape, dtype }, &[])
    }

    /// A view of `value` that has this shape.
    pub fn view(&mut self, primitive: Primitive, value: Value, shape: &[usize]) -> Result<Value> {
        let (from, dtype) = self.rewriter.values.tensor(value).map(|ty| (&ty.shape, ty.dtype()))?;
        let is_idle = if let Primitive::Permute { order } = &primitive {
            order.is_sorted()
        } else {
            from == shape
        };
        if is_idle {
            return Ok(value);
        }
        self.primitive(
            &Node { primitive, operands: Vec::new(), shape: shape.to_vec(), dtype },
            &[value],
        )
    }

    fn primitive(&mut self, node: &Node, operands: &[Value]) -> Result<Value> {
        let g = Graph::default();
        let inputs = operands.iter().map(|&it| Ok(g.input(self.rewriter.values.tensor(it)?)));
        let arguments = node.arguments(&inputs.collect::<Result<Vec<_>>>()?);
        let (name, arguments) =
            arguments.ok_or_else(|| error!("reads an operand that it does not have"))?;
        let Some(implementation) =
            self.catalogue.implementations.iter().find(|it| it.primitive == name)
        else {
            bail!("needs the primitive `{name}`, but no spec implements that");
        };
        let output = g.checked((implementation.apply)(&g, &arguments));
        let output = output.map_err(|error| error.context(format_args!("building `{name}`")))?;
        ensure!(
            self.depth < MAX_DEPTH,
            "needs the primitive `{name}`, whose `implements` leads back to itself"
        );
        self.depth += 1;
        let ty = Arc::new(TensorType::new(node.shape.clone(), node.dtype));
        let built = self.of(&g, operands.iter().copied().enumerate(), (&[output], &[ty]), false);
        self.depth -= 1;
        Ok(built?[0])
    }
}

/// The one value of a node that is a number, a filled tensor, or a cast of either.
fn literal(g: &Graph, id: NodeId) -> Option<Number> {
    let node = g.get(id).node();
    match node.primitive {
        Primitive::Cast => g.get(node.operands[0]).splat().map(|it| node.dtype.round(it)),
        _ => g.get(id).splat(),
    }
}

/// The dtype in which the op that implements `node` takes the operand at `position`.
fn operand_dtype(g: &Graph, node: &Node, position: usize) -> DType {
    let own = g.get(node.operands[position]).dtype();
    match (&node.primitive, position) {
        (Primitive::Binary(_, common), _) => *common,
        (Primitive::Select, 0) | (Primitive::Take { .. } | Primitive::Put { .. }, 1) => own,
        (Primitive::Unary(sim::Unary::Not) | Primitive::Argsort { .. } | Primitive::Bitcast, _) => {
            own
        }
        _ => node.dtype,
    }
}
