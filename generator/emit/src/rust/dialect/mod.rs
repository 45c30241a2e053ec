//! `src/dialects/`: a module for each dialect that the workspace declares, and for each op and pass.

pub mod data;
mod items;
mod ops;
mod passes;
mod tests;

use super::catalogue::{ORIGIN, lints};
use super::names::{camel_ident, ident, kind_ident, struct_ident};
use super::printer::Printer;
use super::source::Source;
use crate::File;
use anyhow::Result;
use dialect::Trait;
use formula::{Expr, Intrinsic, Kind, Routine, Step};
use heck::ToSnakeCase;
use model::dialect::{DialectSpec, Dialects, OpSpec, Origin, PassSpec, Rewrite, custom_file};
use model::{Dialect, Model, Signature};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};
use std::collections::{BTreeMap, BTreeSet};

pub use items::enumeration;
pub use tests::module_name as test_module;

#[derive(Default)]
pub struct Files {
    /// By the full name of an op, or the flag of a pass.
    pub owned: BTreeMap<String, Vec<File>>,
    pub shared: Vec<File>,
}

struct Emitter<'a> {
    model: &'a Model,
    all: &'a Dialects,
    /// The upstream ops that some formula names. The others need no struct.
    named: BTreeSet<&'a str>,
}

/// The root of a crate that has nothing but dialects.
pub fn crate_root() -> Result<File> {
    let source =
        Source::new(ORIGIN, "The dialects that the specs declare.").with_attributes(lints());
    Ok(File::generated(
        "src/lib.rs",
        source
            .with([quote!(
                pub mod dialects;
            )])
            .text()?,
    ))
}

pub fn files(model: &Model) -> Result<Files> {
    let all = &*model.dialects;
    let emitter = Emitter { model, all, named: named_ops(all) };
    let mut files = Files::default();
    let file = |path: &str, source: Source| {
        anyhow::Ok(File::generated(&format!("src/dialects/{path}.rs"), source.text()?))
    };
    files.shared.push(file("mod", emitter.root())?);
    for dialect in emitter.dialects() {
        let name = &dialect.name;
        let parts = [
            ("enums", emitter.enums(dialect)),
            ("types", emitter.symbols(dialect).filter(|_| dialect.origin != Origin::TensorSpecs)),
            ("interfaces", emitter.interfaces(dialect)),
        ];
        let present: Vec<_> =
            parts.iter().filter(|(_, source)| source.is_some()).map(|it| it.0).collect();
        for (part, source) in parts {
            files.shared.extend(source.map(|it| file(&format!("{name}/{part}"), it)).transpose()?);
        }
        files.shared.push(file(&format!("{name}/mod"), emitter.dialect(dialect, &present))?);
        for op in emitter.op_modules(dialect) {
            let module = file(&format!("{name}/ops/{}", module_name(op)), emitter.op_module(op))?;
            files
                .owned
                .entry(model.ops.get(&op.def.name).map_or(&op.def.name, |it| &it.spec).clone())
                .or_default()
                .push(module);
        }
        for pass in all.passes_of(name) {
            let module = file(
                &format!("{name}/passes/{}", pass.name.replace('-', "_")),
                emitter.pass_module(pass),
            )?;
            files.owned.entry(pass.name.clone()).or_default().push(module);
        }
    }
    emitter.tests(&mut files)?;
    Ok(files)
}

fn module_name(op: &OpSpec) -> String {
    op.def.mnemonic().replace('.', "_")
}

fn named_ops(all: &Dialects) -> BTreeSet<&str> {
    let rules = (all.ops.values().map(|it| &it.verify))
        .chain(all.interfaces.values().map(|it| &it.verify))
        .flat_map(|routine| routine.steps.iter().flat_map(Step::exprs));
    let routines = (all.ops.values().flat_map(|it| it.methods.values()))
        .chain(all.interfaces.values().flat_map(|it| it.defaults.values()))
        .chain(all.passes.values().flat_map(|it| &it.prelude));
    let rewrites = || {
        all.ops
            .values()
            .flat_map(|it| &it.folds)
            .chain(all.passes.values().flat_map(|it| &it.patterns))
    };
    let preludes = all.passes.values().filter(|it| it.prelude.is_some() || it.is_custom);
    let mut named: BTreeSet<_> =
        preludes.map(|it| it.anchor.as_deref().unwrap_or(ir::MODULE)).collect();
    named.extend(rewrites().map(|it| it.on.as_str()));
    named.extend(all.passes.values().flat_map(|it| &it.checks).map(|it| it.0.as_str()));
    named.extend(
        all.ops.values().filter(|op| op.has_custom_verifier).map(|op| op.def.name.as_str()),
    );
    let rules = rules.chain(all.passes.values().flat_map(PassSpec::check_exprs));
    for expr in
        rules.chain(routines.flat_map(Routine::exprs)).chain(rewrites().flat_map(Rewrite::exprs))
    {
        expr.walk(&mut |expr| {
            if let Kind::Ir(Intrinsic::Build(op) | Intrinsic::Cast(op), _) = &expr.kind {
                named.insert(op);
            }
        });
    }
    named
}

