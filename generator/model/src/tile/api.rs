//! How the compute API declares a kernel and its init.

use crate::names::is_identifier;
use text::{Diagnostics, Table, Text};

const DST: &str = "bool is_fp32_dest_acc_en = DST_ACCUM_MODE";
const FORMAT: &str = "DataFormat data_format";

/// A template parameter or an argument.
#[derive(Clone, PartialEq)]
pub struct Declaration {
    pub ty: String,
    pub name: String,
    pub default: Option<String>,
}

pub struct Function {
    pub name: Text,
    pub template: Vec<Declaration>,
    /// Arguments with defaults, after those that the formula reads.
    pub trailing: Vec<Declaration>,
}

/// Names, numbers, and comparisons or choices between them. It cannot leave its place in a header.
pub fn constant_expression(text: &str) -> Option<String> {
    let is_word =
        |word: &str| word.chars().all(|it| it.is_ascii_alphanumeric() || "_:".contains(it));
    let words: Vec<_> = text.split_whitespace().collect();
    let is_sound = words.iter().all(|word| is_word(word) || ["?", "==", "!="].contains(word));
    (is_sound && !words.is_empty()).then(|| words.join(" "))
}

impl Declaration {
    fn parse(text: &str) -> Option<Self> {
        let text = [("dst", DST), ("format", FORMAT)]
            .iter()
            .find(|it| it.0 == text)
            .map_or(text, |it| it.1);
        let (declared, default) = match text.split_once('=') {
            Some((declared, default)) => (declared, Some(constant_expression(default)?)),
            None => (text, None),
        };
        let [ty, name] = declared.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let is_sound = ty.split("::").all(is_identifier) && is_identifier(name);
        is_sound.then(|| Self { ty: ty.to_owned(), name: name.to_owned(), default })
    }

    fn read(text: &Text, diagnostics: &Diagnostics) -> Option<Self> {
        let expected = "expected `dst`, `format`, or a declaration such as `bool approx = false`";
        Self::parse(&text.value).or_else(|| diagnostics.fail(text.span, expected))
    }

    fn is_approx(&self) -> bool {
        ["approx", "fast_and_approx"].contains(&self.name.as_str())
    }
}

impl Function {
    pub fn read(name: Text, table: Table, [template, trailing]: [&str; 2]) -> Self {
        let read = |text| Declaration::read(text, table.diagnostics);
        let defaulted = |text| {
            let declaration = read(text)?;
            if declaration.default.is_none() {
                return table.diagnostics.fail(text.span, "a trailing argument needs a default");
            }
            Some(declaration)
        };
        Self {
            name,
            template: table.texts(template).into_iter().filter_map(read).collect(),
            trailing: table.texts(trailing).into_iter().filter_map(defaulted).collect(),
        }
    }

    pub fn take_dst(&mut self) {
        self.template.extend(Declaration::parse(DST));
    }

    pub fn takes_format(&self) -> bool {
        self.template.iter().any(|it| it.ty.ends_with("DataFormat"))
    }

    /// What tells the function whether to approximate: a parameter, or the kernel's own setting.
    pub fn approx(&self) -> &str {
        self.template.iter().find(|it| it.is_approx()).map_or("APPROX", |it| &it.name)
    }

    pub fn dst32(&self) -> &str {
        let parameter = self.template.iter().find(|it| it.name == "is_fp32_dest_acc_en");
        parameter.map_or("DST_ACCUM_MODE", |it| &it.name)
    }

    pub fn exact_arguments(&self) -> String {
        self.arguments(false)
    }

    /// The template arguments that ask for this mode, at DST's width. None, if the defaults do.
    pub fn arguments(&self, approx: bool) -> String {
        let wanted = if approx { "true" } else { "false" };
        let stated = |it: &Declaration| match it.default.as_deref() {
            _ if it.name == "is_32bit" => Some("DST_ACCUM_MODE"),
            default => (it.is_approx() && default != Some(wanted)).then_some(wanted),
        };
        let Some(position) = self.template.iter().position(|it| stated(it).is_some()) else {
            return String::new();
        };
        let defaults = self.template[..position].iter().filter_map(|it| it.default.as_deref());
        ir::join(defaults.chain(stated(&self.template[position])), ", ")
    }
}
