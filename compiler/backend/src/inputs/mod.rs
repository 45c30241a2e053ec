//! Made-up inputs that are valid for a function: indices in range, positive where a root is
//! taken, and weights small enough that a deep model stays finite.

mod demand;
mod interval;

use crate::run::MeshTensor;
use crate::{Catalogue, Program};
use demand::Demand;
use interval::Interval;
use ir::{Attribute, Attributes, DType, Elements, Module, Operation, Result, TensorType, Value};
use ir::{bail, ensure};
use rustc_hash::FxHashMap;
use sim::{Graph, Node, NodeId, Primitive, Tensor};

const RANGE: &str = "opsmith.range";
pub(crate) const VALUES: &str = "opsmith.values";
/// A larger argument has the same values on every chip, so that a mesh fits in memory.
const MAX_DISTINCT_BYTES: usize = 16 << 20;

/// Values from the first number up to, but not including, the second.
pub type Range = (f64, f64);

/// The range to draw each argument of `function` from, uniformly.
///
/// `opsmith.range` or `opsmith.values` on the argument settles it. The rest follows from what the
/// function's formulas do with the argument.
pub fn input_ranges(
    module: &Module,
    function: &Operation,
    catalogue: &Catalogue,
) -> Result<Vec<Range>> {
    argument_ranges(&Program::new(module, function)?, catalogue)
}

pub(crate) fn argument_ranges(program: &Program, catalogue: &Catalogue) -> Result<Vec<Range>> {
    Ok(Flow::of(&program.inlined()?, catalogue)?.argument_ranges())
}

/// Inputs that depend on nothing but the program and `seed`.
pub fn seeded_inputs(
    program: &Program,
    catalogue: &Catalogue,
    seed: u64,
) -> Result<Vec<MeshTensor>> {
    let ranges = argument_ranges(program, catalogue)?;
    let input = |(index, (ty, range)): (usize, (&std::sync::Arc<TensorType>, Range))| {
        if let Some(values) = given_values(program.function(), index, ty)? {
            return Ok(Tensor::from_elements(values)?.cast(ty.dtype())?.into());
        }
        let is_large = ty.volume() * ty.dtype().bytes() > MAX_DISTINCT_BYTES;
        let chips = 0..if is_large { 1 } else { program.chips() as u64 };
        let stream = |chip: u64| seed.rotate_left(40) ^ chip << 24 ^ index as u64;
        let shards = chips.map(|chip| sim::seeded(&ty.shape, ty.dtype(), range, stream(chip)));
        shards.collect::<Result<_>>().map(MeshTensor::per_chip)
    };
    let inputs = program.argument_types()?.into_iter().zip(ranges).enumerate().map(input);
    inputs.collect::<Result<_>>().map_err(|error| program.function().blame(error))
}

/// The range of each argument, and of each other value that can hold just one number.
pub(crate) fn value_ranges(
    program: &Program,
    catalogue: &Catalogue,
) -> Result<Vec<(Value, Range)>> {
    let flow = Flow::of(program, catalogue)?;
    let intervals = interval::forward(&flow);
    let constants = flow.node_of.iter().filter_map(|(&value, &id)| {
        let only = intervals[id].only().filter(|only| only.is_finite())?;
        Some((value, (only, only + f64::from(!flow.nodes[id].dtype.is_float()))))
    });
    let arguments = program.function().arguments().iter().copied().zip(flow.argument_ranges());
    Ok(constants.chain(arguments).collect())
}

pub(crate) fn range_attributes((low, high): Range) -> Attributes {
    let mut attributes = Attributes::default();
    let bits = [low.to_bits(), high.to_bits()].into();
    attributes.set(RANGE, Attribute::DenseArray { bits, dtype: DType::F64 });
    attributes
}

fn given_values<'a>(
    function: &'a Operation,
    index: usize,
    ty: &TensorType,
) -> Result<Option<&'a Elements>> {
    match function.argument_attributes(index).and_then(|attributes| attributes.get(VALUES)) {
        None => Ok(None),
        Some(Attribute::Elements(values)) if values.shape() == ty.shape => Ok(Some(values)),
        Some(_) => {
            bail!(
                "needs a dense constant of shape {:?} in '{VALUES}' of argument {index}",
                ty.shape
            )
        }
    }
}

