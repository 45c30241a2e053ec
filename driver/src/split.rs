use crate::failure::{InFile, Outcome};
use crate::files;
use crate::source::Source;
use backend::Program;
use generated::CATALOGUE;
use ir::{Module, PrintOptions, Result};
use std::path::PathBuf;

/// Write one runnable module for each op, and print their paths
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  opc split model.mlir --into ops
  opc split model.mlir --into ops | xargs -n 1 opc run")]
pub struct Split {
    #[command(flatten)]
    source: Source,
    /// The folder to write them in
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
}

impl Split {
    pub fn run(self) -> Outcome {
        let parts = parts(&self.source.load()?).in_file(&self.source.file)?;
        files::create_folder(&self.into)?;
        let (digits, mut listing) = (parts.len().to_string().len().max(3), String::new());
        for (index, (name, text)) in parts.into_iter().enumerate() {
            let path = self.into.join(format!("{index:0digits$}_{name}.mlir"));
            files::write(&path, text)?;
            listing += &format!("{}\n", path.display());
        }
        files::print(listing)
    }
}

/// The name and the text of each op's module.
fn parts(module: &Module) -> Result<Vec<(String, String)>> {
    let mut parts = Vec::new();
    for program in Program::all(module) {
        for (op, part) in backend::split(&program?, &CATALOGUE)? {
            let line = op.location.position.map(|at| format!("// From line {}.\n", at.line));
            let text =
                line.unwrap_or_default() + &ir::print(part.module(), PrintOptions::default());
            parts.push((op.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), text));
        }
    }
    Ok(parts)
}
