//! Tile formulas: expressions on one element, compiled to straight-line code with every call
//! inlined. Both sides of an `if` are computed, as they are on the vector unit.

mod calls;
mod code;

pub use code::{Label, Store};

use super::syntax;
use code::{Code, Value};
use quote::ToTokens;
use sfpu::{Node, Program, Source, Type};
use std::collections::{BTreeMap, BTreeSet};
use std::f32::consts::{E, PI};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use text::{Diagnostics, Span, Text};

/// With calls inlined. It bounds both the work here and the size of a kernel.
const MAX_EXPRESSIONS: usize = 10_000;

const CONSTANTS: [(&str, f32); 4] =
    [("PI", PI), ("E", E), ("INF", f32::INFINITY), ("NAN", f32::NAN)];
const SOURCES: [(&str, Type, Source); 5] = [
    ("approx", Type::Bool, Source::Approx),
    ("dst32", Type::Bool, Source::Dst32),
    ("blackhole", Type::Bool, Source::Blackhole),
    ("first", Type::Bool, Source::First),
    ("random", Type::Int, Source::Random),
];

/// A kernel's formula, or an entry of `functions`.
pub struct Function {
    text: Text,
    parameters: Vec<String>,
    body: Vec<syn::Stmt>,
    /// The op's attributes, to tell a reader of one to add it to `params`.
    attributes: Vec<String>,
}

/// What `llk::name` may call.
pub type Library<'a> = BTreeMap<String, &'a Function>;

pub struct Compiled {
    pub program: Program,
    /// One for each node of the program.
    pub labels: Vec<Option<Label>>,
    /// The functions of the library that were inlined.
    pub called: BTreeSet<String>,
}

impl Function {
    pub fn formula(
        text: &Text,
        parameters: Vec<String>,
        attributes: Vec<String>,
        diagnostics: &Diagnostics,
    ) -> Option<Self> {
        let body = syntax::parse(text, 0..text.value.len(), diagnostics)?;
        Some(Self { text: text.clone(), parameters, body, attributes })
    }

    /// From `|a, b| ...`.
    pub fn closure(text: &Text, diagnostics: &Diagnostics) -> Option<Self> {
        let mut function = Self::formula(text, Vec::new(), Vec::new(), diagnostics)?;
        let malformed = || diagnostics.fail(text.span, "expected a function, such as `|x| x * x`");
        let [syn::Stmt::Expr(syn::Expr::Closure(closure), None)] = &function.body[..] else {
            return malformed();
        };
        let Some(parameters) = closure.inputs.iter().map(bound_name).collect() else {
            return malformed();
        };
        function.parameters = parameters;
        function.body = vec![syn::Stmt::Expr((*closure.body).clone(), None)];
        Some(function)
    }

    /// `arguments` stand for the parameters. The result, like `carry`, has the type `result`.
    /// With `chip`, it and all that it calls have the chip's arithmetic.
    pub fn compile(
        &self,
        arguments: &[(Type, Source)],
        result: Type,
        chip: Option<Store>,
        library: &Library,
        diagnostics: &Diagnostics,
    ) -> Option<Compiled> {
        let mut code = Code::new(chip.is_some());
        let values = arguments.iter().map(|&(ty, source)| code.push(Node::Read(ty, source)));
        let locals: Vec<_> = self.parameters.iter().cloned().zip(values).collect();
        locals.iter().for_each(|(name, value)| code.label(*value, Label::Let(name.clone())));
        let mut compiler = Compiler {
            library,
            diagnostics,
            code,
            result,
            root: self.text.span,
            function: self,
            locals,
            callers: Vec::new(),
            called: BTreeSet::new(),
            expressions: 0,
        };
        let value = compiler.block(&self.body)?;
        let value = compiler.code.widen(value, result).or_else(|| {
            diagnostics.fail(self.text.span, "an integer kernel's formula gives a float")
        })?;
        let value = chip.map_or(Some(value), |store| compiler.code.stored(value, store))?;
        let (program, labels) = compiler.code.finish(value);
        Some(Compiled { program, labels, called: compiler.called })
    }
}

fn bound_name(pattern: &syn::Pat) -> Option<String> {
    let syn::Pat::Ident(pattern) = pattern else { return None };
    Some(pattern.ident.unraw().to_string())
}

struct Compiler<'a> {
    library: &'a Library<'a>,
    diagnostics: &'a Diagnostics,
    code: Code,
    result: Type,
    root: Span,
    /// The function that is being inlined, and the names that it can see.
    function: &'a Function,
    locals: Vec<(String, Value)>,
    callers: Vec<&'a Function>,
    called: BTreeSet<String>,
    expressions: usize,
}

