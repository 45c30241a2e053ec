//! A recorded primitive as the op that implements it sees it: a name and a list of arguments.

use super::{Node, Primitive, Structural, Traced};
use crate::Dynamic;

impl Node {
    /// The primitive's name, and `operands` followed by its other arguments.
    ///
    /// `None` for an input and for a call's output, which are not primitives of the language.
    /// The table of [`Structural`] names and types each argument.
    pub fn arguments<'g>(&self, operands: &[Traced<'g>]) -> Option<(String, Dynamic<'g>)> {
        use Structural::*;
        macro_rules! all {
            ($($value:expr),*) => { vec![$(Dynamic::from($value.clone())),*] };
        }
        let (shape, dtype) = (&self.shape, self.dtype);
        let named = |name, rest: Vec<_>| {
            Some((name, Dynamic::List(operands.iter().map(|&x| x.into()).chain(rest).collect())))
        };
        let (kind, rest) = match &self.primitive {
            Primitive::Input | Primitive::Output { .. } => return None,
            Primitive::Scalar(value) | Primitive::Full(value) => (Full, all![shape, value, dtype]),
            Primitive::Constant(value) => (Constant, all![value]),
            Primitive::Iota { axis } => (Iota, all![shape, axis]),
            Primitive::Random { seed } => (Random, all![shape, (*seed as usize)]),
            Primitive::Unary(op) => return named(op.name().into(), all![]),
            Primitive::Binary(op, _) => return named(op.name().into(), all![]),
            Primitive::Select => (Select, all![]),
            Primitive::Cast => (Cast, all![dtype]),
            Primitive::Bitcast => (Bitcast, all![dtype]),
            Primitive::Reshape => (Reshape, all![shape]),
            Primitive::Permute { order } => (Permute, all![order]),
            Primitive::Expand => (Expand, all![shape]),
            Primitive::Flip { axes } => (Flip, all![axes]),
            &Primitive::Slice { axis, start, step } => {
                let end = start + shape[axis].checked_sub(1).map_or(0, |steps| steps * step + 1);
                (Slice, all![axis, start, end, step])
            }
            Primitive::Windows { axis, stride, dilation } => {
                (Windows, all![axis, shape[shape.len() - 1], stride, dilation])
            }
            Primitive::Pad { axis, low, high, value } => (Pad, all![axis, low, high, value]),
            Primitive::Concat { axis } => {
                return Some((Concat.key(None), all![operands.to_vec(), axis].into()));
            }
            Primitive::Take { axis } => (Take, all![axis]),
            Primitive::Put { axis, .. } => (Put, all![axis]),
            Primitive::Argsort { axis, descending } => (Argsort, all![axis, descending]),
            Primitive::Reduce { axes, .. } => (Reduce, all![axes]),
            Primitive::Scan { axis, .. } => (Scan, all![axis]),
            Primitive::Contract { batch, contracted } => {
                (Contract, all![batch[0], contracted[0], batch[1], contracted[1]])
            }
            Primitive::MeshPosition { mesh_axis } => (MeshPosition, all![mesh_axis]),
            Primitive::Collective { mesh_axis } => (Collective, all![mesh_axis]),
        };
        let combine = match self.primitive {
            Primitive::Put { combine, .. }
            | Primitive::Reduce { combine, .. }
            | Primitive::Scan { combine, .. } => Some(combine),
            _ => None,
        };
        named(kind.key(combine), rest)
    }
}
