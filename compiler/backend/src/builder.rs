//! Builds a function op by op, and keeps the golden value of every tensor in it.

use crate::mesh::declare_mesh;
use crate::run::{MeshTensor, evaluate};
use crate::{Catalogue, Mesh, Op, Program};
use ir::{Attribute, Attributes, Location, Module, Operation, Region, Result};
use ir::{TensorType, Value, Values, ensure, error};
use rustc_hash::FxHashMap;
use sim::{Graph, Tensor};
use std::sync::Arc;

/// `generated::BuildOps` gives it one method for each op.
/// An op that is refused leaves the function as it was.
pub struct Builder {
    catalogue: &'static Catalogue,
    mesh: Mesh,
    values: Values,
    body: Region,
    goldens: FxHashMap<Value, MeshTensor>,
    /// For the next op.
    location: Location,
    tags: Attributes,
}

impl AsMut<Self> for Builder {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl Builder {
    pub fn new(catalogue: &'static Catalogue) -> Self {
        Self::on_mesh(catalogue, [1, 1])
    }

    pub fn on_mesh(catalogue: &'static Catalogue, mesh: Mesh) -> Self {
        let (values, body, goldens, location, tags) = Default::default();
        Self { catalogue, mesh, values, body, goldens, location, tags }
    }

    /// A builder that holds the ops of `program`, with their goldens on `inputs`, and the values
    /// that the program returns. Each value of the program stands for the same tensor here.
    pub fn rebuild(
        catalogue: &'static Catalogue,
        program: &Program,
        inputs: Vec<MeshTensor>,
    ) -> Result<(Self, Vec<Value>)> {
        let (function, mut builder) =
            (program.function(), Self::on_mesh(catalogue, program.mesh()));
        let (arguments, given) = (function.arguments(), inputs.len());
        ensure!(
            given == arguments.len(),
            "the function takes {} inputs, not {given}",
            arguments.len()
        );
        builder.values = program.values().clone();
        for (&argument, input) in arguments.iter().zip(inputs) {
            builder.bind(argument, input)?;
        }
        for op in program.operations() {
            builder.push(op.clone())?;
        }
        Ok((builder, function.returned().to_vec()))
    }

    /// A new argument, whose golden is `tensor`.
    pub fn input(&mut self, tensor: impl Into<MeshTensor>) -> Result<Value> {
        let tensor = tensor.into();
        let argument =
            self.values.add(TensorType::new(tensor.shape().to_vec(), tensor.on_chip(0).dtype()));
        self.bind(argument, tensor).map(|()| argument)
    }

    fn bind(&mut self, argument: Value, tensor: MeshTensor) -> Result<()> {
        let (ty, shape) = (self.values.tensor(argument)?, tensor.shape());
        ensure!(
            ty.shape == shape,
            "an argument of type {ty} cannot take a tensor of shape {shape:?}"
        );
        self.goldens.insert(argument, tensor.cast(ty.dtype())?);
        self.body.arguments.push(argument);
        Ok(())
    }

    /// Gives the next op a location of this name.
    pub fn located(&mut self, name: &str) -> &mut Self {
        self.location = Location::named(name);
        self
    }

    /// Gives the next op this unit attribute.
    pub fn tagged(&mut self, attribute: &str) -> &mut Self {
        self.tags.set(attribute, Attribute::Unit);
        self
    }

    pub fn ty(&self, value: Value) -> Result<&Arc<TensorType>> {
        ensure!((value.0 as usize) < self.values.count(), "a value is from another builder");
        self.values.tensor(value)
    }

    /// The value now: an op that changes it in place changes its golden.
    /// `None` if it comes from an op without values.
    pub fn golden(&self, value: Value) -> Option<&Tensor> {
        self.goldens_on_mesh(value).map(|tensor| tensor.on_chip(0))
    }

    pub fn goldens_on_mesh(&self, value: Value) -> Option<&MeshTensor> {
        self.goldens.get(&value)
    }

    /// Adds an op, and gives its results. If `declared` is empty, their types are inferred.
    pub fn apply(&mut self, op: &impl Op<Value>, declared: Vec<TensorType>) -> Result<Vec<Value>> {
        let state = op.write()?;
        let (location, attributes) =
            (std::mem::take(&mut self.location), std::mem::take(&mut self.tags));
        let in_op = |error: ir::Error| error.context(format_args!("'{}' op", state.name));
        state.operands.iter().try_for_each(|&operand| self.ty(operand).map(drop)).map_err(in_op)?;
        let mut op = Operation::new(state.name, state.operands.clone(), Vec::new());
        (op.properties, op.attributes, op.location) =
            (state.attributes.clone(), attributes, location);
        let inferred = || self.catalogue.inferred(&Graph::on_mesh(self.mesh), &op, &self.values);
        let types = if declared.is_empty() { inferred().map_err(in_op)? } else { declared };
        op.results = types.into_iter().map(|ty| self.values.add(ty)).collect();
        let results = op.results.clone();
        self.push(op).map(|()| results)
    }

    /// [`Self::apply`] for an op with `N` results.
    pub fn apply_fixed<const N: usize>(
        &mut self,
        op: &impl Op<Value>,
        declared: Vec<TensorType>,
    ) -> Result<[Value; N]> {
        self.apply(op, declared)?.try_into().map_err(|_| error!("the op does not have {N} results"))
    }

    pub fn apply_one(&mut self, op: &impl Op<Value>, declared: Vec<TensorType>) -> Result<Value> {
        self.apply_fixed(op, declared).map(|[result]| result)
    }

    fn push(&mut self, op: Operation) -> Result<()> {
        let g = Graph::on_mesh(self.mesh);
        let formula =
            self.catalogue.formula(&g, &op, &self.values).map_err(|error| op.blame(error))?;
        let inputs: Option<Vec<_>> =
            op.operands.iter().map(|it| self.goldens.get(it).cloned()).collect();
        match inputs.filter(|_| formula.def.values.is_ok()) {
            Some(inputs) => {
                let outputs = evaluate(&g, &formula, &self.values, self.mesh, &inputs)
                    .map_err(|it| op.blame(it))?;
                self.goldens.extend(formula.targets.iter().copied().zip(outputs));
            }
            None => formula.targets.iter().for_each(|target| _ = self.goldens.remove(target)),
        }
        self.body.operations.push(op);
        Ok(())
    }

    /// A module of one function, which returns `results`.
    pub fn module(&self, name: &str, results: &[Value]) -> Result<Module> {
        results.iter().try_for_each(|&result| self.ty(result).map(drop))?;
        let mut function =
            Operation::function(name, self.body.clone(), results.to_vec(), &self.values);
        if self.mesh != [1, 1] {
            declare_mesh(&mut function, self.mesh);
        }
        Ok(Module::new(vec![function], self.values.clone()))
    }
}
