use crate::catalogue;
use crate::failure::{Failure, InFile, Outcome};
use crate::native::Library;
use crate::on_ttnn::{ChipOptions, OnTtnn};
use crate::source::{self, LoweringOptions, Source};
use crate::tensors::{Destination, read_inputs};
use crate::{files, progress};
use backend::inputs::seeded_inputs;
use backend::run::{self, Engine, MeshTensor, Session, Step, TileProgram};
use backend::verdict::{Golden, Target, Verdict};
use backend::{Program, tiles};
use ir::{Result, ensure};
use sim::Summary;
use std::path::{Path, PathBuf};

/// Run TTIR, TTNN or a flatbuffer, and compare the results with the golden's
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  opc run model.mlir
  TT_METAL_SIMULATOR=sim/libttsim_bh.so opc run model.mlir --on ttnn
  opc run model.mlir --on golden --inputs in.safetensors --outputs out.safetensors
  opc run model.opsm --golden model.mlir
  opc run model.opsm --inputs x.npy --inputs weight.npy --outputs y.npy")]
pub struct Run {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    lowering: LoweringOptions,
    /// What computes the results
    #[arg(long, default_value = "sim")]
    on: On,
    /// The function [default: the first public one]
    #[arg(long, value_name = "NAME")]
    func: Option<String>,
    /// A safetensors file of arg0, arg1, ...; or repeat it with a .npy file for each argument
    #[arg(long, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// A safetensors file for result0, result1, ...; or repeat it with a .npy file for each result
    #[arg(long, value_name = "FILE")]
    outputs: Vec<PathBuf>,
    /// Write the inputs, as --outputs writes results
    #[arg(long, value_name = "FILE")]
    save_inputs: Vec<PathBuf>,
    /// The seed of the inputs that are made up without --inputs
    #[arg(long, default_value_t = 0, conflicts_with = "inputs")]
    seed: u64,
    /// The TTIR that a flatbuffer or a TTNN module was compiled from, to compare it with
    #[arg(long, value_name = "FILE")]
    golden: Option<PathBuf>,
    /// Do not run the golden
    #[arg(long, conflicts_with = "golden")]
    no_golden: bool,
    /// Judge each result by its norm alone, and allow this relative error
    #[arg(long, value_parser = not_negative)]
    tolerance: Option<f64>,
    /// Call the function this many times on the same inputs, keeping what const-eval gives
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    calls: u32,
    /// Print how long each call took, without reading, lowering and making inputs
    #[arg(long)]
    timing: bool,
    /// Run CPU functions in this library from `compile --cpu-library`. It is native code: trust it
    #[arg(long, value_name = "FILE")]
    load_cpu_library: Option<PathBuf>,
    /// The most that tensors may take together
    #[arg(long, value_name = "GIB", default_value_t = 16.0, value_parser = not_negative)]
    memory_limit: f64,
    #[command(flatten)]
    chip: ChipOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum On {
    /// Each op's formula, as the module stands
    Golden,
    /// The simulated device, after lowering
    Sim,
    /// Compute kernels on simulated cores, and the simulated device for the other ops
    Tiles,
    /// The emitted Python on ttnn's real kernels: on a card, or on ttsim if TT_METAL_SIMULATOR is set
    Ttnn,
}

pub fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| *number >= 0.0).ok_or("expected a number, at least 0")
}

pub fn limit_memory(gibibytes: f64) {
    sim::set_memory_limit((gibibytes * f64::from(1 << 30)) as usize);
}

impl Run {
    pub fn run(self) -> Outcome {
        limit_memory(self.memory_limit);
        let file = &self.source.file;
        let read = [file].into_iter().chain(&self.inputs).chain(&self.golden);
        let written = self.save_inputs.iter().chain(&self.outputs);
        files::ensure_distinct(read.chain(&self.load_cpu_library), written)?;
        let (module, is_stored) = source::load_either(self.source.device, file)?;
        let program = source::program(&module, self.func.as_deref()).in_file(file)?;
        let golden = self.golden_of(&program)?;
        let (typed, typed_file) = golden.as_ref().map_or((&program, &**file), |(p, f)| (p, *f));
        let count = typed.result_types().in_file(typed_file)?.len();
        let outputs = Destination::new(&self.outputs, "result", count)?;
        // A write in place is compared like a result.
        let (typed, changed) =
            typed.with_changed_arguments_returned(catalogue()).in_file(typed_file)?;
        let mut runner = self.runner(&program, &changed, module, is_stored)?;

        let mut inputs = self.inputs(&typed, typed_file)?;
        let given = if golden.is_some() { inputs.clone() } else { std::mem::take(&mut inputs) };
        let results = self.results(&mut runner, given)?;
        let types = typed.result_types().in_file(typed_file)?;
        let declared = results.iter().zip(types).map(|(result, ty)| result.cast(ty.dtype()));
        let declared = declared.collect::<Result<Vec<_>>>().in_file(file)?;
        outputs.write(&declared[..count], &program)?;

        let names = output_names(results.len(), &changed);
        if golden.is_none() {
            return self.report(&names, &declared, &[]);
        }
        let bar = progress::bar("golden", typed.operations().len());
        let golden = Golden::new(&typed, catalogue(), inputs, &mut |step| show(&bar, step));
        let mut golden = golden.in_file(typed_file)?;
        golden.tolerance = self.tolerance.or(golden.tolerance).or(runner.format_tolerance());
        bar.set_message("comparing");
        let verdicts = golden.judge(&results).in_file(file)?;
        drop(bar);
        let reported = self.report(&names, &declared, &verdicts);
        golden.check(&verdicts, &names, &mut *runner.target()).in_file(typed_file)?;
        reported
    }

