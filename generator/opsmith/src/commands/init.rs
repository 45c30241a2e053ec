//! `opsmith init`: a workspace outside Opsmith's repository.

use crate::pin::Pin;
use crate::skeleton;
use crate::stamp::Stamp;
use crate::workspace::Workspace;
use anstream::println;
use anyhow::{Context, Result, ensure};
use emit::writer::{self, Change};
use std::fs;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  opsmith init mine && cd mine && opsmith add-op NAME";

/// Make a workspace: starter specs, their generated files, manifests and a CI workflow
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Init {
    /// A new or empty folder, or one that holds only .git
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Init {
    pub fn run(&self) -> Result<()> {
        let (folder, shown) = (&self.folder, self.folder.display());
        let open = || fs::create_dir_all(folder).and_then(|()| fs::File::open(folder));
        let lock = open().with_context(|| format!("cannot create the folder {shown}"))?;
        lock.lock().with_context(|| format!("cannot lock {shown}"))?;
        let mut entries = fs::read_dir(folder).with_context(|| format!("cannot list {shown}"))?;
        let is_empty = entries.all(|entry| entry.is_ok_and(|it| it.file_name() == ".git"));
        ensure!(is_empty, "{shown} is not empty: name a new or empty folder");

        // A failure on the way leaves the folder empty, and so fit for another try.
        let staged =
            tempfile::tempdir_in(folder).with_context(|| format!("cannot write in {shown}"))?;
        let specs = fill(staged.path())?;
        for entry in fs::read_dir(staged.path())?.collect::<Result<Vec<_>, _>>()? {
            fs::rename(entry.path(), folder.join(entry.file_name()))
                .with_context(|| format!("cannot write in {shown}"))?;
        }
        println!(
            "Made a workspace of {specs} specs in {shown}. Its README.md says what to run next."
        );
        Ok(())
    }
}

/// Gives the number of specs.
fn fill(root: &Path) -> Result<usize> {
    let (pin, workspace) = (Pin::of_this_program()?, Workspace { root: root.to_owned() });
    let files = skeleton::files(&pin)?;
    Stamp::of(&pin, &files).write(root)?;
    writer::apply(
        root,
        &Vec::from_iter(files.into_iter().map(|it| Change::replacing(&it.path, it.text))),
    )?;
    let model = workspace.load()?.into_model()?;
    writer::apply(root, &writer::changes(root, &workspace.output(&model)?)?)?;
    skeleton::lock_dependencies(root)?;
    Ok(model.specs.len())
}
