use crate::failure::{Failure, InFile, Outcome};
use crate::native::Library;
use crate::source::{self, ConstEvalOption, Source};
use crate::tensors::{Destination, read_inputs};
use crate::{files, progress};
use backend::inputs::seeded_inputs;
use backend::run::{
    self, Engine, MeshTensor, Runner, Session, Step, TileProgram, agreements, first_divergence,
};
use backend::{Program, tiles};
use generated::CATALOGUE;
use ir::{Error, Result, ensure, error};
use sim::{Agreement, Summary};
use std::path::{Path, PathBuf};

/// Run TTIR, TTNN or a flatbuffer, and compare the simulator's results with the golden's
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  opc run model.mlir
  opc run model.mlir --on golden --inputs in.safetensors --outputs out.safetensors
  opc run model.opsm --golden model.mlir
  opc run model.opsm --inputs x.npy --inputs weight.npy --outputs y.npy")]
pub struct Run {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    lowering: ConstEvalOption,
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
    /// The relative error allowed [default: 2e-2 with 16-bit floats, else 1e-4; 0 for integers]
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
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum On {
    /// Each op's formula, as the module stands
    Golden,
    /// The simulated device, after lowering
    Sim,
    /// Compute kernels on simulated cores, and the simulated device for the other ops
    Tiles,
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
        let module = self.source.load()?;
        let program = source::program(&module, self.func.as_deref()).in_file(file)?;
        let tiled = (self.on == On::Tiles).then(|| self.tiled(&program, &module));
        let tiled = tiled.transpose().in_file(file)?;
        drop(module);
        let golden = self.golden_of(&program)?;
        let (typed, typed_file) = golden.as_ref().map_or((&program, &**file), |(p, f)| (p, *f));
        let result_types = typed.result_types().in_file(typed_file)?;
        let outputs = Destination::new(&self.outputs, "result", result_types.len())?;
        let (engine, runnable) = match self.on {
            On::Golden | On::Tiles => (Engine::Golden, program.clone()),
            On::Sim => (
                Engine::Simulator,
                source::on_device(&program, self.lowering.const_eval).in_file(file)?,
            ),
        };

        let library = self.load_cpu_library.as_ref().map(|path| Library::load(path).in_file(path));
        let library = library.transpose()?;
        let mut inputs = self.inputs(typed, typed_file)?;
        let given = if golden.is_some() { inputs.clone() } else { std::mem::take(&mut inputs) };
        let results = match &tiled {
            Some(tiled) => on_tiles(tiled, given),
            None => {
                with_progress(&runnable, engine, given, self.calls, library.as_ref(), self.timing)
            }
        };
        let results = results.in_file(file)?;
        let results = results.iter().zip(&result_types).map(|(result, ty)| result.cast(ty.dtype()));
        let results = results.collect::<Result<Vec<_>>>().in_file(file)?;
        outputs.write(&results, &program)?;

        let Some((golden, golden_file)) = &golden else { return self.report(&results, &[]) };
        let expected = with_progress(golden, Engine::Golden, inputs.clone(), 1, None, false)
            .in_file(golden_file)?;
        let agreements = agreements(&results, &expected).in_file(file)?;
        let reported = self.report(&results, &agreements);
        let (least, runner): (_, Runner) = match &tiled {
            Some(tiled) => (tiled.format_tolerance(), run::on_tiles),
            None => (0.0, run::on_simulator),
        };
        let tolerance =
            self.tolerance.unwrap_or_else(|| run::tolerance(golden, &runnable).max(least));
        check_agreements(golden, inputs, &agreements, tolerance, runner).in_file(golden_file)?;
        reported
    }

    fn tiled(&self, program: &Program, module: &ir::Module) -> Result<TileProgram> {
        let is_plain = self.calls == 1 && self.load_cpu_library.is_none() && !self.timing;
        ensure!(is_plain, "--on tiles takes neither --calls, --timing nor --load-cpu-library");
        TileProgram::new(program, module, &CATALOGUE)
    }

