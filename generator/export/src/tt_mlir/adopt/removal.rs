//! Takes an attribute that the spec has lost out of hand-written C++, which names it in many ways.

use super::super::{Export, Patch};
use super::removed;
use crate::cpp_edit::{Editor, Excerpt, List};
use anyhow::{Context, Result, bail};
use heck::ToSnakeCase;
use model::Op;

/// How the names of the functions start that take the op's attributes one by one.
const TAKERS: [&str; 7] = [
    "args",
    "Create",
    "getOpConstraints",
    "getOpRuntime",
    "getOrCompute",
    "constraintsDispatch",
    "QUERY_OP",
];
const SUFFIXES: [&str; 8] = ["attr", "opt", "val", "value", "arg", "ptr", "fb", "offset"];

#[derive(Default)]
pub struct Removal {
    /// In snake case.
    names: Vec<String>,
    /// The library's function, without its namespace.
    function: String,
}

impl Removal {
    pub fn of(export: &Export, op: &Op) -> Self {
        let function = export.ttnn.and_then(|(_, it)| it.library.value.cpp.rsplit("::").next());
        let names = removed(export, op).into_iter().map(str::to_owned).collect();
        Self { names, function: function.unwrap_or_default().to_owned() }
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// A parameter that holds one of the attributes.
    pub fn also(&mut self, variable: &str) {
        self.names.push(variable.to_snake_case());
    }

    pub fn is_named_by(&self, token: &str) -> bool {
        let word = Some(token).filter(|it| it.starts_with(char::is_alphabetic));
        let word = word.unwrap_or_default().to_snake_case();
        let word = word.strip_prefix("get_").or(word.strip_prefix("set_")).unwrap_or(&word);
        let is_suffix =
            |rest: &str| rest.strip_prefix('_').is_some_and(|it| SUFFIXES.contains(&it));
        self.names
            .iter()
            .filter_map(|it| word.strip_prefix(it))
            .any(|it| it.is_empty() || is_suffix(it))
    }

    /// Amends `old`, or what `patch` has made of it, until it names none of the attributes.
    pub fn apply(&self, name: &str, old: &Excerpt, patch: &mut Patch) -> Result<()> {
        let text = self.without(patch.text_for(old).to_owned()).with_context(|| old.place())?;
        patch.amend(name, old, text);
        Ok(())
    }

    pub fn without(&self, mut text: String) -> Result<String> {
        loop {
            let mut editor = Editor::new(&text);
            let Some(at) = editor.tokens.iter().position(|it| self.is_named_by(it)) else {
                return Ok(text);
            };
            if self.remove_item(&mut editor, at).is_none() {
                let Some(statement) = statement_about(&editor, at) else {
                    bail!(
                        "cannot take `{}` out of an expression; do that by hand first",
                        editor.tokens[at]
                    );
                };
                editor.remove_lines(&statement);
            }
            text = editor.finish();
        }
    }

    fn remove_item(&self, editor: &mut Editor, token: usize) -> Option<()> {
        let is_taker =
            |name: &str| name == self.function || TAKERS.iter().any(|it| name.starts_with(it));
        let opens = |at: &usize| match editor.tokens[..=*at] {
            [.., "args", "=", "{"] => true,
            [.., name, "(" | "{"] => is_taker(name),
            _ => false,
        };
        let mut lists = (0..token).rev().filter(opens).filter_map(|at| editor.list(at));
        let list: List = lists.find(|it| it.close > token)?;
        editor.remove_item(&list, list.items.iter().position(|it| it.contains(&token))?);
        Some(())
    }
}

/// The statement that defines the token, or that runs only if it is set.
fn statement_about(editor: &Editor, token: usize) -> Option<std::ops::Range<usize>> {
    let (start, tokens) = (editor.statement_of(token), &editor.tokens);
    if tokens[start] == "if" {
        let condition = editor.list(start + 1)?;
        let block = editor.list(condition.close + 1).filter(|it| tokens[it.open] == "{")?;
        let test = &tokens[condition.open + 1..condition.close];
        // `if (op.getName())`, `if (auto name = ...)`, or one of those before `&&`.
        let is_presence =
            tokens[condition.open + 1..token].iter().all(|it| !["!", "(", "&"].contains(it))
                && !test.contains(&"|")
                && !test
                    .split(|it| *it == "&")
                    .next()?
                    .windows(2)
                    .any(|it| matches!(it, ["=" | "!", "="] | ["<" | ">", _]));
        return (is_presence && tokens.get(block.close + 1) != Some(&"else"))
            .then_some(start..block.close + 1);
    }
    let is_defined = matches!(tokens[token + 1..], [";", ..] | ["=", _, ..])
        && tokens[token + 2..].first() != Some(&"=")
        || tokens[token].starts_with("set");
    let is_outermost = tokens[start..token].iter().all(|it| !["(", "=", "return"].contains(it));
    let mut end = token;
    while *tokens.get(end)? != ";" {
        end = if ["(", "{"].contains(&tokens[end]) { editor.list(end)?.close } else { end } + 1;
    }
    (is_defined && is_outermost).then_some(start..end + 1)
}

#[cfg(test)]
mod tests {
    use super::Removal;

    fn without_ring_size(text: &str) -> anyhow::Result<String> {
        Removal { names: vec!["ring_size".into()], function: "route".into() }.without(text.into())
    }

    #[test]
    fn definitions_guards_and_arguments_go() {
        let text = "void f() {\n  int ring = 1;\n  // Optional.\n  std::optional<int> ringSize;\n  \
            if (op->ring_size() && ring > 0) {\n    ringSize = op->ring_size();\n  }\n  \
            auto out = ::ttnn::route(in, /*size=*/wrap(ringSize), ring);\n}\n";
        let left = "void f() {\n  int ring = 1;\n  auto out = ::ttnn::route(in, ring);\n}\n";
        assert_eq!(without_ring_size(text).unwrap(), left);
    }

    #[test]
    fn what_computes_with_the_attribute_is_refused() {
        for text in [
            "int a = std::max(1, ringSize);",
            "if (!getRingSize()) { fail(); }",
            "if (getRingSize() == 0) { fail(); }",
            "if (getRingSize() || other) { fail(); }",
            "if (getRingSize()) { a(); } else { b(); }",
            "return ringSize;",
        ] {
            assert!(without_ring_size(text).is_err(), "{text}");
        }
    }
}
