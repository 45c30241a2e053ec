//! Several calls to one program, which share the results of its const-eval functions.

use super::held::Held;
use super::{Engine, Execution, MeshTensor, Native, Observer};
use crate::{Catalogue, Program};
use ir::{Operation, Result, Value};
use rustc_hash::FxHashMap;

pub struct Session<'a> {
    program: &'a Program,
    catalogue: &'a Catalogue,
    engine: Engine,
    cache: Cache,
    native: Option<&'a Native<'a>>,
}

#[derive(Default)]
pub(super) struct Cache {
    /// The tensor that each argument was last given.
    given: FxHashMap<Value, MeshTensor>,
    /// By a function's name and the arguments that it is called on.
    results: FxHashMap<(String, Vec<Value>), Vec<Held>>,
    evaluations: usize,
}

impl<'a> Session<'a> {
    pub fn new(program: &'a Program, catalogue: &'a Catalogue, engine: Engine) -> Self {
        Self { program, catalogue, engine, cache: Cache::default(), native: None }
    }

    pub fn with_native(self, native: &'a Native<'a>) -> Self {
        Self { native: Some(native), ..self }
    }

    /// As [`super::run`], but a const-eval function runs again only if one of its arguments is
    /// another tensor than in the last call. A clone of a tensor is the same tensor, and so, as in
    /// ttnn, is an argument that the call returns, whatever has been written to it.
    pub fn call(
        &mut self,
        inputs: Vec<MeshTensor>,
        observer: &mut Observer,
    ) -> Result<Vec<MeshTensor>> {
        let Cache { given, results, .. } = &mut self.cache;
        for (argument, input) in self.program.function().arguments().iter().zip(&inputs) {
            if given.insert(*argument, input.clone()).is_some_and(|last| !last.is_same(input)) {
                results.retain(|(_, arguments), _| !arguments.contains(argument));
            }
        }
        let cache = Some(&mut self.cache);
        let mut execution =
            Execution::new(self.program, self.catalogue, self.engine, cache, observer);
        execution.native = self.native.map(|native| native as &Native);
        let results = execution.run(inputs)?;
        for (value, result) in self.program.function().returned().iter().zip(&results) {
            self.cache.given.entry(*value).and_modify(|given| *given = result.clone());
        }
        Ok(results)
    }

    /// How often a const-eval function has run, over all calls.
    pub fn const_eval_runs(&self) -> usize {
        self.cache.evaluations
    }
}

impl Cache {
    pub fn get(&self, call: &Operation) -> Option<Vec<Held>> {
        self.results.get(&(call.callee().to_owned(), call.operands.clone())).cloned()
    }

    pub fn insert(&mut self, call: &Operation, results: Vec<Held>) {
        self.evaluations += 1;
        self.results.insert((call.callee().to_owned(), call.operands.clone()), results);
    }
}
