//! What the built-in traits and interfaces ask of an op.

use crate::graph::Graph;
use crate::{AttrKind, Flow, Ir, OpDef, OpId, Trait};
use ir::{Attribute, Result, Type, Value, bail, ensure, error, join};

pub(crate) fn check_trait(graph: &Graph, op: OpId, wanted: &Trait) -> Result<()> {
    let (node, parent) = (&graph[op], graph.parent(op).map(|parent| &graph[parent]));
    match wanted {
        Trait::Terminator => {
            ensure!(node.next.is_none(), "must be the last operation in the parent block");
        }
        Trait::ParentOneOf(ops) if !ops.iter().any(|it| parent.is_some_and(|p| p.op.is(it))) => {
            let several = if ops.len() > 1 { "to be one of " } else { "" };
            bail!("expects parent op {several}'{}'", ops.join(", "));
        }
        Trait::Symbol => {
            let visibility = node.op.attribute("sym_visibility").and_then(Attribute::as_str);
            ensure!(
                matches!(visibility, None | Some("public" | "private" | "nested")),
                "visibility expected to be one of public, private, nested"
            );
            let is_in_table =
                parent.and_then(|it| it.def).is_none_or(|it| it.has(&Trait::SymbolTable));
            ensure!(is_in_table, "symbol's parent must have the SymbolTable trait");
        }
        Trait::SymbolTable => {
            let mut seen = rustc_hash::FxHashSet::default();
            for child in node.regions.iter().flat_map(|&region| graph.children(region)) {
                if let Some(name) = graph.symbol(child).filter(|&name| !seen.insert(name)) {
                    let position = graph[child].op.location.position;
                    return Err(error!("has a redefinition of symbol named '{name}'").at(position));
                }
            }
        }
        Trait::FunctionLike => check_function(graph, op)?,
        _ => {}
    }
    Ok(())
}

fn check_function(graph: &Graph, op: OpId) -> Result<()> {
    let (node, body) = (&graph[op], &graph[graph[op].regions[0]]);
    let Some(Attribute::Type(Type::Function { inputs, .. })) = node.op.attribute("function_type")
    else {
        bail!("requires attribute 'function_type'");
    };
    if body.first.is_none() && body.arguments.is_empty() {
        ensure!(!node.op.is_public(), "symbol declaration cannot have public visibility");
        return Ok(());
    }
    let arguments = graph.values.types(&body.arguments);
    ensure!(
        *arguments == **inputs,
        "has the arguments ({}), but its type has ({})",
        join(&*arguments, ", "),
        join(&**inputs, ", ")
    );
    Ok(())
}

impl Ir<'_> {
    /// These look at other ops, and so come with the rules.
    pub(crate) fn check_interfaces(&self, op: OpId, def: &OpDef) -> Result<()> {
        if def.has(&Trait::SymbolUserOpInterface) {
            for attr in def.attrs.iter().filter(|it| it.kind == AttrKind::Symbol) {
                self.attr::<Option<String>>(op, &attr.name)?
                    .iter()
                    .try_for_each(|it| self.symbol_used(op, it).map(drop))?;
            }
        }
        if def.has(&Trait::CallOpInterface) {
            self.check_call(op)?;
        }
        if def.has(&Trait::BranchOpInterface) {
            self.check_branches(op, def)?;
        }
        def.flow.iter().try_for_each(|flow| self.check_flow(op, flow))
    }

    fn symbol_used(&self, op: OpId, name: &str) -> Result<OpId> {
        let found = self.parent(op).and_then(|around| self.lookup(around, name));
        found.ok_or_else(|| error!("refers to @{name}, which is not defined"))
    }

    fn check_call(&self, op: OpId) -> Result<()> {
        let name: String = self.attr(op, "callee")?;
        let callee = self.symbol_used(op, &name)?;
        ensure!(
            self.graph.borrow().has(callee, &Trait::FunctionLike),
            "calls @{name}, which is not a function"
        );
        let own = self
            .function_type(&self.types_of(&self.operands(op)), &self.types_of(&self.results(op)));
        ensure!(own == self.attr(callee, "function_type")?, "does not match the type of @{name}");
        Ok(())
    }

    fn check_passing(&self, passed: &[Value], taken: &[Value], taker: &str) -> Result<()> {
        let (passed, taken) = (self.types_of(passed), self.types_of(taken));
        ensure!(
            passed == taken,
            "passes ({}) to {taker} ({})",
            join(&passed, ", "),
            join(&taken, ", ")
        );
        Ok(())
    }

    fn check_branches(&self, op: OpId, def: &OpDef) -> Result<()> {
        let graph = self.graph.borrow();
        let Some(blocks) = graph[op].parent.map(|it| &graph[graph[it].entry].later) else {
            return Ok(());
        };
        for (successor, targets) in def
            .successors
            .iter()
            .zip(def.successor_groups(&graph[op].op.successors).unwrap_or_default())
        {
            let passed =
                successor.operands.as_ref().map(|it| self.values(op, it)).unwrap_or_default();
            for &target in targets {
                self.check_passing(
                    &passed,
                    &graph[blocks[target as usize - 1]].arguments,
                    "a block that takes",
                )?;
            }
        }
        Ok(())
    }

    fn check_flow(&self, op: OpId, flow: &Flow) -> Result<()> {
        let graph = self.graph.borrow();
        let regions = &graph[op].regions;
        let departures: Vec<_> = match flow.from {
            None => vec![flow.operands.as_ref().map(|it| self.values(op, it)).unwrap_or_default()],
            Some(region) => {
                let ends = graph.blocks(regions[region]).filter_map(|block| graph[block].last);
                ends.filter(|&it| graph.has(it, &Trait::ReturnLike))
                    .map(|it| self.operands(it))
                    .collect()
            }
        };
        for (passed, to) in
            departures.iter().flat_map(|passed| flow.to.iter().map(move |to| (passed, to)))
        {
            match to {
                None => {
                    self.check_passing(passed, &graph[op].op.results, "its results, which are")?
                }
                Some(region) => self.check_passing(
                    passed,
                    &graph[regions[*region]].arguments,
                    "a region that takes",
                )?,
            }
        }
        Ok(())
    }
}