    /// `program` comes from `module`. What is run also returns the arguments that are `changed`.
    fn runner(
        &self,
        program: &Program,
        changed: &[usize],
        module: ir::Module,
        is_stored: bool,
    ) -> Outcome<Runner> {
        let file = &self.source.file;
        let is_plain = self.calls == 1 && self.load_cpu_library.is_none() && !self.timing;
        if !is_plain && matches!(self.on, On::Tiles | On::Ttnn) {
            let on = if self.on == On::Tiles { "tiles" } else { "ttnn" };
            let cause = format!("--on {on} takes neither --calls, --timing nor --load-cpu-library");
            return Err(Failure::new(file, cause));
        }
        if self.lowering.tiles && (self.on != On::Ttnn || program.is_lowered()) {
            return Err(Failure::new(file, "--tiles needs TTIR, and --on ttnn"));
        }
        let on_device = || {
            let lowered = source::on_device(program, self.lowering.into())?;
            // The passes have checked the rest, and a stored program runs as it always has.
            if program.is_lowered() && (self.on == On::Ttnn || !is_stored) {
                catalogue().check_faults(&lowered)?;
            }
            lowered.with_arguments_returned(changed)
        };
        let as_it_is = || program.with_arguments_returned(changed);
        let runner = match self.on {
            On::Golden => as_it_is().map(|it| Runner::Formulas(it, Engine::Golden)),
            On::Sim => on_device().map(|it| Runner::Formulas(it, Engine::Simulator)),
            On::Tiles => as_it_is()
                .and_then(|it| TileProgram::new(&it, &module, catalogue()))
                .map(Runner::Tiles),
            On::Ttnn => on_device()
                .and_then(|it| OnTtnn::open(it, self.lowering.tiles, &self.chip))
                .map(Runner::Ttnn),
        };
        runner.in_file(file)
    }

    fn results(&self, runner: &mut Runner, inputs: Vec<MeshTensor>) -> Outcome<Vec<MeshTensor>> {
        let library = self.load_cpu_library.as_ref().map(|path| Library::load(path).in_file(path));
        let library = library.transpose()?;
        let results = match runner {
            Runner::Formulas(program, engine) => check_held(program, &inputs).and_then(|()| {
                with_progress(program, *engine, inputs, self.calls, library.as_ref(), self.timing)
            }),
            Runner::Tiles(tiled) => on_tiles(tiled, inputs),
            Runner::Ttnn(chip) => {
                check_held(&chip.lowered, &inputs).and_then(|()| chip.results(&inputs))
            }
        };
        results.in_file(&self.source.file)
    }

    /// The program whose golden the results are compared with, and its file.
    fn golden_of(&self, program: &Program) -> Outcome<Option<(Program, &Path)>> {
        let Some(path) = &self.golden else {
            let is_ttir = !program.is_lowered() && !tiles::is_tiled(program.module());
            // Real kernels can be held against the formulas of TTNN ops too.
            let is_own =
                self.on != On::Golden && !self.no_golden && (is_ttir || self.on == On::Ttnn);
            return Ok(is_own.then(|| (program.clone(), &*self.source.file)));
        };
        let module = source::load(self.source.device, path)?;
        let golden = source::program(&module, Some(program.function().symbol())).in_file(path)?;
        let shapes = |program: &Program| -> Result<_> {
            let types = [program.argument_types()?, program.result_types()?];
            Ok(types.map(|types| types.iter().map(|ty| ty.shape.clone()).collect::<Vec<_>>()))
        };
        if shapes(&golden).in_file(path)? != shapes(program).in_file(&self.source.file)? {
            return Err(Failure::new(
                path,
                "its function has other shapes than the one that is run",
            ));
        }
        Ok(Some((golden, path)))
    }

    fn inputs(&self, program: &Program, file: &Path) -> Outcome<Vec<MeshTensor>> {
        let types = program.argument_types().in_file(file)?;
        let types: Vec<_> = types.into_iter().map(AsRef::as_ref).collect();
        let saved = Destination::new(&self.save_inputs, "arg", types.len())?;
        let inputs = match &self.inputs[..] {
            [] => seeded_inputs(program, catalogue(), self.seed).in_file(file)?,
            paths => read_inputs(paths, &types, program.mesh())?,
        };
        saved.write(&inputs, program).map(|()| inputs)
    }

