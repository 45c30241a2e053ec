//! Prints one function's formulas as Rust: the state that it keeps, and the names that it binds.

use super::code::Code;
use super::names::{self, camel_ident, ident, variable_name};
use formula::Level;
use formula::{Binding, Const, Pattern, Ty};
use model::{Model, Signature};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use std::collections::{BTreeMap, BTreeSet};

pub struct Printer<'a> {
    pub(super) model: &'a Model,
    pub(super) signature: &'a Signature,
    /// Each binding's id, and the name that it would like.
    in_scope: Vec<(usize, String)>,
    used: BTreeSet<usize>,
    /// Bindings that would hide one that is still needed. The checker can place a use of a name
    /// where the spec's own text could not: an argument that comes from `params`.
    renamed: BTreeSet<usize>,
    uses_graph: bool,
    lives: BTreeMap<usize, Life>,
    /// Counts the statements that are not inside an expression.
    statement: usize,
    pub(super) nesting: usize,
    closures: usize,
    /// Set where nothing else would tell Rust an integer literal's type.
    pub(super) suffixes_integers: bool,
    /// Set for a dialect's formulas, whose crate may have no `backend`.
    pub(super) is_on_ir: bool,
    /// Set for those of an upstream op that has no struct.
    pub(super) is_this_untyped: bool,
}

/// What tells whether a use of a binding may move its value.
#[derive(Default)]
struct Life {
    closures: usize,
    uses: usize,
    /// As the first run has counted them.
    all_uses: usize,
    last_statement: Option<usize>,
}

/// A function's body, and the name for its graph parameter.
pub struct Printed {
    pub body: TokenStream,
    pub g: Ident,
}

impl<'a> Printer<'a> {
    /// Runs `print` twice: the first run finds which names are used.
    pub fn function(
        model: &'a Model,
        signature: &'a Signature,
        print: impl Fn(&mut Self) -> TokenStream,
    ) -> Printed {
        let (in_scope, used, renamed, lives, statement, nesting, closures) = Default::default();
        let mut printer = Self {
            model,
            signature,
            in_scope,
            used,
            renamed,
            lives,
            statement,
            nesting,
            closures,
            uses_graph: false,
            suffixes_integers: false,
            is_on_ir: false,
            is_this_untyped: false,
        };
        printer.scoped(&print);
        printer
            .lives
            .values_mut()
            .for_each(|life| *life = Life { all_uses: life.uses, ..Life::default() });
        let body = print(&mut printer);
        Printed { body, g: format_ident!("{}", if printer.uses_graph { "g" } else { "_g" }) }
    }

    pub(super) fn graph(&mut self) -> TokenStream {
        self.uses_graph = true;
        quote!(g)
    }

    pub(super) fn scoped<T>(&mut self, print: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.in_scope.len();
        let printed = print(self);
        self.in_scope.truncate(outer);
        printed
    }

    pub(super) fn closure<T>(&mut self, print: impl FnOnce(&mut Self) -> T) -> T {
        self.closures += 1;
        let printed = self.scoped(print);
        self.closures -= 1;
        printed
    }

    pub(super) fn end_statement(&mut self) {
        self.statement += usize::from(self.nesting == 0);
    }

    fn name_of(&self, binding: &Binding) -> Ident {
        let name = variable_name(&binding.name);
        if self.renamed.contains(&binding.id) {
            format_ident!("{name}_{}", binding.id)
        } else {
            ident(&name)
        }
    }

