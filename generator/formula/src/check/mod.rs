//! Type-checks `syn`'s tree into ours. A method that meets a mistake reports it and gives `None`,
//! after it has looked at every other part that it can.

mod calls;
mod control;
mod convert;
mod ir;
mod names;
mod operators;
mod patterns;
mod rewrite;
mod rules;

use super::scope::Definition;
use super::syntax::{self, MAX_DEPTH};
use super::{Const, Expr, Kind, Scope, Ty};
use crate::{Enum, Signature};
use std::collections::BTreeMap;
use syn::spanned::Spanned;
use text::{Diagnostic, Diagnostics, Span, Text};

/// Each `let` can double a type.
const MAX_TYPE_PARTS: usize = 64;

/// What is known of all specs before any formula is checked.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The names of the library's constants.
    pub constants: &'a [String],
    pub enums: &'a [std::sync::Arc<Enum>],
    /// The names of all specs, of which `signatures` may have only those that are called.
    pub ttir_ops: &'a [String],
    /// By name, with the dialect.
    pub signatures: &'a BTreeMap<String, Signature>,
    pub diagnostics: &'a Diagnostics,
}

pub struct Checker<'a> {
    context: Context<'a>,
    scope: &'a Scope,
    text: &'a Text,
    /// Where in `text` the part being checked starts.
    offset: usize,
    depth: usize,
    locals: Vec<(String, Option<Expr>)>,
    /// An op, and what stands for each argument that a call to it leaves out.
    own_call: Option<(&'a str, &'a [Option<Expr>])>,
    /// Whether the text may build ops of a dialect.
    builds: bool,
}

impl<'a> Checker<'a> {
    pub fn new(context: Context<'a>, scope: &'a Scope, text: &'a Text) -> Self {
        let locals = Vec::new();
        Self { context, scope, text, offset: 0, depth: 0, locals, own_call: None, builds: false }
    }

    pub fn with_own_call(self, op: &'a str, arguments: &'a [Option<Expr>]) -> Self {
        Self { own_call: Some((op, arguments)), ..self }
    }

    /// Adds a name that the caller binds.
    pub fn with_local(mut self, name: &str, local: Expr) -> Self {
        self.locals.push((name.to_owned(), Some(local)));
        self
    }

    pub fn infer(mut self) -> Option<Expr> {
        let (value, _) = self.part(0..self.text.value.len(), None)?;
        Some(self.settle(value))
    }

    pub fn check(mut self, wanted: &Ty) -> Option<Expr> {
        let (value, span) = self.part(0..self.text.value.len(), Some(wanted))?;
        self.expect(value, wanted, span)
    }

    /// Checks text that holds only `let` statements, and adds them to `scope`.
    pub fn define_all(context: Context, scope: &mut Scope, text: &Text) {
        let statements = syntax::parse(text, 0..text.value.len(), context.diagnostics);
        if statements.is_none() {
            for name in syntax::names_in(&text.value) {
                scope.names.entry(name.to_owned()).or_insert(None);
            }
        }
        for statement in statements.unwrap_or_default() {
            let mut checker = Checker::new(context, scope, text);
            let checked = checker.statement(&statement);
            let bound = checker.locals;
            scope.names.extend(bound);
            scope.definitions.extend(checked.map(|(pattern, value)| Definition { pattern, value }));
        }
    }

    /// The value of a part of the text, and where its last expression is.
    fn part(&mut self, range: std::ops::Range<usize>, hint: Option<&Ty>) -> Option<(Expr, Span)> {
        self.offset = range.start;
        let whole = self.text.locate(range.clone());
        let statements = syntax::parse(self.text, range, self.context.diagnostics)?;
        let span = statements.last().map_or(whole, |last| self.span(last));
        Some((self.block(&statements, span, hint)?, span))
    }

    fn span(&self, node: &impl Spanned) -> Span {
        let range = node.span().byte_range();
        self.text.locate(self.offset + range.start..self.offset + range.end)
    }

    fn fail<T>(&self, node: &impl Spanned, message: impl Into<String>) -> Option<T> {
        self.context.diagnostics.fail(self.span(node), message)
    }

    fn fail_with_help<T>(&self, node: &impl Spanned, message: String, help: String) -> Option<T> {
        self.context.diagnostics.report(Diagnostic::new(self.span(node), message).help(help))
    }

