//! `opsmith upgrade`: brings a workspace to this version, and keeps what its owner edited.

use crate::emit::LOCK_FILE;
use crate::kit::{self, STAMP, Stamp};
use crate::workspace::Workspace;
use anstream::{eprintln, println};
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

/// Where the new text of an edited file goes.
const SET_ASIDE: &str = ".upgrade";

/// Each step can be done twice, and the stamp comes last, so a run that is cut short can be redone.
pub fn run(workspace: &Workspace) -> Result<()> {
    let (root, lock) = (&workspace.root, workspace.lock()?);
    let old = Stamp::read(root)?.with_context(|| {
        format!("{} has no {STAMP}, so `opsmith init` did not make it", root.display())
    })?;
    let new = Stamp::current();
    for file in kit::files()? {
        let (path, given) = (file.path, old.files.get(file.path).copied());
        let is_spec = path.starts_with("specs/");
        match OnDisk::read(root, path)? {
            Some(found) if found.is(Some(file.checksum)) => {}
            // Only the workspace's own lock says what its stored programs mean.
            _ if path == LOCK_FILE => {}
            // A link is its owner's doing, wherever it leads.
            _ if given != Some(file.checksum) && root.join(path).is_symlink() => {
                set_aside(root, file)?
            }
            None if root.join(path).is_symlink() => {}
            None if is_spec && given.is_some() => {}
            Some(_) if given == Some(file.checksum) => {}
            Some(found) if !found.is(given) => set_aside(root, file)?,
            found => {
                file.write(root)?;
                println!("{:<7} {path}", if found.is_some() { "changed" } else { "added" });
            }
        }
    }
    for (path, &given) in old.files.iter().filter(|(path, _)| !new.files.contains_key(*path)) {
        match OnDisk::read(root, path)? {
            Some(found) if found.is(Some(given)) && !root.join(path).is_symlink() => {
                fs::remove_file(root.join(path))
                    .with_context(|| format!("cannot remove {path}"))?;
                println!("removed {path}");
            }
            Some(_) => eprintln!("warning: kept your {path}, which opsmith no longer has"),
            None => {}
        }
    }
    new.write(root)?;
    println!("The workspace is at opsmith {}", new.version);
    drop(lock);
    super::generate::run(workspace, false)
}

fn set_aside(root: &Path, file: &kit::File) -> Result<()> {
    file.write(&root.join(SET_ASIDE))?;
    eprintln!("warning: kept your {0}; merge {SET_ASIDE}/{0} into it", file.path);
    Ok(())
}

/// A file's checksum, and what it was if a checkout has turned the line ends.
struct OnDisk([u32; 2]);

impl OnDisk {
    fn read(root: &Path, path: &str) -> Result<Option<Self>> {
        let bytes = root.join(path).exists().then(|| fs::read(root.join(path))).transpose();
        Ok(bytes.with_context(|| format!("cannot read {path}"))?.map(|bytes| {
            let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
            Self([&bytes, text.as_bytes()].map(crc32fast::hash))
        }))
    }

    fn is(&self, checksum: Option<u32>) -> bool {
        checksum.is_some_and(|checksum| self.0.contains(&checksum))
    }
}
