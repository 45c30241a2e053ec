//! A piece of a Rust expression, with what its surroundings need to know of it.

use formula::Level;
use formula::Operator;
use proc_macro2::TokenStream;
use quote::quote;

#[derive(Clone)]
pub struct Code {
    tokens: TokenStream,
    level: Level,
    /// The tokens give a `Result`, and still need their `?`.
    is_fallible: bool,
    /// The tokens name a value that lives on, and that cannot be copied.
    needs_clone: bool,
    /// The tokens give an error, whatever the type.
    is_refusal: bool,
}

impl Code {
    pub fn new(tokens: TokenStream, level: Level) -> Self {
        Self { tokens, level, is_fallible: false, needs_clone: false, is_refusal: false }
    }

    pub fn atom(tokens: TokenStream) -> Self {
        Self::new(tokens, Level::Atom)
    }

    pub fn fallible(tokens: TokenStream) -> Self {
        Self { is_fallible: true, ..Self::atom(tokens) }
    }

    pub fn refusal(message: TokenStream) -> Self {
        Self { is_refusal: true, ..Self::fallible(quote!(ir::invalid(#message))) }
    }

    pub fn place(tokens: TokenStream, is_copy: bool) -> Self {
        Self { needs_clone: !is_copy, ..Self::atom(tokens) }
    }

    pub fn is_fallible(&self) -> bool {
        self.is_fallible
    }

    /// The value, not to be moved out of.
    pub fn viewed(self, at_least: Level) -> TokenStream {
        let tokens = self.tokens;
        if self.is_refusal {
            Self::new(quote!(return #tokens), Level::Choice).viewed(at_least)
        } else if self.is_fallible {
            quote!(#tokens?)
        } else if self.level < at_least {
            quote!((#tokens))
        } else {
            tokens
        }
    }

    pub fn operand(self, at_least: Level) -> TokenStream {
        let clone = self.needs_clone.then(|| quote!(.clone()));
        let value = self.viewed(at_least);
        quote!(#value #clone)
    }

    pub fn owned(self) -> TokenStream {
        self.operand(Level::Choice)
    }

    pub fn borrowed(self) -> TokenStream {
        let value = self.viewed(Level::Unary);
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
        let ((sign, level), sides) = (op.syntax(), op.sides());
        let sign: TokenStream = sign.parse().expect("an operator is a token");
        let (left, right) = (left.viewed(sides.0), right.viewed(sides.1));
        Self::new(quote!(#left #sign #right), level)
    }
}
