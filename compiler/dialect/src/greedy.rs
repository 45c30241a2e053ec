//! Applies patterns until none applies, in the order of MLIR's greedy driver going top down.

use crate::graph::Graph;
use crate::{Effect, Ir, OpId, PassDef, Pattern, Trait};
use ir::{Result, bail, join};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

const BASE_REWRITES: usize = 1000;
const REWRITES_PER_OP: usize = 100;

#[derive(Default)]
struct Worklist {
    stack: Vec<OpId>,
    listed: FxHashSet<OpId>,
}

impl Worklist {
    fn push(&mut self, op: OpId) {
        if self.listed.insert(op) {
            self.stack.push(op);
        }
    }

    fn pop(&mut self) -> Option<OpId> {
        self.stack.pop().inspect(|op| _ = self.listed.remove(op))
    }

    /// Lists the ops that have been touched inside `anchor`, and those around them.
    fn catch_up(&mut self, graph: &mut Graph, anchor: OpId) {
        for op in std::mem::take(&mut graph.touched) {
            if graph.outwards(op).any(|op| op == anchor) {
                graph.outwards(op).take_while(|&op| op != anchor).for_each(|op| self.push(op));
            }
        }
    }
}

/// Whether nothing but its results would show that the op is gone.
fn has_no_lasting_effect(graph: &Graph, op: OpId) -> bool {
    let Some(def) = graph[op].def else { return false };
    let on_values = def.ports().flat_map(|port| &port.effects);
    let is_recursive = def.has(&Trait::RecursiveMemoryEffects);
    let is_known = is_recursive || def.effects.iter().chain(on_values).next().is_some();
    let mut others = def.effects.iter().chain(def.operands.iter().flat_map(|port| &port.effects));
    let mut own = def.results.iter().flat_map(|port| &port.effects);
    let mut inside = graph.blocks_of(op).flat_map(|block| graph.children(block));
    def.has(&Trait::Pure)
        || (is_known
            && others.all(|effect| *effect == Effect::Read)
            && own.all(|effect| matches!(effect, Effect::Read | Effect::Allocate))
            && (!is_recursive || inside.all(|child| has_no_lasting_effect(graph, child))))
}

pub(crate) fn is_dead(graph: &Graph, op: OpId) -> bool {
    graph[op].op.results.iter().all(|result| graph.facts[result.0 as usize].uses == 0)
        && !graph.has(op, &Trait::Terminator)
        && !graph.has(op, &Trait::Symbol)
        && has_no_lasting_effect(graph, op)
}

impl<'r> Ir<'r> {
    /// Whether the pattern applied.
    pub(crate) fn attempt(&self, pattern: &Pattern, op: OpId) -> Result<bool> {
        if !self.is(op, &pattern.on) {
            return Ok(false);
        }
        self.insert_before(op);
        let applied = (pattern.rewrite)(self, op).map_err(|error| {
            self.blame(op, error.context(format_args!("fails in pattern `{}`", pattern.name)))
        })?;
        if let Some((pass, _)) =
            self.pass.as_ref().filter(|(pass, _)| applied && self.registry.traces(&pass.name))
        {
            let line = self.graph.borrow()[op]
                .op
                .location
                .position
                .map(|it| format!(" at line {}", it.line));
            let (name, line) = (self.name(op), line.unwrap_or_default());
            crate::cli::note(format_args!(
                "[{}] `{}` rewrote '{name}'{line}",
                pass.name, pattern.name
            ));
        }
        Ok(applied)
    }

    /// The first pattern that applies, once it has.
    fn rewrite(&self, pass: &'r PassDef, op: OpId) -> Result<Option<&'r str>> {
        let def = self.graph.borrow()[op].def;
        let folds =
            def.into_iter().flat_map(|def| def.folds.iter().chain(&self.registry.common_folds));
        let folds = folds.filter(|it| if it.decomposes { pass.decomposes } else { pass.fold });
        match self.first_applied(folds, op)? {
            None if pass.fold && self.commute_constants(op) => Ok(Some("Commutative")),
            None => self.first_applied(pass.patterns.iter(), op),
            applied => Ok(applied),
        }
    }

    fn first_applied(
        &self,
        patterns: impl Iterator<Item = &'r Pattern>,
        op: OpId,
    ) -> Result<Option<&'r str>> {
        for pattern in patterns {
            if self.attempt(pattern, op)? {
                return Ok(Some(&pattern.name));
            }
        }
        Ok(None)
    }

    pub(crate) fn apply_greedily(&self, pass: &'r PassDef, anchor: OpId) -> Result<()> {
        let limit = BASE_REWRITES + REWRITES_PER_OP * self.graph.borrow().inside(anchor).len();
        let (mut rewrites, mut unsettled) = (0, BTreeSet::new());
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            if pass.hoists_constants {
                self.hoist_constants(anchor);
            }
            let mut worklist = Worklist::default();
            self.graph.borrow().inside(anchor).into_iter().rev().for_each(|op| worklist.push(op));
            while let Some(op) = worklist.pop() {
                if self.graph.borrow()[op].is_gone {
                    continue;
                }
                if is_dead(&self.graph.borrow(), op) {
                    self.graph.borrow_mut().erase(op);
                    has_changed = true;
                } else if let Some(pattern) = self.rewrite(pass, op)? {
                    (has_changed, rewrites) = (true, rewrites + 1);
                    unsettled.extend((rewrites > limit / 2).then_some(pattern));
                    if rewrites > limit && pass.may_stop_early {
                        return Ok(());
                    } else if rewrites > limit {
                        let names = join(unsettled.iter().map(|name| format!("`{name}`")), ", ");
                        bail!("patterns never settle: {names} (stopped after {limit} rewrites)");
                    }
                }
                worklist.catch_up(&mut self.graph.borrow_mut(), anchor);
            }
        }
        Ok(())
    }
}
