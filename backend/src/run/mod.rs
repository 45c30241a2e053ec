//! Runs a program: TTIR as its golden, or TTNN on the simulated device.

mod agreement;
mod mesh_tensor;
mod pool;

pub use agreement::{Divergence, agreements, first_divergence, tolerance};
pub use mesh_tensor::MeshTensor;

use crate::pass_ops::{DEALLOCATE, GET_DEVICE};
use crate::verify::Formula;
use crate::{Catalogue, Mesh, Program};
use ir::{Element, Operation, Result, Values, bail, ensure};
use pool::Pool;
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
    /// Its position among the program's operations.
    pub index: usize,
    pub op: &'a Operation,
    /// Its tensor operands, as they were before it ran.
    pub inputs: &'a [MeshTensor],
    /// Its results, and then the operands that it changed.
    pub outputs: &'a [MeshTensor],
}

/// Sees each op that computes something. An error stops the run.
pub type Observer<'a> = dyn FnMut(&Step) -> Result<()> + 'a;

/// The program's results. Inputs are converted to the dtypes of its arguments.
pub fn run(
    program: &Program,
    catalogue: &Catalogue,
    engine: Engine,
    inputs: Vec<MeshTensor>,
    observer: &mut Observer,
) -> Result<Vec<MeshTensor>> {
    let function = program.function();
    let mut pool = Pool::new(program, engine == Engine::Simulator);
    bind_arguments(program, inputs, &mut pool).map_err(|error| function.blame(error))?;
    for (index, op) in program.operations().iter().enumerate() {
        let (inputs, outputs) =
            execute(program, catalogue, engine, op, &mut pool).map_err(|error| op.blame(error))?;
        if !outputs.is_empty() {
            observer(&Step { index, op, inputs: &inputs, outputs: &outputs })?;
        }
        pool.free_after(index, op);
    }
    let results = function.returned().iter().map(|&value| pool.get(value));
    results.collect::<Result<_>>().map_err(|error| function.blame(error))
}

fn bind_arguments(program: &Program, inputs: Vec<MeshTensor>, pool: &mut Pool) -> Result<()> {
    let (arguments, given) = (program.function().arguments(), inputs.len());
    ensure!(given == arguments.len(), "takes {} inputs, but was given {given}", arguments.len());
    for (index, (&argument, input)) in arguments.iter().zip(inputs).enumerate() {
        let ty = program.values().tensor(argument)?;
        let shape = input.shape();
        ensure!(shape == ty.shape, "needs shape {:?} in argument {index}, not {shape:?}", ty.shape);
        let (shards, chips) = (input.shards().len(), program.chips());
        ensure!(
            shards == 1 || shards == chips,
            "runs on {chips} chips, but an input is for {shards}"
        );
        if pool.is_used(argument) {
            pool.set(argument, input.cast(ty.dtype())?)?;
        }
    }
    Ok(())
}

/// Runs `op` on the pool's tensors, and gives its inputs and its outputs.
fn execute(
    program: &Program,
    catalogue: &Catalogue,
    engine: Engine,
    op: &Operation,
    pool: &mut Pool,
) -> Result<(Vec<MeshTensor>, Vec<MeshTensor>)> {
    if op.is(GET_DEVICE) || op.is(DEALLOCATE) {
        op.operands.iter().for_each(|&operand| pool.free(operand));
        return Ok((Vec::new(), Vec::new()));
    }
    ensure!(matches!(op.dialect(), "ttir" | "ttnn"), "cannot be run: only TTIR and TTNN ops can");
    let (g, values) = (Graph::on_mesh(program.mesh()), program.values());
    let formula = catalogue.formula(&g, op, values)?;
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
    if engine == Engine::Simulator {
        catalogue.check_on_device(&g, &formula, op, values)?;
    }
    let inputs = operands.iter().map(|&operand| pool.get(operand)).collect::<Result<Vec<_>>>()?;
    let outputs = evaluate(&g, &formula, values, program.mesh(), &inputs)?;
    for (&target, output) in formula.targets.iter().zip(&outputs) {
        pool.set(target, output.clone())?;
    }
    Ok((inputs, outputs))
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
