//! `--convert-ttir-to-linalg`: each op's formula in upstream `linalg`, `tensor`, `arith`, `math`,
//! `scf` and `cf`. Each primitive is written once here, with the meaning that the simulator gives it.

mod arithmetic;
mod block;
mod contract;
mod elements;
mod kernel;
mod loops;
mod plan;
mod tensors;
mod writer;

use crate::{Catalogue, Program};
use ir::{Element, Module, Operation, Region, Result, Values, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use sim::Graph;
use tensors::Lowering;
use writer::{Held, Writer};

/// Leaves the public functions, with their calls inlined and nothing of Tenstorrent's dialects.
/// Upstream's tensors never change, so a write reaches the caller in a result.
pub(crate) fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    let programs = Program::all(module).map(|program| {
        let program = program?.inlined()?;
        let returned: FxHashSet<_> = program.function().returned().iter().collect();
        let mut unseen = program.changed_arguments(catalogue);
        unseen.retain(|&at| !returned.contains(&program.function().arguments()[at]));
        program.with_arguments_returned(&unseen)
    });
    *module = from_programs(&programs.collect::<Result<Vec<_>>>()?, catalogue)?;
    Ok(())
}

/// A module with one function for each program.
pub fn from_programs(programs: &[Program], catalogue: &Catalogue) -> Result<Module> {
    let mut values = Values::default();
    let functions = programs.iter().map(|program| function(program, catalogue, &mut values));
    Ok(Module::new(functions.collect::<Result<_>>()?, values))
}

fn function(program: &Program, catalogue: &Catalogue, values: &mut Values) -> Result<Operation> {
    let source = program.function();
    let (mut writer, mut held, mut arguments) =
        (Writer::new(values), FxHashMap::default(), Vec::new());
    for (&argument, ty) in source.arguments().iter().zip(program.argument_types()?) {
        let tensor = writer.declare(&ty.shape, ty.dtype());
        arguments.push(tensor.value);
        held.insert(argument, tensor);
    }
    for op in program.operations() {
        writer.location = op.location.clone();
        convert(op, program, catalogue, &mut writer, &mut held).map_err(|error| op.blame(error))?;
    }
    let results = source.returned().iter().map(|value| held[value].value).collect();
    let body = Region::new(arguments, writer.finish());
    let function = Operation::function(source.symbol(), body, results, values);
    Ok(Operation { location: source.location.clone(), ..function })
}

fn convert(
    op: &Operation,
    program: &Program,
    catalogue: &Catalogue,
    writer: &mut Writer,
    held: &mut FxHashMap<ir::Value, Held>,
) -> Result<()> {
    ensure!(op.dialect() == "ttir", "cannot become Linalg: only TTIR ops can");
    let (g, values) = (Graph::on_mesh(program.mesh()), program.values());
    let formula = catalogue.formula(&g, op, values)?;
    if let (Err(reason), [_, ..]) = (formula.def.values, &formula.targets[..]) {
        bail!("cannot become Linalg, since it has no values: {reason}");
    }
    for &value in op.operands.iter().chain(&op.results) {
        let ty = values.tensor(value)?;
        ensure!(
            !matches!(ty.element, Element::Complex(_)),
            "has a {ty}: complex numbers cannot be lowered"
        );
    }
    let talks = g.nodes().iter().any(|node| node.primitive.depends_on_mesh());
    ensure!(
        !talks || program.chips() == 1,
        "cannot become Linalg: it needs the other chips of its mesh"
    );

    let rounded = formula.outputs.iter().zip(&formula.targets);
    let rounded =
        rounded.map(|(&output, &target)| Ok(g.cast(output, values.tensor(target)?.dtype()).id()));
    let rounded = rounded.collect::<Result<Vec<_>>>()?;
    let inputs = op.operands.iter().map(|operand| held[operand].clone()).collect();
    let outputs = Lowering::run(&g, inputs, &rounded, writer)?;
    // An operand that changes in place is a new value from here on.
    held.extend(formula.targets.iter().copied().zip(outputs));
    Ok(())
}
