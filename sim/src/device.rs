//! The device model: what a kernel demands of its tensors, and what the chip refuses.

use crate::{Arch, Graph, Int, NodeId, Primitive, Traced, meta};
use ir::{DType, Layout, Memory, Result, TensorType, bail, ensure};

/// Each page of a buffer in L1 starts at a multiple of this. A page is a tile, or else a row.
const L1_ALIGNMENT: usize = 16;

/// The bytes of DRAM and of L1 that the device sets aside for a tensor.
pub fn footprint(ty: &TensorType, arch: Arch) -> [usize; 2] {
    let layout = ty.layout().unwrap_or_default();
    let [rows, columns] = layout.shard_shape(&ty.shape);
    let bytes = |alignment| {
        // Each 16 elements of a block float share a byte of exponent.
        let row = ty
            .block_float()
            .map_or(columns * ty.dtype().bytes(), |it| columns * it.bits() / 8 + columns / 16);
        let row = if layout.tiled { row } else { row.next_multiple_of(alignment) };
        rows * layout.cores() as usize * row
    };
    match layout.memory {
        Memory::Host => [0, 0],
        Memory::Dram => [bytes(arch.chip().dram_alignment), 0],
        _ => [0, bytes(L1_ALIGNMENT)],
    }
}

/// The tensors of an op that a [`Workaround`] is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// By position among the op's operand values.
    Operands(Vec<usize>),
    Result(usize),
    /// Each tensor of an op whose only result is variadic.
    EachResult,
    /// The call as a whole: the library takes it, and the kernel gets it wrong in this way.
    Fault(&'static str),
}

/// What a device op demands of an operand, or makes of a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Workaround {
    pub target: Target,
    dtypes: Vec<DType>,
    tiled: Option<bool>,
    memory: Option<Memory>,
    anywhere: bool,
}

impl Workaround {
    pub fn operand<'g>(tensors: impl IntoIterator<Item = Traced<'g>>) -> Self {
        Self::on(Target::Operands(tensors.into_iter().map(Traced::id).collect()))
    }

    pub fn result(index: usize) -> Self {
        Self::on(Target::Result(index))
    }

    pub fn each_result() -> Self {
        Self::on(Target::EachResult)
    }

    pub fn fault(effect: &'static str) -> Self {
        Self::on(Target::Fault(effect))
    }

    fn on(target: Target) -> Self {
        Self { target, dtypes: Vec::new(), tiled: None, memory: None, anywhere: false }
    }

    pub fn dtypes(self, dtypes: &[DType]) -> Self {
        Self { dtypes: dtypes.to_vec(), ..self }
    }

    pub fn row_major(self) -> Self {
        Self { tiled: Some(false), ..self }
    }

    pub fn tile(self) -> Self {
        Self { tiled: Some(true), ..self }
    }

    pub fn memory(self, memory: Memory) -> Self {
        Self { memory: Some(memory), ..self }
    }

    pub fn height_sharded(self, cores: Int) -> Result<Self> {
        let most = Layout::MAX_CORES;
        ensure!(
            (1..=most.into()).contains(&cores),
            "cannot shard over {cores} cores: the chip has {most}"
        );
        Ok(self.memory(Memory::HeightSharded { cores: cores as u32 }))
    }

    /// The tensor may be on the host as well as on the device.
    pub fn anywhere(self) -> Self {
        Self { anywhere: true, ..self }
    }

    pub fn covers_operand(&self, position: usize) -> bool {
        matches!(&self.target, Target::Operands(positions) if positions.contains(&position))
    }

    pub fn covers_result(&self, index: usize) -> bool {
        [Target::Result(index), Target::EachResult].contains(&self.target)
    }

    /// Replaces each dtype by the one that stands for it on the device.
    pub fn on_device(mut self, device_dtype: impl Fn(DType) -> DType) -> Self {
        self.dtypes.iter_mut().for_each(|dtype| *dtype = device_dtype(*dtype));
        self
    }

    /// The first allowed dtype that holds every value of `dtype`, or else the first of its kind.
    fn dtype_for(&self, dtype: DType) -> DType {
        let allowed = || self.dtypes.iter().copied();
        let of_its_kind = || allowed().filter(|other| other.is_float() == dtype.is_float());
        (allowed().find(|other| other.same_values(dtype)).map(|_| dtype))
            .or_else(|| of_its_kind().find(|&other| meta::promote(other, dtype) == other))
            .or_else(|| allowed().find(|&other| crate::casts::holds(other, dtype)))
            .or_else(|| of_its_kind().next())
            .or_else(|| allowed().max_by_key(|other| other.bits()))
            .unwrap_or(dtype)
    }
}

/// The dtype and layout nearest to those of `ty` that meet all of `workarounds`.
pub fn fitted<'a>(
    ty: &TensorType,
    workarounds: impl Iterator<Item = &'a Workaround>,
) -> (DType, Layout) {
    let (mut dtype, mut layout) = (ty.dtype(), ty.layout().unwrap_or_default());
    let (mut memory, mut anywhere) = (None, false);
    for workaround in workarounds {
        dtype = workaround.dtype_for(dtype);
        layout.tiled = workaround.tiled.unwrap_or(layout.tiled);
        memory = workaround.memory.or(memory);
        anywhere |= workaround.anywhere;
    }
    let must_move = layout.memory == Memory::Host && !anywhere;
    layout.memory = memory.unwrap_or(if must_move { Memory::Dram } else { layout.memory });
    (dtype, layout)
}

/// Refuses a tensor that does not meet `workarounds`, as the device would.
pub fn check_tensor<'a>(
    what: &str,
    ty: &TensorType,
    workarounds: impl Iterator<Item = &'a Workaround>,
) -> Result<()> {
    let (dtype, layout) = fitted(ty, workarounds);
    let given = ty.layout().unwrap_or_default();
    ensure!(
        dtype == ty.dtype(),
        "is refused by the device: {what} is {}, but must be {dtype}",
        ty.dtype()
    );
    ensure!(layout == given, "is refused by the device: {what} is {given}, but must be {layout}");
    Ok(())
}

/// Refuses what no kernel on the chip does, whatever the op's spec says.
pub fn check_kernel(graph: &Graph, outputs: &[NodeId]) -> Result<()> {
    let (uses, nodes) = (graph.use_counts(outputs), graph.nodes());
    for (id, node) in nodes.iter().enumerate() {
        if uses[id] > 0
            && let Primitive::Take { .. } = node.primitive
            && let index = &nodes[node.operands[1]]
            && index.primitive == Primitive::Input
            && !matches!(index.dtype, DType::Ui32 | DType::Ui16)
        {
            bail!(
                "is refused by the device: its index is {}, but must be ui32 or ui16",
                index.dtype
            );
        }
    }
    Ok(())
}
