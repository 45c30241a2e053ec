//! Runs a program: TTIR as its golden, or TTNN on the simulated device.

mod agreement;
mod held;
mod mesh_tensor;
mod on_tiles;
mod plan;
mod pool;
mod session;

pub use agreement::agreements;
pub use mesh_tensor::MeshTensor;
pub use on_tiles::{TileProgram, on_simulator, on_tiles};
pub(crate) use plan::evaluate;
pub use session::Session;

use crate::hoisted::{self, Kind};
use crate::pass_ops::{DEALLOCATE, GET_DEVICE, LOAD_CACHED, frees_views};
use crate::{Catalogue, Program};
use held::Held;
use ir::{Memo, Operation, RETURN, Result, Value, bail, ensure};
use plan::Plan;
use pool::Pool;
use rustc_hash::FxHashMap;
use session::Cache;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Each op's formula, with no device to satisfy.
    Golden,
    /// The same formulas, but only on what the device accepts and has room for.
    Simulator,
}

/// One op that has just run.
pub struct Step<'a> {
    /// Its position among the program's operations, or that of the call that it runs in.
    pub index: usize,
    pub op: &'a Operation,
    /// Its tensor operands, as they were before it ran.
    pub inputs: &'a [MeshTensor],
    /// Its results, and then the operands that it changed.
    pub outputs: &'a [MeshTensor],
}

/// Sees each op that computes something. An error stops the run.
pub type Observer<'a> = dyn FnMut(&Step) -> Result<()> + 'a;

/// Runs a CPU function, on these arguments, in place of its ops.
pub type Native<'a> = dyn Fn(&Operation, &[MeshTensor]) -> Result<Vec<MeshTensor>> + 'a;

/// The program's results. Inputs are converted to the dtypes of its arguments.
///
/// Nothing is cached, so what a const-eval function gives is freed after its last use.
pub fn run(
    program: &Program,
    catalogue: &Catalogue,
    engine: Engine,
    inputs: Vec<MeshTensor>,
    observer: &mut Observer,
) -> Result<Vec<MeshTensor>> {
    Execution::new(program, catalogue, engine, None, observer).run(inputs)
}

/// One call to a program.
struct Execution<'a, 'o> {
    program: &'a Program,
    catalogue: &'a Catalogue,
    engine: Engine,
    cache: Option<&'a mut Cache>,
    observer: &'a mut Observer<'o>,
    native: Option<&'a Native<'a>>,
    functions: FxHashMap<&'a str, &'a Operation>,
    pool: Pool<'a>,
    /// Off the device, and on it.
    plans: [Memo<Plan>; 2],
    /// The position of the op that is running, in the program's function and each that it calls.
    positions: Vec<usize>,
}

impl<'a, 'o> Execution<'a, 'o> {
    fn new(
        program: &'a Program,
        catalogue: &'a Catalogue,
        engine: Engine,
        cache: Option<&'a mut Cache>,
        observer: &'a mut Observer<'o>,
    ) -> Self {
        let functions = program.module().functions().into_iter().map(|f| (f.symbol(), f)).collect();
        let pool = Pool::new(program, engine == Engine::Simulator);
        Self {
            program,
            catalogue,
            engine,
            cache,
            observer,
            native: None,
            functions,
            pool,
            plans: Default::default(),
            positions: Vec::new(),
        }
    }

    fn run(mut self, inputs: Vec<MeshTensor>) -> Result<Vec<MeshTensor>> {
        self.function(self.program.function(), inputs)
    }

    fn function(
        &mut self,
        function: &Operation,
        inputs: Vec<MeshTensor>,
    ) -> Result<Vec<MeshTensor>> {
        self.bind(function.arguments(), inputs).map_err(|error| function.blame(error))?;
        let on_device = self.engine == Engine::Simulator && Kind::of(function) != Some(Kind::Cpu);
        for (index, op) in function.children().filter(|op| !op.is(RETURN)).enumerate() {
            self.positions.push(index);
            if op.is(GET_DEVICE) || op.is(DEALLOCATE) {
                self.deallocate(op);
            } else if hoisted::is_call(op) {
                self.call(op)?;
            } else {
                let (inputs, outputs) = self.op(op, on_device).map_err(|error| op.blame(error))?;
                let index = self.positions[0];
                (self.observer)(&Step { index, op, inputs: &inputs, outputs: &outputs })?;
            }
            self.positions.pop();
            self.pool.free_after(index, op);
        }
        let results = self.tensors(function.returned()).map_err(|error| function.blame(error));
        function.returned().iter().for_each(|&value| self.pool.free(value));
        results
    }

