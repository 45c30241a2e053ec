//! Packs `kit/`, the files of a new workspace, for `src/kit.rs`.
//!
//! `kit/` is mostly links into the repository, since `cargo package` follows links but takes
//! nothing from above the crate. It also skips a folder that has a `Cargo.toml`, so Cargo's files
//! end in `.in`, and `dot-` stands for a leading dot.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};
use walkdir::{DirEntry, WalkDir};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let is_release = env::var("PROFILE")? == "release";
    let (mut bytes, mut index) = (Vec::new(), String::new());
    let entries = WalkDir::new("kit").follow_links(true).sort_by_file_name().into_iter();
    // The copy of this crate that `init` writes has no kit.
    for entry in entries.filter_entry(is_source).take_while(|_| Path::new("kit").exists()) {
        let entry = entry?;
        if entry.file_type().is_dir() {
            continue;
        }
        // Editing a spec or a page must not rebuild the generator that is about to read it.
        if is_release || entry.path().extension().is_some_and(|it| it == "rs" || it == "in") {
            println!("cargo::rerun-if-changed={}", entry.path().display());
        }
        let (path, start) = (path_in_workspace(entry.path().strip_prefix("kit")?), bytes.len());
        bytes.extend(fs::read(entry.path())?);
        let (range, checksum) = (start..bytes.len(), crc32fast::hash(&bytes[start..]));
        writeln!(index, "File {{ path: {path:?}, checksum: {checksum}, range: {range:?} }},")?;
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    fs::write(out.join("kit.bin"), bytes)?;
    Ok(fs::write(out.join("kit.rs"), format!("&[{index}]"))?)
}

fn is_source(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    !name.starts_with('.') && name != "__pycache__"
}

fn path_in_workspace(path: &Path) -> String {
    let names = path.iter().map(|name| {
        let name = name.to_string_lossy();
        let name = name.strip_suffix(".in").filter(|it| it.starts_with("Cargo.")).unwrap_or(&name);
        name.strip_prefix("dot-").map_or_else(|| name.to_owned(), |rest| format!(".{rest}"))
    });
    names.collect::<Vec<_>>().join("/")
}
