//! `opt`: one command line for `opc opt`, `opsmith try FILE`, and a workspace that has only dialects.

use crate::files::{self, is_standard};
use crate::{Invocation, PassDef, Registry, Work, expectations};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use ir::{Module, PrintOptions, Result, join};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EVERY_PASS: &str = "all";
const YIELDING: [&str; 3] = ["debug", "debug-only", "verify-diagnostics"];
const PIPELINE: &str = "pass-pipeline";

/// What a program adds to `opt`.
pub trait Frontend {
    /// The module in `bytes`, if they are in a binary format of its own.
    fn read_binary(&self, _bytes: &[u8]) -> Option<Result<Module>> {
        None
    }

    /// Comes before the module is verified.
    fn prepare(&self, _module: &mut Module, _passes: &[Invocation]) -> Result<()> {
        Ok(())
    }
}

impl Frontend for () {}

fn pass_flag(pass: &PassDef) -> Arg {
    let options = pass.options.iter().map(|option| {
        let default = option.default.iter().map(|value| option.kind.text(value, false));
        format!(" [{}={}]", option.flag(), join(default, ""))
    });
    let help = format!("{}{}", pass.summary.trim_end_matches('.'), join(options, ""));
    let flag = Arg::new(pass.name.clone()).long(pass.name.clone()).action(ArgAction::Append);
    let flag = flag.default_missing_value("").help(help).help_heading("Passes");
    match pass.work {
        Work::Native(_) if pass.options.is_empty() => flag.num_args(0),
        _ => flag.num_args(0..=1).require_equals(true).value_name("OPTIONS"),
    }
}

/// The passes that were given, in their order on the command line.
fn invocations(registry: &Registry, matches: &ArgMatches) -> Result<Vec<Invocation>> {
    let occurrences = |flag: &str| {
        let positions = matches.indices_of(flag).into_iter().flatten();
        positions.zip(matches.get_many::<String>(flag).into_iter().flatten())
    };
    let mut given = Vec::new();
    for (position, text) in occurrences(PIPELINE) {
        given.push((
            position,
            registry.parse_pipeline(text).map_err(|it| it.context("--pass-pipeline"))?,
        ));
    }
    for pass in registry.passes() {
        for (position, options) in occurrences(&pass.name) {
            given.push((position, registry.expanded(pass.with_options(options)?)?));
        }
    }
    given.sort_by_key(|&(position, _)| position);
    Ok(given.into_iter().flat_map(|(_, passes)| passes).collect())
}

#[derive(Args)]
struct Dumps {
    /// Print the module to stderr before these passes, or before each
    #[arg(long, aliases = ["mlir-print-ir-before", "mlir-print-ir-before-all"], value_name = "PASSES")]
    #[arg(num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    #[arg(default_missing_value = EVERY_PASS)]
    print_ir_before: Vec<String>,
    /// Print the module to stderr after these passes, or after each
    #[arg(long, aliases = ["mlir-print-ir-after", "mlir-print-ir-after-all"], value_name = "PASSES")]
    #[arg(num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    #[arg(default_missing_value = EVERY_PASS)]
    print_ir_after: Vec<String>,
}

impl Dumps {
    /// Refuses the name of a pass that is not among those that will run.
    fn check(&self, passes: &[&str]) -> Result<(), String> {
        let mut named = self.print_ir_before.iter().chain(&self.print_ir_after);
        match named.find(|name| *name != EVERY_PASS && !passes.contains(&name.as_str())) {
            Some(name) => Err(format!("cannot print the IR around `{name}`: no such pass runs")),
            None => Ok(()),
        }
    }

    fn before(&self, pass: &str, text: impl FnOnce() -> String) {
        dump(&self.print_ir_before, "Before", pass, text);
    }

    fn after(&self, pass: &str, text: impl FnOnce() -> String) {
        dump(&self.print_ir_after, "After", pass, text);
    }
}

fn dump(wanted: &[String], when: &str, pass: &str, text: impl FnOnce() -> String) {
    if wanted.iter().any(|name| name == pass || name == EVERY_PASS) {
        note(format_args!("// -----// IR Dump {when} {pass} //----- //\n{}", text()));
    }
}

