//! `opsmith generate`

use crate::workspace::Workspace;
use anstream::{eprintln, print, println};
use anyhow::{Result, ensure};
use emit::writer;

pub fn run(workspace: &Workspace, check: bool) -> Result<()> {
    let _lock = workspace.lock()?;
    let loaded = workspace.load()?;
    let (specs, model) = (loaded.paths.len(), loaded.into_model()?);
    let output = workspace.output(&model)?;
    let writer::Plan { changes, foreign } = writer::plan(&workspace.root, &output)?;
    foreign.iter().for_each(|path| eprintln!("note: left {path} alone: opsmith did not write it"));
    if check {
        changes.iter().for_each(|change| print!("{}", change.unified_diff()));
        let paths = ir::join(changes.iter().map(|change| format!("\n  {}", change.path)), "");
        ensure!(changes.is_empty(), "these files are out of date; run `opsmith generate`:{paths}");
    } else {
        writer::apply(&workspace.root, &changes)?;
        changes.iter().for_each(|change| println!("{}", change.summary()));
    }
    let count = output.files().filter(|file| !foreign.contains(&file.path)).count();
    println!("{count} files from {specs} specs are up to date");
    Ok(())
}
