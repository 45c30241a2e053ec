//! An op's struct, its constructor, and its reading and writing as a generic op.

use super::fields::fact_of;
use super::names::{
    self, field_ident, field_type, field_value, ident, number, struct_type, variable_name,
};
use super::printer::Printer;
use ir::Arity;
use model::{Attr, Field, Form, Model, Signature};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// What stands for a field that is not given, if anything does.
pub fn default_value(model: &Model, signature: &Signature, field: Field) -> Option<TokenStream> {
    let default = signature.default_of(field)?;
    Some(
        Printer::function(model, signature, |printer| printer.argument(signature, field, &default))
            .body,
    )
}

/// `optional`, or the attribute's default.
pub fn or_default(
    model: &Model,
    signature: &Signature,
    index: usize,
    optional: TokenStream,
) -> TokenStream {
    let attr = &signature.attrs[index];
    match default_value(model, signature, Field::Attr(index)) {
        Some(_) if attr.optional => optional,
        Some(default) if attr.ty.ty().is_copy() => quote!(#optional.unwrap_or(#default)),
        default => quote!(#optional.unwrap_or_else(|| #default)),
    }
}

pub fn items(model: &Model, signature: &Signature, summary: &str) -> Vec<TokenStream> {
    let generics = (!signature.operands.is_empty()).then(|| quote!(<T>));
    let ty = struct_type(signature, quote!(T));
    let fields = signature.fields().into_iter().map(|field| {
        let (name, ty) =
            (field_ident(&signature.field_name(field)), field_type(signature, field, quote!(T)));
        let note = note(signature, field).into_iter();
        quote!(#(#[doc = #note])* pub #name: #ty)
    });
    let summary = format!(" {summary}");
    let (constructor, read, write) =
        (constructor(model, signature), read(model, signature), write(signature));
    let (full_name, count) = (signature.full_name(), number(signature.operands.len()));
    let arities = signature
        .operands
        .iter()
        .map(|operand| format_ident!("{}", format!("{:?}", operand.arity)));
    vec![
        quote! {
            const NAME: &str = #full_name;
            const OPERANDS: [Arity; #count] = [#(Arity::#arities),*];
        },
        quote! {
            #[doc = #summary]
            #[derive(Clone, Debug)]
            pub struct #ty { #(#fields),* }
        },
        quote!(impl #generics #ty { #constructor }),
        quote! {
            impl<T: Copy> Op<T> for #ty {
                const NAME: &'static str = NAME;
                fn read(state: &OpState<T>) -> Result<Self> { #read }
                fn write(&self) -> OpState<T> { #write }
            }
        },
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

fn constructor(model: &Model, signature: &Signature) -> TokenStream {
    let (mut parameters, mut fields) = (Vec::new(), Vec::new());
    for field in signature.fields() {
        let name = field_ident(&signature.field_name(field));
        match default_value(model, signature, field) {
            Some(default) => fields.push(quote!(#name: #default)),
            None => {
                let ty = field_type(signature, field, quote!(T));
                parameters.push(quote!(#name: #ty));
                fields.push(quote!(#name));
            }
        }
    }
    let note = (parameters.len() < fields.len())
        .then(|| quote!(#[doc = " The other fields are absent, or have their defaults."]));
    quote!(#note pub fn new(#(#parameters),*) -> Self { Self { #(#fields),* } })
}

fn codec(attr: &Attr) -> TokenStream {
    let dtype = attr.ty.integers().map(names::dtype);
    match &attr.ty.form {
        Form::Bool => quote!(codec::Bool),
        Form::Integer(_) => quote!(codec::Integer::of(#dtype)),
        Form::Float => quote!(codec::Float),
        Form::Double => quote!(codec::Double),
        Form::FloatOrInteger => quote!(codec::FloatOrInteger),
        Form::String => quote!(codec::Text),
        Form::Array(_) => quote!(codec::Array::of(#dtype)),
        Form::DenseArray(_) => quote!(codec::DenseArray::of(#dtype)),
        Form::IntegerOrArray(single) => {
            let single = names::dtype(*single);
            quote!(codec::IntegerOrArray(#single))
        }
        Form::Elements => quote!(codec::Dense),
        Form::Shape(mnemonic) => quote!(codec::Shape(#mnemonic)),
        Form::Opaque if let Some(ty) = attr.ty.structure => {
            let name = super::types::structure_ident(ty);
            quote!(&types::#name)
        }
        Form::Opaque => quote!(codec::Opaque),
        Form::Record(..) => {
            let name = super::types::record_ident(&attr.ty);
            quote!(types::#name)
        }
        Form::Enum(definition) => {
            let name = ident(&definition.name);
            quote!(types::#name::CODEC)
        }
    }
}

fn read(model: &Model, signature: &Signature) -> TokenStream {
    let groups: Vec<_> =
        signature.operands.iter().map(|it| ident(&variable_name(&it.name))).collect();
    let fields = signature.fields().into_iter().map(|field| {
        let value = match field {
            Field::Operand(index) => {
                let group = &groups[index];
                match signature.operands[index].arity {
                    Arity::One => quote!(#group[0]),
                    Arity::Optional => quote!(#group.first().copied()),
                    Arity::Variadic => quote!(#group.to_vec()),
                }
            }
            Field::Attr(index) => {
                let (name, codec) = (&signature.attrs[index].name, codec(&signature.attrs[index]));
                match signature.default_of(field) {
                    Some(_) => {
                        or_default(model, signature, index, quote!(state.optional(#name, #codec)?))
                    }
                    None => quote!(state.required(#name, #codec)?),
                }
            }
            Field::Fact(result, fact) => {
                let result = number(result);
                fact_of(quote!(state.result(#result)?), fact)
            }
        };
        field_value(&field_ident(&signature.field_name(field)), value)
    });
    quote! {
        let [#(#groups),*] = state.operand_groups(OPERANDS)?;
        Ok(Self { #(#fields),* })
    }
}

fn write(signature: &Signature) -> TokenStream {
    let groups = signature.operands.iter().map(|operand| {
        let name = field_ident(&operand.name);
        match operand.arity {
            Arity::One => quote!(&[self.#name]),
            Arity::Optional | Arity::Variadic => quote!(self.#name.as_slice()),
        }
    });
    let attributes = signature.attrs.iter().map(|attr| {
        let (name, field, codec) = (&attr.name, field_ident(&attr.name), codec(attr));
        match attr.optional {
            true => quote!(.with_optional(#name, #codec, self.#field.as_ref())),
            false => quote!(.with(#name, #codec, &self.#field)),
        }
    });
    quote!(OpState::new(NAME, &OPERANDS, &[#(#groups),*]) #(#attributes)*)
}
