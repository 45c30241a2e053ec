use crate::catalogue;
use crate::failure::{Failure, Outcome};
use crate::run::{limit_memory, not_negative, output_names};
use crate::source::{self, DeviceOptions, LoweringOptions};
use crate::{files, progress};
use backend::inputs::seeded_inputs;
use backend::run::{Engine, on_simulator, run};
use backend::verdict::Golden;
use backend::{Program, emit, passes, round_trip};
use ir::{Module, Result};
use sim::{Agreement, Summary};
use std::path::{Path, PathBuf};
use std::time::Instant;

/// Take every module in a folder through the compiler, and print a table of verdicts
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  opc survey tests/
  opc survey models/ --simulate --python scripts/

A module stops at its first failure, whose cause ends its row.")]
pub struct Survey {
    /// Folders to search for .mlir files, or such files
    #[arg(required = true, value_name = "DIR")]
    paths: Vec<PathBuf>,
    /// Run each public function from its flatbuffer, and compare it with its golden
    #[arg(long)]
    simulate: bool,
    /// Write each module's Python into this folder
    #[arg(long, value_name = "DIR")]
    python: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    lowering: LoweringOptions,
    /// The most that one module's tensors may take together
    #[arg(long, value_name = "GIB", default_value_t = 8.0, value_parser = not_negative)]
    memory_limit: f64,
    /// The most arithmetic, in billions of operations, that a simulated function may take
    #[arg(long, value_name = "GIGAOPS", default_value_t = 2000.0, value_parser = not_negative)]
    work_limit: f64,
}

/// How far one module got.
#[derive(Default)]
struct Verdict {
    passed: usize,
    script: Option<String>,
    remark: String,
}

impl Verdict {
    fn stage<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.passed += usize::from(outcome.is_ok());
        outcome
    }
}

impl Survey {
    pub fn run(self) -> Outcome {
        limit_memory(self.memory_limit);
        let modules = self.modules()?;
        let scripts: Vec<_> = modules.iter().filter_map(|(_, name)| self.script(name)).collect();
        files::ensure_distinct(modules.iter().map(|(path, _)| path), &scripts)?;
        let mut stages = vec!["parse", "verify", "round-trip", "lower", "flatbuffer"];
        stages.extend(self.python.as_ref().map(|_| "python"));
        stages.extend(self.simulate.then_some("simulate"));
        let total = format!("passed, of {}", modules.len());
        let names = modules.iter().map(|(_, name)| name.as_os_str().len());
        let width = names.fold(total.len(), usize::max);
        let row = |name: &str, cell: &dyn Fn(usize) -> String, rest: &str| {
            let cells = stages
                .iter()
                .enumerate()
                .map(|(at, stage)| format!("{:1$}", cell(at), stage.len()));
            format!("{}\n", format!("{name:width$}  {}  {rest}", ir::join(cells, "  ")).trim_end())
        };

        files::print(row("module", &|at| stages[at].into(), "seconds"))?;
        let bar = progress::bar("survey", modules.len());
        let mut passed = vec![0; stages.len()];
        for (path, name) in &modules {
            bar.set_message(name.display().to_string());
            let (start, mut verdict) = (Instant::now(), Verdict::default());
            let remark = match self.examine(path, &mut verdict) {
                Ok(()) => verdict.remark,
                Err(error) => error.to_string().replace('\n', " "),
            };
            self.write_script(name, verdict.script)?;
            passed.iter_mut().take(verdict.passed).for_each(|count| *count += 1);
            let cell = |at: usize| {
                ["ok", "FAIL", "-"][(at.cmp(&verdict.passed) as isize + 1) as usize].into()
            };
            let rest = format!("{:7.2}  {remark}", start.elapsed().as_secs_f64());
            bar.suspend(|| files::print(row(&name.display().to_string(), &cell, &rest)))?;
            bar.inc(1);
        }
        drop(bar);
        files::print(row(&total, &|at| passed[at].to_string(), ""))?;
        match modules.len() - passed[stages.len() - 1] {
            0 => Ok(()),
            failed => Err(Failure::Message(format!(
                "error: {failed} of {} modules failed",
                modules.len()
            ))),
        }
    }

