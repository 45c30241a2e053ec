//! Which TTIR ops have a tile path, and the body of a chain of them.

use super::body::{Action, Body, Compute, kernel_of};
use super::names::{Broadcast, format_of};
use crate::{Catalogue, pass_ops};
use ir::{DType, Element, Operation, Result, Value, Values, error};
use rustc_hash::FxHashMap;
use sfpu::{Format, Grid, Kernel, Lane, Pattern, Step, TileOp};
use sim::{Graph, Primitive, Traced};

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
    /// Whether it may share a kernel with other ops.
    pub is_elementwise: bool,
}

impl<'a> Link<'a> {
    /// None if the op has no kernel, or none that gives its formula's values on these dtypes.
    pub fn new(op: &'a Operation, context: &Context) -> Option<Self> {
        let &Context { catalogue, values, .. } = context;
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
        let g = Graph::on_mesh([1, 1]);
        let output = match tile_op {
            Some(_) => Some(catalogue.formula(&g, op, values).ok()?.outputs[0]),
            None => None,
        };
        let computed = output.map_or(operands[0], Traced::dtype);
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
            // Such steps are a numerical method, which rounding each of them to bf16 would spoil.
            let is_method =
                tile_op.is_some_and(|it| it.steps.iter().any(|it| !matches!(it, Step::Op(..))));
            let is_wide =
                involved().any(|dtype| dtype.bits() >= 32) || result == Format::F32 || is_method;
            if is_wide { Format::F32 } else { Format::Bf16 }
        } else if involved().all(|&dtype| dtype == DType::I1) {
            Format::Bf16
        } else {
            Format::I32
        };
        let format = if tile_op.is_none() { format_of(computed)? } else { format };
        let keeps_integers = format == Format::I32 || !computed.is_int();
        let has_kernels = tile_op.is_none_or(|it| has_kernels(it, format.lane(), catalogue));
        let kernel = tile_op.and_then(|it| kernel_of(it, format.lane()));
        let loner = kernel.filter(|it| it.pattern != Pattern::Elementwise).zip(output);
        let fits =
            loner.is_none_or(|(kernel, output)| context.runs_alone(op, kernel, output, format));
        let link = Self { op, tile_op, format, result, is_elementwise: loner.is_none() };
        (keeps_integers && has_kernels && fits).then_some(link)
    }

    /// Whether it needs a DST of 32 bits.
    pub fn is_wide(&self) -> bool {
        self.format.bits() == 32 || self.result.bits() == 32
    }
}

fn has_kernels(op: &TileOp, lane: Lane, catalogue: &Catalogue) -> bool {
    let has_kernel = |name| catalogue.tile_op(name).and_then(|op| kernel_of(op, lane)).is_some();
    let is_possible = |step: &Step| match step {
        Step::Op(name, _) => has_kernel(name),
        Step::Part(..) | Step::Fill(_) => lane == Lane::Float,
    };
    has_kernel(op.ttir) || !op.steps.is_empty() && op.steps.iter().all(is_possible)
}

/// What building a chain needs to know of its function.
pub struct Context<'a> {
    pub catalogue: &'a Catalogue,
    pub values: &'a Values,
    /// The tensors that are kept in a block format.
    pub blocks: FxHashMap<Value, Format>,
    pub is_one_chip: bool,
}

impl Context<'_> {
    /// Whether a kernel that is not elementwise gives `output`, with no change of format around it.
    fn runs_alone(
        &self,
        op: &Operation,
        kernel: &'static Kernel,
        output: Traced,
        format: Format,
    ) -> bool {
        let ([operand], [result]) = (&op.operands[..], &op.results[..]) else { return false };
        let has_format = |&it: &Value| self.stored_format(it).is_ok_and(|it| it == format);
        let (node, rank) = (output.node(), output.node().shape.len());
        // The op's only operand is the first node of its formula.
        let is_direct = node.operands == [0];
        let is_pattern = match (kernel.pattern, &node.primitive) {
            (Pattern::Running, Primitive::Scan { axis, .. }) => is_direct && axis + 2 == rank,
            (Pattern::Transposed, Primitive::Permute { order }) if rank >= 2 => {
                is_direct && order.iter().copied().eq((0..rank - 2).chain([rank - 1, rank - 2]))
            }
            // Each chip would draw the same numbers.
            (Pattern::Seeded, _) => {
                self.is_one_chip
                    && self.values.tensor(*operand).is_ok_and(|it| it.shape == node.shape)
            }
            _ => false,
        };
        is_pattern
            && has_format(operand)
            && has_format(result)
            && Compute::new(("", kernel), None, op).is_ok()
    }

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
                    match Broadcast::between(&Grid::new(&ty.shape), &grid)
                        .filter(|_| link.is_elementwise)
                    {
                        Some(kind) => body.push(Action::Broadcast(kind), &[step], format, at),
                        None => step,
                    }
                });
                inputs.push(body.cast(step, link.format, at));
            }
            let computed = self.compute(&mut body, link, &inputs)?;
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

    fn compute(&self, body: &mut Body, link: &Link, operands: &[usize]) -> Result<usize> {
        match link.tile_op {
            None => Ok(operands[0]),
            Some(op) if kernel_of(op, link.format.lane()).is_some() => {
                self.call(body, link, op.ttir, operands.to_vec())
            }
            Some(op) => self.steps(body, link, op, operands),
        }
    }

    fn steps(
        &self,
        body: &mut Body,
        link: &Link,
        op: &TileOp,
        operands: &[usize],
    ) -> Result<usize> {
        let (mut made, at) = (operands.to_vec(), &link.op.location);
        for step in op.steps {
            let all = |inputs: &[usize]| Vec::from_iter(inputs.iter().map(|&it| made[it]));
            made.push(match step {
                Step::Op(name, inputs) => self.call(body, link, name, all(inputs))?,
                Step::Part(part, inputs) => {
                    let action = Action::Compute(Compute::new(op.parts[*part], None, link.op)?);
                    body.push(action, &all(inputs), link.format, at)
                }
                Step::Fill(number) => body.push(Action::Fill(*number), &[], link.format, at),
            });
        }
        Ok(made[made.len() - 1])
    }

    fn call(
        &self,
        body: &mut Body,
        link: &Link,
        name: &str,
        mut inputs: Vec<usize>,
    ) -> Result<usize> {
        let mut one = |name: &str, inputs: &[usize]| -> Result<usize> {
            let op = self.catalogue.tile_op(name);
            let found = op.and_then(|op| Some((op, kernel_of(op, link.format.lane())?)));
            let (op, kernel) = found.ok_or_else(|| error!("'{name}' has no tile kernel"))?;
            let action = Action::Compute(Compute::new((op.d2m, kernel), op.fpu, link.op)?);
            Ok(body.push(action, inputs, link.format, &link.op.location))
        };
        let before = self.catalogue.tile_op(name).and_then(|op| op.before);
        if let Some(before) = before.filter(|_| link.format == Format::F32) {
            inputs[0] = one(before, &inputs[..1])?;
        }
        one(name, &inputs)
    }
}
