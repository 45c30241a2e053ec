//! The golden with other rounding: each op that rounds has its operands and its results moved at
//! random, within its precision. What stays put in such a run must be exact.

use super::Precision;
use crate::run::{MeshTensor, evaluate};
use crate::verify::Formula;
use crate::{Catalogue, Program};
use ir::{DType, Operation, Result, TensorType, Value};
use rustc_hash::FxHashMap;
use sim::{Graph, Primitive, Tensor, Traced};

/// Moving a model's weights as well would take long, and show nothing more.
const MAX_MOVED_OPERAND: usize = 1 << 20;

/// What a value has been through.
#[derive(Clone, Copy, Default)]
pub(super) struct History {
    /// The coarsest of the ops that rounded it. All zeros for an exact value.
    pub precision: Precision,
    pub is_random: bool,
    /// Whether it was held in bf16, in which the device has no NaN and no subnormals.
    pub was_bf16: bool,
    /// Whether it was read from bits, of which the device cannot make a subnormal.
    pub was_bits: bool,
}

#[derive(Clone)]
pub(super) struct Sample {
    pub tensor: MeshTensor,
    pub history: History,
}

pub(super) struct Rounding<'a> {
    /// With no calls.
    pub program: &'a Program,
    pub catalogue: &'a Catalogue,
    /// Whether the precision that specs state counts, beside that of the declared types.
    pub is_on_device: bool,
    pub seed: u64,
}

impl History {
    fn with(self, other: Self) -> Self {
        Self {
            precision: self.precision.or_coarser(other.precision),
            is_random: self.is_random || other.is_random,
            was_bf16: self.was_bf16 || other.was_bf16,
            was_bits: self.was_bits || other.was_bits,
        }
    }
}

impl Rounding<'_> {
    /// The program's results, in another way with each call.
    pub fn sample(&mut self, inputs: &[MeshTensor]) -> Result<Vec<Sample>> {
        let (program, function) = (self.program, self.program.function());
        let uses = function.children().enumerate();
        let last_uses: FxHashMap<Value, usize> =
            uses.flat_map(|(at, op)| op.operands.iter().map(move |&value| (value, at))).collect();
        let mut live = FxHashMap::default();
        for (&argument, input) in function.arguments().iter().zip(inputs) {
            let ty = program.values().tensor(argument)?;
            let history = History { was_bf16: ty.dtype() == DType::Bf16, ..History::default() };
            live.insert(
                argument,
                Sample { tensor: input.stored_as(ty, sfpu::Packer::Host)?, history },
            );
        }
        for (at, op) in program.operations().iter().enumerate() {
            if self.catalogue.def(&op.name).is_some_and(|def| def.values.is_ok()) {
                self.op(op, &mut live).map_err(|error| op.blame(error))?;
            }
            let dead = op.operands.iter().chain(&op.results);
            for value in dead.filter(|value| last_uses.get(value).is_none_or(|&last| last <= at)) {
                live.remove(value);
            }
        }
        Ok(function.returned().iter().map(|value| live[value].clone()).collect())
    }

    fn op(&mut self, op: &Operation, live: &mut FxHashMap<Value, Sample>) -> Result<()> {
        let (values, mesh) = (self.program.values(), self.program.mesh());
        let g = Graph::on_mesh(mesh);
        let formula = self.catalogue.formula(&g, op, values)?;
        let operands = op.operands[..formula.state.operands.len()].iter().map(|value| &live[value]);
        let inputs: Vec<_> = operands.clone().map(|it| it.tensor.clone()).collect();
        let mut history = operands.fold(History::default(), |all, it| all.with(it.history));

        let dtypes = formula.targets.iter().map(|&value| Ok(values.tensor(value)?.dtype()));
        let dtypes = dtypes.collect::<Result<Vec<_>>>()?;
        let uses = g.use_counts(&formula.output_ids());
        let used: Vec<_> = (0..uses.len()).filter(|&id| uses[id] > 0).map(|id| g.get(id)).collect();
        history.is_random |=
            used.iter().any(|it| matches!(it.node().primitive, Primitive::Random { .. }));
        history.was_bf16 |= dtypes.contains(&DType::Bf16);
        history.was_bits |= used.iter().any(|it| matches!(it.node().primitive, Primitive::Bitcast));
        let is_packed = |&it: &Value| values.tensor(it).is_ok_and(|ty| ty.block_float().is_some());
        let computes =
            used.iter().any(|it| it.node().rounds()) || formula.targets.iter().any(is_packed);

        let given = used.iter().take_while(|it| it.id() < inputs.len()).map(|it| it.dtype());
        let stated = if self.is_on_device { formula.def.precision } else { &[] };
        let precision = Precision::of_op(stated, given.chain(dtypes.iter().copied()));

        let plain = || evaluate(&g, &formula, values, mesh, &inputs);
        let mut outputs = if computes {
            let moved = self.with_moved_operands(&inputs, precision)?;
            within_domain(evaluate(&g, &formula, values, mesh, &moved)?, plain)?
        } else {
            plain()?
        };
        if computes || casts_round(&g, &formula, &used, &dtypes, &inputs)? {
            history.precision = history.precision.or_coarser(precision);
            outputs = outputs.iter().map(|it| self.moved(it, precision)).collect::<Result<_>>()?;
        }
        let samples = outputs.into_iter().map(|tensor| Sample { tensor, history });
        live.extend(formula.targets.iter().copied().zip(samples));
        Ok(())
    }

    fn with_moved_operands(
        &mut self,
        inputs: &[MeshTensor],
        precision: Precision,
    ) -> Result<Vec<MeshTensor>> {
        let floats = inputs.iter().map(|it| it.on_chip(0)).filter(|it| it.dtype().is_float());
        let most = floats.map(Tensor::volume).min().unwrap_or(0).max(MAX_MOVED_OPERAND);
        let relative = Precision { absolute: 0.0, ..precision };
        let each = inputs.iter().map(|input| match input.on_chip(0).volume() <= most {
            true => self.moved(input, relative),
            false => Ok(input.clone()),
        });
        each.collect()
    }

    fn moved(&mut self, tensor: &MeshTensor, precision: Precision) -> Result<MeshTensor> {
        let first = tensor.on_chip(0);
        if !first.dtype().is_float() {
            return Ok(tensor.clone());
        }
        let g = Graph::default();
        let x = g.input(&type_of(first));
        let mut noise = |size: f64| {
            self.seed += 1;
            (g.random(&x.shape(), (self.seed % (1 << 31)).into()) - 0.5) * (2.0 * size)
        };
        let mut moved = x * (noise(precision.relative) + 1.0);
        if precision.absolute > 0.0 {
            moved = moved + noise(precision.absolute);
        }
        on_each_chip(&g, g.cast(moved, first.dtype()), &[tensor])
    }
}

