//! Adds code to somebody else's tree, and can later find it again, with no marks in the code.

/// Fills in the template at this path under `templates/`.
macro_rules! render {
    ($name:literal, $context:tt) => {
        emit::render(support::embed!("templates/", $name, ".tera"), &serde_json::json!($context))
    };
}

mod cpp_edit;
mod cpp_flow;
pub mod cpp_scan;
pub mod cpp_unit;
pub mod dialect;
mod document;
mod format;
mod merge;
mod patch;
mod places;
mod record;
mod store;
mod tablegen;
pub mod tt_emule;
pub mod tt_mlir;

pub use patch::{Patch, license};
pub use places::contains_words;

use anstream::{eprintln, println};
use anyhow::{Context, Result, bail, ensure};
use document::Document;
use emit::writer::Change;
use merge::Merge;
use patch::{Action, Edit};
use places::{Place, Places};
use record::Record;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use store::Store;

#[derive(clap::Args)]
#[group(id = "export")]
pub struct Options {
    /// The root of the tree
    #[arg(long, value_name = "DIR")]
    pub into: PathBuf,
    /// Write nothing, and print the patch
    #[arg(long)]
    pub dry_run: bool,
    /// Replace exported code that has been edited since, instead of merging the two
    #[arg(long)]
    force: bool,
    /// Leave the new code unformatted
    #[arg(long)]
    no_format: bool,
    /// The formatter of C++, if the tree has a .clang-format
    #[arg(long, value_name = "PROGRAM", default_value = "clang-format")]
    clang_format: PathBuf,
    /// The formatter of Python, if the tree's pre-commit hooks name it
    #[arg(long, value_name = "PROGRAM", default_value = "black")]
    black: PathBuf,
}

/// From the name of a `replace` place, its original lines and every op's item, its new lines.
pub type Compose = fn(&str, &str, &[&str]) -> Result<String>;

/// A tree that no other export can touch until this is dropped.
pub struct Tree<'a> {
    options: &'a Options,
    places: Places,
    store: Store,
    /// The files that hold exported code.
    exported: BTreeMap<String, Document>,
    needs: record::Needs,
    compose: Compose,
}

impl<'a> Tree<'a> {
    /// `target` is a table of the places file.
    pub fn open(options: &'a Options, target: &str) -> Result<Self> {
        Self::at(&options.into, options, target)
    }

    /// The same for a folder that need not exist yet.
    pub fn open_or_start(options: &'a Options, target: &str) -> Result<Self> {
        let root = &options.into;
        match (root.exists(), options.dry_run) {
            (true, _) => {}
            (false, true) => return Self::at(tempfile::tempdir()?.path(), options, target),
            (false, false) => std::fs::create_dir_all(root)
                .with_context(|| format!("cannot create {}", root.display()))?,
        }
        Self::open(options, target)
    }

    fn at(root: &Path, options: &'a Options, target: &str) -> Result<Self> {
        let store = Store::open(root, target, options.dry_run)?;
        let load = |(path, file): (String, _)| {
            let text = store.read(&path)?;
            Ok((path, Document::recorded(text, file)))
        };
        let Record { files, needs, .. } = store.record()?;
        let exported = files.into_iter().map(load).collect::<Result<_>>()?;
        let compose: Compose = |place, _, _| bail!("nothing composes the place {place}");
        Ok(Self { options, places: Places::of(target)?, store, exported, needs, compose })
    }

    pub fn composing(self, compose: Compose) -> Self {
        Self { compose, ..self }
    }

    fn document(&self, path: &str) -> Result<Document> {
        match self.exported.get(path) {
            Some(document) => Ok(document.clone()),
            None => Ok(Document::new(self.store.read(path)?)),
        }
    }

    /// The file as it would be without any export, with `\n` for line ends.
    pub fn read(&self, path: &str) -> Result<Option<String>> {
        Ok(self.document(path)?.original())
    }

    /// The same for the file of a place, which must exist.
    pub fn original(&self, place: &str) -> Result<String> {
        let path = &self.places.get(place)?.file;
        self.read(path)?.with_context(|| self.places.no_file(path, &self.options.into))
    }

    /// The same for all the C++ sources in its folder, one after another.
    fn originals_beside(&self, place: &str) -> Result<String> {
        let (folder, _) = self.places.get(place)?.file.rsplit_once('/').unwrap_or_default();
        let mut text = String::new();
        for name in self.store.list(folder).iter().filter(|it| it.ends_with(".cpp")) {
            text.extend(self.read(&format!("{folder}/{name}"))?);
        }
        Ok(text)
    }

    /// Its functions, classes and tables that mention `word`.
    fn items(&self, place: &str, word: &str) -> Result<Vec<cpp_edit::Excerpt>> {
        Ok(cpp_edit::items(&self.places.get(place)?.file, &self.original(place)?, word))
    }

    pub fn has_exported(&self, owner: &str) -> bool {
        self.exported.values().any(|document| document.has_piece_of(owner))
    }