    /// The program whose golden the results are compared with, and its file.
    fn golden_of(&self, program: &Program) -> Outcome<Option<(Program, &Path)>> {
        let Some(path) = &self.golden else {
            let is_ttir = !program.is_lowered() && !tiles::is_tiled(program.module());
            let is_own = self.on != On::Golden && !self.no_golden && is_ttir;
            return Ok(is_own.then(|| (program.clone(), &*self.source.file)));
        };
        let module = self.source.mesh.load(path)?;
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
            [] => seeded_inputs(program, &CATALOGUE, self.seed).in_file(file)?,
            paths => read_inputs(paths, &types, program.mesh())?,
        };
        saved.write(&inputs, program).map(|()| inputs)
    }

    fn report(&self, results: &[MeshTensor], agreements: &[Agreement]) -> Outcome {
        let mut text = String::new();
        for (index, result) in results.iter().enumerate() {
            let tensor = result.on_chip(0);
            let ty = ir::TensorType::new(tensor.shape().to_vec(), tensor.dtype());
            let agreement = agreements.get(index).map(|a| format!("{a}; ")).unwrap_or_default();
            let (ty, summary) = (ty.shape_and_element(), Summary::of(tensor));
            text += &format!("result{index} {ty}: {agreement}{summary}\n");
        }
        if self.outputs.iter().chain(&self.save_inputs).any(|path| files::is_standard(path)) {
            crate::note(text.trim_end());
            return Ok(());
        }
        files::print(text)
    }
}

/// The results of the last of `calls` calls.
fn on_tiles(program: &TileProgram, inputs: Vec<MeshTensor>) -> Result<Vec<MeshTensor>> {
    let others = program.ops_without_tile_path().into_iter();
    let others = ir::join(others.map(|(name, count)| format!("{name} ({count})")), ", ");
    let others = if others.is_empty() { "none" } else { &others };
    crate::note(format_args!(
        "kernels: {}; ops without a tile path: {others}",
        program.kernel_count()
    ));
    let bar = progress::bar("tiles", program.host().operations().len());
    program.run(&CATALOGUE, inputs, &mut |step| {
        bar.set_position(step.index as u64 + 1);
        Ok(())
    })
}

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
    let mut show = |step: &Step| {
        bar.set_position(step.index as u64 + 1);
        bar.set_message(step.op.name.to_string());
        Ok(())
    };
    if calls == 1 && library.is_none() {
        return timed(timing, &bar, || run::run(program, &CATALOGUE, engine, inputs, &mut show));
    }
    let native = library.map(|library| {
        |function: &ir::Operation, inputs: &[MeshTensor]| library.call(program, function, inputs)
    });
    let mut session = Session::new(program, &CATALOGUE, engine);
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

/// Fails, at the first op that diverges, unless every result agrees with its golden.
pub fn check_agreements(
    golden: &Program,
    inputs: Vec<MeshTensor>,
    agreements: &[Agreement],
    tolerance: f64,
    runner: Runner,
) -> Result<()> {
    let Some(index) = agreements.iter().position(|a| !a.is_within(tolerance)) else {
        return Ok(());
    };
    let verdict = format!(
        "result{index} disagrees with the golden ({}; tolerance {tolerance:e})",
        agreements[index]
    );
    ensure!(!golden.is_lowered(), "{verdict}");
    let Some(found) = first_divergence(golden, &CATALOGUE, inputs, tolerance, runner)? else {
        return Err(error!("{verdict}, although each op alone agrees exactly"));
    };
    let (name, agreement) = (&found.op.name, found.agreement);
    let cause = match found.fails_alone {
        true => format!("'{name}' is the first op that diverges ({agreement})"),
        false => format!("no op diverges alone, and '{name}' adds the most error ({agreement})"),
    };
    Err(Error::new(format!("{verdict}: {cause}")).at(found.op.location.position))
}
