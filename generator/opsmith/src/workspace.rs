//! The folder that holds `specs/`, and the steps that every command takes in it.

use crate::stamp::Stamp;
use anstream::eprintln;
use anyhow::{Context, Result, anyhow, ensure};
use emit::writer;
use model::{Loaded, Model};
use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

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

    /// Refuses an output that would replace a spec, or any other file that commands read.
    pub fn ensure_is_no_input(&self, output: &Path) -> Result<()> {
        let walks =
            ["specs", "custom"].map(|it| WalkDir::new(self.root.join(it)).follow_links(true));
        let inputs: Vec<_> =
            walks.into_iter().flatten().flatten().map(|it| it.into_path()).collect();
        let outputs = [output.to_owned()];
        dialect::files::ensure_distinct(&inputs, &outputs)
            .map_err(|(path, cause)| anyhow!("{}: {cause}", path.display()))
    }

    /// Every file that `model` and the recorded verdicts give.
    pub fn output(&self, model: &Model) -> Result<emit::Output> {
        judge::with_columns(&self.root, |judged| emit::everything(&self.root, model, judged))
    }

    /// What would bring CHECKLIST.md alone up to date.
    pub fn checklist_changes(&self, model: &Model) -> Result<Vec<writer::Change>> {
        let checklist =
            judge::with_columns(&self.root, |judged| emit::docs::checklist(judged, model))?;
        writer::changes_to(&self.root, &checklist)
    }

    /// Whether it has more than dialects of its own.
    pub fn has_ttir(&self) -> bool {
        self.root.join(MARKER).is_file()
    }

    /// Without unfinished specs, and with no case of a tensor op run.
    pub fn load_untested(&self) -> Result<Model> {
        Stamp::read(&self.root)?.as_ref().map_or(Ok(()), Stamp::ensure_current)?;
        self.without_unfinished(model::load_untested(&self.root, &Default::default())?, "")?
            .into_model()
    }

    pub fn load(&self) -> Result<Loaded> {
        Stamp::read(&self.root)?.as_ref().map_or(Ok(()), Stamp::ensure_current)?;
        model::load(&self.root)
    }

    /// Leaves out the specs other than `name` that have mistakes and were never generated, such as
    /// a starter. Leaving out one that has files would remove them.
    pub fn without_unfinished(&self, loaded: Loaded, name: &str) -> Result<Loaded> {
        let has_mistakes = |path: &str| !loaded.mistakes(|it| it == path).is_empty();
        let is_unfinished = |(other, path): &(&String, &String)| {
            *other != name
                && !self.root.join(emit::docs::page_path(other)).exists()
                && has_mistakes(path)
        };
        let unfinished: BTreeMap<_, _> = loaded.paths.iter().filter(is_unfinished).collect();
        if unfinished.is_empty() {
            return Ok(loaded);
        }
        let rest = model::load_without(&self.root, &unfinished.keys().copied().collect())?;
        // The op may need one of them.
        if rest.diagnostics.reports() > 0 {
            return Ok(loaded);
        }
        unfinished
            .values()
            .for_each(|path| eprintln!("note: left out {path}, which is not finished"));
        Ok(rest)
    }
}
