use crate::catalogue;
use crate::failure::{Failure, InFile, Outcome};
use crate::files;
use crate::source::Source;
use backend::Program;
use ir::{Module, PrintOptions, Result};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// How each part starts.
const MARK: &str = "// From line ";

/// Write one runnable module for each op, and print their paths
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  opc split model.mlir --into ops
  opc split model.mlir --into ops | xargs -n 1 opc run")]
pub struct Split {
    #[command(flatten)]
    source: Source,
    /// The folder to write them in. They replace the parts that an earlier run left there
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
}

impl Split {
    pub fn run(self) -> Outcome {
        let parts = parts(&self.source.load()?).in_file(&self.source.file)?;
        files::create_folder(&self.into)?;
        let digits = parts.len().to_string().len().max(3);
        let path = |(index, (name, _)): (usize, &(String, String))| {
            self.into.join(format!("{index:0digits$}_{name}.mlir"))
        };
        let paths: Vec<_> = parts.iter().enumerate().map(path).collect();
        let mut old = self.old_parts()?;
        files::ensure_distinct([&self.source.file], old.iter())?;
        for path in &paths {
            if !old.remove(path) && path.symlink_metadata().is_ok() {
                let cause = "a part needs this name, and opc did not write the file: move it away";
                return Err(Failure::new(path, cause));
            }
        }
        paths.iter().zip(parts).try_for_each(|(path, (_, text))| files::write(path, text))?;
        for path in old {
            fs::remove_file(&path)
                .map_err(|cause| Failure::new(&path, format_args!("cannot remove it: {cause}")))?;
        }
        files::print(ir::join(paths.iter().map(|path| format!("{}\n", path.display())), ""))
    }

    fn old_parts(&self) -> Outcome<BTreeSet<PathBuf>> {
        let entries = fs::read_dir(&self.into).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries
            .map_err(|cause| Failure::new(&self.into, format_args!("cannot list it: {cause}")))?;
        Ok(entries.iter().map(fs::DirEntry::path).filter(|path| is_part(path)).collect())
    }
}

/// A copy of a part under another name is the user's.
fn is_part(path: &Path) -> bool {
    let name = path.file_name().and_then(|it| it.to_str()?.strip_suffix(".mlir")?.split_once('_'));
    let Some((index, op)) = name else { return false };
    let is_numbered = index.len() >= 3 && index.bytes().all(|it| it.is_ascii_digit());
    let defines_op = || fs::read_to_string(path).is_ok_and(|it| it.contains(&format!("@{op}(")));
    is_numbered && !path.is_symlink() && files::starts_with(path, MARK) && defines_op()
}

/// The name and the text of each op's module.
fn parts(module: &Module) -> Result<Vec<(String, String)>> {
    let mut parts = Vec::new();
    for program in Program::all(module) {
        for (op, part) in backend::split(&program?, catalogue())? {
            let line = op.location.position.map_or("?".into(), |at| at.line.to_string());
            let text =
                format!("{MARK}{line}.\n{}", ir::print(part.module(), PrintOptions::default()));
            parts.push((op.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), text));
        }
    }
    Ok(parts)
}
