//! The flags of passes, and `opt` for a workspace that has only dialects.

use crate::files::{self, is_standard};
use crate::{Invocation, PassDef, Registry};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use ir::{Module, PrintOptions, Result, error, join};
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const MAX_BYTES: u64 = 2 << 30;
const EVERY_PASS: &str = "all";

/// A flag for each pass.
pub fn pass_flags(registry: &Registry) -> impl Iterator<Item = Arg> {
    registry.passes().map(|pass| {
        let options = pass.options.iter().map(|option| {
            let default = option.default.iter().map(|value| option.kind.text(value));
            format!(" [{}={}]", option.flag(), join(default, ""))
        });
        let help = format!("{}{}", pass.summary.trim_end_matches('.'), join(options, ""));
        let owned: PassDef = pass.clone();
        Arg::new(pass.name.clone())
            .long(pass.name.clone())
            .action(ArgAction::Append)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("")
            .value_name("OPTIONS")
            .value_parser(move |options: &str| owned.with_options(options))
            .help(help)
            .help_heading("Passes")
    })
}

/// The passes that were given, each with its position on the command line.
pub fn invocations(registry: &Registry, matches: &ArgMatches) -> Vec<(usize, Invocation)> {
    let given = registry.passes().flat_map(|pass| {
        let positions = matches.indices_of(&pass.name).into_iter().flatten();
        positions.zip(matches.get_many(&pass.name).into_iter().flatten().cloned())
    });
    let mut given: Vec<_> = given.collect();
    given.sort_by_key(|&(position, _)| position);
    given
}

#[derive(Args)]
pub struct Dumps {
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
    pub fn check(&self, passes: &[&str]) -> Result<(), String> {
        let mut named = self.print_ir_before.iter().chain(&self.print_ir_after);
        match named.find(|name| *name != EVERY_PASS && !passes.contains(&name.as_str())) {
            Some(name) => Err(format!("cannot print the IR around `{name}`: no such pass runs")),
            None => Ok(()),
        }
    }

    pub fn before(&self, pass: &str, text: impl FnOnce() -> String) {
        dump(&self.print_ir_before, "Before", pass, text);
    }

    pub fn after(&self, pass: &str, text: impl FnOnce() -> String) {
        dump(&self.print_ir_after, "After", pass, text);
    }
}

fn dump(wanted: &[String], when: &str, pass: &str, text: impl FnOnce() -> String) {
    if wanted.iter().any(|name| name == pass || name == EVERY_PASS) {
        note(format_args!("// -----// IR Dump {when} {pass} //----- //\n{}", text()));
    }
}

