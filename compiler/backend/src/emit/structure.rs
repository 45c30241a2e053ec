//! Attributes with named members, such as a compute config, in Python and C++.

use super::Language;
use super::text::Text;
use dialect::{AttrKind, Structure};
use ir::{Attribute, Result, error};

/// The expression that makes `attribute` in `language`.
pub fn structure(
    ty: &'static Structure,
    attribute: &Attribute,
    language: Language,
) -> Result<Text> {
    let (ty, members) = ty
        .members_of(attribute)
        .ok_or_else(|| error!("{attribute} is not {}", AttrKind::Struct(ty)))?;
    if let ("", [(_, [python, cpp])]) = (ty.python, &members[..]) {
        return Ok(if language == Language::Python { python } else { cpp }.into());
    }
    let each = members.into_iter().map(|(name, [python, cpp])| match language {
        Language::Python => format!("{name}={python}").into(),
        Language::Cpp => format!(".{name} = {cpp}").into(),
    });
    Ok(match language {
        Language::Python => Text::call(ty.python, each.collect()),
        Language::Cpp => Text::group(format!("{}{{", ty.cpp), each.collect(), "}"),
    })
}
