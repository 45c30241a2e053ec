//! One function, taken out of its module so that it can be compiled and run alone.

use crate::inline::Flattener;
use crate::mesh::{Mesh, Meshes, declare_mesh};
use crate::pass_ops::{self, is_device};
use crate::passes::Options;
use crate::run::MeshTensor;
use crate::{Catalogue, passes};
use ir::{Module, Operation, Region, Result, TensorType, Value, Values, error};
use rustc_hash::FxHashMap;
use sim::Arch;
use std::sync::Arc;

/// A module of one public function, followed by the hoisted functions that it calls.
#[derive(Clone, Debug)]
pub struct Program {
    module: Module,
    mesh: Mesh,
}

impl Program {
    /// `function` is one of the functions of the verified `module`.
    pub fn new(module: &Module, function: &Operation) -> Result<Self> {
        Self::maker(module)(function)
    }

    /// A program for each public function of the verified `module`.
    pub fn all(module: &Module) -> impl Iterator<Item = Result<Self>> {
        let public = module.functions().into_iter().filter(|function| function.is_public());
        public.map(Self::maker(module))
    }

    /// [`Self::new`] for many functions of one module, which it searches only once.
    pub(crate) fn maker(module: &Module) -> impl Fn(&Operation) -> Result<Self> {
        let (meshes, flattener) = (Meshes::of(module), Flattener::of(module));
        move |function| Self::flattened(&flattener, function, meshes.get(function), false)
    }

    /// The same ops in one function, with those of the hoisted functions back in their places.
    pub fn inlined(&self) -> Result<Self> {
        Self::flattened(&Flattener::of(&self.module), self.function(), self.mesh, true)
    }

    fn flattened(from: &Flattener, function: &Operation, mesh: Mesh, all: bool) -> Result<Self> {
        let mut values = Values::default();
        let functions = from.flattened(function, all, &mut values)?;
        Ok(Self::of(functions, values, mesh))
    }

