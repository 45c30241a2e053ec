//! Source text as highlighted HTML.

use std::sync::LazyLock;
use synoptic::{Highlighter, TokOpt};

const TAB_WIDTH: usize = 4;
/// A longer line is data, such as a dense constant, and highlighting it takes quadratic time.
const MAX_HIGHLIGHTED_BYTES: usize = 2000;

static MLIR: LazyLock<Highlighter> = LazyLock::new(|| {
    let mut mlir = Highlighter::new(TAB_WIDTH);
    mlir.keyword("comment", "//.*$");
    mlir.keyword("function", r#""\w+\.[\w.]+"|@\w+"#);
    mlir.keyword("string", r#""[^"]*""#);
    mlir.keyword("reference", r"%[\w#]+");
    mlir.keyword("attribute", r"[#!][\w.]+");
    mlir.keyword("struct", r"\b(?:tensor|memref)<[\w?]*");
    mlir.keyword("keyword", r"\b(?:module|func\.\w+|return|private|attributes|array|dense)\b");
    mlir.keyword("digit", r"-?\b\d[\d.e+-]*\b");
    mlir
});

/// One entry for each of `lines`, which follow each other in a file with that `extension`.
pub fn highlighted(lines: &[&str], extension: &str) -> Vec<String> {
    let highlighter = match extension {
        "mlir" => Some(MLIR.clone()),
        "lock" => synoptic::from_extension("toml", TAB_WIDTH),
        "h" | "fbs" => synoptic::from_extension("cpp", TAB_WIDTH),
        other => synoptic::from_extension(other, TAB_WIDTH),
    };
    let mut highlighter = highlighter.unwrap_or_else(|| Highlighter::new(TAB_WIDTH));
    let is_short = |line: &str| line.len() <= MAX_HIGHLIGHTED_BYTES;
    lines.iter().for_each(|line| highlighter.append(if is_short(line) { line } else { "" }));
    let html = |token| match token {
        TokOpt::Some(text, kind) => format!(r#"<span class="{kind}">{}</span>"#, escaped(&text)),
        TokOpt::None(text) => escaped(&text),
    };
    let line = |(index, line): (usize, &&str)| match is_short(line) {
        true => highlighter.line(index, line).into_iter().map(html).collect(),
        false => escaped(line),
    };
    lines.iter().enumerate().map(line).collect()
}

/// The inside of a `<pre>` with numbered lines.
pub fn listing(text: &str, extension: &str) -> String {
    let lines = highlighted(&text.lines().collect::<Vec<_>>(), extension);
    lines.iter().map(|line| format!("<span class=\"line\">{line}\n</span>")).collect()
}

pub fn escaped(text: &str) -> String {
    let mut html = Vec::new();
    tera::escape_html(text, &mut html).expect("a Vec takes any bytes");
    String::from_utf8_lossy(&html).into_owned()
}