    fn bind(&mut self, arguments: &[Value], inputs: Vec<MeshTensor>) -> Result<()> {
        let given = inputs.len();
        ensure!(
            given == arguments.len(),
            "takes {} inputs, but was given {given}",
            arguments.len()
        );
        for (index, (&argument, input)) in arguments.iter().zip(inputs).enumerate() {
            let (ty, shape) = (self.program.values().tensor(argument)?, input.shape());
            ensure!(
                shape == ty.shape,
                "needs shape {:?} in argument {index}, not {shape:?}",
                ty.shape
            );
            let (shards, chips) = (input.shards().len(), self.program.chips());
            ensure!(
                shards == 1 || shards == chips,
                "runs on {chips} chips, but an input is for {shards}"
            );
            if self.pool.is_used(argument) {
                self.pool.set(argument, input.stored_as(ty, sfpu::Packer::Host)?)?;
            }
        }
        Ok(())
    }

    fn tensors(&self, values: &[Value]) -> Result<Vec<MeshTensor>> {
        values.iter().map(|&value| self.pool.get(value)).collect()
    }

    fn deallocate(&mut self, op: &Operation) {
        for &operand in &op.operands {
            if let (true, Ok(held)) = (frees_views(op), self.pool.held(operand)) {
                held.free_buffer();
            }
            self.pool.free(operand);
        }
    }

    fn call(&mut self, op: &Operation) -> Result<()> {
        let is_cached = op.is(LOAD_CACHED) && self.positions.len() == 1;
        let known = self.cache.as_ref().filter(|_| is_cached).and_then(|cache| cache.get(op));
        let results = match known {
            Some(results) => results,
            None => {
                let (callee, inputs) = self.callee(op).map_err(|error| op.blame(error))?;
                let results = match self.native.filter(|_| Kind::of(callee) == Some(Kind::Cpu)) {
                    Some(native) => native(callee, &inputs).map_err(|error| op.blame(error))?,
                    None => self.function(callee, inputs)?,
                };
                let results: Vec<_> = results.into_iter().map(Held::from).collect();
                if let Some(cache) = self.cache.as_mut().filter(|_| is_cached) {
                    cache.insert(op, results.clone());
                }
                results
            }
        };
        let mut results = op.results.iter().zip(results);
        results.try_for_each(|(&value, x)| self.pool.set(value, x)).map_err(|error| op.blame(error))
    }

    fn callee(&self, op: &Operation) -> Result<(&'a Operation, Vec<MeshTensor>)> {
        // The most that the passes make: a const-eval function that calls a CPU function.
        ensure!(self.positions.len() <= 2, "nests hoisted functions more than two deep");
        let Some(&callee) = self.functions.get(op.callee()) else {
            bail!("calls @{}, which has no body", op.callee());
        };
        Ok((callee, self.tensors(&op.operands)?))
    }

    /// Runs `op` on the pool's tensors, and gives its inputs and its outputs.
    fn op(
        &mut self,
        op: &Operation,
        on_device: bool,
    ) -> Result<(Vec<MeshTensor>, Vec<MeshTensor>)> {
        let (mesh, values) = (self.program.mesh(), self.program.values());
        let plan = || Plan::new(op, values, self.catalogue, mesh, on_device);
        let plan = self.plans[usize::from(on_device)].get(op, values, plan)?;
        let inputs = op.operands[..plan.operands].iter().map(|&value| self.pool.get(value));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let outputs = plan.run(&inputs)?;
        let mut given = outputs.iter().cloned();
        for ((index, &result), output) in op.results.iter().enumerate().zip(&mut given) {
            let held = match plan.viewed.get(index) {
                Some(&Some(at)) => self.pool.held(op.operands[at])?.view(output),
                _ => output.into(),
            };
            self.pool.set(result, held)?;
        }
        for (value, output) in self.catalogue.changed_values(op).into_iter().zip(given) {
            self.pool.held(value)?.write(output);
        }
        Ok((inputs, outputs))
    }
}
