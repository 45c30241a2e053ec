//! A TTNN op to and from its flatbuffer table.

use super::fields::fact_of;
use super::names::{field_ident, number, struct_ident};
use super::source::Source;
use super::structure::or_default;
use crate::lock::{self, Lock, Slots};
use formula::Ty;
use model::{Field, Model, Signature};
use proc_macro2::TokenStream;
use quote::quote;

pub fn locked(lock: &Lock) -> Source {
    let ops = lock.ops.iter().map(|(name, op)| {
        let (name, tag, slots) = (format!("ttnn.{name}"), number(op.tag), &op.slots);
        quote!(LockedOp { name: #name, tag: #tag, slots: &[#(#slots),*] })
    });
    Source::new(lock::PATH, "What the tags and slots mean in a flatbuffer of format 1.")
        .with([quote!(pub(crate) static OPS: &[LockedOp] = &[#(#ops),*];)])
}

pub fn encode(signature: &Signature, slots: &Slots) -> TokenStream {
    let stored = signature.fields().into_iter().filter_map(|field| Some((field, slots.of(field)?)));
    let statements = stored.map(|(field, slot)| {
        let (name, slot, ty) =
            (field_ident(&signature.field_name(field)), number(slot), signature.field(field).ty);
        match (matches!(ty.present(), Ty::Enum(_)), ty.is_optional()) {
            (false, false) => quote!(table.set(#slot, &op.#name);),
            (false, true) => quote!(table.set_optional(#slot, op.#name.as_ref());),
            (true, false) => quote!(table.set(#slot, &op.#name.to_string());),
            (true, true) => {
                quote!(table.set_optional(#slot, op.#name.map(|case| case.to_string()).as_ref());)
            }
        }
    });
    let (statements, name): (Vec<_>, _) = (statements.collect(), struct_ident(&signature.name));
    if statements.is_empty() {
        return quote!(fn encode(state: &OpState<Value>, _: &mut TableWriter) -> Result<()> { #name::read(state).map(drop) });
    }
    quote! {
        fn encode(state: &OpState<Value>, table: &mut TableWriter) -> Result<()> {
            let op = #name::read(state)?;
            #(#statements)*
            Ok(())
        }
    }
}

pub fn decode(model: &Model, signature: &Signature, slots: &Slots) -> TokenStream {
    let fields = signature.fields().into_iter().map(|field| {
        let (name, ty) = (signature.field_name(field), signature.field(field).ty);
        let slot = slots.of(field).map(number);
        let is_enum = matches!(ty.present(), Ty::Enum(_));
        let optional = match is_enum {
            true => quote!(table.optional::<String>(#slot, #name)?.map(|case| case.parse()).transpose()?),
            false => quote!(table.optional(#slot, #name)?),
        };
        let value = match field {
            Field::Fact(result, fact) => {
                let result = number(result);
                fact_of(quote!(table.result(#result)?), fact)
            }
            _ if ty.is_optional() => optional,
            // A file from before the attribute was added has no value for it.
            Field::Attr(index) if signature.attrs[index].default.is_some() => or_default(model, signature, index, optional),
            _ if is_enum => quote!(table.required::<String>(#slot, #name)?.parse()?),
            _ => quote!(table.required(#slot, #name)?),
        };
        let name = field_ident(&name);
        quote!(#name: #value)
    });
    let name = struct_ident(&signature.name);
    let table = if signature.fields().is_empty() { quote!(_) } else { quote!(table) };
    quote! {
        fn decode(#table: &TableReader) -> Result<OpState<Value>> {
            let op = #name { #(#fields),* };
            Ok(op.write())
        }
    }
}
