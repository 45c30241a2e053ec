//! What each primitive needs of its operands, carried back to the function's arguments.
//!
//! This is a search for inputs that work, not a proof: a demand that cannot be carried through a
//! primitive is dropped there.

use super::Flow;
use super::interval::{Interval, combined_count};
use sim::{Binary, Combine, Node, NodeId, Primitive, Unary};

/// A factor this large turns a mask of zeros and ones into a bias of zero or minus infinity.
const MASK_FACTOR: f64 = 1e9;

#[derive(Clone, Copy, Debug)]
pub(super) struct Demand {
    pub allowed: Interval,
    /// For the weights of a product, how many of them add up to one output.
    pub fan_in: usize,
}

struct Demands<'a> {
    nodes: &'a [Node],
    intervals: &'a [Interval],
    demands: Vec<Demand>,
}

pub(super) fn backward(flow: &Flow, intervals: &[Interval]) -> Vec<Demand> {
    let nothing = Demand { allowed: Interval::ALL, fan_in: 0 };
    let mut all =
        Demands { nodes: &flow.nodes, intervals, demands: vec![nothing; intervals.len()] };
    for (id, node) in flow.nodes.iter().enumerate().rev() {
        all.add_own(node);
        let allowed = all.demands[id].allowed;
        if intervals[id].low < allowed.low || intervals[id].high > allowed.high {
            all.carry(node, allowed);
        }
    }
    all.demands
}

