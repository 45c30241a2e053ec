//! The names that a C++ file defines and uses, as far as its tokens alone can tell.

use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

const MAX_BYTES: u64 = 4 << 20;
/// The tokens that a call's template arguments may span.
const MAX_TEMPLATE_TOKENS: usize = 200;
/// The words after which a name is called, rather than defined.
const BEFORE_A_CALL: [&str; 4] = ["return", "else", "do", "template"];

#[derive(Default)]
pub struct Scan {
    pub defined: BTreeSet<String>,
    pub enums: BTreeSet<String>,
    /// Free functions only, less those that the file defines.
    pub called: BTreeSet<String>,
    pub words: BTreeSet<String>,
    pub includes: Vec<String>,
}

pub(crate) fn is_word(char: char) -> bool {
    char.is_ascii_alphanumeric() || char == '_'
}

/// The length of the string or character literal that starts `text`. It ends with its line.
fn literal_length(text: &str, quote: char) -> usize {
    let mut chars = text.char_indices().skip(1);
    while let Some((at, char)) = chars.next() {
        if char == quote || char == '\n' {
            return at + usize::from(char == quote);
        }
        if char == '\\' {
            chars.next();
        }
    }
    text.len()
}

/// Words, literals, line ends and single marks, without comments.
pub(crate) fn tokens(mut rest: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let until = |found: Option<usize>| found.unwrap_or(rest.len());
        let length = match first {
            _ if rest.starts_with("//") => until(rest.find('\n')),
            _ if rest.starts_with("/*") => until(rest[2..].find("*/").map(|end| end + 4)),
            _ if rest.starts_with("->") => 2,
            '"' | '\'' => literal_length(rest, first),
            '0'..='9' => until(rest.find(|char| !is_word(char) && char != '\'')),
            _ if is_word(first) => until(rest.find(|char| !is_word(char))),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        let is_comment = first == '/' && length > 1;
        if !is_comment && (first == '\n' || !first.is_whitespace()) {
            tokens.push(token);
        }
        rest = after;
    }
    tokens
}

/// Whether `after` starts with `(`, or with `<...>(`.
pub(crate) fn takes_arguments(after: &[&str]) -> bool {
    let mut depth = 0;
    for &token in after.iter().filter(|token| **token != "\n").take(MAX_TEMPLATE_TOKENS) {
        match token {
            "<" => depth += 1,
            _ if depth == 0 => return token == "(",
            ">" => depth -= 1,
            ";" | "{" => return false,
            _ => {}
        }
    }
    false
}

pub fn source(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{} is over {MAX_BYTES} bytes", path.display());
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Scan {
    pub fn read(path: &Path) -> Result<Self> {
        source(path).map(|text| Self::of(&text))
    }

    pub fn of(text: &str) -> Self {
        Self::of_tokens(&tokens(text))
    }

    pub(crate) fn of_tokens(tokens: &[&str]) -> Self {
        let mut scan = Self::default();
        for (index, &token) in tokens.iter().enumerate() {
            let before = index.checked_sub(1).map_or("\n", |index| tokens[index]);
            if before == "include" && token.starts_with('"') {
                scan.includes.push(token.trim_matches('"').to_owned());
            }
            if !token.starts_with(is_word) {
                continue;
            }
            scan.words.insert(token.to_owned());
            if before == "define" {
                scan.defined.insert(token.to_owned());
            }
            if tokens[..index].ends_with(&["enum", "class"]) {
                scan.enums.insert(token.to_owned());
            }
            let is_foreign = matches!(tokens[..index], [.., scope, ":", ":"]
                if scope != "ckernel" && scope.starts_with(is_word));
            let is_member = [".", "->"].contains(&before);
            if is_member
                || is_foreign && !token.contains("llk_")
                || !takes_arguments(&tokens[index + 1..])
            {
                continue;
            }
            let starts_macro = matches!(tokens[..index], [.., "define", _]);
            let follows_type =
                before.starts_with(is_word) && !BEFORE_A_CALL.contains(&before) && !starts_macro
                    || tokens[..index].ends_with(&["void", "\n"]);
            if follows_type { &mut scan.defined } else { &mut scan.called }
                .insert(token.to_owned());
        }
        scan.called.retain(|name| !scan.defined.contains(name));
        scan
    }
}
