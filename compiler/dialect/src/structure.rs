//! Attributes with named members, such as a compute config.

use ir::{Attribute, core_ranges_in, join};

/// An attribute type of the form `#mnemonic<a = 1, b = true>`. A value may leave members out, and
/// may give its first ones by position.
#[derive(Debug, PartialEq)]
pub struct Structure {
    pub mnemonic: &'static str,
    /// The library's class, in each language. Empty if the library takes the only member itself.
    pub python: &'static str,
    pub cpp: &'static str,
    /// In the order of the C++ struct.
    pub members: &'static [Member],
    /// The other structs that a value may be.
    pub alternatives: &'static [Structure],
    /// The library's C++ type that holds any of them. Empty if there are none.
    pub variant: &'static str,
}

#[derive(Debug, PartialEq)]
pub struct Member {
    pub name: &'static str,
    pub in_library: &'static str,
    pub form: MemberForm,
}

/// Each case's name in MLIR, Python and C++.
type Cases = &'static [[&'static str; 3]];

/// A member's name in the library, and its value in Python and in C++.
type Spelled<'a> = (&'a str, [String; 2]);

#[derive(Debug, PartialEq)]
pub enum MemberForm {
    Bool,
    Integer,
    Enum(Cases),
    /// `<8, 8>`, which is given to a class with these names in Python and C++.
    List([&'static str; 2]),
    /// `<[#ttnn.core_range<(0,0), (7,3)>]>`
    Cores,
    /// `<op_type = relu, params = [..]>`. The kernel applies the TTIR op of that name to its result.
    Activation(Cases),
}

/// What stands between the brackets of `<..>` or `#name<..>`.
fn body(text: &str) -> Option<&str> {
    let (name, rest) = text.trim().split_once('<')?;
    (name.is_empty() || name.starts_with('#')).then_some(rest.strip_suffix('>')?.trim())
}

/// The entries of a body, each with its name if it has one.
fn entries(body: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    let mut depth = 0;
    let is_separator = move |char| {
        depth += i32::from("<[(".contains(char)) - i32::from(">])".contains(char));
        char == ',' && depth == 0
    };
    body.split_terminator(is_separator).map(|entry| match entry.split_once('=') {
        Some((name, value)) if !name.contains('<') => (Some(name.trim()), value.trim()),
        _ => (None, entry.trim()),
    })
}

/// An activation's case, and its parameters.
fn activation(cases: Cases, value: &str) -> Option<([&'static str; 3], Vec<f32>)> {
    let (case, params) = match entries(body(value)?).collect::<Vec<_>>()[..] {
        [(Some("op_type"), case)] => (case, ""),
        [(Some("op_type"), case), (Some("params"), list)] => {
            (case, list.strip_prefix('[')?.strip_suffix(']')?)
        }
        _ => return None,
    };
    let number = |(_, text): (_, &str)| {
        text.split(':').next()?.trim().parse().ok().filter(|it: &f32| it.is_finite())
    };
    Some((
        *cases.iter().find(|it| it[0] == case)?,
        entries(params).map(number).collect::<Option<_>>()?,
    ))
}

/// A set of cores in Python and in C++, from inclusive rectangles `[x0, y0, x1, y1]`.
pub fn core_range_set(ranges: &[[u32; 4]]) -> [(&'static str, Vec<String>, &'static str); 2] {
    let each = |scope: &str| {
        let range = |[x0, y0, x1, y1]: &[u32; 4]| {
            format!("{scope}CoreRange({scope}CoreCoord({x0}, {y0}), {scope}CoreCoord({x1}, {y1}))")
        };
        ranges.iter().map(range).collect()
    };
    let vector = if ranges.is_empty() {
        "ttnn::CoreRangeSet(std::vector<ttnn::CoreRange>{"
    } else {
        "ttnn::CoreRangeSet(std::vector{"
    };
    [("ttnn.CoreRangeSet([", each("ttnn."), "])"), (vector, each("ttnn::"), "})")]
}

impl MemberForm {
    /// The MLIR text `value` in Python and in C++, if it is a value of this form.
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
                let items: Vec<_> =
                    body(value)?.split([',', 'x']).map(integer).collect::<Option<_>>()?;
                classes.map(|class| format!("{class}({})", items.join(", ")))
            }
            Self::Cores => core_range_set(&core_ranges_in(body(value)?)?)
                .map(|(open, items, close)| format!("{open}{}{close}", items.join(", "))),
            Self::Activation(cases) => {
                let ([_, python, cpp], params) = activation(cases, value)?;
                let params = |suffix| join(params.iter().map(|it| format!(", {it:?}{suffix}")), "");
                [
                    format!("ttnn.UnaryWithParam({python}{})", params("")),
                    format!("ttnn::operations::unary::UnaryWithParam({cpp}{})", params("f")),
                ]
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

    /// Which struct `attribute` is, and the members that it gives, in their order.
    fn read<'a>(&self, attribute: &'a Attribute) -> Option<(&Self, Vec<(&Member, &'a str)>)> {
        let Attribute::Other(text) = attribute else { return None };
        let mnemonic = text.strip_prefix('#')?.split('<').next()?.trim();
        let own = [self].into_iter().chain(self.alternatives).find(|it| it.mnemonic == mnemonic)?;
        let mut values = vec![None; own.members.len()];
        for (position, (name, value)) in entries(body(text)?).enumerate() {
            let named = |name| own.members.iter().position(|it| it.name == name);
            if values.get_mut(name.map_or(Some(position), named)?)?.replace(value).is_some() {
                return None;
            }
        }
        let given: Vec<_> =
            own.members.iter().zip(values).filter_map(|(member, it)| Some((member, it?))).collect();
        (!own.python.is_empty() || given.len() == 1).then_some((own, given))
    }

    /// Which struct `attribute` is, and its members as Python and C++ name and spell them.
    pub fn members_of(&self, attribute: &Attribute) -> Option<(&Self, Vec<Spelled<'_>>)> {
        let (own, given) = self.read(attribute)?;
        let spelled = given
            .into_iter()
            .map(|(member, it)| Some((member.in_library, member.form.spelled(it)?)));
        Some((own, spelled.collect::<Option<_>>()?))
    }

    /// The name of the activation that `attribute` fuses into its op.
    pub fn activation_of(&self, attribute: &Attribute) -> Option<&'static str> {
        self.read(attribute)?.1.into_iter().find_map(|(member, value)| match member.form {
            MemberForm::Activation(cases) => Some(activation(cases, value)?.0[0]),
            _ => None,
        })
    }
}
