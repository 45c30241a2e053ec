//! A pass: its definition, and a function for each pattern.

use super::{Emitter, data, doc, parameter};
use crate::rust::names::{ident, kind_path};
use crate::rust::source::Source;
use model::dialect::{ConversionSpec, PassSpec, Rewrite};
use proc_macro2::TokenStream;
use quote::quote;

pub fn pattern(rewrite: &Rewrite) -> TokenStream {
    let (Rewrite { name, on, .. }, function) = (rewrite, ident(&rewrite.name));
    let decomposing = rewrite.decomposes.then(|| quote!(.decomposing()));
    quote!(Pattern::new(#name, #on, #function) #decomposing)
}

impl Emitter<'_> {
    pub(super) fn pattern_function(&self, rewrite: &Rewrite) -> TokenStream {
        let (name, on, doc) = (ident(&rewrite.name), kind_path(&rewrite.on), doc(&rewrite.summary));
        let body = self.print(true, |printer| printer.rewrite(rewrite));
        quote!(#doc fn #name(ir: &Ir, op: #on) -> Result<bool> { #body })
    }

    fn conversion(&self, conversion: &ConversionSpec) -> TokenStream {
        let new = if conversion.is_full { quote!(full) } else { quote!(partial) };
        let lists = [
            ("legal", &conversion.legal),
            ("illegal", &conversion.illegal),
            ("retyped", &conversion.retyped),
        ];
        let lists = lists.into_iter().filter(|it| !it.1.is_empty()).map(|(list, names)| {
            let list = ident(list);
            quote!(.#list(&[#(#names),*]))
        });
        let types = conversion.types.iter().map(|(from, to)| {
            let (from, to) = (data::constraint(from), self.routine(true, to));
            let (ir, this) = (parameter("ir", &to), parameter("this", &to));
            quote!(.ty(#from, |#ir, #this| { #to }))
        });
        quote!(Conversion::#new() #(#lists)* #(#types)*)
    }

    pub(super) fn pass_module(&self, pass: &PassSpec) -> Source {
        let PassSpec { name, summary, .. } = pass;
        let prelude = pass.prelude.as_ref().map(|prelude| {
            let (anchor, body) = (
                kind_path(pass.anchor.as_deref().unwrap_or(ir::MODULE)),
                self.routine(true, prelude),
            );
            let (ir, op) = (parameter("ir", &body), parameter("op", &body));
            quote!(fn prelude(#ir: &Ir, #op: #anchor) -> Result<()> { #body })
        });
        let with_prelude = prelude.as_ref().map(|_| quote!(.prelude(prelude)));
        let (anchor, fold) = (pass.anchor.iter(), pass.fold.then(|| quote!(.folding())));
        let options = pass.options.iter().map(|(option, _)| data::attr(option));
        let (patterns, conversion) = (
            pass.patterns.iter().map(pattern),
            pass.conversion.iter().map(|it| self.conversion(it)),
        );
        let hoisting = pass.hoists_constants.then(|| quote!(.hoisting_constants()));
        let function = ident(&name.replace('-', "_"));
        let custom = pass.is_custom.then(|| quote!(.custom(super::super::custom::#function)));
        let checks = pass.checks.iter().map(|(on, rules)| {
            let (kind, body) =
                (kind_path(on), self.print(true, |printer| printer.steps(&rules.steps)));
            let (ir, op) = (parameter("ir", &body), parameter("op", &body));
            quote!(.check(#on, |#ir, #op: #kind| { #body Ok(()) }))
        });
        let definition = quote! {
            pub(crate) fn definition() -> PassDef {
                PassDef::new(#name, #summary) #(.anchor(#anchor))* #(.option(#options))* #(#checks)* #fold #hoisting #custom
                    #(.converting(#conversion))* #with_prelude #(.pattern(#patterns))*
            }
        };
        self.source(&pass.path, &format!("`--{name}`"))
            .with([definition])
            .with(prelude)
            .with(pass.patterns.iter().map(|it| self.pattern_function(it)))
    }
}
