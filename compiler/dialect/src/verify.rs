//! Holds a module against the definitions of its ops.

use crate::graph::Graph;
use crate::registry::unknown_op;
use crate::traits::check_trait;
use crate::{Ir, OpDef, OpId, Port, RegionDef, RegionId, Trait, upstream};
use ir::{Result, Type, Value, ensure, error, join};
use rustc_hash::FxHashSet;

/// As deep as the parser reads.
pub(crate) const MAX_DEPTH: usize = 100;

impl Ir<'_> {
    /// Finds an error in each op that has one.
    pub(crate) fn verify(&self) -> Result<()> {
        let graph = self.graph.borrow();
        let mut ops = graph.inside(Self::ROOT);
        ops.insert(0, Self::ROOT);
        self.check_scopes(&graph, Self::ROOT, &mut vec![None; graph.values.count()], 0, 0)?;
        let fault = |&op: &OpId| self.check_structure(&graph, op).err().map(|it| (op, it));
        let mut errors: Vec<_> = ops.iter().filter_map(fault).collect();
        drop(graph);

        // Rules rely on the declared form of the ops around theirs.
        let mut graph = self.graph.borrow_mut();
        let outermost = |graph: &Graph, op| {
            graph.outwards(op).filter(|&it| !graph[it].op.is(ir::MODULE)).last()
        };
        let unsound: FxHashSet<_> = errors.iter().map(|it| outermost(&graph, it.0)).collect();
        errors.iter().for_each(|it| graph[it.0].def = None);
        ops.retain(|&op| {
            unsound.is_empty()
                || !unsound.contains(&None) && !unsound.contains(&outermost(&graph, op))
        });
        let defined = Vec::from_iter(ops.into_iter().filter_map(|op| Some((op, graph[op].def?))));
        drop(graph);
        for (op, def) in defined {
            errors.extend(self.check_rules(op, def).err().map(|it| (op, self.blame(op, it))));
        }
        errors.sort_by_key(|it| it.0.0);
        ir::Error::all(errors.into_iter().map(|it| it.1))
    }

    fn check_structure(&self, graph: &Graph, op: OpId) -> Result<()> {
        let node = &graph[op];
        let is_known = node.def.is_some() || self.registry.op(&node.op.name).is_some();
        if !is_known && self.registry.is_closed(node.op.dialect()) {
            return Err(unknown_op(&node.op).at(node.op.location.position));
        }
        let checked = check_successors(graph, op).and_then(|()| match node.def {
            Some(def) if def.is_tensor_op => self.check_tensor_op(graph, op, def),
            Some(def) => self.check_form(graph, op, def),
            None => Ok(()),
        });
        checked.map_err(|it| node.op.blame(it))
    }

    fn check_rules(&self, op: OpId, def: &OpDef) -> Result<()> {
        self.check_interfaces(op, def)?;
        def.verify.iter().try_for_each(|verify| verify(self, op))?;
        let Some(infer) = &def.infer else { return Ok(()) };
        let (inferred, declared) = (infer(self, op)?, self.types_of(&self.results(op)));
        ensure!(
            inferred == declared,
            "inferred type(s) {} are incompatible with return type(s) {}",
            join(&inferred, ", "),
            join(&declared, ", ")
        );
        Ok(())
    }

    /// `depths` has the depth of each value that is in reach. Those above `floor` are isolated.
    fn check_scopes(
        &self,
        graph: &Graph,
        op: OpId,
        depths: &mut [Option<usize>],
        depth: usize,
        floor: usize,
    ) -> Result<()> {
        let node = &graph[op];
        let fail = |message: &str| Err(node.op.blame(error!("{message}")));
        for operand in &node.op.operands {
            match depths[operand.0 as usize] {
                None => return fail("uses a value that is not defined before it"),
                Some(defined) if defined < floor => {
                    return fail("is using a value defined outside the region, which is isolated");
                }
                Some(_) => {}
            }
        }
        if depth > MAX_DEPTH {
            return fail(&format!("nests deeper than the limit of {MAX_DEPTH}"));
        }
        let floor = if graph.has(op, &Trait::IsolatedFromAbove) { depth + 1 } else { floor };
        let mark = |depths: &mut [Option<usize>], values: &[Value], depth| {
            values.iter().for_each(|value| depths[value.0 as usize] = depth);
        };
        let mark_block = |depths: &mut [Option<usize>], block: RegionId, depth| {
            mark(depths, &graph[block].arguments, depth);
            graph.children(block).for_each(|child| mark(depths, &graph[child].op.results, depth));
        };
        for &region in &node.regions {
            let (tree, mut dominators) = (graph.dominator_tree(region), Vec::new());
            for &(block, level) in &tree {
                dominators.drain(level..).for_each(|left| mark_block(depths, left, None));
                dominators.push(block);
                mark(depths, &graph[block].arguments, Some(depth + 1));
                for child in graph.children(block) {
                    self.check_scopes(graph, child, depths, depth + 1, floor)?;
                    mark(depths, &graph[child].op.results, Some(depth + 1));
                }
            }
            dominators.into_iter().for_each(|left| mark_block(depths, left, None));
        }
        Ok(())
    }

    /// Only as much as rules and patterns rely on. [`crate::TensorOps`] checks the rest.
    fn check_tensor_op(&self, graph: &Graph, op: OpId, def: &OpDef) -> Result<()> {
        if def.has_own_rules() {
            graph.operand_groups(op, def)?;
            def.result_groups(&graph[op].op)?;
        }
        def.traits.iter().try_for_each(|it| check_trait(graph, op, it))
    }

    fn check_form(&self, graph: &Graph, op: OpId, def: &OpDef) -> Result<()> {
        let node = &graph[op];
        let groups = [graph.operand_groups(op, def)?, def.result_groups(&node.op)?].concat();
        let (wanted, found) = (def.regions.len(), node.regions.len());
        ensure!(
            wanted == found || wanted < found && upstream::takes_more_regions(&def.name),
            "requires {wanted} regions, but has {found}"
        );
        for attr in &def.attrs {
            let (name, kind) = (&attr.name, &attr.kind);
            match node.op.attribute(name) {
                None => ensure!(attr.optional, "requires attribute '{name}'"),
                Some(value) => ensure!(
                    kind.allows(value, self.registry),
                    "attribute '{name}' must be {kind}, not {:.80}",
                    value.to_string()
                ),
            }
        }
        let ports = || def.ports().zip(&groups);
        for (index, (Port { name, constraint, same_as, .. }, values)) in ports().enumerate() {
            let what = if index < def.operands.len() { "operand" } else { "result" };
            let other = ports().find(|(port, _)| Some(&port.name) == same_as.as_ref());
            for ty in values.iter().map(|&value| &graph.values[value]) {
                let is_allowed = constraint.allows_type(ty, self.registry);
                ensure!(is_allowed, "{what} '{name}' must be {constraint}, but got {ty}");
                if let Some((Port { name: other, .. }, [value])) = other {
                    let wanted = &graph.values[*value];
                    ensure!(
                        ty == wanted,
                        "{what} '{name}' must have the same type as '{other}', {wanted}, not {ty}"
                    );
                }
            }
        }
        def.traits.iter().try_for_each(|it| check_trait(graph, op, it))?;
        let mut regions = def.regions.iter().zip(&node.regions);
        regions.try_for_each(|(wanted, &region)| self.check_region(graph, def, wanted, region))
    }

    fn check_region(
        &self,
        graph: &Graph,
        def: &OpDef,
        wanted: &RegionDef,
        region: RegionId,
    ) -> Result<()> {
        let (name, block) = (&wanted.name, &graph[region]);
        let may_branch = (wanted.has_many_blocks || def.has(&Trait::FunctionLike))
            && !def.has(&Trait::SingleBlock);
        ensure!(block.later.is_empty() || may_branch, "expects region '{name}' to have one block");
        if let Some(constraints) = &wanted.arguments {
            let types = graph.values.types(&block.arguments);
            let fits = |(ty, it): (&Type, &crate::Constraint)| it.allows_type(ty, self.registry);
            ensure!(
                types.len() == constraints.len() && types.iter().zip(constraints).all(fits),
                "region '{name}' must have the arguments ({}), not ({})",
                join(constraints, ", "),
                join(&*types, ", ")
            );
        }
        let last = block.last.map(|last| &graph[last]);
        let implied = def.implicit_terminator().filter(|_| last.is_some());
        if let Some(end) = wanted.ends_with.as_deref().or(implied) {
            ensure!(last.is_some_and(|it| it.op.is(end)), "region '{name}' must end with '{end}'");
        }
        let has_block = !block.arguments.is_empty() || wanted.arguments.is_some();
        let is_terminated = graph.blocks(region).all(|it| match graph[it].last {
            Some(last) => graph[last].def.is_none_or(|it| it.has(&Trait::Terminator)),
            None => !has_block && block.later.is_empty(),
        });
        ensure!(
            is_terminated || def.has(&Trait::NoTerminator),
            "region '{name}' has a block with no terminator"
        );
        Ok(())
    }
}

fn check_successors(graph: &Graph, op: OpId) -> Result<()> {
    let (node, count) = (&graph[op], graph[op].op.successors.len());
    if let Some(def) = node.def.filter(|def| def.successor_groups(&node.op.successors).is_none()) {
        ensure!(!def.successors.is_empty(), "takes no successors");
        return Err(error!("requires {} successors, but has {count}", def.successors.len()));
    }
    let Some(block) = node.parent.filter(|_| count > 0) else { return Ok(()) };
    ensure!(node.next.is_none(), "has successors, and so must be the last op of its block");
    let blocks = graph[graph[block].entry].later.len();
    ensure!(
        node.op.successors.iter().all(|&it| it as usize <= blocks),
        "branches out of its region"
    );
    Ok(())
}
