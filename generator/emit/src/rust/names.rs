//! Spec names and types as Rust spells them.

use dialect::AttrKind;
use formula::{IrTy, Ty, is_keyword};
use heck::{ToSnakeCase, ToUpperCamelCase};
use ir::{Arity, DType};
use model::{AttrType, Field, Signature};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};

/// The names that generated functions give their own parameters and variables.
const PARAMETERS: &[&str] = &[
    "g",
    "declared",
    "arguments",
    "needed",
    "allowed",
    "composite",
    "ir",
    "op",
    "this",
    "replacement",
    "definition",
];

pub fn ident(name: &str) -> Ident {
    match name {
        "self" | "super" | "crate" | "Self" => format_ident!("{name}_"),
        _ if is_keyword(name) => Ident::new_raw(name, Span::call_site()),
        _ => Ident::new(name, Span::call_site()),
    }
}

pub fn field_ident(name: &str) -> Ident {
    ident(&name.to_snake_case())
}

pub fn variable_name(name: &str) -> String {
    // Most names are one word, and every use of a variable comes here.
    let is_word = name.bytes().all(|it| it.is_ascii_lowercase());
    let name = if is_word { name.to_owned() } else { name.to_snake_case() };
    if PARAMETERS.contains(&name.as_str()) { name + "_" } else { name }
}

/// An argument of an interface's method.
pub fn argument(name: &str) -> Ident {
    format_ident!("given_{}", name.to_snake_case())
}

pub fn camel_ident(name: &str) -> Ident {
    ident(&name.to_upper_camel_case())
}

pub fn struct_ident(op: &str) -> Ident {
    format_ident!("{}Op", op.to_upper_camel_case())
}

/// The struct of a dialect's op or interface, from its full name.
pub fn kind_ident(kind: &str) -> Ident {
    match kind.split_once('.').unwrap_or_default().1 {
        name if name.starts_with(char::is_uppercase) => format_ident!("{name}Interface"),
        name => struct_ident(name),
    }
}

pub fn kind_path(kind: &str) -> TokenStream {
    let (dialect, name) = (ident(model::dialect::dialect_of(kind)), kind_ident(kind));
    quote!(#dialect::#name)
}

/// The op's struct, on operands of type `operand`.
pub fn struct_type(signature: &Signature, operand: TokenStream) -> TokenStream {
    let name = struct_ident(&signature.name);
    if signature.operands.is_empty() { quote!(#name) } else { quote!(#name<#operand>) }
}

pub fn number(value: usize) -> Literal {
    Literal::usize_unsuffixed(value)
}

pub fn dtype(dtype: DType) -> TokenStream {
    let case = format_ident!("{dtype:?}");
    quote!(DType::#case)
}

fn rust_integer(dtype: DType) -> Ident {
    format_ident!("{}{}", if dtype.is_unsigned() { "u" } else { "i" }, dtype.bits())
}

/// The type of a formula's value.
pub fn value_type(ty: &Ty) -> TokenStream {
    match ty {
        Ty::Int | Ty::Never | Ty::Generic => quote!(Int),
        Ty::Float => quote!(f64),
        Ty::Number => quote!(Number),
        Ty::Bool => quote!(bool),
        Ty::Text => quote!(String),
        Ty::DType => quote!(DType),
        Ty::Tensor => quote!(Traced<'g>),
        Ty::Elements => quote!(Arc<Elements>),
        Ty::Quantization => quote!(Arc<Quantization>),
        Ty::Combine => quote!(Combine),
        Ty::OneOrMany => quote!(OneOrMany),
        Ty::Opaque | Ty::Ir(IrTy::Attribute) => quote!(Attribute),
        Ty::Ir(IrTy::Type) => quote!(Type),
        Ty::Ir(IrTy::Value) => quote!(Value),
        Ty::Ir(IrTy::Region) => quote!(RegionId),
        Ty::Ir(IrTy::Op(kind)) => kind.as_deref().map_or(quote!(OpId), kind_path),
        Ty::Enum(definition) if let Some((dialect, name)) = definition.name.split_once("::") => {
            let (dialect, name) = (ident(dialect), ident(name));
            quote!(#dialect::#name)
        }
        Ty::Constant => quote!(Arg),
        Ty::Enum(definition) => {
            let name = ident(&definition.name);
            quote!(types::#name)
        }
        Ty::List(item) => wrapped(quote!(Vec), value_type(item)),
        Ty::Optional(held) => wrapped(quote!(Option), value_type(held)),
        Ty::Tuple(items) => {
            let items = items.iter().map(value_type);
            quote!((#(#items,)*))
        }
    }
}

fn wrapped(outer: TokenStream, inner: TokenStream) -> TokenStream {
    quote!(#outer<#inner>)
}

pub fn stored_type(ty: &AttrType) -> TokenStream {
    match (ty.ty(), ty.integers().map(rust_integer)) {
        (Ty::Int, Some(integer)) => quote!(#integer),
        (Ty::List(_), Some(integer)) => quote!(Vec<#integer>),
        _ if ty.form == AttrKind::Float(DType::F32) => quote!(f32),
        (other, _) => value_type(&other),
    }
}

/// The type of a field of an op's struct, whose operands have type `operand`.
pub fn field_type(signature: &Signature, field: Field, operand: TokenStream) -> TokenStream {
    match field {
        Field::Operand(index) => match signature.operands[index].arity {
            Arity::One => operand,
            Arity::Optional => quote!(Option<#operand>),
            Arity::Variadic => quote!(Vec<#operand>),
        },
        Field::Attr(index) if signature.attrs[index].optional => {
            wrapped(quote!(Option), stored_type(&signature.attrs[index].ty))
        }
        Field::Attr(index) => stored_type(&signature.attrs[index].ty),
        Field::Fact(..) => value_type(&signature.field(field).ty),
    }
}

/// `name: value`, or just `name` if they are the same.
pub fn field_value(name: &Ident, value: TokenStream) -> TokenStream {
    if *name == value.to_string() { quote!(#name) } else { quote!(#name: #value) }
}
