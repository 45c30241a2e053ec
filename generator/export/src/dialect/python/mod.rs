//! The dialect as a Python package on `mlir.dialects.ext`.

mod classes;
mod formulas;
mod hatches;
mod names;
mod passes;
mod tensors;

use super::{Bundle, words};
use crate::Patch;
use anyhow::{Result, ensure};
use dialect::{AttrDef, AttrKind, OpDef, Trait};
use emit::python::{self, string, write_line};
use ir::join;
use names::Names;
use std::collections::BTreeSet;

macro_rules! support {
    ($($name:literal),+) => {
        [$(($name, support::embed!("support/dialect_python/support/", $name, ".py"))),+]
    };
}

/// Each module of `support`, and its text.
const SUPPORT: [(&str, &str); 10] = support![
    "__init__",
    "classes",
    "conversion",
    "fields",
    "kinds",
    "queries",
    "rewriting",
    "text",
    "tool",
    "traits"
];

/// What the generated modules may take from elsewhere.
const IMPORTS: [(&str, &str); 12] = [
    ("builtins", "import builtins"),
    ("math", "import math"),
    ("Sequence", "from collections.abc import Sequence"),
    ("Any", "from typing import Any"),
    ("Literal", "from typing import Literal"),
    ("", ""),
    ("numpy", "import numpy"),
    ("torch", "import torch"),
    ("ir", "from mlir import ir"),
    ("Operand", "from mlir.dialects.ext import Operand"),
    ("Result", "from mlir.dialects.ext import Result"),
    ("Region", "from mlir.dialects.ext import Region"),
];

type Test = fn(&OpDef) -> bool;

