//! Where code goes: `places.toml`.

use crate::cpp_edit::Editor;
use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

const PLACES: &str = include_str!("places.toml");
const INCLUDE: &str = "#include";

pub struct Places {
    target: String,
    places: BTreeMap<String, Place>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub file: String,
    from: Option<String>,
    before: Option<String>,
    after: Option<String>,
    among: Option<String>,
    replace: Option<String>,
    through: Option<String>,
    end_of: Option<String>,
    last_of: Option<String>,
    #[serde(default)]
    top: bool,
    #[serde(default, rename = "item")]
    pub is_item: bool,
    #[serde(default)]
    end: bool,
    #[serde(default)]
    last: bool,
    most: Option<usize>,
}

/// In terms of the lines that were searched.
pub enum Spot {
    Before(usize),
    After(usize),
    /// In order, among these lines.
    Among(Range<usize>),
    Replace(Range<usize>),
    End,
}

impl Places {
    pub fn of(target: &str) -> Result<Self> {
        let mut targets: BTreeMap<String, _> = toml::from_str(PLACES)?;
        Ok(Self { target: target.to_owned(), places: targets.remove(target).unwrap_or_default() })
    }

    pub fn get(&self, name: &str) -> Result<&Place> {
        self.places.get(name).with_context(|| format!("{} has no place {name}", self.target))
    }

    pub fn no_file(&self, path: &str, root: &Path) -> String {
        format!("{path}: no such file. Is {} a checkout of {}?", root.display(), self.target)
    }
}

impl Place {
    /// Why `text`, which is its file, has too many items there.
    pub fn excess(&self, text: impl FnOnce() -> Option<String>) -> Option<String> {
        let (most, from, text) = (self.most?, self.from.as_ref()?, text()?);
        let count = Editor::new(&text).lists(from).first()?.items.len();
        let list = from.trim_end_matches([' ', '{']);
        (count > most).then(|| {
            format!("{}: `{list}` would have {count} members, and can have {most}", self.file)
        })
    }

    /// `lines` come with their numbers in the file.
    pub fn find(&self, lines: &[(usize, &str)]) -> Result<Spot> {
        let text: Vec<_> = lines.iter().map(|(_, line)| *line).collect();
        let missing = |sought: &str| {
            let after = self.from.iter().filter(|from| *from != sought);
            let after: String = after.map(|from| format!(" after `{from}`")).collect();
            anyhow!("{}: cannot find `{sought}`{after}", self.file)
        };
        let only = |sought: &str| match &matches(&text, sought)[..] {
            [] => Err(missing(sought)),
            [only] => Ok(only.clone()),
            many => {
                let numbers = ir::join(many.iter().take(5).map(|it| lines[it.start].0), ", ");
                bail!("{}: `{sought}` is ambiguous: it is on lines {numbers}", self.file)
            }
        };
        let first = |sought: &str, start: usize| {
            matches(&text, sought)
                .into_iter()
                .find(|it| it.start >= start)
                .ok_or_else(|| missing(sought))
        };
        let start = self.from.as_deref().map(only).transpose()?.map(|from| from.end - 1);
        let find = |sought: &str| match start {
            _ if self.last => matches(&text, sought).pop().ok_or_else(|| missing(sought)),
            Some(start) => first(sought, start),
            None => only(sought),
        };
        if let Some(sought) = &self.before {
            // What introduces that line stays with it.
            let introduces =
                |line: &str| ["//", "# ", "@"].iter().any(|it| line.trim_start().starts_with(it));
            let line = find(sought)?.start;
            let above = lines[..line].iter().rev().take_while(|(_, line)| introduces(line));
            Ok(Spot::Before(line - above.count()))
        } else if let Some(sought) = &self.after {
            Ok(Spot::After(find(sought)?.end - 1))
        } else if let Some(prefix) = &self.among {
            let belongs = |(_, line): &(usize, &str)| line.trim_start().starts_with(prefix);
            let start = start.unwrap_or(0);
            let start =
                start + lines[start..].iter().position(belongs).ok_or_else(|| missing(prefix))?;
            // A block of includes is sorted as a whole.
            let is_include = |line: &str| prefix.starts_with(INCLUDE) && line.starts_with(INCLUDE);
            let run = lines[start..].iter().take_while(|it| belongs(it) || is_include(it.1));
            Ok(Spot::Among(start..start + run.count()))
        } else if let Some(sought) = &self.replace {
            let found = find(sought)?;
            let through = self.through.as_deref().map(|it| first(it, found.end - 1)).transpose()?;
            Ok(Spot::Replace(found.start..through.map_or(found.end, |it| it.end)))
        } else if let Some(opening) = self.end_of.as_ref().or(self.last_of.as_ref()) {
            let start = find(opening)?.end;
            let is_end = |line: &&str| line.starts_with('}');
            let end = start + text[start..].iter().position(is_end).ok_or_else(|| missing("}"))?;
            Ok(if self.end_of.is_some() { Spot::Before(end) } else { Spot::Replace(end - 1..end) })
        } else if self.top {
            Ok(Spot::Before(first_definition(&text)))
        } else if self.end {
            Ok(Spot::End)
        } else {
            bail!("a place in {} does not say where it is", self.file)
        }
    }

