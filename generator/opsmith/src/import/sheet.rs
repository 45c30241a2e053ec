//! A spec, or one table of it, with what it could not take from ODS.

use super::records::Record;
use judge::library::edit;
use std::fmt;
use toml_edit::{InlineTable, Key, Value};

#[derive(Clone, Default)]
pub struct Sheet {
    /// Empty for a whole file.
    pub header: String,
    keys: Vec<(&'static str, Value)>,
    pub losses: Vec<String>,
}

/// An operand, an attribute, a result, a region or a parameter.
#[derive(Clone)]
pub struct Entry(pub InlineTable);

impl Entry {
    pub fn named(name: &str) -> Self {
        Self(InlineTable::from_iter([("name", name)]))
    }

    pub fn with(mut self, key: &str, value: Option<Value>) -> Self {
        value.into_iter().for_each(|value| _ = self.0.insert(key, value));
        self
    }

    pub fn name(&self) -> &str {
        self.0.get("name").and_then(Value::as_str).unwrap_or_default()
    }
}

fn one_line(text: &str) -> String {
    ir::join(
        text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|it| !it.is_empty()),
        " ",
    )
}

/// The first line is the rest of the one that opens the text.
fn unindented(text: &str) -> String {
    let lines = text.lines().skip(1).filter(|it| !it.trim().is_empty());
    let margin =
        " ".repeat(lines.map(|it| it.len() - it.trim_start_matches(' ').len()).min().unwrap_or(0));
    ir::join(text.lines().map(|it| it.strip_prefix(&margin).unwrap_or(it).trim_end()), "\n")
        .trim()
        .to_owned()
}

impl Sheet {
    pub fn table(key: &str, name: &str) -> Self {
        Self { header: format!("[{key}.{}]", Key::new(name)), ..Self::default() }
    }

    /// Its `summary`, or else its description's first sentence, or else `fallback`.
    pub fn summarize(&mut self, record: Record, fallback: Option<String>) {
        let description = unindented(record.spaced_text("description"));
        let (first, rest) = description.split_once("\n\n").unwrap_or((&description, ""));
        // A type's summary is often only its name.
        let given = Some(one_line(record.text("summary")))
            .filter(|it| !it.is_empty() && !it.starts_with(['!', '#']));
        let is_repeated = given.is_none() && !first.contains(". ");
        let first = one_line(first).split(". ").next().unwrap_or_default().to_owned();
        let mut choices = given.into_iter().chain([first]).chain(fallback);
        if let Some(summary) = choices.find(|it| !it.is_empty()) {
            let mut letters = summary.trim_end_matches('.').chars();
            let start = letters.next().into_iter().flat_map(char::to_uppercase);
            self.set("summary", String::from_iter(start.chain(letters).chain(['.'])));
        }
        let description = if is_repeated { rest } else { &description };
        if !description.is_empty() {
            self.set(
                "description",
                format!("{description}{}", if description.contains('\n') { "\n" } else { "" }),
            );
        }
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        self.keys.push((key, value.into()));
    }

    pub fn list(&mut self, key: &'static str, entries: Vec<Entry>) {
        if !entries.is_empty() {
            self.set(key, edit::list(entries.into_iter().map(|it| it.0).collect()));
        }
    }

    fn remove(&mut self, key: &str) -> Option<Value> {
        Some(self.keys.remove(self.keys.iter().position(|it| it.0 == key)?).1)
    }

    /// Drops the key on that line if the spec can do without it.
    pub fn give_way(&mut self, line: usize, message: &str) -> bool {
        let text = self.to_string();
        let key = text.lines().nth(line - 1).and_then(|it| it.split_once(" = ")).map(|it| it.0);
        let key = key.filter(|it| ["format", "traits", "cpp_name"].contains(it));
        let dropped = key.and_then(|it| Some((it, self.remove(it)?)));
        dropped.map(|(key, value)| self.lost(format!("{key} = {value}: {message}"))).is_some()
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|it| it.0 == key)
    }

    pub fn lost(&mut self, what: impl AsRef<str>) {
        self.losses.push(one_line(what.as_ref()));
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.header.is_empty() {
            writeln!(f, "{}", self.header)?;
        }
        self.keys.iter().try_for_each(|(key, value)| writeln!(f, "{key} = {value}"))?;
        if !self.losses.is_empty() {
            writeln!(f, "# Not carried over from ODS:")?;
        }
        self.losses.iter().try_for_each(|it| writeln!(f, "# - {it}"))
    }
}
