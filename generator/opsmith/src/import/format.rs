//! An op's format, where a spec must say what ODS leaves unsaid.

use dialect::DYNAMIC_INDEX_LIST;

/// Whether there is one, and it needs none of the dialect's C++.
pub fn is_declarative(format: &str) -> bool {
    let mut directives = format.split("custom<").skip(1);
    !format.is_empty() && directives.all(|it| it.starts_with(DYNAMIC_INDEX_LIST))
}

/// On one line, with the names that the spec has.
pub fn renamed(format: &str, names: &[(&str, String)]) -> String {
    let mut parts = format.split('$');
    let start = parts.next().unwrap_or_default().to_owned();
    let text = parts.fold(start, |text, part| {
        let (name, rest) = part.split_at(word_length(part));
        format!("{text}${}{rest}", names.iter().find(|it| it.0 == name).map_or(name, |it| &it.1))
    });
    ir::join(text.lines().map(str::trim).filter(|it| !it.is_empty()), " ")
}

fn word_length(text: &str) -> usize {
    text.find(|it: char| !it.is_ascii_alphanumeric() && !"_-".contains(it)).unwrap_or(text.len())
}

/// Of the literal, variable, directive or other character that `text` starts with.
fn element_length(text: &str) -> usize {
    let first = text.chars().next().unwrap_or(' ');
    let word = word_length(text);
    match first {
        '`' => text[1..].find('`').map_or(text.len(), |at| at + 2),
        '$' => 1 + word_length(&text[1..]),
        _ if word == 0 => first.len_utf8(),
        _ if text.starts_with("oilist") || !text[word..].starts_with(['(', '<']) => word,
        _ => {
            let mut depth = 0;
            let end = text.find(|it| {
                depth += i32::from(it == '(') - i32::from(it == ')');
                it == ')' && depth == 0
            });
            end.map_or(text.len(), |at| at + 1)
        }
    }
}

/// `stripped` and `optional` are elements. ODS prints the former without their names, and takes the
/// latter to be optional wherever they stand.
pub fn spelled_out(mut format: &str, stripped: &[String], optional: &[String]) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    while !format.is_empty() {
        let (element, rest) = format.split_at(element_length(format));
        let is_among = |list: &[String]| list.iter().any(|it| it == element);
        depth += i32::from(element == "(") - i32::from(element == ")");
        let shown =
            if is_among(stripped) { format!("stripped({element})") } else { element.to_owned() };
        text += &if is_among(optional) && depth == 0 { format!("({shown}^)?") } else { shown };
        format = rest;
    }
    text
}

/// The parameters of a type or an attribute are always in full here.
pub fn unqualified(format: &str) -> String {
    let mut parts = format.split("qualified(");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| text + &part.replacen(')', "", 1))
}