impl Compiler<'_> {
    fn span(&self, syntax: &impl Spanned) -> Span {
        self.function.text.locate(syntax.span().byte_range())
    }

    fn fail<T>(&self, syntax: &impl Spanned, message: impl Into<String>) -> Option<T> {
        self.diagnostics.fail(self.span(syntax), message)
    }

    fn block(&mut self, statements: &[syn::Stmt]) -> Option<Value> {
        let Some((syn::Stmt::Expr(last, None), lets)) = statements.split_last() else {
            let message = "a block must end in an expression, without `;`";
            return self.diagnostics.fail(self.function.text.span, message);
        };
        let outer = self.locals.len();
        for statement in lets {
            let binding = match statement {
                syn::Stmt::Local(local) => bound_name(&local.pat)
                    .zip(local.init.as_ref().filter(|it| it.diverge.is_none())),
                _ => None,
            };
            let (name, init) =
                binding.or_else(|| self.fail(statement, "expected `let name = ...;`"))?;
            let value = self.expr(&init.expr)?;
            self.code.label(value, Label::Let(name.clone()));
            self.locals.push((name, value));
        }
        let value = self.expr(last);
        self.locals.truncate(outer);
        value
    }

    fn expr(&mut self, expr: &syn::Expr) -> Option<Value> {
        self.expressions += 1;
        if self.expressions > MAX_EXPRESSIONS {
            let message = format!(
                "with its calls, a tile formula holds at most {MAX_EXPRESSIONS} expressions"
            );
            return self.diagnostics.fail(self.root, message);
        }
        match expr {
            syn::Expr::Paren(inner) => self.expr(&inner.expr),
            syn::Expr::Block(inner) => self.block(&inner.block.stmts),
            syn::Expr::Lit(literal) => self.literal(&literal.lit),
            syn::Expr::Path(path) if path.path.get_ident().is_some() => {
                self.name(&path.path.segments[0].ident)
            }
            syn::Expr::Unary(unary) => {
                let operand = self.expr(&unary.expr)?;
                self.builtin(&unary.op.to_token_stream().to_string(), &[operand], expr)
            }
            syn::Expr::Binary(binary) => {
                let operands = [self.expr(&binary.left)?, self.expr(&binary.right)?];
                self.builtin(&binary.op.to_token_stream().to_string(), &operands, expr)
            }
            syn::Expr::If(choice) => {
                let Some((_, otherwise)) = &choice.else_branch else {
                    return self.fail(expr, "an `if` needs an `else`");
                };
                let (condition, then) =
                    (self.expr(&choice.cond)?, self.block(&choice.then_branch.stmts)?);
                let otherwise = self.expr(otherwise)?;
                self.builtin("select", &[condition, then, otherwise], expr)
            }
            syn::Expr::Call(call) => self.call(call),
            syn::Expr::MethodCall(call) => {
                let arguments: Vec<_> = [&*call.receiver].into_iter().chain(&call.args).collect();
                self.function_call(&call.method.unraw().to_string(), &arguments, expr)
            }
            _ => self.fail(expr, "a tile formula does not have this form"),
        }
    }

    fn literal(&mut self, literal: &syn::Lit) -> Option<Value> {
        let constant = match literal {
            syn::Lit::Bool(it) => Some((Type::Bool, it.value.into())),
            syn::Lit::Int(it) if it.suffix().is_empty() => {
                it.base10_parse().ok().map(|bits| (Type::Int, bits))
            }
            syn::Lit::Float(it) if it.suffix().is_empty() => {
                let value = it.base10_parse::<f32>().ok().filter(|value| value.is_finite());
                value.map(|value| (Type::Float, value.to_bits()))
            }
            _ => None,
        };
        let (ty, bits) =
            constant.or_else(|| self.fail(literal, "expected a number that fits 32 bits"))?;
        Some(self.code.push(Node::Constant(ty, bits)))
    }

    fn name(&mut self, ident: &syn::Ident) -> Option<Value> {
        let name = ident.unraw().to_string();
        if let Some((_, value)) = self.locals.iter().rev().find(|(local, _)| *local == name) {
            return Some(*value);
        }
        if self.function.attributes.contains(&name) {
            return self
                .fail(ident, format!("the tile formula reads `{name}`, which `params` lacks"));
        }
        let sources = SOURCES.into_iter().chain([("carry", self.result, Source::Carry)]);
        let reads = sources.map(|(name, ty, source)| (name, Node::Read(ty, source)));
        let constants =
            CONSTANTS.map(|(name, it)| (name, Node::Constant(Type::Float, it.to_bits())));
        let globals: BTreeMap<_, _> = reads.chain(constants).collect();
        if let Some(node) = globals.get(name.as_str()) {
            return Some(self.code.push(node.clone()));
        }
        let known =
            self.locals.iter().map(|(name, _)| name.as_str()).chain(globals.keys().copied());
        self.diagnostics.unknown(self.span(ident), "name", &name, known)
    }
}
