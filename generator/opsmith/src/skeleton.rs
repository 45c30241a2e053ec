//! The files that `init` writes, apart from the generated ones.

use crate::pin::{self, PACKAGES, Pin, VERSION};
use anyhow::{Context, Result, ensure};
use emit::{File, render};
use serde_json::json;
use std::fs;
use std::path::Path;
use std::process::Command;
use support::embed;
use walkdir::WalkDir;

pub const CARGO_LOCK: &str = "Cargo.lock";

/// A package of the workspace.
struct Member {
    folder: &'static str,
    name: &'static str,
    target: &'static str,
    dependencies: &'static [&'static str],
    /// The body of `main`, for a program.
    main: Option<&'static str>,
}

const MEMBERS: [Member; 4] = [
    Member {
        folder: "driver",
        name: "driver",
        target: "[[bin]]\nname = \"opc\"\npath = \"src/main.rs\"",
        dependencies: &["generated", "opc"],
        main: Some("opc::main(&generated::CATALOGUE, generated::dialects::registry)"),
    },
    Member {
        folder: "generator",
        name: "generator",
        target: "[[bin]]\nname = \"opsmith\"\npath = \"src/main.rs\"",
        dependencies: &["opsmith"],
        main: Some("opsmith::main()"),
    },
    Member {
        folder: "generated",
        name: "generated",
        target: "[lib]\npath = \"src/lib.rs\"\ndoctest = false",
        dependencies: &["backend", "dialect", "ir", "kernels", "sfpu", "sim"],
        main: None,
    },
    Member {
        folder: "generated/kernels",
        name: "kernels",
        target: "[lib]\npath = \"lib.rs\"\ndoctest = false",
        dependencies: &["sfpu"],
        main: None,
    },
];

pub fn files(pin: &Pin) -> Result<Vec<File>> {
    let file = |path: &str, text: String| File { path: path.to_owned(), text };
    let readme =
        render(embed!("templates/workspace/README.md.tera"), &json!({ "version": VERSION }))?;
    let mut files = vec![
        file("Cargo.toml", manifest(pin)?),
        file("README.md", readme),
        file(".gitignore", "/target\n/.upgrade\n__pycache__\n".to_owned()),
        file(
            ".github/workflows/opsmith.yml",
            render(embed!("templates/workspace/workflow.yml.tera"), &json!({}))?,
        ),
    ];
    for Member { folder, name, target, dependencies, main } in MEMBERS {
        let context = json!({ "name": name, "target": target, "dependencies": dependencies });
        let manifest = render(embed!("templates/workspace/package.toml.tera"), &context)?;
        files.push(file(&format!("{folder}/Cargo.toml"), manifest));
        let main =
            main.map(|body| format!("fn main() -> std::process::ExitCode {{\n    {body}\n}}\n"));
        files.extend(main.map(|text| file(&format!("{folder}/src/main.rs"), text)));
    }
    let is_shown =
        |entry: &walkdir::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    let specs = WalkDir::new(Path::new(support::ROOT).join("specs")).follow_links(true);
    for entry in specs.sort_by_file_name().into_iter().filter_entry(is_shown) {
        let path = entry?.into_path();
        if path.is_file() {
            files.push(file(&path.strip_prefix(support::ROOT)?.to_string_lossy(), read(&path)?));
        }
    }
    Ok(files)
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

fn manifest(pin: &Pin) -> Result<String> {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let is_used = |library| MEMBERS.iter().any(|it| it.dependencies.contains(&library));
    let dependencies = PACKAGES.iter().filter_map(|(name, _)| {
        let library = name.trim_start_matches("opsmith-");
        is_used(library).then(|| json!({ "name": name, "library": library }))
    });
    let patches = PACKAGES.iter().filter(|_| matches!(pin, Pin::Folders)).map(|(name, folder)| {
        json!({ "name": name, "path": quoted(&pin::sources(name, folder).to_string_lossy()) })
    });
    let source = match pin {
        Pin::Git { url, revision } => format!("git = {}, rev = {}", quoted(url), quoted(revision)),
        Pin::Folders => format!("version = \"={VERSION}\""),
    };
    let context = json!({
        "rust_version": env!("CARGO_PKG_RUST_VERSION"),
        "dependencies": Vec::from_iter(dependencies),
        "patches": Vec::from_iter(patches),
        "source": source,
        "profiles": embed!("support/profiles.toml"),
    });
    render(embed!("templates/workspace/Cargo.toml.tera"), &context)
}

/// Locks the versions that Opsmith was tested with, unless the workspace has a lock already.
pub fn lock_dependencies(root: &Path) -> Result<()> {
    if !root.join(CARGO_LOCK).exists() {
        let ours = read(&pin::sources("generator", "").join(CARGO_LOCK))?;
        fs::write(root.join(CARGO_LOCK), ours).context("cannot write Cargo.lock")?;
    }
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["update", "--workspace", "--quiet"]).current_dir(root);
    let output = cargo.output().context("cannot run cargo")?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "cargo cannot update {CARGO_LOCK}: {}", said.trim());
    Ok(())
}
