//! `opsmith`, run as its users run it.

mod diagnostics;
mod generate;
mod hostile;
mod scratch;
mod starter;
mod whole_path;
