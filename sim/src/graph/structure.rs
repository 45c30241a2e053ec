//! The primitives that build, view, index and combine tensors, with their shape rules.

use super::elementwise::{common_dtype, numeric};
use super::{Combine, Graph, Operand, Primitive, Traced};
use crate::meta::{self, Int, broadcast_sizes, promote};
use ir::{DType, Elements, Number, Result, bail, ensure, error};
use std::sync::Arc;

fn axis_in(rank: usize, axis: Int) -> Result<usize> {
    Ok(meta::axis(axis, rank as Int, "axis")? as usize)
}

fn axes_in(rank: usize, axes: &[Int]) -> Result<Vec<usize>> {
    Ok(meta::axes(axes, rank as Int, "axis")?.into_iter().map(|axis| axis as usize).collect())
}

fn size(value: Int, least: Int, what: &str) -> Result<usize> {
    ensure!(value >= least, "{what} must be at least {least}, not {value}");
    ensure!(value <= ir::MAX_ELEMENTS as Int, "{what} of {value} is too large");
    Ok(value as usize)
}

fn to_sizes(shape: &[Int]) -> Result<Vec<usize>> {
    shape.iter().map(|&value| size(value, 0, "a size")).collect()
}

/// The rule that `take` and `put` share: an index may be smaller than `x` off its axis.
fn check_index(x: &[usize], index: Traced, axis: Int) -> Result<usize> {
    let (shape, dtype) = (index.sizes(), index.dtype());
    ensure!(dtype.is_int(), "an index must hold integers, not {dtype}");
    ensure!(
        shape.len() == x.len(),
        "an index of rank {} cannot address rank {}",
        shape.len(),
        x.len()
    );
    let axis = axis_in(x.len(), axis)?;
    let fits = (0..x.len()).all(|other| other == axis || shape[other] <= x[other]);
    ensure!(fits, "an index of shape {shape:?} is larger than {x:?} off axis {axis}");
    Ok(axis)
}

fn combined_dtype(dtype: DType, combine: Combine) -> Result<DType> {
    match combine {
        Combine::Replace => bail!("only `put` can combine with Replace"),
        Combine::Sum | Combine::Prod => Ok(numeric(dtype)),
        Combine::Max | Combine::Min => Ok(dtype),
    }
}

