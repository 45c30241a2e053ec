//! Finds the parts of C++ that clang-format has laid out, so that they can be edited in place.

use crate::cpp_scan::{is_word, tokens};
use std::ops::Range;

/// Some whole lines of a file.
#[derive(Clone)]
pub struct Excerpt {
    pub path: String,
    /// From 0.
    pub line: usize,
    pub text: String,
}

/// The functions, classes and tables of `text` that mention `word`.
pub fn items(path: &str, text: &str, word: &str) -> Vec<Excerpt> {
    let (mut items, mut start, mut has_body, mut offset) = (Vec::new(), None, false, 0);
    let mut is_flush = false;
    for (number, line) in text.split_inclusive('\n').enumerate() {
        let opens = line.starts_with(|it| is_word(it) || it == ':');
        if start.is_none() && opens && !line.starts_with("namespace") {
            (start, has_body) = (Some((number, offset)), false);
        }
        offset += line.len();
        let line = line.trim_end();
        has_body |= line.ends_with('{');
        let is_last = if has_body { line.starts_with('}') } else { line.ends_with([';', '}']) };
        // In code that nothing has indented, inner braces stand in the first column too.
        let is_open = |start: usize| {
            let tokens = tokens(&text[start..offset]);
            let count = |brace| tokens.iter().filter(|it| **it == brace).count();
            count("{") > count("}")
        };
        let follows_flush = std::mem::replace(&mut is_flush, opens || line.starts_with('}'));
        if let Some((line, start)) =
            start.take_if(|it| is_last && !(follows_flush && is_open(it.1)))
        {
            let text = &text[start..offset];
            if memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some() {
                items.push(Excerpt { path: path.to_owned(), line, text: text.to_owned() });
            }
        }
    }
    items
}

impl Excerpt {
    /// The lines that hold these bytes.
    pub fn part(&self, bytes: Range<usize>) -> Self {
        let start = self.text[..bytes.start].rfind('\n').map_or(0, |at| at + 1);
        let rest = self.text[bytes.end..].find('\n');
        let end = rest.map_or(self.text.len(), |at| bytes.end + at + 1);
        let line = self.line + self.text[..start].matches('\n').count();
        Self { path: self.path.clone(), line, text: self.text[start..end].to_owned() }
    }

    /// It, with the comments above it and the empty line before those, as they stand in `file`.
    pub fn with_comments(&self, file: &str) -> Self {
        let above = Vec::from_iter(file.split_inclusive('\n').take(self.line));
        let comments =
            above.iter().rev().take_while(|it| it.trim_start().starts_with("//")).count();
        let line = self.line - comments;
        let line = line - usize::from(line > 0 && above[line - 1].trim().is_empty());
        Self { path: self.path.clone(), line, text: above[line..].concat() + &self.text }
    }

    /// What comes before its body.
    pub fn head(&self) -> Editor<'_> {
        Editor::new(self.text.split('{').next().unwrap_or_default())
    }

    /// The start of a message about it.
    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.line + 1)
    }
}

/// Text as tokens, and the changes to be made to it. Ranges count tokens.
pub struct Editor<'a> {
    text: &'a str,
    pub tokens: Vec<&'a str>,
    /// In bytes.
    edits: Vec<(Range<usize>, String)>,
}

/// What a pair of brackets holds.
pub struct List {
    pub open: usize,
    pub items: Vec<Range<usize>>,
    pub close: usize,
}

impl<'a> Editor<'a> {
    pub fn new(text: &'a str) -> Self {
        let tokens = tokens(text).into_iter().filter(|it| *it != "\n").collect();
        Self { text, tokens, edits: Vec::new() }
    }

    fn start(&self, token: usize) -> usize {
        let offset = |it: &&str| it.as_ptr().addr() - self.text.as_ptr().addr();
        self.tokens.get(token).map_or(self.text.len(), offset)
    }

    fn end(&self, token: usize) -> usize {
        self.start(token) + self.tokens.get(token).map_or(0, |it| it.len())
    }

    pub fn bytes(&self, tokens: &Range<usize>) -> Range<usize> {
        self.start(tokens.start)..self.end(tokens.end - 1)
    }

