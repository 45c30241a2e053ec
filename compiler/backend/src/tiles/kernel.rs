//! A compute kernel, and its form as a function of TTKernel ops.

use super::names::{Broadcast, buffer_type, format_attribute, read_buffer_type, read_format};
use ir::{Attribute, DType, Location, Operation, RETURN, Region, Result, Type, Value, Values};
use ir::{bail, ensure, error};
use rustc_hash::FxHashMap;
use sfpu::Format;

pub const THREAD: &str = "ttkernel.thread";
const DST32: &str = "ttkernel.fp32_dest_acc_en";
pub const GET_BUFFER: &str = "ttkernel.get_compile_time_arg_val";
pub const GET_ARGUMENT: &str = "ttkernel.get_arg_val";
const ADD: &str = "arith.addi";
pub const CONSTANT: &str = "arith.constant";
const FOR: &str = "scf.for";
const YIELD: &str = "scf.yield";

/// The tiles in the half of DST that the math thread owns at a time.
pub fn dst_slots(dst32: bool) -> usize {
    if dst32 { 4 } else { 8 }
}

pub struct TileKernel {
    /// The size in tiles and the format of each circular buffer. The last is the result's.
    pub(super) buffers: Vec<(u32, Format)>,
    pub(super) dst32: bool,
    pub(super) statements: Vec<Statement>,
}

pub enum Statement {
    Call(Call),
    Loop { count: Argument, body: Vec<Statement> },
}

/// A call of the compute API, which is also the TTKernel op of that name.
pub struct Call {
    pub name: String,
    pub template: Template,
    pub arguments: Vec<Argument>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    Buffer(usize),
    Index(u32),
    Word(u32),
    /// The bits of an f32.
    Float(u32),
    Runtime(Runtime),
    /// This number, added to `Runtime::Stream`.
    Seed(u32),
}

/// What the host tells each core, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Runtime {
    /// How many tiles this core makes.
    TileCount,
    /// How many whole columns of tiles those are, and the tiles of each below its first.
    ColumnCount,
    TilesBelow,
    /// A number that differs from core to core.
    Stream,
}

impl Runtime {
    const ALL: [Self; 4] = [Self::TileCount, Self::ColumnCount, Self::TilesBelow, Self::Stream];

    pub fn name(self) -> &'static str {
        ["tile_count", "column_count", "tiles_below", "stream"][self as usize]
    }
}

/// The op's attributes, which are template arguments in C++.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Template {
    None,
    Format(Format),
    Cast(Format, Format),
    Broadcast(Broadcast),
}

impl Call {
    pub fn blame(&self, error: ir::Error) -> ir::Error {
        error!("'ttkernel.{}' op {}", self.name, error.message).at(self.location.position)
    }

    fn format_key(&self) -> &'static str {
        if self.name == "copy_dest_values" { "data_format" } else { "dtype" }
    }
}

impl TileKernel {
    pub(crate) fn formats(&self) -> impl Iterator<Item = Format> {
        self.buffers.iter().map(|&(_, format)| format)
    }

    pub(super) fn to_function(&self, name: &str, values: &mut Values) -> Operation {
        let mut writer =
            Writer { kernel: self, values, known: FxHashMap::default(), head: Vec::new() };
        (0..self.buffers.len()).for_each(|buffer| _ = writer.value(Argument::Buffer(buffer)));
        let statements = writer.statements(&self.statements);
        let body = Region::new(Vec::new(), [writer.head, statements].concat());
        let mut function = Operation::function(name, body, Vec::new(), values);
        function.properties.set("sym_visibility", Attribute::String("private".into()));
        function.attributes.set(THREAD, Attribute::Other("#ttkernel.thread<compute>".into()));
        function.attributes.set(DST32, Attribute::bool(self.dst32));
        function
    }

    pub(crate) fn read(function: &Operation, values: &Values) -> Result<Self> {
        let mut reader = Reader { values, known: FxHashMap::default(), buffers: Vec::new() };
        let statements = reader.statements(function)?;
        let dst32 = function.attribute(DST32) == Some(&Attribute::bool(true));
        Ok(Self { buffers: reader.buffers, dst32, statements })
    }
}

struct Writer<'a> {
    kernel: &'a TileKernel,
    values: &'a mut Values,
    known: FxHashMap<Argument, Value>,
    /// The ops that define the arguments of calls.
    head: Vec<Operation>,
}

