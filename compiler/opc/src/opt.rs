use crate::failure::{Failure, Outcome, name_of};
use crate::files::{self, MAX_MODULE_BYTES};
use crate::source::{DeviceOptions, as_text, parse_mesh, parse_module};
use crate::{catalogue, registry};
use backend::passes::{self, ConstEval, PIPELINE_ALIAS, PIPELINE_NAME};
use backend::{Catalogue, Mesh, tiles};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use dialect::Invocation;
use dialect::cli::{self, Dumps};
use ir::{Module, Pass, PrintOptions};
use std::ffi::OsString;
use std::path::PathBuf;

const PIPELINE_OPTIONS: &str = "mesh-shape, enable-const-eval, enable-cpu-hoisted-const-eval";

/// Parse, verify, run passes in the order given, and print
#[derive(Args)]
#[command(after_help = "\
Examples:
  opc opt model.mlir
  opc opt model.mlir --convert-ttir-to-ttnn --ttnn-layout
  opc opt tests.mlir --split-input-file --ttir-to-ttnn-runtime-pipeline | FileCheck tests.mlir")]
pub struct Opt {
    /// MLIR text or a flatbuffer; `-` reads stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the module
    #[arg(short, long, default_value = "-", value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    device: DeviceOptions,
    /// Treat each part between `// -----` lines as a file of its own
    #[arg(long)]
    split_input_file: bool,
    /// Print every op in the generic syntax
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long)]
    mlir_print_debuginfo: bool,
    #[command(flatten)]
    dumps: Dumps,
    /// As in mlir-opt; other dialects pass through even without it
    #[arg(long)]
    allow_unregistered_dialect: bool,
    #[command(flatten)]
    passes: Passes,
}

impl Opt {
    pub fn run(self) -> Outcome {
        let names: Vec<_> = self.passes.in_order.iter().map(Step::name).collect();
        if let Err(message) = self.dumps.check(&names) {
            clap::Error::raw(clap::error::ErrorKind::ValueValidation, message + "\n").exit();
        }
        files::ensure_distinct([&self.file], [&self.output])?;
        let message = |error: ir::Error| error.in_file(&name_of(&self.file));
        let modules = self.modules().map_err(|error| Failure::Message(message(error)))?;
        let (mut parts, mut errors) = (Vec::new(), Vec::new());
        for module in modules {
            match module.and_then(|module| self.transform(module)) {
                Ok(text) => parts.push(text),
                Err(error) => errors.push(message(error)),
            }
        }
        let text = parts.into_iter().reduce(|all, part| all + "\n// -----\n" + &part);
        let text = text.unwrap_or_default();
        if errors.is_empty() {
            return files::write(&self.output, text);
        }
        if files::is_standard(&self.output) {
            // The errors matter more than a reader that has gone.
            let _ = files::print(text);
        }
        Err(Failure::Message(errors.join("\n")))
    }

    fn modules(&self) -> ir::Result<Vec<ir::Result<Module>>> {
        let bytes = files::read(&self.file, MAX_MODULE_BYTES)?;
        Ok(match self.split_input_file {
            true => ir::split_input_with(as_text(&bytes)?, registry().syntax()),
            false if registry().is_empty() || backend::flatbuffer::is_flatbuffer(&bytes) => {
                vec![parse_module(&bytes)]
            }
            false => vec![ir::parse_with(as_text(&bytes)?, registry().syntax())],
        })
    }

    fn transform(&self, module: Module) -> ir::Result<String> {
        let mut module = registry().verified(module)?;
        let options = PrintOptions {
            generic: self.mlir_print_op_generic,
            locations: self.mlir_print_debuginfo,
        };
        DeviceOptions { mesh: self.device.mesh.or(self.passes.mesh), ..self.device }
            .verify(&mut module)?;
        for step in &self.passes.in_order {
            self.dumps.before(step.name(), || registry().print(&module, options));
            match step {
                Step::Own(pass) => {
                    passes::run(&mut module, &[pass], catalogue(), &mut |_, module| {
                        self.dumps.after(pass.name, || registry().print(module, options));
                    })?
                }
                Step::Declared(invocation) => {
                    module = registry().run(module, invocation)?;
                    self.dumps.after(step.name(), || registry().print(&module, options));
                    let after =
                        |error: ir::Error| error.context(format!("after --{}", step.name()));
                    backend::verify(&module, catalogue()).map_err(after)?;
                }
            }
        }
        let text = registry().print(&module, options);
        if !self.split_input_file {
            // The process is about to end, and freeing op by op would take a tenth of its time.
            std::mem::forget(module);
        }
        Ok(text)
    }
}

