use crate::Mesh;
use ir::{BlockFloat, DType, Result, TensorType};
use sfpu::{Format, Packer};
use sim::Tensor;

/// A tensor on each chip of the mesh, in row-major order, or one that all the chips share.
#[derive(Clone, Debug)]
pub struct MeshTensor(Vec<Tensor>);

impl From<Tensor> for MeshTensor {
    fn from(tensor: Tensor) -> Self {
        Self(vec![tensor])
    }
}

impl MeshTensor {
    /// There is at least one shard, and all have one shape and dtype.
    pub fn per_chip(shards: Vec<Tensor>) -> Self {
        assert!(!shards.is_empty(), "a mesh has at least one chip");
        Self(shards)
    }

    pub fn shards(&self) -> &[Tensor] {
        &self.0
    }

    pub fn on_chip(&self, chip: usize) -> &Tensor {
        self.0.get(chip).unwrap_or(&self.0[0])
    }

    pub fn shape(&self) -> &[usize] {
        self.0[0].shape()
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.is_same(b))
    }

    pub fn cast(&self, dtype: DType) -> Result<Self> {
        self.0.iter().map(|shard| shard.cast(dtype)).collect::<Result<_>>().map(Self)
    }

    /// What a tensor of type `ty` holds of these values, once `packer` has written them.
    pub fn stored_as(&self, ty: &TensorType, packer: Packer) -> Result<Self> {
        let format = match ty.block_float() {
            None => return self.cast(ty.dtype()),
            Some(BlockFloat::Bfp8) => Format::Bfp8,
            Some(BlockFloat::Bfp4) => Format::Bfp4,
        };
        let width = ty.shape.last().map_or(1, |&it| it.max(1));
        let each = self.0.iter().map(|shard| {
            let bytes = shard.cast(ty.dtype())?.cast(DType::F32)?.to_bytes()?;
            let mut words =
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
            words.chunks_mut(width).for_each(|row| format.round_row(row, packer));
            let bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
            Tensor::from_bytes(shard.shape(), DType::F32, &bytes)?.cast(ty.dtype())
        });
        each.collect::<Result<_>>().map(Self)
    }

    /// The tensors of all chips, along two new first axes: the mesh's rows and its columns.
    pub fn stacked(&self, [rows, columns]: Mesh) -> Result<Tensor> {
        let chips: Vec<_> = (0..rows * columns).map(|chip| self.on_chip(chip).clone()).collect();
        Tensor::stack(&chips.chunks(columns).map(Tensor::stack).collect::<Result<Vec<_>>>()?)
    }
}
