//! The files that `init` writes, and the stamp that says which of them a workspace was given.

use anyhow::{Context, Result, bail, ensure};
use semver::Version;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path};

pub const STAMP: &str = "opsmith.lock";
const NOTICE: &str = "\
# Which opsmith made this workspace, and the CRC-32 of each file as it was written.
# `opsmith upgrade` tells your edits by these. Keep it in version control.
";

static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kit.bin"));
static FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));

pub struct File {
    /// From the workspace's root.
    pub path: &'static str,
    pub checksum: u32,
    range: Range<usize>,
}

pub fn files() -> Result<&'static [File]> {
    ensure!(!FILES.is_empty(), "this opsmith was built in a workspace: use an installed one");
    Ok(FILES)
}

impl File {
    /// Leaves the file under `root` either as it was or complete.
    pub fn write(&self, root: &Path) -> Result<()> {
        replace(root, self.path, &BYTES[self.range.clone()])
    }
}

fn replace(root: &Path, path: &str, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let path = dialect::files::behind_links(&root.join(path))?;
        let folder = path.parent().unwrap_or(root);
        fs::create_dir_all(folder)?;
        let mode = if bytes.starts_with(b"#!/") { 0o777 } else { 0o666 };
        let create =
            |path: &Path| fs::File::options().write(true).create_new(true).mode(mode).open(path);
        let mut staged = tempfile::Builder::new().make_in(folder, create)?;
        staged.write_all(bytes)?;
        Ok(staged.into_temp_path().persist(path)?)
    };
    write().with_context(|| format!("cannot write {path}"))
}

#[derive(Serialize, Deserialize)]
pub struct Stamp {
    pub version: String,
    #[serde(default)]
    pub files: BTreeMap<String, u32>,
}

impl Stamp {
    pub fn current() -> Self {
        let files = FILES.iter().map(|file| (file.path.to_owned(), file.checksum));
        Self { version: env!("CARGO_PKG_VERSION").to_owned(), files: files.collect() }
    }

    /// `None` for a workspace that `init` did not make, such as Opsmith's own repository.
    pub fn read(root: &Path) -> Result<Option<Self>> {
        let path = root.join(STAMP);
        let read = || -> Result<Self> {
            let table: toml::Table = fs::read_to_string(&path)?.parse()?;
            // The version comes first, since a later one may have changed the other keys.
            let theirs =
                table.get("version").and_then(|it| it.as_str()).context("it has no version")?;
            let ours = env!("CARGO_PKG_VERSION");
            if Version::parse(theirs)? > Version::parse(ours)? {
                bail!(
                    "opsmith {theirs} made this workspace, and this is {ours}: install the newer one"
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
        replace(root, STAMP, format!("{NOTICE}{}", toml::to_string(self)?).as_bytes())
    }

    /// Generated code compiles only against the support crates of the opsmith that emits it.
    pub fn ensure_current(&self) -> Result<()> {
        let (theirs, ours) = (&self.version, env!("CARGO_PKG_VERSION"));
        ensure!(
            theirs == ours,
            "opsmith {theirs} made this workspace, and this is {ours}: run `opsmith upgrade`"
        );
        let mut sources = FILES.iter().filter(|file| file.path.ends_with(".rs"));
        ensure!(
            sources.all(|file| self.files.get(file.path) == Some(&file.checksum)),
            "another build of opsmith {ours} made this workspace: run `opsmith upgrade`"
        );
        Ok(())
    }
}
