//! The checked form of a formula. Every conversion is explicit, and every name is resolved.

use super::{Builtin, Intrinsic, Ty};
use crate::Field;
use ir::DType;
use sim::Dynamic;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub ty: Ty,
    pub site: Site,
}

/// Tells an expression, and its copies, from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site(usize);

#[derive(Clone, Debug)]
pub enum Kind {
    Const(Const),
    /// A field of the op as it is stored, but widened to a formula type.
    Field(Field),
    Local(Binding),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Entry(Box<Expr>, usize),
    /// To the type of this expression: a wider number, a tensor, or a present optional.
    Convert(Box<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Builtin(&'static Builtin, Vec<Expr>),
    Block(Vec<(Pattern, Expr)>, Box<Expr>),
    If(Box<[Expr; 3]>),
    Match(Box<Expr>, Vec<(Pattern, Expr)>),
    /// The arguments are what is looped over, and for a fold its start.
    Loop {
        kind: Loop,
        arguments: Vec<Expr>,
        parameters: Vec<Pattern>,
        body: Box<Expr>,
    },
    /// One argument for each field of the op, which has its dialect in its name.
    Call(String, Vec<Expr>),
    Fail(Message),
    /// Only in the formulas of a dialect.
    Ir(Intrinsic, Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Const {
    Int(i128),
    Float(f64),
    Bool(bool),
    /// A string, a constant's name, or a case as MLIR spells it.
    Text(String),
    DType(DType),
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    And,
    Or,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loop {
    Map,
    MapSome,
    Filter,
    All,
    Any,
    Fold,
}

/// A name that is bound to a value. Its id is unique in the op.
#[derive(Clone, Debug)]
pub struct Binding {
    pub id: usize,
    pub name: String,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Any,
    Bind(Binding),
    Const(Const, Ty),
    Present(Box<Pattern>),
    Tuple(Vec<Pattern>),
    List(Vec<Pattern>),
    Or(Vec<Pattern>),
}

pub type Message = Vec<Part>;

#[derive(Clone, Debug)]
pub enum Part {
    Text(String),
    Value(Expr),
}

impl Const {
    pub fn dynamic<'g>(&self) -> Dynamic<'g> {
        match self.clone() {
            Self::Int(value) => value.into(),
            Self::Float(value) => value.into(),
            Self::Bool(value) => value.into(),
            Self::Text(value) => value.into(),
            Self::DType(value) => value.into(),
            Self::Absent => Dynamic::Absent,
        }
    }
}

impl Operator {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

impl Pattern {
    pub fn bindings(&self) -> Vec<&Binding> {
        match self {
            Self::Any | Self::Const(..) => Vec::new(),
            Self::Bind(binding) => vec![binding],
            Self::Present(inner) => inner.bindings(),
            Self::Tuple(items) | Self::List(items) | Self::Or(items) => {
                items.iter().flat_map(Self::bindings).collect()
            }
        }
    }

    pub fn is_irrefutable(&self) -> bool {
        match self {
            Self::Any | Self::Bind(_) => true,
            Self::Tuple(items) => items.iter().all(Self::is_irrefutable),
            _ => false,
        }
    }
}

impl Expr {
    pub fn new(kind: Kind, ty: Ty) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        Self { kind, ty, site: Site(MADE.fetch_add(1, Ordering::Relaxed)) }
    }

    pub fn constant(value: Const, ty: Ty) -> Self {
        Self::new(Kind::Const(value), ty)
    }

    pub fn int(value: i128) -> Self {
        Self::constant(Const::Int(value), Ty::Int)
    }

    pub fn text(value: &str) -> Self {
        Self::constant(Const::Text(value.to_owned()), Ty::Text)
    }

    pub fn unit() -> Self {
        Self::new(Kind::Tuple(Vec::new()), Ty::UNIT)
    }

    pub fn absent(ty: Ty) -> Self {
        Self::constant(Const::Absent, ty)
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.kind, Kind::Const(Const::Absent))
    }

    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Const(_) | Kind::Field(_) | Kind::Local(_) => Vec::new(),
            Kind::List(items) | Kind::Tuple(items) => items.iter().collect(),
            Kind::Builtin(_, items) | Kind::Call(_, items) | Kind::Ir(_, items) => {
                items.iter().collect()
            }
            Kind::Entry(inner, _) | Kind::Convert(inner) => vec![inner],
            Kind::Negate(inner) | Kind::Not(inner) => vec![inner],
            Kind::Binary(_, left, right) => vec![left, right],
            Kind::If(parts) => parts.iter().collect(),
            Kind::Block(parts, other) | Kind::Match(other, parts) => {
                parts.iter().map(|(_, part)| part).chain([&**other]).collect()
            }
            Kind::Loop { arguments, body, .. } => arguments.iter().chain([&**body]).collect(),
            Kind::Fail(message) => message.iter().filter_map(Part::value).collect(),
        }
    }

    /// Without the values in a message.
    pub fn children_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            Kind::Const(_) | Kind::Field(_) | Kind::Local(_) | Kind::Fail(_) => Vec::new(),
            Kind::List(items) | Kind::Tuple(items) => items.iter_mut().collect(),
            Kind::Builtin(_, items) | Kind::Call(_, items) | Kind::Ir(_, items) => {
                items.iter_mut().collect()
            }
            Kind::Entry(inner, _)
            | Kind::Convert(inner)
            | Kind::Negate(inner)
            | Kind::Not(inner) => vec![inner],
            Kind::Binary(_, left, right) => vec![left, right],
            Kind::If(parts) => parts.iter_mut().collect(),
            Kind::Block(parts, other) | Kind::Match(other, parts) => {
                parts.iter_mut().map(|(_, part)| part).chain([&mut **other]).collect()
            }
            Kind::Loop { arguments, body, .. } => {
                arguments.iter_mut().chain([&mut **body]).collect()
            }
        }
    }

    /// Whether evaluating it adds a primitive to the graph.
    pub fn records(&self) -> bool {
        let computes = matches!(
            self.kind,
            Kind::Convert(_) | Kind::Negate(_) | Kind::Not(_) | Kind::Binary(..)
        );
        match &self.kind {
            Kind::Call(..) => true,
            Kind::Builtin(builtin, _) if builtin.returns == Ty::Tensor => true,
            _ => {
                computes && self.ty == Ty::Tensor || self.children().into_iter().any(Self::records)
            }
        }
    }

    /// The fields that it names itself, and not by way of a local from outside it.
    pub fn fields(&self) -> Vec<Field> {
        let mut fields = Vec::new();
        self.walk(&mut |expr| {
            if let Kind::Field(field) = expr.kind {
                fields.push(field);
            }
        });
        fields
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }
}

impl Part {
    pub fn value(&self) -> Option<&Expr> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}
