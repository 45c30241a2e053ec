//! `--cse`: an op takes the results of an equal one that dominates it.

use crate::graph::Graph;
use crate::greedy::is_dead;
use crate::{Effect, Ir, OpId, RegionId, Trait};
use ir::{Kinds, Value};
use rustc_hash::FxHashMap;

/// The kind of an op, its operands, and if it reads memory, the state of memory that it sees.
type Key = (usize, Vec<Value>, Option<usize>);

#[derive(Default)]
struct Known {
    kinds: Kinds,
    ops: FxHashMap<Key, OpId>,
    /// The keys of `ops`, the oldest first.
    order: Vec<Key>,
    /// Changes with each block, and with each op that may write.
    memory: usize,
}

impl Known {
    fn forget_since(&mut self, count: usize) {
        self.order.drain(count..).for_each(|key| _ = self.ops.remove(&key));
    }
}

/// `Some(false)` if `op` is pure, and `Some(true)` if it only reads.
fn reads(graph: &Graph, op: OpId) -> Option<bool> {
    let def = graph[op].def?;
    let mut effects =
        def.effects.iter().chain(def.ports().flat_map(|port| &port.effects)).peekable();
    let only_reads = effects.peek().is_some() && effects.all(|it| *it == Effect::Read);
    let is_known = def.has(&Trait::Pure) || only_reads && !def.has(&Trait::RecursiveMemoryEffects);
    is_known.then_some(only_reads)
}

impl Ir<'_> {
    pub(crate) fn eliminate_common_ops(&self, anchor: OpId) {
        self.merge_inside(anchor, &mut Known::default());
        let mut graph = self.graph.borrow_mut();
        for op in graph.inside(anchor).into_iter().rev() {
            if !graph[op].is_gone && is_dead(&graph, op) {
                graph.erase(op);
            }
        }
    }

    fn merge_inside(&self, op: OpId, known: &mut Known) {
        let regions = self.graph.borrow()[op].regions.clone();
        for region in regions {
            let (tree, mut starts) = (self.graph.borrow().dominator_tree(region), Vec::new());
            for (block, level) in tree {
                starts.drain(level..).take(1).for_each(|start| known.forget_since(start));
                starts.push(known.order.len());
                self.merge_in_block(block, known);
            }
            known.forget_since(starts[0]);
        }
    }

    fn merge_in_block(&self, block: RegionId, known: &mut Known) {
        known.memory += 1;
        for op in self.ops(block) {
            let graph = self.graph.borrow();
            let (node, reads) = (&graph[op], reads(&graph, op));
            known.memory += usize::from(reads.is_none());
            if !node.regions.is_empty() {
                // An unknown op may be isolated too.
                let is_open = node.def.is_some_and(|def| !def.has(&Trait::IsolatedFromAbove));
                drop(graph);
                let mut fresh = Known::default();
                self.merge_inside(op, if is_open { known } else { &mut fresh });
                known.memory += 1;
            } else if let Some(reads) = reads.filter(|_| !node.op.results.is_empty()) {
                let kind = known.kinds.number(&node.op, &graph.values);
                let key = (kind, node.op.operands.clone(), reads.then_some(known.memory));
                drop(graph);
                match known.ops.get(&key) {
                    Some(&earlier) => self.substitute(&self.results(op), &self.results(earlier)),
                    None => {
                        known.ops.insert(key.clone(), op);
                        known.order.push(key);
                    }
                }
            }
        }
    }
}
