//! Tensors on their way to and from Python: a file of bare elements for each chip.

use crate::run::MeshTensor;
use ir::{DType, Result, ensure, error};
use serde::{Deserialize, Serialize};
use sim::Tensor;
use std::fs;
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct TensorFile {
    name: String,
    shape: Vec<usize>,
    dtype: String,
}

pub fn write(folder: &Path, tensors: &[MeshTensor]) -> Result<Vec<Vec<TensorFile>>> {
    let write = |name: String, tensor: &Tensor| {
        let written = fs::write(folder.join(&name), tensor.to_bytes()?);
        written.map_err(|cause| error!("cannot write in {}: {cause}", folder.display()))?;
        Ok(TensorFile {
            name,
            shape: tensor.shape().to_vec(),
            dtype: tensor.dtype().name().to_owned(),
        })
    };
    let each = tensors.iter().enumerate().map(|(index, tensor)| {
        let shards = tensor.shards().iter().enumerate();
        shards.map(|(chip, shard)| write(format!("input{index}.{chip}"), shard)).collect()
    });
    each.collect()
}

pub fn read(folder: &Path, files: &[Vec<TensorFile>]) -> Result<Vec<MeshTensor>> {
    let read = |TensorFile { name, shape, dtype }: &TensorFile| {
        let bytes =
            fs::read(folder.join(name)).map_err(|cause| error!("cannot read {name}: {cause}"))?;
        let dtype =
            DType::from_name(dtype).ok_or_else(|| error!("{name} has the dtype {dtype}"))?;
        Tensor::from_bytes(shape, dtype, &bytes)
    };
    let each = files.iter().map(|shards| {
        ensure!(!shards.is_empty(), "Python gave a tensor on no chip");
        shards.iter().map(read).collect::<Result<_>>().map(MeshTensor::per_chip)
    });
    each.collect()
}
