//! Finds the dialects, and the ops and passes of each, in files of their own or inline.

use crate::files::{Listed, SpecFile, extended, list_under};
use crate::is_lower_case_name;
use anyhow::Result;
use heck::ToUpperCamelCase;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use text::{Diagnostic, Diagnostics, Node, Sources, Span};

pub const DIALECT_FILE: &str = "dialect.toml";

/// How the paths of the built-in declarations start.
pub const BUILT_IN: &str = "upstream/";

/// No other dialect refers to these, so a workspace may have its own of that name.
const REPLACEABLE: [&str; 5] = ["cf", "complex", "index", "tensor", "vector"];

const UPSTREAM: [(&str, &str); 12] = [
    ("arith", include_str!("upstream/arith.toml")),
    ("builtin", include_str!("upstream/builtin.toml")),
    ("cf", include_str!("upstream/cf.toml")),
    ("complex", include_str!("upstream/complex.toml")),
    ("func", include_str!("upstream/func.toml")),
    ("index", include_str!("upstream/index.toml")),
    ("llvm", include_str!("upstream/llvm.toml")),
    ("math", include_str!("upstream/math.toml")),
    ("memref", include_str!("upstream/memref.toml")),
    ("scf", include_str!("upstream/scf.toml")),
    ("tensor", include_str!("upstream/tensor.toml")),
    ("vector", include_str!("upstream/vector.toml")),
];

/// The ops of tt-mlir's TTNN that no spec defines. They are verified, and nothing more.
const REST_OF_TTNN: (&str, &str) = ("ttnn", include_str!("upstream/ttnn.toml"));

/// Names that the generated crate needs for itself, or that Rust cannot give to a module.
const NOT_DIALECTS: &[&str] = &[
    "backend",
    "core",
    "crate",
    "custom",
    "dialect",
    "dialects",
    "fmt",
    "ir",
    "main",
    "meta",
    "mod",
    "self",
    "sim",
    "std",
    "super",
    "ttir",
    "ttnn",
    "types",
    "codec",
    "lane",
    "testing",
    "generated",
];
const NOT_OPS: &[&str] = &["crate", "mod", "self", "super"];

pub struct Folder {
    pub name: String,
    pub path: String,
    pub node: Node,
    pub is_built_in: bool,
    pub ops: Vec<SpecFile>,
    pub passes: Vec<SpecFile>,
}

/// The folders of the workspace's dialects, sorted.
pub fn folders(root: &Path) -> Vec<PathBuf> {
    let entries = root.join("specs").read_dir().into_iter().flatten().flatten();
    let is_shown =
        |entry: &std::fs::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    let paths = entries.filter(is_shown).map(|entry| entry.path());
    let mut folders: Vec<_> = paths.filter(|path| path.join(DIALECT_FILE).is_file()).collect();
    folders.sort();
    folders
}

fn name_fault(what: &str, name: &str, reserved: &[&str]) -> Option<String> {
    if !is_lower_case_name(name) || name.contains("__") || name.ends_with('_') {
        return Some(format!("`{name}` cannot name {what}: use lower-case words, like `my_name`"));
    }
    reserved.contains(&name).then(|| format!("`{name}` cannot name {what}: the word is reserved"))
}

/// The upstream dialects come first.
pub fn read(
    root: &Path,
    has_tensor_ops: bool,
    sources: &mut Sources,
    diagnostics: &Diagnostics,
) -> Result<Vec<Folder>> {
    let own = folders(root);
    let mut read = Vec::new();
    for (name, text) in UPSTREAM.into_iter().chain(has_tensor_ops.then_some(REST_OF_TTNN)) {
        let path = format!("{BUILT_IN}{name}.toml");
        let file = sources.add(&path, text);
        let node = Node::parse(sources, file, diagnostics);
        read.extend(node.map(|node| Folder::new(name, path, node, Vec::new(), diagnostics)));
    }
    read.iter_mut().for_each(|folder| folder.is_built_in = true);
    for folder in own {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let path = format!("specs/{name}/{DIALECT_FILE}");
        let (mut head, mut others) = (None, Vec::new());
        for Listed { name, path: own, file } in list_under(root, &folder)? {
            let file = sources.read(&file, &own)?;
            let (start, node) = (Span::new(file, 0..0), Node::parse(sources, file, diagnostics));
            if own == path {
                head = node;
            } else {
                others.push((start, SpecFile { name, path: own, node }));
            }
        }
        let Some(head) = head else { continue };
        match name_fault("a dialect", &name, NOT_DIALECTS) {
            Some(fault) => diagnostics.error(head.span, fault),
            None => read.push(Folder::new(&name, path, head, others, diagnostics)),
        }
    }
    let is_own = |it: &&Folder| !it.is_built_in && it.node.get("upstream").is_none();
    let replaced: Vec<_> = REPLACEABLE
        .into_iter()
        .filter(|name| read.iter().filter(is_own).any(|it| it.name == *name))
        .collect();
    read.retain(|it| !it.is_built_in || !replaced.contains(&&*it.name));
    Ok(read)
}