fn given_range(function: &Operation, index: usize, ty: &TensorType) -> Result<Option<Range>> {
    let step = f64::from(!ty.dtype().is_float());
    if let Some(values) = given_values(function, index, ty)? {
        let finite = values.stored().map(|value| value.to_f64()).filter(|value| value.is_finite());
        let Interval { low, high } = Interval::around(finite).unwrap_or(Interval::point(0.0));
        return Ok(Some((low, high + step)));
    }
    let given = function.argument_attributes(index).and_then(|attributes| attributes.get(RANGE));
    let Some(given) = given else { return Ok(None) };
    let Some([low, high]) = given.as_numbers().and_then(|ends| <[_; 2]>::try_from(ends).ok())
    else {
        bail!("needs two numbers in '{RANGE}' of argument {index}, as in array<f64: 0.0, 1.0>");
    };
    let (low, high) = (low.to_f64(), high.to_f64());
    ensure!(
        low + step <= high && (high - low).is_finite(),
        "has an empty or endless '{RANGE}' on argument {index}: {low} to {high}"
    );
    Ok(Some((low, high)))
}

/// The primitives of a whole function in one list. Its arguments come first.
struct Flow {
    nodes: Vec<Node>,
    node_of: FxHashMap<Value, NodeId>,
    /// For each argument, the range that its attributes give.
    given: Vec<Option<Range>>,
}

impl Flow {
    fn of(program: &Program, catalogue: &Catalogue) -> Result<Self> {
        let (function, values) = (program.function(), program.values());
        let mut flow = Self { nodes: Vec::new(), node_of: FxHashMap::default(), given: Vec::new() };
        for (index, ty) in program.argument_types()?.into_iter().enumerate() {
            flow.given.push(given_range(function, index, ty).map_err(|e| function.blame(e))?);
            flow.source(function.arguments()[index], ty);
        }
        for op in program.operations().iter().filter(|op| catalogue.def(&op.name).is_some()) {
            let g = Graph::on_mesh(program.mesh());
            let formula = catalogue.formula(&g, op, values).map_err(|error| op.blame(error))?;
            let uses = g.use_counts(&formula.output_ids());
            let mut ids = vec![0; uses.len()];
            for (id, node) in g.nodes().iter().enumerate().filter(|&(id, _)| uses[id] > 0) {
                ids[id] = match node.primitive {
                    Primitive::Input => {
                        flow.source(op.operands[id], values.tensor(op.operands[id])?)
                    }
                    Primitive::Output { .. } => ids[node.operands[0]],
                    _ => {
                        let operands = node.operands.iter().map(|&id| ids[id]).collect();
                        flow.nodes.push(Node { operands, ..node.clone() });
                        flow.nodes.len() - 1
                    }
                };
            }
            let outputs = formula.outputs.iter().map(|output| ids[output.id()]);
            flow.node_of.extend(formula.targets.iter().copied().zip(outputs));
        }
        Ok(flow)
    }

    /// The node of `value`: an input, unless a formula gave it.
    fn source(&mut self, value: Value, ty: &TensorType) -> NodeId {
        *self.node_of.entry(value).or_insert_with(|| {
            let (shape, dtype) = (ty.shape.clone(), ty.dtype());
            self.nodes.push(Node { primitive: Primitive::Input, operands: vec![], shape, dtype });
            self.nodes.len() - 1
        })
    }

    fn argument_ranges(&self) -> Vec<Range> {
        let demands = demand::backward(self, &interval::forward(self));
        let range = |(id, given): (usize, &Option<Range>)| {
            given.unwrap_or_else(|| choose(demands[id], self.nodes[id].dtype))
        };
        self.given.iter().enumerate().map(range).collect()
    }
}

fn choose(Demand { allowed: Interval { low, high }, fan_in }: Demand, dtype: DType) -> Range {
    if dtype.is_bool() {
        return (low.ceil().clamp(0.0, 1.0), 2.0);
    }
    if dtype.is_int() {
        let (least, most) = dtype.int_range();
        let low = if high < 0.0 { low.max(high - 9.0) } else { low.max(0.0) }.ceil();
        let high = if high.is_finite() { high.floor() } else { low + 9.0 };
        let low = low.clamp(least as f64, most as f64);
        return (low, high.clamp(low, most as f64) + 1.0);
    }
    if low.is_finite() && high.is_finite() {
        // A narrow float rounds up, which must not take a value past its bound.
        let margin = (high - low) / 64.0;
        return (low + margin, high - margin);
    }
    // Weights of this size keep the variance of what they are multiplied with.
    let size = if fan_in > 3 { (3.0 / fan_in as f64).sqrt() } else { 1.0 };
    if low >= -1.0 {
        (low + 0.5, low + 1.5)
    } else if high <= 1.0 {
        (high - 1.5, high - 0.5)
    } else {
        (-size, size)
    }
}