    pub fn text_of(&self, tokens: &Range<usize>) -> &'a str {
        &self.text[self.bytes(tokens)]
    }

    /// Each run of these tokens, in which `_` is any one.
    pub fn find_all(&self, sought: &str) -> Vec<Range<usize>> {
        let sought = tokens(sought);
        let fits = |run: &[&str]| run.iter().zip(&sought).all(|(it, own)| own == it || *own == "_");
        let runs = self.tokens.windows(sought.len()).enumerate();
        runs.filter(|(_, run)| fits(run)).map(|(at, _)| at..at + sought.len()).collect()
    }

    pub fn find(&self, sought: &str) -> Option<Range<usize>> {
        self.find_all(sought).into_iter().next()
    }

    pub fn has(&self, sought: &str) -> bool {
        self.find(sought).is_some()
    }

    /// The lists that `sought` opens with its last token.
    pub fn lists(&self, sought: &str) -> Vec<List> {
        self.find_all(sought).into_iter().filter_map(|it| self.list(it.end - 1)).collect()
    }

    pub fn list(&self, open: usize) -> Option<List> {
        let (mut closers, mut items, mut start) = (Vec::new(), Vec::new(), open + 1);
        for (at, &token) in self.tokens.iter().enumerate().skip(open) {
            match token {
                "(" => closers.push(")"),
                "[" => closers.push("]"),
                "{" => closers.push("}"),
                // A comparison has a blank before it, and so has a shift.
                "<" if at > open && self.tokens[at - 1] == "<" => {}
                "<" if at == open || self.end(at - 1) == self.start(at) => closers.push(">"),
                "," if closers.len() == 1 => items.push(std::mem::replace(&mut start, at + 1)..at),
                ")" | "]" | "}" => while closers.pop().is_some_and(|it| it != token) {},
                ">" => _ = closers.pop_if(|it| *it == ">"),
                _ => {}
            }
            if closers.is_empty() {
                items.extend((start < at).then_some(start..at));
                return Some(List { open, items, close: at });
            }
        }
        None
    }

    /// Whether this token is `mark`, with no blank before it.
    pub fn is_attached(&self, at: usize, mark: &str) -> bool {
        at > 0 && self.tokens.get(at) == Some(&mark) && self.end(at - 1) == self.start(at)
    }

    /// Those that start at this token, if it is a `<` that is no comparison.
    pub fn template_arguments(&self, open: usize) -> Option<List> {
        let list = self.is_attached(open, "<").then(|| self.list(open))?;
        list.filter(|it| self.tokens[it.close] == ">")
    }

    /// The first token of the statement that has this one.
    pub fn statement_of(&self, token: usize) -> usize {
        self.tokens[..token]
            .iter()
            .rposition(|it| [";", "{", "}"].contains(it))
            .map_or(0, |at| at + 1)
    }

    /// The name of the first parameter of `function`.
    pub fn parameter_of(&self, function: &str) -> Option<&'a str> {
        let first = self.lists(&format!("{function}(")).first()?.items.first()?.clone();
        Some(self.tokens[first.end - 1])
    }

    pub fn insert_before(&mut self, token: usize, text: impl Into<String>) {
        self.edits.push((self.start(token)..self.start(token), text.into()));
    }

    pub fn insert_after(&mut self, token: usize, text: impl Into<String>) {
        self.edits.push((self.end(token)..self.end(token), text.into()));
    }

    /// Puts `text` among the items of `list`, after the first `count`.
    pub fn insert_item(&mut self, list: &List, count: usize, text: &str) {
        match count.checked_sub(1) {
            Some(before) => self.insert_after(list.items[before].end - 1, format!(", {text}")),
            None if list.items.is_empty() => self.insert_after(list.open, text),
            None => self.insert_after(list.open, format!("{text}, ")),
        }
    }

    /// With the comma before it, or for the first item the one after it.
    pub fn remove_item(&mut self, list: &List, index: usize) {
        let item = &list.items[index];
        let bytes = match (index, list.items.get(1)) {
            (0, Some(next)) => self.start(item.start)..self.start(next.start),
            (0, None) => self.bytes(item),
            _ => self.end(list.items[index - 1].end - 1)..self.end(item.end - 1),
        };
        self.edits.push((bytes, String::new()));
    }

    /// With the comments above them.
    pub fn remove_lines(&mut self, tokens: &Range<usize>) {
        let before = tokens.start.checked_sub(1).map_or(0, |it| self.end(it));
        let line_end = self.text[before..self.start(tokens.start)].find('\n').unwrap_or_default();
        self.edits.push((before + line_end..self.end(tokens.end - 1), String::new()));
    }

    /// A comment such as `/*name=*/` goes with the tokens that it labels.
    pub fn replace(&mut self, tokens: &Range<usize>, text: impl Into<String>) {
        let mut bytes = self.bytes(tokens);
        let before = self.text[..bytes.start].trim_end();
        if let Some(label) = before.rfind("/*").filter(|_| before.ends_with("*/")) {
            bytes.start = label;
        }
        self.edits.push((bytes, text.into()));
    }

    /// Statements that come first in a function, though within its first `#ifdef`.
    pub fn start_body_with(&mut self, statements: &str) {
        let guard = self.find("#ifdef _").map(|it| it.end - 1);
        let parameters = self.lists("(").into_iter().next().map_or(0, |it| it.close);
        let brace = (parameters..self.tokens.len()).find(|&at| self.tokens[at] == "{");
        if let Some(token) = guard.or(brace).filter(|_| !statements.is_empty()) {
            self.insert_after(token, format!("\n{statements}\n"));
        }
    }

    pub fn finish(mut self) -> String {
        self.edits.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
        let (mut text, mut done) = (String::new(), 0);
        for (bytes, new) in &self.edits {
            text += &self.text[done..bytes.start.max(done)];
            text += new;
            done = done.max(bytes.end);
        }
        text + &self.text[done..]
    }
}

/// `text` with each of these words replaced.
pub fn substituted(text: &str, words: &[(&str, &str)]) -> String {
    let mut editor = Editor::new(text);
    for (old, new) in words {
        for found in editor.find_all(old) {
            editor.edits.push((editor.bytes(&found), (*new).to_owned()));
        }
    }
    editor.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_ends_its_items_only_at_its_own_commas() {
        let editor =
            Editor::new("f(a < b, g<c, d<e>>(x, y), \"),\", {1, 2}, p->q > r, /*z,*/ s << 1,)");
        let list = &editor.lists("f(")[0];
        let items: Vec<_> = list.items.iter().map(|it| editor.text_of(it)).collect();
        assert_eq!(items, ["a < b", "g<c, d<e>>(x, y)", "\"),\"", "{1, 2}", "p->q > r", "s << 1"]);
    }

    #[test]
    fn items_are_whole_and_have_their_lines() {
        let text = "namespace {\n// Op\ntemplate <>\nstruct A<Op> : B {};\n\nint\nf(Op op) {\n#if X\n  {\n  }\n\n#endif\n}\nint g();\n}\n";
        let found: Vec<_> = items("", text, "Op")
            .into_iter()
            .map(|it| (it.line, it.text.lines().count()))
            .collect();
        assert_eq!(found, [(2, 2), (5, 8)]);
    }
}
