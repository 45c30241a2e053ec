//! One C++ expression, with what is known about it before the C++ runs.

use formula::Level;
use formula::{Const, IrTy, Operator, Ty};
use ir::DType;
use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone)]
pub struct Code {
    pub text: String,
    pub ty: Ty,
    level: Level,
    pub(super) known: Box<Known>,
}

#[derive(Clone, Default)]
pub(super) struct Known {
    pub constant: Option<Const>,
    /// Of a list.
    pub length: Option<Box<Code>>,
    /// An int, or each of a list, is at least zero and less than this.
    pub below: Option<String>,
    /// An int, or each of a list, is at least this.
    pub least: Option<i128>,
    /// Of a shape: those that were broadcast to it.
    pub covers: BTreeSet<String>,
    /// Of a bool: other conditions that hold if it does.
    pub implies: BTreeSet<String>,
    pub opposite: Option<Box<Code>>,
    /// Of a dtype.
    pub is_float: bool,
}

/// How far `x >= n` is spelled out as `x >= 1`, `x >= 2`, and so on.
const MAX_BOUND: i128 = ir::MAX_RANK as i128;

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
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
    /// A name, a call, or anything else that needs no parentheses.
    pub fn atom(text: impl Into<String>, ty: Ty) -> Self {
        Self::at(Level::Atom, text.into(), ty)
    }

    /// `*x` or `-x`.
    pub fn prefixed(text: impl Into<String>, ty: Ty) -> Self {
        Self::at(Level::Unary, text.into(), ty)
    }

    fn at(level: Level, text: String, ty: Ty) -> Self {
        Self { text, ty, level, known: Box::default() }
    }

    pub(super) fn being(mut self, constant: Const) -> Self {
        self.known.constant = Some(constant);
        self
    }

    pub fn int(value: i128) -> Self {
        let text = match i64::try_from(value) {
            Ok(value) if value != i64::MIN => value.to_string(),
            _ => {
                format!("std::numeric_limits<int64_t>::{}()", if value < 0 { "min" } else { "max" })
            }
        };
        Self::at(if value < 0 { Level::Unary } else { Level::Atom }, text, Ty::Int)
            .being(Const::Int(value))
    }

    pub fn float(value: f64) -> Self {
        let sign = if value < 0.0 { "-" } else { "" };
        let text = match value {
            _ if value.is_nan() => "std::numeric_limits<double>::quiet_NaN()".to_owned(),
            _ if value.is_infinite() => format!("{sign}std::numeric_limits<double>::infinity()"),
            _ => format!("{value:?}"),
        };
        let level = if value.is_sign_negative() { Level::Unary } else { Level::Atom };
        Self::at(level, text, Ty::Float).being(Const::Float(value))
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

    pub fn as_dtype(&self) -> Option<DType> {
        if let Const::DType(value) = self.constant()? { Some(*value) } else { None }
    }

    /// The same value under another spelling, which is an atom.
    pub(super) fn spelled(&self, text: String) -> Self {
        let mut code = Self { text, level: Level::Atom, ..self.clone() };
        code.known.implies.insert(self.text.clone());
        code.known.opposite = None;
        code
    }

    fn within(&self, level: Level) -> String {
        self.level.fitted(&self.text, level)
    }

    /// Fit to stand before `.` or `[`.
    pub fn receiver(&self) -> String {
        self.within(Level::Atom)
    }

    /// Fit to stand after `<<`.
    pub(super) fn streamed(&self) -> String {
        if self.level == Level::Atom { self.uncast().to_owned() } else { self.within(Level::Sum) }
    }

    pub(super) fn uncast(&self) -> &str {
        uncast(&self.text)
    }

    pub fn method(&self, call: &str, ty: Ty) -> Self {
        match self.text.strip_prefix('*').filter(|_| self.level == Level::Unary) {
            Some(pointer) => Self::atom(format!("{pointer}->{call}"), ty),
            None => Self::atom(format!("{}.{call}", self.receiver()), ty),
        }
    }

    pub fn call(function: &str, arguments: &[&Self], ty: Ty) -> Self {
        Self::atom(format!("{function}({})", ir::join(arguments, ", ")), ty)
    }

    pub fn not(&self) -> Self {
        if let Some(value) = self.as_bool() {
            return Self::bool(!value);
        }
        let plain = || Self::prefixed(format!("!{}", self.within(Level::Unary)), Ty::Bool);
        let mut opposite = self.known.opposite.as_deref().cloned().unwrap_or_else(plain);
        opposite.known.opposite = Some(self.clone().into());
        opposite
    }

    /// Of an MLIR handle, whose conversion to bool is explicit.
    pub fn is_set(handle: &Self) -> Self {
        let mut is_set = Self::call("static_cast<bool>", &[handle], Ty::Bool);
        is_set.known.opposite = Some(Self::prefixed(format!("!{handle}"), Ty::Bool).into());
        is_set
    }

    /// As it stands where C++ converts to bool of its own accord.
    pub(super) fn tested(&self) -> String {
        let opposite = self.known.opposite.as_ref().and_then(|it| it.text.strip_prefix('!'));
        opposite
            .filter(|it| self.text == format!("static_cast<bool>({it})"))
            .map_or(self.text.clone(), str::to_owned)
    }

    pub fn negated(&self) -> Self {
        match self.constant() {
            Some(Const::Int(value)) => Self::int(-value),
            Some(Const::Float(value)) => Self::float(-value),
            _ => Self::prefixed(format!("-{}", self.receiver()), self.ty.clone()),
        }
    }

    /// Whether this dtype is `other`, or was promoted from it.
    pub fn derives_from(&self, other: &Self) -> bool {
        self.text == other.text || self.known.covers.contains(&other.text)
    }

    /// This condition and all that follow from it.
    pub(super) fn facts(&self) -> BTreeSet<String> {
        self.known.implies.iter().chain([&self.text]).cloned().collect()
    }

    fn logic(&self, is_and: bool, other: &Self) -> Self {
        match (self.as_bool(), other.as_bool()) {
            (Some(value), _) => return if value == is_and { other } else { self }.clone(),
            (_, Some(value)) => return if value == is_and { self } else { other }.clone(),
            _ if self.text == other.text => return self.clone(),
            _ => {}
        }
        let join = |a: &Self, is_and: bool, b: &Self| {
            let (sign, level) = if is_and { Operator::And } else { Operator::Or }.syntax();
            let side = |it: &Self| match it.level {
                Level::Atom => it.tested(),
                _ => it.within(if it.level == level { level } else { Level::Comparison }),
            };
            let mut code = Self::at(level, format!("{} {sign} {}", side(a), side(b)), Ty::Bool);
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
            _ if a.text == b.text => a.clone(),
            (_, Some(true), _) => self.or(b),
            (_, Some(false), _) => self.not().and(b),
            (_, _, Some(true)) => self.not().or(a),
            (_, _, Some(false)) => self.and(a),
            _ => {
                let side = |it: &Self| match (it.constant(), &it.ty) {
                    (Some(_), Ty::Text | Ty::Constant | Ty::Combine) => {
                        format!("llvm::StringRef({it})")
                    }
                    (Some(_), Ty::DType) => format!("Type({it})"),
                    // The two sides may be of different subclasses.
                    (_, Ty::Ir(IrTy::Op(None))) => format!("static_cast<Operation *>({it})"),
                    (_, Ty::Ir(base @ (IrTy::Type | IrTy::Attribute | IrTy::Value))) => {
                        format!("{base:?}({it})")
                    }
                    _ => it.within(Level::Or),
                };
                let test =
                    if self.level == Level::Atom { self.tested() } else { self.within(Level::Or) };
                let text = format!("{test} ? {} : {}", side(a), side(b));
                let ty = if b.ty == Ty::Float { &b.ty } else { &a.ty };
                let mut code = Self::at(Level::Choice, text, ty.clone());
                code.known.is_float = a.known.is_float && b.known.is_float;
                code
            }
        }
    }

    pub fn compare(&self, op: Operator, other: &Self) -> Self {
        use Operator::*;
        let holds = |order: std::cmp::Ordering| match op {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Lt => order.is_lt(),
            Le => order.is_le(),
            Gt => order.is_gt(),
            _ => order.is_ge(),
        };
        let is_ordered = self.ty != Ty::Float && other.ty != Ty::Float;
        match (self.constant(), other.constant()) {
            (Some(Const::Int(a)), Some(Const::Int(b))) => return Self::bool(holds(a.cmp(b))),
            (Some(a), Some(b)) if matches!(op, Eq | Ne) => {
                return Self::bool((a == b) == (op == Eq));
            }
            (None, Some(Const::Int(0))) if op == Ne && self.known.least > Some(0) => {
                return Self::bool(true);
            }
            _ if is_ordered && self.text == other.text => return Self::bool(holds(0.cmp(&0))),
            _ => {}
        }
        let spell = |op: Operator| {
            // A size needs no cast beside another size, or beside a count.
            let is_unsigned = |it: &Self| {
                it.uncast() != it.text
                    || it.as_int().is_some_and(|it| it > 0 || it == 0 && op != Ge && op != Lt)
            };
            let [a, b] = [self, other].map(|it| match is_unsigned(self) && is_unsigned(other) {
                true => it.uncast().to_owned(),
                false => it.within(Level::Sum),
            });
            let (sign, level) = op.syntax();
            let list = a.strip_suffix(".size()").filter(|_| self.level == Level::Atom);
            let mut code = match (list, op, other.as_int()) {
                (Some(list), Eq | Le, Some(0)) | (Some(list), Lt, Some(1)) => {
                    Self::atom(format!("{list}.empty()"), Ty::Bool)
                }
                (Some(list), Gt, Some(0)) => Self::prefixed(format!("!{list}.empty()"), Ty::Bool),
                _ => Self::at(level, format!("{a} {sign} {b}"), Ty::Bool),
            };
            let least = match op {
                Eq | Ge => other.as_int(),
                Gt => other.as_int().map(|bound| bound + 1),
                _ => None,
            };
            let bounds = 0..=least.unwrap_or(-1).min(MAX_BOUND);
            code.known.implies.extend(bounds.map(|bound| format!("{a} >= {bound}")));
            code.known.implies.extend(least.filter(|&it| it > 0).map(|_| format!("{a} != 0")));
            code.known.implies.extend((op == Eq).then(|| format!("{b} == {a}")));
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
        let ((sign, level), (left, right)) = match op {
            Rem if self.ty == Ty::Float => {
                return Self::call("std::fmod", &[self, other], Ty::Float);
            }
            BitAnd if self.ty == Ty::Bool => return self.and(other),
            BitOr if self.ty == Ty::Bool => return self.or(other),
            BitXor if self.ty == Ty::Bool => return self.compare(Ne, other),
            _ => (op.syntax(), op.sides()),
        };
        let left = match op {
            Shl => format!("static_cast<int64_t>({self})"),
            _ => self.within(left),
        };
        Self::at(level, format!("{left} {sign} {}", other.within(right)), self.ty.clone())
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

/// `list.size()`, if `text` is that as an `int64_t`.
pub(super) fn uncast(text: &str) -> &str {
    let inner = text.strip_prefix("static_cast<int64_t>(").and_then(|it| it.strip_suffix(')'));
    inner.filter(|it| it.ends_with(".size()") && !it.contains(' ')).unwrap_or(text)
}

fn folded(a: &Const, op: Operator, b: &Const) -> Option<Code> {
    use Operator::*;
    match (a, b) {
        (&Const::Int(a), &Const::Int(b)) => Some(Code::int(match op {
            Add => a.checked_add(b)?,
            Sub => a.checked_sub(b)?,
            Mul => a.checked_mul(b)?,
            Div => a.checked_div(b)?,
            Rem => a.checked_rem(b)?,
            Shl => sim::meta::shl(a, b).ok()?,
            Shr => sim::meta::shr(a, b).ok()?,
            _ => return None,
        })),
        _ => None,
    }
}
