//! What tt-mlir's C++ calls an op and its parts.

pub use emit::cpp::getter;
use heck::ToUpperCamelCase;
use model::Signature;

pub fn class(signature: &Signature) -> String {
    format!("{}Op", signature.name.to_upper_camel_case())
}

/// Of the dialect's TableGen records.
pub fn prefix(signature: &Signature) -> String {
    signature.dialect.to_string().to_uppercase()
}

pub fn attr_getter(name: &str) -> String {
    getter(name) + "Attr"
}
