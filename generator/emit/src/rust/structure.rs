//! An op's struct and its definition.

use super::dialect::data;
use super::names::{field_ident, field_type, ident, number, struct_ident, struct_type};
use model::{Field, Op, Signature};
use proc_macro2::TokenStream;
use quote::quote;

pub fn items(op: &Op, summary: &str) -> [TokenStream; 3] {
    let signature = &op.signature;
    let fields = signature.fields().into_iter().map(|field| {
        let (name, ty) =
            (field_ident(&signature.field_name(field)), field_type(signature, field, quote!(T)));
        let note = note(signature, field).into_iter();
        quote!(#(#[doc = #note])* pub #name: #ty)
    });
    let (ty, summary, definition) =
        (struct_type(signature, quote!(T)), format!(" {summary}"), data::op(&op.def));
    [
        quote! {
            #[doc = #summary]
            #[derive(Clone, Debug)]
            pub struct #ty { #(#fields),* }
        },
        entry(signature),
        quote!(fn definition() -> OpDef { #definition }),
    ]
}

fn note(signature: &Signature, field: Field) -> Option<String> {
    match field {
        Field::Operand(index) => {
            signature.operands[index].in_place.then(|| " Changes in place.".to_owned())
        }
        Field::Attr(index) => signature.attrs[index]
            .axis_of
            .as_ref()
            .map(|_| " A negative axis counts from the end.".to_owned()),
        Field::Fact(result, _) => {
            Some(format!(" From the declared type of `{}`.", signature.results[result].name))
        }
    }
}

fn entry(signature: &Signature) -> TokenStream {
    let mut parts = [("operands", Vec::new()), ("attrs", Vec::new()), ("facts", Vec::new())];
    for field in signature.fields() {
        let name = field_ident(&signature.field_name(field));
        match field {
            Field::Operand(_) => parts[0].1.push(quote!(#name)),
            Field::Attr(_) => parts[1].1.push(quote!(#name)),
            Field::Fact(result, fact) => {
                let (fact, result) = (ident(&format!("{fact:?}").to_lowercase()), number(result));
                parts[2].1.push(quote!(#name = #fact(#result)));
            }
        }
    }
    let parts = parts.into_iter().filter(|(_, fields)| !fields.is_empty()).map(|(part, fields)| {
        let part = ident(part);
        quote!(#part(#(#fields),*))
    });
    let (dialect, name) = (ident(&signature.dialect.to_string()), struct_ident(&signature.name));
    quote!(tensor_op!(#dialect, #name #(, #parts)*);)
}
