//! `opc completions`

use crate::failure::{Failure, Outcome};
use clap::builder::PossibleValuesParser;
use clap_complete::env::{CompleteEnv, Shells};

const VARIABLE: &str = "OPC_COMPLETE";

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(opc completions bash)")]
pub struct Completions {
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

impl Completions {
    pub fn run(self) -> Outcome {
        let (shells, mut script) = (Shells::builtins(), Vec::new());
        let shell = shells.completer(&self.shell).expect("clap has checked the name");
        let written = std::env::current_exe().and_then(|program| {
            shell.write_registration(
                VARIABLE,
                "opc",
                "opc",
                &program.to_string_lossy(),
                &mut script,
            )
        });
        written.map_err(|error| Failure::new("opc".as_ref(), error))?;
        crate::files::write("-".as_ref(), script)
    }
}

/// If that script is the caller, answers it and exits.
pub fn answer(command: fn() -> clap::Command) {
    CompleteEnv::with_factory(command).var(VARIABLE).complete();
}