fn mentions(tokens: &TokenStream, name: &str) -> bool {
    tokens.clone().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == name,
        TokenTree::Group(group) => mentions(&group.stream(), name),
        _ => false,
    })
}

/// The name of a parameter, marked if `body` does not use it.
fn parameter(name: &str, body: &TokenStream) -> Ident {
    format_ident!("{}{name}", if mentions(body, name) { "" } else { "_" })
}

fn doc(text: &str) -> TokenStream {
    let text = format!(" {text}");
    if text.trim().is_empty() { quote!() } else { quote!(#[doc = #text]) }
}

impl Emitter<'_> {
    fn source(&self, origin: &str, title: &str) -> Source {
        Source::new(origin, title).with([quote!(
            use crate::dialects::*;
        )])
    }

    /// Those that have a module.
    fn dialects(&self) -> impl Iterator<Item = &DialectSpec> {
        self.all.dialects.values().filter(|it| {
            it.origin != Origin::TensorSpecs
                || self.op_modules(it).chain(self.only_declared(it)).next().is_some()
        })
    }

    fn only_declared(&self, dialect: &DialectSpec) -> impl Iterator<Item = &OpSpec> {
        self.all.only_declared().filter(|op| op.def.dialect() == dialect.name)
    }

    fn op_modules(&self, dialect: &DialectSpec) -> impl Iterator<Item = &OpSpec> {
        let ops = self.all.ops.values().filter(|op| op.def.dialect() == dialect.name);
        ops.filter(|op| dialect.origin != Origin::Upstream && self.has_struct(op))
    }

    /// For an op that the catalogue defines, the traits that its definition there lacks.
    fn added_traits<'o>(&self, op: &'o OpSpec) -> Option<&'o [Trait]> {
        let known =
            self.model.ops.get(&op.def.name).map_or(op.def.traits.len(), |it| it.def.traits.len());
        (self.all.dialects[op.def.dialect()].origin == Origin::TensorSpecs)
            .then(|| &op.def.traits[known..])
    }

    fn is_extended(&self, op: &OpSpec) -> bool {
        let has_traits = self.added_traits(op).is_some_and(|it| !it.is_empty());
        has_traits || !op.def.interfaces.is_empty() || !op.folds.is_empty()
    }

    fn has_struct(&self, op: &OpSpec) -> bool {
        let is_own = self.all.dialects[op.def.dialect()].origin == Origin::Workspace;
        is_own
            || self.named.contains(op.def.name.as_str())
            || op.def.is_tensor_op && self.is_extended(op)
    }

    fn print(&self, is_typed: bool, print: impl Fn(&mut Printer) -> TokenStream) -> TokenStream {
        Printer::function(self.model, &Signature::new(Dialect::Ttir, ""), |printer| {
            (printer.is_on_ir, printer.is_this_untyped) = (true, !is_typed);
            print(printer)
        })
        .body
    }

    /// A block that gives the routine's value in a `Result`.
    fn routine(&self, is_typed: bool, routine: &Routine<Expr>) -> TokenStream {
        self.print(is_typed, |printer| {
            let (steps, value) = (printer.steps(&routine.steps), printer.effects(&routine.value));
            quote!(#steps #value)
        })
    }

    fn root(&self) -> Source {
        let modules: Vec<_> = self.dialects().map(|dialect| ident(&dialect.name)).collect();
        let has_ttir = self.model.has_ttir();
        let types = has_ttir.then(|| {
            quote!(
                #[allow(unused_imports)]
                use crate::types;
            )
        });
        let tensor_ops =
            has_ttir.then(|| quote!(backend::register(&crate::CATALOGUE, &mut registry);));
        Source::new(ORIGIN, "The registry of every dialect.").with([
            quote!(#(pub mod #modules;)*),
            quote!(#types use dialect::prelude::*; #[allow(unused_imports)] use sim::{Dynamic, Int, meta};),
            quote! {
                pub fn registry() -> Registry {
                    let mut registry = Registry::default();
                    #tensor_ops
                    #(self::#modules::register(&mut registry);)*
                    registry
                }
            },
        ])
    }

    fn dialect(&self, dialect: &DialectSpec, parts: &[&str]) -> Source {
        let (name, all) = (&dialect.name, self.all);
        let enums =
            dialect.enums.keys().map(|it| camel_ident(it.split_once('.').unwrap_or_default().1));
        let interfaces = all.interfaces_of(name).map(|it| kind_ident(&it.def.name));
        let parts = parts.iter().map(|it| ident(it));
        let symbols = all.symbols_of(name).map(|it| items::symbol_function(&it.def));
        let symbols = quote!(#(registry.add_symbol(self::types::#symbols());)*);
        let path = format!("../../../../{}", custom_file(name));
        let custom =
            (!all.hand_written(name).is_empty()).then(|| quote!(#[path = #path] mod custom;));
        let directives: BTreeSet<_> =
            all.ops_of(name).flat_map(OpSpec::directives).map(|it| it.0).collect();
        let directives = directives.iter().map(|directive| {
            let [read, write] = ["read", "write"].map(|verb| format_ident!("{verb}_{}", directive.to_snake_case()));
            quote!(registry.add_directive(#name, #directive, dialect::Directive { read: custom::#read, write: custom::#write });)
        });
        let symbols = quote!(#symbols #(#directives)*);
        let (head, exported) = (
            quote!(#custom #(mod #parts;)*),
            quote!(#(pub use self::enums::#enums;)* #(pub use self::interfaces::#interfaces;)*),
        );
        let title = format!("`{name}`. {}", dialect.summary);
        if dialect.origin == Origin::Upstream {
            let definitions = self.inline_definitions(all.ops_of(name));
            let closed = dialect.is_complete.then(|| quote!(registry.add_upstream_dialect(#name);));
            let register = quote!(pub(super) fn register(registry: &mut Registry) { #closed #symbols #definitions });
            let structs =
                all.ops_of(name).filter(|op| self.has_struct(op)).flat_map(|op| self.op_struct(op));
            let folds =
                all.ops_of(name).flat_map(|op| &op.folds).map(|it| self.pattern_function(it));
            return self
                .source(&dialect.path, &title)
                .with([head, exported, register])
                .with(structs)
                .with(folds);
        }
        let ops: Vec<_> = self.op_modules(dialect).map(|op| ident(&module_name(op))).collect();
        let structs = self.op_modules(dialect).map(|op| struct_ident(op.def.mnemonic()));
        let registered = self.op_modules(dialect).zip(&ops).filter_map(|(op, module)| {
            match (&op.def.name, dialect.origin) {
                (_, Origin::Workspace) => {
                    Some(quote!(registry.add_op(self::ops::#module::definition());))
                }
                (name, _) => self
                    .is_extended(op)
                    .then(|| quote!(registry.extend_op(#name, self::ops::#module::definition);)),
            }
        });
        let passes: Vec<_> =
            all.passes_of(name).map(|it| ident(&it.name.replace('-', "_"))).collect();
        let folders =
            [("ops", &ops), ("passes", &passes)].into_iter().filter(|it| !it.1.is_empty());
        let folders = folders.map(|(folder, modules)| {
            let folder = ident(folder);
            quote!(mod #folder { #(pub(super) mod #modules;)* })
        });
        let own = (dialect.origin == Origin::Workspace)
            .then(|| quote!(registry.add_dialect(#name); #symbols));
        let declared = self.inline_definitions(self.only_declared(dialect));
        let body = quote!(#own #(#registered)* #declared #(registry.add_pass(self::passes::#passes::definition());)*);
        let registry = parameter("registry", &body);
        let source = match self.only_declared(dialect).next() {
            Some(_) => self.source(&dialect.path, &title),
            None => Source::new(&dialect.path, &title),
        };
        source.with([head]).with(folders).with([
            quote!(#exported #(pub use self::ops::#ops::#structs;)*),
            quote!(pub(super) fn register(#registry: &mut dialect::Registry) { #body }),
        ])
    }
}
