//! The region of a `d2m.generic`: what one tile of the result is made from.

use super::kernel::CONSTANT;
use super::names::{Broadcast, WALK, read_tile_type, tile_type};
use super::walk::Walk;
use crate::Catalogue;
use ir::{Attribute, DType, Location, Number, Operation, Region, Result, Type, Values};
use ir::{bail, ensure, error};
use rustc_hash::FxHashMap;
use sfpu::{Format, Kernel, Lane, Param, Pattern, TileOp};

pub const YIELD: &str = "d2m.yield";
pub const BROADCAST: &str = "d2m.tile_bcast";
pub const FILL: &str = "d2m.tile_fill";
/// The attribute that a seeded kernel's streams start from.
const SEED: &str = "seed";
pub const TYPECAST: &str = "d2m.tile_typecast";

/// Steps refer to earlier ones by position.
#[derive(Default)]
pub struct Body {
    pub steps: Vec<Step>,
    pub result: usize,
}

pub struct Step {
    pub action: Action,
    pub inputs: Vec<usize>,
    pub format: Format,
    pub location: Location,
}

pub enum Action {
    /// The tile of the operand at this position.
    Operand(usize),
    Broadcast(Broadcast),
    Typecast,
    Fill(f32),
    Compute(Compute),
}

pub struct Compute {
    pub d2m: &'static str,
    pub fpu: Option<&'static str>,
    pub kernel: &'static Kernel,
    pub params: Vec<u32>,
    pub seed: Option<u32>,
}

impl Compute {
    /// With the attributes of `source`, which is in TTIR or in D2M.
    pub fn new(
        (d2m, kernel): (&'static str, &'static Kernel),
        fpu: Option<&'static str>,
        source: &Operation,
    ) -> Result<Self> {
        let number = |name| source.attribute(name).map(Attribute::as_number);
        let params = kernel.params.iter().map(|param| {
            match (number(param.name), param.share_of.and_then(number), param.default) {
                (Some(Some(number)), ..) => Ok(dtype_of(param.lane).encode(number) as u32),
                (None, Some(Some(share)), _) => Ok(Param::share(share.to_f64())),
                (None, None, Some(default)) => Ok(default),
                _ => bail!("requires a number in attribute '{}'", param.name),
            }
        });
        let seed = number(SEED).flatten().map_or(0, |it| DType::Ui32.encode(it) as u32);
        let seed = (kernel.pattern == Pattern::Seeded).then_some(seed);
        Ok(Self { d2m, fpu, kernel, params: params.collect::<Result<_>>()?, seed })
    }
}

/// The attributes of a kernel's op in D2M.
pub fn attribute_names(kernel: &Kernel) -> impl Iterator<Item = &'static str> {
    let seed = (kernel.pattern == Pattern::Seeded).then_some(SEED);
    kernel.params.iter().map(|param| param.name).chain(seed)
}

/// The op's kernel for a lane, if the compute API has a function for it.
pub fn kernel_of(op: &TileOp, lane: Lane) -> Option<&'static Kernel> {
    let kernel = if lane == Lane::Float { op.float } else { op.int };
    kernel.filter(|kernel| kernel.pattern != Pattern::Composed)
}

pub fn dtype_of(lane: Lane) -> DType {
    if lane == Lane::Float { DType::F32 } else { DType::I32 }
}

impl Body {
    pub fn push(
        &mut self,
        action: Action,
        inputs: &[usize],
        format: Format,
        at: &Location,
    ) -> usize {
        self.steps.push(Step { action, inputs: inputs.to_vec(), format, location: at.clone() });
        self.steps.len() - 1
    }

    pub fn cast(&mut self, step: usize, format: Format, at: &Location) -> usize {
        match self.steps[step].format == format {
            true => step,
            false => self.push(Action::Typecast, &[step], format, at),
        }
    }

    pub fn operand_formats(&self) -> impl Iterator<Item = Format> {
        let operands = self.steps.iter().filter(|step| matches!(step.action, Action::Operand(_)));
        operands.map(|step| step.format)
    }

    /// The kernel that is not elementwise, if there is one.
    pub fn loner(&self) -> Option<&Compute> {
        self.steps.iter().find_map(|step| match &step.action {
            Action::Compute(it) if it.kernel.pattern != Pattern::Elementwise => Some(it),
            _ => None,
        })
    }

    pub fn walk(&self) -> Walk {
        self.loner().map_or(Walk::Rows, |it| Walk::needed_by(it.kernel.pattern))
    }

