//! The tree on disk. Every new file is written in full aside before any is moved into place, and a
//! journal lets the next run finish the moves of one that was killed.

use super::record::{Record, VERSION};
use anyhow::{Context, Result, ensure};
use emit::writer::Change;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 64 << 20;

pub struct Store {
    root: PathBuf,
    /// Out of the sight of `git status`, and from `root`.
    state: &'static str,
    record: String,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Journal {
    version: u64,
    /// The new text of each is in the staging folder, under its index.
    moves: Vec<Move>,
}

#[derive(Serialize, Deserialize)]
struct Move {
    path: String,
    old: Option<String>,
    is_removal: bool,
}

impl Store {
    pub fn open(root: &Path, target: &str, read_only: bool) -> Result<Self> {
        ensure!(root.is_dir(), "{} is not a folder", root.display());
        let lock = File::open(root).and_then(|folder| folder.lock().map(|()| folder));
        let lock = lock.with_context(|| format!("cannot lock {}", root.display()))?;
        let is_in_git = root.join(".git").is_dir() && !root.join(".opsmith").is_dir();
        let state = if is_in_git { ".git/opsmith" } else { ".opsmith" };
        let record = format!("{state}/{target}.json");
        let store = Self { root: root.to_owned(), state, record, _lock: lock };
        if let Some(journal) = store.versioned::<Journal>(&store.journal())? {
            ensure!(!read_only, "an export was interrupted here: run one without --dry-run first");
            store.finish(&journal)?;
            anstream::eprintln!("note: finished an export that was interrupted here");
        }
        Ok(store)
    }

    fn journal(&self) -> String {
        format!("{}/staged/journal.json", self.state)
    }

    fn staged(&self) -> PathBuf {
        self.root.join(self.state).join("staged")
    }

    pub fn read(&self, path: &str) -> Result<Option<String>> {
        let read = || {
            let file = self.root.join(path);
            match fs::metadata(&file) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                Ok(it) => ensure!(
                    it.is_file() && it.len() <= MAX_FILE_BYTES,
                    "not a file of at most 64 MiB"
                ),
                Err(error) => Err(error)?,
            }
            Ok(Some(fs::read_to_string(file)?))
        };
        read().with_context(|| format!("cannot read {}", self.root.join(path).display()))
    }

    /// The names in a folder, or none if it is not there.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        entries.filter_map(|it| it.file_name().into_string().ok()).collect()
    }

    fn versioned<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let parse = |text: String| {
            let value: serde_json::Value = serde_json::from_str(&text)?;
            ensure!(value["version"] == VERSION, "this opsmith reads version {VERSION}");
            Ok(serde_json::from_value(value)?)
        };
        let parsed = self.read(path)?.map(parse).transpose();
        parsed.with_context(|| format!("cannot use {}", self.root.join(path).display()))
    }

    pub fn record(&self) -> Result<Record> {
        Ok(self
            .versioned(&self.record)?
            .unwrap_or(Record::new(Default::default(), Default::default())))
    }

    pub fn commit(&self, changes: &[Change], record: &Record) -> Result<()> {
        let new = (!record.files.is_empty()).then(|| serde_json::to_string(record)).transpose()?;
        let record = Change { path: self.record.clone(), old: self.read(&self.record)?, new };
        let changes: Vec<_> =
            changes.iter().chain([&record]).filter(|it| it.old != it.new).collect();
        if changes.is_empty() {
            return Ok(());
        }
        let journal = self.stage(&changes).inspect_err(|_| _ = fs::remove_dir_all(self.staged()));
        self.finish(&journal.context("nothing was written")?)
    }

    fn stage(&self, changes: &[&Change]) -> Result<Journal> {
        let staged = self.staged();
        let write = |name: &str, text: &str| -> std::io::Result<File> {
            let mut file = File::create(staged.join(name))?;
            file.write_all(text.as_bytes())?;
            file.sync_all().map(|()| file)
        };
        // A run that was killed while staging has left these.
        _ = fs::remove_dir_all(&staged);
        fs::create_dir_all(&staged)
            .and_then(|()| write("../.gitignore", "*\n"))
            .with_context(|| format!("cannot write in {}", staged.display()))?;
        for (index, change) in changes.iter().enumerate() {
            let stage = || -> Result<()> {
                let path = self.resolved(&change.path);
                let folder = path.ancestors().skip(1).find(|folder| folder.exists());
                // Only a write shows whether the move will be allowed.
                tempfile::tempfile_in(folder.unwrap_or(&self.root))?;
                let file =
                    change.new.as_ref().map(|it| write(&index.to_string(), it)).transpose()?;
                if let (Some(file), Ok(old)) = (file, fs::metadata(path)) {
                    file.set_permissions(old.permissions())?;
                }
                Ok(())
            };
            stage().with_context(|| format!("cannot write {}", change.path))?;
        }
        let moves = changes.iter().map(|it| Move {
            path: it.path.clone(),
            old: it.old.clone(),
            is_removal: it.new.is_none(),
        });
        let journal = Journal { version: VERSION, moves: moves.collect() };
        write("journal", &serde_json::to_string(&journal)?)
            .and_then(|_| fs::rename(staged.join("journal"), self.root.join(self.journal())))
            .context("cannot write the journal")?;
        Ok(journal)
    }

    /// A link stays a link.
    fn resolved(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        path.canonicalize().unwrap_or(path)
    }

    fn finish(&self, journal: &Journal) -> Result<()> {
        for (index, step) in journal.moves.iter().enumerate() {
            let (staged, path) = (self.staged().join(index.to_string()), self.resolved(&step.path));
            let is_due = if step.is_removal { path.exists() } else { staged.exists() };
            if !is_due {
                continue;
            }
            ensure!(
                self.read(&step.path)? == step.old,
                "{} changed while an export was unfinished. Undo that change, or delete {} and \
                 restore the tree",
                step.path,
                self.staged().display()
            );
            let folder = path.parent().unwrap_or(&self.root);
            let moved = match step.is_removal {
                true => fs::remove_file(&path).map(|()| _ = fs::remove_dir(folder)),
                false => fs::create_dir_all(folder).and_then(|()| fs::rename(staged, &path)),
            };
            moved.with_context(|| {
                format!("cannot replace {}; the next export finishes this one", step.path)
            })?;
        }
        fs::remove_file(self.root.join(self.journal()))?;
        Ok(fs::remove_dir_all(self.staged())?)
    }
}
