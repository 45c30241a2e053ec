//! A formula's expressions in Python. What Python cannot say in an expression is written as
//! statements before it.

use super::function::{facts_read, keyword};
use super::identifier;
use super::text::{constant, string};
use super::{builtins, function_name};
use formula::{Builtin, Const, Expr, Kind, Level, Loop, Message, Operator, Part, Ty};
use model::{Dialect, Field, Model, Signature};
use std::collections::{BTreeSet, HashMap};

pub struct Code(pub String, pub Level);

impl Code {
    pub fn atom(text: impl Into<String>) -> Self {
        Self(text.into(), Level::Atom)
    }

    pub fn at_least(&self, level: Level) -> String {
        self.1.fitted(&self.0, level)
    }

    fn above(&self, level: Level) -> String {
        if self.1 > level { self.0.clone() } else { format!("({})", self.0) }
    }
}

/// A statement, and how deeply it is nested.
pub type Line = (usize, String);

/// Prints the parts of a formula that mean something else outside `ttir_cpu.py`.
pub trait Host {
    /// `None` leaves the expression to the printer.
    fn expr(&self, printer: &mut Printer, expr: &Expr) -> Option<Code>;
}

pub struct Printer<'a> {
    pub model: &'a Model,
    pub signature: &'a Signature,
    pub host: Option<&'a dyn Host>,
    pub lines: Vec<Line>,
    /// What stands for each binding, by its id.
    pub locals: HashMap<usize, String>,
    pub taken: BTreeSet<String>,
}

