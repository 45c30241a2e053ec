//! `opsmith`, run as its users run it.

mod diagnostics;
mod generate;
mod hostile;
mod init;
mod scratch;
mod starter;
mod tiles;
mod whole_path;
