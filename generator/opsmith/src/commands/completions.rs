//! `opsmith completions`. The script asks `opsmith` on each Tab, so it knows today's specs.

use crate::workspace::Workspace;
use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap_complete::engine::{ArgValueCandidates, CompletionCandidate};
use clap_complete::env::{CompleteEnv, Shells};
use model::Shelf;

const VARIABLE: &str = "OPSMITH_COMPLETE";
/// The value names of the arguments that take a spec's name.
const SPEC_ARGUMENTS: [&str; 4] = ["NAME", "NAME|FILE", "OP", "SPEC"];

const EXAMPLES: &str = "\
Examples:
  source <(opsmith completions bash)     In ~/.bashrc; likewise for zsh
  opsmith completions fish | source      In config.fish";

/// Print a script that completes commands, flags and the names of specs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

impl Completions {
    pub fn run(&self) -> Result<()> {
        let (shells, program) = (Shells::builtins(), std::env::current_exe()?);
        let shell = shells.completer(&self.shell).context("there is no such shell")?;
        let (program, mut out) = (program.to_string_lossy(), Vec::new());
        shell.write_registration(VARIABLE, "opsmith", "opsmith", &program, &mut out)?;
        anstream::print!("{}", String::from_utf8(out)?);
        Ok(())
    }
}

/// If that script is the caller, answers it and exits.
pub fn answer(command: fn() -> clap::Command) {
    CompleteEnv::with_factory(|| with_spec_names(command())).var(VARIABLE).complete();
}

fn with_spec_names(command: clap::Command) -> clap::Command {
    command.mut_subcommands(with_spec_names).mut_args(|argument| {
        let names = argument.get_value_names().unwrap_or_default();
        let takes_spec = names.iter().any(|name| SPEC_ARGUMENTS.contains(&name.as_str()));
        if takes_spec && argument.get_id() != "dialect" {
            argument.add(ArgValueCandidates::new(spec_names))
        } else {
            argument
        }
    })
}

fn spec_names() -> Vec<CompletionCandidate> {
    let shelf = Workspace::find(None).and_then(|workspace| Shelf::open(&workspace.root));
    shelf.iter().flat_map(Shelf::names).map(CompletionCandidate::new).collect()
}
