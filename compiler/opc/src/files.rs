//! Reads and writes whole files. `-` is stdin or stdout.

use crate::failure::{Failure, Outcome};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

pub use dialect::files::is_standard;

/// The most that a module may take, as text or as a flatbuffer.
pub const MAX_MODULE_BYTES: u64 = 2 << 30;

/// Refuses an output that is also an input or another output.
pub fn ensure_distinct<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Outcome {
    dialect::files::ensure_distinct(inputs, outputs).map_err(|(path, cause)| {
        Failure::new(if is_standard(path) { Path::new("<stdout>") } else { path }, cause)
    })
}

/// Whether it is stdout, a pipe or a device.
pub fn is_stream(path: &Path) -> bool {
    is_standard(path) || path.metadata().is_ok_and(|it| !it.is_file())
}

/// In either case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
}

/// How a file that `opc` writes unasked is told from the user's own.
pub fn starts_with(path: &Path, mark: &str) -> bool {
    let mut start = vec![0; mark.len()];
    let read = |mut file: File| file.read_exact(&mut start);
    path.is_file() && File::open(path).and_then(read).is_ok() && start == mark.as_bytes()
}

pub fn read(path: &Path, limit: u64) -> ir::Result<Vec<u8>> {
    let too_large = || ir::error!("the file is larger than the limit of {} MiB", limit >> 20);
    let unreadable = |cause| ir::error!("cannot read the file: {cause}");
    let mut bytes = Vec::new();
    let reader: Box<dyn Read> = if is_standard(path) {
        Box::new(io::stdin())
    } else {
        let file = File::open(path).map_err(unreadable)?;
        match file.metadata().map_err(unreadable)?.len() {
            length if length > limit => return Err(too_large()),
            length => bytes.reserve(length as usize),
        }
        Box::new(file)
    };
    reader.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    dialect::files::ensure_not_foreign(&bytes)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

pub fn print(bytes: impl AsRef<[u8]>) -> Outcome {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()).map_err(|cause| {
        match cause.kind() {
            ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::new(Path::new("<stdout>"), format_args!("cannot write: {cause}")),
        }
    })
}

/// Leaves the file either as it was or complete.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Outcome {
    if is_standard(path) {
        return print(bytes);
    }
    replace(path, bytes.as_ref())
        .map_err(|cause| Failure::new(path, format_args!("cannot write the file: {cause}")))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A rename would put a plain file in the place of /dev/null or of a pipe.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let path = &dialect::files::behind_links(path)?;
    let folder = path.parent().unwrap_or(Path::new("."));
    let create = |path: &Path| File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(folder, create)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

pub fn create_folder(path: &Path) -> Outcome {
    fs::create_dir_all(path)
        .map_err(|cause| Failure::new(path, format_args!("cannot create the folder: {cause}")))
}