    /// Each module's path, and its name in the table.
    fn modules(&self) -> Outcome<Vec<(PathBuf, PathBuf)>> {
        let mut modules = Vec::new();
        for root in &self.paths {
            // With several roots, a name keeps its root's own, which tells them apart.
            let keeps_root = self.paths.len() > 1 || root.is_file();
            let base = root.parent().filter(|_| keeps_root).unwrap_or(root);
            let count = modules.len();
            for entry in walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name() {
                let path = match entry {
                    Ok(entry) => entry.into_path(),
                    // A link to nowhere fails in its own row, if it is named like a module.
                    Err(cause) => match cause.path().filter(|it| it.is_symlink() && !it.exists()) {
                        Some(link) => link.to_owned(),
                        None => return Err(Failure::new(root, cause)),
                    },
                };
                if files::has_extension(&path, "mlir") && !path.is_dir() {
                    modules
                        .push((path.clone(), path.strip_prefix(base).unwrap_or(&path).to_owned()));
                }
            }
            if modules.len() == count {
                return Err(Failure::new(root, "there is no .mlir file here"));
            }
        }
        Ok(modules)
    }

    fn examine(&self, path: &Path, verdict: &mut Verdict) -> Result<()> {
        let mut module = verdict.stage(source::read_module(path))?;
        verdict.stage(source::verify(self.device, &mut module))?;
        verdict.stage(round_trip::through_text(&module))?;
        let mut lowered = module.clone();
        verdict.stage(passes::lower_with(&mut lowered, catalogue(), self.lowering))?;
        let loaded = verdict.stage(round_trip::through_flatbuffer(&lowered, catalogue()))?;
        if self.python.is_some() {
            verdict.script = Some(verdict.stage(emit::python(&lowered, catalogue()))?);
        }
        if self.simulate {
            verdict.remark = verdict.stage(simulate(&mut module, &loaded, self.work_limit))?;
        }
        Ok(())
    }

    /// Where the Python of the module with this name goes.
    fn script(&self, name: &Path) -> Option<PathBuf> {
        let inside =
            name.components().filter(|part| matches!(part, std::path::Component::Normal(_)));
        Some(self.python.as_ref()?.join(inside.collect::<PathBuf>()).with_extension("py"))
    }

    fn write_script(&self, name: &Path, script: Option<String>) -> Outcome {
        let (Some(path), Some(script)) = (self.script(name), script) else { return Ok(()) };
        path.parent().map_or(Ok(()), files::create_folder)?;
        crate::compile::write_script(&path, script.as_bytes())
    }
}

/// The worst agreement of any result of any public function, and how many values it leaves out.
fn simulate(module: &mut Module, loaded: &Module, work_limit: f64) -> Result<String> {
    backend::settle_mesh(module, catalogue())?;
    let (mut worst, mut not_finite) = (Agreement::EXACT, 0);
    for golden in Program::all(module) {
        let golden = golden?;
        let work = backend::operation_count(&golden, catalogue())? / 1e9;
        if work > work_limit {
            let cause = ir::error!(
                "takes {work:.0} billion operations, past the work limit of {work_limit}"
            );
            return Err(golden.function().blame(cause));
        }
        let (golden, changed) = golden.with_changed_arguments_returned(catalogue())?;
        let lowered = source::program(loaded, Some(golden.function().symbol()))?;
        let lowered = lowered.with_arguments_returned(&changed)?;
        let inputs = seeded_inputs(&golden, catalogue(), 0)?;
        let golden = Golden::new(&golden, catalogue(), inputs.clone(), &mut |_| Ok(()))?;
        let actual = run(&lowered, catalogue(), Engine::Simulator, inputs, &mut |_| Ok(()))?;
        let verdicts = golden.judge(&actual)?;
        golden.check(&verdicts, &output_names(actual.len(), &changed), &mut on_simulator)?;
        worst = verdicts.iter().map(|it| it.agreement).fold(worst, Agreement::worse);
        let summaries = golden.results.iter().map(|result| Summary::of(result.on_chip(0)));
        not_finite += summaries.map(|it| it.not_finite).sum::<usize>();
    }
    Ok(match not_finite {
        0 => worst.to_string(),
        _ => format!("{worst}; {not_finite} values are infinite or NaN in both"),
    })
}
