//! Runs a program's kernels on simulated cores, and its other ops on the ordinary simulator.

use super::pool::Pool;
use super::{Engine, Execution, MeshTensor, Observer, Step, run};
use crate::tiles::{self, GENERIC, KERNEL, TileKernel};
use crate::{Catalogue, Program};
use ir::{Attribute, Module, Operation, Result, bail, ensure};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A program whose ops with a tile path have become kernels.
pub struct TileProgram {
    host: Program,
    kernels: FxHashMap<String, TileKernel>,
}

impl TileProgram {
    /// `source` is the module that `program` came from, which may hold kernels already.
    pub fn new(program: &Program, source: &Module, catalogue: &Catalogue) -> Result<Self> {
        if program.is_lowered() {
            bail!("the tile path starts from TTIR, and this module is in TTNN");
        }
        let mut host = program.inlined()?;
        tiles::lower(host.module_mut(), catalogue)?;
        let mut functions = FxHashMap::default();
        for module in [source, host.module()] {
            functions.extend(module.functions().into_iter().map(|it| (it.symbol(), (it, module))));
        }
        let mut kernels = FxHashMap::default();
        for generic in host.operations().iter().filter(|op| op.is(GENERIC)) {
            let name = kernel_name(generic);
            let Some((function, module)) = functions.get(name) else {
                return Err(
                    generic.blame(ir::error!("names @{name}, which is not a function here"))
                );
            };
            kernels.insert(name.to_owned(), TileKernel::read(function, &module.values)?);
        }
        Ok(Self { host, kernels })
    }

    /// The function that launches the kernels.
    pub fn host(&self) -> &Program {
        &self.host
    }

    /// The relative error that the block formats of its tensors account for.
    pub fn format_tolerance(&self) -> f64 {
        let function = self.host.function();
        let stated = function.arguments().iter().enumerate().filter_map(|(index, &argument)| {
            let attribute = function.argument_attributes(index)?.get(tiles::TILE_FORMAT);
            tiles::stated_format(attribute, &self.host.values()[argument]).ok()?
        });
        let formats = self.kernels.values().flat_map(TileKernel::formats).chain(stated);
        match formats.map(sfpu::Format::bits).min() {
            Some(..8) => 0.3,
            Some(8) => 4e-2,
            _ => 0.0,
        }
    }

    pub fn kernel_count(&self) -> usize {
        self.kernels.len()
    }

    /// How often each op that runs on the ordinary simulator occurs.
    pub fn ops_without_tile_path(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for op in self.host.operations().iter().filter(|op| !op.is(GENERIC)) {
            *counts.entry(&*op.name).or_default() += 1;
        }
        counts
    }

    /// The program's results. Inputs are converted to the dtypes and formats of its arguments.
    pub fn run(
        &self,
        catalogue: &Catalogue,
        inputs: Vec<MeshTensor>,
        observer: &mut Observer,
    ) -> Result<Vec<MeshTensor>> {
        let function = self.host.function();
        let mut execution = Execution::new(&self.host, catalogue, Engine::Golden, None, observer);
        let bound = execution.bind(function.arguments(), inputs);
        let Execution { mut pool, observer, .. } = execution;
        bound
            .and_then(|()| self.round_arguments(&mut pool))
            .map_err(|error| function.blame(error))?;
        for (index, op) in self.host.operations().iter().enumerate() {
            let inputs = op.operands.iter().map(|&operand| pool.get(operand));
            let inputs = inputs.collect::<Result<Vec<_>>>()?;
            let outputs = match op.is(GENERIC) {
                true => vec![self.launch(op, &inputs, catalogue)?],
                false => {
                    let (alone, inputs) = self.host.single_op_on(op, &inputs, catalogue);
                    on_simulator(&alone, catalogue, inputs)?
                }
            };
            let targets = op.results.iter().copied().chain(catalogue.changed_values(op));
            for (target, output) in targets.zip(&outputs) {
                pool.set(target, output.cast(self.host.values().tensor(target)?.dtype())?)?;
            }
            observer(&Step { index, op, inputs: &inputs, outputs: &outputs })?;
            pool.free_after(index, op);
        }
        function.returned().iter().map(|&value| pool.get(value)).collect()
    }

    fn round_arguments(&self, pool: &mut Pool) -> Result<()> {
        let function = self.host.function();
        for (index, &argument) in function.arguments().iter().enumerate() {
            let stated =
                function.argument_attributes(index).and_then(|it| it.get(tiles::TILE_FORMAT));
            let format = tiles::stated_format(stated, &self.host.values()[argument])?;
            let Some(format) = format.filter(|_| pool.is_used(argument)) else { continue };
            let given = pool.get(argument)?;
            let shards = given.shards().iter().map(|shard| tiles::round_to_format(shard, format));
            pool.set(argument, MeshTensor::per_chip(shards.collect::<Result<_>>()?))?;
        }
        Ok(())
    }

    fn launch(
        &self,
        op: &Operation,
        inputs: &[MeshTensor],
        catalogue: &Catalogue,
    ) -> Result<MeshTensor> {
        ensure!(op.results.len() == 1, "'{GENERIC}' op must have one result");
        let ty = self.host.values().tensor(op.results[0]).map_err(|error| op.blame(error))?;
        let arch = crate::arch_of(self.host.function())?.unwrap_or_default();
        let chips = inputs.iter().map(|input| input.shards().len()).fold(1, usize::max);
        let shards = (0..chips).map(|chip| {
            let operands: Vec<_> = inputs.iter().map(|input| input.on_chip(chip)).collect();
            tiles::launch(op, &self.kernels[kernel_name(op)], (catalogue, arch), &operands, ty)
        });
        shards.collect::<Result<_>>().map(MeshTensor::per_chip)
    }
}

fn kernel_name(generic: &Operation) -> &str {
    generic.attribute(KERNEL).and_then(Attribute::as_str).unwrap_or_default()
}

pub fn on_simulator(
    program: &Program,
    catalogue: &Catalogue,
    inputs: Vec<MeshTensor>,
) -> Result<Vec<MeshTensor>> {
    run(&program.lowered(catalogue)?, catalogue, Engine::Simulator, inputs, &mut |_| Ok(()))
}

pub fn on_tiles(
    program: &Program,
    catalogue: &Catalogue,
    inputs: Vec<MeshTensor>,
) -> Result<Vec<MeshTensor>> {
    TileProgram::new(program, program.module(), catalogue)?.run(catalogue, inputs, &mut |_| Ok(()))
}
