//! `builder.rs`: one method for each TTIR op.

use super::catalogue::ORIGIN;
use super::fields::fact_of;
use super::names::{field_ident, field_type, field_value, ident, struct_ident};
use super::source::Source;
use ir::Arity;
use model::{Dialect, Field, Model, Op};
use proc_macro2::TokenStream;
use quote::quote;

pub fn source(model: &Model) -> Source {
    let ops = model.specs.iter().map(|spec| (&model.ops[&spec.op], &spec.summary));
    let methods = ops
        .filter(|(op, _)| op.signature.dialect == Dialect::Ttir)
        .map(|(op, summary)| method(op, summary));
    Source::with_prelude(ORIGIN, "The builder's methods.").with([
        quote! {
            /// Each method verifies its op, adds it, and works out its goldens. It takes the types
            /// of the results only where the op cannot infer them.
            pub trait BuildOps: AsMut<Builder> { #(#methods)* }
        },
        quote!(impl BuildOps for Builder {}),
    ])
}

fn method(op: &Op, summary: &str) -> TokenStream {
    let signature = &op.signature;
    let (mut parameters, mut fields) = (Vec::new(), Vec::new());
    for field in signature.fields() {
        let name = field_ident(&signature.field_name(field));
        if let Field::Fact(result, fact) = field {
            let result = field_ident(&signature.results[result].name);
            fields.push(field_value(&name, fact_of(quote!(&#result), fact)));
        } else {
            let ty = field_type(signature, field, quote!(Value));
            parameters.push(quote!(#name: #ty));
            fields.push(quote!(#name));
        }
    }
    let is_fixed = signature.results.iter().all(|result| result.arity == Arity::One);
    let results: Vec<_> =
        signature.results.iter().map(|result| field_ident(&result.name)).collect();
    let declared = if signature.facts.is_empty() && op.formula.missing().is_none() {
        quote!(Vec::new())
    } else {
        let (fixed, rest): (Vec<_>, Vec<_>) =
            signature.results.iter().zip(&results).partition(|(it, _)| it.arity == Arity::One);
        let (fixed, rest): (Vec<_>, Vec<_>) =
            (fixed.iter().map(|it| it.1).collect(), rest.iter().map(|it| it.1).collect());
        parameters.extend(fixed.iter().map(|name| quote!(#name: TensorType)));
        parameters.extend(rest.iter().map(|name| quote!(#name: Vec<TensorType>)));
        match (&fixed[..], &rest[..]) {
            (_, []) => quote!(vec![#(#fixed),*]),
            ([], [rest]) => quote!(#rest),
            _ => quote!([vec![#(#fixed),*], #(#rest),*].concat()),
        }
    };
    let state = ident(if results.iter().any(|name| name == "op") { "op_" } else { "op" });
    let (returns, body) = match &results[..] {
        _ if !is_fixed => (quote!(Vec<Value>), quote!(self.as_mut().apply(&#state, #declared))),
        [] => (quote!(()), quote!(self.as_mut().apply(&#state, #declared).map(drop))),
        [_] => (quote!(Value), quote!(self.as_mut().apply_one(&#state, #declared))),
        _ => {
            let count = super::names::number(results.len());
            (quote!([Value; #count]), quote!(self.as_mut().apply_fixed(&#state, #declared)))
        }
    };
    let (name, ty, summary) =
        (ident(&signature.name), struct_ident(&signature.name), format!(" {summary}"));
    quote! {
        #[doc = #summary]
        fn #name(&mut self, #(#parameters),*) -> Result<#returns> {
            let #state = ttir::#ty { #(#fields),* };
            #body
        }
    }
}
