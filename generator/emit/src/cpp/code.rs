//! One C++ expression, with what is known about it before the C++ runs.

use super::Term;
use super::bounds::claim;
use super::shapes::Volume;
use super::term::WIDEN;
use crate::terms;
use formula::{Const, IrTy, Level, Operator, Ty};
use ir::DType;
use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone)]
pub struct Code {
    pub term: Term,
    pub ty: Ty,
    pub(super) known: Box<Known>,
}

#[derive(Clone, Default)]
pub(super) struct Known {
    pub constant: Option<Const>,
    /// Of a list.
    pub length: Option<Box<Code>>,
    /// An int, or each of a list, is at least zero and less than this.
    pub below: Option<Term>,
    /// An int, or each of a list, is at least this.
    pub least: Option<i128>,
    /// Of a shape: those that were broadcast to it.
    pub covers: BTreeSet<Term>,
    /// Of a bool: other conditions that hold if it does.
    pub implies: BTreeSet<Term>,
    /// Of a bool: the same condition, with [`claim`]s for its comparisons of integers.
    pub means: Option<Term>,
    /// Of a bool: pairs of conditions of which one holds if it does.
    pub alternatives: Vec<[Code; 2]>,
    /// Of a list that is another with one entry set or inserted: all of that but the entry.
    pub outline: Option<Term>,
    /// Of a shape: those that it broadcasts to, and their outlines.
    pub fits: Vec<Term>,
    /// Of a list.
    pub volume: Option<Volume>,
    /// Of a list.
    pub is_unique: bool,
    pub opposite: Option<Box<Code>>,
    /// Of a dtype.
    pub is_float: Option<bool>,
}

/// How far `x >= n` is spelled out as `x >= 1`, `x >= 2`, and so on.
const MAX_BOUND: i128 = ir::MAX_RANK as i128;

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.term.fmt(f)
    }
}

impl From<&&Code> for Term {
    fn from(code: &&Code) -> Self {
        code.term.clone()
    }
}

impl From<&Code> for Term {
    fn from(code: &Code) -> Self {
        code.term.clone()
    }
}

/// ASCII only, so that no text can pass for code, or for one of the printer's variables.
pub fn string_literal(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'"' | b'\\' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>().replace("??", "?\\?"))
}

impl Code {
    /// A text must be a name, a call, or something else that needs no parentheses.
    pub fn atom(term: impl Into<Term>, ty: Ty) -> Self {
        Self { term: term.into(), ty, known: Box::default() }
    }

    /// `*x` or `-x`.
    pub fn prefixed(&self, sign: char, ty: Ty) -> Self {
        Self::atom(self.term.prefixed(sign), ty)
    }

    pub(super) fn being(mut self, constant: Const) -> Self {
        self.known.constant = Some(constant);
        self
    }

    pub fn int(value: i128) -> Self {
        Self::atom(Term::Int(value), Ty::Int).being(Const::Int(value))
    }

    pub fn float(value: f64) -> Self {
        let size = Term::from(match value {
            _ if value.is_nan() => "std::numeric_limits<double>::quiet_NaN()".to_owned(),
            _ if value.is_infinite() => "std::numeric_limits<double>::infinity()".to_owned(),
            _ => format!("{:?}", value.abs()),
        });
        let term =
            if value.is_sign_negative() && !value.is_nan() { size.prefixed('-') } else { size };
        Self::atom(term, Ty::Float).being(Const::Float(value))
    }

    pub fn bool(value: bool) -> Self {
        Self::atom(value.to_string(), Ty::Bool).being(Const::Bool(value))
    }

    pub fn string(text: &str) -> Self {
        Self::atom(string_literal(text), Ty::Text).being(Const::Text(text.to_owned()))
    }

    pub fn constant(&self) -> Option<&Const> {
        self.known.constant.as_ref()
    }

