//! What may be a name. Each target escapes its own keywords, so few words are refused.

use text::{Diagnostics, Text};
pub use text::{is_identifier, is_lower_case_name};

/// Words that a formula cannot use as a name.
const SYNTAX: &[&str] = &[
    "as", "break", "continue", "crate", "else", "false", "fn", "for", "if", "in", "let", "loop",
    "match", "mut", "return", "self", "super", "true", "while",
];

/// Names whose module or struct would clash with one that the generated crate needs.
const TAKEN_BY_THE_CRATE: &[&str] = &["mod", "main", "device", "get_device", "ttir", "ttnn"];

/// Why an op cannot have this name.
pub fn op_name_fault(name: &str) -> Option<String> {
    if !is_lower_case_name(name) || name.contains("__") || name.ends_with('_') {
        return Some(format!(
            "`{name}` cannot name an op: use lower-case words, like `layer_norm`"
        ));
    }
    let reserved = SYNTAX.contains(&name) || TAKEN_BY_THE_CRATE.contains(&name);
    reserved.then(|| format!("`{name}` cannot name an op: the word is reserved"))
}

pub fn is_field_name(name: &str) -> bool {
    is_identifier(name) && !name.starts_with(char::is_uppercase) && !SYNTAX.contains(&name)
}

/// The name of an operand, an attribute, a result or a parameter.
pub fn field_name(text: &Text, diagnostics: &Diagnostics) -> Option<String> {
    let name = &text.value;
    if !is_identifier(name) || name.starts_with(char::is_uppercase) {
        let rule = "start with a lower-case letter, and use letters, digits and `_`";
        return diagnostics.fail(text.span, format!("`{name}` is not a name: {rule}"));
    }
    if SYNTAX.contains(&name.as_str()) {
        return diagnostics
            .fail(text.span, format!("`{name}` is not a name: the word is reserved"));
    }
    Some(name.clone())
}

/// Identifiers with `separator` between them, which a program can hold as they are.
pub fn qualified_name(text: &Text, separator: &str, diagnostics: &Diagnostics) -> Option<String> {
    if text.value.split(separator).all(is_identifier) {
        return Some(text.value.clone());
    }
    diagnostics.fail(text.span, format!("expected a name, such as `outer{separator}inner`"))
}

pub fn header_path(text: &Text, diagnostics: &Diagnostics) -> Option<String> {
    let allowed = |char: char| char.is_ascii_alphanumeric() || "_-./".contains(char);
    if !text.value.is_empty() && text.value.chars().all(allowed) {
        return Some(text.value.clone());
    }
    diagnostics.fail(text.span, "expected the path of a file, of letters, digits and `_-./`")
}
