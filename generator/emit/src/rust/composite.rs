//! The functions for what else becomes an op: StableHLO, and other spellings of its formula.

use super::code::Code;
use super::fields::fact_of;
use super::names::{number, value_type};
use super::printer::{Printed, Printer};
use super::semantics::printed;
use formula::Ty;
use heck::ToSnakeCase;
use ir::Arity;
use model::{Composite, Field, Model, Role};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

impl Printer<'_> {
    /// A field of the composite, already in its formula type.
    pub(super) fn composite_field(&self, field: Field) -> Code {
        match field {
            Field::Operand(index) if self.signature.flags().is_some() => {
                let position = number(index);
                Code::fallible(match self.signature.operands[index].arity {
                    Arity::One => quote!(composite.among_flagged(FLAGS, #position)),
                    _ => quote!(composite.flagged(FLAGS, #position)),
                })
            }
            Field::Operand(index) => {
                let position = number(index);
                Code::atom(match self.signature.operands[index].arity {
                    Arity::One => quote!(composite.operands[#position]),
                    Arity::Optional => quote!(composite.operands.get(#position).copied()),
                    Arity::Variadic => quote!(composite.operands[#position..].to_vec()),
                })
            }
            Field::Fact(result, fact) => {
                let result = number(result);
                Code::atom(fact_of(quote!(composite.result(#result)?), fact))
            }
            Field::Attr(index) => {
                let attr = &self.signature.attrs[index];
                let (name, ty) = (&attr.name, value_type(&attr.ty.ty()));
                let Some(default) = self.signature.default_of(field) else {
                    return Code::fallible(quote!(composite.required::<#ty>(#name)));
                };
                let optional = quote!(composite.optional::<#ty>(#name));
                let default =
                    Printer::function(self.model, self.signature, |printer| match attr.ty.ty() {
                        Ty::OneOrMany => printer.argument(self.signature, field, &default),
                        _ => printer.owned(&default),
                    });
                let default = default.body;
                if attr.optional {
                    Code::fallible(optional)
                } else {
                    let default = if attr.ty.ty().is_copy() {
                        quote!(unwrap_or(#default))
                    } else {
                        quote!(unwrap_or_else(|| #default))
                    };
                    Code::atom(quote!(#optional?.#default))
                }
            }
        }
    }
}

fn function_ident(composite: &Composite) -> Ident {
    let number =
        if composite.number > 1 { format!("_{}", composite.number) } else { String::new() };
    match composite.role {
        Role::Spelling => format_ident!("spelling{number}"),
        _ => format_ident!("legalize_{}{number}", composite.name.value.to_snake_case()),
    }
}

pub fn function(model: &Model, composite: &Composite) -> Option<TokenStream> {
    let routine = composite.op.formula.routine()?;
    let Printed { body, g } =
        printed(model, &composite.op.signature, routine.clone(), |printer, value| {
            printer.outputs(value)
        });
    let read = Vec::from_iter(routine.exprs().flat_map(|it| it.fields()));
    let is_read = composite.has_condition || !read.is_empty();
    let flags = composite.op.signature.flags();
    let flags =
        flags.filter(|_| read.iter().any(|it| matches!(it, Field::Operand(_)))).map(|flags| {
            let flags = flags.iter().map(|it| it.map_or(quote!(None), |it| quote!(Some(#it))));
            quote!(const FLAGS: &[Option<&str>] = &[#(#flags),*];)
        });
    let parameter = format_ident!("{}composite", if is_read { "" } else { "_" });
    let (name, note) = (
        function_ident(composite),
        match composite.role {
            Role::Composite => format!(" What the composite `{}` becomes.", composite.name.value),
            Role::StableHlo => format!(" What `{}` becomes.", composite.name.value),
            Role::Spelling => " Another formula that is fused into this op.".to_owned(),
        },
    );
    Some(quote! {
        #[doc = #note]
        pub(crate) fn #name<'g>(#g: &'g Graph, #parameter: &Composite<'g>) -> Result<Vec<Traced<'g>>> { #flags #body }
    })
}

/// Its entry in the catalogue. `module` holds its function.
pub fn entry(composite: &Composite, module: &Ident) -> TokenStream {
    let (name, function, operands) =
        (&composite.name.value, function_ident(composite), &composite.op.signature.operands);
    let least = number(operands.iter().filter(|it| it.arity == Arity::One).count());
    let most = number(operands.len());
    let most = if operands.iter().any(|it| it.arity == Arity::Variadic) {
        quote!(usize::MAX)
    } else {
        quote!(#most)
    };
    let is_approximate = composite.is_approximate;
    quote!(Legalization { name: #name, operands: #least..=#most, is_approximate: #is_approximate, apply: &ttir::#module::#function })
}
