//! The targets that need the generator.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The repository's specs and bases, by the text that refers to each.
static SPECS: LazyLock<Vec<([String; 2], String, String)>> = LazyLock::new(|| {
    let entries = walkdir::WalkDir::new(Path::new(ROOT).join("specs"));
    let specs = entries.into_iter().flatten().filter_map(|entry| {
        let name = entry.file_name().to_str()?.strip_suffix(".toml")?;
        let references = match name.strip_prefix('_') {
            Some(base) => [format!("extends = \"{base}\""), format!("extends = '{base}'")],
            None => [format!("ttir::{name}("), format!("llk::{name}(")],
        };
        Some((references, name.to_owned(), fs::read_to_string(entry.path()).ok()?))
    });
    specs.collect()
});

fn add_needed<'a>(text: &str, files: &mut BTreeMap<&'a str, &'a str>) {
    for (references, name, other) in SPECS.iter() {
        if references.iter().any(|it| text.contains(it)) && files.insert(name, other).is_none() {
            add_needed(other, files);
        }
    }
}

pub fn op_spec(text: &str) {
    let mut files = BTreeMap::from([("types", include_str!("../../../specs/types.toml"))]);
    files.insert(if text.contains("[attributes]") { "types" } else { "fuzzed" }, text);
    add_needed(text, &mut files);
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("specs")).unwrap();
    for (name, text) in files {
        fs::write(root.path().join(format!("specs/{name}.toml")), text).unwrap();
    }
    generate(root.path());
}

/// The first line is a comment that names the file of an example that the text replaces.
pub fn dialect_spec(text: &str) {
    let path = text.lines().next().and_then(|line| line.strip_prefix("# examples/"));
    let Some((example, path)) = path.and_then(|path| path.split_once('/')) else { return };
    let Some(example) = examples().find(|folder| folder.ends_with(example)) else { return };
    let root = tempfile::tempdir().unwrap();
    let entries = walkdir::WalkDir::new(example.join("specs")).into_iter().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(&example).unwrap();
        let own = fs::read_to_string(entry.path()).unwrap();
        fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        fs::write(root.path().join(name), if name == path { text } else { &own }).unwrap();
    }
    generate(root.path());
}

fn examples() -> impl Iterator<Item = std::path::PathBuf> {
    let folders = fs::read_dir(Path::new(ROOT).join("examples")).unwrap();
    folders.map(|entry| entry.unwrap().path()).filter(|folder| folder.join("specs").is_dir())
}

/// The specs are reported on, or else every emitter takes them.
fn generate(root: &Path) {
    let Ok(loaded) = model::load(root) else { return };
    if loaded.diagnostics.render(&loaded.sources, |_| true).is_empty() {
        emit::everything(root, &loaded.model, emit::docs::Judged { titles: &[], cells: &|_, _| Vec::new() }).unwrap();
    }
    proc_macro2::extra::invalidate_current_thread_spans();
}

thread_local! {
    static REGISTRIES: Vec<dialect::Registry> =
        examples().map(|root| model::load(&root).unwrap().model.dialects.registry(None)).collect();
}

/// A module that verifies prints as text that reads back, and each pass takes it or refuses it.
pub fn assembly(text: &str) {
    REGISTRIES.with(|registries| {
        for registry in registries {
            let Ok(module) = registry.read(text) else { continue };
            let printed = registry.print(&module, Default::default());
            let again = registry.read(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
            assert_eq!(registry.print(&again, Default::default()), printed);
            for invocation in registry.passes().flat_map(|pass| pass.with_options("")) {
                let _ = registry.run(module.clone(), &invocation);
            }
        }
    });
}
