//! A checked pattern.

use crate::{Expr, Pattern};

/// A pattern or a fold. Its guards bind every name that it uses, and change nothing.
pub struct Rewrite {
    pub name: String,
    pub summary: String,
    /// An op or an interface, which `This` is.
    pub on: String,
    pub span: text::Span,
    /// MLIR that it applies to.
    pub example: Option<String>,
    pub decomposes: bool,
    pub guards: Vec<Guard>,
    /// A list of values, one for each result of the op.
    pub becomes: Expr,
    /// Ops to erase once the op has been replaced.
    pub erase: Vec<Expr>,
}

pub enum Guard {
    Let(Pattern, Expr),
    /// The optional must be present, and the pattern, which always matches, takes what it holds.
    Present(Pattern, Expr),
    That(Expr),
}

impl Guard {
    pub fn expr(&self) -> &Expr {
        let (Self::Let(_, expr) | Self::Present(_, expr) | Self::That(expr)) = self;
        expr
    }
}

impl Rewrite {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.guards.iter().map(Guard::expr).chain([&self.becomes]).chain(&self.erase)
    }
}
