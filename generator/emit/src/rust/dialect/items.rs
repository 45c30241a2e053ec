//! The enums, types, attributes and interfaces of a dialect.

use super::ops::{accessor, handle};
use super::{Emitter, data, doc, mentions, parameter};
use crate::rust::names::{self, camel_ident, field_ident, kind_ident, kind_path, value_type};
use crate::rust::source::Source;
use dialect::{EnumDef, SymbolDef};
use formula::{Member, Ty};
use model::dialect::{DialectSpec, Interface, formula_type};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

pub fn symbol_function(symbol: &SymbolDef) -> Ident {
    format_ident!("{}_{}", symbol.mnemonic(), if symbol.is_type() { "type" } else { "attribute" })
}

/// Every path is spelled out, since the enum may have any name.
pub fn enumeration(
    name: &Ident,
    summary: &str,
    cases: &[String],
    kind: TokenStream,
) -> [TokenStream; 5] {
    let (variants, doc): (Vec<_>, _) =
        (cases.iter().map(|it| camel_ident(it)).collect(), doc(summary));
    [
        quote!(#doc #[derive(Clone, Copy, Debug, PartialEq, Eq)] pub enum #name { #(#variants),* }),
        quote! {
            impl #name {
                const CASES: &[&str] = &[#(#cases),*];
                pub fn kind() -> dialect::AttrKind { #kind }
            }
        },
        quote! {
            impl std::fmt::Display for #name {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { f.write_str(Self::CASES[*self as usize]) }
            }
        },
        quote!(impl From<#name> for dialect::Plain { fn from(case: #name) -> Self { Self::Text(case.to_string()) } }),
        quote! {
            impl dialect::FromPlain for #name {
                fn from_plain(value: dialect::Plain) -> Option<Self> {
                    let dialect::Plain::Text(case) = value else { return None };
                    match case.as_str() { #(#cases => Some(Self::#variants),)* _ => None }
                }
            }
        },
    ]
}

impl Emitter<'_> {
    pub(super) fn enums(&self, dialect: &DialectSpec) -> Option<Source> {
        let items = dialect.enums.iter().flat_map(|(name, summary)| {
            let definition = &*self.all.declared.enums[name];
            let EnumDef { cases, dtype, separator, .. } = definition;
            let (own, dtype) = (camel_ident(name.split_once('.').unwrap_or_default().1), names::dtype(*dtype));
            let values = definition.values.iter().copied().map(Literal::i128_unsuffixed);
            let values = (!definition.counts_from_zero()).then(|| quote!(.valued(&[#(#values),*])));
            let bits = separator.iter();
            let kind = quote!(dialect::AttrKind::enumeration(dialect::EnumDef::new(#name, ir::#dtype, Self::CASES) #values #(.of_bits(#bits))*));
            if separator.is_none() {
                return enumeration(&own, summary, cases, kind).to_vec();
            }
            let doc = doc(summary);
            vec![
                quote!(#doc pub struct #own;),
                quote!(impl #own { const CASES: &[&str] = &[#(#cases),*]; pub fn kind() -> dialect::AttrKind { #kind } }),
            ]
        });
        let source = Source::new(&dialect.path, &format!("The enums of `{}`.", dialect.name));
        (!dialect.enums.is_empty()).then(|| source.with(items))
    }

    pub(super) fn symbols(&self, dialect: &DialectSpec) -> Option<Source> {
        let functions = self.all.symbols_of(&dialect.name).map(|symbol| {
            let (def, rules) = (&symbol.def, self.print(true, |printer| printer.steps(&symbol.verify.steps)));
            let (ir, this) = (parameter("ir", &rules), parameter("this", &rules));
            let verifier = (!rules.is_empty()).then(|| quote!(.verifier(|#ir, #this| { #rules Ok(()) })));
            let (names, kinds) = (def.params.iter().map(|it| &it.name), def.params.iter().map(data::kind));
            let (function, name, doc) = (symbol_function(def), &def.name, doc(&symbol.summary));
            let format = symbol.format.iter();
            quote!(#doc pub(super) fn #function() -> SymbolDef { SymbolDef::new(#name) #(.param(#names, #kinds))* #(.format(#format))* #verifier })
        });
        let functions: Vec<_> = functions.collect();
        let source =
            self.source(&dialect.path, &format!("The types and attributes of `{}`.", dialect.name));
        (!functions.is_empty()).then(|| source.with(functions))
    }

    pub(super) fn interfaces(&self, dialect: &DialectSpec) -> Option<Source> {
        let items: Vec<_> =
            self.all.interfaces_of(&dialect.name).flat_map(|it| self.interface(it)).collect();
        let source = self
            .source(&dialect.path, &format!("The traits and interfaces of `{}`.", dialect.name));
        (!items.is_empty()).then(|| source.with(items))
    }

    fn interface(&self, interface: &Interface) -> Vec<TokenStream> {
        let (def, name) = (&interface.def, kind_ident(&interface.def.name));
        let attrs = def.attrs.iter().map(|it| accessor(&it.name, Member::Attr, &formula_type(it)));
        let methods = def.methods.iter().map(|(name, ty)| self.method(interface, name, ty));
        let rules = self.print(true, |printer| printer.steps(&interface.verify.steps));
        let verify = (!rules.is_empty()).then(|| {
            let (ir, op) =
                (parameter("ir", &rules), mentions(&rules, "op").then(|| quote!(let op = self;)));
            quote!(pub fn verify(self, #ir: &Ir) -> Result<()> { #op #rules Ok(()) })
        });
        let members = quote!(#(#attrs)* #(#methods)* #verify);
        let mut items = handle(&name, &def.name, &interface.summary).to_vec();
        items.extend((!members.is_empty()).then(|| quote!(impl #name { #members })));
        items
    }

    fn method(&self, interface: &Interface, name: &str, ty: &Ty) -> TokenStream {
        let with_op = |body: TokenStream, op: TokenStream| match mentions(&body, "op") {
            true => quote!(let op = #op; #body),
            false => body,
        };
        let key = (interface.def.name.clone(), name.to_owned());
        let arms = self.all.ops.values().filter_map(|op| {
            let (name, own) = (&op.def.name, kind_path(&op.def.name));
            let body = with_op(self.routine(true, op.methods.get(&key)?), quote!(#own(self.0)));
            Some(quote!(#name => { #body }))
        });
        let otherwise = match interface.defaults.get(name) {
            Some(default) => {
                let body = with_op(self.routine(true, default), quote!(self));
                quote!(_ => { #body })
            }
            None => {
                let message = format!("{{other}} has no `{name}`");
                quote!(other => ir::invalid(format!(#message)),)
            }
        };
        let body = quote!(match ir.name(self.0).as_str() { #(#arms)* #otherwise });
        let arguments = interface.def.arguments_of(name).iter().map(|(name, ty)| {
            let (name, ty) = (parameter(&names::argument(name).to_string(), &body), value_type(ty));
            quote!(#name: #ty)
        });
        let (function, ty) = (field_ident(name), value_type(ty));
        quote!(pub fn #function(self, ir: &Ir #(, #arguments)*) -> Result<#ty> { #body })
    }
}
