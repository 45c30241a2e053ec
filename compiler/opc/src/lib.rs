//! `opc`, the command line of the generated compiler.

mod cmake;
mod compile;
mod completions;
mod failure;
mod files;
mod model;
mod native;
mod on_ttnn;
mod progress;
mod run;
mod source;
mod split;
mod survey;
pub mod tensor_files;
mod tensors;

use backend::Catalogue;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use dialect::Registry;
use failure::Failure;
use std::io::Write;
use std::process::ExitCode;
use std::sync::OnceLock;

/// Compile and run TTIR with the ops that the specs define.
#[derive(Parser)]
#[command(name = "opc", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  opc opt model.mlir --ttir-to-ttnn-runtime-pipeline
  opc compile model.mlir --emit flatbuffer -o model.opsm
  opc run model.mlir
  opc survey models/ --simulate

Exit status: 1 for bad input or a failed check, 2 for bad usage.";

#[derive(Subcommand)]
enum Command {
    Compile(compile::Compile),
    Run(run::Run),
    Split(split::Split),
    Model(model::Model),
    Survey(survey::Survey),
    Completions(completions::Completions),
}

/// What the workspace's specs have given.
static GENERATED: OnceLock<(&Catalogue, Registry)> = OnceLock::new();

fn catalogue() -> &'static Catalogue {
    GENERATED.get().expect("`main` has set it").0
}

fn registry() -> &'static Registry {
    &GENERATED.get().expect("`main` has set it").1
}

fn command() -> clap::Command {
    Cli::command().subcommand(backend::cli::opt_command(registry(), "opc opt").display_order(0))
}

pub fn main(catalogue: &'static Catalogue, dialects: fn() -> Registry) -> ExitCode {
    GENERATED.get_or_init(|| (catalogue, dialects()));
    let opt = backend::cli::opt_command(registry(), "opc opt");
    completions::answer(command);
    let matches =
        command().get_matches_from(dialect::cli::with_long_flags(&opt, std::env::args_os()));
    if let Some(matches) = matches.subcommand_matches("opt") {
        return backend::cli::opt(catalogue, registry(), opt, matches);
    }
    let outcome = match Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command
    {
        Command::Compile(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Split(command) => command.run(),
        Command::Model(command) => command.run(),
        Command::Survey(command) => command.run(),
        Command::Completions(command) => command.run(),
    };
    match outcome {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(Failure::Message(message)) => {
            note(message);
            ExitCode::FAILURE
        }
    }
}

/// Writes a line to stderr. If that is closed, there is nobody left to tell.
fn note(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{message}");
}
