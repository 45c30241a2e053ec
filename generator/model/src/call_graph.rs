//! Which op calls which.

use super::{Body, Op};
use formula::{Expr, Kind, Routine, Step};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

#[derive(Default)]
pub struct CallGraph<'a>(BTreeMap<&'a str, BTreeSet<&'a str>>);

fn calls_in<'a>(exprs: impl Iterator<Item = &'a Expr>) -> BTreeSet<&'a str> {
    let mut calls = BTreeSet::new();
    exprs.for_each(|expr| {
        expr.walk(&mut |expr| {
            if let Kind::Call(name, _) = &expr.kind {
                calls.insert(name.as_str());
            }
        });
    });
    calls
}

pub fn body_calls(body: &Body) -> BTreeSet<&str> {
    calls_in(body.routine().into_iter().flat_map(Routine::exprs))
}

impl<'a> CallGraph<'a> {
    /// What each op calls to verify itself and to work out its values.
    pub fn of_formulas(ops: &'a BTreeMap<String, Op>) -> Self {
        let mut graph = Self::default();
        for (name, op) in ops {
            let rules =
                op.verify.steps.iter().chain(&op.verify_results.steps).flat_map(Step::exprs);
            graph.add(name, calls_in(rules).into_iter().chain(body_calls(&op.formula)));
        }
        graph
    }

    pub fn add(&mut self, caller: &'a str, callees: impl IntoIterator<Item = &'a str>) {
        self.0.entry(caller).or_default().extend(callees);
    }

    /// Each op that `starts` lead to by at least one call, with the op that first calls it.
    pub fn reached(&self, starts: impl IntoIterator<Item = &'a str>) -> BTreeMap<&'a str, &'a str> {
        let (mut callers, mut queue) = (BTreeMap::new(), VecDeque::from_iter(starts));
        while let Some(caller) = queue.pop_front() {
            for &callee in self.0.get(caller).into_iter().flatten() {
                callers.entry(callee).or_insert_with(|| {
                    queue.push_back(callee);
                    caller
                });
            }
        }
        callers
    }

    /// The shortest way from `op` back to itself, with `op` at both ends.
    pub fn cycle(&self, op: &'a str) -> Option<Vec<&'a str>> {
        let callers = self.reached([op]);
        let mut path = vec![op, *callers.get(op)?];
        while let Some(&last) = path.last().filter(|&&last| last != op) {
            path.push(callers[last]);
        }
        path.reverse();
        Some(path)
    }
}

/// `op`, and each op that its formula leads to.
pub fn reached<'a>(ops: &'a BTreeMap<String, Op>, op: &'a Op) -> Vec<&'a Op> {
    let (mut found, mut next) = (vec![op], 0);
    while let Some(&caller) = found.get(next) {
        for callee in body_calls(&caller.formula).into_iter().filter_map(|name| ops.get(name)) {
            if found.iter().all(|&known| !std::ptr::eq(known, callee)) {
                found.push(callee);
            }
        }
        next += 1;
    }
    found
}

/// Whether the op's own formula uses one of these builtins.
pub fn uses_builtin(op: &Op, names: &[&str]) -> bool {
    let mut found = false;
    for expr in op.formula.routine().into_iter().flat_map(|routine| routine.exprs()) {
        expr.walk(&mut |it| {
            found |= matches!(&it.kind, Kind::Builtin(builtin, _) if names.contains(&builtin.name))
        });
    }
    found
}
