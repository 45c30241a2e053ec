//! The pass manager, and the driver that rewrites a function op by op.

use crate::{Attributes, Location, Module, Name, Operation, Result, Type, Value, Values};
use rustc_hash::FxHashMap;

/// A change to a module. `C` is what it knows of the ops.
pub struct Pass<C> {
    /// Its command-line flag, without the dashes.
    pub name: &'static str,
    pub summary: &'static str,
    pub run: fn(&mut Module, &C) -> Result<()>,
}

/// Runs `passes` in order, and shows the module to `after_each` once each has run.
pub fn run_passes<C>(
    module: &mut Module,
    passes: &[&Pass<C>],
    context: &C,
    after_each: &mut dyn FnMut(&Pass<C>, &Module) -> Result<()>,
) -> Result<()> {
    for pass in passes {
        (pass.run)(module, context)?;
        after_each(pass, module)?;
    }
    Ok(())
}

/// Builds a function's new body while its old ops go by in order.
pub struct Rewriter<'a> {
    pub values: &'a mut Values,
    pub operations: Vec<Operation>,
    /// The location of the op being rewritten, which new ops inherit.
    pub location: Location,
    replacements: FxHashMap<Value, Value>,
}

impl<'a> Rewriter<'a> {
    pub fn new(values: &'a mut Values, location: Location) -> Self {
        Self { values, operations: Vec::new(), location, replacements: FxHashMap::default() }
    }

    /// Hands each op of `function` to `rewrite`, which pushes whatever takes its place.
    pub fn run(
        function: &mut Operation,
        values: &'a mut Values,
        rewrite: &mut dyn FnMut(&mut Self, Operation) -> Result<()>,
    ) -> Result<()> {
        let Some(body) = function.regions.first_mut() else { return Ok(()) };
        let mut rewriter = Self::new(values, Location::default());
        rewriter.operations.reserve(body.operations.len());
        for mut op in std::mem::take(&mut body.operations) {
            rewriter.remap(&mut op);
            rewriter.location = op.location.clone();
            rewrite(&mut rewriter, op)?;
        }
        body.operations = rewriter.operations;
        Ok(())
    }

    /// Applies the replacements so far to the operands of `op`.
    pub fn remap(&self, op: &mut Operation) {
        for operand in &mut op.operands {
            while let Some(&replacement) = self.replacements.get(operand) {
                *operand = replacement;
            }
        }
        op.regions
            .iter_mut()
            .flat_map(crate::Region::children_mut)
            .for_each(|inner| self.remap(inner));
    }

    /// Makes the ops still to come use `new` in place of `old`.
    pub fn replace(&mut self, old: Value, new: Value) {
        if old != new {
            self.replacements.insert(old, new);
        }
    }

    /// Appends a new op and returns its results.
    pub fn create(
        &mut self,
        name: impl Into<Name>,
        operands: Vec<Value>,
        properties: Attributes,
        result_types: Vec<Type>,
    ) -> Vec<Value> {
        let results: Vec<_> = result_types.into_iter().map(|ty| self.values.add(ty)).collect();
        let op = Operation::new(name, operands, results.clone());
        self.operations.push(Operation { properties, location: self.location.clone(), ..op });
        results
    }
}