fn type_of(tensor: &Tensor) -> TensorType {
    TensorType::new(tensor.shape().to_vec(), tensor.dtype())
}

fn on_each_chip(g: &Graph, output: Traced, inputs: &[&MeshTensor]) -> Result<MeshTensor> {
    g.checked(Ok(()))?;
    let chips = 0..inputs.iter().map(|it| it.shards().len()).fold(1, usize::max);
    let by_chip: Vec<_> =
        chips.map(|chip| inputs.iter().map(|it| it.on_chip(chip).clone()).collect()).collect();
    Ok(MeshTensor::per_chip(sim::evaluate(g, &by_chip, &[output.id()])?.concat()))
}

/// Moving an operand may take it out of the op's domain, as it does the 2 of `pow(-1.0, 2.0)`.
/// Such an element is taken from the `plain` outputs, since a NaN would spread to all that follows.
fn within_domain(
    outputs: Vec<MeshTensor>,
    plain: impl FnOnce() -> Result<Vec<MeshTensor>>,
) -> Result<Vec<MeshTensor>> {
    let mut shards = outputs.iter().flat_map(MeshTensor::shards);
    if shards.all(|it| sim::Summary::of(it).not_finite == 0) {
        return Ok(outputs);
    }
    let mended = outputs.iter().zip(plain()?).map(|(moved, plain)| {
        let (g, ty) = (Graph::default(), type_of(moved.on_chip(0)));
        let (x, y) = (g.input(&ty), g.input(&ty));
        on_each_chip(&g, g.cast(g.select(g.ne(x, x), y, x), ty.dtype()), &[moved, &plain])
    });
    mended.collect()
}

/// Whether a conversion to a float, inside the formula or to a declared dtype, changes a value.
fn casts_round<'g>(
    g: &'g Graph,
    formula: &Formula<'g>,
    used: &[Traced<'g>],
    dtypes: &[DType],
    inputs: &[MeshTensor],
) -> Result<bool> {
    let casts = used.iter().filter(|it| it.node().primitive == Primitive::Cast);
    let inner = casts.map(|it| (g.get(it.node().operands[0]), it.dtype()));
    let last = formula.outputs.iter().copied().zip(dtypes.iter().copied());
    let narrows = |&(x, to): &(Traced, DType)| to.is_float() && !sim::casts::holds(to, x.dtype());
    for (x, to) in inner.chain(last).filter(narrows).collect::<Vec<_>>() {
        let chips = (0..g.mesh().iter().product::<i128>() as usize)
            .map(|chip| inputs.iter().map(|it| it.on_chip(chip).clone()).collect());
        for given in sim::evaluate(g, &chips.collect::<Vec<_>>(), &[x.id()])?.concat() {
            if !sim::Differences::between(&given.cast(to)?, &given).is_empty() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
