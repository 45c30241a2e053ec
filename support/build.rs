//! Writes `embed!`. A macro can know its own crate's folder only as a literal.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=support/build.rs");
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/");
    let embed = format!(
        "/// The text of the file at this path from [`ROOT`]. The path may come in parts.
        #[macro_export]
        macro_rules! embed {{
            ($($part:expr),+) => {{ include_str!(concat!({root:?}, $($part),+)) }};
        }}"
    );
    let folder = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    std::fs::write(folder.join("embed.rs"), embed)
}
