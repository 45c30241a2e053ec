//! Where a workspace gets Opsmith's packages: from wherever this program was built.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each package, and its folder in the repository.
pub const PACKAGES: [(&str, &str); 14] = [
    ("opsmith", "generator/opsmith"),
    ("opsmith-backend", "compiler/backend"),
    ("opsmith-dialect", "compiler/dialect"),
    ("opsmith-emit", "generator/emit"),
    ("opsmith-export", "generator/export"),
    ("opsmith-formula", "generator/formula"),
    ("opsmith-ir", "compiler/ir"),
    ("opsmith-judge", "generator/judge"),
    ("opsmith-model", "generator/model"),
    ("opsmith-opc", "compiler/opc"),
    ("opsmith-sfpu", "sim/sfpu"),
    ("opsmith-sim", "sim"),
    ("opsmith-support", ""),
    ("opsmith-text", "generator/text"),
];

pub enum Pin {
    Git {
        url: String,
        revision: String,
    },
    /// A checkout, or a folder of unpacked packages.
    Folders,
}

impl Pin {
    pub fn of_this_program() -> Result<Self> {
        let root = Path::new(support::ROOT);
        let gone = format!("this opsmith was built from {}, which is gone", root.display());
        ensure!(root.join("specs").is_dir(), "{gone}: install it again");
        // Cargo marks its own copies of a git repository so.
        let is_from_git = root.join(".cargo-ok").exists();
        installed_from_git()
            .or((!is_from_git).then_some(Self::Folders))
            .context("this opsmith was built in a workspace: use an installed one")
    }

    pub fn revision(&self) -> Option<String> {
        if let Self::Git { revision, .. } = self { Some(revision.clone()) } else { None }
    }
}

/// What `cargo install --git` has recorded beside this program.
pub fn installed_from_git() -> Option<Pin> {
    let record = std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
    let record: toml::Table = std::fs::read_to_string(record).ok()?.parse().ok()?;
    let prefix = format!("generator {VERSION} (git+");
    let source = record.get("v1")?.as_table()?.keys().find_map(|it| it.strip_prefix(&prefix))?;
    let (url, revision) = source.strip_suffix(')')?.rsplit_once('#')?;
    Some(Pin::Git { url: url.split('?').next()?.to_owned(), revision: revision.to_owned() })
}

/// The sources of a package, which the repository has in `folder`.
pub fn sources(package: &str, folder: &str) -> PathBuf {
    let root = Path::new(support::ROOT);
    match root.join("generator").is_dir() {
        true => root.join(folder).components().collect(),
        false => root.with_file_name(format!("{package}-{VERSION}")),
    }
}
