//! A caller that keeps its tensors from one call to the next, as the user of an emitted program does.

use crate::compile::mlir;
use backend::Program;
use backend::run::{Engine, MeshTensor, Session};
use generated::CATALOGUE;
use ir::{Attribute, CALL, FUNCTION, Module, Operation, Region, Result};
use std::collections::BTreeMap;

/// A function's name, and which of the caller's tensors it is given.
pub type Call<'a> = (&'a str, &'a [usize]);

pub struct Caller<'a> {
    pub calls: &'a [Call<'a>],
    /// The tensors that the caller reads after the last call.
    pub kept: &'a [usize],
}

impl Caller<'_> {
    /// One function that makes the calls, and returns all their results and then the kept tensors.
    pub fn program(&self, module: &Module) -> Result<Program> {
        let (mut whole, mut tensors) = (module.clone(), BTreeMap::new());
        let (mut body, mut returned) = (Region::default(), Vec::new());
        for &(name, given) in self.calls {
            let function = module.function(Some(name))?;
            let mut like = |value: &ir::Value| whole.values.add(module.values[*value].clone());
            let results: Vec<_> = function.returned().iter().map(&mut like).collect();
            let operands = given.iter().zip(function.arguments());
            let operands = operands.map(|(at, it)| *tensors.entry(at).or_insert_with(|| like(it)));
            let mut call = Operation::new(CALL, operands.collect(), results.clone());
            call.properties.set("callee", Attribute::Symbol(name.into()));
            body.operations.push(call);
            returned.extend(results);
        }
        returned.extend(self.kept.iter().map(|at| tensors[at]));
        body.arguments = tensors.into_values().collect();
        let caller = Operation::function("caller", body, returned, &whole.values);
        let mut scope = &mut whole.root.regions[0].operations;
        while !scope[0].is(FUNCTION) {
            scope = &mut scope[0].regions[0].operations;
        }
        scope.push(caller);
        Program::new(&whole, whole.function(Some("caller"))?)
    }

    /// What the caller ends up with, element by element. The calls share one const-eval cache.
    pub fn sees(&self, module: &Module, engine: Engine, inputs: &[MeshTensor]) -> Vec<Vec<f64>> {
        let results = self.program(module).and_then(|program| {
            Session::new(&program, &CATALOGUE, engine).call(inputs.to_vec(), &mut |_| Ok(()))
        });
        let results = results.unwrap_or_else(|error| panic!("{error}\n{}", mlir(module)));
        let elements = |tensor: &MeshTensor| {
            tensor.on_chip(0).values().unwrap().iter().map(|value| value.to_f64()).collect()
        };
        results.iter().map(elements).collect()
    }
}
