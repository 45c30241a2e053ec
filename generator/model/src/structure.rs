//! Attribute types of the form `struct`, and their values as a spec writes them.

use super::names::{field_name, qualified_name};
use super::{interned, keys};
use dialect::{Member, Structure};
use ir::Attribute;
use std::collections::BTreeMap;
use text::{Data, Diagnostics, Node, Table};

/// How Python and C++ spell each of the library's constants.
pub type Constants = BTreeMap<String, (String, String)>;

pub fn read(table: Table, constants: &Constants) -> Option<&'static Structure> {
    let mnemonic = qualified_name(table.required_text("mnemonic")?, ".", table.diagnostics)?;
    table.required("members")?;
    let members = table.tables("members", keys::types::MEMBER).into_iter().map(|member| {
        let name = field_name(member.required_text("name")?, table.diagnostics)?;
        Some((interned(&name), read_member(member, constants)?))
    });
    let members: Option<Vec<_>> = members.collect::<Vec<_>>().into_iter().collect();
    let [python, cpp] = class(table)?;
    let structure =
        Structure { mnemonic: interned(&mnemonic), python, cpp, members: members?.leak() };
    Some(Box::leak(structure.into()))
}

fn class(table: Table) -> Option<[&'static str; 2]> {
    let name = |key, separator| {
        qualified_name(table.required_text(key)?, separator, table.diagnostics)
            .map(|name| interned(&name))
    };
    Some([name("python", ".")?, name("cpp", "::")?])
}

fn read_member(table: Table, constants: &Constants) -> Option<Member> {
    let (form, diagnostics) = (table.required_text("form")?, table.diagnostics);
    match form.value.as_str() {
        "bool" => Some(Member::Bool),
        "integer" => Some(Member::Integer),
        "list" => class(table).map(Member::List),
        "enum" => {
            let cases =
                table.required("cases")?.entries(diagnostics)?.iter().map(|(case, node)| {
                    let name = &node.text(diagnostics)?.value;
                    let unknown =
                        || diagnostics.unknown(node.span, "constant", name, constants.keys());
                    let (python, cpp) = constants.get(name).or_else(unknown)?;
                    Some([&field_name(case, diagnostics)?, python, cpp].map(|it| interned(it)))
                });
            Some(Member::Enum(cases.collect::<Option<Vec<_>>>()?.leak()))
        }
        other => diagnostics.unknown(form.span, "form", other, keys::types::MEMBER_FORMS),
    }
}

/// A table that gives some of the members.
pub fn value(structure: &Structure, node: &Node, diagnostics: &Diagnostics) -> Option<Attribute> {
    let names: Vec<_> = structure.members.iter().map(|(name, _)| name).collect();
    let table = node.table(&names, diagnostics)?;
    let given = structure.members.iter().filter_map(|(name, _)| {
        let node = table.get(name)?;
        let text = match &node.data {
            Data::Bool(value) => value.to_string(),
            Data::Int(value) => value.to_string(),
            Data::Array(_) => format!("<{}>", ir::join(table.ints(name), ", ")),
            _ => node.text(diagnostics)?.value.clone(),
        };
        let alone = structure.attribute([(*name, text.clone())].into_iter());
        let misfit = || diagnostics.fail(node.span, format!("this is no value of `{name}`"));
        structure.members_of(&alone).or_else(misfit).map(|_| (*name, text))
    });
    Some(structure.attribute(given))
}
