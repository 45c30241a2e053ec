//! Everything that is known about the ops, as the passes and the runtime see it.
//!
//! The entry points are closures, so that `opsmith try` can fill a catalogue from the specs at run
//! time, where `generated` fills one with compiled code.

use crate::emit::LibraryCall;
use crate::flatbuffer::LockedOp;
use crate::verdict::Precision;
use crate::{Legalization, Trace};
use dialect::{OpDef, Registry};
use ir::{DType, OpState, Result};
use rustc_hash::FxHashMap;
use sim::device::Workaround;
use sim::{Dynamic, Graph, Traced};
use std::ops::Deref;
use std::sync::{LazyLock, OnceLock};

pub struct Catalogue {
    /// Sorted by name, as is `ttnn`.
    pub ttir: &'static [&'static TtirOp],
    pub ttnn: &'static [&'static TtnnOp],
    pub locked: &'static [LockedOp],
    /// Sorted by TTIR op.
    pub tiles: &'static [&'static sfpu::TileOp],
    pub implementations: &'static [Implementation],
    pub composites: &'static [Legalization],
    /// Those that have a `when` come first.
    pub stablehlo: &'static [Legalization],
    pub fusions: &'static [Fusion],
    /// Has these ops, with their folds and patterns.
    pub registry: &'static (dyn Fn() -> &'static Registry + Sync),
    /// The dtype that stands for a dtype on the device.
    pub device_dtype: &'static (dyn Fn(DType) -> DType + Sync),
    pub device_dtypes: &'static [DeviceDType],
    /// The source of `ttir_cpu.py`.
    pub ttir_cpu: &'static str,
    pub index: Index,
}

/// The position of each op among all of them. Every pass looks up every op of a module.
pub struct Index(OnceLock<FxHashMap<&'static str, usize>>);

impl Index {
    pub const fn unfilled() -> Self {
        Self(OnceLock::new())
    }
}

/// A layer's entry point, or the spec's reason for having none.
pub type Support<T> = std::result::Result<T, &'static str>;

type Workarounds =
    dyn for<'g> Fn(&'g Graph, &OpState<Traced<'g>>) -> Result<Vec<Workaround>> + Sync;
type Call = dyn for<'g> Fn(&'g Graph, &OpState<Traced<'g>>) -> Result<LibraryCall<'g>> + Sync;
type Apply = dyn for<'g> Fn(&'g Graph, &Dynamic<'g>) -> Result<Traced<'g>> + Sync;

/// An op that has a formula: what TTIR and TTNN ops have beyond their definition.
pub struct TensorOp {
    pub definition: &'static (dyn Deref<Target = OpDef> + Sync),
    pub trace: Trace,
    /// Without values, `trace` still verifies, but gives no outputs to infer results from.
    pub values: Support<()>,
    /// Whether the formula reads its result's dtype, so that it gives exactly that dtype.
    pub reads_result_dtype: bool,
    pub precision: &'static [Precision],
}

impl TensorOp {
    pub fn definition(&self) -> &'static OpDef {
        self.definition
    }

    /// With its dialect: `ttir.add`.
    pub fn name(&self) -> &'static str {
        &self.definition().name
    }

    /// Such an op has no results, and its outputs are the new values of the operands that it writes.
    pub fn is_in_place(&self) -> bool {
        self.definition().written_operands().next().is_some()
    }

    /// The positions of the operands that change in place, among `count` operands.
    pub fn changed_operands(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        self.definition().written_operands().filter(move |&position| position < count)
    }
}

pub struct TtirOp {
    pub def: TensorOp,
    pub lower: Support<Trace>,
    pub cpu: Support<CpuFunction>,
}

/// What an op's function in `ttir_cpu.py` must be told beyond its operands and attributes.
#[derive(Clone, Copy, PartialEq)]
pub struct CpuFunction {
    pub reads_result_shapes: bool,
    pub reads_encodings: bool,
}

impl CpuFunction {
    pub const PLAIN: Self = Self { reads_result_shapes: false, reads_encodings: false };
}

pub struct TtnnOp {
    pub def: TensorOp,
    /// Whether the op has a last operand of type `!ttnn.device`, which its struct leaves out.
    pub takes_device: bool,
    pub workarounds: &'static Workarounds,
    pub library_call: &'static Call,
    pub op_model: Support<()>,
}

/// How one primitive is written with ops, or with other primitives.
pub struct Implementation {
    pub primitive: &'static str,
    /// Takes the primitive's arguments as one list, in the order of [`sim::Node::arguments`].
    pub apply: &'static Apply,
}

/// An op that replaces its own formula, wherever that is written out in other ops.
pub struct Fusion {
    pub op: &'static str,
    /// A module of its cases, which show what operands it may have.
    pub cases: &'static str,
    /// If not, one of `spellings` has its own formula under a condition.
    pub always: bool,
    /// Other formulas with the same values.
    pub spellings: &'static [Legalization],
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
    pub const fn empty() -> Self {
        Self {
            ttir: &[],
            ttnn: &[],
            locked: &[],
            tiles: &[],
            implementations: &[],
            composites: &[],
            stablehlo: &[],
            fusions: &[],
            registry: &|| {
                static EMPTY: LazyLock<Registry> = LazyLock::new(Registry::default);
                &EMPTY
            },
            device_dtype: &|dtype| dtype,
            device_dtypes: &[],
            ttir_cpu: "",
            index: Index::unfilled(),
        }
    }

    pub fn tensor_ops(&self) -> impl Iterator<Item = &'static TensorOp> + use<> {
        self.ttir.iter().map(|op| &op.def).chain(self.ttnn.iter().map(|op| &op.def))
    }

    fn position(&self, name: &str) -> Option<usize> {
        let names = || self.tensor_ops().map(TensorOp::name).zip(0..).collect();
        self.index.0.get_or_init(names).get(name).copied()
    }

    pub fn ttir_op(&self, name: &str) -> Option<&'static TtirOp> {
        self.ttir.get(self.position(name)?).copied()
    }

    pub fn ttnn_op(&self, name: &str) -> Option<&'static TtnnOp> {
        self.ttnn.get(self.position(name)?.checked_sub(self.ttir.len())?).copied()
    }

    pub fn tile_op(&self, ttir: &str) -> Option<&'static sfpu::TileOp> {
        self.tiles.binary_search_by(|op| op.ttir.cmp(ttir)).ok().map(|index| self.tiles[index])
    }

    pub fn def(&self, name: &str) -> Option<&'static TensorOp> {
        let at = self.position(name)?;
        Some(self.ttir.get(at).map_or_else(|| &self.ttnn[at - self.ttir.len()].def, |op| &op.def))
    }
}