    fn report(&self, names: &[String], results: &[MeshTensor], verdicts: &[Verdict]) -> Outcome {
        let mut text = String::new();
        for (index, (name, result)) in names.iter().zip(results).enumerate() {
            let tensor = result.on_chip(0);
            let ty = ir::TensorType::new(tensor.shape().to_vec(), tensor.dtype());
            let verdict = verdicts.get(index).map(|it| format!("{it}; ")).unwrap_or_default();
            let (ty, summary) = (ty.shape_and_element(), Summary::of(tensor));
            text += &format!("{name} {ty}: {verdict}{summary}\n");
        }
        if self.outputs.iter().chain(&self.save_inputs).any(|path| files::is_standard(path)) {
            crate::note(text.trim_end());
            return Ok(());
        }
        files::print(text)
    }
}

/// A program, compiled for what runs it.
enum Runner {
    Formulas(Program, Engine),
    Tiles(TileProgram),
    Ttnn(OnTtnn),
}

impl Runner {
    /// The error that the block formats of a program on tiles account for.
    fn format_tolerance(&self) -> Option<f64> {
        let Self::Tiles(tiled) = self else { return None };
        Some(tiled.format_tolerance()).filter(|it| *it > 0.0)
    }

    /// Runs any other program in the same way.
    fn target(&mut self) -> Box<Target<'_>> {
        match self {
            Self::Formulas(..) => Box::new(run::on_simulator),
            Self::Tiles(_) => Box::new(run::on_tiles),
            Self::Ttnn(chip) => Box::new(|program, _, inputs| chip.results_of(program, &inputs)),
        }
    }
}

/// The names of a run's `count` outputs, the last of which are the arguments that it has `changed`.
pub fn output_names(count: usize, changed: &[usize]) -> Vec<String> {
    let results = (0..count - changed.len()).map(|index| format!("result{index}"));
    results.chain(changed.iter().map(|index| format!("arg{index}"))).collect()
}

/// Refuses a 64-bit input that the device's 32 bits do not hold.
fn check_held(program: &Program, inputs: &[MeshTensor]) -> Result<()> {
    for (index, (ty, input)) in program.argument_types()?.into_iter().zip(inputs).enumerate() {
        for shard in input.shards().iter().filter(|it| it.dtype().bits() > ty.dtype().bits()) {
            let (held, dtype) = (shard.cast(ty.dtype())?, ty.dtype());
            let is_kept = match dtype.is_float() {
                true => Summary::of(&held).not_finite == Summary::of(shard).not_finite,
                false => sim::Differences::between(&held, shard).is_empty(),
            };
            ensure!(
                is_kept,
                "arg{index} has values that do not fit in {dtype}, in which the device holds it"
            );
        }
    }
    Ok(())
}

fn show(bar: &indicatif::ProgressBar, step: &Step) -> Result<()> {
    bar.set_position(step.index as u64 + 1);
    bar.set_message(step.op.name.to_string());
    Ok(())
}

fn on_tiles(program: &TileProgram, inputs: Vec<MeshTensor>) -> Result<Vec<MeshTensor>> {
    let others = program.ops_without_tile_path().into_iter();
    let others = ir::join(others.map(|(name, count)| format!("{name} ({count})")), ", ");
    let others = if others.is_empty() { "none" } else { &others };
    crate::note(format_args!(
        "kernels: {}; ops without a tile path: {others}",
        program.kernel_count()
    ));
    let bar = progress::bar("tiles", program.host().operations().len());
    program.run(catalogue(), inputs, &mut |step| {
        bar.set_position(step.index as u64 + 1);
        Ok(())
    })
}

/// The results of the last of `calls` calls.
fn with_progress(
    program: &Program,
    engine: Engine,
    inputs: Vec<MeshTensor>,
    calls: u32,
    library: Option<&Library>,
    timing: bool,
) -> Result<Vec<MeshTensor>> {
    let label = if engine == Engine::Golden { "golden" } else { "simulator" };
    let bar = progress::bar(label, program.operations().len());
    let mut show = |step: &Step| show(&bar, step);
    if calls == 1 && library.is_none() {
        return timed(timing, &bar, || run::run(program, catalogue(), engine, inputs, &mut show));
    }
    let native = library.map(|library| {
        |function: &ir::Operation, inputs: &[MeshTensor]| library.call(program, function, inputs)
    });
    let mut session = Session::new(program, catalogue(), engine);
    if let Some(native) = &native {
        session = session.with_native(native);
    }
    for _ in 1..calls {
        timed(timing, &bar, || session.call(inputs.clone(), &mut show))?;
    }
    let results = timed(timing, &bar, || session.call(inputs, &mut show))?;
    drop(bar);
    crate::note(format_args!(
        "calls: {calls}; runs of const-eval functions: {}",
        session.const_eval_runs()
    ));
    Ok(results)
}

fn timed<T>(timing: bool, bar: &indicatif::ProgressBar, call: impl FnOnce() -> T) -> T {
    let (start, outcome) = (std::time::Instant::now(), call());
    if timing {
        bar.suspend(|| crate::note(format_args!("call: {:.4} s", start.elapsed().as_secs_f64())));
    }
    outcome
}