    pub fn has_piece(&self, place: &str, name: &str) -> bool {
        self.piece(place, name).is_some()
    }

    /// Those of the piece that stands in for the tree's code under this name.
    fn facts(&self, name: &str) -> Option<&BTreeSet<String>> {
        self.exported
            .values()
            .find_map(|it| Some(&it.pieces[it.piece(patch::ADOPTED, name)?].facts))
    }

    /// As the last export wrote it.
    fn piece(&self, place: &str, name: &str) -> Option<&str> {
        self.exported.values().find_map(|it| Some(&*it.pieces[it.piece(place, name)?].text))
    }

    pub fn has_place(&self, name: &str) -> bool {
        let site = |place: &Place| self.document(&place.file)?.site(place, "");
        self.places.get(name).and_then(site).is_ok()
    }

    /// The file of an edit, and its place there unless it replaces some lines or all of them.
    fn target<'e>(&'e self, edit: &'e Edit) -> Result<(&'e String, Option<&'e Place>)> {
        if let Some(old) = &edit.replaces {
            return Ok((&old.path, None));
        }
        let place = (edit.action != Action::Create).then(|| self.places.get(&edit.place));
        let place = place.transpose()?;
        Ok((place.map_or(&edit.name, |it| edit.file.as_ref().unwrap_or(&it.file)), place))
    }

    /// Whether an earlier export has written some form of the patch.
    fn holds_some_of(&self, patch: &Patch) -> bool {
        let is_there =
            |edit: &Edit| edit.action != Action::Ensure && self.has_piece(&edit.place, &edit.name);
        patch.edits.is_empty() || patch.edits.iter().any(is_there)
    }

    /// The first file that the patch adds to and the tree lacks, as a reason.
    fn missing_file(&self, patch: &Patch) -> Result<Option<String>> {
        for edit in &patch.edits {
            if let (path, Some(_)) = self.target(edit)?
                && self.store.read(path)?.is_none()
            {
                return Ok(Some(format!("the tree has no {path}")));
            }
        }
        Ok(None)
    }

    /// The same, or else the first place that cannot be found.
    fn missing_place(&self, patch: &Patch) -> Result<Option<String>> {
        let mut reason = self.missing_file(patch)?;
        for edit in patch.edits.iter().filter(|it| !self.has_piece(&it.place, &it.name)) {
            if let (None, (path, Some(place))) = (&reason, self.target(edit)?) {
                reason = self.document(path)?.site(place, "").err().map(|it| it.to_string());
            }
        }
        Ok(reason)
    }

    /// Refuses to remove an owner that another still needs.
    fn needs_after(&self, patches: &[Patch]) -> Result<record::Needs> {
        let mut needs = self.needs.clone();
        needs.extend(patches.iter().map(|it| (it.owner.clone(), it.needs.clone())));
        needs.retain(|_, needed| !needed.is_empty());
        for Patch { owner, .. } in
            patches.iter().filter(|it| it.edits.is_empty() && it.kept.is_empty())
        {
            if let Some((user, _)) = needs.iter().find(|it| it.1.contains(owner)) {
                bail!(
                    "cannot remove {owner}: the code of {user} builds its op. Remove both, or first export {user} without that call"
                );
            }
        }
        Ok(needs)
    }

    /// Makes the tree hold what each patch gives, in place of what its owner gave before.
    pub fn apply(self, patches: &[Patch]) -> Result<()> {
        let (needs, documents) = (self.needs_after(patches)?, Merge::run(&self, patches)?);
        let change = |(path, document): (&String, &Document)| Change {
            path: path.clone(),
            old: document.on_disk.clone(),
            new: document.text(),
        };
        let mut changes: Vec<_> =
            documents.iter().map(change).filter(|it| it.old != it.new).collect();
        for (path, text) in patches.iter().flat_map(|patch| &patch.seeds) {
            if self.store.read(path)?.is_none() {
                changes.push(Change { path: path.clone(), old: None, new: Some(text.clone()) });
            }
        }
        if self.options.dry_run {
            // Not through `anstream`, which would drop the control characters of a context line.
            let patch: String = changes.iter().map(Change::unified_diff).collect();
            let written = std::io::stdout().write_all(patch.as_bytes()).map_err(|it| it.kind());
            let is_fine = matches!(written, Ok(()) | Err(std::io::ErrorKind::BrokenPipe));
            ensure!(is_fine, "cannot print the patch");
        } else {
            let files =
                documents.iter().filter_map(|(path, it)| Some((path.clone(), it.record()?)));
            self.store.commit(&changes, &Record::new(files.collect(), needs))?;
            changes.iter().for_each(|change| println!("{}", change.summary()));
            match changes.len() {
                0 => println!("{} is up to date", self.options.into.display()),
                1 => println!("1 file changed"),
                count => println!("{count} files changed"),
            }
        }
        patches.iter().flat_map(|patch| &patch.notes).for_each(|note| eprintln!("note: {note}"));
        Ok(())
    }
}
