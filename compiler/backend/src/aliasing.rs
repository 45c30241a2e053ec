//! Which values share a buffer on the device, and whether a write could tell.

use crate::effects::{Effects, Life};
use crate::pass_ops::CLONE;
use crate::{Catalogue, Mesh};
use ir::{Operation, Result, TensorType, Value, Values};
use rustc_hash::FxHashMap;
use sim::{Graph, Node, NodeId, Primitive};

const TILE_ROWS: usize = 32;

/// For each result, the position of the operand whose buffer the library may hand back in it.
pub(crate) type Viewed = Vec<Option<usize>>;

impl Catalogue {
    pub(crate) fn viewed_operands(
        &self,
        op: &Operation,
        values: &Values,
        mesh: Mesh,
    ) -> Result<Viewed> {
        if self.def(&op.name).is_none() {
            return Ok(vec![None; op.results.len()]);
        }
        let g = Graph::on_mesh(mesh);
        let outputs = self.formula(&g, op, values)?.output_ids();
        Ok(viewed_operands(op, values, &g, &outputs))
    }
}

/// `outputs` are those of the op's formula, in `g`. Where it leaves an operand's bytes as they
/// are, ttnn runs no kernel.
pub(crate) fn viewed_operands(
    op: &Operation,
    values: &Values,
    g: &Graph,
    outputs: &[NodeId],
) -> Viewed {
    let form = |value: Value| values[value].as_tensor().map(|ty| (ty.dtype(), ty.layout()));
    let viewed = |(index, &result): (usize, &Value)| {
        let at = same_bytes_as(&g.nodes(), *outputs.get(index)?)?;
        (form(op.operands[at]) == form(result) && !op.is(CLONE)).then_some(at)
    };
    op.results.iter().enumerate().map(viewed).collect()
}

/// The input that has the same elements in the same order as node `id`, if there is one.
fn same_bytes_as(nodes: &[Node], mut id: NodeId) -> Option<NodeId> {
    use Primitive::*;
    let volume = |node: &Node| node.shape.iter().product::<usize>();
    while nodes[id].primitive != Input {
        let (node, source) = (&nodes[id], &nodes[*nodes[id].operands.first()?]);
        let keeps_order = match &node.primitive {
            Output { .. } | Reshape | Cast | Expand | Slice { .. } | Reduce { .. } => true,
            Concat { .. } | Collective { .. } => node.operands.len() == 1,
            Pad { low, high, .. } => low + high == 0,
            Permute { order } => order.iter().filter(|&&axis| source.shape[axis] > 1).is_sorted(),
            Flip { axes } => axes.iter().all(|&axis| source.shape[axis] == 1),
            Take { axis } | Scan { axis, .. } => source.shape[*axis] == 1,
            Put { .. } => volume(&nodes[node.operands[1]]) == 0,
            _ => false,
        };
        id = (keeps_order && volume(node) == volume(source)).then_some(node.operands[0])?;
    }
    Some(id)
}

/// Whether the same elements fill the same pages in both shapes. Only then does ttnn make a view;
/// the passes do not count on that.
pub(crate) fn has_same_pages(a: &TensorType, b: &TensorType) -> bool {
    let size = |ty: &TensorType, back| ty.shape.iter().nth_back(back).copied().unwrap_or(1);
    let rows = [size(a, 1), size(b, 1)];
    let tiles_agree = rows[0] == rows[1] || rows.iter().all(|it| it.is_multiple_of(TILE_ROWS));
    size(a, 0) == size(b, 0) && (tiles_agree || !a.layout().unwrap_or_default().tiled)
}

/// The values of one function that have been allowed to share a buffer.
pub(crate) struct Buffers<'a> {
    effects: &'a Effects,
    /// For a view, the value that first held its buffer.
    first_holders: FxHashMap<Value, Value>,
    /// By first holder, the life of all that share the buffer.
    lives: FxHashMap<Value, Life>,
}

impl<'a> Buffers<'a> {
    pub fn new(effects: &'a Effects) -> Self {
        Self { effects, first_holders: FxHashMap::default(), lives: FxHashMap::default() }
    }

    /// Puts `view`, which the op at `position` gives, in the buffer of `source`, unless a write to
    /// one of its holders would then reach another that is still needed.
    pub fn try_share(&mut self, view: Value, source: Value, position: usize) -> bool {
        if !self.effects.has_writes() {
            return true;
        }
        let holder = self.first_holders.get(&source).copied().unwrap_or(source);
        let buffer = self.lives.entry(holder).or_insert_with(|| self.effects.life(holder));
        let own = self.effects.life(view);
        let overwrites = |writer: &Life, reader: &Life| {
            writer.writes.range(position + 1..).next().is_some_and(|&at| at <= reader.last_use)
        };
        if overwrites(buffer, &own) || overwrites(&own, buffer) {
            return false;
        }
        buffer.writes.extend(own.writes);
        buffer.last_use = buffer.last_use.max(own.last_use);
        self.first_holders.insert(view, holder);
        true
    }
}
