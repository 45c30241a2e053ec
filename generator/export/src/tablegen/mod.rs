//! TableGen text, for every export that writes any.

pub mod op;

use crate::dialect::one_line;
use backend::emit::layout::{self, bracketed, paragraph};
use emit::cpp::string_literal;
use ir::join;
use pretty::{Arena, DocAllocator};

const WIDTH: usize = 80;

/// A TableGen string.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", one_line(text).replace('\\', "\\\\").replace('"', "\\\""))
}

/// A C++ string that `mlir-tblgen` finds nothing to substitute in.
pub fn inert(text: &str) -> String {
    let escape = |char: char| match char {
        '$' | '{' | '}' => format!("\\{:03o}", u32::from(char)),
        _ => char.to_string(),
    };
    // `quoted` would make one space of several.
    join(string_literal(text).chars().map(escape), "").replace("  ", " \\040")
}

/// A TableGen string for text that `mlir-tblgen` pastes into C++ as it is.
pub fn harmless(text: &str) -> String {
    let safe = text.chars().map(|char| match char {
        '"' => '\'',
        '\\' => '/',
        '{' => '(',
        '}' => ')',
        '$' => 'S',
        _ => char,
    });
    quoted(&safe.collect::<String>().replace("*/", "* /").replace("??", "? ?"))
}

/// `start`, the items and `end`, on one line or with an item on each.
pub fn listed(start: &str, items: impl IntoIterator<Item = String>, end: &str) -> String {
    let (items, mut out): (Vec<_>, _) = (items.into_iter().collect(), String::new());
    if items.is_empty() {
        return format!("{start}{end}");
    }
    let width = if items.iter().any(|item| item.contains('\n')) { 0 } else { WIDTH };
    let (open, arena) = (start.trim_start(), Arena::new());
    let inside = arena.intersperse(items, arena.text(",") + arena.line());
    layout::write(&mut out, start.len() - open.len(), width, bracketed(open, inside, end, 2));
    out.trim_end().to_owned()
}

/// Lines for a block of text.
pub fn prose(text: &str, indent: usize) -> String {
    verbatim(&(paragraph(text, &" ".repeat(indent), WIDTH).join("\n") + "\n"))
}

/// Without what would end a block of text, or the comment that quotes it in a header.
pub fn verbatim(lines: &str) -> String {
    lines.replace("}]", "} ]").replace("*/", "* /").replace("\\\n", "\\ .\n")
}

/// The field, unless there is no such text.
pub fn description(text: &str) -> Option<String> {
    let lines = text.trim().lines().map(|line| {
        format!("    {}", line.replace(char::is_control, " ")).trim_end().to_owned() + "\n"
    });
    (!text.trim().is_empty())
        .then(|| field("description", format!("[{{\n{}  }}]", verbatim(&join(lines, "")))))
}

pub fn record(head: &str, fields: impl IntoIterator<Item = String>) -> String {
    format!("{head} {{\n{}\n}}\n", join(fields, "\n"))
}

pub fn field(name: &str, value: impl std::fmt::Display) -> String {
    format!("  let {name} = {value};")
}

/// `mlir-tblgen` puts it in a comment, where a last backslash would swallow the next line.
pub fn summary(text: &str) -> String {
    field(
        "summary",
        quoted(text.trim_end_matches(|it: char| ".\\".contains(it) || it.is_whitespace())),
    )
}
