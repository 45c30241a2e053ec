//! Whether two nodes with equal terms also read the same elements of their operands.
//!
//! Both are worked out at some positions, with a made-up number for each element of an operand,
//! and one element for each reduction. Factors have been compared already, so only their signs count.

use super::terms::{Core, CoreId, Web};
use sim::{Binary, Node, NodeId, Primitive, Unary, random_stream};

/// Two chains of views that differ at all do so at a large share of their positions.
const SAMPLES: u64 = 48;

pub fn read_alike(web: &Web, operands: &[CoreId], [a, b]: [NodeId; 2]) -> bool {
    let volume = |id: NodeId| web.nodes[id].shape.iter().product::<usize>();
    volume(a) == volume(b)
        && (0..SAMPLES).all(|seed| {
            let (sample, at) = (Sample { web, operands, seed }, draw(seed, 0) % volume(a));
            let [a, b] =
                [a, b].map(|id| sample.value(id, &coordinates(at, &web.nodes[id].shape), 0));
            (a - b).abs() <= 1e-7 * a.abs().max(1.0)
        })
}

fn draw(seed: u64, salt: usize) -> usize {
    random_stream(random_stream(seed) ^ salt as u64) as usize
}

/// From 1 up to 2.
fn made_up(seed: u64, salt: usize) -> f64 {
    1.0 + (draw(seed, salt) >> 11) as f64 / (1u64 << 53) as f64
}

fn coordinates(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut at = vec![0; shape.len()];
    for (coordinate, size) in at.iter_mut().zip(shape).rev() {
        (*coordinate, position) = (position % size, position / size);
    }
    at
}

fn position(at: &[usize], shape: &[usize]) -> usize {
    at.iter().zip(shape).fold(0, |position, (coordinate, size)| position * size + coordinate)
}

struct Sample<'a> {
    web: &'a Web,
    operands: &'a [CoreId],
    seed: u64,
}

impl Sample<'_> {
    /// `depth` counts the reductions around it.
    fn value(&self, id: NodeId, at: &[usize], depth: usize) -> f64 {
        let (web, node, term) = (self.web, &self.web.nodes[id], self.web.terms[id]);
        let Some(core) = term.core else { return term.factor.signum() };
        let (definition, origin) = &web.cores[core];
        if *origin == id && (self.operands.contains(&core) || matches!(definition, Core::Leaf)) {
            return made_up(random_stream(self.seed) ^ core as u64, position(at, &node.shape));
        }
        let shape = |operand: usize| &web.nodes[node.operands[operand]].shape;
        let of = |operand: usize, at: &[usize]| self.value(node.operands[operand], at, depth);
        let element = |operand: usize| {
            let own = at[at.len() - shape(operand).len()..].iter().zip(shape(operand));
            of(operand, &Vec::from_iter(own.map(|(coordinate, size)| coordinate % size)))
        };
        let moved = |axis: usize, to: usize| [&at[..axis], &[to], &at[axis + 1..]].concat();
        // A smooth stand-in for a function that no law of `terms` is about.
        let opaque = |inside: f64| 1.5 + (1.7 * inside).sin();
        match (&node.primitive, web.through[id]) {
            (Primitive::Reshape, _) => of(0, &coordinates(position(at, &node.shape), shape(0))),
            (Primitive::Permute { order }, _) => {
                let mut before = at.to_vec();
                order.iter().zip(at).for_each(|(&axis, &coordinate)| before[axis] = coordinate);
                of(0, &before)
            }
            (&Primitive::Slice { axis, start, step }, _) => {
                of(0, &moved(axis, start + step * at[axis]))
            }
            (_, Some(operand)) => element(operand),
            (&Primitive::Iota { axis }, _) => made_up(self.seed, at[axis]),
            (&Primitive::Concat { axis }, _) => {
                let (mut part, mut left) = (0, at[axis]);
                while left >= shape(part)[axis] {
                    (part, left) = (part + 1, left - shape(part)[axis]);
                }
                of(part, &moved(axis, left)) * made_up(0, shape(part)[axis])
            }
            (Primitive::Reduce { .. } | Primitive::Contract { .. }, _) => {
                self.reduced(node, at, depth)
            }
            (Primitive::Unary(Unary::Neg), _) => -element(0),
            (Primitive::Unary(Unary::Sqrt), _) => element(0).abs().sqrt(),
            (Primitive::Unary(Unary::Rsqrt), _) => element(0).abs().sqrt().recip(),
            (Primitive::Binary(Binary::Add, _), _) => element(0) + element(1),
            (Primitive::Binary(Binary::Sub, _), _) => element(0) - element(1),
            (Primitive::Binary(Binary::Mul, _), _) => element(0) * element(1),
            (Primitive::Binary(Binary::Div, _), _) => element(0) / element(1),
            (Primitive::Binary(Binary::Pow, _), _) if !matches!(definition, Core::Apply(..)) => {
                element(0).powf(web.terms[node.operands[1]].factor)
            }
            _ => {
                let is_symmetric =
                    matches!(definition, Core::Apply(function, _) if function.is_commutative());
                opaque(
                    (0..node.operands.len())
                        .map(|at| element(at) * if is_symmetric { 1.0 } else { made_up(0, at) })
                        .sum(),
                )
            }
        }
    }

    fn reduced(&self, node: &Node, at: &[usize], depth: usize) -> f64 {
        let shape = |operand: usize| &self.web.nodes[node.operands[operand]].shape;
        let axes = match &node.primitive {
            Primitive::Contract { contracted, .. } => &contracted[0],
            Primitive::Reduce { axes, .. } => axes,
            _ => return f64::NAN,
        };
        let sizes: Vec<_> = axes.iter().map(|&axis| shape(0)[axis]).collect();
        let count: usize = sizes.iter().product();
        let picked = coordinates(draw(self.seed, depth + 1) % count, &sizes);
        let placed = |own: &mut [usize], axes: &[usize], coordinates: &[usize]| {
            axes.iter().zip(coordinates).for_each(|(&axis, &it)| own[axis] = it)
        };
        let value = if let Primitive::Contract { batch, contracted } = &node.primitive {
            let mut free = at[batch[0].len()..].iter().copied();
            let mut side = |side: usize| {
                let is_free =
                    |axis: &usize| !batch[side].contains(axis) && !contracted[side].contains(axis);
                let mut own = Vec::from_iter(
                    (0..shape(side).len())
                        .map(|axis| is_free(&axis).then(|| free.next()).flatten().unwrap_or(0)),
                );
                placed(&mut own, &batch[side], at);
                placed(&mut own, &contracted[side], &picked);
                self.value(node.operands[side], &own, depth + 1)
            };
            side(0) * side(1)
        } else {
            let mut own = at.to_vec();
            placed(&mut own, axes, &picked);
            self.value(node.operands[0], &own, depth + 1)
        };
        // The factor tells counts apart, and keeps `x - mean(x)` from being 0.
        value * 0.3 * made_up(0, count)
    }
}
