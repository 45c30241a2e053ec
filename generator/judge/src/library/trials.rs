//! One device op on the mock chip: a sample is fitted to workarounds, as the compiler fits it, and
//! the library is called.

use super::call::{self, Call, Outcome, Output};
use super::casts;
use super::needs::{Need, Port, Wanted};
use super::samples::{self, Sample};
use super::session::Session;
use super::values::Scrutiny;
use crate::live::{opaque, with_demand};
use anyhow::{Context, Result};
use backend::emit;
use formula::{Arguments, Expr, Interpreter};
use ir::{DType, Layout, Memory, TensorType};
use model::{Device, Fact, Field, Language, LibraryArg, Model, Op};
use serde_json::Value;
use sim::device::{Workaround, fitted};
use sim::{Dynamic, Graph};

/// One workaround can bring another into play, but not for ever.
const MAX_ROUNDS: usize = 8;

pub struct Trials<'a> {
    pub session: &'a Session,
    pub model: &'a Model,
    pub op: &'a Op,
    pub device: &'a Device,
    pub samples: Vec<Sample>,
    /// Without it, the mock chip has the last word.
    pub scrutiny: Option<Scrutiny>,
}

pub enum Verdict {
    Accepted,
    Refused {
        reason: String,
        place: String,
    },
    /// The call is accepted, but this result is not what the compiler takes it for.
    Differs {
        result: usize,
        expected: TensorType,
        found: Option<Output>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    DType(DType),
    Tiled(bool),
    Memory(Memory),
}

pub enum Cell {
    Accepted,
    /// Only if the operands that are alike change with it.
    Together,
    Refused(String),
}

impl Change {
    pub fn of(self, ty: &TensorType) -> TensorType {
        let (mut dtype, mut layout) = (ty.dtype(), ty.layout().unwrap_or_default());
        match self {
            Self::DType(other) => dtype = other,
            Self::Tiled(tiled) => layout.tiled = tiled,
            Self::Memory(memory) => layout.memory = memory,
        }
        TensorType::with_layout(ty.shape.clone(), dtype, Some(layout))
    }

    /// The same property, as `ty` has it.
    pub fn held_by(self, ty: &TensorType) -> Self {
        let layout = ty.layout().unwrap_or_default();
        match self {
            Self::DType(_) => Self::DType(ty.dtype()),
            Self::Tiled(_) => Self::Tiled(layout.tiled),
            Self::Memory(_) => Self::Memory(layout.memory),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::DType(dtype) => dtype.name(),
            Self::Tiled(tiled) => ["row_major", "tile"][usize::from(tiled)],
            Self::Memory(memory) => memory.name(),
        }
    }
}

impl Verdict {
    pub fn is_accepted(&self) -> bool {
        matches!(self, Self::Accepted)
    }

    pub fn fault(&self) -> Option<String> {
        match self {
            Self::Accepted => None,
            Self::Refused { reason, .. } => Some(reason.clone()),
            Self::Differs { result, expected, found } => Some(format!(
                "result {result} is {}, not {} {}",
                found.as_ref().map_or("missing".to_owned(), Output::to_string),
                expected.shape_and_element(),
                expected.layout().unwrap_or_default(),
            )),
        }
    }
}

impl<'a> Trials<'a> {
    pub fn new(session: &'a Session, model: &'a Model, device_op: &str) -> Self {
        let (op, device) = (&model.ops[device_op], &model.devices[device_op]);
        Self { session, model, op, device, samples: samples::of(model, device_op), scrutiny: None }
    }

    /// Whether a case has floats in the operand, which then holds data and not indices.
    pub fn holds_floats(&self, operand: usize) -> bool {
        let mut given = self.samples.iter().filter(|it| it.is_case).flat_map(|it| &it.operands);
        given.any(|(index, ty)| *index == operand && ty.dtype().is_float())
    }

