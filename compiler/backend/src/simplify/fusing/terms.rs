//! A function's primitives as algebra. Views, casts between floats and constant factors are
//! looked through, so that the usual ways to write one formula give the same terms.

use crate::simplify::form::{Form, Kind, is_neutral};
use ir::{DType, Number, TensorType};
use sim::casts::{digits, holds};
use sim::{Binary, Combine, Node, NodeId, Primitive, Unary};

pub type CoreId = usize;

/// A constant times a core. Which element of the core is meant is left to `sampling`.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub factor: f64,
    /// How far rounding may have moved the factor, relative to its size.
    pub slack: f64,
    /// `None` for a constant.
    pub core: Option<CoreId>,
}

#[derive(Debug)]
pub enum Core {
    Leaf,
    Sum([Term; 2]),
    /// Cores, each with its exponent.
    Product(Vec<(CoreId, f64)>),
    Apply(Function, Vec<Term>),
}

#[derive(Debug, PartialEq)]
pub enum Function {
    Unary(Unary),
    Binary(Binary),
    Select,
    Reduce(Combine),
    Concat,
    Iota,
}

#[derive(Default)]
pub struct Web {
    pub nodes: Vec<Node>,
    pub terms: Vec<Term>,
    /// For a node whose elements are those of one operand, the position of that operand.
    pub through: Vec<Option<usize>>,
    /// Each with the node that first computes it.
    pub cores: Vec<(Core, NodeId)>,
}

impl Function {
    pub fn is_commutative(&self) -> bool {
        use Binary::*;
        matches!(self, Self::Binary(Min | Max | Eq | Ne | And | Or | Xor))
    }
}

impl Term {
    fn times(self, other: Self, core: Option<CoreId>) -> Self {
        Self { factor: self.factor * other.factor, slack: self.slack + other.slack, core }
    }

    pub fn scaled_by(self, other: Self) -> Self {
        self.times(other, self.core)
    }

    pub fn has_factor_of(self, other: Self) -> bool {
        let allowed = (self.slack + other.slack + 2e-7) * self.factor.abs();
        self.factor == other.factor
            || self.factor.is_finite() && (self.factor - other.factor).abs() <= allowed
    }
}

fn constant(value: f64, dtype: DType) -> Term {
    // A number with few digits, such as 2 or 0.5, is meant exactly.
    let is_exact = !dtype.is_float() || value.to_bits().trailing_zeros() >= 50;
    Term {
        factor: value,
        slack: if is_exact { 0.0 } else { 0.5f64.powi(digits(dtype) as i32) },
        core: None,
    }
}

impl Web {
    pub fn leaf(&mut self, ty: &TensorType) -> NodeId {
        self.push(Node {
            primitive: Primitive::Input,
            operands: Vec::new(),
            shape: ty.shape.clone(),
            dtype: ty.dtype(),
        })
    }

    /// Adds a formula on these `operands`, and gives its result.
    pub fn add(&mut self, form: &Form, operands: &[NodeId]) -> NodeId {
        let mut ids = operands.to_vec();
        for node in form.steps() {
            let operands = node.operands.iter().map(|&it| ids[it]).collect();
            ids.push(self.push(Node { operands, ..node.clone() }));
        }
        match form.kind {
            // A node of its own keeps one node for each value.
            Kind::Identity(at) => self.push(Node {
                primitive: Primitive::Reshape,
                operands: vec![ids[at]],
                ..form.result().clone()
            }),
            _ => ids[ids.len() - 1],
        }
    }

