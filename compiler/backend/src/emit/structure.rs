//! Attributes with named members, such as a compute config: in MLIR, Python and C++.

use super::Language;
use super::text::Text;
use ir::codec::Codec;
use ir::{Attribute, Result, error, join};

/// An attribute type of the form `#mnemonic<a = 1, b = true>`. A value may leave members out.
#[derive(Debug, PartialEq)]
pub struct Structure {
    pub mnemonic: &'static str,
    /// The library's class, in each language.
    pub python: &'static str,
    pub cpp: &'static str,
    /// In the order of the C++ struct.
    pub members: &'static [(&'static str, Member)],
}

#[derive(Debug, PartialEq)]
pub enum Member {
    Bool,
    Integer,
    /// Each case's name in MLIR, Python and C++.
    Enum(&'static [[&'static str; 3]]),
    /// `<8, 8>`, which is given to a class with these names in Python and C++.
    List([&'static str; 2]),
}

impl Member {
    /// The library's words for the MLIR text `value`, if that is a value of this member.
    fn spelled(&self, value: &str, language: Language) -> Option<String> {
        let side = usize::from(language == Language::Cpp);
        let integer = |text: &str| text.trim().parse::<i64>().ok().map(|it| it.to_string());
        match self {
            Self::Bool => Some(
                [["False", "false"], ["True", "true"]][usize::from(value.parse::<bool>().ok()?)]
                    [side]
                    .into(),
            ),
            Self::Integer => integer(value),
            Self::Enum(cases) => Some(cases.iter().find(|it| it[0] == value)?[1 + side].into()),
            Self::List(class) => {
                let items = value.strip_prefix('<')?.strip_suffix('>')?.split(',');
                let items: Vec<_> = items.map(integer).collect::<Option<_>>()?;
                Some(format!("{}({})", class[side], items.join(", ")))
            }
        }
    }
}

impl Structure {
    /// The attribute that has these members, each as MLIR text.
    pub fn attribute<'a>(&self, members: impl Iterator<Item = (&'a str, String)>) -> Attribute {
        let members = join(members.map(|(name, value)| format!("{name} = {value}")), ", ");
        Attribute::Other(format!("#{}<{members}>", self.mnemonic).into())
    }

    /// The members that `attribute` gives, in their order, as `language` spells them.
    fn members(&self, attribute: &Attribute, language: Language) -> Option<Vec<(&str, String)>> {
        let Attribute::Other(text) = attribute else { return None };
        let body = text.strip_prefix('#')?.strip_prefix(self.mnemonic)?.trim_start();
        let mut depth = 0;
        let is_separator = move |char| {
            depth += i32::from(char == '<') - i32::from(char == '>');
            char == ',' && depth == 0
        };
        let mut values = vec![None; self.members.len()];
        let entries =
            body.strip_prefix('<')?.strip_suffix('>')?.trim().split_terminator(is_separator);
        for entry in entries {
            let (name, value) = entry.split_once('=')?;
            let at = self.members.iter().position(|(known, _)| *known == name.trim())?;
            let value = self.members[at].1.spelled(value.trim(), language)?;
            if values[at].replace(value).is_some() {
                return None;
            }
        }
        Some(
            self.members
                .iter()
                .zip(values)
                .filter_map(|((name, _), it)| Some((*name, it?)))
                .collect(),
        )
    }

    pub(super) fn text(&self, attribute: &Attribute, language: Language) -> Result<Text> {
        let members = self.members(attribute, language);
        let members = members.ok_or_else(|| error!("{attribute} is not {}", self.describe()))?;
        let each = members.into_iter().map(|(name, value)| match language {
            Language::Python => format!("{name}={value}").into(),
            Language::Cpp => format!(".{name} = {value}").into(),
        });
        Ok(match language {
            Language::Python => Text::call(self.python, each.collect()),
            Language::Cpp => Text::group(format!("{}{{", self.cpp), each.collect(), "}"),
        })
    }

    /// The expression that makes `attribute` in `language`, on one line.
    pub fn spelled(&self, attribute: &Attribute, language: Language) -> Result<String> {
        self.text(attribute, language).map(|text| text.flat())
    }
}

impl Codec for &Structure {
    type Value = Attribute;

    fn decode(&self, attribute: &Attribute) -> Option<Attribute> {
        self.members(attribute, Language::Python).map(|_| attribute.clone())
    }

    fn encode(&self, value: &Attribute) -> Attribute {
        value.clone()
    }

    fn describe(&self) -> String {
        let names = self.members.iter().map(|(name, _)| name);
        format!("a #{} with some of {}", self.mnemonic, join(names, ", "))
    }
}