impl Graph {
    /// A float gives f32 and an integer i32. Cast the result for another dtype.
    pub fn full(&self, shape: &[Int], value: Number) -> Traced<'_> {
        let dtype = self.scalar(value).dtype();
        self.record(&[], || Ok((Primitive::Full(value), to_sizes(shape)?, dtype)))
    }

    pub fn constant(&self, value: &Arc<Elements>) -> Traced<'_> {
        let primitive = value.splat().map_or(Primitive::Constant(value.clone()), Primitive::Full);
        self.push(primitive, &[], value.shape().to_vec(), value.dtype())
    }

    /// A tensor of rank 1 from a list.
    pub fn tensor(&self, values: &[Number], dtype: DType) -> Traced<'_> {
        match Elements::new(vec![values.len()], dtype, values) {
            Ok(elements) => self.constant(&Arc::new(elements)),
            Err(error) => self.refuse(error),
        }
    }

    /// Each element's position along `axis`.
    pub fn iota(&self, shape: &[Int], axis: Int) -> Traced<'_> {
        self.record(&[], || {
            Ok((
                Primitive::Iota { axis: axis_in(shape.len(), axis)? },
                to_sizes(shape)?,
                DType::I32,
            ))
        })
    }

    /// Uniform in [0, 1). The same seed gives the same values.
    pub fn random(&self, shape: &[Int], seed: Int) -> Traced<'_> {
        self.record(&[], || {
            Ok((Primitive::Random { seed: meta::fit(seed, "seed")? }, to_sizes(shape)?, DType::F32))
        })
    }

    /// One size may be -1, and is worked out from the others.
    pub fn reshape<'g>(&'g self, x: impl Operand<'g>, shape: &[Int]) -> Traced<'g> {
        self.view(x.traced(self), &|from| {
            let volume: usize = from.iter().product();
            let open: Vec<_> = (0..shape.len()).filter(|&axis| shape[axis] == -1).collect();
            ensure!(open.len() <= 1, "shape {shape:?} may have at most one -1");
            let given: Vec<_> =
                shape.iter().map(|&size| if size == -1 { 1 } else { size }).collect();
            let mut sizes = to_sizes(&given)?;
            if let [axis] = open[..] {
                sizes[axis] = volume.checked_div(ir::checked_volume(&sizes)?).unwrap_or(0);
            }
            ensure!(
                ir::checked_volume(&sizes)? == volume,
                "cannot reshape {from:?} to {shape:?}: the numbers of elements differ"
            );
            Ok((Primitive::Reshape, sizes))
        })
    }

    pub fn permute<'g>(&'g self, x: impl Operand<'g>, order: &[Int]) -> Traced<'g> {
        self.view(x.traced(self), &|from| {
            let axes = axes_in(from.len(), order).ok().filter(|axes| axes.len() == from.len());
            let Some(order) = axes else {
                bail!("{order:?} is not a permutation of {} axes", from.len())
            };
            let shape = order.iter().map(|&axis| from[axis]).collect();
            Ok((Primitive::Permute { order }, shape))
        })
    }

    pub fn expand<'g>(&'g self, x: impl Operand<'g>, shape: &[Int]) -> Traced<'g> {
        self.view(x.traced(self), &|from| {
            let sizes = to_sizes(shape)?;
            let fits = broadcast_sizes(from, &sizes).is_ok_and(|both| both == sizes);
            ensure!(fits, "shape {from:?} does not broadcast to {shape:?}");
            Ok((Primitive::Expand, sizes))
        })
    }

    pub fn flip<'g>(&'g self, x: impl Operand<'g>, axes: &[Int]) -> Traced<'g> {
        self.view(x.traced(self), &|from| {
            Ok((Primitive::Flip { axes: axes_in(from.len(), axes)? }, from.to_vec()))
        })
    }

    /// As Python slices: negative bounds count from the end, and bounds past an end are clamped.
    pub fn slice<'g>(
        &'g self,
        x: impl Operand<'g>,
        axis: Int,
        start: Int,
        end: Int,
        step: Int,
    ) -> Traced<'g> {
        self.slice_traced(x.traced(self), axis, [start, end], step)
    }

    fn slice_traced<'g>(
        &'g self,
        x: Traced<'g>,
        axis: Int,
        bounds: [Int; 2],
        step: Int,
    ) -> Traced<'g> {
        let length = meta::at(&x.shape(), axis).unwrap_or(0);
        let bounds = bounds.map(|bound| if bound < 0 { bound + length } else { bound });
        let (x, [start, end]) = match step {
            ..0 => (self.flip(x, &[axis]), bounds.map(|bound| length - 1 - bound)),
            _ => (x, bounds),
        };
        let [start, end] = [start, end].map(|bound| bound.clamp(0, length) as usize);
        self.view(x, &|from| {
            let axis = axis_in(from.len(), axis)?;
            ensure!(step != 0, "a slice's step cannot be zero");
            let step = step.abs().min(length.max(1)) as usize;
            let mut shape = from.to_vec();
            shape[axis] = end.saturating_sub(start).div_ceil(step);
            Ok((Primitive::Slice { axis, start, step }, shape))
        })
    }

    /// `axis` then counts the windows, and a new last axis runs within each.
    pub fn windows<'g>(
        &'g self,
        x: impl Operand<'g>,
        axis: Int,
        length: Int,
        stride: Int,
        dilation: Int,
    ) -> Traced<'g> {
        self.view(x.traced(self), &|from| {
            let axis = axis_in(from.len(), axis)?;
            let length = size(length, 1, "a window's size")?;
            let (stride, dilation) =
                (size(stride, 1, "a stride")?, size(dilation, 1, "a dilation")?);
            let span = (length - 1).saturating_mul(dilation).saturating_add(1);
            ensure!(
                span <= from[axis],
                "a window that spans {span} does not fit in a size of {}",
                from[axis]
            );
            let mut shape = from.to_vec();
            shape[axis] = (from[axis] - span) / stride + 1;
            shape.push(length);
            Ok((Primitive::Windows { axis, stride, dilation }, shape))
        })
    }

    /// A negative amount cuts elements off.
    pub fn pad<'g>(
        &'g self,
        x: impl Operand<'g>,
        axis: Int,
        low: Int,
        high: Int,
        value: Number,
    ) -> Traced<'g> {
        let mut x = x.traced(self);
        if low < 0 || high < 0 {
            let end = meta::at(&x.shape(), axis).unwrap_or(0) + high.min(0);
            x = self.slice(x, axis, -low.min(0), end.max(0), 1);
        }
        self.view(x, &|from| {
            let axis = axis_in(from.len(), axis)?;
            let (low, high) = (size(low.max(0), 0, "padding")?, size(high.max(0), 0, "padding")?);
            let mut shape = from.to_vec();
            shape[axis] += low + high;
            Ok((Primitive::Pad { axis, low, high, value }, shape))
        })
    }

    pub fn concat<'g>(&'g self, parts: &[Traced<'g>], axis: Int) -> Traced<'g> {
        self.record(parts, || {
            let first = parts.first().ok_or_else(|| error!("there is nothing to concatenate"))?;
            let (mut shape, mut dtype) = (first.sizes(), first.dtype());
            let axis = axis_in(shape.len(), axis)?;
            for part in &parts[1..] {
                let (first, other) = (first.sizes(), part.sizes());
                ensure!(
                    other.len() == first.len(),
                    "cannot concatenate {first:?} and {other:?}: their ranks differ"
                );
                ensure!(
                    (0..first.len()).all(|index| index == axis || other[index] == first[index]),
                    "cannot concatenate {first:?} and {other:?}: sizes differ off axis {axis}"
                );
                shape[axis] = shape[axis].saturating_add(other[axis]);
                dtype = promote(dtype, part.dtype());
            }
            Ok((Primitive::Concat { axis }, shape, dtype))
        })
    }

    /// Gives `x`. Working out its values is an error unless `condition` holds throughout.
    pub fn require<'g>(
        &'g self,
        x: impl Operand<'g>,
        condition: impl Operand<'g>,
        message: &str,
    ) -> Traced<'g> {
        self.requirements.borrow_mut().push((condition.traced(self).id(), message.to_owned()));
        x.traced(self)
    }

    /// As `torch.gather`.
    pub fn take<'g>(
        &'g self,
        x: impl Operand<'g>,
        index: impl Operand<'g>,
        axis: Int,
    ) -> Traced<'g> {
        let (x, index) = (x.traced(self), index.traced(self));
        self.record(&[x, index], || {
            Ok((
                Primitive::Take { axis: check_index(&x.sizes(), index, axis)? },
                index.sizes(),
                x.dtype(),
            ))
        })
    }

    /// As `torch.scatter`. `source` broadcasts to the shape of `index`.
    pub fn put<'g>(
        &'g self,
        x: impl Operand<'g>,
        index: impl Operand<'g>,
        source: impl Operand<'g>,
        axis: Int,
        combine: Combine,
    ) -> Traced<'g> {
        let (x, index, source) = (x.traced(self), index.traced(self), source.traced(self));
        let dtype = common_dtype(x, source);
        let source = self.expand(source, &index.shape());
        self.record(&[x, index, source], || {
            Ok((
                Primitive::Put { axis: check_index(&x.sizes(), index, axis)?, combine },
                x.sizes(),
                dtype,
            ))
        })
    }

    /// The positions that sort `x`. Equal values keep their order, and NaN is the greatest.
    pub fn argsort<'g>(&'g self, x: impl Operand<'g>, axis: Int, descending: bool) -> Traced<'g> {
        let x = x.traced(self);
        self.record(&[x], || {
            let axis = axis_in(x.sizes().len(), axis)?;
            Ok((Primitive::Argsort { axis, descending }, x.sizes(), DType::I32))
        })
    }

    /// The reduced axes stay, at size 1.
    pub fn reduce<'g>(&'g self, x: impl Operand<'g>, axes: &[Int], combine: Combine) -> Traced<'g> {
        let x = x.traced(self);
        self.record(&[x], || {
            let mut shape = x.sizes();
            let mut axes = axes_in(shape.len(), axes)?;
            axes.sort_unstable();
            axes.iter().for_each(|&axis| shape[axis] = 1);
            Ok((Primitive::Reduce { axes, combine }, shape, combined_dtype(x.dtype(), combine)?))
        })
    }

    pub fn scan<'g>(&'g self, x: impl Operand<'g>, axis: Int, combine: Combine) -> Traced<'g> {
        let x = x.traced(self);
        self.record(&[x], || {
            let axis = axis_in(x.sizes().len(), axis)?;
            Ok((Primitive::Scan { axis, combine }, x.sizes(), combined_dtype(x.dtype(), combine)?))
        })
    }

    /// As `dot_general`: the result has the batch axes, then the rest of `a`, then the rest of `b`.
    pub fn contract<'g>(
        &'g self,
        a: Traced<'g>,
        b: Traced<'g>,
        batch_a: &[Int],
        contracted_a: &[Int],
        batch_b: &[Int],
        contracted_b: &[Int],
    ) -> Traced<'g> {
        self.record(&[a, b], || {
            let split = |x: Traced, batch: &[Int], contracted: &[Int]| -> Result<_> {
                let shape = x.sizes();
                let mut used = axes_in(shape.len(), &[batch, contracted].concat())?;
                let free: Vec<_> = (0..shape.len()).filter(|axis| !used.contains(axis)).collect();
                let contracted = used.split_off(batch.len());
                let sizes = [&used, &contracted, &free]
                    .map(|axes| axes.iter().map(|&axis| shape[axis]).collect::<Vec<_>>());
                Ok((used, contracted, sizes))
            };
            let (batch_a, contracted_a, [batch, inner, free_a]) = split(a, batch_a, contracted_a)?;
            let (batch_b, contracted_b, [other_batch, other_inner, free_b]) =
                split(b, batch_b, contracted_b)?;
            ensure!(batch == other_batch, "the batch sizes {batch:?} and {other_batch:?} differ");
            ensure!(
                inner == other_inner,
                "the contracted sizes {inner:?} and {other_inner:?} differ"
            );
            let primitive = Primitive::Contract {
                batch: [batch_a, batch_b],
                contracted: [contracted_a, contracted_b],
            };
            Ok((
                primitive,
                [batch, free_a, free_b].concat(),
                numeric(promote(a.dtype(), b.dtype())),
            ))
        })
    }

    /// `x` from each chip along one axis of the mesh, stacked on a new first axis.
    pub fn collective<'g>(&'g self, x: impl Operand<'g>, mesh_axis: Int) -> Traced<'g> {
        self.view(x.traced(self), &|from| {
            let mesh_axis = meta::axis(mesh_axis, 2, "the mesh axis")? as usize;
            let chips = self.mesh()[mesh_axis] as usize;
            Ok((Primitive::Collective { mesh_axis }, [&[chips], from].concat()))
        })
    }

    /// The chip's row (axis 0) or column (axis 1) in the mesh, as an i32 of rank 0.
    pub fn mesh_position(&self, mesh_axis: Int) -> Traced<'_> {
        self.record(&[], || {
            let mesh_axis = meta::axis(mesh_axis, 2, "the mesh axis")? as usize;
            Ok((Primitive::MeshPosition { mesh_axis }, Vec::new(), DType::I32))
        })
    }

    /// Records a primitive that keeps its operand's dtype, unless it would change nothing.
    fn view<'g>(&'g self, x: Traced<'g>, infer: &ShapeRule) -> Traced<'g> {
        let from = x.sizes();
        let inferred = infer(&from);
        match &inferred {
            Ok((Primitive::Permute { order }, _)) if order.is_sorted() => x,
            Ok((Primitive::Flip { axes }, _)) if axes.iter().all(|&axis| from[axis] <= 1) => x,
            Ok((
                Primitive::Reshape
                | Primitive::Expand
                | Primitive::Slice { .. }
                | Primitive::Pad { .. },
                shape,
            )) if *shape == from => x,
            _ => self
                .record(&[x], || inferred.map(|(primitive, shape)| (primitive, shape, x.dtype()))),
        }
    }
}

type ShapeRule<'a> = dyn Fn(&[usize]) -> Result<(Primitive, Vec<usize>)> + 'a;