/// An upstream op that the workspace declares, or that `has_spec`, takes the place of the built-in one.
pub fn drop_redeclared(folders: &mut [Folder], has_spec: impl Fn(&str) -> bool) {
    let (built_in, own) = folders.split_at_mut(folders.partition_point(|it| it.is_built_in));
    for Folder { name, ops, .. } in &mut *built_in {
        ops.retain(|op| !has_spec(&format!("{name}.{}", op.name)));
    }
    for own in own.iter().filter(|it| it.node.get("upstream").is_some()) {
        for folder in built_in.iter_mut().filter(|it| it.name == own.name) {
            folder.ops.retain(|op| own.ops.iter().all(|it| it.name != op.name));
        }
    }
}

impl Folder {
    fn new(
        name: &str,
        path: String,
        node: Node,
        files: Vec<(Span, SpecFile)>,
        diagnostics: &Diagnostics,
    ) -> Self {
        let is_pass =
            |(_, file): &(Span, SpecFile)| file.path.starts_with(&format!("specs/{name}/passes/"));
        let (mut passes, mut ops): (Vec<_>, Vec<_>) = files.into_iter().partition(is_pass);
        for (key, specs) in [("ops", &mut ops), ("passes", &mut passes)] {
            let inline = node.get(key).and_then(|it| it.entries(diagnostics)).unwrap_or_default();
            specs.extend(inline.iter().map(|(name, node)| {
                (
                    name.span,
                    SpecFile {
                        name: name.value.clone(),
                        path: path.clone(),
                        node: Some(node.clone()),
                    },
                )
            }));
        }
        let op_fault = |name: &str| {
            let is_dotted = name.contains('.')
                && name.split('.').all(|part| name_fault("", part, &[]).is_none());
            name_fault("an op", name, NOT_OPS).filter(|_| !is_dotted)
        };
        let pass_fault = |name: &str| name_fault("a pass", &name.replace('-', "_"), NOT_OPS);
        let (ops, passes) =
            (laid_out(ops, op_fault, diagnostics), laid_out(passes, pass_fault, diagnostics));
        Self { name: name.to_owned(), path, node, is_built_in: false, ops, passes }
    }
}

/// The specs that have sound names, each over its base.
fn laid_out(
    files: Vec<(Span, SpecFile)>,
    name_fault: impl Fn(&str) -> Option<String>,
    diagnostics: &Diagnostics,
) -> Vec<SpecFile> {
    let (mut specs, mut bases, mut first_named) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
    for (start, file) in files {
        let base = file.name.strip_prefix('_');
        let key = base.map_or_else(|| file.name.to_upper_camel_case(), |_| file.name.clone());
        if let Some(fault) = name_fault(base.unwrap_or(&file.name)) {
            diagnostics.error(start, fault);
        } else if let Some(first) = first_named.insert(key, start) {
            let clash = Diagnostic::new(start, format!("`{}` is defined twice", file.name));
            diagnostics.report::<()>(clash.related(first, "the other"));
        } else if let Some(base) = base {
            bases.insert(base.to_owned(), file.node);
        } else {
            specs.push(file);
        }
    }
    for spec in &mut specs {
        spec.node = spec.node.take().and_then(|node| extended(node, &bases, 0, diagnostics));
    }
    specs
}
