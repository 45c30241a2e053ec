//! From a body to a kernel: gives each tile a DST slot, and each call its init.

use super::body::{Action, Body, Compute, Step};
use super::kernel::Argument::{self, Buffer, Index, Word};
use super::kernel::{Call, Runtime, Statement, Template, TileKernel, dst_slots};
use ir::{Location, Result, ensure, error};
use sfpu::{Format, Kernel, Pattern};

const MAX_BUFFERS: usize = 32;
/// One tile is read or written while the other is computed on.
const BUFFER_TILES: u32 = 2;

/// Fails if DST or the circular buffers have no room for the body.
pub fn schedule(body: &Body) -> Result<TileKernel> {
    let formats: Vec<_> = body.operand_formats().chain([body.steps[body.result].format]).collect();
    ensure!(formats.len() <= MAX_BUFFERS, "needs more than {MAX_BUFFERS} circular buffers");
    let dst32 = body.steps.iter().any(|step| step.format.bits() == 32);
    let scheduler = |is_first| Scheduler::new(body, &formats, dst32, is_first);
    let (mut start, output) = (scheduler(false), formats.len() - 1);
    start.call("compute_kernel_hw_startup", [Buffer(0), Buffer(0), Buffer(output)]);
    let stateful = body.loner().filter(|it| keeps_state(it.kernel));
    if let Some(Compute { kernel, seed, .. }) = stateful {
        // Without this, the streams of seeds that are close would be shifts of each other.
        let seed = seed.map(|it| Argument::Seed(it.wrapping_mul(0x9e37_79b9)));
        start.call(kernel.init, Vec::from_iter(seed));
    }
    let repeated = |count, body| Statement::Loop { count: Argument::Runtime(count), body };
    let mut statements = start.statements();
    statements.push(if stateful.is_some_and(|it| it.kernel.pattern == Pattern::Running) {
        let mut column = scheduler(true).one_tile(output)?;
        column.push(repeated(Runtime::TilesBelow, scheduler(false).one_tile(output)?));
        repeated(Runtime::ColumnCount, column)
    } else {
        repeated(Runtime::TileCount, scheduler(false).one_tile(output)?)
    });
    let buffers = formats.into_iter().map(|format| (BUFFER_TILES, format)).collect();
    Ok(TileKernel { buffers, dst32, statements })
}

/// Its init runs once, since it would clear what one tile leaves for the next.
fn keeps_state(kernel: &Kernel) -> bool {
    matches!(kernel.pattern, Pattern::Seeded | Pattern::Running)
}

struct Scheduler<'a> {
    body: &'a Body,
    /// Whether the tile is the first of its column.
    is_first: bool,
    /// For each step, the uses still to come, and the slot that holds it.
    uses: Vec<usize>,
    slots: Vec<Option<u32>>,
    is_busy: Vec<bool>,
    /// The format that the unpacker is known to be set to.
    unpacked: Option<Format>,
    sfpu_init: Option<(&'static str, Template)>,
    calls: Vec<Call>,
    location: Location,
}

impl<'a> Scheduler<'a> {
    fn new(body: &'a Body, formats: &[Format], dst32: bool, is_first: bool) -> Self {
        let mut uses = vec![0; body.steps.len()];
        let used = body.steps.iter().flat_map(|step| &step.inputs).chain([&body.result]);
        used.for_each(|&step| uses[step] += 1);
        Self {
            body,
            is_first,
            uses,
            slots: vec![None; body.steps.len()],
            is_busy: vec![false; dst_slots(dst32)],
            // The format that the last tile leaves behind is not that of the start.
            unpacked: formats[1..formats.len() - 1]
                .iter()
                .all(|&it| it == formats[0])
                .then_some(formats[0]),
            sfpu_init: None,
            calls: Vec::new(),
            location: body.steps[body.result].location.clone(),
        }
    }

    fn statements(self) -> Vec<Statement> {
        self.calls.into_iter().map(Statement::Call).collect()
    }

    fn call(&mut self, name: &str, arguments: impl Into<Vec<Argument>>) {
        self.call_with(name, Template::None, arguments);
    }

    fn call_with(&mut self, name: &str, template: Template, arguments: impl Into<Vec<Argument>>) {
        let (name, location) = (name.to_owned(), self.location.clone());
        self.calls.push(Call { name, template, arguments: arguments.into(), location });
    }

    fn one_tile(mut self, output: usize) -> Result<Vec<Statement>> {
        (0..output).for_each(|input| self.call("cb_wait_front", [Buffer(input), Word(1)]));
        self.call("cb_reserve_back", [Buffer(output), Word(1)]);
        self.call("tile_regs_acquire", []);
        for (index, step) in self.body.steps.iter().enumerate() {
            self.location = step.location.clone();
            self.slots[index] = match &step.action {
                // These are made again at each use, so that they hold no slot.
                Action::Operand(_) | Action::Broadcast(_) | Action::Fill(_) => None,
                Action::Typecast => Some(self.typecast(step)?),
                Action::Compute(Compute { fpu, kernel, params, .. }) => {
                    Some(match self.on_fpu(*fpu, step)? {
                        Some(slot) => slot,
                        None => self.on_sfpu(kernel, params, step)?,
                    })
                }
            };
        }
        let result = self.fetch(self.body.result)?;
        self.call("tile_regs_commit", []);
        self.call("tile_regs_wait", []);
        self.call("pack_tile", [Index(result), Buffer(output), Index(0)]);
        self.call("tile_regs_release", []);
        self.call("cb_push_back", [Buffer(output), Word(1)]);
        (0..output).for_each(|input| self.call("cb_pop_front", [Buffer(input), Word(1)]));
        Ok(self.statements())
    }

