//! `ttir_cpu.py`: each op's formula as a Python function, after the torch code that it stands on.

mod builtins;
mod control;
mod expr;
mod function;
mod text;

pub use backend::emit::cpu_identifier as identifier;
pub use expr::{Code, Host, Line, Printer};
pub use formula::Level;
pub use text::{constant, string, write_line};

use super::{File, layers, notice};
use formula::Kind;
use model::{Dialect, Fact, Field, Model, Op, Spec};
use std::collections::BTreeSet;

pub const PATH: &str = "python/ttir_cpu.py";

/// The part of the runtime that needs no torch.
pub const LISTS: &str = support::embed!("support/ttir_cpu/lists.py");

/// In the order in which they need each other.
const RUNTIME: [&str; 6] = [
    LISTS,
    support::embed!("support/ttir_cpu/compile_time.py"),
    support::embed!("support/ttir_cpu/values.py"),
    support::embed!("support/ttir_cpu/elementwise.py"),
    support::embed!("support/ttir_cpu/structure.py"),
    support::embed!("support/ttir_cpu/ops.py"),
];

const HEADER: &str = r#""""TTIR ops on the CPU, each printed from its formula.

Operands are torch tensors, by position. Attributes are keywords, and unknown keywords are ignored.
Floats are computed in float32 or wider, and rounded once: to `<result>_dtype`, if that is given.
"""

import builtins
import dataclasses
import functools
import inspect
import math
import types
import typing

import torch
"#;

pub fn file(model: &Model) -> File {
    let mut text = format!("# {}\n{HEADER}", notice("specs/"));
    RUNTIME.iter().for_each(|source| text += &section(source));
    text += "\n\n# The ops.\n";
    File::generated(PATH, text + &definitions(model, &model.specs))
}

/// The function of each spec that has one, and those that they call.
pub fn definitions<'a>(model: &'a Model, specs: impl IntoIterator<Item = &'a Spec>) -> String {
    let specs = specs.into_iter().filter(|spec| layers::not_in_python(model, spec).is_none());
    let (mut text, mut names) = (String::new(), BTreeSet::new());
    specs.for_each(|spec| reach(model, &spec.op, &mut names));
    for op in names.into_iter().map(|name| &model.ops[name]) {
        text += "\n\n";
        text += &function::definition(model, op);
    }
    text
}

/// Adds an op, and those that its formula calls.
pub fn reach<'a>(model: &'a Model, name: &'a str, names: &mut BTreeSet<&'a str>) {
    if !names.insert(name) {
        return;
    }
    for expr in model.ops[name].formula.routine().into_iter().flat_map(|it| it.exprs()) {
        expr.walk(&mut |expr| {
            if let Kind::Call(callee, _) = &expr.kind {
                reach(model, callee, names);
            }
        });
    }
}

/// Whether the op's function reads the shapes of its results, and any encoding.
pub fn types_read(model: &Model, op: &Op) -> (bool, bool) {
    let facts = function::facts_read(op);
    let reads =
        |wanted| facts.iter().any(|it| matches!(it, Field::Fact(_, fact) if *fact == wanted));
    (reads(Fact::Shape), reads(Fact::Encoding) || model.uses_builtin(op, &["encoding"]))
}

/// A device op is there only for the formulas that call it.
pub fn function_name(op: &Op) -> String {
    match op.signature.dialect {
        Dialect::Ttir => identifier(&op.signature.name),
        dialect => format!("_{dialect}_{}", op.signature.name),
    }
}

/// A file of the runtime, with its docstring as a heading and without its imports.
fn section(source: &str) -> String {
    let mut lines = source.lines();
    let title = lines.next().unwrap_or_default().trim_matches('"');
    let is_import = |line: &&str| {
        line.is_empty() || ["import ", "from ", "    ", ")"].iter().any(|it| line.starts_with(it))
    };
    format!("\n\n# {title}\n\n{}\n", ir::join(lines.skip_while(is_import), "\n"))
}
