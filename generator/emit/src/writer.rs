//! The one place that changes generated files.

use crate::ownership;
use crate::{File, Output};
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use similar::{Algorithm, ChangeTag, TextDiff};
use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tempfile::TempPath;
use walkdir::{DirEntry, WalkDir};

const FOLDER: &str = "generated";
/// What is expected there, and not generated.
const BY_HAND: [&str; 3] =
    ["generated/Cargo.toml", "generated/kernels/Cargo.toml", "generated/python/__pycache__"];
/// Starts the name of a new text until it replaces its file. The next run clears what a killed one left.
const STAGED: &str = ".opsmith-staged-";

/// A file that is not as it should be. `None` is no file.
pub struct Change {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// The files and folders that someone else wrote, which stay as they are.
    pub foreign: Vec<String>,
}

/// What must change under `root` for its generated files to be just `output`.
pub fn changes(root: &Path, output: &Output) -> Result<Vec<Change>> {
    Ok(plan(root, output)?.changes)
}

/// Likewise for one file, whatever becomes of the others.
pub fn changes_to(root: &Path, file: &File) -> Result<Vec<Change>> {
    let mut plan = Plan::default();
    plan.replace(root, vec![file])?;
    Ok(plan.changes)
}

pub fn plan(root: &Path, output: &Output) -> Result<Plan> {
    let mut plan = Plan::default();
    plan.replace(root, output.files().collect())?;
    plan.remove(root, output)?;
    plan.changes.sort_by(|a, b| a.path.cmp(&b.path));
    plan.foreign.sort();
    Ok(plan)
}

/// `None` for what is not a file.
fn read(path: &Path) -> std::io::Result<Option<String>> {
    let bytes = path.is_file().then(|| fs::read(path)).transpose()?;
    // A checkout may have turned the line ends.
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).replace("\r\n", "\n")))
}

impl Plan {
    fn replace(&mut self, root: &Path, files: Vec<&File>) -> Result<()> {
        let is_current = |file: &File| {
            let path = root.join(&file.path);
            path.is_file() && fs::read(path).is_ok_and(|old| old == file.text.as_bytes())
        };
        let files: Vec<_> = files.into_par_iter().filter(|file| !is_current(file)).collect();
        let mut in_the_way = String::new();
        for File { path, text } in files {
            let old = read(&root.join(path)).with_context(|| format!("cannot read {path}"))?;
            let is_ours = match &old {
                Some(old) if old == text => continue,
                Some(old) => ownership::is_replaceable(path, old),
                None => root.join(path).symlink_metadata().is_err(),
            };
            if is_ours {
                self.changes.push(Change { path: path.clone(), old, new: Some(text.clone()) });
            } else if Path::new(path).starts_with(FOLDER) {
                in_the_way += &format!("\n  {path}");
            } else {
                // Nothing is built from what lies outside the folder.
                self.foreign.push(path.clone());
            }
        }
        ensure!(
            in_the_way.is_empty(),
            "opsmith did not write these files, and needs their names; move them away:{in_the_way}"
        );
        Ok(())
    }

    fn remove(&mut self, root: &Path, output: &Output) -> Result<()> {
        let paths = output.files().map(|file| Path::new(&file.path));
        let wanted: BTreeSet<_> = paths.flat_map(Path::ancestors).collect();
        let is_staged = |entry: &DirEntry| entry.file_name().to_string_lossy().starts_with(STAGED);
        let mut entries = WalkDir::new(root.join(FOLDER)).min_depth(1).into_iter();
        let mut unwanted = Vec::new();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let inner = entry.path().strip_prefix(root)?;
            let is_expected = BY_HAND.iter().any(|it| inner == Path::new(it));
            if entry.file_type().is_dir() {
                if !is_expected && !entry.file_name().to_string_lossy().starts_with('.') {
                    continue;
                }
                entries.skip_current_dir();
            }
            if !is_expected && !wanted.contains(inner) {
                unwanted.push(entry);
            }
        }
        unwanted.extend(
            WalkDir::new(root).min_depth(1).max_depth(1).into_iter().flatten().filter(is_staged),
        );
        for entry in unwanted {
            let inner = entry.path().strip_prefix(root)?;
            let path = ir::join(inner.iter().map(|it| it.to_string_lossy()), "/");
            let text = || read(entry.path()).ok().flatten();
            if entry.file_type().is_file()
                && (is_staged(&entry) || ownership::is_removable(&path, text))
            {
                self.changes.push(Change { old: text(), new: None, path });
            } else {
                self.foreign.push(path);
            }
        }
        Ok(())
    }
}

/// Writes every new text beside its file before it replaces any, so that a full disk or a
/// missing permission leaves the files as they were.
pub fn apply(root: &Path, changes: &[Change]) -> Result<()> {
    let staged = changes.iter().map(|change| {
        let staged = change.new.as_ref().map(|text| stage(&root.join(&change.path), text));
        staged.transpose().with_context(|| format!("cannot write {}", change.path))
    });
    for (staged, change) in staged.collect::<Result<Vec<_>>>()?.into_iter().zip(changes) {
        let done = match staged {
            Some((staged, target)) => staged.persist(target).map_err(std::io::Error::from),
            None => fs::remove_file(root.join(&change.path)),
        };
        done.with_context(|| format!("cannot replace {}", change.path))?;
    }
    Ok(())
}

/// The new text, and the file that it is to replace. A link stays, and its file changes.
fn stage(path: &Path, text: &str) -> Result<(TempPath, PathBuf)> {
    let target = dialect::files::behind_links(path)?;
    let folder = target.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut staged = tempfile::Builder::new()
        .prefix(STAGED)
        .make_in(folder, |path| fs::File::create_new(path))?;
    if let Ok(old) = target.metadata() {
        staged.as_file().set_permissions(old.permissions())?;
    }
    staged.write_all(text.as_bytes())?;
    Ok((staged.into_temp_path(), target))
}

impl Change {
    /// For a file that is not generated, such as a spec.
    pub fn replacing(path: &str, text: String) -> Self {
        Self { path: path.to_owned(), old: None, new: Some(text) }
    }

    fn diff(&self) -> TextDiff<'_, '_, str> {
        let [old, new] = [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default());
        // The default, Myers, runs out of time on a long file with many insertions.
        let mut config = TextDiff::configure();
        config.algorithm(Algorithm::Patience).timeout(Duration::from_secs(1)).diff_lines(old, new)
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
