//! The shapes of names.

const MAX_NAME: usize = 100;

pub fn is_identifier(name: &str) -> bool {
    name.len() <= MAX_NAME
        && name.starts_with(|char: char| char.is_ascii_alphabetic())
        && name.chars().all(|char| char.is_ascii_alphanumeric() || char == '_')
}

pub fn is_lower_case_name(name: &str) -> bool {
    is_identifier(name) && !name.contains(|char: char| char.is_ascii_uppercase())
}
