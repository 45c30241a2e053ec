//! What tt-mlir's C++ calls an op and its parts.

use crate::model::Signature;
use heck::ToUpperCamelCase;

pub fn class(signature: &Signature) -> String {
    format!("{}Op", signature.name.to_upper_camel_case())
}

/// Of the dialect's TableGen records.
pub fn prefix(signature: &Signature) -> String {
    signature.dialect.to_string().to_uppercase()
}

/// As `mlir-tblgen` derives it, which keeps an underscore that no letter follows.
pub fn getter(name: &str) -> String {
    let word = |word: &str| match word.chars().next() {
        Some(first) if first.is_ascii_lowercase() => first.to_uppercase().to_string() + &word[1..],
        _ => format!("_{word}"),
    };
    format!("get{}", name.split('_').map(word).collect::<String>())
}

pub fn attr_getter(name: &str) -> String {
    getter(name) + "Attr"
}