impl Demands<'_> {
    /// Of two demands that exclude each other, one is for a branch that is not taken, as in
    /// `select(i < 0, i + size, i)`. The one that allows the least non-negative values stays.
    fn require(&mut self, id: NodeId, new: Interval) {
        let old = &mut self.demands[id].allowed;
        let both = Interval::new(old.low.max(new.low), old.high.min(new.high));
        let rank = |interval: Interval| (interval.high < 0.0, interval.magnitude().low);
        if both.low <= both.high {
            *old = both;
        } else if new.low <= new.high && rank(new) < rank(*old) {
            *old = new;
        }
    }

    fn require_positive(&mut self, id: NodeId) {
        self.require(id, Interval::at_least(f64::from(!self.nodes[id].dtype.is_float())));
    }

    /// The demands that a primitive makes whatever its result is used for.
    fn add_own(&mut self, node: &Node) {
        match (&node.primitive, &node.operands[..]) {
            (&Primitive::Take { axis } | &Primitive::Put { axis, .. }, &[x, index, ..]) => {
                self.require(index, Interval::new(0.0, self.nodes[x].shape[axis] as f64 - 1.0));
            }
            (Primitive::Unary(Unary::Sqrt | Unary::Rsqrt | Unary::Log), &[x]) => {
                self.require_positive(x);
            }
            (Primitive::Unary(Unary::Log1p), &[x]) => self.require(x, Interval::at_least(-1.0)),
            (Primitive::Unary(Unary::Asin | Unary::Acos), &[x]) => {
                self.require(x, Interval::new(-1.0, 1.0));
            }
            (&Primitive::Binary(op, _), &[a, b]) => self.add_binary(op, node, a, b),
            (
                Primitive::Reduce { combine: Combine::Prod, .. }
                | Primitive::Scan { combine: Combine::Prod, .. },
                &[x],
            ) if !self.intervals[x].is_bounded() => {
                let spread = combined_count(node, self.nodes).max(4.0).sqrt().recip();
                self.require(x, Interval::new(1.0 - spread, 1.0 + 2.0 * spread.powi(2) + spread));
            }
            (Primitive::Contract { contracted, .. }, &[a, b]) => {
                let fan_in = contracted[0].iter().map(|&axis| self.nodes[a].shape[axis]).product();
                if let Some(weights) = self.input_behind(b).or(self.input_behind(a)) {
                    self.demands[weights].fan_in = self.demands[weights].fan_in.max(fan_in);
                }
            }
            _ => {}
        }
    }

    fn add_binary(&mut self, op: Binary, node: &Node, a: NodeId, b: NodeId) {
        match op {
            Binary::Div | Binary::Rem => self.require_positive(b),
            Binary::Shl | Binary::Shr => self.require(b, Interval::new(0.0, 7.0)),
            Binary::Pow if !node.dtype.is_float() => self.require(b, Interval::new(0.0, 3.0)),
            Binary::Pow if self.intervals[b].only().is_none_or(|p| p < 0.0 || p.fract() != 0.0) => {
                self.require_positive(a);
            }
            _ => {}
        }
        for (x, other) in [(a, b), (b, a)] {
            match op {
                // A comparison with every position is how a formula without `take` indexes.
                Binary::Eq if self.counts_positions(other) => {
                    self.require(x, self.intervals[other])
                }
                Binary::Mul if self.intervals[other].magnitude().low >= MASK_FACTOR => {
                    self.require(x, Interval::new(0.0, 1.0));
                }
                _ => {}
            }
        }
    }

    fn moved_from(&self, mut id: NodeId) -> NodeId {
        while self.nodes[id].primitive.is_view() || self.nodes[id].primitive == Primitive::Cast {
            id = self.nodes[id].operands[0];
        }
        id
    }

    fn input_behind(&self, id: NodeId) -> Option<NodeId> {
        Some(self.moved_from(id)).filter(|&id| self.nodes[id].primitive == Primitive::Input)
    }

    fn counts_positions(&self, id: NodeId) -> bool {
        matches!(self.nodes[self.moved_from(id)].primitive, Primitive::Iota { .. })
    }

    /// Asks of the operands what keeps the result within `allowed`.
    fn carry(&mut self, node: &Node, allowed: Interval) {
        match (&node.primitive, &node.operands[..]) {
            (Primitive::Unary(Unary::Neg), &[x]) => self.require(x, allowed.negated()),
            (Primitive::Unary(Unary::Floor | Unary::Ceil | Unary::Abs), &[x]) => {
                self.require(x, allowed);
            }
            (&Primitive::Binary(op, _), &[a, b]) => self.carry_binary(op, a, b, allowed),
            (Primitive::Select, &[_, a, b]) | (Primitive::Put { .. }, &[a, _, b]) => {
                self.require(a, allowed);
                self.require(b, allowed);
            }
            (Primitive::Reduce { combine, .. } | Primitive::Scan { combine, .. }, &[x]) => {
                let count =
                    if *combine == Combine::Sum { combined_count(node, self.nodes) } else { 1.0 };
                self.require(x, allowed.times(Interval::point(count.max(1.0).recip())));
            }
            (Primitive::Concat { .. }, parts) => {
                parts.iter().for_each(|&x| self.require(x, allowed))
            }
            (Primitive::Cast, _) if node.dtype.is_bool() => {}
            (
                Primitive::Cast
                | Primitive::Pad { .. }
                | Primitive::Take { .. }
                | Primitive::Collective { .. },
                &[x, ..],
            ) => self.require(x, allowed),
            (primitive, &[x]) if primitive.is_view() => self.require(x, allowed),
            _ => {}
        }
    }

    fn carry_binary(&mut self, op: Binary, a: NodeId, b: NodeId, allowed: Interval) {
        let (left, right) = (self.intervals[a], self.intervals[b]);
        let less = |term: Interval| Interval::new(allowed.low - term.low, allowed.high - term.high);
        let over = |factor: f64| allowed.times(Interval::point(factor.recip()));
        let largest = |x: Interval| if x.high >= -x.low { x.high } else { x.low };
        match op {
            Binary::Add if right.is_bounded() => self.require(a, less(right)),
            Binary::Add if left.is_bounded() => self.require(b, less(left)),
            Binary::Add => [a, b].into_iter().for_each(|x| self.require(x, over(2.0))),
            Binary::Sub if right.is_bounded() => self.require(a, less(right.negated())),
            Binary::Sub if left.is_bounded() => self.require(b, less(left).negated()),
            Binary::Mul if right.is_bounded() => self.require(a, over(largest(right))),
            Binary::Mul if left.is_bounded() => self.require(b, over(largest(left))),
            Binary::Div if right.is_bounded() && right.low > 0.0 => {
                self.require(a, allowed.times(Interval::point(right.low)));
            }
            Binary::Min | Binary::Max => [a, b].into_iter().for_each(|x| self.require(x, allowed)),
            _ => {}
        }
    }
}
