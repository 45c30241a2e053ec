//! The region of a `d2m.generic`: what one tile of the result is made from.

use super::names::{Broadcast, read_tile_type, tile_type};
use crate::Catalogue;
use ir::{Attribute, DType, Location, Operation, Region, Result, Values, bail, ensure, error};
use rustc_hash::FxHashMap;
use sfpu::{Format, Kernel, Lane, Pattern, TileOp};

pub const YIELD: &str = "d2m.yield";
pub const BROADCAST: &str = "d2m.tile_bcast";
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
    Compute {
        op: &'static TileOp,
        kernel: &'static Kernel,
        params: Vec<u32>,
    },
}

/// The op's kernel for a lane, if a chain can hold it.
pub fn kernel_of(op: &TileOp, lane: Lane) -> Option<&'static Kernel> {
    let kernel = if lane == Lane::Float { op.float } else { op.int };
    kernel.filter(|kernel| kernel.pattern == Pattern::Elementwise)
}

/// The bit patterns of the attributes of `op` that `kernel` takes.
pub fn params_of(kernel: &Kernel, op: &Operation) -> Result<Vec<u32>> {
    let bits = kernel.params.iter().map(|param| {
        match (op.attribute(param.name).map(Attribute::as_number), param.default) {
            (Some(Some(number)), _) => Ok(dtype_of(param.lane).encode(number) as u32),
            (None, Some(default)) => Ok(default),
            _ => bail!("requires a number in attribute '{}'", param.name),
        }
    });
    bits.collect()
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
                Action::Compute { op: tile_op, kernel, params } => {
                    op.name = tile_op.d2m.into();
                    for (param, &bits) in kernel.params.iter().zip(params) {
                        let (bits, dtype) = (bits.into(), dtype_of(param.lane));
                        op.properties.set(param.name, Attribute::Scalar { bits, dtype });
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
        for (index, op) in region.operations.iter().enumerate() {
            let inputs = op.operands.iter().map(|operand| steps.get(operand).copied());
            let inputs: Option<Vec<_>> = inputs.collect();
            let inputs = inputs.ok_or_else(|| op.blame(error!("uses a value that is no tile")))?;
            if op.is(YIELD) && inputs.len() == 1 && index + 1 == region.operations.len() {
                return Ok(Self { result: inputs[0], ..body });
            }
            let step = body.read_step(op, &inputs, values, catalogue).map_err(|it| op.blame(it))?;
            steps.insert(op.results[0], step);
        }
        Err(fail("must end with a d2m.yield of one tile"))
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
                let mut named = catalogue.tiles.iter().filter(|tile_op| tile_op.d2m == name);
                let found = named.find_map(|&it| Some((it, kernel_of(it, format.lane())?)));
                let Some((tile_op, kernel)) = found else {
                    bail!("is unknown: no spec defines it on a {}", values[result]);
                };
                let params = params_of(kernel, op)?;
                (Action::Compute { op: tile_op, kernel, params }, kernel.inputs)
            }
        };
        ensure!(inputs.len() == count, "expects {count} operands, but has {}", inputs.len());
        let is_uniform = inputs.iter().all(|&input| self.steps[input].format == format);
        ensure!(is_uniform || op.is(TYPECAST), "needs operands of its result's type");
        Ok(self.push(action, inputs, format, &op.location))
    }
}
