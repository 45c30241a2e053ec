//! A spec is reported on, or else every emitter takes it.

#![no_main]
// The generator is a binary, so its modules are taken in whole.
#![allow(dead_code, unused_imports)]

#[path = "../../../generator/src/emit/mod.rs"]
mod emit;
#[path = "../../../generator/src/formula/mod.rs"]
mod formula;
#[path = "../../../generator/src/model/mod.rs"]
mod model;
#[path = "../../../generator/src/text/mod.rs"]
mod text;

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

/// The repository's specs and bases, by the text that refers to each.
static SPECS: LazyLock<Vec<([String; 2], String, String)>> = LazyLock::new(|| {
    let entries = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../specs"));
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

/// One thread, with the stack that `opsmith` gives it.
static THREAD: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(512 << 20).build().unwrap()
});

fn add_needed<'a>(text: &str, files: &mut BTreeMap<&'a str, &'a str>) {
    for (references, name, other) in SPECS.iter() {
        if references.iter().any(|it| text.contains(it)) && files.insert(name, other).is_none() {
            add_needed(other, files);
        }
    }
}

fn generate(text: &str) {
    let mut files = BTreeMap::from([("types", include_str!("../../../specs/types.toml"))]);
    files.insert(if text.contains("[attributes]") { "types" } else { "fuzzed" }, text);
    add_needed(text, &mut files);
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("specs")).unwrap();
    for (name, text) in files {
        fs::write(root.path().join(format!("specs/{name}.toml")), text).unwrap();
    }
    let Ok(loaded) = model::load(root.path()) else { return };
    if loaded.diagnostics.render(&loaded.sources, |_| true).is_empty() {
        emit::everything(root.path(), &loaded.model).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    THREAD.install(|| {
        generate(text);
        proc_macro2::extra::invalidate_current_thread_spans();
    });
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::mutate_text(data, size, max_size, seed)
});
