//! `opsmith.lock`: which Opsmith made a workspace, and what it wrote there.

use crate::pin::{self, Pin, VERSION};
use anyhow::{Context, Result, bail, ensure};
use emit::File;
use emit::writer::{self, Change};
use semver::Version;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path};

pub const STAMP: &str = "opsmith.lock";
const NOTICE: &str = "\
# Which opsmith made this workspace, and the CRC-32 of each file as it was written.
# `opsmith upgrade` tells your edits by these. Keep it in version control.
";

#[derive(Serialize, Deserialize)]
pub struct Stamp {
    pub version: String,
    /// Of Opsmith's repository, if the workspace gets it from there.
    pub revision: Option<String>,
    #[serde(default)]
    pub files: BTreeMap<String, u32>,
}

impl Stamp {
    pub fn of(pin: &Pin, files: &[File]) -> Self {
        let files = files.iter().map(|it| (it.path.clone(), crc32fast::hash(it.text.as_bytes())));
        Self { version: VERSION.to_owned(), revision: pin.revision(), files: files.collect() }
    }

    /// `None` for a workspace that `init` did not make, such as Opsmith's own repository.
    pub fn read(root: &Path) -> Result<Option<Self>> {
        let path = root.join(STAMP);
        let read = || -> Result<Self> {
            let table: toml::Table = fs::read_to_string(&path)?.parse()?;
            // The version comes first, since a later one may have changed the other keys.
            let theirs =
                table.get("version").and_then(|it| it.as_str()).context("it has no version")?;
            if Version::parse(theirs)? > Version::parse(VERSION)? {
                bail!(
                    "opsmith {theirs} made this workspace, and this is {VERSION}: install the newer one"
                );
            }
            let stamp: Self = table.try_into()?;
            let is_inside =
                |path: &Path| path.components().all(|it| matches!(it, Component::Normal(_)));
            if let Some(path) = stamp.files.keys().find(|path| !is_inside(Path::new(path))) {
                bail!("`{path}` is not a path in the workspace");
            }
            Ok(stamp)
        };
        path.exists().then(read).transpose().with_context(|| format!("cannot use {STAMP}"))
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        writer::apply(
            root,
            &[Change::replacing(STAMP, format!("{NOTICE}{}", toml::to_string(self)?))],
        )
    }

    /// Generated code compiles only against the packages of the opsmith that emits it.
    pub fn ensure_current(&self) -> Result<()> {
        let theirs = &self.version;
        ensure!(
            theirs == VERSION,
            "opsmith {theirs} made this workspace, and this is {VERSION}: run `opsmith upgrade`"
        );
        let ours = pin::installed_from_git().and_then(|it| it.revision());
        ensure!(
            ours.zip(self.revision.as_ref()).is_none_or(|(ours, theirs)| ours == *theirs),
            "another build of opsmith {VERSION} made this workspace: run `opsmith upgrade`"
        );
        Ok(())
    }
}
