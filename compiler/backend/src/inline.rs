//! Replaces each call by a copy of the function that it calls.

use crate::hoisted::{self, Kind};
use crate::pass_ops::LOAD_CACHED;
use ir::{Attribute, CALL, FUNCTION, Module, Operation, RETURN, Region, Result, Value, Values};
use ir::{bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::rc::Rc;

const MAX_DEPTH: usize = 64;
/// Functions that each call the next twice double the work at every step.
const MAX_ADDED_OPS: usize = 1 << 20;

type Renames = FxHashMap<Value, Value>;
/// The functions that can call one another, by name.
type Scope<'a> = Rc<FxHashMap<&'a str, &'a Operation>>;

/// The function that a call runs, or that a composite stands for.
fn callee(op: &Operation) -> Option<&str> {
    match op.attribute("decomposition") {
        Some(Attribute::Symbol(name)) => Some(name),
        _ => hoisted::is_call(op).then(|| op.callee()),
    }
}

fn has_calls(parent: &Operation) -> bool {
    parent.children().any(|op| callee(op).is_some() || !op.regions.is_empty() && has_calls(op))
}

struct Inliner<'a> {
    functions: Scope<'a>,
    source: &'a Values,
    target: &'a mut Values,
    called: FxHashSet<&'a str>,
    active: Vec<&'a str>,
    added: usize,
    /// The hoisted functions that are called. If `None`, calls to them are inlined too.
    kept: Option<Vec<&'a Operation>>,
    kept_names: FxHashSet<&'a str>,
}

fn scope_of<'a>(ops: impl IntoIterator<Item = &'a Operation>) -> Scope<'a> {
    Rc::new(ops.into_iter().filter(|op| op.is(FUNCTION)).map(|op| (op.symbol(), op)).collect())
}

/// Copies functions out of one module. It searches the module once, however many it copies.
pub(crate) struct Flattener<'a> {
    module: &'a Module,
    /// By the function's address, since nested modules can repeat a name.
    scopes: OnceCell<FxHashMap<*const Operation, Scope<'a>>>,
}

impl<'a> Flattener<'a> {
    pub(crate) fn of(module: &'a Module) -> Self {
        Self { module, scopes: OnceCell::new() }
    }

    /// A copy of `function` with its calls inlined, and then copies of the hoisted functions
    /// that it still calls, unless `all` inlines those too. Values are added to `target`.
    pub(crate) fn flattened(
        &self,
        function: &Operation,
        all: bool,
        target: &mut Values,
    ) -> Result<Vec<Operation>> {
        let has_calls = has_calls(function);
        let scope = has_calls.then(|| self.scope(function)).flatten().unwrap_or_default();
        let mut inliner = Inliner::new(scope, &self.module.values, target);
        inliner.kept = (!all).then(Vec::new);
        let mut copies = vec![inliner.function(function)?];
        while let Some(&next) = inliner.kept.as_ref().and_then(|kept| kept.get(copies.len() - 1)) {
            ensure!(!std::ptr::eq(next, function), "@{} calls itself", function.symbol());
            copies.push(inliner.function(next)?);
        }
        Ok(copies)
    }

    fn scope(&self, function: &Operation) -> Option<Scope<'a>> {
        let scopes = self.scopes.get_or_init(|| {
            let mut scopes = FxHashMap::default();
            self.module.root.walk(&mut |parent| {
                let mut scope = None;
                for function in parent.children().filter(|op| op.is(FUNCTION)) {
                    let scope = scope.get_or_insert_with(|| scope_of(parent.children()));
                    scopes.insert(std::ptr::from_ref(function), Rc::clone(scope));
                }
            });
            scopes
        });
        scopes.get(&std::ptr::from_ref(function)).cloned()
    }
}

