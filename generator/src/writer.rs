//! The one place that changes generated files.

use crate::emit::{File, Output};
use anyhow::{Context, Result};
use rayon::prelude::*;
use similar::{ChangeTag, TextDiff};
use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;
use walkdir::WalkDir;

const FOLDER: &str = "generated";
/// The one file there that is written by hand.
const MANIFEST: &str = "generated/Cargo.toml";

/// A file that is not as it should be. `None` is no file.
pub struct Change {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// What must change under `root` for it to hold just `output`.
pub fn changes(root: &Path, output: &Output) -> Result<Vec<Change>> {
    let read = |path: &str| -> Result<Option<String>> {
        let bytes = root.join(path).exists().then(|| fs::read(root.join(path))).transpose();
        let bytes = bytes.with_context(|| format!("cannot read {path}"))?;
        // A checkout may have turned the line ends.
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).replace("\r\n", "\n")))
    };
    let files: Vec<_> = output.files().collect();
    let is_current =
        |file: &File| fs::read(root.join(&file.path)).is_ok_and(|old| old == file.text.as_bytes());
    let files: Vec<_> = files.into_par_iter().filter(|file| !is_current(file)).collect();
    let mut changes = Vec::new();
    for file in files {
        let old = read(&file.path)?;
        if old.as_ref() != Some(&file.text) {
            changes.push(Change { path: file.path.clone(), old, new: Some(file.text.clone()) });
        }
    }
    let wanted: BTreeSet<_> =
        output.files().map(|file| file.path.as_str()).chain([MANIFEST]).collect();
    for entry in
        WalkDir::new(root.join(FOLDER)).into_iter().flatten().filter(|it| it.file_type().is_file())
    {
        let path =
            ir::join(entry.path().strip_prefix(root)?.iter().map(|it| it.to_string_lossy()), "/");
        if !wanted.contains(path.as_str()) {
            changes.push(Change { old: read(&path)?, new: None, path });
        }
    }
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(changes)
}

/// Writes every new text beside its file before it replaces any, so that a full disk or a
/// missing permission leaves the files as they were.
pub fn apply(root: &Path, changes: &[Change]) -> Result<()> {
    let stage = |change: &Change, text: &str| -> Result<_> {
        let path = root.join(&change.path);
        let folder = path.parent().unwrap_or(root);
        fs::create_dir_all(folder)?;
        // What a killed run leaves under generated/ is a stray to the next.
        let own = root.join(FOLDER);
        let folder = if folder.starts_with(&own) { folder } else { &own };
        fs::create_dir_all(folder)?;
        let mut staged =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        staged.write_all(text.as_bytes())?;
        Ok(staged.into_temp_path())
    };
    let staged = changes.iter().map(|change| {
        let staged = change.new.as_ref().map(|text| stage(change, text)).transpose();
        staged.with_context(|| format!("cannot write {}", change.path))
    });
    for (staged, change) in staged.collect::<Result<Vec<_>>>()?.into_iter().zip(changes) {
        let path = root.join(&change.path);
        let done = match staged {
            Some(staged) => staged.persist(path).map_err(std::io::Error::from),
            None => fs::remove_file(path),
        };
        done.with_context(|| format!("cannot replace {}", change.path))?;
    }
    Ok(())
}

impl Change {
    /// For a file that is not generated, such as a spec.
    pub fn replacing(path: &str, text: String) -> Self {
        Self { path: path.to_owned(), old: None, new: Some(text) }
    }

    fn diff(&self) -> TextDiff<'_, '_, str> {
        let [old, new] = [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default());
        TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new)
    }

    pub fn unified_diff(&self) -> String {
        let name = |side: &str, text: &Option<String>| {
            text.as_ref().map_or("/dev/null".to_owned(), |_| format!("{side}/{}", self.path))
        };
        self.diff().unified_diff().header(&name("a", &self.old), &name("b", &self.new)).to_string()
    }

    /// One line: what happens to the file, and to how many of its lines.
    pub fn summary(&self) -> String {
        let verb = match (&self.old, &self.new) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        let diff = self.diff();
        let count = |tag| diff.iter_all_changes().filter(|line| line.tag() == tag).count();
        format!(
            "{verb:<7} {} (+{} -{})",
            self.path,
            count(ChangeTag::Insert),
            count(ChangeTag::Delete)
        )
    }
}