    fn of(mut functions: Vec<Operation>, values: Values, mesh: Mesh) -> Self {
        functions[0].properties.remove("sym_visibility");
        functions[0].attributes.remove("sym_visibility");
        if mesh != [1, 1] {
            functions.iter_mut().for_each(|function| declare_mesh(function, mesh));
        }
        Self { module: Module::new(functions, values), mesh }
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn function(&self) -> &Operation {
        // The pipeline wraps the function in further modules.
        let mut op = &self.module.root;
        while !op.is(ir::FUNCTION) {
            op = &op.regions[0].operations[0];
        }
        op
    }

    pub fn values(&self) -> &Values {
        &self.module.values
    }

    pub fn mesh(&self) -> Mesh {
        self.mesh
    }

    pub fn arch(&self) -> Arch {
        // The verifier has refused an unknown name.
        crate::arch_of(self.function()).ok().flatten().unwrap_or_default()
    }

    pub fn chips(&self) -> usize {
        self.mesh[0] * self.mesh[1]
    }

    /// The ops before the return.
    pub fn operations(&self) -> &[Operation] {
        let body = &self.function().regions[0].operations;
        &body[..body.len() - 1]
    }

    pub fn argument_types(&self) -> Result<Vec<&Arc<TensorType>>> {
        self.tensor_types(self.function().arguments())
    }

    pub fn result_types(&self) -> Result<Vec<&Arc<TensorType>>> {
        self.tensor_types(self.function().returned())
    }

    fn tensor_types(&self, values: &[Value]) -> Result<Vec<&Arc<TensorType>>> {
        let types = values.iter().map(|&value| self.values().tensor(value));
        types.collect::<Result<_>>().map_err(|error| self.function().blame(error))
    }

    pub fn is_lowered(&self) -> bool {
        passes::is_lowered(&self.module)
    }

    /// The program in TTNN, with each op lowered as it is written.
    pub fn lowered(&self, catalogue: &Catalogue) -> Result<Self> {
        self.lowered_with(catalogue, Options::AS_WRITTEN)
    }

    pub fn lowered_with(&self, catalogue: &Catalogue, options: impl Into<Options>) -> Result<Self> {
        let mut lowered = self.clone();
        passes::lower_with(&mut lowered.module, catalogue, options)?;
        Ok(lowered)
    }

    /// The positions of the arguments that a call changes in place, in order.
    pub fn changed_arguments(&self, catalogue: &Catalogue) -> Vec<usize> {
        catalogue.changed_arguments(self.function())
    }

    /// The program with further results: what the caller's own tensors at these `positions` hold
    /// after the call. On a lowered program, this shows whether a write has reached them.
    pub fn with_arguments_returned(&self, positions: &[usize]) -> Result<Self> {
        let arguments = self.function().arguments();
        let argument = |&at: &usize| {
            arguments.get(at).copied().ok_or_else(|| error!("the function has no argument {at}"))
        };
        let returned = positions.iter().map(argument).collect::<Result<Vec<_>>>()?;
        let mut program = self.clone();
        let function = program.function_mut();
        let end = function.regions[0].operations.len() - 1;
        function.regions[0].operations[end].operands.extend(returned);
        function.properties.remove("res_attrs");
        function.update_signature(self.values());
        Ok(program)
    }

    /// [`Self::with_arguments_returned`] for [`Self::changed_arguments`], and their positions.
    pub fn with_changed_arguments_returned(
        &self,
        catalogue: &Catalogue,
    ) -> Result<(Self, Vec<usize>)> {
        let changed = self.changed_arguments(catalogue);
        Ok((self.with_arguments_returned(&changed)?, changed))
    }

    /// `op` alone, and the value here that each of the new program's arguments stands for.
    /// The program returns the op's results, and then the operands that it changes.
    pub(crate) fn single_op(&self, op: &Operation, catalogue: &Catalogue) -> (Self, Vec<Value>) {
        let (mut values, mut body) = (Values::default(), Region::default());
        let (mut renames, mut sources) = (FxHashMap::default(), Vec::new());
        let mut copy = op.clone();
        for operand in &mut copy.operands {
            let ty = &self.values()[*operand];
            *operand = *renames.entry(*operand).or_insert_with(|| {
                if is_device(ty) {
                    body.operations.push(pass_ops::get_device(&mut values, self.mesh));
                    return body.operations[body.operations.len() - 1].results[0];
                }
                sources.push(*operand);
                body.arguments.push(values.add(ty.clone()));
                body.arguments[body.arguments.len() - 1]
            });
        }
        copy.results.iter_mut().for_each(|r| *r = values.add(self.values()[*r].clone()));
        copy.regions.clear();
        let returned = [copy.results.clone(), catalogue.changed_values(&copy)].concat();
        body.operations.push(copy);
        let name = op.name.replace('.', "_");
        let function = Operation::function(&name, body, returned, &values);
        (Self::of(vec![function], values, self.mesh), sources)
    }

    /// [`Self::single_op`], and its arguments, given a tensor for each operand of `op`.
    pub(crate) fn single_op_on(
        &self,
        op: &Operation,
        inputs: &[MeshTensor],
        catalogue: &Catalogue,
    ) -> (Self, Vec<MeshTensor>) {
        let (alone, sources) = self.single_op(op, catalogue);
        let input = |source| op.operands.iter().zip(inputs).find(|(value, _)| *value == source);
        (alone, sources.iter().filter_map(input).map(|(_, it)| it.clone()).collect())
    }

    pub(crate) fn module_mut(&mut self) -> &mut Module {
        &mut self.module
    }

    pub(crate) fn function_mut(&mut self) -> &mut Operation {
        let mut op = &mut self.module.root;
        while !op.is(ir::FUNCTION) {
            op = &mut op.regions[0].operations[0];
        }
        op
    }
}
