//! The values that each primitive can give, whatever the arguments turn out to be.

use super::Flow;
use sim::{Binary, Combine, Node, Primitive, Unary};

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const ALL: Self = Self::at_least(f64::NEG_INFINITY);

    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub const fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    pub const fn at_least(low: f64) -> Self {
        Self::new(low, f64::INFINITY)
    }

    pub fn around(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        values.into_iter().filter(|value| !value.is_nan()).map(Self::point).reduce(Self::hull)
    }

    pub fn only(self) -> Option<f64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_bounded(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn negated(self) -> Self {
        Self::new(-self.high, -self.low)
    }

    pub fn magnitude(self) -> Self {
        Self::new(self.low.max(-self.high).max(0.0), self.high.max(-self.low))
    }

    fn plus(self, other: Self) -> Self {
        let sum = Self::new(self.low + other.low, self.high + other.high);
        if sum.low <= sum.high { sum } else { Self::ALL }
    }

    pub fn times(self, other: Self) -> Self {
        let product = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        let corners = [self.low, self.high].map(|a| [other.low, other.high].map(|b| product(a, b)));
        Self::around(corners.concat()).unwrap_or(Self::ALL)
    }

    /// `f` of each value, for an `f` that never falls.
    fn through(self, f: fn(f64) -> f64) -> Self {
        Self::new(f(self.low), f(self.high))
    }
}

pub(super) fn forward(flow: &Flow) -> Vec<Interval> {
    let mut intervals: Vec<Interval> = Vec::with_capacity(flow.nodes.len());
    for (id, node) in flow.nodes.iter().enumerate() {
        let operands: Vec<_> = node.operands.iter().map(|&id| intervals[id]).collect();
        intervals.push(match flow.given.get(id) {
            Some(&Some((low, high))) => {
                Interval::new(low, high - f64::from(!node.dtype.is_float()))
            }
            _ if node.dtype.is_bool() => Interval::new(0.0, 1.0),
            // Integer arguments are drawn from zero upwards.
            Some(None) if node.dtype.is_int() => Interval::at_least(0.0),
            _ => interval_of(node, &operands, &flow.nodes).unwrap_or(Interval::ALL),
        });
    }
    intervals
}

/// How many elements of its operand make up each element of a reduction or a scan, at most.
pub(super) fn combined_count(node: &Node, nodes: &[Node]) -> f64 {
    let shape = &nodes[node.operands[0]].shape;
    match &node.primitive {
        Primitive::Reduce { axes, .. } => axes.iter().map(|&axis| shape[axis] as f64).product(),
        Primitive::Scan { axis, .. } => shape[*axis] as f64,
        _ => 1.0,
    }
}

fn interval_of(node: &Node, operands: &[Interval], nodes: &[Node]) -> Option<Interval> {
    Some(match (&node.primitive, operands) {
        (Primitive::Scalar(value) | Primitive::Full(value), _) => {
            Interval::around([value.to_f64()])?
        }
        (Primitive::Constant(values), _) => Interval::around(values.stored().map(|v| v.to_f64()))?,
        (&Primitive::Iota { axis }, _) => Interval::new(0.0, node.shape[axis].max(1) as f64 - 1.0),
        (&Primitive::Argsort { axis, .. }, _) => {
            Interval::new(0.0, node.shape[axis].max(1) as f64 - 1.0)
        }
        (Primitive::MeshPosition { .. }, _) => Interval::at_least(0.0),
        (Primitive::Random { .. }, _) => Interval::new(0.0, 1.0),
        (&Primitive::Unary(op), &[x]) => unary(op, x)?,
        (Primitive::Binary(Binary::Mul, _), &[x, _]) if is_square(node, nodes) => {
            x.magnitude().times(x.magnitude())
        }
        (&Primitive::Binary(op, _), &[a, b]) => {
            let exact = binary(op, a, b)?;
            if node.dtype.is_float() { exact } else { exact.through(f64::trunc) }
        }
        (Primitive::Cast, &[x]) if !node.dtype.is_float() => x.through(f64::trunc),
        (Primitive::Select, &[_, a, b]) => a.hull(b),
        (Primitive::Put { combine: Combine::Replace, .. }, &[a, _, b]) => a.hull(b),
        (Primitive::Concat { .. }, parts) => parts.iter().copied().reduce(Interval::hull)?,
        (Primitive::Pad { value, .. }, &[x]) => x.hull(Interval::point(value.to_f64())),
        (Primitive::Reduce { combine, .. } | Primitive::Scan { combine, .. }, &[x]) => {
            match combine {
                Combine::Sum => x.times(Interval::new(1.0, combined_count(node, nodes).max(1.0))),
                Combine::Prod => (x.low >= 0.0).then_some(Interval::at_least(0.0))?,
                _ => x,
            }
        }
        (Primitive::Cast | Primitive::Take { .. } | Primitive::Collective { .. }, _) => operands[0],
        (primitive, &[x]) if primitive.is_view() => x,
        _ => return None,
    })
}

/// Whether both factors are one value, perhaps cast on the way.
fn is_square(node: &Node, nodes: &[Node]) -> bool {
    let origin = |mut id: usize| {
        while nodes[id].primitive == Primitive::Cast {
            id = nodes[id].operands[0];
        }
        id
    };
    origin(node.operands[0]) == origin(node.operands[1])
}

fn unary(op: Unary, x: Interval) -> Option<Interval> {
    Some(match op {
        Unary::Neg => x.negated(),
        Unary::Abs => x.magnitude(),
        Unary::Floor => x.through(f64::floor),
        Unary::Ceil => x.through(f64::ceil),
        Unary::Exp => x.through(f64::exp),
        Unary::Sqrt | Unary::Rsqrt | Unary::Erfc => Interval::at_least(0.0),
        Unary::Sign | Unary::Sin | Unary::Cos | Unary::Tanh | Unary::Erf => {
            Interval::new(-1.0, 1.0)
        }
        _ => return None,
    })
}

fn binary(op: Binary, a: Interval, b: Interval) -> Option<Interval> {
    Some(match op {
        Binary::Add => a.plus(b),
        Binary::Sub => a.plus(b.negated()),
        Binary::Mul => a.times(b),
        Binary::Div if b.low >= 0.0 => a.times(Interval::new(1.0 / b.high, 1.0 / b.low.abs())),
        Binary::Rem if a.low >= 0.0 && b.low > 0.0 => Interval::new(0.0, (b.high - 1.0).max(0.0)),
        Binary::Min => Interval::new(a.low.min(b.low), a.high.min(b.high)),
        Binary::Max => Interval::new(a.low.max(b.low), a.high.max(b.high)),
        Binary::Pow if a.low >= 0.0 || b.only()? % 2.0 == 0.0 => Interval::at_least(0.0),
        _ => return None,
    })
}
