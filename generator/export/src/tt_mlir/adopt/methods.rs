//! Whether the builder's methods that a spec gives can stand for the tree's own.

use super::likeness::Differences;
use crate::cpp_edit::{Editor, Excerpt, substituted};
use anyhow::{Context, Result, ensure};
use ir::Arity;
use model::Signature;
use std::collections::BTreeSet;

/// The parameters that every method ends with, and that callers pass by keyword.
const COMMON: [&str; 3] = ["output_type", "loc", "unit_attrs"];

/// A name, and the tokens of its default.
type Parameter = (String, Option<String>);

pub struct MethodPair<'a> {
    written: &'a Excerpt,
    /// With the spec's names for the operands.
    theirs: String,
    ours: &'a str,
    signature: &'a Signature,
}

fn parameters(methods: &str, name: &str) -> Option<Vec<Parameter>> {
    let editor = Editor::new(methods);
    let header = editor.lists(&format!("def {name}(")).into_iter().next()?;
    let parameter = |item: &std::ops::Range<usize>| {
        let mut sides = editor.tokens[item.clone()].splitn(2, |it| *it == "=");
        (editor.tokens[item.start].to_owned(), sides.nth(1).map(<[_]>::concat))
    };
    Some(header.items.iter().skip(1).map(parameter).filter(|it| it.0 != "*").collect())
}

/// What the methods call and decide, and the dtype that they choose.
fn steps(methods: &str) -> BTreeSet<String> {
    let code = String::from_iter(methods.split("\"\"\"").step_by(2));
    let lines = Vec::from_iter(code.lines().map(str::trim).filter(|it| !it.starts_with('#')));
    let code = lines.join("\n").replace(".extend(", ".append(");
    let editor = Editor::new(&code);
    let is_called = |at: usize| {
        editor.tokens[at - 1] != "def"
            && editor.tokens[at].starts_with(|it: char| it == '_' || it.is_alphabetic())
    };
    let calls = editor.find_all("_(").into_iter().filter(|it| it.start > 0 && is_called(it.start));
    let is_step = |line: &&str| {
        ["if ", "elif ", "raise ", "assert ", "mlir_output_type ="]
            .iter()
            .any(|it| line.starts_with(it))
    };
    let lines = lines.into_iter().filter(is_step).map(str::to_owned);
    calls.map(|it| editor.tokens[it.start].to_owned()).chain(lines).collect()
}

impl<'a> MethodPair<'a> {
    /// Refuses methods that the tree's callers could not call.
    pub fn new(
        written: &'a Excerpt,
        ours: &'a str,
        signature: &'a Signature,
        removed: &[&str],
    ) -> Result<Self> {
        let read = |methods| {
            let found = parameters(methods, &signature.name);
            found.with_context(|| format!("{}: the method has another name", written.place()))
        };
        let (given, own, mut renamed) = (read(&written.text)?, read(ours)?, Vec::new());
        let passed = given
            .iter()
            .map(|it| &*it.0)
            .filter(|it| !COMMON.contains(it) && !removed.contains(it));
        for (at, name) in passed.enumerate() {
            // Callers pass the operands by position.
            let is_positional =
                signature.operands.get(at).is_some_and(|it| it.arity != Arity::Optional);
            let own = own.get(at).map(|it| &*it.0).filter(|it| *it == name || is_positional);
            ensure!(
                own.is_some(),
                "{}: callers pass `{name}`, which the spec does not have there",
                written.place()
            );
            renamed.extend(own.map(|it| (name, it)));
        }
        Ok(Self { written, theirs: substituted(&written.text, &renamed), ours, signature })
    }

    /// Whether both give the golden the operands, the attributes in one order, and as much else.
    pub fn call_golden_alike(&self) -> bool {
        let arguments = |methods| {
            let editor = Editor::new(methods);
            let call = editor.lists("op_golden_function(").into_iter().next()?;
            Some(Vec::from_iter(call.items.iter().map(|it| editor.text_of(it))))
        };
        let Some((theirs, ours)) = arguments(&self.theirs).zip(arguments(self.ours)) else {
            return false;
        };
        let operands = self.signature.operands.len();
        theirs.len() == ours.len() && theirs.get(operands..) == ours.get(operands..)
    }

    pub fn differences(&self) -> Differences {
        let [theirs, ours] = [&*self.theirs, self.ours]
            .map(|it| parameters(it, &self.signature.name).unwrap_or_default());
        let defaults = theirs.iter().filter(|it| !ours.contains(it));
        let defaults = defaults.filter_map(|(name, default)| {
            Some(format!("has `{name} = {}`, which the spec lacks", default.as_ref()?))
        });
        let own = steps(self.ours);
        let more = steps(&self.theirs).into_iter().filter(|it| !own.contains(it));
        let more = more.map(|it| format!("has `{it}`, which the spec lacks"));
        let golden =
            (!self.call_golden_alike()).then(|| "gives its golden other arguments".to_owned());
        let all = defaults.chain(more).chain(golden);
        all.map(|it| format!("{} {it}", self.written.place())).collect()
    }
}
