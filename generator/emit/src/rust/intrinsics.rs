//! What a dialect's formulas ask of the IR, as calls on `ir`.

use super::code::Code;
use super::names::{self, field_ident, ident, kind_path};
use super::printer::Printer;
use formula::Level;
use formula::{Expr, Intrinsic, Kind, Member, Pattern, Query, Ty};
use ir::DType;
use model::dialect::{Guard, Rewrite};
use proc_macro2::TokenStream;
use quote::quote;

fn is_fallible(query: Query) -> bool {
    use Query::*;
    let on_types =
        matches!(query, AttrType | Bits | Shape | Element | WithElement | Inputs | Outputs);
    let makes = matches!(query, TensorType | MemRefType | IntAttr | FloatAttr);
    on_types || makes || matches!(query, IntOf | FloatOf | ConvertedValue | ConvertedType)
}

/// Reads a member of the op `id` by its name.
pub fn member_by_name(id: TokenStream, member: Member, name: &str, ty: &Ty) -> Code {
    Code::atom(match (member, ty) {
        (Member::Region, _) => quote!(ir.region(#id, #name)),
        (Member::Attr | Member::Method, _) => {
            let ty = names::value_type(ty);
            return Code::fallible(quote!(ir.attr::<#ty>(#id, #name)));
        }
        (_, Ty::List(_)) => quote!(ir.values(#id, #name)),
        (_, Ty::Optional(_)) => quote!(ir.optional_value(#id, #name)),
        _ => quote!(ir.value(#id, #name)),
    })
}

impl Printer<'_> {
    /// Whether `expr` is an op that has no struct, and so is a plain `OpId`.
    pub(super) fn is_untyped(&self, expr: &Expr) -> bool {
        self.is_this_untyped && matches!(expr.kind, Kind::Ir(Intrinsic::This, _))
    }

    pub(super) fn op_id(&mut self, op: &Expr) -> TokenStream {
        let value = self.code(op).viewed(Level::Atom);
        if self.is_untyped(op) || op.ty.op_kind().is_none() { value } else { quote!(#value.0) }
    }

    fn plain(&mut self, value: &Expr) -> TokenStream {
        let value = self.owned(value);
        quote!(Plain::from(#value))
    }

    pub(super) fn intrinsic(&mut self, intrinsic: &Intrinsic, arguments: &[Expr], ty: &Ty) -> Code {
        let rust_type = names::value_type(ty);
        Code::fallible(match intrinsic {
            Intrinsic::This if matches!(*ty, Ty::TYPE | Ty::ATTRIBUTE) => {
                return Code::place(quote!(this), false);
            }
            Intrinsic::This => return Code::atom(quote!(op)),
            Intrinsic::Member(member, name) if self.is_untyped(&arguments[0]) => {
                return member_by_name(quote!(op), *member, name, ty);
            }
            Intrinsic::Member(member, name) => {
                let (op, name) = (self.code(&arguments[0]).viewed(Level::Atom), field_ident(name));
                if !matches!(member, Member::Attr | Member::Method) {
                    return Code::atom(quote!(#op.#name(ir)));
                }
                let given: Vec<_> = arguments[1..].iter().map(|it| self.owned(it)).collect();
                quote!(#op.#name(ir #(, #given)*))
            }
            Intrinsic::Argument(name, _) => {
                let name = names::argument(name);
                return Code::place(quote!(#name), ty.is_copy());
            }
            Intrinsic::Cast(kind) => {
                let (kind, op) = (kind_path(kind), self.owned(&arguments[0]));
                return Code::atom(quote!(#kind::dyn_cast(ir, #op)));
            }
            Intrinsic::Query(query) => {
                let arguments = arguments
                    .iter()
                    .map(|it| if it.ty.is_copy() { self.owned(it) } else { self.borrowed(it) });
                let (arguments, method): (Vec<_>, _) = (arguments.collect(), ident(query.method()));
                if !is_fallible(*query) {
                    return Code::atom(quote!(ir.#method(#(#arguments),*)));
                }
                quote!(ir.#method(#(#arguments),*))
            }
            Intrinsic::Literal(text) if *ty == Ty::ATTRIBUTE => quote!(ir.attribute(#text)),
            Intrinsic::Literal(text) => match DType::from_name(text).map(names::dtype) {
                Some(dtype) => return Code::atom(quote!(Type::Scalar(#dtype))),
                None => quote!(ir.ty(#text)),
            },
            Intrinsic::Make(name) => {
                let params: Vec<_> = arguments.iter().map(|it| self.plain(it)).collect();
                quote!(ir.make::<#rust_type>(#name, vec![#(#params),*]))
            }
            Intrinsic::Is(name) => {
                let value = self.owned(&arguments[0]);
                return Code::atom(quote!(ir.is_symbol(#value, #name)));
            }
            Intrinsic::Parameter(name, index) => {
                let (value, param) = (
                    self.owned(&arguments[0]),
                    &self.model.dialects.symbols[name].def.params[*index].name,
                );
                quote!(ir.param::<#rust_type>(#value, #name, #param))
            }
            Intrinsic::Option(name) => quote!(ir.option::<#rust_type>(#name)),
            Intrinsic::Build(op) => {
                let (op, arguments): (_, Vec<_>) =
                    (kind_path(op), arguments.iter().map(|it| self.part_of_op(it)).collect());
                quote!(#op::build(ir #(, #arguments)*))
            }
            Intrinsic::NewRegion(binding) => {
                let types = self.owned(&arguments[0]);
                return self.closure(|printer| {
                    let (parameter, body) = (
                        printer.pattern(&Pattern::Bind(binding.clone())),
                        printer.effects(&arguments[1]),
                    );
                    Code::atom(quote!(Body::new(#types, |#parameter| { #body })))
                });
            }
            Intrinsic::Copy(names) => {
                let (op, operands) = (self.op_id(&arguments[0]), self.borrowed(&arguments[1]));
                let values: Vec<_> = arguments[2..].iter().map(|it| self.plain(it)).collect();
                quote!(ir.copy(#op, #operands, vec![#((#names, #values)),*]))
            }
            Intrinsic::Inline => {
                let (region, values) = (self.owned(&arguments[0]), self.borrowed(&arguments[1]));
                quote!(ir.inline(#region, #values))
            }
        })
    }

    fn part_of_op(&mut self, part: &Expr) -> TokenStream {
        match &part.kind {
            _ if part.is_absent() && part.ty == Ty::REGION => quote!(Body::Empty),
            _ if part.is_absent() => quote!(None),
            Kind::List(items) if items.is_empty() => quote!(vec![]),
            Kind::Ir(Intrinsic::NewRegion(_), _) => self.owned(part),
            _ if part.ty == Ty::REGION => {
                let region = self.owned(part);
                quote!(Body::Moved(#region))
            }
            _ => self.owned(part),
        }
    }

    /// `value`, which gives `()`, as a block that gives `Result<()>`.
    pub fn effects(&mut self, value: &Expr) -> TokenStream {
        self.body(value, &|printer, last| printer.code(last).ok())
    }

    /// The body of a function that tells whether the pattern applied.
    pub fn rewrite(&mut self, rewrite: &Rewrite) -> TokenStream {
        let mut statements: Vec<_> = rewrite.guards.iter().map(|it| self.guard(it)).collect();
        let mut last = &rewrite.becomes;
        while let Kind::Block(lets, rest) = &last.kind {
            statements.extend(lets.iter().map(|(pattern, value)| self.define(pattern, value)));
            last = rest;
        }
        let values = match &last.kind {
            Kind::List(items) if items.iter().all(|it| it.children().is_empty()) => {
                self.borrowed(last)
            }
            Kind::Local(_) => self.borrowed(last),
            _ => {
                let values = match &last.kind {
                    Kind::List(items) => {
                        let items: Vec<_> = items.iter().map(|it| self.owned(it)).collect();
                        quote!([#(#items),*])
                    }
                    _ => self.owned(last),
                };
                statements.push(quote!(let replacement = #values;));
                quote!(&replacement)
            }
        };
        let erased: Vec<_> = rewrite.erase.iter().map(|op| self.owned(op)).collect();
        match erased.is_empty() {
            true => quote!(#(#statements)* ir.replace(op.0, #values)),
            false => {
                quote!(#(#statements)* ir.replace(op.0, #values)?; #(ir.erase(#erased)?;)* Ok(true))
            }
        }
    }

    fn guard(&mut self, guard: &Guard) -> TokenStream {
        match guard {
            Guard::Let(pattern, value) => self.define(pattern, value),
            Guard::Present(pattern, optional) => {
                let (optional, pattern) =
                    (self.code(optional).operand(Level::Atom), self.pattern(pattern));
                quote!(let Some(#pattern) = #optional else { return Ok(false); };)
            }
            Guard::That(condition) => {
                let unless = self.negation(condition).owned();
                quote!(if #unless { return Ok(false); })
            }
        }
    }
}
