//! An op: its struct, its definition, and its rules.

use super::{Emitter, data, doc, module_name, parameter};
use crate::rust::intrinsics::member_by_name;
use crate::rust::names::{field_ident, ident, kind_path, struct_ident, value_type, variable_name};
use crate::rust::printer::tuple;
use crate::rust::source::Source;
use dialect::Port;
use formula::{Member, Ty};
use ir::Arity;
use model::dialect::{Declarations, OpSpec, formula_type};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// A handle on an op that is known to be of one kind.
pub fn handle(name: &Ident, kind: &str, summary: &str) -> [TokenStream; 3] {
    let doc = doc(summary);
    [
        quote!(#doc #[derive(Clone, Copy, Debug, PartialEq)] pub struct #name(pub OpId);),
        quote!(impl Kind for #name { const NAME: &str = #kind; }),
        quote!(impl From<OpId> for #name { fn from(op: OpId) -> Self { Self(op) } }),
    ]
}

pub fn accessor(name: &str, member: Member, ty: &Ty) -> TokenStream {
    let (function, rust_type) = (field_ident(name), value_type(ty));
    if member == Member::Attr {
        return quote!(pub fn #function(self, ir: &Ir) -> Result<#rust_type> { ir.attr(self.0, #name) });
    }
    let value = member_by_name(quote!(self.0), member, name, ty).owned();
    quote!(pub fn #function(self, ir: &Ir) -> #rust_type { #value })
}

impl Emitter<'_> {
    pub(super) fn op_struct(&self, op: &OpSpec) -> Vec<TokenStream> {
        let name = struct_ident(op.def.mnemonic());
        let members = self.all.declared.members(&op.def.name);
        let accessors = members.iter().map(|(name, member, ty)| accessor(name, *member, ty));
        let (builder, summary) = (self.builder(op), format!("`{}`. {}", op.def.name, op.summary));
        let mut items = handle(&name, &op.def.name, summary.trim_end_matches(' ')).to_vec();
        items.push(quote!(impl #name { #(#accessors)* #builder }));
        items
    }

    fn builder(&self, op: &OpSpec) -> TokenStream {
        let (def, variable) = (&op.def, |name: &str| ident(&variable_name(name)));
        let port = |port: &Port, one, step: TokenStream| {
            let name = variable(&port.name);
            let values = if port.arity == Arity::One { quote!([#name]) } else { quote!(#name) };
            (name, value_type(&Declarations::port_type(port, one)), quote!(.#step(#values)))
        };
        let plain = |name: &str, ty: TokenStream, step: TokenStream| {
            let name = variable(name);
            (name.clone(), ty, quote!(.#step(#name)))
        };
        let results = def.results.iter().filter(|_| op.infer.is_none());
        let parts: Vec<_> = (def.operands.iter().map(|it| port(it, Ty::VALUE, quote!(operand))))
            .chain(
                def.attrs
                    .iter()
                    .map(|it| plain(&it.name, value_type(&formula_type(it)), quote!(attr))),
            )
            .chain(def.regions.iter().map(|it| plain(&it.name, quote!(Body), quote!(region))))
            .chain(results.map(|it| match def.is_tensor_op && it.arity == Arity::One {
                true => plain(&it.name, quote!(Option<Type>), quote!(result)),
                false => port(it, Ty::TYPE, quote!(result)),
            }))
            .collect();
        let (parameters, steps) =
            (parts.iter().map(|(name, ty, _)| quote!(#name: #ty)), parts.iter().map(|it| &it.2));
        let build = quote!(ir.op(Self::NAME) #(#steps)* .build());
        let results =
            def.results.iter().map(|it| field_ident(&it.name)).map(|it| quote!(op.#it(ir)));
        let body = match results.collect::<Vec<_>>() {
            none if none.is_empty() => quote!(#build.map(drop)),
            results => {
                let results = if let [only] = &results[..] { only.clone() } else { tuple(results) };
                quote!(let op = #build.map(Self)?; Ok(#results))
            }
        };
        let returned = value_type(&Declarations::built_type(def));
        quote!(pub fn build(ir: &Ir #(, #parameters)*) -> Result<#returned> { #body })
    }

    /// The bodies of `verify` and `infer`.
    fn op_functions(&self, op: &OpSpec, is_typed: bool) -> [Option<TokenStream>; 2] {
        let has_rules = |name: &&String| !self.all.interfaces[*name].verify.steps.is_empty();
        let inherited: Vec<_> =
            op.def.interfaces.iter().filter(has_rules).map(|it| kind_path(it)).collect();
        let id = if is_typed { quote!(op.0) } else { quote!(op) };
        let own = self.print(is_typed, |printer| printer.steps(&op.verify.steps));
        let custom = format_ident!("verify_{}", module_name(op));
        let last =
            if op.has_custom_verifier { quote!(custom::#custom(ir, op)) } else { quote!(Ok(())) };
        let verify = (!own.is_empty() || !inherited.is_empty() || op.has_custom_verifier)
            .then(|| quote!(#(#inherited(#id).verify(ir)?;)* #own #last));
        [verify, op.infer.as_ref().map(|infer| self.routine(is_typed, infer))]
    }

    /// Statements that register ops which have no module. Those that differ only in name share a loop.
    pub(super) fn inline_definitions<'o>(
        &self,
        ops: impl Iterator<Item = &'o OpSpec>,
    ) -> TokenStream {
        let mut families: Vec<(String, Vec<&OpSpec>)> = Vec::new();
        for op in ops {
            let text = self.inline_definition(op, quote!(name)).to_string();
            match families.iter_mut().find(|(known, _)| *known == text) {
                Some((_, family)) => family.push(op),
                None => families.push((text, vec![op])),
            }
        }
        let statements = families.into_iter().map(|(_, family)| {
            let (names, first) = (family.iter().map(|op| &op.def.name), &family[0].def.name);
            let definition = self.inline_definition(
                family[0],
                if family.len() == 1 { quote!(#first) } else { quote!(name) },
            );
            match family.len() {
                1 => quote!(registry.add_op(#definition);),
                _ => quote!(for name in [#(#names),*] { registry.add_op(#definition); }),
            }
        });
        statements.collect()
    }

    /// With its functions in it.
    fn inline_definition(&self, op: &OpSpec, name: TokenStream) -> TokenStream {
        let own = struct_ident(op.def.mnemonic());
        let ty = if op.has_custom_verifier { quote!(#own) } else { quote!(OpId) };
        let [verify, infer] = self.op_functions(op, op.has_custom_verifier).map(|body| {
            body.into_iter().map(|body| {
                let (ir, op) = (parameter("ir", &body), parameter("op", &body));
                quote!(|#ir, #op: #ty| { #body })
            })
        });
        let (data, folds) =
            (data::op_named(&op.def, name), op.folds.iter().map(super::passes::pattern));
        quote!(#data #(.verifier(#verify))* #(.inferring(#infer))* #(.fold(#folds))*)
    }

    pub(super) fn op_module(&self, op: &OpSpec) -> Source {
        let own = struct_ident(op.def.mnemonic());
        let shapes = [
            ("verify", quote!(()), quote!(verifier)),
            ("infer", quote!(Vec<Type>), quote!(inferring)),
        ];
        let functions = shapes.into_iter().zip(self.op_functions(op, true)).filter_map(
            |((name, returned, hook), body)| {
                let (name, body) = (ident(name), body?);
                let (ir, op) = (parameter("ir", &body), parameter("op", &body));
                Some((
                    quote!(.#hook(#name)),
                    quote!(fn #name(#ir: &Ir, #op: #own) -> Result<#returned> { #body }),
                ))
            },
        );
        let (hooks, functions): (Vec<_>, Vec<_>) = functions.unzip();
        let folds = op.folds.iter().map(super::passes::pattern);
        let more = quote!(#(#hooks)* #(.fold(#folds))*);
        let definition = match self.added_traits(op) {
            None => {
                let data = data::op(&op.def);
                quote!(pub(crate) fn definition() -> OpDef { #data #more })
            }
            Some(_) if !self.is_extended(op) => quote!(),
            Some(traits) => {
                let (traits, interfaces) =
                    (data::traits(traits), data::interfaces(&op.def.interfaces));
                quote!(pub(crate) fn definition(op: OpDef) -> OpDef { op #traits #interfaces #more })
            }
        };
        let custom = op.has_custom_verifier.then(|| {
            quote!(
                use super::super::custom;
            )
        });
        self.source(&op.path, &format!("`{}`", op.def.name))
            .with(custom)
            .with(self.op_struct(op))
            .with([definition])
            .with(functions)
            .with(op.folds.iter().map(|it| self.pattern_function(it)))
    }
}
