//! Attribute types of the form `struct`, and their values as a spec writes them.

use super::names::{field_name, qualified_name};
use super::{interned, keys};
use dialect::{Member, MemberForm, Structure};
use ir::Attribute;
use std::collections::BTreeMap;
use text::{Data, Diagnostics, Node, Table};

/// How Python and C++ spell each of the library's constants.
pub type Constants = BTreeMap<String, (String, String)>;

pub fn read(table: Table, constants: &Constants) -> Option<&'static Structure> {
    let others = table.tables("or", keys::types::ALTERNATIVE).into_iter();
    let others: Vec<_> = others.map(|it| read_one(it, constants)).collect();
    let (own, others) =
        (read_one(table, constants)?, others.into_iter().collect::<Option<Vec<_>>>()?);
    let variant = match others.is_empty() {
        true => "",
        false => {
            interned(&qualified_name(table.required_text("variant")?, "::", table.diagnostics)?)
        }
    };
    Some(Box::leak(Structure { alternatives: others.leak(), variant, ..own }.into()))
}

fn read_one(table: Table, constants: &Constants) -> Option<Structure> {
    let mnemonic = qualified_name(table.required_text("mnemonic")?, ".", table.diagnostics)?;
    table.required("members")?;
    let members = table.tables("members", keys::types::MEMBER).into_iter().map(|member| {
        let name = field_name(member.required_text("name")?, table.diagnostics)?;
        let in_library = member
            .text("in_library")
            .map_or(Some(name.clone()), |it| qualified_name(it, "_", table.diagnostics))?;
        Some(Member {
            name: interned(&name),
            in_library: interned(&in_library),
            form: read_form(member, constants)?,
        })
    });
    let members: Vec<_> = members.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
    let is_bare = members.len() == 1 && !table.has("python") && !table.has("cpp");
    let [python, cpp] = if is_bare { [""; 2] } else { class(table)? };
    Some(Structure {
        mnemonic: interned(&mnemonic),
        python,
        cpp,
        members: members.leak(),
        alternatives: &[],
        variant: "",
    })
}

fn class(table: Table) -> Option<[&'static str; 2]> {
    let name = |key, separator| {
        qualified_name(table.required_text(key)?, separator, table.diagnostics)
            .map(|name| interned(&name))
    };
    Some([name("python", ".")?, name("cpp", "::")?])
}

fn read_form(table: Table, constants: &Constants) -> Option<MemberForm> {
    let (form, diagnostics) = (table.required_text("form")?, table.diagnostics);
    let cases = || {
        let cases = table.required("cases")?.entries(diagnostics)?.iter().map(|(case, node)| {
            let name = &node.text(diagnostics)?.value;
            let unknown = || diagnostics.unknown(node.span, "constant", name, constants.keys());
            let (python, cpp) = constants.get(name).or_else(unknown)?;
            Some([&qualified_name(case, "_", diagnostics)?, python, cpp].map(|it| interned(it)))
        });
        Some(&*cases.collect::<Option<Vec<_>>>()?.leak())
    };
    match form.value.as_str() {
        "bool" => Some(MemberForm::Bool),
        "integer" => Some(MemberForm::Integer),
        "list" => class(table).map(MemberForm::List),
        "cores" => Some(MemberForm::Cores),
        "enum" => cases().map(MemberForm::Enum),
        "activation" => cases().map(MemberForm::Activation),
        other => diagnostics.unknown(form.span, "form", other, keys::types::MEMBER_FORMS),
    }
}

/// A table that gives some of the members.
pub fn value(structure: &Structure, node: &Node, diagnostics: &Diagnostics) -> Option<Attribute> {
    let names: Vec<_> = structure.members.iter().map(|it| it.name).collect();
    let table = node.table(&names, diagnostics)?;
    let given = structure.members.iter().filter_map(|Member { name, .. }| {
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
