//! The folder that holds `specs/`, and the steps that every command takes in it.

use crate::kit::Stamp;
use crate::model::{self, Loaded, Model};
use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::path::{Path, PathBuf};

const MARKER: &str = "specs/types.toml";

pub struct Workspace {
    pub root: PathBuf,
}

impl Workspace {
    /// `given`, or else the nearest folder at or above the current one that has specs.
    pub fn find(given: Option<&Path>) -> Result<Self> {
        let current = std::env::current_dir().context("cannot tell the current folder")?;
        if let Some(root) = given {
            ensure!(root.join(MARKER).is_file(), "{} has no {MARKER}", root.display());
            return Ok(Self { root: current.join(root) });
        }
        let root = current.ancestors().find(|folder| folder.join(MARKER).is_file());
        let root = root.with_context(|| {
            format!("no folder here or above has {MARKER}: name one with --root")
        })?;
        Ok(Self { root: root.to_owned() })
    }

    /// Keeps any other `opsmith` from writing here until the file is dropped.
    pub fn lock(&self) -> Result<File> {
        let lock =
            || File::open(self.root.join(MARKER)).and_then(|file| file.lock().map(|()| file));
        lock().with_context(|| format!("cannot lock {MARKER}"))
    }

    pub fn load(&self) -> Result<Loaded> {
        Stamp::read(&self.root)?.as_ref().map_or(Ok(()), Stamp::ensure_current)?;
        model::load(&self.root)
    }
}

impl Loaded {
    /// Shows the mistakes in the files that `wanted` accepts, and fails if there are any.
    pub fn report(&self, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let shown =
            self.diagnostics.render(&self.sources, |file| wanted(&self.sources.get(file).path));
        shown.iter().for_each(|diagnostic| eprintln!("{diagnostic}\n"));
        match shown.len() {
            0 => Ok(()),
            1 => bail!("the specs have 1 mistake"),
            count => bail!("the specs have {count} mistakes"),
        }
    }

    pub fn into_model(self) -> Result<Model> {
        self.report(|_| true)?;
        Ok(self.model)
    }
}