    fn free_slot(&mut self) -> Result<u32> {
        let free = self.is_busy.iter().position(|is_busy| !is_busy);
        let slot =
            free.ok_or_else(|| error!("needs more than {} DST slots", self.is_busy.len()))?;
        self.is_busy[slot] = true;
        Ok(slot as u32)
    }

    fn buffer_of(&self, step: usize) -> Option<Argument> {
        match self.body.steps[step].action {
            Action::Operand(position) => Some(Buffer(position)),
            _ => None,
        }
    }

    /// The slot that holds a step, for one of its uses.
    fn fetch(&mut self, index: usize) -> Result<u32> {
        self.uses[index] -= 1;
        if let Some(slot) = self.slots[index] {
            return Ok(slot);
        }
        let (step, slot) = (&self.body.steps[index], self.free_slot()?);
        if let Action::Fill(number) = step.action {
            self.init("fill_tile_init", Template::None);
            self.call("fill_tile", [Index(slot), Argument::Float(number.to_bits())]);
            return Ok(slot);
        }
        let buffer = self.buffer_of(*step.inputs.first().unwrap_or(&index));
        let buffer = buffer.ok_or_else(|| error!("broadcasts a tile that is in no buffer"))?;
        if self.unpacked.replace(step.format) != Some(step.format) {
            self.call("reconfig_data_format_srca", [buffer]);
        }
        if let Action::Broadcast(kind) = step.action {
            let (template, output) =
                (Template::Broadcast(kind), self.body.operand_formats().count());
            self.call_with("unary_bcast_init", template, [buffer, Buffer(output)]);
            self.call_with("unary_bcast", template, [buffer, Index(0), Index(slot)]);
        } else {
            self.call("copy_tile_init", [buffer]);
            self.call("copy_tile", [buffer, Index(0), Index(slot)]);
        }
        Ok(slot)
    }

    fn is_needed_later(&self, step: usize) -> bool {
        self.slots[step].is_some() && self.uses[step] > 0
    }

    /// A slot with the step's tile that may be overwritten.
    fn fetch_to_overwrite(&mut self, step: usize) -> Result<u32> {
        let slot = self.fetch(step)?;
        if !self.is_needed_later(step) {
            return Ok(slot);
        }
        let (copy, format) = (self.free_slot()?, Template::Format(self.body.steps[step].format));
        self.init("copy_dest_values_init", Template::None);
        self.call_with("copy_dest_values", format, [Index(slot), Index(copy)]);
        Ok(copy)
    }

    fn init(&mut self, name: &'static str, template: Template) {
        if self.sfpu_init.replace((name, template)) != Some((name, template)) {
            self.call_with(name, template, []);
        }
    }

    fn typecast(&mut self, step: &Step) -> Result<u32> {
        let slot = self.fetch_to_overwrite(step.inputs[0])?;
        let template = Template::Cast(self.body.steps[step.inputs[0]].format, step.format);
        self.init("typecast_tile_init", template);
        self.call_with("typecast_tile", template, [Index(slot)]);
        Ok(slot)
    }

    /// The matrix unit reads straight from buffers, but would lose the low bits of an f32.
    fn on_fpu(&mut self, stem: Option<&str>, step: &Step) -> Result<Option<u32>> {
        let buffers: Option<Vec<_>> = step.inputs.iter().map(|&it| self.buffer_of(it)).collect();
        let all_bf16 = self.body.operand_formats().all(|format| format == Format::Bf16);
        let (Some(stem), Some(&[a, b]), true) = (stem, buffers.as_deref(), all_bf16) else {
            return Ok(None);
        };
        let slot = self.free_slot()?;
        self.call(&format!("{stem}_tiles_init"), [a, b]);
        self.call(&format!("{stem}_tiles"), [a, b, Index(0), Index(0), Index(slot)]);
        Ok(Some(slot))
    }

    fn on_sfpu(&mut self, kernel: &Kernel, params: &[u32], step: &Step) -> Result<u32> {
        let mut slots = Vec::new();
        for (position, &input) in step.inputs.iter().enumerate() {
            let is_overwritten = kernel.in_place && position == 0;
            slots.push(if is_overwritten {
                self.fetch_to_overwrite(input)
            } else {
                self.fetch(input)
            }?);
        }
        for (&input, &slot) in step.inputs.iter().zip(&slots).skip(kernel.in_place.into()) {
            self.is_busy[slot as usize] = self.is_needed_later(input);
        }
        let result = if kernel.in_place { slots[0] } else { self.free_slot()? };
        slots.extend((!kernel.in_place).then_some(result));
        let format =
            |is_taken| if is_taken { Template::Format(step.format) } else { Template::None };
        if !keeps_state(kernel) {
            self.init(kernel.init, format(kernel.init_takes_format));
        }
        let first = (kernel.pattern == Pattern::Running).then_some(self.is_first.into());
        let arguments =
            slots.into_iter().map(Index).chain(params.iter().copied().chain(first).map(Word));
        self.call_with(kernel.symbol, format(kernel.takes_format), arguments.collect::<Vec<_>>());
        Ok(result)
    }
}