    /// Whether converting the sample's operands to these can change what the op gives.
    pub fn loses_values(&self, sample: &Sample, operands: &[TensorType]) -> bool {
        let mut each = operands.iter().enumerate();
        each.any(|(at, ty)| {
            casts::loses(self.model, self.op, sample, at, ty.dtype()).unwrap_or(false)
        })
    }

    pub fn dtypes(&self) -> impl Iterator<Item = DType> + use<'a> {
        self.model.types.device_dtypes.iter().map(|(dtype, _)| *dtype)
    }

    /// A refusal of `change`, worded so that it is the same for each dtype that is refused alike.
    pub fn without_dtype(&self, reason: String, change: Change) -> String {
        let mut dtypes = self.model.types.device_dtypes.iter();
        match dtypes.find(|(dtype, _)| change == Change::DType(*dtype)) {
            Some((_, it)) => reason.replace(it.cpp.trim_start_matches("ttnn::"), "<that dtype>"),
            None => reason,
        }
    }

    /// Every dtype, layout and memory.
    pub fn changes(&self) -> Vec<Change> {
        let memories = [Memory::Dram, Memory::L1, Memory::HeightSharded { cores: 1 }, Memory::Host];
        let placements =
            [true, false].map(Change::Tiled).into_iter().chain(memories.map(Change::Memory));
        self.dtypes().map(Change::DType).chain(placements).collect()
    }

