//! A recorded primitive as the op that implements it sees it: a name and a list of arguments.

use super::{Node, Primitive, Traced};
use crate::Dynamic;

impl Node {
    /// The primitive's name, and `operands` followed by its other arguments.
    ///
    /// `None` for an input and for a call's output, which are not primitives of the language.
    /// The generator's vocabulary names and types each argument.
    pub fn arguments<'g>(&self, operands: &[Traced<'g>]) -> Option<(String, Dynamic<'g>)> {
        macro_rules! all {
            ($($value:expr),*) => { vec![$(Dynamic::from($value.clone())),*] };
        }
        let (shape, dtype) = (&self.shape, self.dtype);
        let (name, rest) = match &self.primitive {
            Primitive::Input | Primitive::Output { .. } => return None,
            Primitive::Scalar(value) | Primitive::Full(value) => {
                ("full", all![shape, value, dtype])
            }
            Primitive::Constant(value) => ("constant", all![value]),
            Primitive::Iota { axis } => ("iota", all![shape, axis]),
            Primitive::Random { seed } => ("random", all![shape, (*seed as usize)]),
            Primitive::Unary(op) => (op.name(), all![]),
            Primitive::Binary(op, _) => (op.name(), all![]),
            Primitive::Select => ("select", all![]),
            Primitive::Cast => ("cast", all![dtype]),
            Primitive::Bitcast => ("bitcast", all![dtype]),
            Primitive::Reshape => ("reshape", all![shape]),
            Primitive::Permute { order } => ("permute", all![order]),
            Primitive::Expand => ("expand", all![shape]),
            Primitive::Flip { axes } => ("flip", all![axes]),
            &Primitive::Slice { axis, start, step } => {
                let end = start + shape[axis].checked_sub(1).map_or(0, |steps| steps * step + 1);
                ("slice", all![axis, start, end, step])
            }
            Primitive::Windows { axis, stride, dilation } => {
                ("windows", all![axis, shape[shape.len() - 1], stride, dilation])
            }
            Primitive::Pad { axis, low, high, value } => ("pad", all![axis, low, high, value]),
            Primitive::Concat { axis } => {
                return Some(("concat".into(), all![operands.to_vec(), axis].into()));
            }
            Primitive::Take { axis } => ("take", all![axis]),
            Primitive::Put { axis, .. } => ("put", all![axis]),
            Primitive::Argsort { axis, descending } => ("argsort", all![axis, descending]),
            Primitive::Reduce { axes, .. } => ("reduce", all![axes]),
            Primitive::Scan { axis, .. } => ("scan", all![axis]),
            Primitive::Contract { batch, contracted } => {
                ("contract", all![batch[0], contracted[0], batch[1], contracted[1]])
            }
            Primitive::MeshPosition { mesh_axis } => ("mesh_position", all![mesh_axis]),
            Primitive::Collective { mesh_axis } => ("collective", all![mesh_axis]),
        };
        let name = match &self.primitive {
            Primitive::Put { combine, .. }
            | Primitive::Reduce { combine, .. }
            | Primitive::Scan { combine, .. } => {
                format!("{name}_{}", combine.name())
            }
            _ => name.to_owned(),
        };
        Some((name, Dynamic::List(operands.iter().map(|&x| x.into()).chain(rest).collect())))
    }
}