impl Printer<'_> {
    pub fn line(&mut self, text: String) {
        self.lines.push((0, text));
    }

    pub fn fresh(&mut self, wanted: &str) -> String {
        let mut name = identifier(wanted);
        for number in 2.. {
            if self.taken.insert(name.clone()) {
                break;
            }
            name = identifier(&format!("{wanted}_{number}"));
        }
        name
    }

    pub fn listed(&mut self, items: &[Expr]) -> String {
        ir::join(items.iter().map(|item| self.expr(item).0), ", ")
    }

    pub fn expr(&mut self, expr: &Expr) -> Code {
        if let Some(code) = self.host.and_then(|host| host.expr(self, expr)) {
            return code;
        }
        match &expr.kind {
            Kind::Const(value) => {
                let text = constant(value, &expr.ty);
                let level = if text.starts_with('-') { Level::Unary } else { Level::Atom };
                Code(text, level)
            }
            Kind::Field(field) => Code::atom(keyword(self.signature, *field)),
            Kind::Local(binding) => Code::atom(&self.locals[&binding.id]),
            Kind::List(items) => Code::atom(format!("[{}]", self.listed(items))),
            Kind::Tuple(items) if items.len() == 1 => {
                Code::atom(format!("({},)", self.listed(items)))
            }
            Kind::Tuple(items) => Code::atom(format!("({})", self.listed(items))),
            Kind::Entry(tuple, index) => {
                Code::atom(format!("{}[{index}]", self.expr(tuple).at_least(Level::Atom)))
            }
            Kind::Convert(inner) => match (&expr.ty, &inner.kind) {
                (Ty::Float, Kind::Const(_)) => self.expr(&Expr::new(inner.kind.clone(), Ty::Float)),
                (Ty::Float, _) => Code::atom(format!("float({})", self.expr(inner).0)),
                (Ty::Tensor, _) => Code::atom(format!("_value({})", self.expr(inner).0)),
                _ => self.expr(inner),
            },
            Kind::Negate(inner) => self.prefixed("-", inner, Level::Unary),
            Kind::Not(inner) if expr.ty == Ty::Bool => self.prefixed("not ", inner, Level::Not),
            Kind::Not(inner) => self.prefixed("~", inner, Level::Unary),
            Kind::Binary(op @ (Operator::And | Operator::Or), a, b) => self.lazy(*op, a, b),
            Kind::Binary(op, a, b) => self.binary(*op, a, b, &expr.ty),
            Kind::Builtin(builtin, arguments) => self.builtin(builtin, arguments),
            Kind::Call(name, arguments) => self.call(name, arguments),
            Kind::Ir(..) => unreachable!("the checker keeps the IR out of tensor formulas"),
            Kind::Fail(message) => Code::atom(self.failure(message)),
            Kind::Block(lets, last) => {
                lets.iter().for_each(|(pattern, value)| self.define(pattern, value));
                self.expr(last)
            }
            Kind::If(_) | Kind::Match(..) | Kind::Loop { kind: Loop::MapSome, .. } => {
                self.choice(expr)
            }
            Kind::Loop { kind, arguments, parameters, body } => {
                self.looping(*kind, arguments, parameters, body)
            }
        }
    }

    pub fn failure(&mut self, message: &Message) -> String {
        let parts = message.iter().map(|part| match part {
            Part::Text(text) => string(text),
            Part::Value(value) => self.expr(value).0,
        });
        format!("_fail({})", ir::join(parts, ", "))
    }

    fn prefixed(&mut self, sign: &str, inner: &Expr, level: Level) -> Code {
        Code(format!("{sign}{}", self.expr(inner).at_least(level)), level)
    }

    fn binary(&mut self, op: Operator, a: &Expr, b: &Expr, ty: &Ty) -> Code {
        let (left, right) = (self.expr(a), self.expr(b));
        let is_safe = matches!(b.kind, Kind::Const(Const::Float(divisor)) if divisor != 0.0);
        let call = |start: &str| Code::atom(format!("{start}{}, {})", left.0, right.0));
        let (sign, level) = match op {
            Operator::Div if *ty == Ty::Int => return call("_div("),
            Operator::Rem if *ty == Ty::Int => return call("_rem("),
            Operator::Div if *ty == Ty::Float && !is_safe => return call("_ieee(torch.div, "),
            Operator::Rem if *ty == Ty::Float => return call("_ieee(torch.fmod, "),
            _ => op.syntax(),
        };
        // Python would chain two comparisons.
        let left = if op.is_comparison() { left.above(level) } else { left.at_least(level) };
        Code(format!("{left} {sign} {}", right.above(level)), level)
    }

    fn builtin(&mut self, builtin: &Builtin, arguments: &[Expr]) -> Code {
        let Some((mut rest, level)) = builtins::syntax(builtin) else {
            let name = builtins::runtime_name(builtin);
            return Code::atom(format!("{name}({})", self.listed(arguments)));
        };
        let mut text = String::new();
        for argument in arguments {
            let code = self.expr(argument);
            let (before, hole) = rest.split_at(rest.find(['@', '{']).unwrap_or(rest.len()));
            text += before;
            rest = hole.strip_prefix('@').or(hole.strip_prefix("{}")).unwrap_or(hole);
            text += &match () {
                () if hole.starts_with('@') && level == Level::Atom => code.at_least(level),
                () if hole.starts_with('@') => code.above(level),
                () if before == ":" && argument.is_absent() => String::new(),
                () => code.0,
            };
        }
        Code(text + rest, level)
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> Code {
        let callee = &self.model.ops[name];
        let (signature, facts) = (&callee.signature, facts_read(callee));
        let given = signature.fields().into_iter().zip(arguments).filter_map(|(field, value)| {
            Some(match field {
                Field::Operand(_) => self.expr(value).0,
                Field::Fact(..) if !facts.contains(&field) => return None,
                Field::Attr(index) if signature.attrs[index].optional && value.is_absent() => {
                    return None;
                }
                _ => format!("{}={}", keyword(signature, field), self.expr(value).0),
            })
        });
        let owner = if signature.dialect == Dialect::Ttir { "_ttir." } else { "" };
        Code::atom(format!("{owner}{}({})", function_name(callee), ir::join(given, ", ")))
    }
}
