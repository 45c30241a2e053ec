//! Finds the spec files, and lays each over the base that it extends.

use super::op_name_fault;
use anyhow::{Result, bail};
use heck::ToUpperCamelCase;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use text::{Diagnostic, Diagnostics, Node, Sources, Span};
use walkdir::WalkDir;

pub const TYPE_TABLE: &str = "specs/types.toml";
/// The folder of a spec that is started without ttnn, which would tell its family.
pub const NO_FAMILY: &str = "new";
const APPENDED: &[&str] = &["let", "verify", "cases", "traits", "folds"];
pub const MAX_BASES: usize = 8;

pub struct SpecFile {
    pub name: String,
    /// From the workspace's root.
    pub path: String,
    /// `None` if the file, or its base, cannot be made sense of.
    pub node: Option<Node>,
}

/// A spec or a base, not yet read.
pub struct Listed {
    pub name: String,
    /// From the workspace's root.
    pub path: String,
    pub file: PathBuf,
}

/// The specs of TTIR and TTNN.
pub fn list(root: &Path) -> Result<Vec<Listed>> {
    let (mut listed, dialects) =
        (list_under(root, &root.join("specs"))?, super::dialect::folders(root));
    listed.retain(|it| !dialects.iter().any(|folder| it.file.starts_with(folder)));
    Ok(listed)
}

pub fn list_under(root: &Path, folder: &Path) -> Result<Vec<Listed>> {
    let mut listed = Vec::new();
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
    let shown = |path: &Path| {
        ir::join(path.strip_prefix(root).unwrap_or(path).iter().map(|it| it.to_string_lossy()), "/")
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    // A spec that is passed over would have its generated files removed.
    for entry in entries.filter_entry(|entry| !is_hidden(entry.path())) {
        let entry = match entry {
            Ok(entry) => entry,
            // Emacs locks a file with a hidden link to nowhere.
            Err(cause) if cause.path().is_some_and(is_hidden) => continue,
            Err(cause) => {
                let path = shown(cause.path().unwrap_or(folder));
                match cause.io_error() {
                    Some(cause) => bail!("cannot read {path}: {cause}"),
                    None => bail!("{path} is a link to a folder that holds it"),
                }
            }
        };
        let (path, name) = (shown(entry.path()), entry.file_name().to_string_lossy());
        let name = match name.rsplit_once('.') {
            Some((name, "toml")) if path != TYPE_TABLE => name,
            Some((name, other)) if other != "toml" && other.eq_ignore_ascii_case("toml") => {
                bail!("{path}: a spec's extension is in lower case: rename it to {name}.toml")
            }
            _ => continue,
        };
        listed.push(Listed { name: name.to_owned(), path, file: entry.path().to_owned() });
    }
    Ok(listed)
}

/// Sorted by name.
pub fn read_specs(
    root: &Path,
    left_out: &BTreeSet<&String>,
    sources: &mut Sources,
    diagnostics: &Diagnostics,
) -> Result<Vec<SpecFile>> {
    let (mut specs, mut bases) = (Vec::new(), BTreeMap::new());
    let mut first_named: BTreeMap<String, Span> = BTreeMap::new();
    for Listed { name, path, file } in
        list(root)?.into_iter().filter(|it| !left_out.contains(&it.name))
    {
        let (name, file) = (name.as_str(), sources.read(&file, &path)?);
        let (start, base) = (Span::new(file, 0..0), name.strip_prefix('_'));
        let node = Node::parse(sources, file, diagnostics);
        let key = base.map_or_else(|| name.to_upper_camel_case(), |_| name.to_owned());
        if let Some(fault) = op_name_fault(base.unwrap_or(name)) {
            diagnostics.error(start, fault);
        } else if let Some(first) = first_named.insert(key, start) {
            let clash = Diagnostic::new(start, format!("two files define `{name}`"));
            diagnostics.report::<()>(clash.related(first, "the other"));
        } else if let Some(base) = base {
            bases.insert(base.to_owned(), node);
        } else {
            specs.push(SpecFile { name: name.to_owned(), path, node });
        }
    }
    for spec in &mut specs {
        spec.node = spec.node.take().and_then(|node| extended(node, &bases, 0, diagnostics));
    }
    specs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(specs)
}

pub fn extended(
    node: Node,
    bases: &BTreeMap<String, Option<Node>>,
    depth: usize,
    diagnostics: &Diagnostics,
) -> Option<Node> {
    let Some(name) = node.get("extends") else { return Some(node) };
    let name = name.text(diagnostics)?;
    if depth == MAX_BASES {
        return diagnostics
            .fail(name.span, format!("bases form a cycle, or a chain of over {MAX_BASES}"));
    }
    let base = bases
        .get(&name.value)
        .or_else(|| diagnostics.unknown(name.span, "base", &name.value, bases.keys()))?;
    let base = extended(base.clone()?, bases, depth + 1, diagnostics)?;
    Some(node.over(&base, APPENDED))
}