/// `package` holds MLIR's Python bindings.
pub fn patch(bundle: &Bundle, package: &str) -> Result<Patch> {
    let is_name = |part: &str| {
        part.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && part.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    ensure!(package.split('.').all(is_name), "`{package}` is not the name of a Python package");
    bundle.check_dynamic_names()?;
    check_dynamic_parts(bundle)?;
    let (names, mut patch) = (Names::of(bundle), Patch::new(bundle.name()));
    let mut library: Vec<_> = (SUPPORT.iter().chain([&("lists", python::LISTS)]))
        .map(|(name, text)| Module { name: format!("support.{name}"), text: (*text).to_owned() })
        .collect();
    library.extend(tensors::modules(bundle));
    let title = |what: &str| format!("{what} of the {} dialect.", bundle.name());
    for (name, title, body) in [
        (
            "upstream",
            "MLIR's own ops, as the specs see them.".into(),
            classes::upstream(bundle, &names),
        ),
        ("dialect", title("The types, attributes and ops"), classes::own(bundle, &names)),
        ("passes", title("The patterns and passes"), passes::all(bundle, &names)),
    ] {
        let text = format!("{}\n\n{}{body}", docstring(&title), imports(&body, &library));
        library.push(Module { name: name.into(), text });
    }
    let folder = format!("{}_dialect", bundle.name());
    library.push(Module { name: "__init__".into(), text: front(bundle, &names)? });
    let main = render!("python/__main__.py", { "package": folder })?;
    library.push(Module { name: "__main__".into(), text: main });
    for Module { name, text } in library {
        let line = |line: &str| match line.strip_prefix("from mlir") {
            Some(rest) => format!("from {package}{rest}\n"),
            None => format!("{line}\n"),
        };
        patch.create(
            &format!("{folder}/{}.py", name.replace('.', "/")),
            join(text.lines().map(line), ""),
        );
    }
    patch.note(format!("run it with `python -m {folder} FILE.mlir`, or `import {folder}`"));
    hatches::seed(bundle, &folder, &mut patch);
    let gaps: [(_, Test); 2] = [
        ("Python does not check the `flow` of", |it| !it.flow.is_empty()),
        ("passes in Python move no constant for the traits of", |it| {
            it.has(&Trait::ConstantLike) || it.has(&Trait::Commutative)
        }),
    ];
    for (gap, has_it) in gaps {
        let ops = join(
            bundle
                .ops()
                .filter(|op| !op.def.is_tensor_op && has_it(&op.def))
                .map(|op| &op.def.name),
            ", ",
        );
        (!ops.is_empty()).then(|| patch.note(format!("{gap} {ops}")));
    }
    tensors::notes(bundle).into_iter().for_each(|note| patch.note(note));
    Ok(patch)
}

/// MLIR's bindings define dynamic dialects, which cannot have all that ODS has.
fn check_dynamic_parts(bundle: &Bundle) -> Result<()> {
    for op in bundle.ops() {
        ensure!(
            op.def.successors.is_empty(),
            "{}: an op that Python defines cannot have successors",
            op.path
        );
    }
    for symbol in bundle.symbols() {
        let has_commas = |it: &AttrDef| matches!(&it.kind, AttrKind::Bits(def) if def.separator.iter().any(|it| it.contains(',')));
        ensure!(
            !symbol.def.params.iter().any(has_commas),
            "{} has commas inside a parameter, which Python cannot read",
            symbol.def.name
        );
        ensure!(
            symbol.format.is_none(),
            "{} has a format, which a type or an attribute that Python defines cannot have",
            symbol.def.name
        );
    }
    Ok(())
}

struct Module {
    /// From the package.
    name: String,
    text: String,
}

impl Module {
    /// The names that it defines at its top level.
    fn defines(&self) -> impl Iterator<Item = &str> {
        let heads = self.text.lines().filter_map(|line| {
            match line.strip_prefix("def ").or(line.strip_prefix("class ")) {
                Some(rest) => rest.split(['(', ':']).next(),
                None => line.split_once(" = ").filter(|_| !line.starts_with(' ')).map(|it| it.0),
            }
        });
        heads.flat_map(|names| names.split(", "))
    }
}

fn docstring(text: &str) -> String {
    format!("\"\"{}\"\"", string(&super::one_line(text)))
}

fn import(out: &mut String, module: &str, names: impl IntoIterator<Item = impl std::fmt::Display>) {
    match join(names, ", ") {
        names if names.is_empty() => {}
        names if module.len() + names.len() < 86 => {
            *out += &format!("from {module} import {names}\n")
        }
        names => write_line(out, 0, &format!("from {module} import ({names})")),
    }
}

/// The lines that import what `body` uses. Of two modules that have a name, the later one gives it.
fn imports(body: &str, library: &[Module]) -> String {
    let (mut used, mut text) = (words(body), String::new());
    Module { name: String::new(), text: body.into() }
        .defines()
        .for_each(|name| _ = used.remove(name));
    let wanted: Vec<_> =
        IMPORTS.iter().filter(|(name, _)| name.is_empty() || used.remove(name)).collect();
    for group in wanted.chunk_by(|a, b| a.1.split(' ').nth(1) == b.1.split(' ').nth(1)) {
        match group[0].1.strip_prefix("from ").and_then(|rest| rest.split(' ').next()) {
            Some(module) => {
                import(&mut text, module, group.iter().map(|it| it.0).collect::<BTreeSet<_>>())
            }
            None => text += &format!("{}\n", group[0].1),
        }
    }
    let mut own = Vec::new();
    for module in library.iter().rev() {
        let names: BTreeSet<_> = module.defines().filter(|name| used.remove(name)).collect();
        own.push((&module.name, names));
    }
    own.sort();
    text = format!("{}\n\n", text.trim()).trim_start().to_owned();
    own.into_iter().for_each(|(module, names)| import(&mut text, &format!(".{module}"), names));
    text
}

/// `__init__.py`
fn front(bundle: &Bundle, names: &Names) -> Result<String> {
    let dialects: Vec<_> = bundle.own.iter().map(|it| names.dialect(&it.name)).collect();
    let classes: BTreeSet<_> = (dialects.iter().copied())
        .chain(bundle.symbols().map(|it| names.symbol(&it.def.name)))
        .chain(bundle.interfaces().map(|it| names.kind(&it.def.name)))
        .chain(bundle.ops().map(|it| names.kind(&it.def.name)))
        .collect();
    let passes: BTreeSet<_> = bundle.passes().map(|it| names.pass(&it.name)).collect();
    let (mut imports, mut lists) = (String::new(), String::new());
    import(&mut imports, ".dialect", &classes);
    import(&mut imports, ".passes", &passes);
    let others = ["PASSES", "load", "parse", "show", "upstream", "verify"];
    let public = classes.iter().chain(&passes).chain(&others).map(|name| string(name));
    write_line(&mut lists, 0, &format!("__all__ = [{}]", join(public, ", ")));
    write_line(&mut lists, 0, &format!("PASSES = [{}]", join(&passes, ", ")));
    render!("python/__init__.py", {
        "docstring": docstring(&bundle.own[0].summary), "is_ttir": bundle.is_ttir,
        "imports": imports, "lists": lists, "dialects": dialects,
    })
}
