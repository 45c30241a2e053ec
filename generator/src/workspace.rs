//! The folder that holds `specs/`, and the steps that every command takes in it.

use crate::kit::Stamp;
use crate::model::dialect::Dialects;
use crate::model::{self, Loaded, Model};
use crate::text::{Diagnostics, Sources};
use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MARKER: &str = "specs/types.toml";
const OR_DIALECT: &str = "nor a specs/NAME/dialect.toml";

/// The file that makes `root` a workspace.
fn marker(root: &Path) -> Option<PathBuf> {
    let dialect =
        || Some(model::dialect::folders(root).first()?.join(model::dialect::DIALECT_FILE));
    Some(root.join(MARKER)).filter(|it| it.is_file()).or_else(dialect)
}

pub struct Workspace {
    pub root: PathBuf,
}

impl Workspace {
    /// `given`, or else the nearest folder at or above the current one that has specs.
    pub fn find(given: Option<&Path>) -> Result<Self> {
        let current = std::env::current_dir().context("cannot tell the current folder")?;
        if let Some(root) = given {
            ensure!(marker(root).is_some(), "{} has no {MARKER}, {OR_DIALECT}", root.display());
            return Ok(Self { root: current.join(root) });
        }
        let root = current.ancestors().find(|folder| marker(folder).is_some());
        let root = root.with_context(|| {
            format!("no folder here or above has {MARKER}, {OR_DIALECT}: name one with --root")
        })?;
        Ok(Self { root: root.to_owned() })
    }

    /// Keeps any other `opsmith` from writing here until the file is dropped.
    pub fn lock(&self) -> Result<File> {
        let path = marker(&self.root).unwrap_or_else(|| self.root.join(MARKER));
        let lock = File::open(&path).and_then(|file| file.lock().map(|()| file));
        lock.with_context(|| format!("cannot lock {}", path.display()))
    }

    /// Whether it has more than dialects of its own.
    pub fn has_ttir(&self) -> bool {
        self.root.join(MARKER).is_file()
    }

    /// Reads no spec of TTIR.
    pub fn load_dialects(&self) -> Result<Arc<Dialects>> {
        Stamp::read(&self.root)?.as_ref().map_or(Ok(()), Stamp::ensure_current)?;
        let (mut sources, diagnostics) = (Sources::default(), Diagnostics::default());
        let (dialects, _) = model::dialect::load(&self.root, &mut sources, &diagnostics)?;
        let mistakes = diagnostics.render(&sources, |_| true);
        if mistakes.is_empty() { Ok(dialects) } else { Err(model::Mistakes(mistakes).into()) }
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
