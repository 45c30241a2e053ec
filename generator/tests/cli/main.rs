//! `opsmith`, run as its users run it.

mod adopt;
mod custom_calls;
mod device_ops;
mod diagnostics;
mod dialect_mistakes;
mod dialects;
mod editor;
mod export;
mod exported_code;
mod folders;
mod foreign_files;
mod formats;
mod generate;
mod hostile;
mod init;
mod interrupted;
mod judges;
mod replace;
mod review;
mod scratch;
mod starter;
mod takeover;
mod tiles;
mod try_op;
mod verifiers;
mod whole_path;
