//! How every command line reads and writes the files that it is given. `-` is stdin or stdout.

use ir::{Position, Result, bail, error};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The most that a module may take, as text or as a flatbuffer.
pub const MAX_MODULE_BYTES: u64 = 2 << 30;

/// As in Linux.
const MAX_LINKS: usize = 40;

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// The file that `path` leads to, which need not exist. A rename onto `path` would replace a link.
pub fn behind_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = path.with_file_name("").join(fs::read_link(&path)?);
    }
    Err(io::Error::other("its links form a loop"))
}

/// The same for every spelling of a path, and every link to it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Stdout,
    Existing { device: u64, inode: u64 },
    New(PathBuf),
}

impl Identity {
    /// `None` for what any number of writers can share, such as /dev/null.
    fn of(path: &Path) -> Option<Self> {
        if let Ok(it) = path.metadata() {
            return it.is_file().then(|| Self::Existing { device: it.dev(), inode: it.ino() });
        }
        let path = behind_links(path).ok()?;
        let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        Some(Self::New(in_real_folder().unwrap_or(path)))
    }
}

/// Fails, with the path and the cause, for an output that is also an input or another output.
pub fn ensure_distinct<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), (&'a Path, String)> {
    let mut roles = BTreeMap::new();
    for path in inputs {
        let file = if is_standard(path) { Path::new("/dev/stdin") } else { path };
        roles.extend(Identity::of(file).map(|identity| (identity, ("the input", path))));
    }
    for path in outputs {
        let identity = if is_standard(path) { Some(Identity::Stdout) } else { Identity::of(path) };
        if let Some((role, other)) = identity.and_then(|it| roles.insert(it, ("the output", path)))
        {
            let other = other.display();
            return Err((path, format!("this output would overwrite {role} `{other}`")));
        }
    }
    Ok(())
}

/// Names the formats that are most easily taken for one that we read.
pub fn ensure_not_foreign(bytes: &[u8]) -> Result<()> {
    // tt-mlir's identifier follows a size and an offset, where text would have no zero byte.
    let identifier = bytes.get(8..12).filter(|_| bytes[..8].contains(&0));
    let tt_mlir = "run it with tt-mlir's ttrt, or give the TTIR that it was compiled from";
    let (format, advice) = match (bytes, identifier) {
        (_, Some(b"TTNN")) => ("a .ttnn binary of tt-mlir", tt_mlir),
        (_, Some(b"TTM0")) => ("a .ttm binary of tt-mlir", tt_mlir),
        ([b'M', b'L', 0xEF, b'R', ..], _) => {
            ("MLIR bytecode", "print it as text with mlir-opt or ttmlir-opt")
        }
        ([b'P', b'K', 3, 4, ..], _) => (
            "a zip archive, such as NumPy's .npz or PyTorch's .pt",
            "tensors go in one safetensors file, or each in a .npy file",
        ),
        _ => return Ok(()),
    };
    bail!("this is {format}, which Opsmith does not read: {advice}")
}

pub fn unreadable(cause: io::Error) -> ir::Error {
    error!("cannot read the file: {cause}")
}

fn too_large(limit: u64) -> ir::Error {
    error!("the file is larger than the limit of {} MiB", limit >> 20)
}

/// The file, and its length if that is known.
pub fn open(path: &Path, limit: u64) -> Result<(Box<dyn Read>, u64)> {
    if is_standard(path) {
        return Ok((Box::new(io::stdin()), 0));
    }
    let file = File::open(path).map_err(unreadable)?;
    match file.metadata().map_err(unreadable)?.len() {
        length if length > limit => Err(too_large(limit)),
        length => Ok((Box::new(file), length)),
    }
}

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (reader, length) = open(path, limit)?;
    let mut bytes = Vec::with_capacity(length as usize);
    reader.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    ensure_not_foreign(&bytes)?;
    if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
}

pub fn as_text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|cause| {
        let lines = bytes[..cause.valid_up_to()].split(|&byte| byte == b'\n');
        let column = lines.clone().next_back().map_or(0, <[u8]>::len) as u32 + 1;
        error!("the file is neither UTF-8 text nor a flatbuffer of this compiler")
            .at(Some(Position { line: lines.count() as u32, column }))
    })
}

/// Leaves the file either as it was or complete.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_standard(path) {
        let mut stdout = io::stdout().lock();
        return stdout.write_all(bytes).and_then(|()| stdout.flush());
    }
    let existing = fs::metadata(path).ok();
    // A rename would put a plain file in the place of /dev/null or of a pipe.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let path = &behind_links(path)?;
    let folder = path.parent().unwrap_or(Path::new("."));
    let create = |path: &Path| File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(folder, create)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}
