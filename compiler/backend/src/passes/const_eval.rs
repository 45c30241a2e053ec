//! `--const-eval-hoist-transform`, on ops of either dialect.

use super::outline::{self, Outliner};
use crate::effects::{Effects, ModuleEffects};
use crate::hoisted::{Kind, is_weight};
use crate::pass_ops::{GET_DEVICE, is_device};
use crate::{Catalogue, Mesh, inline};
use ir::{Memo, Memory, Module, Operation, RETURN, Result, Rewriter, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};
use sim::{Graph, Primitive};

pub(super) fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    inline::inline_calls(module)?;
    let effects = ModuleEffects::of(module, catalogue);
    outline::from_each_function(module, &mut |function, values, outliner| {
        if Kind::of(function).is_some() {
            return Ok(());
        }
        let (effects, mesh) = (effects.within(function, values), outliner.mesh);
        let unstable = unstable_values(function, values, catalogue, mesh, &effects);
        let groups = constant_groups(function, values, catalogue, mesh, &unstable);
        hoist(function, values, outliner, &groups)
    })
}

/// The values that a cache cannot stand for: those that this call or a later one may change or
/// free, and the results that they may be views of.
fn unstable_values(
    function: &Operation,
    values: &Values,
    catalogue: &Catalogue,
    mesh: Mesh,
    effects: &Effects,
) -> FxHashSet<Value> {
    let arguments: FxHashSet<_> = function.arguments().iter().copied().collect();
    let given_away = effects.freed_later().filter(|value| !arguments.contains(value));
    let mut unstable: FxHashSet<_> = effects.unstable().chain(given_away).collect();
    let mut views = Memo::default();
    for op in function.children().rev() {
        // An op that does not fit its mesh is reported when it is lowered.
        if op.results.iter().any(|result| unstable.contains(result))
            && let Ok(viewed) =
                views.get(op, values, || catalogue.viewed_operands(op, values, mesh))
        {
            let sources = viewed.iter().flatten().map(|&at| op.operands[at]);
            unstable.extend(sources.filter(|source| !arguments.contains(source)));
        }
    }
    unstable
}

/// Whether the op gives the same results for the same operands, in memory that can hold them.
fn is_repeatable(op: &Operation, values: &Values, catalogue: &Catalogue, mesh: Mesh) -> bool {
    let g = Graph::on_mesh(mesh);
    let Ok(formula) = catalogue.formula(&g, op, values) else { return false };
    let mut layouts = formula.state.results.iter().filter_map(|ty| ty.layout());
    formula.def.values.is_ok()
        && formula.targets == op.results
        && layouts.all(|layout| matches!(layout.memory, Memory::Dram | Memory::Host))
        && !super::uses_mesh(&g)
        && !g.nodes().iter().any(|node| matches!(node.primitive, Primitive::Random { .. }))
}

/// For each result of a constant op, a number that it shares with the ops connected to it.
fn constant_groups(
    function: &Operation,
    values: &Values,
    catalogue: &Catalogue,
    mesh: Mesh,
    unstable: &FxHashSet<Value>,
) -> FxHashMap<Value, usize> {
    let arguments = function.arguments().iter().enumerate();
    let weights: FxHashSet<_> = arguments
        .filter(|&(index, _)| is_weight(function, index))
        .map(|(_, &value)| value)
        .collect();
    let users = function.children().filter(|op| !op.is(RETURN));
    let used: FxHashSet<_> = users.flat_map(|op| op.operands.iter().copied()).collect();

    let (mut group_of, mut parents) = (FxHashMap::default(), Vec::new());
    let mut repeatable = Memo::default();
    for op in function.children() {
        let tensors: Vec<_> = op.operands.iter().filter(|&&x| !is_device(&values[x])).collect();
        // A constant that is only returned is the caller's to keep, and costs no more than a copy.
        let is_bare = tensors.is_empty() && !op.results.iter().any(|result| used.contains(result));
        if is_bare
            || op.results.is_empty()
            || !tensors.iter().all(|&x| weights.contains(x) || group_of.contains_key(x))
            || op.operands.iter().chain(&op.results).any(|value| unstable.contains(value))
            || !repeatable
                .get(op, values, || Ok(is_repeatable(op, values, catalogue, mesh)))
                .is_ok_and(|&is| is)
        {
            continue;
        }
        let group = parents.len();
        parents.push(group);
        for &source in tensors.iter().filter_map(|&x| group_of.get(x)) {
            let source = root(&mut parents, source);
            parents[source] = group;
        }
        group_of.extend(op.results.iter().map(|&result| (result, group)));
    }
    group_of.values_mut().for_each(|group| *group = root(&mut parents, *group));
    group_of
}

fn root(parents: &mut [usize], mut group: usize) -> usize {
    while parents[group] != group {
        parents[group] = parents[parents[group]];
        group = parents[group];
    }
    group
}

/// Loads each group just before its first use, so that nothing is held longer than it need be.
fn hoist(
    function: &mut Operation,
    values: &mut Values,
    outliner: &mut Outliner,
    groups: &FxHashMap<Value, usize>,
) -> Result<()> {
    let mut members: FxHashMap<usize, Vec<Operation>> = FxHashMap::default();
    let mut used_outside = FxHashSet::default();
    for op in std::mem::take(&mut function.regions[0].operations) {
        match op.results.first().and_then(|result| groups.get(result)) {
            Some(&group) => members.entry(group).or_default().push(op),
            None => {
                op.walk(&mut |op| used_outside.extend(op.operands.iter().copied()));
                function.regions[0].operations.push(op);
            }
        }
    }
    let stem = format!("{}_const_eval", function.symbol());
    Rewriter::run(function, values, &mut |rewriter, mut op| {
        let mut needed: Vec<usize> = Vec::new();
        op.walk(&mut |op| needed.extend(op.operands.iter().filter_map(|x| groups.get(x))));
        for ops in needed.into_iter().filter_map(|group| members.remove(&group)) {
            let results = ops.iter().flat_map(|op| op.results.iter().copied());
            let outputs: Vec<_> = results.filter(|result| used_outside.contains(result)).collect();
            let call =
                outliner.outline((Kind::ConstEval, stem.clone()), ops, &outputs, rewriter.values);
            outputs.iter().zip(&call.results).for_each(|(&old, &new)| rewriter.replace(old, new));
            rewriter.operations.push(call);
        }
        rewriter.remap(&mut op);
        rewriter.operations.push(op);
        Ok(())
    })?;
    let used: FxHashSet<_> = function.children().flat_map(|op| op.operands.clone()).collect();
    let is_idle = |op: &Operation| op.is(GET_DEVICE) && !used.contains(&op.results[0]);
    function.regions[0].operations.retain(|op| outliner.mesh != [1, 1] || !is_idle(op));
    Ok(())
}