    /// Whether new lines go into a list, which a formatter must not then reorder or refill.
    pub fn is_list(&self) -> bool {
        self.among.is_some() || self.is_item
    }
}

/// Where a C++ file's includes, `using`s and outer namespaces end, and its own code starts.
fn first_definition(lines: &[&str]) -> usize {
    let (mut start, mut conditions) = (0, 0);
    for (at, line) in lines.iter().enumerate() {
        conditions += i32::from(line.starts_with("#if")) - i32::from(line.starts_with("#endif"));
        let is_using = line.starts_with("using ") && line.trim_end().ends_with(';');
        // A namespace may hold no more than what TableGen generates.
        let is_namespace = line.starts_with("namespace mlir") || line.starts_with("} // namespace");
        if line.starts_with('#') || is_using || is_namespace {
            start = if conditions == 0 { at + 1 } else { start };
        } else if line.trim().is_empty() {
            start += usize::from(start == at);
        } else if !line.starts_with("//") {
            break;
        }
    }
    start
}

/// What a list is sorted by. clang-format puts LLVM's headers after others, and the system's last.
pub fn sort_key(line: &str) -> (bool, bool, &str) {
    let line = line.trim();
    (line.starts_with("#include <"), line.starts_with("#include \"llvm/"), line)
}

/// Text with no white space but one blank between two words, so that wrapping does not matter.
struct Squeezed {
    text: String,
    line_ends: Vec<usize>,
}

fn is_word(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}

impl Squeezed {
    fn new<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let (mut text, mut line_ends) = (String::new(), Vec::new());
        for line in lines {
            for word in line.split_whitespace() {
                if text.ends_with(is_word) && word.starts_with(is_word) {
                    text.push(' ');
                }
                text.push_str(word);
            }
            line_ends.push(text.len());
        }
        Self { text, line_ends }
    }

    /// The lines of each match that splits no word.
    fn find(&self, sought: &str) -> Vec<Range<usize>> {
        let sought = Self::new(sought.lines()).text;
        let splits =
            |at: usize| self.text[..at].ends_with(is_word) && self.text[at..].starts_with(is_word);
        let line = |at: usize| self.line_ends.partition_point(|&end| end <= at);
        let matches = self.text.match_indices(&sought).map(|(at, _)| (at, at + sought.len()));
        let whole = matches.filter(|&(start, end)| start < end && !splits(start) && !splits(end));
        whole.map(|(start, end)| line(start)..line(end - 1) + 1).collect()
    }
}

/// The lines of each match, in order. Only the surroundings of the longest word are squeezed.
fn matches(lines: &[&str], sought: &str) -> Vec<Range<usize>> {
    let word = sought.split(|it| !is_word(it)).max_by_key(|it| it.len()).unwrap_or_default();
    // How many of `lines` it takes to hold a whole match, and what stands beside it.
    let reach = |lines: &mut dyn Iterator<Item = &&str>| {
        let mut held = 0;
        let is_needed = |line: &&&str| {
            let before = held;
            held += line.split_whitespace().map(str::len).sum::<usize>();
            before <= sought.len()
        };
        lines.take_while(is_needed).count()
    };
    let mut windows: Vec<Range<usize>> = Vec::new();
    for at in (0..lines.len()).filter(|&at| lines[at].contains(word)) {
        let start = at - reach(&mut lines[..at].iter().rev());
        let end = at + 1 + reach(&mut lines[at + 1..].iter());
        match windows.last_mut() {
            Some(last) if start <= last.end => last.end = end,
            _ => windows.push(start..end),
        }
    }
    let within = |window: Range<usize>| {
        let found = Squeezed::new(lines[window.clone()].iter().copied()).find(sought);
        found.into_iter().map(move |it| window.start + it.start..window.start + it.end)
    };
    windows.into_iter().flat_map(within).collect()
}

/// The index of the first line that has `words`, however they are spaced.
pub fn line_of<'a>(lines: impl Iterator<Item = &'a str>, words: &str) -> Option<usize> {
    matches(&lines.collect::<Vec<_>>(), words).first().map(|lines| lines.start)
}

pub fn contains_words(text: &str, words: &str) -> bool {
    line_of(text.lines(), words).is_some()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_starts_after_a_namespace_of_generated_code() {
        let text = "namespace mlir::a {\n#include \"a.inc\"\n} // namespace mlir::a\n\nnamespace {";
        assert_eq!(super::first_definition(&Vec::from_iter(text.lines())), 4);
    }
}
