//! Between a struct's fields, in their stored types, and formula values, which are wider.

use super::code::Code;
use super::names::{field_ident, field_type, field_value, ident, number, struct_ident};
use super::printer::{Printer, float};
use dialect::AttrKind;
use formula::Level;
use formula::{Const, Expr, Kind, Ty};
use ir::DType;
use model::{Attr, Dialect, Fact, Field, Signature};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

impl Printer<'_> {
    pub(super) fn stored(&self, field: Field) -> Code {
        let name = field_ident(&self.signature.field_name(field));
        Code::place(quote!(self.#name), self.signature.field(field).ty.is_copy())
    }

    pub(super) fn field(&self, field: Field) -> Code {
        let attr = match field {
            _ if self.signature.dialect == Dialect::Composite => {
                return self.composite_field(field);
            }
            Field::Attr(index) => &self.signature.attrs[index],
            Field::Fact(result, fact) if !self.signature.facts.contains(&field) => {
                let result = number(result);
                return Code::atom(fact_of(quote!(&declared[#result]), fact));
            }
            _ => return self.stored(field),
        };
        let stored = self.stored(field).viewed(Level::Atom);
        Code::atom(match (attr.ty.ty(), attr.optional) {
            (Ty::Int, false) => quote!(Int::from(#stored)),
            (Ty::Int, true) => quote!(#stored.map(Int::from)),
            (Ty::List(_), false) => quote!(meta::ints(&#stored)),
            (Ty::List(_), true) => quote!(#stored.as_deref().map(meta::ints)),
            (_, false) if attr.ty.form == AttrKind::Float(DType::F32) => quote!(f64::from(#stored)),
            (_, true) if attr.ty.form == AttrKind::Float(DType::F32) => {
                quote!(#stored.map(f64::from))
            }
            _ => return self.stored(field),
        })
    }

    /// Whether a formula sees the field just as it is stored, and can copy it.
    pub(super) fn is_plain(&self, field: Field) -> bool {
        let stored = self.stored(field).viewed(Level::Atom);
        self.field(field).owned().to_string() == stored.to_string()
    }

    pub(super) fn call(&mut self, op: &str, arguments: &[Expr]) -> Code {
        let g = self.graph();
        if let Some(method) = op.strip_prefix(super::shared::OWN).map(ident) {
            let arguments = arguments.iter().map(|it| self.owned(it));
            return Code::fallible(quote!(self.#method(#g #(, #arguments)*)));
        }
        let (callee, op) = (&self.model.ops[op].signature, self.instance(op, arguments));
        let (holes, count) =
            (vec![quote!(_); callee.output_count()], number(callee.output_count()));
        Code::fallible(match holes.len() {
            _ if callee.gives_list() => quote!(backend::call_list(#g, #op)),
            0 => quote!(backend::call_list(#g, #op).map(drop)),
            1 => quote!(backend::call(#g, #op)),
            _ => {
                quote!(backend::call_array(#g, #op).map(|outputs: [_; #count]| <(#(#holes),*)>::from(outputs)))
            }
        })
    }

    /// If `call` is of an op: the statement that builds it unless it is short, and the op.
    pub(super) fn callee(&mut self, call: &Expr) -> Option<(TokenStream, TokenStream)> {
        let Kind::Call(op, arguments) = &call.kind else { return None };
        self.model.ops.get(op)?;
        let (_, op) = (self.graph(), self.instance(op, arguments));
        let is_short =
            arguments.len() <= 2 && arguments.iter().all(|it| matches!(it.kind, Kind::Local(_)));
        Some(if is_short { (quote!(), op) } else { (quote!(let op = #op;), quote!(op)) })
    }

    pub(super) fn instance(&mut self, op: &str, arguments: &[Expr]) -> TokenStream {
        let callee = &self.model.ops[op].signature;
        let fields = callee.fields().into_iter().zip(arguments).map(|(field, value)| {
            field_value(
                &field_ident(&callee.field_name(field)),
                self.argument(callee, field, value),
            )
        });
        let fields: Vec<_> = fields.collect();
        let (dialect, name) = (ident(&callee.dialect.to_string()), struct_ident(&callee.name));
        quote!(#dialect::#name { #(#fields),* })
    }

    /// `value`, as a field of `callee` stores it.
    pub fn argument(&mut self, callee: &Signature, field: Field, value: &Expr) -> TokenStream {
        let stored = |signature, field| field_type(signature, field, quote!(T)).to_string();
        match (&value.kind, field) {
            (Kind::Const(Const::Absent), _) => quote!(None),
            (Kind::Field(own @ Field::Attr(_)), _)
                if stored(self.signature, *own) == stored(callee, field) =>
            {
                self.stored(*own).owned()
            }
            (Kind::Convert(inner), Field::Attr(index)) if value.ty.is_optional() => {
                let inner = self.narrowed(&callee.attrs[index], inner);
                quote!(Some(#inner))
            }
            (_, Field::Attr(index)) if value.ty.is_optional() => {
                let optional = self.owned(value);
                let Some(each) =
                    narrowing(&callee.attrs[index], value.ty.present(), Code::atom(quote!(value)))
                else {
                    return optional;
                };
                let each = each.ok();
                quote!(meta::map_some(#optional, |value| #each)?)
            }
            (_, Field::Attr(index)) => self.narrowed(&callee.attrs[index], value),
            _ => self.owned(value),
        }
    }

    fn narrowed(&mut self, attr: &Attr, value: &Expr) -> TokenStream {
        if let Some(literal) = literal(attr, value) {
            return many_or_one(attr, &value.ty, Code::atom(literal)).owned();
        }
        let code = match &value.kind {
            Kind::Field(field @ Field::Attr(_))
                if value.ty == Ty::Int && self.signature.dialect != Dialect::Composite =>
            {
                let (stored, name) = (self.stored(*field).owned(), &attr.name);
                return many_or_one(
                    attr,
                    &value.ty,
                    Code::fallible(quote!(meta::refit(#stored, #name))),
                )
                .owned();
            }
            Kind::List(items) => {
                let items: Vec<_> = items.iter().map(|item| self.owned(item)).collect();
                Code::atom(quote!([#(#items),*]))
            }
            _ => self.code(value),
        };
        narrowing(attr, &value.ty, code.clone()).unwrap_or(code).owned()
    }
}

/// `ty` is a reference to the result's type.
pub fn fact_of(ty: TokenStream, fact: Fact) -> TokenStream {
    match (fact, ident(&format!("{fact:?}").to_lowercase())) {
        // Only a rule may count a variadic result, and it sees all the declared types.
        (Fact::Count, _) => quote!(meta::len(declared)),
        (_, function) => quote!(fact::#function(#ty)),
    }
}

/// A value that the checker has seen to fit.
fn literal(attr: &Attr, value: &Expr) -> Option<TokenStream> {
    match &value.kind {
        Kind::Const(Const::Int(value)) => {
            let value = Literal::i128_unsuffixed(*value);
            Some(quote!(#value))
        }
        Kind::Const(Const::Float(value)) if attr.ty.form == AttrKind::Float(DType::F32) => {
            Some(float(*value as f32, "f32"))
        }
        Kind::List(items) => {
            let items = items.iter().map(|item| literal(attr, item)).collect::<Option<Vec<_>>>()?;
            Some(quote!(vec![#(#items),*]))
        }
        Kind::Convert(inner) if value.ty == Ty::Number => match inner.kind {
            Kind::Const(Const::Int(_)) => {
                literal(attr, inner).map(|value| quote!(Number::Int(#value)))
            }
            Kind::Const(Const::Float(value)) => {
                let value = float(f64::from(value as f32), "f64");
                Some(quote!(Number::Float(#value)))
            }
            _ => None,
        },
        _ => None,
    }
}

/// `None` if a value of type `ty` is stored as it is.
fn narrowing(attr: &Attr, ty: &Ty, value: Code) -> Option<Code> {
    let name = &attr.name;
    let (function, value) = match ty {
        Ty::Int => (quote!(fit), value.owned()),
        Ty::Number => (quote!(fit_number), value.owned()),
        Ty::List(_) => (quote!(fit_all), value.borrowed()),
        _ if attr.ty.form == AttrKind::Float(DType::F32) => {
            let value = value.operand(Level::Unary);
            return Some(Code::new(quote!(#value as f32), Level::Product));
        }
        _ => return None,
    };
    Some(many_or_one(attr, ty, Code::fallible(quote!(meta::#function(#value, #name)))))
}

fn many_or_one(attr: &Attr, ty: &Ty, value: Code) -> Code {
    if attr.ty.ty() != Ty::OneOrMany {
        return value;
    }
    let (case, value) = (if *ty == Ty::Int { quote!(One) } else { quote!(Many) }, value.owned());
    Code::atom(quote!(OneOrMany::#case(#value)))
}
