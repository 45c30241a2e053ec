//! `opsmith`: spec text -> checked model -> one emitter for each layer -> one writer.

mod commands;
mod import;
mod migration;
mod pin;
mod skeleton;
mod stamp;
mod workspace;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use commands::starter::Start;
use std::path::PathBuf;
use std::process::ExitCode;
use workspace::Workspace;

/// `syn` recurses once for each token of the longest expression that a spec may hold.
const STACK_BYTES: usize = 512 << 20;

const EXAMPLES: &str = "\
Examples:
  opsmith setup                       Install PyTorch and ttnn, which judge each op
  opsmith add-op NAME                 Take one spec through every layer
  opsmith add-op NAME --like OTHER    Start a spec from another
  opsmith try NAME --watch            Run its cases on each save, with no build
  opsmith check NAME                  Report the mistakes in one spec
  opsmith generate --check            Fail if a generated file is out of date";

/// Derives every layer of a tt-mlir op from one TOML spec.
#[derive(Parser)]
#[command(name = "opsmith", version, after_help = EXAMPLES)]
struct Arguments {
    /// The workspace [default: the nearest folder, here or above, that has specs/types.toml]
    #[arg(long, global = true, value_name = "DIR")]
    root: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(commands::init::Init),
    /// Bring a workspace that another opsmith made to this version, keeping your edits
    #[command(after_help = EXAMPLES)]
    Upgrade,
    /// Check a spec, regenerate, build, run its cases through every layer, and have it judged.
    /// For an op without a spec, first write one from the ttnn function of that name
    #[command(after_help = EXAMPLES)]
    AddOp {
        /// The op, which is the name of its file under specs/
        name: String,
        /// Start from a copy of this op's spec
        #[arg(long, value_name = "OP")]
        like: Option<String>,
        /// Start from an empty spec, whatever ttnn has
        #[arg(long, conflicts_with = "like")]
        blank: bool,
        #[command(flatten)]
        options: judge::Options,
    },
    /// Run a spec's cases through every layer and past every judge, with no Rust build
    Try(commands::try_op::Arguments),
    Judge(commands::judge::Judge),
    /// Make the Python with torch and ttnn that the judges run in
    #[command(after_help = EXAMPLES)]
    Setup,
    Probe(commands::probe::Probe),
    Audit(commands::audit::Audit),
    Starters(commands::starters::Starters),
    /// Show an op's test results, diff, emitted code and IR in a browser
    Review(commands::review::Arguments),
    /// Regenerate everything from the specs
    #[command(after_help = EXAMPLES)]
    Generate {
        /// Write nothing, and fail with the diff if anything is out of date
        #[arg(long)]
        check: bool,
    },
    /// Report the mistakes in specs
    #[command(after_help = EXAMPLES)]
    Check {
        /// Names or paths of specs [default: all]
        #[arg(value_name = "SPEC")]
        specs: Vec<String>,
        /// How to print the mistakes
        #[arg(long, value_name = "FORMAT", default_value = "human")]
        message_format: commands::check::Format,
    },
    /// Write ops into another project's tree
    #[command(subcommand)]
    Export(commands::export::Target),
    /// Write specs for what is defined elsewhere
    #[command(subcommand)]
    Import(import::Source),
    /// Sweep an op's tile formula against its golden in f64, and plot the error
    Accuracy {
        /// The op
        name: String,
        /// Where the plot goes [default: target/accuracy/NAME.svg]
        #[arg(long, value_name = "FILE")]
        plot: Option<PathBuf>,
        /// The chip whose kernel is swept: wormhole or blackhole
        #[arg(long, default_value = "wormhole", value_name = "CHIP")]
        arch: sim::Arch,
        #[command(flatten)]
        library: judge::library::Options,
    },
    /// Give tt-emule's verdict on functions of the compute API
    Supports {
        #[arg(required = true, value_name = "SYMBOL")]
        symbols: Vec<String>,
        /// Also count the shims in this folder, such as tt-emule's include/jit_hw
        #[arg(long, value_name = "DIR")]
        emule: Option<PathBuf>,
    },
    /// Give tt-emule's verdict on compute kernels, and rank the shims that they lack
    Classify(commands::bring_up::Classify),
    Completions(commands::completions::Completions),
}

fn run(arguments: &Arguments) -> Result<()> {
    if let Command::Init(init) = &arguments.command {
        return init.run();
    }
    if let Command::Completions(completions) = &arguments.command {
        return completions.run();
    }
    if let Command::Setup = &arguments.command {
        return commands::setup::run();
    }
    if let Command::Import(import::Source::Ods(ods)) = &arguments.command {
        return ods.run();
    }
    let workspace = Workspace::find(arguments.root.as_deref())?;
    match &arguments.command {
        Command::Init(_) | Command::Completions(_) | Command::Import(_) | Command::Setup => {
            unreachable!("it needs no workspace")
        }
        Command::Upgrade => commands::upgrade::run(&workspace),
        Command::AddOp { name, like, blank, options } => {
            let start = like
                .as_deref()
                .map_or(if *blank { Start::Blank } else { Start::Library }, Start::Like);
            commands::add_op::run(&workspace, name, start, options)
        }
        Command::Judge(judge) => judge.run(&workspace),
        Command::Probe(probe) => probe.run(&workspace),
        Command::Audit(audit) => audit.run(&workspace),
        Command::Starters(starters) => starters.run(&workspace),
        Command::Try(arguments) => commands::try_op::run(&workspace, arguments),
        Command::Review(arguments) => commands::review::run(&workspace, arguments),
        Command::Generate { check } => commands::generate::run(&workspace, *check),
        Command::Accuracy { name, plot, arch, library } => {
            commands::accuracy::run(&workspace, name, plot.as_deref(), (*arch, library))
        }
        Command::Supports { symbols, emule } => {
            commands::bring_up::supports(&workspace, symbols, emule.as_deref())
        }
        Command::Classify(options) => commands::bring_up::classify(&workspace, options),
        Command::Export(target) => commands::export::run(&workspace, target),
        Command::Check { specs, message_format } => {
            commands::check::run(&workspace, specs, *message_format)
        }
    }
}

pub fn main() -> ExitCode {
    commands::completions::answer(Arguments::command);
    let arguments = Arguments::parse();
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    match threads
        .map_err(anyhow::Error::from)
        .and_then(|threads| threads.install(|| run(&arguments)))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let mistakes = error.downcast_ref().into_iter().flat_map(|it: &model::Mistakes| &it.0);
            mistakes.for_each(|mistake| anstream::eprintln!("{mistake}\n"));
            anstream::eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
