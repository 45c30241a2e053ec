//! The way to the files at the top of Opsmith's repository, from a checkout or from its packages.

/// The folder that holds `specs/`, `support/` and `templates/`.
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

include!(concat!(env!("OUT_DIR"), "/embed.rs"));