    pub fn as_int(&self) -> Option<i128> {
        if let Const::Int(value) = self.constant()? { Some(*value) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Const::Bool(value) = self.constant()? { Some(*value) } else { None }
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        if let Const::Text(text) = self.constant()? { Some(text) } else { None }
    }

    pub fn as_dtype(&self) -> Option<DType> {
        if let Const::DType(value) = self.constant()? { Some(*value) } else { None }
    }

    /// The same value under another spelling.
    pub(super) fn spelled(&self, term: Term) -> Self {
        let mut code = Self { term, ..self.clone() };
        code.known.implies.insert(self.term.clone());
        code.known.opposite = None;
        code
    }

    /// Fit to stand before `.` or `[`.
    pub fn receiver(&self) -> String {
        self.term.within(Level::Atom)
    }

    pub fn method(&self, call: &str, ty: Ty) -> Self {
        Self::atom(self.term.member(call), ty)
    }

    pub fn arrow(&self, call: &str, ty: Ty) -> Self {
        Self::atom(self.term.prefixed('*').member(call), ty)
    }

    pub fn call(function: &str, given: impl IntoIterator<Item: Into<Term>>, ty: Ty) -> Self {
        Self::atom(Term::call(function, given.into_iter().map(Into::into).collect()), ty)
    }

    /// As an `int64_t`.
    pub fn widened(&self) -> Self {
        Self::call(WIDEN, &[self], Ty::Int)
    }

    pub fn is_widened(&self) -> bool {
        self.term.argument_of(WIDEN).is_some()
    }

    pub fn not(&self) -> Self {
        if let Some(value) = self.as_bool() {
            return Self::bool(!value);
        }
        let plain = || self.prefixed('!', Ty::Bool);
        let mut opposite = self.known.opposite.as_deref().cloned().unwrap_or_else(plain);
        opposite.known.opposite = Some(self.clone().into());
        opposite
    }

    /// Of an MLIR handle, whose conversion to bool is explicit.
    pub fn is_set(handle: &Self) -> Self {
        Self::atom(Term::IsSet(handle.term.clone().into()), Ty::Bool)
    }

    pub fn negated(&self) -> Self {
        match self.constant() {
            Some(Const::Int(value)) => Self::int(-value),
            Some(Const::Float(value)) => Self::float(-value),
            _ => self.prefixed('-', self.ty.clone()),
        }
    }

    /// Whether this dtype is `other`, or was promoted from it.
    pub fn derives_from(&self, other: &Self) -> bool {
        self.term == other.term || self.known.covers.contains(&other.term)
    }

    /// This condition and all that follow from it.
    pub(super) fn facts(&self) -> BTreeSet<Term> {
        self.known.implies.iter().chain(&self.known.means).chain([&self.term]).cloned().collect()
    }

    pub(super) fn meaning(&self) -> &Term {
        self.known.means.as_ref().unwrap_or(&self.term)
    }

    pub(super) fn logic(&self, is_and: bool, other: &Self) -> Self {
        match (self.as_bool(), other.as_bool()) {
            (Some(value), _) => return if value == is_and { other } else { self }.clone(),
            (_, Some(value)) => return if value == is_and { self } else { other }.clone(),
            _ if self.term == other.term => return self.clone(),
            _ => {}
        }
        let join = |a: &Self, is_and: bool, b: &Self| {
            let op = if is_and { Operator::And } else { Operator::Or };
            let mut code = Self::atom(a.term.binary(op, &b.term), Ty::Bool);
            code.known.means = Some(a.meaning().binary(op, b.meaning()));
            code.known.alternatives = match is_and {
                true => [&a.known.alternatives[..], &b.known.alternatives].concat(),
                false => vec![[a.clone(), b.clone()]],
            };
            code.known.implies =
                if is_and { &a.facts() | &b.facts() } else { &a.facts() & &b.facts() };
            code
        };
        let mut code = join(self, is_and, other);
        code.known.opposite = Some(join(&self.not(), !is_and, &other.not()).into());
        code
    }

    pub fn and(&self, other: &Self) -> Self {
        self.logic(true, other)
    }

    pub fn or(&self, other: &Self) -> Self {
        self.logic(false, other)
    }

    pub fn choose(&self, a: &Self, b: &Self) -> Self {
        match (self.as_bool(), a.as_bool(), b.as_bool()) {
            (Some(value), ..) => if value { a } else { b }.clone(),
            _ if a.term == b.term => a.clone(),
            (_, Some(true), _) => self.or(b),
            (_, Some(false), _) => self.not().and(b),
            (_, _, Some(true)) => self.not().or(a),
            (_, _, Some(false)) => self.and(a),
            _ => {
                let side = |it: &Self| {
                    let class = match (it.constant(), &it.ty) {
                        (Some(_), Ty::Text | Ty::Constant | Ty::Combine) => "llvm::StringRef",
                        // The two sides may be of different subclasses.
                        (Some(_), Ty::DType) | (_, Ty::Ir(IrTy::Type)) => "Type",
                        (_, Ty::Ir(IrTy::Attribute)) => "Attribute",
                        (_, Ty::Ir(IrTy::Value)) => "Value",
                        (_, Ty::Ir(IrTy::Op(None))) => "static_cast<Operation *>",
                        _ => return it.term.clone(),
                    };
                    Term::call(class, terms![it])
                };
                let ty = if b.ty == Ty::Float { &b.ty } else { &a.ty };
                let mut code =
                    Self::atom(Term::Choice([self.into(), side(a), side(b)].into()), ty.clone());
                code.known.is_float =
                    a.known.is_float.filter(|_| a.known.is_float == b.known.is_float);
                code
            }
        }
    }

    pub fn compare(&self, op: Operator, other: &Self) -> Self {
        use Operator::*;
        let is_ordered = self.ty != Ty::Float && other.ty != Ty::Float;
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) if let Some(folded) = folded(a, op, b) => return folded,
            (Some(a), Some(b)) if matches!(op, Eq | Ne) => {
                return Self::bool((a == b) == (op == Eq));
            }
            (None, Some(Const::Int(0))) if op == Ne && self.known.least > Some(0) => {
                return Self::bool(true);
            }
            _ if is_ordered && self.term == other.term => {
                return Self::bool(matches!(op, Eq | Le | Ge));
            }
            _ => {}
        }
        let spell = |op: Operator| {
            // A size needs no cast beside another size, or beside a count.
            let is_unsigned = |it: &Self| {
                *it.term.uncast() != it.term
                    || it.as_int().is_some_and(|it| it > 0 || it == 0 && op != Ge && op != Lt)
            };
            let is_bare = is_unsigned(self) && is_unsigned(other);
            let [a, b] = [self, other].map(|it| if is_bare { it.term.uncast() } else { &it.term });
            let term =
                match (a.owner("size()").map(|list| list.member("empty()")), op, other.as_int()) {
                    (Some(is_empty), Eq | Le, Some(0)) | (Some(is_empty), Lt, Some(1)) => is_empty,
                    (Some(is_empty), Gt, Some(0)) => is_empty.prefixed('!'),
                    _ => a.binary(op, b),
                };
            let mut code = Self::atom(term, Ty::Bool);
            let are_ints = self.ty == Ty::Int && other.ty == Ty::Int;
            code.known.means = are_ints.then(|| claim(&self.term, op, &other.term));
            let least = match op {
                Eq | Ge => other.as_int(),
                Gt => other.as_int().map(|bound| bound + 1),
                _ => None,
            };
            let (bounds, facts) = (0..=least.unwrap_or(-1).min(MAX_BOUND), &mut code.known.implies);
            facts.extend(bounds.map(|bound| a.binary(Ge, &Term::Int(bound))));
            facts.extend((least > Some(0)).then(|| a.binary(Ne, &Term::Int(0))));
            facts.extend((op == Eq).then(|| b.binary(Eq, a)));
            code
        };
        let opposite = [(Eq, Ne), (Ne, Eq), (Lt, Ge), (Le, Gt), (Gt, Le), (Ge, Lt)];
        let opposite =
            opposite.into_iter().find(|(it, _)| *it == op).map(|(_, it)| spell(it).into());
        let mut code = spell(op);
        // A NaN fails a comparison and its opposite alike.
        code.known.opposite = opposite.filter(|_| is_ordered || matches!(op, Eq | Ne));
        code
    }

    pub fn equals(&self, other: &Self) -> Self {
        self.compare(Operator::Eq, other)
    }

    pub fn at_least(&self, bound: i128) -> Self {
        match self.known.below {
            Some(_) if bound <= 0 => Self::bool(true),
            _ if self.known.least.is_some_and(|least| least >= bound) => Self::bool(true),
            _ => self.compare(Operator::Ge, &Self::int(bound)),
        }
    }

    /// Any operator but a comparison, `&&` or `||`.
    pub fn apply(&self, op: Operator, other: &Self) -> Self {
        use Operator::*;
        match (self.constant(), op, other.constant()) {
            (Some(a), _, Some(b)) if let Some(folded) = folded(a, op, b) => return folded,
            (_, Add | Sub, Some(Const::Int(0))) | (_, Mul | Div, Some(Const::Int(1))) => {
                return self.clone();
            }
            (Some(Const::Int(0)), Add, _) | (Some(Const::Int(1)), Mul, _) => return other.clone(),
            (_, Add, Some(Const::Int(..0))) => return self.apply(Sub, &other.negated()),
            (Some(Const::Int(..0)), Add, _) => return other.apply(Sub, &self.negated()),
            _ => {}
        }
        match op {
            Rem if self.ty == Ty::Float => Self::call("std::fmod", &[self, other], Ty::Float),
            BitAnd if self.ty == Ty::Bool => self.and(other),
            BitOr if self.ty == Ty::Bool => self.or(other),
            BitXor if self.ty == Ty::Bool => self.compare(Ne, other),
            Shl => Self::atom(self.widened().term.binary(op, &other.term), self.ty.clone()),
            _ => Self::atom(self.term.binary(op, &other.term), self.ty.clone()),
        }
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.apply(Operator::Add, other)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.apply(Operator::Sub, other)
    }

    /// `std::min` or `std::max`.
    pub(super) fn extreme(&self, which: &str, other: &Self) -> Self {
        match (self.as_int(), other.as_int()) {
            (Some(a), Some(b)) => Self::int(if which == "min" { a.min(b) } else { a.max(b) }),
            _ if self.ty == Ty::Float => {
                Self::call(&format!("std::f{which}"), &[self, other], Ty::Float)
            }
            _ => {
                let mut extreme =
                    Self::call(&format!("std::{which}<int64_t>"), &[self, other], Ty::Int);
                extreme.known.least = self.as_int().max(other.as_int()).filter(|_| which == "max");
                extreme
            }
        }
    }

    pub fn to_float(&self) -> Self {
        match self.as_int() {
            Some(value) => Self::float(value as f64),
            None if self.ty == Ty::Float => self.clone(),
            None => Self::call("static_cast<double>", &[self], Ty::Float),
        }
    }
}

/// Only of integers: a float's digits are the spec's own.
fn folded(a: &Const, op: Operator, b: &Const) -> Option<Code> {
    let (&Const::Int(a), &Const::Int(b)) = (a, b) else { return None };
    match op {
        Operator::Shl => sim::meta::shl(a, b).ok().map(Code::int),
        Operator::Shr => sim::meta::shr(a, b).ok().map(Code::int),
        _ => match formula::binary(op, &a.into(), &b.into()).ok()? {
            sim::Dynamic::Int(value) => Some(Code::int(value)),
            holds => holds.get().ok().map(Code::bool),
        },
    }
}
