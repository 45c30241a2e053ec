//! A piece of a Rust expression, with what its surroundings need to know of it.

use crate::formula::Operator;
use proc_macro2::TokenStream;
use quote::quote;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Precedence {
    Block,
    Or,
    And,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

#[derive(Clone)]
pub struct Code {
    tokens: TokenStream,
    precedence: Precedence,
    /// The tokens give a `Result`, and still need their `?`.
    is_fallible: bool,
    /// The tokens name a value that lives on, and that cannot be copied.
    needs_clone: bool,
}

impl Code {
    pub fn new(tokens: TokenStream, precedence: Precedence) -> Self {
        Self { tokens, precedence, is_fallible: false, needs_clone: false }
    }

    pub fn atom(tokens: TokenStream) -> Self {
        Self::new(tokens, Precedence::Postfix)
    }

    pub fn fallible(tokens: TokenStream) -> Self {
        Self { is_fallible: true, ..Self::atom(tokens) }
    }

    pub fn place(tokens: TokenStream, is_copy: bool) -> Self {
        Self { needs_clone: !is_copy, ..Self::atom(tokens) }
    }

    /// The value, not to be moved out of.
    pub fn viewed(self, at_least: Precedence) -> TokenStream {
        let tokens = self.tokens;
        if self.is_fallible {
            quote!(#tokens?)
        } else if self.precedence < at_least {
            quote!((#tokens))
        } else {
            tokens
        }
    }

    pub fn operand(self, at_least: Precedence) -> TokenStream {
        let clone = self.needs_clone.then(|| quote!(.clone()));
        let value = self.viewed(at_least);
        quote!(#value #clone)
    }

    pub fn owned(self) -> TokenStream {
        self.operand(Precedence::Block)
    }

    pub fn borrowed(self) -> TokenStream {
        let value = self.viewed(Precedence::Prefix);
        quote!(&#value)
    }

    /// The value in a `Result`.
    pub fn ok(self) -> TokenStream {
        if self.is_fallible {
            return self.tokens;
        }
        let value = self.owned();
        quote!(Ok(#value))
    }

    pub fn binary(op: Operator, left: Self, right: Self) -> Self {
        use Precedence as P;
        let (symbol, own, next) = match op {
            Operator::Or => (quote!(||), P::Or, P::And),
            Operator::And => (quote!(&&), P::And, P::Comparison),
            Operator::Eq => (quote!(==), P::Comparison, P::BitOr),
            Operator::Ne => (quote!(!=), P::Comparison, P::BitOr),
            Operator::Lt => (quote!(<), P::Comparison, P::BitOr),
            Operator::Le => (quote!(<=), P::Comparison, P::BitOr),
            Operator::Gt => (quote!(>), P::Comparison, P::BitOr),
            Operator::Ge => (quote!(>=), P::Comparison, P::BitOr),
            // Arithmetic inside a bit operation keeps its brackets, for the reader's sake.
            Operator::BitOr => (quote!(|), P::BitOr, P::Prefix),
            Operator::BitXor => (quote!(^), P::BitXor, P::Prefix),
            Operator::BitAnd => (quote!(&), P::BitAnd, P::Prefix),
            Operator::Shl => (quote!(<<), P::Shift, P::Prefix),
            Operator::Shr => (quote!(>>), P::Shift, P::Prefix),
            Operator::Add => (quote!(+), P::Sum, P::Product),
            Operator::Sub => (quote!(-), P::Sum, P::Product),
            Operator::Mul => (quote!(*), P::Product, P::Prefix),
            Operator::Div => (quote!(/), P::Product, P::Prefix),
            Operator::Rem => (quote!(%), P::Product, P::Prefix),
        };
        let chains = matches!(own, P::Or | P::And | P::Sum | P::Product);
        let (left, right) = (left.viewed(if chains { own } else { next }), right.viewed(next));
        Self::new(quote!(#left #symbol #right), own)
    }
}
