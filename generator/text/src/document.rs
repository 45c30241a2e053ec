//! TOML as a tree that keeps the place of every key and value, across merged files.

use super::{Diagnostics, Sources, Span};
use std::ops::Range;
use std::sync::Arc;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    Text(Text),
    Int(i128),
    Float(f64),
    Bool(bool),
    Array(Vec<Node>),
    Table(Vec<(Text, Node)>),
}

/// A string, and where each part of it is in its file.
#[derive(Clone, Debug, Default)]
pub struct Text {
    pub value: String,
    pub span: Span,
    /// The string as the file has it, with its quotes. Empty for text that no file holds.
    raw: Arc<str>,
}

impl Text {
    /// Text that stands for what is written at `span`.
    pub fn derived(value: impl Into<String>, span: Span) -> Self {
        Self { value: value.into(), span, raw: Arc::default() }
    }

    /// The place in the file of a range of the value.
    pub fn locate(&self, range: Range<usize>) -> Span {
        if self.raw.is_empty() {
            return self.span;
        }
        let offset = |at| self.span.start + self.raw_offset(at);
        Span::new(self.span.file, offset(range.start)..offset(range.end))
    }

    fn raw_offset(&self, target: usize) -> usize {
        let openings = ["\"\"\"\n", "'''\n", "\"\"\"", "'''", "\"", "'"];
        let opening = openings.into_iter().find(|opening| self.raw.starts_with(opening));
        let mut offset = opening.map_or(0, str::len);
        if !self.raw.contains('\\') {
            return (offset + self.value.ceil_char_boundary(target)).min(self.raw.len());
        }
        for (_, char) in self.value.char_indices().take_while(|&(at, _)| at < target) {
            let escape = |offset| {
                let rest = self.raw.get(offset..).filter(|_| self.raw.starts_with('"'))?;
                rest.strip_prefix('\\')
            };
            while let Some(rest) = escape(offset).filter(|rest| rest.starts_with([' ', '\n'])) {
                offset = self.raw.len() - rest.trim_start().len();
            }
            offset += match escape(offset).and_then(|rest| rest.chars().next()) {
                Some('x') => 4,
                Some('u') => 6,
                Some('U') => 10,
                Some(_) => 2,
                None => char.len_utf8(),
            };
        }
        offset.min(self.raw.len())
    }
}

impl Node {
    pub fn parse(sources: &Sources, file: usize, diagnostics: &Diagnostics) -> Option<Self> {
        let source = &sources.get(file).text;
        match DeTable::parse(source) {
            Ok(table) => {
                let data = Converter { file, source, diagnostics }.table(table.get_ref());
                Some(Self { span: Span::new(file, 0..0), data })
            }
            Err(error) => {
                diagnostics.fail(Span::new(file, error.span().unwrap_or(0..0)), error.message())
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let Data::Table(entries) = &self.data else { return None };
        entries.iter().find(|(name, _)| name.value == key).map(|(_, node)| node)
    }

    /// The entries of an array, or else the value itself.
    pub fn one_or_many(&self) -> &[Node] {
        match &self.data {
            Data::Array(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Visits every string in the value.
    pub fn each_text(&self, visit: &mut impl FnMut(&Text)) {
        match &self.data {
            Data::Text(text) => visit(text),
            Data::Array(items) => items.iter().for_each(|item| item.each_text(visit)),
            Data::Table(entries) => entries.iter().for_each(|(_, node)| node.each_text(visit)),
            _ => {}
        }
    }

    /// The table without its other keys.
    pub fn only(&self, key: &str) -> Self {
        let entry = self.get(key).map(|node| (Text::derived(key, node.span), node.clone()));
        Self { span: self.span, data: Data::Table(entry.into_iter().collect()) }
    }

    /// `self` laid over `base`. Tables merge, and the values of `appended` keys are joined.
    pub fn over(self, base: &Node, appended: &[&str]) -> Self {
        let (Data::Table(own), Data::Table(inherited)) = (&self.data, &base.data) else {
            return self;
        };
        let mut entries = inherited.clone();
        entries.retain(|(key, _)| self.get(&key.value).is_none());
        entries.extend(own.iter().cloned().map(|(key, node)| match base.get(&key.value) {
            Some(below) if appended.contains(&key.value.as_str()) => {
                let data = Data::Array([below.one_or_many(), node.one_or_many()].concat());
                (key, Node { span: node.span, data })
            }
            Some(below) => (key, node.over(below, appended)),
            None => (key, node),
        }));
        Self { span: self.span, data: Data::Table(entries) }
    }

    /// The same for two values that differ only in spacing and in the order of keys.
    pub fn fingerprint(&self) -> String {
        match &self.data {
            Data::Text(text) => text.value.split_whitespace().collect(),
            Data::Int(value) => value.to_string(),
            Data::Float(value) => value.to_string(),
            Data::Bool(value) => value.to_string(),
            Data::Array(items) => {
                format!("[{}]", ir::join(items.iter().map(Self::fingerprint), ","))
            }
            Data::Table(entries) => {
                let entry =
                    |(key, node): &(Text, Node)| format!("{}={}", key.value, node.fingerprint());
                let mut entries: Vec<_> = entries.iter().map(entry).collect();
                entries.sort();
                format!("{{{}}}", entries.join(","))
            }
        }
    }
}

struct Converter<'a> {
    file: usize,
    source: &'a str,
    diagnostics: &'a Diagnostics,
}

impl Converter<'_> {
    fn text(&self, value: &str, range: Range<usize>) -> Text {
        let raw = self.source.get(range.clone()).unwrap_or_default().into();
        Text { value: value.to_owned(), span: Span::new(self.file, range), raw }
    }

    fn table(&self, table: &DeTable) -> Data {
        let entries = table.iter().filter_map(|(key, value)| {
            Some((self.text(key.get_ref(), key.span()), self.node(value)?))
        });
        Data::Table(entries.collect())
    }

    fn node(&self, value: &Spanned<DeValue>) -> Option<Node> {
        let span = Span::new(self.file, value.span());
        let out_of_range = || self.diagnostics.fail(span, "this number does not fit in 64 bits");
        let data = match value.get_ref() {
            DeValue::String(text) => Data::Text(self.text(text, value.span())),
            DeValue::Integer(int) => i64::from_str_radix(int.as_str(), int.radix())
                .map_or_else(|_| out_of_range(), |int| Some(Data::Int(int.into())))?,
            DeValue::Float(float) => {
                float.as_str().parse().ok().map(Data::Float).or_else(out_of_range)?
            }
            DeValue::Boolean(value) => Data::Bool(*value),
            DeValue::Datetime(_) => return self.diagnostics.fail(span, "no key takes a date"),
            DeValue::Array(items) => {
                Data::Array(items.iter().filter_map(|item| self.node(item)).collect())
            }
            DeValue::Table(table) => self.table(table),
        };
        Some(Node { span, data })
    }
}