    pub fn to_region(&self, values: &mut Values) -> Region {
        let tiles: Vec<_> = self.steps.iter().map(|it| values.add(tile_type(it.format))).collect();
        let mut region = Region::default();
        for (step, &tile) in self.steps.iter().zip(&tiles) {
            let operands = step.inputs.iter().map(|&input| tiles[input]).collect();
            let mut op = Operation::new(TYPECAST, operands, vec![tile]);
            match &step.action {
                Action::Operand(_) => {
                    region.arguments.push(tile);
                    continue;
                }
                Action::Typecast => {}
                Action::Broadcast(kind) => {
                    op.name = BROADCAST.into();
                    op.properties.set("bcast_type", kind.attribute(Broadcast::D2M));
                }
                Action::Fill(number) => {
                    let dtype = if step.format == Format::F32 { DType::F32 } else { DType::Bf16 };
                    let value = values.add(Type::Scalar(dtype));
                    let mut constant = Operation::new(CONSTANT, Vec::new(), vec![value]);
                    let bits = dtype.encode(Number::Float((*number).into()));
                    constant.properties.set("value", Attribute::Scalar { bits, dtype });
                    region.operations.push(constant);
                    (op.name, op.operands) = (FILL.into(), vec![value]);
                }
                Action::Compute(Compute { d2m, kernel, params, seed, .. }) => {
                    op.name = (*d2m).into();
                    let dtypes =
                        kernel.params.iter().map(|it| dtype_of(it.lane)).chain([DType::Ui32]);
                    let words = params.iter().chain(seed).zip(dtypes);
                    for (name, (&bits, dtype)) in attribute_names(kernel).zip(words) {
                        op.properties.set(name, Attribute::Scalar { bits: bits.into(), dtype });
                    }
                }
            }
            region.operations.push(Operation { location: step.location.clone(), ..op });
        }
        region.operations.push(Operation::new(YIELD, vec![tiles[self.result]], Vec::new()));
        region
    }

    /// Reads and checks the region of `generic`.
    pub fn of(generic: &Operation, values: &Values, catalogue: &Catalogue) -> Result<Self> {
        let fail = |message: &str| generic.blame(error!("{message}"));
        let ([region], [_]) = (&generic.regions[..], &generic.results[..]) else {
            return Err(fail("requires one region and one result"));
        };
        if region.arguments.is_empty() || region.arguments.len() != generic.operands.len() {
            return Err(fail("requires at least one operand, and a block argument for each"));
        }
        let (mut body, mut steps) = (Self::default(), FxHashMap::default());
        for (position, &argument) in region.arguments.iter().enumerate() {
            let format = read_tile_type(&values[argument]).map_err(|it| generic.blame(it))?;
            let step = body.push(Action::Operand(position), &[], format, &generic.location);
            steps.insert(argument, step);
        }
        let mut numbers = FxHashMap::default();
        for (index, op) in region.operations.iter().enumerate() {
            match (&*op.name, &op.operands[..], &op.results[..]) {
                (CONSTANT, [], &[result]) => {
                    numbers.insert(result, op.attribute("value").and_then(Attribute::as_number));
                    continue;
                }
                (FILL, [number], &[result]) => {
                    let format = read_tile_type(&values[result]).map_err(|it| op.blame(it))?;
                    let number =
                        numbers.get(number).copied().flatten().map(|it| it.to_f64() as f32);
                    let number = number.filter(|it| it.is_finite() && format.lane() == Lane::Float);
                    let number =
                        number.ok_or_else(|| op.blame(error!("takes a finite float constant")))?;
                    steps
                        .insert(result, body.push(Action::Fill(number), &[], format, &op.location));
                    continue;
                }
                _ => {}
            }
            let inputs = op.operands.iter().map(|operand| steps.get(operand).copied());
            let inputs: Option<Vec<_>> = inputs.collect();
            let inputs = inputs.ok_or_else(|| op.blame(error!("uses a value that is no tile")))?;
            if op.is(YIELD) && inputs.len() == 1 && index + 1 == region.operations.len() {
                let body = Self { result: inputs[0], ..body };
                body.check_walk(generic).map_err(|error| generic.blame(error))?;
                return Ok(body);
            }
            let step = body.read_step(op, &inputs, values, catalogue).map_err(|it| op.blame(it))?;
            steps.insert(op.results[0], step);
        }
        Err(fail("must end with a d2m.yield of one tile"))
    }

    fn check_walk(&self, generic: &Operation) -> Result<()> {
        if let Some(Compute { d2m, kernel, .. }) = self.loner() {
            let is_alone = self.steps.len() == kernel.inputs + 1 && self.result == kernel.inputs;
            ensure!(is_alone, "may have no other op beside '{d2m}', which is not elementwise");
        }
        let needed = self.walk();
        ensure!(Walk::of(generic)? == needed, "needs {WALK} = \"{}\"", needed.name());
        Ok(())
    }

    fn read_step(
        &mut self,
        op: &Operation,
        inputs: &[usize],
        values: &Values,
        catalogue: &Catalogue,
    ) -> Result<usize> {
        let [result] = op.results[..] else { bail!("must give one tile") };
        let format = read_tile_type(&values[result])?;
        let (action, count) = match &*op.name {
            TYPECAST => (Action::Typecast, 1),
            BROADCAST => {
                let is_operand = |&it: &usize| matches!(self.steps[it].action, Action::Operand(_));
                ensure!(inputs.iter().all(is_operand), "can only broadcast a block argument");
                (Action::Broadcast(Broadcast::read(op.attribute("bcast_type"), Broadcast::D2M)?), 1)
            }
            name => {
                let found = catalogue.tiles.iter().find_map(|op| {
                    let function =
                        op.functions().find(|it| it.0 == name && it.1.lane == format.lane())?;
                    Some((function, op.fpu.filter(|_| op.d2m == name)))
                });
                let Some((function, fpu)) = found else {
                    bail!("is unknown: no spec defines it on a {}", values[result]);
                };
                (Action::Compute(Compute::new(function, fpu, op)?), function.1.inputs)
            }
        };
        ensure!(inputs.len() == count, "expects {count} operands, but has {}", inputs.len());
        let is_uniform = inputs.iter().all(|&input| self.steps[input].format == format);
        ensure!(is_uniform || op.is(TYPECAST), "needs operands of its result's type");
        Ok(self.push(action, inputs, format, &op.location))
    }
}
