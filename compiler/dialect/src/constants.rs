//! What the greedy driver does with constants, as MLIR's does.

use crate::graph::Graph;
use crate::{Ir, OpId, RegionId, Trait};
use ir::{Attribute, Number, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The entry block of the nearest region that can use nothing from outside.
fn home(graph: &Graph, op: OpId) -> Option<RegionId> {
    let mut blocks = graph.outwards(op).filter_map(|it| graph[it].parent);
    let is_closed = |block: &RegionId| {
        graph[graph[*block].owner].def.is_none_or(|it| it.has(&Trait::IsolatedFromAbove))
    };
    blocks.find(is_closed).map(|block| graph[block].entry)
}

impl Ir<'_> {
    /// The value of every element of a constant tensor, if they are all the same.
    pub fn splat(&self, value: Value) -> Option<Number> {
        let (op, graph) = (self.producer(value)?, self.graph.borrow());
        match (&graph[op].op, graph[op].def?) {
            (op, def) if def.is_tensor_op => {
                self.registry.tensor_ops.as_ref()?.splat(op, &graph.values)
            }
            (op, def) if def.has(&Trait::ConstantLike) => match op.attribute("value")? {
                Attribute::Elements(elements) => elements.splat(),
                _ => None,
            },
            _ => None,
        }
    }

    /// Merges equal constants, and moves the others to the front unless only constants precede them.
    pub(crate) fn hoist_constants(&self, anchor: OpId) {
        let (mut known, mut placed, mut kinds) =
            (FxHashMap::default(), FxHashSet::default(), ir::Kinds::default());
        let ops = self.graph.borrow().inside(anchor);
        for op in ops {
            let mut graph = self.graph.borrow_mut();
            let Some(home) = Some(op)
                .filter(|&op| graph.has(op, &Trait::ConstantLike))
                .and_then(|op| home(&graph, op))
            else {
                continue;
            };
            let first =
                *known.entry((home, kinds.number(&graph[op].op, &graph.values))).or_insert(op);
            if first != op {
                drop(graph);
                self.substitute(&self.results(op), &self.results(first));
                self.graph.borrow_mut().erase(op);
                continue;
            }
            if graph[op].parent != Some(home)
                || graph[op].previous.is_some_and(|it| !placed.contains(&it))
            {
                graph.unlink(op);
                let front = graph[home].first;
                graph.link(op, home, front);
            }
            placed.insert(op);
        }
        self.graph.borrow_mut().touched.clear();
    }

    /// Moves the constant operands of a commutative op to the end, and tells whether any moved.
    pub(crate) fn commute_constants(&self, op: OpId) -> bool {
        let mut graph = self.graph.borrow_mut();
        if !graph.has(op, &Trait::Commutative) {
            return false;
        }
        let is_constant = |it: &Value| {
            graph.facts[it.0 as usize]
                .producer
                .is_some_and(|it| graph.has(it, &Trait::ConstantLike))
        };
        let mut operands = graph[op].op.operands.clone();
        operands.sort_by_key(is_constant);
        let have_moved = operands != graph[op].op.operands;
        if have_moved {
            graph.set_operands(op, operands);
            graph.touched.push(op);
        }
        have_moved
    }
}