/// If stderr is closed, there is nobody left to tell.
pub(crate) fn note(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

#[derive(Args)]
struct Opt {
    /// The module; `-` reads stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the module
    #[arg(short, long, default_value = "-", value_name = "OUT")]
    output: PathBuf,
    /// Treat each part between `// -----` lines as a file of its own
    #[arg(long)]
    split_input_file: bool,
    /// Succeed only if the errors are those that the file's `expected-error` comments name
    #[arg(long)]
    verify_diagnostics: bool,
    /// Print every op in the generic syntax
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Only parse, and print in the generic syntax
    #[arg(long)]
    no_verify: bool,
    /// Print layouts where they are used, with no aliases
    #[arg(long)]
    mlir_print_local_scope: bool,
    /// Log each rewrite to stderr
    #[arg(long = "debug", id = "log_rewrites")]
    debug: bool,
    /// Log the rewrites of these passes only
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    debug_only: Vec<String>,
    /// Taken for mlir-opt's sake: printing never verifies here
    #[arg(long)]
    mlir_print_assume_verified: bool,
    /// Taken for mlir-opt's sake: passes always run on one thread here
    #[arg(long)]
    mlir_disable_threading: bool,
    /// Let the ops of unknown dialects pass through
    #[arg(long)]
    allow_unregistered_dialect: bool,
    #[command(flatten)]
    dumps: Dumps,
}

/// Whether a pass of this name would clash with another flag.
pub fn is_taken(flag: &str) -> bool {
    let command = Opt::augment_args(Command::new("opt"));
    let mut flags = command.get_arguments().filter_map(Arg::get_long);
    // A pass of one of these names takes the flag's place.
    flags.any(|it| it == flag && !YIELDING.contains(&flag))
        || flag.starts_with("mlir-")
        || ["help", "version", "file", "mesh", "arch", PIPELINE, EVERY_PASS].contains(&flag)
}

impl Opt {
    fn transform(
        &self,
        registry: &Registry,
        frontend: &dyn Frontend,
        mut module: Module,
        passes: &[Invocation],
    ) -> Result<String> {
        let generic = self.mlir_print_op_generic || self.no_verify;
        let options = PrintOptions {
            generic,
            locations: self.mlir_print_debuginfo,
            local_scope: self.mlir_print_local_scope,
        };
        if !self.no_verify {
            if !self.allow_unregistered_dialect {
                registry.ensure_registered(&module)?;
            }
            frontend.prepare(&mut module, passes)?;
            module = registry.verified(module)?;
        }
        for invocation in passes {
            self.dumps.before(&invocation.pass, || registry.print(&module, options));
            module = registry.run(module, invocation)?;
            self.dumps.after(&invocation.pass, || registry.print(&module, options));
        }
        let text = registry.print(&module, options);
        if !self.split_input_file {
            // The process is about to end, and freeing op by op would take a tenth of its time.
            std::mem::forget(module);
        }
        Ok(text)
    }

    fn modules(
        &self,
        registry: &Registry,
        frontend: &dyn Frontend,
        bytes: &[u8],
    ) -> Result<Vec<Result<Module>>> {
        Ok(match frontend.read_binary(bytes) {
            Some(module) => vec![module],
            None if self.split_input_file => {
                ir::split_input_with(files::as_text(bytes)?, registry.syntax())
            }
            None => vec![ir::parse_with(files::as_text(bytes)?, registry.syntax())],
        })
    }

    fn run(
        &self,
        registry: &Registry,
        frontend: &dyn Frontend,
        passes: &[Invocation],
    ) -> Result<(), String> {
        let name = if is_standard(&self.file) { Path::new("<stdin>") } else { &self.file };
        let message = |error: ir::Error| error.in_file(&name.to_string_lossy());
        files::ensure_distinct([&self.file], [&self.output])
            .map_err(|(path, cause)| format!("{}: error: {cause}", path.display()))?;
        let (mut parts, mut errors) = (Vec::new(), Vec::new());
        let bytes = files::read(&self.file, files::MAX_MODULE_BYTES).map_err(message)?;
        let modules = self.modules(registry, frontend, &bytes).map_err(message)?;
        // Otherwise the input is freed before the passes run.
        let annotated = self.verify_diagnostics.then_some(bytes);
        for module in modules {
            match module.and_then(|module| self.transform(registry, frontend, module, passes)) {
                Ok(text) => parts.push(text),
                Err(error) => {
                    parts.push(String::new());
                    errors.extend(error.into_each());
                }
            }
        }
        if let Some(bytes) = annotated {
            errors = expectations::unmet(files::as_text(&bytes).map_err(message)?, errors);
        }
        let mut errors = Vec::from_iter(errors.into_iter().map(message));
        if errors.is_empty() {
            registry.take_missed().iter().for_each(|it| {
                note(format_args!("note: not checked: {it}, which only `opc opt` runs"))
            });
        }
        let text = parts.into_iter().reduce(|all, part| all + "\n// -----\n" + &part);
        if (errors.is_empty() || is_standard(&self.output))
            && let Err(cause) = files::write(&self.output, text.unwrap_or_default().as_bytes())
            && cause.kind() != io::ErrorKind::BrokenPipe
        {
            errors
                .push(format!("{}: error: cannot write the file: {cause}", self.output.display()));
        }
        if errors.is_empty() { Ok(()) } else { Err(errors.join("\n")) }
    }
}

/// `opt`, with a flag for each pass, as the command called `name`.
pub fn command(registry: &Registry, name: &'static str) -> Command {
    let pipeline = Arg::new(PIPELINE).long(PIPELINE).action(ArgAction::Append).value_name("PASSES");
    let examples = format!(
        "Examples:
  {name} input.mlir --canonicalize --cse
  {name} input.mlir --pass-pipeline='builtin.module(func.func(canonicalize, cse))'
  {name} tests.mlir --split-input-file --canonicalize | FileCheck tests.mlir"
    );
    let yielded = |flag: Arg| match flag.get_long().filter(|it| registry.pass(it).is_some()) {
        Some(name) => {
            let name = format!("mlir-{name}");
            flag.long(name)
        }
        None => flag,
    };
    Opt::augment_args(Command::new("opt"))
        .mut_args(yielded)
        .args(registry.passes().map(pass_flag))
        .arg(pipeline.help("Run passes as mlir-opt's flag gives them").help_heading("Passes"))
        .bin_name(name)
        .about("Parse, verify, run passes in the order given, and print")
        .after_help(examples)
}

/// `matches` are those of `command`. Bad usage ends the process.
pub fn run(
    registry: &Registry,
    frontend: &dyn Frontend,
    mut command: Command,
    matches: &ArgMatches,
) -> ExitCode {
    let opt = Opt::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    let passes = invocations(registry, matches).map_err(|it| it.message).and_then(|passes| {
        opt.dumps.check(&passes.iter().map(|it| &*it.pass).collect::<Vec<_>>())?;
        match opt.no_verify && !passes.is_empty() {
            true => Err("a pass needs a module that has been verified".to_owned()),
            false => Ok(passes),
        }
    });
    let passes =
        passes.unwrap_or_else(|message| command.error(ErrorKind::ValueValidation, message).exit());
    if opt.debug || !opt.debug_only.is_empty() {
        registry.traced.get_or_init(|| opt.debug_only.clone());
    }
    opt.run(registry, frontend, &passes)
        .map_err(note)
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// mlir-opt takes its long flags with one dash too, and lit tests often spell them so.
pub fn with_long_flags(
    command: &Command,
    arguments: impl Iterator<Item = OsString>,
) -> Vec<OsString> {
    let names = |flag: &Arg| {
        Vec::from_iter(
            flag.get_long()
                .into_iter()
                .chain(flag.get_all_aliases().unwrap_or_default())
                .map(str::to_owned),
        )
    };
    let flags: Vec<_> = command.get_arguments().flat_map(names).collect();
    let lengthened = arguments.map(|argument| {
        let name = argument.to_str().and_then(|text| text.strip_prefix('-')?.split('=').next());
        match name.is_some_and(|name| name.len() > 1 && flags.iter().any(|flag| flag == name)) {
            true => format!("-{}", argument.display()).into(),
            false => argument,
        }
    });
    lengthened.collect()
}

/// `opc`, for a workspace that has only dialects.
pub fn main(registry: &Registry) -> ExitCode {
    let opt = command(registry, "opc opt");
    let arguments = with_long_flags(&opt, std::env::args_os());
    let command = Command::new("opc").about("Run the dialects that the specs define.");
    let matches =
        command.subcommand(opt.clone()).subcommand_required(true).get_matches_from(arguments);
    matches.subcommand().map_or(ExitCode::FAILURE, |(_, matches)| run(registry, &(), opt, matches))
}
