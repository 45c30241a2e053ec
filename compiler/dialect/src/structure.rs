//! Attributes with named members, such as a compute config.

use ir::{Attribute, join};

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
    /// The MLIR text `value` in Python and in C++, if it is a value of this member.
    fn spelled(&self, value: &str) -> Option<[String; 2]> {
        let integer = |text: &str| text.trim().parse::<i64>().ok().map(|it| it.to_string());
        Some(match self {
            Self::Bool if value.parse().ok()? => ["True", "true"].map(String::from),
            Self::Bool => ["False", "false"].map(String::from),
            Self::Integer => [integer(value)?, integer(value)?],
            Self::Enum(cases) => {
                let [_, python, cpp] = *cases.iter().find(|it| it[0] == value)?;
                [python, cpp].map(String::from)
            }
            Self::List(classes) => {
                let items = value.strip_prefix('<')?.strip_suffix('>')?.split(',');
                let items: Vec<_> = items.map(integer).collect::<Option<_>>()?;
                classes.map(|class| format!("{class}({})", items.join(", ")))
            }
        })
    }
}

impl Structure {
    /// The attribute that has these members, each as MLIR text.
    pub fn attribute<'a>(&self, members: impl Iterator<Item = (&'a str, String)>) -> Attribute {
        let members = join(members.map(|(name, value)| format!("{name} = {value}")), ", ");
        Attribute::Other(format!("#{}<{members}>", self.mnemonic).into())
    }

    /// The members that `attribute` gives, in their order, as Python and C++ spell them.
    pub fn members_of(&self, attribute: &Attribute) -> Option<Vec<(&str, [String; 2])>> {
        let Attribute::Other(text) = attribute else { return None };
        let body = text.strip_prefix('#')?.strip_prefix(self.mnemonic)?.trim_start();
        let mut depth = 0;
        let is_separator = move |char| {
            depth += i32::from(char == '<') - i32::from(char == '>');
            char == ',' && depth == 0
        };
        let mut values = vec![None; self.members.len()];
        for entry in
            body.strip_prefix('<')?.strip_suffix('>')?.trim().split_terminator(is_separator)
        {
            let (name, value) = entry.split_once('=')?;
            let at = self.members.iter().position(|(known, _)| *known == name.trim())?;
            if values[at].replace(self.members[at].1.spelled(value.trim())?).is_some() {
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
}