impl Writer<'_> {
    fn value(&mut self, argument: Argument) -> Value {
        if let Some(&value) = self.known.get(&argument) {
            return value;
        }
        let word = |bits: u64| Attribute::Scalar { bits, dtype: DType::I32 };
        let mut op = Operation::new(CONSTANT, Vec::new(), Vec::new());
        let mut ty = Type::Scalar(DType::I32);
        match argument {
            Argument::Word(bits) => op.properties.set("value", word(bits.into())),
            Argument::Index(index) => {
                op.properties.set("value", Attribute::Other(format!("{index} : index").into()));
                ty = Type::Other("index".into());
            }
            Argument::Buffer(buffer) => {
                op.name = GET_BUFFER.into();
                op.properties.set("arg_index", word(buffer as u64));
                ty = buffer_type(self.kernel.buffers[buffer].0, self.kernel.buffers[buffer].1);
            }
            Argument::Float(bits) => {
                op.properties
                    .set("value", Attribute::Scalar { bits: bits.into(), dtype: DType::F32 });
                ty = Type::Scalar(DType::F32);
            }
            Argument::Runtime(which) => {
                op.name = GET_ARGUMENT.into();
                op.operands.push(self.value(Argument::Index(which as u32)));
            }
            Argument::Seed(seed) => {
                op.name = ADD.into();
                let terms = [Argument::Runtime(Runtime::Stream), Argument::Word(seed)];
                op.operands = terms.map(|it| self.value(it)).into();
            }
        }
        let value = self.values.add(ty);
        self.known.insert(argument, value);
        self.head.push(Operation { results: vec![value], ..op });
        value
    }

    fn statements(&mut self, statements: &[Statement]) -> Vec<Operation> {
        let write = |statement: &Statement| match statement {
            Statement::Call(call) => self.call(call),
            Statement::Loop { count, body } => {
                let bounds =
                    [Argument::Word(0), *count, Argument::Word(1)].map(|it| self.value(it));
                let mut operations = self.statements(body);
                operations.push(Operation::new(YIELD, Vec::new(), Vec::new()));
                let arguments = vec![self.values.add(Type::Scalar(DType::I32))];
                let regions = vec![Region::new(arguments, operations)];
                Operation { regions, ..Operation::new(FOR, bounds.to_vec(), Vec::new()) }
            }
        };
        statements.iter().map(write).collect()
    }

    fn call(&mut self, call: &Call) -> Operation {
        let operands = call.arguments.iter().map(|&argument| self.value(argument)).collect();
        let mut op = Operation::new(format!("ttkernel.{}", call.name), operands, Vec::new());
        match call.template {
            Template::None => {}
            Template::Format(format) => {
                op.properties.set(call.format_key(), format_attribute(format))
            }
            Template::Cast(from, to) => {
                op.properties.set("in_dtype", format_attribute(from));
                op.properties.set("out_dtype", format_attribute(to));
            }
            Template::Broadcast(kind) => {
                op.properties.set("bcast_type", kind.attribute(Broadcast::TTKERNEL));
            }
        }
        Operation { location: call.location.clone(), ..op }
    }
}

struct Reader<'a> {
    values: &'a Values,
    known: FxHashMap<Value, Argument>,
    buffers: Vec<(u32, Format)>,
}

impl Reader<'_> {
    fn statements(&mut self, parent: &Operation) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        for op in parent.children().filter(|op| !op.is(RETURN) && !op.is(YIELD)) {
            let mut statement = self.statement(op).map_err(|error| op.blame(error))?;
            if let Some(Statement::Loop { body, .. }) = &mut statement {
                *body = self.statements(op)?;
            }
            statements.extend(statement);
        }
        Ok(statements)
    }

    /// None for an op that only defines an argument. A loop comes back without its body.
    fn statement(&mut self, op: &Operation) -> Result<Option<Statement>> {
        use Argument::{Buffer, Index, Word};
        let arguments = op.operands.iter().map(|operand| self.known.get(operand).copied());
        let Some(arguments) = arguments.collect::<Option<Vec<_>>>() else {
            bail!("can only take constants, circular buffers and runtime arguments");
        };
        let (result, argument) = match (&*op.name, &arguments[..], &op.results[..]) {
            (CONSTANT, [], &[result]) => (result, constant(op.attribute("value"))?),
            (GET_ARGUMENT, &[Index(at) | Word(at)], &[result])
                if let Some(&which) = Runtime::ALL.get(at as usize) =>
            {
                (result, Argument::Runtime(which))
            }
            (ADD, &[Argument::Runtime(Runtime::Stream), Word(seed)], &[result]) => {
                (result, Argument::Seed(seed))
            }
            (GET_BUFFER, [], &[result]) => {
                let next = self.buffers.len();
                let is_next = constant(op.attribute("arg_index"))? == Word(next as u32);
                ensure!(is_next, "must have arg_index {next}: buffers are declared in order");
                self.buffers.push(read_buffer_type(&self.values[result])?);
                (result, Buffer(next))
            }
            (FOR, &[Index(0) | Word(0), count, Index(1) | Word(1)], []) => {
                ensure!(
                    matches!(count, Index(_) | Word(_) | Argument::Runtime(_)),
                    "must count to a number"
                );
                return Ok(Some(Statement::Loop { count, body: Vec::new() }));
            }
            (FOR, ..) => bail!("must count from 0 in steps of 1, and give no result"),
            (name, _, []) if let Some(name) = name.strip_prefix("ttkernel.") => {
                let (name, location) = (name.to_owned(), op.location.clone());
                let call = Call { name, template: template(op)?, arguments, location };
                return Ok(Some(Statement::Call(call)));
            }
            _ => bail!("is not supported in a compute kernel"),
        };
        self.known.insert(result, argument);
        Ok(None)
    }
}

fn constant(attribute: Option<&Attribute>) -> Result<Argument> {
    match attribute {
        Some(&Attribute::Scalar { bits, dtype: DType::I32 }) => Ok(Argument::Word(bits as u32)),
        Some(&Attribute::Scalar { bits, dtype: DType::F32 })
            if f32::from_bits(bits as u32).is_finite() =>
        {
            Ok(Argument::Float(bits as u32))
        }
        Some(Attribute::Other(text))
            if let Some((number, ty)) = text.split_once(':')
                && let (Ok(index), "index") = (number.trim().parse(), ty.trim()) =>
        {
            Ok(Argument::Index(index))
        }
        _ => bail!("needs an i32, a finite f32, or an index below 2^32"),
    }
}

fn template(op: &Operation) -> Result<Template> {
    let format = |name| op.attribute(name).map(read_format).transpose();
    Ok(if op.attribute("bcast_type").is_some() {
        Template::Broadcast(Broadcast::read(op.attribute("bcast_type"), Broadcast::TTKERNEL)?)
    } else if let (Some(from), Some(to)) = (format("in_dtype")?, format("out_dtype")?) {
        Template::Cast(from, to)
    } else {
        format("dtype")?.or(format("data_format")?).map_or(Template::None, Template::Format)
    })
}
