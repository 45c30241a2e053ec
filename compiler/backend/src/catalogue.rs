//! Everything that is known about the ops, as the passes and the runtime see it.
//!
//! The entry points are closures, so that `opsmith try` can fill a catalogue from the specs at run
//! time, where `generated` fills one with compiled code.

use crate::emit::LibraryCall;
use crate::flatbuffer::{LockedOp, TableReader, TableWriter};
use crate::verdict::Precision;
use crate::{Legalization, Trace};
use ir::{Arity, DType, OpState, Result, Value};
use sim::device::Workaround;
use sim::{Dynamic, Graph, Traced};

pub struct Catalogue {
    /// Sorted by name, as is `ttnn`.
    pub ttir: &'static [&'static TtirOp],
    pub ttnn: &'static [&'static TtnnOp],
    pub locked: &'static [LockedOp],
    /// Sorted by TTIR op.
    pub tiles: &'static [&'static sfpu::TileOp],
    pub implementations: &'static [Implementation],
    pub composites: &'static [Legalization],
    /// The dtype that stands for a dtype on the device.
    pub device_dtype: &'static (dyn Fn(DType) -> DType + Sync),
    pub device_dtypes: &'static [DeviceDType],
    /// The source of `ttir_cpu.py`.
    pub ttir_cpu: &'static str,
}

/// A layer's entry point, or the spec's reason for having none.
pub type Support<T> = std::result::Result<T, &'static str>;

type Groups = dyn Fn(&OpState<Value>) -> Result<Vec<&[Value]>> + Sync;
type Workarounds =
    dyn for<'g> Fn(&'g Graph, &OpState<Traced<'g>>) -> Result<Vec<Workaround>> + Sync;
type Call = dyn for<'g> Fn(&'g Graph, &OpState<Traced<'g>>) -> Result<LibraryCall<'g>> + Sync;
type Encode = dyn Fn(&OpState<Value>, &mut TableWriter) -> Result<()> + Sync;
type Decode = dyn Fn(&TableReader) -> Result<OpState<Value>> + Sync;
type Apply = dyn for<'g> Fn(&'g Graph, &Dynamic<'g>) -> Result<Traced<'g>> + Sync;

/// What ops of both dialects have.
pub struct OpDef {
    /// With its dialect: `ttir.add`.
    pub name: &'static str,
    /// The names of its attributes.
    pub attributes: &'static [&'static str],
    pub trace: Trace,
    /// Without values, `trace` still verifies, but gives no outputs to infer results from.
    pub values: Support<()>,
    /// The positions of the operands that change in place; one past the last operand is absent.
    /// Such an op has no results, and its outputs are these operands' new values.
    pub in_place: &'static [usize],
    /// Whether the formula reads its result's dtype, so that it gives exactly that dtype.
    pub reads_result_dtype: bool,
    pub precision: &'static [Precision],
}

pub struct TtirOp {
    pub def: OpDef,
    pub lower: Support<Trace>,
    pub cpu: Support<CpuFunction>,
}

/// How to call an op's function in `ttir_cpu.py`.
pub struct CpuFunction {
    pub name: &'static str,
    pub operands: &'static [(&'static str, Arity)],
    /// The values of each operand.
    pub groups: &'static Groups,
    /// Each one's name in MLIR, and its keyword.
    pub attributes: &'static [(&'static str, &'static str, CpuForm)],
    pub results: &'static [&'static str],
    pub reads_result_shapes: bool,
    pub reads_encodings: bool,
}

/// What an attribute is in Python. The last three hold the arguments of their codecs.
pub enum CpuForm {
    /// A bool, a number, a string or a list of numbers.
    Plain,
    Tensor,
    Shape(&'static str),
    Record(&'static str, &'static [&'static str]),
    Enum(&'static str, &'static [(&'static str, &'static str)]),
}

pub struct TtnnOp {
    pub def: OpDef,
    /// Whether the op has a last operand of type `!ttnn.device`, which its struct leaves out.
    pub takes_device: bool,
    pub workarounds: &'static Workarounds,
    pub library_call: &'static Call,
    /// The field in each slot of the op's flatbuffer table, as `name: type`. A retired one is empty.
    pub slots: &'static [&'static str],
    pub encode: &'static Encode,
    /// The state that comes back has no result types.
    pub decode: &'static Decode,
    pub op_model: Support<()>,
}

/// How one primitive is written with ops, or with other primitives.
pub struct Implementation {
    pub primitive: &'static str,
    /// Takes the primitive's arguments as one list, in the order of [`sim::Node::arguments`].
    pub apply: &'static Apply,
}

/// How the ttnn library spells one of its dtypes.
pub struct DeviceDType {
    pub dtype: DType,
    pub python: &'static str,
    pub cpp: &'static str,
    /// The C++ type of one element.
    pub cpp_element: &'static str,
}

impl Catalogue {
    pub fn ttir_op(&self, name: &str) -> Option<&'static TtirOp> {
        self.ttir.binary_search_by(|op| op.def.name.cmp(name)).ok().map(|index| self.ttir[index])
    }

    pub fn ttnn_op(&self, name: &str) -> Option<&'static TtnnOp> {
        self.ttnn.binary_search_by(|op| op.def.name.cmp(name)).ok().map(|index| self.ttnn[index])
    }

    pub fn tile_op(&self, ttir: &str) -> Option<&'static sfpu::TileOp> {
        self.tiles.binary_search_by(|op| op.ttir.cmp(ttir)).ok().map(|index| self.tiles[index])
    }

    pub fn def(&self, name: &str) -> Option<&'static OpDef> {
        self.ttir_op(name).map(|op| &op.def).or_else(|| self.ttnn_op(name).map(|op| &op.def))
    }
}
