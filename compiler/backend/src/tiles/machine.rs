//! One simulated core. What would hang the device or give garbage on it is an error here.

use super::kernel::Argument::{self, Buffer, Index, Word};
use super::kernel::{Call, Runtime, Statement, Template, TileKernel, dst_slots};
use super::names::{Broadcast, spellings};
use crate::Catalogue;
use ir::{Result, bail, ensure, error};
use rustc_hash::FxHashMap;
use sfpu::{Chip, Format, Kernel, Lane, Mode, Packer, Pattern, SIDE, State, TILE_ELEMENTS, Tile};
use std::collections::VecDeque;

/// Ends a kernel whose loops run far longer than its tiles could need.
const MAX_STEPS_PER_TILE: usize = 1 << 16;

/// The functions of the compute API that specs define.
pub struct Api(FxHashMap<String, Function>);

#[derive(Clone, Copy)]
pub enum Function {
    SfpuInit(&'static Kernel),
    Sfpu(&'static Kernel),
    FpuInit,
    Fpu(&'static Kernel),
}

impl Api {
    pub fn new(catalogue: &Catalogue) -> Self {
        let mut functions = FxHashMap::default();
        for op in catalogue.tiles {
            for (_, kernel) in op.functions() {
                // An op's integer kernel may share the init of its float one.
                let init = Function::SfpuInit(
                    op.float.filter(|it| it.init == kernel.init).unwrap_or(kernel),
                );
                functions.insert(kernel.init.into(), init);
                functions.insert(kernel.symbol.into(), Function::Sfpu(kernel));
            }
            if let (Some(stem), Some(kernel)) = (op.fpu, op.float) {
                functions.insert(format!("{stem}_tiles_init"), Function::FpuInit);
                functions.insert(format!("{stem}_tiles"), Function::Fpu(kernel));
            }
        }
        Self(functions)
    }

    pub fn get(&self, name: &str) -> Option<Function> {
        self.0.get(name).copied()
    }
}

/// The reader and the writer that run beside the compute kernel.
pub trait DataMovement {
    /// The packed tile of an operand that goes into this core's tile number `index`.
    fn read(&self, operand: usize, index: usize) -> Vec<u8>;
    fn write(&mut self, index: usize, packed: &[u8]);
    fn argument(&self, which: Runtime) -> usize;
}

#[derive(Clone, Default)]
struct CircularBuffer {
    /// The tiles that were waited for, or those that were packed but not pushed.
    tiles: VecDeque<Vec<u8>>,
    reserved: usize,
    /// How many tiles have come from the reader, or gone to the writer.
    moved: usize,
}

/// Who may touch DST.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Released,
    Acquired,
    Committed,
    Waited,
}

pub struct Core<'a> {
    kernel: &'a TileKernel,
    api: &'a Api,
    chip: Chip,
    movement: &'a mut dyn DataMovement,
    tile_count: usize,
    steps_left: usize,
    buffers: Vec<CircularBuffer>,
    dst: Vec<Option<(Lane, Tile)>>,
    phase: Phase,
    /// The format that the unpacker is set to, once the core has started up.
    unpacked: Option<Format>,
    /// The latest init of each unit.
    unpacker_init: Option<&'a Call>,
    sfpu_init: Option<&'a Call>,
    state: State,
}

impl<'a> Core<'a> {
    /// Runs a kernel, and gives how many tiles it made.
    pub fn run(
        kernel: &'a TileKernel,
        (api, chip): (&'a Api, Chip),
        movement: &'a mut dyn DataMovement,
    ) -> Result<usize> {
        let tile_count = movement.argument(Runtime::TileCount);
        let mut core = Self {
            kernel,
            api,
            chip,
            movement,
            tile_count,
            steps_left: tile_count.saturating_mul(MAX_STEPS_PER_TILE),
            buffers: vec![CircularBuffer::default(); kernel.buffers.len()],
            dst: vec![None; dst_slots(kernel.dst32)],
            phase: Phase::Released,
            unpacked: None,
            unpacker_init: None,
            sfpu_init: None,
            state: State::default(),
        };
        core.statements(&kernel.statements)?;
        Ok(core.buffers.last().map_or(0, |output| output.moved))
    }

    fn statements(&mut self, statements: &'a [Statement]) -> Result<()> {
        let left = self.steps_left.checked_sub(statements.len() + 1);
        self.steps_left =
            left.ok_or_else(|| error!("a kernel takes over {MAX_STEPS_PER_TILE} steps a tile"))?;
        statements.iter().try_for_each(|statement| match statement {
            Statement::Call(call) => self.call(call).map_err(|error| call.blame(error)),
            Statement::Loop { count, body } => {
                (0..self.number(*count)?).try_for_each(|_| self.statements(body))
            }
        })
    }

    fn number(&self, argument: Argument) -> Result<usize> {
        match argument {
            Index(number) | Word(number) => Ok(number as usize),
            Argument::Runtime(which) => Ok(self.movement.argument(which)),
            Argument::Seed(seed) => {
                Ok(seed.wrapping_add(self.movement.argument(Runtime::Stream) as u32) as usize)
            }
            Argument::Float(_) => bail!("is given a float in place of an integer"),
            Buffer(_) => bail!("is given a circular buffer in place of a number"),
        }
    }

    fn call(&mut self, call: &'a Call) -> Result<()> {
        match (&*call.name, &call.arguments[..], call.template) {
            ("compute_kernel_hw_startup", &[Buffer(input), Buffer(_), Buffer(_)], _) => {
                self.unpacked = Some(self.format(input));
            }
            _ if self.unpacked.is_none() => bail!("runs before 'compute_kernel_hw_startup'"),
            ("reconfig_data_format_srca", &[Buffer(input)], _) => {
                self.unpacked = Some(self.format(input));
            }
            ("cb_wait_front", &[Buffer(input), count], _) => self.wait(input, count)?,
            ("cb_pop_front", &[Buffer(input), count], _) => self.pop(input, count)?,
            ("cb_reserve_back", &[Buffer(output), count], _) => {
                self.buffers[output].reserved = self.tiles_of(output, count, true)?;
            }
            ("cb_push_back", &[Buffer(output), count], _) => self.push(output, count)?,
            ("tile_regs_acquire", [], _) => self.advance(Phase::Released, Phase::Acquired)?,
            ("tile_regs_commit", [], _) => self.advance(Phase::Acquired, Phase::Committed)?,
            ("tile_regs_wait", [], _) => self.advance(Phase::Committed, Phase::Waited)?,
            ("tile_regs_release", [], _) => {
                self.advance(Phase::Waited, Phase::Released)?;
                self.dst.iter_mut().for_each(|slot| *slot = None);
            }
            ("pack_tile", &[slot, Buffer(output), _], _) => self.pack(slot, output)?,
            ("copy_tile_init", [Buffer(_)], _)
            | ("unary_bcast_init", [Buffer(_), Buffer(_)], Template::Broadcast(_)) => {
                self.unpacker_init = Some(call);
            }
            ("copy_tile", &[Buffer(input), index, slot], Template::None)
            | ("unary_bcast", &[Buffer(input), index, slot], Template::Broadcast(_)) => {
                check_init(self.unpacker_init, &format!("{}_init", call.name), call.template)?;
                let mut tile = self.unpack(input, index)?;
                if let Template::Broadcast(kind) = call.template {
                    broadcast(kind, &mut tile);
                }
                self.store(slot, self.format(input).lane(), tile)?;
            }
            ("copy_dest_values_init" | "fill_tile_init", [], _)
            | ("typecast_tile_init", [], Template::Cast(..)) => {
                self.sfpu_init = Some(call);
            }
            ("copy_dest_values", &[from, to], Template::Format(format)) => {
                check_init(self.sfpu_init, "copy_dest_values_init", Template::None)?;
                self.store(to, format.lane(), *self.load(from, format.lane())?)?;
            }
            ("fill_tile", &[slot, Argument::Float(bits)], Template::None) => {
                check_init(self.sfpu_init, "fill_tile_init", Template::None)?;
                self.store(slot, Lane::Float, [bits; TILE_ELEMENTS])?;
            }
            ("typecast_tile", &[slot], Template::Cast(from, to)) => {
                check_init(self.sfpu_init, "typecast_tile_init", call.template)?;
                let mut tile = *self.load(slot, from.lane())?;
                from.convert(to, &mut tile);
                self.store(slot, to.lane(), tile)?;
            }
            _ => self.call_api(call)?,
        }
        Ok(())
    }

    fn call_api(&mut self, call: &'a Call) -> Result<()> {
        match (self.api.get(&call.name), &call.arguments[..]) {
            (Some(Function::SfpuInit(kernel)), &[seed]) if kernel.pattern == Pattern::Seeded => {
                (self.sfpu_init, self.state) =
                    (Some(call), State::seeded(self.number(seed)? as u32));
            }
            (Some(Function::SfpuInit(_)), []) => self.sfpu_init = Some(call),
            (Some(Function::FpuInit), [Buffer(_), Buffer(_)]) => self.unpacker_init = Some(call),
            (Some(Function::Fpu(kernel)), &[Buffer(a), Buffer(b), in_a, in_b, slot]) => {
                check_init(self.unpacker_init, &format!("{}_init", call.name), Template::None)?;
                ensure!(self.format(a).lane() == Lane::Float, "takes only floats");
                let inputs = [&self.unpack(a, in_a)?, &self.unpack(b, in_b)?];
                let tile = self.compute(kernel, &inputs, &[], &mut State::default());
                self.store(slot, Lane::Float, tile)?;
            }
            (Some(Function::Sfpu(kernel)), arguments) => {
                let slots = kernel.inputs + usize::from(!kernel.in_place);
                let is_running = kernel.pattern == Pattern::Running;
                let (count, given) =
                    (slots + kernel.params.len() + usize::from(is_running), arguments.len());
                ensure!(given == count, "expects {count} operands, but has {given}");
                let template =
                    if kernel.init_takes_format { call.template } else { Template::None };
                check_init(self.sfpu_init, kernel.init, template)?;
                let inputs =
                    arguments[..kernel.inputs].iter().map(|&it| self.load(it, kernel.lane));
                let params = arguments[slots..].iter().map(|&it| Ok(self.number(it)? as u32));
                let (mut params, mut state) =
                    (params.collect::<Result<Vec<_>>>()?, self.state.clone());
                if is_running && params.pop() != Some(0) {
                    state.restart();
                }
                let tile =
                    self.compute(kernel, &inputs.collect::<Result<Vec<_>>>()?, &params, &mut state);
                self.state = state;
                let result = if kernel.in_place { 0 } else { kernel.inputs };
                self.store(arguments[result], kernel.lane, tile)?;
            }
            _ => bail!("is not known with these operands and attributes"),
        }
        Ok(())
    }

    fn compute(
        &self,
        kernel: &Kernel,
        inputs: &[&Tile],
        params: &[u32],
        state: &mut State,
    ) -> Tile {
        let (mode, mut tile) =
            (Mode { chip: self.chip, approx: false, dst32: self.kernel.dst32 }, [0; TILE_ELEMENTS]);
        (kernel.run)(sfpu::Call { mode, inputs, params, state }, &mut tile);
        tile
    }

    fn format(&self, buffer: usize) -> Format {
        self.kernel.buffers[buffer].1
    }

    /// The count of tiles that a call asks of a buffer, which must be the result's or an operand's.
    fn tiles_of(&self, buffer: usize, count: Argument, is_result: bool) -> Result<usize> {
        let owner = if is_result { "the result" } else { "an operand" };
        let is_last = buffer + 1 == self.buffers.len();
        ensure!(is_last == is_result, "uses buffer {buffer}, which is not that of {owner}");
        let (count, size) = (self.number(count)?, self.kernel.buffers[buffer].0 as usize);
        ensure!(count <= size, "asks for {count} tiles of buffer {buffer}, which holds {size}");
        Ok(count)
    }

    fn wait(&mut self, input: usize, count: Argument) -> Result<()> {
        let count = self.tiles_of(input, count, false)?;
        let buffer = &mut self.buffers[input];
        while buffer.tiles.len() < count {
            ensure!(
                buffer.moved < self.tile_count,
                "waits forever: buffer {input} gets no more tiles"
            );
            buffer.tiles.push_back(self.movement.read(input, buffer.moved));
            buffer.moved += 1;
        }
        Ok(())
    }

    fn pop(&mut self, input: usize, count: Argument) -> Result<()> {
        for _ in 0..self.tiles_of(input, count, false)? {
            let popped = self.buffers[input].tiles.pop_front();
            ensure!(popped.is_some(), "pops from buffer {input}, which is empty");
        }
        Ok(())
    }

    fn push(&mut self, output: usize, count: Argument) -> Result<()> {
        for _ in 0..self.tiles_of(output, count, true)? {
            let buffer = &mut self.buffers[output];
            let Some(packed) = buffer.tiles.pop_front() else {
                bail!("pushes a tile that was not packed")
            };
            ensure!(buffer.moved < self.tile_count, "pushes more tiles than the result has");
            self.movement.write(buffer.moved, &packed);
            (buffer.moved, buffer.reserved) = (buffer.moved + 1, buffer.reserved.saturating_sub(1));
        }
        Ok(())
    }

    fn unpack(&self, input: usize, index: Argument) -> Result<Tile> {
        let (format, index) = (self.format(input), self.number(index)?);
        let name = spellings(format).0;
        ensure!(
            self.unpacked == Some(format),
            "reads {name}, but the unpacker is set to another format"
        );
        match self.buffers[input].tiles.get(index) {
            Some(packed) => Ok(format.unpack(packed)),
            None => bail!("reads tile {index} of buffer {input}, which was not waited for"),
        }
    }

    fn pack(&mut self, slot: Argument, output: usize) -> Result<()> {
        self.advance(Phase::Waited, Phase::Waited)?;
        let format = self.format(output);
        let packed = format.pack(self.load(slot, format.lane())?, Packer::Device);
        let buffer = &mut self.buffers[output];
        ensure!(buffer.tiles.len() < buffer.reserved, "has no room reserved in buffer {output}");
        buffer.tiles.push_back(packed);
        Ok(())
    }

    fn advance(&mut self, from: Phase, to: Phase) -> Result<()> {
        let before = match from {
            Phase::Released => "tile_regs_release",
            Phase::Acquired => "tile_regs_acquire",
            Phase::Committed => "tile_regs_commit",
            Phase::Waited => "tile_regs_wait",
        };
        ensure!(self.phase == from, "uses DST out of turn: it must follow '{before}'");
        self.phase = to;
        Ok(())
    }

    fn slot(&self, slot: Argument) -> Result<usize> {
        let (slot, count) = (self.number(slot)?, self.dst.len());
        ensure!(slot < count, "uses DST slot {slot}, which is out of range: there are {count}");
        Ok(slot)
    }

    fn load(&self, slot: Argument, lane: Lane) -> Result<&Tile> {
        let slot = self.slot(slot)?;
        match &self.dst[slot] {
            Some((held, tile)) if *held == lane => Ok(tile),
            Some((Lane::Int, _)) => bail!("reads the integers in DST slot {slot} as floats"),
            Some(_) => bail!("reads the floats in DST slot {slot} as integers"),
            None => bail!("reads DST slot {slot}, which holds nothing"),
        }
    }

    fn store(&mut self, slot: Argument, lane: Lane, mut tile: Tile) -> Result<()> {
        self.advance(Phase::Acquired, Phase::Acquired)?;
        let slot = self.slot(slot)?;
        if !self.kernel.dst32 {
            ensure!(lane == Lane::Float, "writes integers to a DST of 16 bits");
            Format::F32.convert(Format::Bf16, &mut tile);
        }
        self.dst[slot] = Some((lane, tile));
        Ok(())
    }
}

fn check_init(latest: Option<&Call>, name: &str, template: Template) -> Result<()> {
    match latest {
        Some(init) if init.name == name && init.template == template => Ok(()),
        Some(init) if init.name == name => bail!("follows a '{name}' with other attributes"),
        Some(init) => bail!("is missing its init '{name}': the latest is '{}'", init.name),
        None => bail!("is missing its init '{name}'"),
    }
}

fn broadcast(kind: Broadcast, tile: &mut Tile) {
    match kind {
        Broadcast::Row => (1..SIDE).for_each(|row| tile.copy_within(..SIDE, row * SIDE)),
        Broadcast::Column => tile.chunks_mut(SIDE).for_each(|row| row.fill(row[0])),
        Broadcast::Scalar => *tile = [tile[0]; TILE_ELEMENTS],
    }
}