    fn typed(&mut self, expr: &syn::Expr, wanted: &Ty) -> Option<Expr> {
        let value = self.expr(expr, Some(wanted))?;
        if value.ty.fits(wanted) {
            return Some(self.convert(value, wanted));
        }
        self.expect(value, wanted, self.span(expr))
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e syn::Expr>) -> Option<Vec<Expr>> {
        let checked: Vec<_> = exprs.into_iter().map(|expr| self.expr(expr, None)).collect();
        checked.into_iter().collect()
    }

    /// `hint` only tells which enum a bare case belongs to.
    fn expr(&mut self, expr: &syn::Expr, hint: Option<&Ty>) -> Option<Expr> {
        if self.depth >= MAX_DEPTH {
            return self.context.diagnostics.fail(self.text.span, syntax::too_deep());
        }
        self.depth += 1;
        let checked = self.form(expr, hint);
        self.depth -= 1;
        if checked.as_ref().is_some_and(|it| it.ty.parts() > MAX_TYPE_PARTS) {
            return self.fail(expr, format!("a value's type has at most {MAX_TYPE_PARTS} parts"));
        }
        checked
    }

    fn form(&mut self, expr: &syn::Expr, hint: Option<&Ty>) -> Option<Expr> {
        match expr {
            syn::Expr::Lit(literal) => self.literal(&literal.lit),
            syn::Expr::Path(path) => self.path(&path.path, hint),
            syn::Expr::Paren(inner) => self.expr(&inner.expr, hint),
            syn::Expr::Block(inner) => self.block(&inner.block.stmts, self.span(inner), hint),
            syn::Expr::If(choice) => self.conditional(choice, hint),
            syn::Expr::Match(choice) => self.matching(choice, hint),
            syn::Expr::Unary(unary) => self.unary(unary),
            syn::Expr::Binary(binary) => self.binary(binary),
            syn::Expr::Cast(cast) => self.cast(cast),
            syn::Expr::Range(range) => self.range(range),
            syn::Expr::Index(index) => self.index(index),
            syn::Expr::Field(field) => self.entry(field),
            syn::Expr::Call(call) => self.call(call, hint),
            syn::Expr::MethodCall(call) => {
                let arguments: Vec<_> = [&*call.receiver].into_iter().chain(&call.args).collect();
                self.function(&call.method, &arguments, expr)
            }
            syn::Expr::Array(array) => {
                let mut items = self.all(&array.elems)?;
                let ty = self.unify(items.iter_mut().collect(), array)?;
                Some(Expr::new(Kind::List(items), ty.list()))
            }
            syn::Expr::Repeat(repeat) => {
                let arguments = self.all([&*repeat.expr, &*repeat.len])?;
                self.builtin("@repeat", arguments, repeat)
            }
            syn::Expr::Tuple(tuple) => {
                let items = self.all(&tuple.elems)?;
                let ty = Ty::Tuple(items.iter().map(|item| item.ty.clone()).collect());
                Some(Expr::new(Kind::Tuple(items), ty))
            }
            syn::Expr::ForLoop(_) | syn::Expr::While(_) | syn::Expr::Loop(_) => {
                let help = "use `list.map(|x| ..)` or `list.fold(start, |total, x| ..)`";
                self.fail_with_help(expr, "formulas have no loops".into(), help.into())
            }
            _ => self.fail(expr, "formulas do not have this kind of expression"),
        }
    }

    fn literal(&self, literal: &syn::Lit) -> Option<Expr> {
        let float = |digits: &str| match digits.parse::<f64>() {
            Ok(value) if value.is_finite() => Some(Expr::constant(Const::Float(value), Ty::Float)),
            _ => self.fail(literal, "this number is too large"),
        };
        match literal {
            _ if !literal.suffix().is_empty() => {
                self.fail(literal, "a literal takes no suffix: use `cast` for a dtype")
            }
            syn::Lit::Int(int) => match int.base10_parse::<u64>() {
                Ok(value) => Some(Expr::int(value.into())),
                Err(_) => self.fail(literal, "this number does not fit in 64 bits"),
            },
            syn::Lit::Float(value) => float(value.base10_digits()),
            syn::Lit::Bool(value) => Some(Expr::constant(Const::Bool(value.value), Ty::Bool)),
            syn::Lit::Str(text) => Some(Expr::text(&text.value())),
            _ => self.fail(literal, "formulas do not have this kind of literal"),
        }
    }
}