    /// What `need` demands of these fields, if it applies to them.
    fn demand<'g>(
        &self,
        need: &Need,
        g: &'g Graph,
        fields: &Arguments<'g>,
    ) -> ir::Result<Option<Workaround>> {
        let (routine, interpreter) =
            (&self.device.workarounds, Interpreter::new(&self.model.ops, g));
        let mut value = |expr: &Expr| interpreter.value(&routine.steps, expr, fields);
        let entry = need.entry.map(|entry| &routine.value[entry]);
        if let Some(when) = entry.and_then(|entry| entry.when.as_ref())
            && !value(when)?.get::<bool>()?
        {
            return Ok(None);
        }
        // The caller knows which tensors it is for.
        let plain = Workaround::result(0);
        let demand = match (&need.wanted, entry) {
            (Wanted::Written(at), Some(entry)) => {
                with_demand(plain, &entry.demands[*at], &mut value)?
            }
            (Wanted::Written(_), None) => plain,
            (Wanted::DTypes(list), _) => plain.dtypes(list),
            (Wanted::DTypeOf(index), _) => {
                plain.dtypes(&[fields[&Field::Operand(*index)].get::<sim::Traced>()?.dtype()])
            }
            (Wanted::Tiled(true), _) => plain.tile(),
            (Wanted::Tiled(false), _) => plain.row_major(),
            (Wanted::Memory(memory), _) => plain.memory(*memory),
            (Wanted::CoreForEach { operand, axis }, _) => {
                let sizes = fields[&Field::Operand(*operand)].get::<sim::Traced>()?.sizes();
                plain.memory(Memory::HeightSharded {
                    cores: sizes.get(*axis).map_or(1, |&it| it as u32),
                })
            }
        };
        Ok(Some(demand.on_device(|dtype| self.model.types.on_device(dtype))))
    }

    /// `tensors` as `needs` want them, when the op has these `operands`.
    fn meeting(
        &self,
        sample: &Sample,
        needs: &[Need],
        operands: &[TensorType],
        tensors: impl Iterator<Item = (Port, TensorType)>,
    ) -> Result<Vec<TensorType>> {
        let g = Graph::on_mesh(sample.mesh);
        let fields = sample.fields(self.op, &g, operands);
        let met = tensors.map(|(port, ty)| {
            let own = needs.iter().filter(|need| need.port == port);
            let demands = own.map(|need| self.demand(need, &g, &fields));
            let demands = demands.collect::<ir::Result<Vec<_>>>()?;
            let (dtype, layout) = fitted(&ty, demands.iter().flatten());
            Ok(TensorType::with_layout(ty.shape.clone(), dtype, Some(layout)))
        });
        met.collect::<ir::Result<_>>().map_err(|error| self.failure(sample, &error))
    }

    fn failure(&self, sample: &Sample, error: &ir::Error) -> anyhow::Error {
        anyhow::anyhow!(
            "{}, in {}: {}",
            self.op.signature.full_name(),
            sample.origin,
            error.message
        )
    }

    /// The sample's operands once `needs` have converted them.
    pub fn fit(&self, sample: &Sample, needs: &[Need]) -> Result<Vec<TensorType>> {
        let mut operands = sample.operand_types();
        for _ in 0..MAX_ROUNDS {
            let ports = sample.operands.iter().map(|(index, _)| Port::Operand(*index));
            let next = self.meeting(sample, needs, &operands, ports.zip(operands.clone()))?;
            if next == std::mem::replace(&mut operands, next.clone()) {
                break;
            }
        }
        Ok(operands)
    }

    /// The results that the compiler expects of these operands.
    fn results(
        &self,
        sample: &Sample,
        needs: &[Need],
        operands: &[TensorType],
    ) -> Result<Vec<TensorType>> {
        let g = Graph::on_mesh(sample.mesh);
        let (fields, interpreter) =
            (sample.fields(self.op, &g, operands), Interpreter::new(&self.model.ops, &g));
        let formula = self.op.formula.routine();
        let outputs = formula.and_then(|it| interpreter.value(&it.steps, &it.value, &fields).ok());
        let outputs = outputs.and_then(|it| Interpreter::outputs(&it).ok()).unwrap_or_default();
        let natural = sample.results.iter().enumerate().map(|(index, declared)| {
            let dtype = match (outputs.get(index).map(|it| it.dtype()), operands.first()) {
                // The device has no bools: a comparison answers in the dtype that it compares.
                (Some(dtype), Some(first)) if dtype.is_bool() && !self.op.reads_result_dtype => {
                    first.dtype()
                }
                (Some(dtype), _) if !dtype.is_bool() => self.model.types.on_device(dtype),
                _ => declared.dtype(),
            };
            (Port::of_result(&self.op.signature, index), Change::DType(dtype).of(declared))
        });
        self.meeting(sample, needs, operands, natural)
    }

    fn call(
        &self,
        sample: &Sample,
        operands: &[TensorType],
        result: Option<&TensorType>,
    ) -> ir::Result<Call> {
        let (routine, types) = (&self.device.library, &self.model.types);
        let g = Graph::on_mesh(sample.mesh);
        let (mut fields, interpreter) =
            (sample.fields(self.op, &g, operands), Interpreter::new(&self.model.ops, &g));
        fields.extend(result.map(|ty| (Field::Fact(0, Fact::DType), Dynamic::DType(ty.dtype()))));
        let value = |expr| interpreter.value(&routine.steps, expr, &fields);
        let (arguments, keywords) = Default::default();
        let mut made =
            Call { function: routine.value.python.clone(), mesh: sample.mesh, arguments, keywords };
        for param in
            routine.value.params.iter().filter(|it| !matches!(it.only, Some(Language::Cpp)))
        {
            let argument = match (&param.arg, result) {
                (LibraryArg::Value(expr, cpp), _) => {
                    call::value(types, &value(expr)?, cpp, operands)?
                }
                (LibraryArg::Constant(expr), _) => {
                    call::constant(&types.constants[&value(expr)?.get::<String>()?].0)
                }
                (LibraryArg::Struct(expr, ty), _) => match opaque(&value(expr)?)? {
                    Some(it) => call::constant(
                        &backend::emit::structure(ty, &it, emit::Language::Python)
                            .map(|it| it.flat())?,
                    ),
                    None => Value::Null,
                },
                (LibraryArg::Device { .. }, _) => call::device(),
                (LibraryArg::ResultMemoryConfig, Some(ty)) => call::memory_config(ty),
                (LibraryArg::ResultDType, Some(ty)) => call::dtype(types, ty.dtype())?,
                (LibraryArg::ResultLayout, Some(ty)) => call::layout(ty),
                _ => Value::Null,
            };
            match param.is_keyword {
                true if argument.is_null() => {}
                true => _ = made.keywords.insert(param.name.clone(), argument),
                false => made.arguments.push(argument),
            }
        }
        Ok(made)
    }

    /// Calls the library on exactly these operands. `needs` say what to expect of the results.
    pub fn judge(
        &self,
        sample: &Sample,
        needs: &[Need],
        operands: &[TensorType],
    ) -> Result<Verdict> {
        let expected = self.results(sample, needs, operands)?;
        let made = self.call(sample, operands, expected.first());
        let made = made.map_err(|it| self.failure(sample, &it))?;
        let outputs = match self.session.attempt(&made)? {
            Outcome::Refused { reason, place } => return Ok(Verdict::Refused { reason, place }),
            Outcome::Accepted(outputs) => outputs,
        };
        if let Some(scrutiny) = &self.scrutiny
            && let Some(reason) = scrutiny.fault(self, sample, operands, &made)?
        {
            return Ok(Verdict::Refused { place: reason.clone(), reason });
        }
        let agrees = |ty: &TensorType, output: &Output| {
            output.shape == ty.shape
                && output.layout() == ty.layout()
                && call::dtype_named(&self.model.types, &output.dtype) == Some(ty.dtype())
        };
        let differing = (expected.into_iter().enumerate())
            .find(|(index, ty)| !outputs.get(*index).is_some_and(|output| agrees(ty, output)));
        Ok(differing.map_or(Verdict::Accepted, |(result, expected)| Verdict::Differs {
            result,
            expected,
            found: outputs.get(result).cloned(),
        }))
    }

    /// What the library gives for these operands, if it takes them.
    pub fn outputs(&self, sample: &Sample, operands: &[TensorType]) -> Result<Option<Vec<Output>>> {
        let Ok(made) = self.call(sample, operands, sample.results.first()) else { return Ok(None) };
        Ok(match self.session.attempt(&made)? {
            Outcome::Accepted(outputs) => Some(outputs),
            Outcome::Refused { .. } => None,
        })
    }

    /// What becomes of the sample in a compiler that has these workarounds.
    pub fn verdict(&self, sample: &Sample, needs: &[Need]) -> Result<Verdict> {
        let operands = self.fit(sample, needs)?;
        if self.loses_values(sample, &operands) {
            let reason = "no dtype that ttnn takes holds its values".to_owned();
            return Ok(Verdict::Refused { place: reason.clone(), reason });
        }
        self.judge(sample, needs, &operands)
    }

    /// `operands` with the change made to one operand, and then to all that were like it too.
    pub fn changed(
        sample: &Sample,
        operands: &[TensorType],
        operand: usize,
        change: Change,
    ) -> Result<[Vec<TensorType>; 2]> {
        let tensors = || sample.operands.iter().map(|(index, _)| *index).zip(operands);
        let own =
            tensors().find(|(index, _)| *index == operand).context("the operand is absent")?;
        Ok([false, true].map(|together| {
            let is_alike = |ty| together && change.held_by(ty) == change.held_by(own.1);
            let each = tensors().map(|(index, ty)| {
                if index == operand || is_alike(ty) { change.of(ty) } else { ty.clone() }
            });
            each.collect()
        }))
    }

    /// Whether the library takes the call with one operand changed, whatever its results are.
    pub fn cell(
        &self,
        sample: &Sample,
        needs: &[Need],
        operands: &[TensorType],
        (operand, change): (usize, Change),
    ) -> Result<Cell> {
        let [alone, together] = Self::changed(sample, operands, operand, change)?;
        let Verdict::Refused { reason, .. } = self.judge(sample, needs, &alone)? else {
            return Ok(Cell::Accepted);
        };
        Ok(match self.judge(sample, needs, &together)? {
            Verdict::Refused { .. } => Cell::Refused(reason),
            _ => Cell::Together,
        })
    }
}

pub fn layout_of(ty: &TensorType) -> Layout {
    ty.layout().unwrap_or_default()
}
