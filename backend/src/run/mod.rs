//! Runs a program: TTIR as its golden, or TTNN on the simulated device.

mod agreement;
mod mesh_tensor;
mod on_tiles;
mod pool;
mod session;

pub use agreement::{Divergence, agreements, first_divergence, tolerance};
pub use mesh_tensor::MeshTensor;
pub use on_tiles::{Runner, TileProgram, on_simulator, on_tiles};
pub use session::Session;

use crate::hoisted::{self, Kind};
use crate::pass_ops::{DEALLOCATE, GET_DEVICE, LOAD_CACHED};
use crate::verify::Formula;
use crate::{Catalogue, Mesh, Program};
use ir::{Element, Operation, RETURN, Result, Value, Values, bail, ensure};
use pool::Pool;
use rustc_hash::FxHashMap;
use session::Cache;
use sim::{Graph, Primitive};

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
                op.operands.iter().for_each(|&operand| self.pool.free(operand));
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
                self.pool.set(argument, input.cast(ty.dtype())?)?;
            }
        }
        Ok(())
    }

    fn tensors(&self, values: &[Value]) -> Result<Vec<MeshTensor>> {
        values.iter().map(|&value| self.pool.get(value)).collect()
    }

    fn store(&mut self, values: &[Value], tensors: &[MeshTensor]) -> Result<()> {
        values.iter().zip(tensors).try_for_each(|(&value, x)| self.pool.set(value, x.clone()))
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
                if let Some(cache) = self.cache.as_mut().filter(|_| is_cached) {
                    cache.insert(op, results.clone());
                }
                results
            }
        };
        self.store(&op.results, &results).map_err(|error| op.blame(error))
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
        ensure!(
            matches!(op.dialect(), "ttir" | "ttnn"),
            "cannot be run: only TTIR and TTNN ops can"
        );
        let (g, values) = (Graph::on_mesh(self.program.mesh()), self.program.values());
        let formula = self.catalogue.formula(&g, op, values)?;
        if let Err(reason) = formula.def.values {
            bail!("has no values: {reason}");
        }
        let operands = &op.operands[..formula.state.operands.len()];
        for &value in operands.iter().chain(&op.results) {
            let ty = values.tensor(value)?;
            ensure!(
                !matches!(ty.element, Element::Complex(_)),
                "has a {ty}: complex numbers cannot be run"
            );
        }
        if on_device {
            self.catalogue.check_on_device(&g, &formula, op, values)?;
        }
        let inputs = self.tensors(operands)?;
        let outputs = evaluate(&g, &formula, values, self.program.mesh(), &inputs)?;
        self.store(&formula.targets, &outputs)?;
        Ok((inputs, outputs))
    }
}

/// The outputs of `formula`, each rounded to its declared dtype.
pub(crate) fn evaluate<'g>(
    g: &'g Graph,
    formula: &Formula<'g>,
    values: &Values,
    mesh: Mesh,
    inputs: &[MeshTensor],
) -> Result<Vec<MeshTensor>> {
    let rounded = formula.outputs.iter().zip(&formula.targets);
    let rounded = rounded.map(|(&x, &target)| Ok(g.cast(x, values.tensor(target)?.dtype()).id()));
    let rounded = rounded.collect::<Result<Vec<_>>>()?;

    // Chips that hold the same inputs and do not talk to each other give the same outputs.
    let chips_differ = inputs.iter().any(|input| input.shards().len() > 1)
        || g.nodes().iter().map(|node| &node.primitive).any(Primitive::depends_on_mesh);
    let chips = 0..if chips_differ { mesh[0] * mesh[1] } else { 1 };
    let by_chip: Vec<_> = chips
        .map(|chip| inputs.iter().map(|input| input.on_chip(chip).clone()).collect())
        .collect();
    let by_chip = sim::evaluate(g, &by_chip, &rounded)?;

    let output = |index: usize| by_chip.iter().map(|chip| chip[index].clone()).collect();
    Ok((0..formula.targets.len()).map(output).map(MeshTensor::per_chip).collect())
}