    pub(super) fn local(&mut self, binding: &Binding, ty: &Ty) -> Code {
        self.used.insert(binding.id);
        let name = variable_name(&binding.name);
        let inner = self.in_scope.iter().rev().take_while(|(id, _)| *id != binding.id);
        self.renamed.extend(inner.filter(|(_, other)| *other == name).map(|(id, _)| *id));
        let name = self.name_of(binding);
        let life = self.lives.entry(binding.id).or_default();
        life.uses += 1;
        // An earlier use in the same statement may still borrow it.
        let is_alone = life.last_statement.replace(self.statement) != Some(self.statement);
        let may_move = is_alone && life.uses == life.all_uses && life.closures == self.closures;
        Code::place(quote!(#name), ty.is_copy() || may_move)
    }

    pub(super) fn is_used(&self, pattern: &Pattern) -> bool {
        pattern.bindings().iter().any(|binding| self.used.contains(&binding.id))
    }

    /// Brings the pattern's names into scope.
    pub fn pattern(&mut self, pattern: &Pattern) -> TokenStream {
        let mut each =
            |items: &[Pattern]| items.iter().map(|it| self.pattern(it)).collect::<Vec<_>>();
        match pattern {
            Pattern::Any => quote!(_),
            Pattern::Tuple(items) => tuple(each(items)),
            Pattern::List(items) => {
                let items = each(items);
                quote!([#(#items),*])
            }
            Pattern::Or(cases) => {
                let cases = each(cases);
                quote!(#(#cases)|*)
            }
            Pattern::Present(inner) => {
                let inner = self.pattern(inner);
                quote!(Some(#inner))
            }
            Pattern::Const(Const::Absent, _) => quote!(None),
            Pattern::Const(Const::Text(text), Ty::Text) => quote!(#text),
            Pattern::Const(value, ty) => self.constant(value, ty).owned(),
            Pattern::Bind(binding) => {
                self.in_scope.push((binding.id, variable_name(&binding.name)));
                self.lives.entry(binding.id).or_default().closures = self.closures;
                let name = self.name_of(binding);
                if self.is_used(pattern) { quote!(#name) } else { quote!(_) }
            }
        }
    }

    pub(super) fn constant(&self, value: &Const, ty: &Ty) -> Code {
        let (magnitude, is_negative) = match value {
            Const::Int(value) => {
                let literal = match self.suffixes_integers || i32::try_from(*value).is_err() {
                    true => Literal::i128_suffixed(value.abs()),
                    false => Literal::i128_unsuffixed(value.abs()),
                };
                (quote!(#literal), *value < 0)
            }
            Const::Float(value) => (float(value.abs(), "f64"), value.is_sign_negative()),
            Const::Bool(value) => (quote!(#value), false),
            Const::DType(value) => (names::dtype(*value), false),
            Const::Absent => {
                let held = names::value_type(ty.present());
                (quote!(None::<#held>), false)
            }
            Const::Text(text) => (named(text, ty), false),
        };
        if is_negative {
            Code::new(quote!(-#magnitude), Level::Unary)
        } else {
            Code::atom(magnitude)
        }
    }
}

pub fn tuple(items: Vec<TokenStream>) -> TokenStream {
    if let [only] = &items[..] { quote!((#only,)) } else { quote!((#(#items),*)) }
}

fn named(text: &str, ty: &Ty) -> TokenStream {
    match ty {
        Ty::Text => quote!(String::from(#text)),
        Ty::Opaque => quote!(Attribute::Other(#text.into())),
        Ty::Constant => {
            let name = ident(text);
            quote!(types::#name)
        }
        _ => {
            let (owner, case) = (names::value_type(ty), camel_ident(text));
            quote!(#owner::#case)
        }
    }
}

/// The shortest literal that reads back as `value`, in the type called `ty`.
pub fn float(value: impl std::fmt::Debug, ty: &str) -> TokenStream {
    let text = match format!("{value:?}").as_str() {
        "inf" => format!("{ty}::INFINITY"),
        "-inf" => format!("{ty}::NEG_INFINITY"),
        "NaN" => format!("{ty}::NAN"),
        "3.141592653589793" => format!("std::{ty}::consts::PI"),
        "2.718281828459045" => format!("std::{ty}::consts::E"),
        digits => digits.to_owned(),
    };
    text.parse().expect("Rust prints floats as it reads them")
}