    /// Lets `look` add nodes, and then removes them.
    pub fn briefly<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let (nodes, cores) = (self.nodes.len(), self.cores.len());
        let seen = look(self);
        self.nodes.truncate(nodes);
        self.terms.truncate(nodes);
        self.through.truncate(nodes);
        self.cores.truncate(cores);
        seen
    }

    /// Whether the node is a cast that may round.
    pub fn narrows(&self, id: NodeId) -> bool {
        let node = &self.nodes[id];
        node.primitive == Primitive::Cast && !holds(node.dtype, self.nodes[node.operands[0]].dtype)
    }

    fn push(&mut self, node: Node) -> NodeId {
        let through = self.passed_on(&node);
        let term = match through.map(|at| self.terms[node.operands[at]]) {
            Some(term) if term.core.is_none() && node.primitive == Primitive::Cast => {
                let rounded =
                    constant(node.dtype.round(Number::Float(term.factor)).to_f64(), node.dtype);
                Term { slack: rounded.slack.max(term.slack), ..rounded }
            }
            Some(term) => term,
            None => self.computed(&node),
        };
        self.nodes.push(node);
        self.terms.push(term);
        self.through.push(through);
        self.nodes.len() - 1
    }

    fn passed_on(&self, node: &Node) -> Option<usize> {
        let operand = |at: usize| (&self.nodes[node.operands[at]], self.terms[node.operands[at]]);
        let number =
            |at: usize| Some(operand(at).1).filter(|it| it.core.is_none()).map(|it| it.factor);
        match &node.primitive {
            Primitive::Reshape
            | Primitive::Permute { .. }
            | Primitive::Expand
            | Primitive::Slice { .. } => Some(0),
            Primitive::Cast => {
                let from = operand(0).0.dtype;
                let is_iota =
                    |core: CoreId| matches!(self.cores[core].0, Core::Apply(Function::Iota, _));
                let is_position = operand(0).1.core.is_some_and(is_iota)
                    && node.dtype.is_int()
                    && node.dtype.bits() >= 32;
                (from.is_float() && node.dtype.is_float()
                    || holds(node.dtype, from)
                    || number(0).is_some()
                    || is_position)
                    .then_some(0)
            }
            Primitive::Binary(Binary::Ne, _)
                if number(1) == Some(0.0) && self.is_truth(operand(0).1) =>
            {
                Some(0)
            }
            Primitive::Binary(op, _) => {
                (0..2).find(|&at| number(1 - at).is_some_and(|it| is_neutral(*op, 1 - at, it)))
            }
            _ => None,
        }
    }

    fn is_truth(&self, term: Term) -> bool {
        term.factor == 1.0
            && term.core.is_some_and(|core| self.nodes[self.cores[core].1].dtype.is_bool())
    }

    fn define(&mut self, core: Core) -> Term {
        self.cores.push((core, self.nodes.len()));
        Term { factor: 1.0, slack: 0.0, core: Some(self.cores.len() - 1) }
    }

    fn product(&mut self, a: Term, b: Term) -> Term {
        let core = match (a.core, b.core) {
            (Some(a), Some(b)) => self.define(Core::Product(vec![(a, 1.0), (b, 1.0)])).core,
            (a, b) => a.or(b),
        };
        a.times(b, core)
    }

    fn power(&mut self, x: Term, exponent: f64) -> Term {
        let core = x.core.and_then(|core| self.define(Core::Product(vec![(core, exponent)])).core);
        Term { factor: x.factor.powf(exponent), slack: x.slack * exponent.abs(), core }
    }

    fn summed(&mut self, x: Term) -> Term {
        let bare = Term { factor: 1.0, slack: 0.0, core: x.core };
        self.define(Core::Apply(Function::Reduce(Combine::Sum), vec![bare])).scaled_by(x)
    }

    /// Integers wrap and truncate, so only floats obey these laws.
    fn algebraic(&mut self, node: &Node, operands: &[Term]) -> Option<Term> {
        let negated = |x: Term| Term { factor: -x.factor, ..x };
        match (&node.primitive, operands) {
            _ if !node.dtype.is_float() => None,
            (Primitive::Unary(Unary::Neg), &[x]) => Some(negated(x)),
            (Primitive::Unary(Unary::Sqrt), &[x]) if x.factor > 0.0 => Some(self.power(x, 0.5)),
            (Primitive::Unary(Unary::Rsqrt), &[x]) if x.factor > 0.0 => Some(self.power(x, -0.5)),
            (
                Primitive::Binary(Binary::Pow, _),
                &[x, Term { factor: exponent @ (2.0 | 3.0), core: None, .. }],
            ) => Some(self.power(x, exponent)),
            (Primitive::Binary(Binary::Add, _), &[a, b]) => Some(self.define(Core::Sum([a, b]))),
            (Primitive::Binary(Binary::Sub, _), &[a, b]) => {
                Some(self.define(Core::Sum([a, negated(b)])))
            }
            (Primitive::Binary(Binary::Mul, _), &[a, b]) => Some(self.product(a, b)),
            (Primitive::Binary(Binary::Div, _), &[a, b]) => {
                Some(self.power(b, -1.0)).map(|b| self.product(a, b))
            }
            (Primitive::Reduce { combine: Combine::Sum, .. }, &[x]) => Some(self.summed(x)),
            (Primitive::Contract { .. }, &[a, b]) => {
                Some(self.product(a, b)).map(|it| self.summed(it))
            }
            _ => None,
        }
    }

    fn computed(&mut self, node: &Node) -> Term {
        let operands: Vec<_> = node.operands.iter().map(|&it| self.terms[it]).collect();
        let function = match &node.primitive {
            Primitive::Scalar(value) => return constant(value.to_f64(), DType::F32),
            Primitive::Full(value) => return constant(value.to_f64(), node.dtype),
            _ if let Some(term) = self.algebraic(node, &operands) => return term,
            Primitive::Unary(op) => Function::Unary(*op),
            Primitive::Binary(op, _) => Function::Binary(*op),
            Primitive::Select => Function::Select,
            Primitive::Reduce { combine, .. } => Function::Reduce(*combine),
            Primitive::Concat { .. } => Function::Concat,
            Primitive::Iota { .. } => Function::Iota,
            _ => return self.define(Core::Leaf),
        };
        self.define(Core::Apply(function, operands))
    }
}