/// If stderr is closed, there is nobody left to tell.
fn note(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// Parse, verify, run passes in the order given, and print
#[derive(Args)]
struct Opt {
    /// MLIR text; `-` reads stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the module
    #[arg(short, long, default_value = "-", value_name = "OUT")]
    output: PathBuf,
    /// Treat each part between `// -----` lines as a file of its own
    #[arg(long)]
    split_input_file: bool,
    /// Print every op in the generic syntax
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Only parse, and print in the generic syntax
    #[arg(long)]
    no_verify: bool,
    /// As in mlir-opt; other dialects pass through even without it
    #[arg(long)]
    allow_unregistered_dialect: bool,
    #[command(flatten)]
    dumps: Dumps,
}

/// Whether a pass of this name would clash with another flag.
pub fn is_taken(flag: &str) -> bool {
    let command = Opt::augment_args(Command::new("opt"));
    let mut flags = command.get_arguments().filter_map(Arg::get_long);
    flags.any(|it| it == flag)
        || flag.starts_with("mlir-")
        || ["help", "version", "file", "mesh", EVERY_PASS].contains(&flag)
}

impl Opt {
    fn transform(
        &self,
        registry: &Registry,
        module: Module,
        passes: &[Invocation],
    ) -> Result<String> {
        let generic = self.mlir_print_op_generic || self.no_verify;
        let options = PrintOptions { generic, locations: self.mlir_print_debuginfo };
        let mut module = if self.no_verify { module } else { registry.verified(module)? };
        for invocation in passes {
            self.dumps.before(&invocation.pass, || registry.print(&module, options));
            module = registry.run(module, invocation)?;
            self.dumps.after(&invocation.pass, || registry.print(&module, options));
        }
        Ok(registry.print(&module, options))
    }

    fn run(&self, registry: &Registry, passes: &[Invocation]) -> Result<(), String> {
        let name = if is_standard(&self.file) { Path::new("<stdin>") } else { &self.file };
        let message = |error: ir::Error| error.in_file(&name.to_string_lossy());
        files::ensure_distinct([&self.file], [&self.output])
            .map_err(|(path, cause)| format!("{}: error: {cause}", path.display()))?;
        let text = read(&self.file).map_err(|it| message(error!("cannot read the file: {it}")))?;
        let modules = match self.split_input_file {
            true => ir::split_input_with(&text, registry.syntax()),
            false => vec![ir::parse_with(&text, registry.syntax())],
        };
        let (mut parts, mut errors) = (Vec::new(), Vec::new());
        for module in modules {
            match module.and_then(|module| self.transform(registry, module, passes)) {
                Ok(text) => parts.push(text),
                Err(error) => errors.push(message(error)),
            }
        }
        if (errors.is_empty() || is_standard(&self.output))
            && let Err(cause) = write(&self.output, &parts.join("\n// -----\n"))
            && cause.kind() != io::ErrorKind::BrokenPipe
        {
            errors.push(format!("{}: error: cannot write: {cause}", self.output.display()));
        }
        if errors.is_empty() { Ok(()) } else { Err(errors.join("\n")) }
    }
}

fn read(path: &Path) -> io::Result<String> {
    let source: Box<dyn Read> = if is_standard(path) {
        Box::new(io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    files::ensure_not_foreign(&bytes).map_err(|cause| io::Error::other(cause.message))?;
    let text = io::read_to_string(&bytes[..])?;
    let too_large = || io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20));
    if text.len() as u64 > MAX_BYTES { Err(too_large()) } else { Ok(text) }
}

/// Leaves a file either as it was or complete.
fn write(path: &Path, text: &str) -> io::Result<()> {
    if is_standard(path) {
        return io::stdout().write_all(text.as_bytes());
    }
    // A rename would put a plain file in the place of a link, a pipe or /dev/null.
    if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
        return std::fs::write(path, text);
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().make_in(folder, |it| std::fs::File::create_new(it))?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

fn opt_command(registry: &Registry, name: &'static str) -> Command {
    let passes = registry.passes().map(|pass| &pass.name).take(1);
    let example =
        format!("Example:\n  {name} input.mlir{}", join(passes.map(|it| format!(" --{it}")), ""));
    Opt::augment_args(Command::new("opt"))
        .args(pass_flags(registry))
        .bin_name(name)
        .about("Parse, verify, run passes in the order given, and print")
        .after_help(example)
}

fn run_matches(registry: &Registry, mut command: Command, matches: &ArgMatches) -> ExitCode {
    let opt = Opt::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    let passes: Vec<_> = invocations(registry, matches).into_iter().map(|(_, it)| it).collect();
    let mut usage = opt.dumps.check(&passes.iter().map(|it| &*it.pass).collect::<Vec<_>>());
    if opt.no_verify && !passes.is_empty() {
        usage = Err("a pass needs a module that has been verified".to_owned());
    }
    if let Err(message) = usage {
        command.error(clap::error::ErrorKind::ValueValidation, message).exit();
    }
    opt.run(registry, &passes).map_err(note).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Every name that the flag has after two dashes.
pub fn long_flags(flag: &Arg) -> impl Iterator<Item = &str> {
    flag.get_long().into_iter().chain(flag.get_all_aliases().into_iter().flatten())
}

/// mlir-opt takes its long flags with one dash too.
fn with_long_flags(command: &Command, arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let lengthened = arguments.map(|argument| {
        let name = argument.to_str().and_then(|text| text.strip_prefix('-')?.split('=').next());
        let mut flags = command.get_arguments().flat_map(long_flags);
        match name.is_some_and(|name| name.len() > 1 && flags.any(|flag| flag == name)) {
            true => format!("-{}", argument.display()).into(),
            false => argument,
        }
    });
    lengthened.collect()
}

/// Runs `opt` as the command called `name`. Bad usage ends the process.
pub fn opt(
    registry: &Registry,
    name: &'static str,
    arguments: impl Iterator<Item = OsString>,
) -> ExitCode {
    let command = opt_command(registry, name).no_binary_name(true);
    let matches = command.clone().get_matches_from(with_long_flags(&command, arguments));
    run_matches(registry, command, &matches)
}

/// `opc`, for a workspace that has only dialects.
pub fn main(registry: &Registry) -> ExitCode {
    let opt = opt_command(registry, "opc opt");
    let arguments = with_long_flags(&opt, std::env::args_os());
    let command = Command::new("opc").about("Run the dialects that the specs define.");
    let matches =
        command.subcommand(opt.clone()).subcommand_required(true).get_matches_from(arguments);
    matches
        .subcommand()
        .map_or(ExitCode::FAILURE, |(_, matches)| run_matches(registry, opt, matches))
}
