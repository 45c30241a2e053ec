//! `opsmith upgrade`: brings a workspace to this version, and keeps what its owner edited.

use crate::pin::Pin;
use crate::skeleton::{self, CARGO_LOCK};
use crate::stamp::{STAMP, Stamp};
use crate::workspace::Workspace;
use anstream::{eprintln, println};
use anyhow::{Context, Result};
use emit::writer::{self, Change};
use emit::{File, LOCK_FILE};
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
    let pin = Pin::of_this_program()?;
    let files = skeleton::files(&pin)?;
    let new = Stamp::of(&pin, &files);
    for file in &files {
        let (path, given, checksum) =
            (&*file.path, old.files.get(&file.path).copied(), new.files[&file.path]);
        let is_spec = path.starts_with("specs/");
        match OnDisk::read(root, path)? {
            Some(found) if found.is(Some(checksum)) => {}
            // Only the workspace's own lock says what its stored programs mean.
            _ if path == LOCK_FILE => {}
            // A link is its owner's doing, wherever it leads.
            _ if given != Some(checksum) && root.join(path).is_symlink() => set_aside(root, file)?,
            None if root.join(path).is_symlink() => {}
            None if is_spec && given.is_some() => {}
            Some(_) if given == Some(checksum) => {}
            Some(found) if !found.is(given) => set_aside(root, file)?,
            found => {
                write(root, file)?;
                println!("{:<7} {path}", if found.is_some() { "changed" } else { "added" });
            }
        }
    }
    let dropped = old.files.iter().filter(|(path, _)| !new.files.contains_key(*path));
    remove(root, dropped)?;
    let migrated = crate::migration::changes(root, &old.version)?;
    writer::apply(root, &migrated)?;
    migrated.iter().for_each(|change| println!("{}", change.summary()));
    // Your own manifest may have to be merged first.
    if let Err(cause) = skeleton::lock_dependencies(root) {
        eprintln!("warning: {cause:#}");
    }
    new.write(root)?;
    println!("The workspace is at opsmith {}", new.version);
    drop(lock);
    super::generate::run(workspace, false)
}

/// Removes the files that still have these checksums, and the folders that this leaves empty.
fn remove<'a>(root: &Path, files: impl Iterator<Item = (&'a String, &'a u32)>) -> Result<()> {
    // Version 0.1.0 wrote this link, and did not list it.
    let link = root.join("generator/templates");
    if link.read_link().is_ok_and(|it| it == Path::new("../templates")) {
        fs::remove_file(link).context("cannot remove generator/templates")?;
    }
    let mut count = 0;
    for (path, &given) in files {
        match OnDisk::read(root, path)? {
            Some(found) if found.is(Some(given)) && !root.join(path).is_symlink() => {
                fs::remove_file(root.join(path))
                    .with_context(|| format!("cannot remove {path}"))?;
                let folders = Path::new(path).ancestors().skip(1).filter(|it| *it != Path::new(""));
                _ = folders.map(|it| root.join(it)).try_for_each(fs::remove_dir);
                count += 1;
            }
            Some(_) if path != CARGO_LOCK => {
                eprintln!("warning: kept your {path}, which opsmith no longer has or builds")
            }
            _ => {}
        }
    }
    if count > 0 {
        println!("removed {count} unedited files that opsmith no longer has");
    }
    Ok(())
}

fn write(root: &Path, file: &File) -> Result<()> {
    writer::apply(root, &[Change::replacing(&file.path, file.text.clone())])
}

fn set_aside(root: &Path, file: &File) -> Result<()> {
    write(&root.join(SET_ASIDE), file)?;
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
