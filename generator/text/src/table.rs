//! Typed reading of a TOML table. Each method reports what is wrong and gives `None`.

use super::{Data, Diagnostics, Node, Span, Text};
use ir::DType;

impl Node {
    fn expected<T>(&self, what: &str, diagnostics: &Diagnostics) -> Option<T> {
        let found = match self.data {
            Data::Text(_) => "a string",
            Data::Int(_) => "an integer",
            Data::Float(_) => "a float",
            Data::Bool(_) => "a bool",
            Data::Array(_) => "a list",
            Data::Table(_) => "a table",
        };
        diagnostics.fail(self.span, format!("expected {what}, found {found}"))
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Data::Text(text) = &self.data { Some(text) } else { None }
    }

    pub fn text(&self, diagnostics: &Diagnostics) -> Option<&Text> {
        self.as_text().or_else(|| self.expected("a string", diagnostics))
    }

    pub fn int(&self, diagnostics: &Diagnostics) -> Option<i128> {
        match self.data {
            Data::Int(value) => Some(value),
            _ => self.expected("an integer", diagnostics),
        }
    }

    pub fn float(&self, diagnostics: &Diagnostics) -> Option<f64> {
        match self.data {
            Data::Int(value) => Some(value as f64),
            Data::Float(value) => Some(value),
            _ => self.expected("a number", diagnostics),
        }
    }

    pub fn bool(&self, diagnostics: &Diagnostics) -> Option<bool> {
        match self.data {
            Data::Bool(value) => Some(value),
            _ => self.expected("true or false", diagnostics),
        }
    }

    pub fn dtype(&self, diagnostics: &Diagnostics) -> Option<DType> {
        self.text(diagnostics)?.dtype(diagnostics)
    }

    pub fn array(&self, diagnostics: &Diagnostics) -> Option<&[Node]> {
        match &self.data {
            Data::Array(items) => Some(items),
            _ => self.expected("a list", diagnostics),
        }
    }

    pub fn entries(&self, diagnostics: &Diagnostics) -> Option<&[(Text, Node)]> {
        match &self.data {
            Data::Table(entries) => Some(entries),
            _ => self.expected("a table", diagnostics),
        }
    }

    /// A table that has no keys but `known`.
    pub fn table<'a>(
        &'a self,
        known: &[impl AsRef<str>],
        diagnostics: &'a Diagnostics,
    ) -> Option<Table<'a>> {
        for (key, _) in self.entries(diagnostics)? {
            if known.iter().all(|known| known.as_ref() != key.value) {
                diagnostics.unknown::<()>(key.span, "key", &key.value, known);
            }
        }
        Some(Table { node: self, diagnostics })
    }

    /// The node, with a string standing for a table that has only `key`.
    pub fn spelled_out(&self, key: &str) -> Node {
        match self.data {
            Data::Text(_) => {
                let entry = (Text::derived(key, self.span), self.clone());
                Node { span: self.span, data: Data::Table(vec![entry]) }
            }
            _ => self.clone(),
        }
    }
}

impl Text {
    pub fn dtype(&self, diagnostics: &Diagnostics) -> Option<DType> {
        let names = DType::ALL.iter().map(|dtype| dtype.name());
        DType::from_name(&self.value)
            .or_else(|| diagnostics.unknown(self.span, "dtype", &self.value, names))
    }
}

#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub node: &'a Node,
    pub diagnostics: &'a Diagnostics,
}

impl<'a> Table<'a> {
    pub fn span(self) -> Span {
        self.node.span
    }

    pub fn get(self, key: &str) -> Option<&'a Node> {
        self.node.get(key)
    }

    pub fn has(self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn required(self, key: &str) -> Option<&'a Node> {
        self.get(key).or_else(|| self.diagnostics.fail(self.span(), format!("missing key `{key}`")))
    }

    pub fn text(self, key: &str) -> Option<&'a Text> {
        self.get(key)?.text(self.diagnostics)
    }

    pub fn required_text(self, key: &str) -> Option<&'a Text> {
        self.required(key)?.text(self.diagnostics)
    }

    pub fn string(self, key: &str) -> Option<String> {
        self.text(key).map(|text| text.value.clone())
    }

    pub fn bool(self, key: &str) -> Option<bool> {
        self.get(key)?.bool(self.diagnostics)
    }

    pub fn flag(self, key: &str) -> bool {
        self.bool(key).unwrap_or(false)
    }

    pub fn array(self, key: &str) -> &'a [Node] {
        self.get(key).and_then(|node| node.array(self.diagnostics)).unwrap_or_default()
    }

    pub fn texts(self, key: &str) -> Vec<&'a Text> {
        let nodes = self.get(key).map_or(&[][..], Node::one_or_many);
        nodes.iter().filter_map(|node| node.text(self.diagnostics)).collect()
    }

    pub fn ints(self, key: &str) -> Vec<i128> {
        let nodes = self.get(key).map_or(&[][..], Node::one_or_many);
        nodes.iter().filter_map(|node| node.int(self.diagnostics)).collect()
    }

    pub fn entries(self, key: &str) -> &'a [(Text, Node)] {
        self.get(key).and_then(|node| node.entries(self.diagnostics)).unwrap_or_default()
    }

    pub fn table(self, key: &str, known: &[impl AsRef<str>]) -> Option<Table<'a>> {
        self.get(key)?.table(known, self.diagnostics)
    }

    pub fn tables(self, key: &str, known: &[impl AsRef<str>]) -> Vec<Table<'a>> {
        self.array(key).iter().filter_map(|node| node.table(known, self.diagnostics)).collect()
    }

    /// The value that the string at `key` names.
    pub fn choice<T: Clone>(self, key: &str, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text(key)?;
        let chosen = choices.iter().find(|(name, _)| *name == text.value);
        let names = choices.iter().map(|(name, _)| name);
        (chosen.map(|(_, value)| value.clone()))
            .or_else(|| self.diagnostics.unknown(text.span, key, &text.value, names))
    }

    /// Reports each of `keys` that is there, since `reason` leaves it no meaning.
    pub fn forbid(self, keys: &[&str], reason: &str) {
        for (key, node) in keys.iter().filter_map(|key| Some((key, self.get(key)?))) {
            self.diagnostics.error(node.span, format!("`{key}` has no meaning {reason}"));
        }
    }
}
