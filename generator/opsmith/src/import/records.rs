//! TableGen's records, as `llvm-tblgen --dump-json` gives them.

use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Record<'a> {
    all: &'a Value,
    own: &'a Value,
}

/// An entry of a dag: a record, or else a string.
pub struct Argument<'a> {
    pub name: Option<&'a str>,
    pub record: Option<Record<'a>>,
    pub text: &'a str,
}

pub fn instances<'a>(all: &'a Value, class: &str) -> impl Iterator<Item = Record<'a>> + use<'a> {
    let names = items(&all["!instanceof"][class]).filter_map(Value::as_str);
    names.map(move |name| Record { all, own: &all[name] })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl<'a> Record<'a> {
    fn referred(self, reference: &Value) -> Option<Self> {
        Some(Self { own: self.all.get(reference["def"].as_str()?)?, ..self })
    }

    pub fn name(self) -> &'a str {
        self.text("!name")
    }

    /// What a person would call it: an anonymous record goes by its class.
    pub fn label(self) -> &'a str {
        let class = items(&self.own["!superclasses"]).last().and_then(Value::as_str);
        class.filter(|_| self.flag("!anonymous")).unwrap_or(self.name())
    }

    pub fn is(self, class: &str) -> bool {
        self.name() == class || items(&self.own["!superclasses"]).any(|it| it == class)
    }

    /// Empty if it is not set.
    pub fn text(self, field: &str) -> &'a str {
        self.spaced_text(field).trim()
    }

    pub fn spaced_text(self, field: &str) -> &'a str {
        self.own[field].as_str().unwrap_or_default()
    }

    pub fn texts(self, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        items(&self.own[field]).filter_map(Value::as_str)
    }

    pub fn number(self, field: &str) -> Option<i64> {
        self.own[field].as_i64()
    }

    pub fn flag(self, field: &str) -> bool {
        self.own[field] == 1 || self.own[field] == true
    }

    pub fn record(self, field: &str) -> Option<Self> {
        self.referred(&self.own[field])
    }

    pub fn records(self, field: &str) -> impl Iterator<Item = Self> + use<'a> {
        items(&self.own[field]).filter_map(move |it| self.referred(it))
    }

    pub fn arguments(self, field: &str) -> impl Iterator<Item = Argument<'a>> + use<'a> {
        items(&self.own[field]["args"]).map(move |pair| Argument {
            name: pair[1].as_str(),
            record: self.referred(&pair[0]),
            text: pair[0].as_str().unwrap_or_default(),
        })
    }

    /// The name of the dialect that this field refers to.
    pub fn dialect(self, field: &str) -> &'a str {
        self.record(field).map_or("", |it| it.text("name"))
    }
}
