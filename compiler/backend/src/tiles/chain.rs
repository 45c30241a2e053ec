//! Which TTIR ops have a tile path, and the body of a chain of them.

use super::body::{Action, Body, kernel_of, params_of};
use super::names::{Broadcast, format_of};
use crate::{Catalogue, pass_ops};
use ir::{DType, Element, Operation, Result, Value, Values, error};
use rustc_hash::FxHashMap;
use sfpu::{Format, Grid, Lane, TileOp};
use sim::Graph;

/// An op that tiles can compute.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub op: &'a Operation,
    /// None for a typecast, which is all in the formats.
    tile_op: Option<&'static TileOp>,
    /// The format that it computes in.
    format: Format,
    /// The format of its result's dtype.
    result: Format,
}

impl<'a> Link<'a> {
    /// None if the op has no kernel, or none that gives its formula's values on these dtypes.
    pub fn new(op: &'a Operation, values: &Values, catalogue: &Catalogue) -> Option<Self> {
        let tile_op = catalogue.tile_op(&op.name);
        let ([result], false) = (&op.results[..], op.operands.is_empty()) else { return None };
        if tile_op.is_none() && !op.is(pass_ops::TTIR_TYPECAST) {
            return None;
        }
        let dtype = |&value: &Value| match values[value].as_tensor()?.element {
            Element::Plain(dtype) => format_of(dtype).map(|_| dtype),
            _ => None,
        };
        let operands: Vec<_> = op.operands.iter().map(dtype).collect::<Option<_>>()?;
        let computed = match tile_op {
            Some(_) => {
                catalogue.formula(&Graph::on_mesh([1, 1]), op, values).ok()?.outputs[0].dtype()
            }
            None => operands[0],
        };
        // No step turns a number into a truth value.
        if dtype(result)?.is_bool() && !computed.is_bool() {
            return None;
        }
        // A kernel may land just below a whole number, which truncation would turn into the next.
        if tile_op.is_some() && computed.is_float() && dtype(result)?.is_int() {
            return None;
        }
        let involved = || operands.iter().chain([&computed]);
        let result = format_of(dtype(result)?)?;
        let format = if involved().any(|dtype| dtype.is_float()) {
            let is_wide = involved().any(|dtype| dtype.bits() >= 32) || result == Format::F32;
            if is_wide { Format::F32 } else { Format::Bf16 }
        } else if involved().all(|&dtype| dtype == DType::I1) {
            Format::Bf16
        } else {
            Format::I32
        };
        let format = if tile_op.is_none() { format_of(computed)? } else { format };
        let keeps_integers = format == Format::I32 || !computed.is_int();
        let has_kernels = tile_op.is_none_or(|it| has_kernels(it, format.lane(), catalogue));
        (keeps_integers && has_kernels).then_some(Self { op, tile_op, format, result })
    }

    /// Whether it needs a DST of 32 bits.
    pub fn is_wide(&self) -> bool {
        self.format.bits() == 32 || self.result.bits() == 32
    }
}

fn has_kernels(op: &TileOp, lane: Lane, catalogue: &Catalogue) -> bool {
    let has_kernel = |name| catalogue.tile_op(name).and_then(|op| kernel_of(op, lane)).is_some();
    has_kernel(op.ttir) || !op.steps.is_empty() && op.steps.iter().all(|it| has_kernel(it.ttir))
}

/// What building a chain needs to know of its function.
pub struct Context<'a> {
    pub catalogue: &'a Catalogue,
    pub values: &'a Values,
    /// The tensors that are kept in a block format.
    pub blocks: FxHashMap<Value, Format>,
}

impl Context<'_> {
    /// The body of `links`, which are in program order, and the tensors that it reads.
    pub fn body(&self, links: &[Link]) -> Result<(Body, Vec<Value>)> {
        let (mut body, mut operands) = (Body::default(), Vec::new());
        let mut steps = FxHashMap::default();
        for link in links {
            let (result, at) = (link.op.results[0], &link.op.location);
            let grid = Grid::new(&self.values.tensor(result)?.shape);
            let mut inputs = Vec::new();
            for &operand in &link.op.operands {
                let (ty, format) = (self.values.tensor(operand)?, self.stored_format(operand)?);
                let step = *steps.entry(operand).or_insert_with(|| {
                    operands.push(operand);
                    let step = body.push(Action::Operand(operands.len() - 1), &[], format, at);
                    match Broadcast::between(&Grid::new(&ty.shape), &grid) {
                        Some(kind) => body.push(Action::Broadcast(kind), &[step], format, at),
                        None => step,
                    }
                });
                inputs.push(body.cast(step, link.format, at));
            }
            let computed = self.compute(&mut body, link, inputs)?;
            body.result = body.cast(computed, self.stored_format(result)?, at);
            steps.insert(result, body.result);
        }
        Ok((body, operands))
    }

    fn stored_format(&self, value: Value) -> Result<Format> {
        let ty = self.values.tensor(value)?;
        let format = self.blocks.get(&value).copied().or(format_of(ty.dtype()));
        format.ok_or_else(|| error!("no tile holds a {ty}"))
    }

    fn compute(&self, body: &mut Body, link: &Link, mut steps: Vec<usize>) -> Result<usize> {
        let mut one = |name: &str, inputs: &[usize]| -> Result<usize> {
            let op = self.catalogue.tile_op(name);
            let found = op.and_then(|op| Some((op, kernel_of(op, link.format.lane())?)));
            let (op, kernel) = found.ok_or_else(|| error!("'{name}' has no tile kernel"))?;
            let action = Action::Compute { op, kernel, params: params_of(kernel, link.op)? };
            Ok(body.push(action, inputs, link.format, &link.op.location))
        };
        let mut call = |name: &str, inputs: &[usize]| {
            let (before, mut inputs) =
                (self.catalogue.tile_op(name).and_then(|op| op.before), inputs.to_vec());
            if let Some(before) = before.filter(|_| link.format == Format::F32) {
                inputs[0] = one(before, &inputs[..1])?;
            }
            one(name, &inputs)
        };
        let Some(op) = link.tile_op else { return Ok(steps[0]) };
        if kernel_of(op, link.format.lane()).is_some() {
            return call(op.ttir, &steps);
        }
        for part in op.steps {
            let inputs: Vec<_> = part.inputs.iter().map(|&input| steps[input]).collect();
            steps.push(call(part.ttir, &inputs)?);
        }
        Ok(steps[steps.len() - 1])
    }
}