enum Step {
    Own(&'static Pass<Catalogue>),
    Declared(Invocation),
}

impl Step {
    fn name(&self) -> &str {
        match self {
            Self::Own(pass) => pass.name,
            Self::Declared(invocation) => &invocation.pass,
        }
    }
}

/// A flag for each pass, and one for the pipeline.
struct Passes {
    in_order: Vec<Step>,
    mesh: Option<Mesh>,
}

#[derive(Clone, Copy, Default)]
struct PipelineOptions {
    mesh: Option<Mesh>,
    const_eval: ConstEval,
}

fn pipeline_options(text: &str) -> Result<PipelineOptions, String> {
    let (mut mesh, mut enabled, mut on_cpu) = (None, None, false);
    for option in text.split_whitespace() {
        let flag =
            |value: &str| value.parse().map_err(|_| format!("`{option}` needs true or false"));
        match option.split_once('=').unwrap_or((option, "true")) {
            ("mesh-shape", value) => mesh = Some(parse_mesh(value)?),
            ("enable-const-eval", value) => enabled = Some(flag(value)?),
            ("enable-cpu-hoisted-const-eval", value) => on_cpu = flag(value)?,
            _ => return Err(format!("`{option}` is not one of {PIPELINE_OPTIONS}")),
        }
    }
    let const_eval = match (enabled, on_cpu) {
        (Some(false), _) => ConstEval::Off,
        (_, true) => ConstEval::Cpu,
        (Some(true), false) => ConstEval::Device,
        (None, false) => ConstEval::default(),
    };
    Ok(PipelineOptions { mesh, const_eval })
}

impl Args for Passes {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str| {
            let flag = Arg::new(name).long(name).action(ArgAction::Append);
            flag.default_missing_value("").help_heading("Passes")
        };
        let pipeline = flag(PIPELINE_NAME)
            .visible_alias(PIPELINE_ALIAS)
            .num_args(0..=1)
            .require_equals(true)
            .value_name("OPTIONS")
            .value_parser(pipeline_options)
            .help(format!("All the way from TTIR to TTNN; options: {PIPELINE_OPTIONS}"));
        let passes = single_passes().map(|pass| flag(pass.name).num_args(0).help(pass.summary));
        command.args(passes).arg(pipeline).args(cli::pass_flags(registry()))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

fn single_passes() -> impl Iterator<Item = &'static Pass<Catalogue>> {
    [passes::LEGALIZE_COMPOSITES, passes::TO_LINALG, tiles::TO_D2M, tiles::TO_TTKERNEL]
        .into_iter()
        .chain(passes::LOWERING.iter().copied())
}

impl FromArgMatches for Passes {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let positions = |name| matches.indices_of(name).into_iter().flatten();
        let pipelines = || matches.get_many::<PipelineOptions>(PIPELINE_NAME).into_iter().flatten();
        let passes = pipelines().map(|options| passes::pipeline(options.const_eval));
        let mut given: Vec<_> = positions(PIPELINE_NAME).zip(passes).collect();
        for pass in single_passes() {
            given.extend(positions(pass.name).map(|at| (at, vec![pass])));
        }
        let own = given
            .into_iter()
            .flat_map(|(at, passes)| passes.into_iter().map(move |it| (at, Step::Own(it))));
        let declared = cli::invocations(registry(), matches).into_iter();
        let mut given: Vec<_> =
            own.chain(declared.map(|(at, it)| (at, Step::Declared(it)))).collect();
        given.sort_by_key(|&(position, _)| position);
        Ok(Self {
            in_order: given.into_iter().map(|(_, step)| step).collect(),
            mesh: pipelines().filter_map(|options| options.mesh).next_back(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|passes| *self = passes)
    }
}

/// mlir-opt takes its long flags with one dash too, and lit tests often spell them so.
pub fn with_long_flags(
    arguments: impl Iterator<Item = OsString>,
) -> impl Iterator<Item = OsString> {
    let command = Opt::augment_args(Command::new("opt"));
    arguments.map(move |argument| {
        let name = argument.to_str().and_then(|text| text.strip_prefix('-')?.split('=').next());
        let mut flags = command.get_arguments().flat_map(cli::long_flags);
        match name.is_some_and(|name| name.contains('-') && flags.any(|flag| flag == name)) {
            true => format!("-{}", argument.display()).into(),
            false => argument,
        }
    })
}
