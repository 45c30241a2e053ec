//! Reads and writes whole files. `-` is stdin or stdout.

use crate::failure::{Failure, Outcome};
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

pub use dialect::files::{
    MAX_MODULE_BYTES, as_text, ensure_not_foreign, is_standard, open, read, unreadable,
};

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

pub fn print(bytes: impl AsRef<[u8]>) -> Outcome {
    write(Path::new("-"), bytes)
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Outcome {
    dialect::files::write(path, bytes.as_ref()).map_err(|cause| match is_standard(path) {
        true if cause.kind() == ErrorKind::BrokenPipe => Failure::ClosedPipe,
        true => Failure::new(Path::new("<stdout>"), format_args!("cannot write: {cause}")),
        false => Failure::new(path, format_args!("cannot write the file: {cause}")),
    })
}

pub fn create_folder(path: &Path) -> Outcome {
    fs::create_dir_all(path)
        .map_err(|cause| Failure::new(path, format_args!("cannot create the folder: {cause}")))
}