/// Inlines every call but those to hoisted functions, and drops the private functions that were called.
pub(crate) fn inline_calls(module: &mut Module) -> Result<()> {
    let source = module.values.clone();
    let mut scopes = vec![&mut module.root];
    while let Some(scope) = scopes.pop() {
        for region in &mut scope.regions {
            let mut inliner =
                Inliner::new(scope_of(&region.operations), &source, &mut module.values);
            let mut changed = Vec::new();
            for (index, op) in region.operations.iter().enumerate() {
                if op.is(FUNCTION) && has_calls(op) {
                    changed.push((index, inliner.function(op)?));
                }
            }
            let called: FxHashSet<String> = inliner.called.into_iter().map(Into::into).collect();
            changed.into_iter().for_each(|(index, function)| region.operations[index] = function);
            region.operations.retain(|op| op.is_public() || !called.contains(op.symbol()));
            scopes.extend(region.operations.iter_mut().filter(|op| !op.is(FUNCTION)));
        }
    }
    Ok(())
}

impl<'a> Inliner<'a> {
    fn new(functions: Scope<'a>, source: &'a Values, target: &'a mut Values) -> Self {
        Self {
            functions,
            source,
            target,
            called: FxHashSet::default(),
            active: vec![],
            added: 0,
            kept: Some(Vec::new()),
            kept_names: FxHashSet::default(),
        }
    }

    fn function(&mut self, function: &'a Operation) -> Result<Operation> {
        self.active = vec![function.symbol()];
        self.copy(function, &mut Renames::default())
    }

    fn define(&mut self, values: &[Value], renames: &mut Renames) -> Vec<Value> {
        let copies: Vec<_> =
            values.iter().map(|&value| self.target.add(self.source[value].clone())).collect();
        renames.extend(values.iter().copied().zip(copies.iter().copied()));
        copies
    }

    fn copy(&mut self, op: &'a Operation, renames: &mut Renames) -> Result<Operation> {
        let mut regions = Vec::new();
        for region in &op.regions {
            let arguments = self.define(&region.arguments, renames);
            let mut operations = Vec::new();
            for op in &region.operations {
                self.append(op, renames, &mut operations)?;
            }
            regions.push(Region::new(arguments, operations));
        }
        Ok(Operation {
            name: op.name.clone(),
            operands: op.operands.iter().map(|operand| renames[operand]).collect(),
            results: self.define(&op.results, renames),
            properties: op.properties.clone(),
            attributes: op.attributes.clone(),
            regions,
            successors: op.successors.clone(),
            location: op.location.clone(),
            foreign_syntax: op.foreign_syntax.clone(),
        })
    }

    fn append(
        &mut self,
        op: &'a Operation,
        renames: &mut Renames,
        out: &mut Vec<Operation>,
    ) -> Result<()> {
        let Some(name) = callee(op) else {
            out.push(self.copy(op, renames)?);
            return Ok(());
        };
        if let (Some(kept), Some(&function)) = (&mut self.kept, self.functions.get(name))
            && let Some(kind) = Kind::of(function)
            && op.is(if kind == Kind::Cpu { CALL } else { LOAD_CACHED })
            && function.children().next().is_some()
        {
            if self.kept_names.insert(name) {
                kept.push(function);
            }
            out.push(self.copy(op, renames)?);
            return Ok(());
        }
        let function = self.enter(op, name).map_err(|error| op.blame(error))?;
        let operands = op.operands.iter().map(|operand| renames[operand]);
        let mut inner: Renames = function.arguments().iter().copied().zip(operands).collect();
        for op in function.children().filter(|op| !op.is(RETURN)) {
            self.append(op, &mut inner, out)?;
        }
        let returned = function.returned().iter().map(|value| inner[value]);
        renames.extend(op.results.iter().copied().zip(returned));
        self.active.pop();
        Ok(())
    }

    fn enter(&mut self, call: &Operation, name: &'a str) -> Result<&'a Operation> {
        let Some(function) = self.functions.get(name).filter(|f| f.children().next().is_some())
        else {
            bail!("calls @{name}, which has no body in this module");
        };
        let same = |a, b| self.source.types(a) == self.source.types(b);
        ensure!(
            same(&call.operands, function.arguments()) && same(&call.results, function.returned()),
            "does not match the type of @{name}"
        );
        ensure!(!self.active.contains(&name), "calls @{name} from within itself");
        ensure!(self.active.len() < MAX_DEPTH, "nests calls deeper than the limit of {MAX_DEPTH}");
        self.added += function.children().count();
        ensure!(self.added <= MAX_ADDED_OPS, "inlines more than the limit of {MAX_ADDED_OPS} ops");
        self.active.push(name);
        self.called.insert(name);
        Ok(function)
    }
}
