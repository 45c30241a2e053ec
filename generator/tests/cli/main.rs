//! `opsmith`, run as its users run it.

mod diagnostics;
mod formats;
mod generate;
mod hostile;
mod init;
mod interrupted;
mod scratch;
mod starter;
mod tiles;
mod whole_path;
