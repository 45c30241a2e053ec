//! Changes to a workspace's specs that keep their meaning across versions.

use anyhow::{Context, Result};
use emit::writer::Change;
use model::Listed;
use semver::Version;
use std::collections::BTreeMap;
use std::path::Path;
use toml_edit::{DocumentMut, Item, TableLike, value};

/// From this version on, a pass with patterns also folds and hoists constants.
const FOLDING: Version = Version::new(0, 2, 0);

/// What the specs that version `old` wrote or read need. Doing it twice changes nothing more.
pub fn changes(root: &Path, old: &str) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    if Version::parse(old)? >= FOLDING {
        return Ok(changes);
    }
    for folder in model::dialect::folders(root) {
        let mut files = Vec::new();
        for listed in model::list_under(root, &folder)? {
            let text = std::fs::read_to_string(&listed.file)
                .with_context(|| format!("cannot read {}", listed.path))?;
            // `generate` reports what cannot be read, at its line.
            files.extend(text.parse::<DocumentMut>().ok().map(|it| (listed, text, it)));
        }
        let mut declared = Declared::new();
        for (listed, _, document) in &mut files {
            for (name, pass) in passes(&folder, listed, document) {
                let base = pass.get("extends").and_then(Item::as_str).map(|it| format!("_{it}"));
                declared.insert(name, (pass.iter().map(|it| it.0.to_owned()).collect(), base));
            }
        }
        for (listed, text, mut document) in files {
            let before = document.to_string();
            for (name, pass) in passes(&folder, &listed, &mut document) {
                keep_greedy_defaults(&name, pass, &declared);
            }
            let (after, ending) =
                (document.to_string(), if text.contains("\r\n") { "\r\n" } else { "\n" });
            changes.extend((after != before).then(|| {
                Change::replacing(&listed.path, ir::join(after.lines(), ending) + ending)
            }));
        }
    }
    Ok(changes)
}

/// The keys and the base of each pass and base.
type Declared = BTreeMap<String, (Vec<String>, Option<String>)>;

fn passes<'d>(
    folder: &Path,
    listed: &Listed,
    document: &'d mut DocumentMut,
) -> Vec<(String, &'d mut dyn TableLike)> {
    if listed.file.starts_with(folder.join("passes")) {
        return vec![(listed.name.clone(), document.as_table_mut())];
    }
    let inline = document
        .as_table_mut()
        .get_mut("passes")
        .and_then(Item::as_table_like_mut)
        .into_iter()
        .flat_map(|it| it.iter_mut());
    inline.filter_map(|(name, it)| Some((name.get().to_owned(), it.as_table_like_mut()?))).collect()
}

fn keep_greedy_defaults(name: &str, pass: &mut dyn TableLike, declared: &Declared) {
    let chain = std::iter::successors(declared.get(name), |it| declared.get(it.1.as_ref()?));
    let has =
        |key: &str| chain.clone().take(declared.len()).any(|it| it.0.iter().any(|it| it == key));
    if !name.starts_with('_') && !has("conversion") && (has("patterns") || has("fold")) {
        ["fold", "hoist_constants"]
            .into_iter()
            .filter(|key| !has(key))
            .for_each(|key| _ = pass.insert(key, value(false)));
    }
}
