//! A program's inputs and results in tensor files.

use crate::failure::{Failure, InFile, Outcome};
use crate::files;
use backend::run::MeshTensor;
use backend::{Mesh, Program};
use driver::{read_npy, read_safetensors, write_npy, write_safetensors};
use ir::{Result, TensorType, bail, ensure};
use sim::Tensor;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 64 << 30;

/// One tensor for each of `types`. A safetensors file names its tensors `arg0`, `arg1`, ...; a
/// `.npy` file is the argument of its own name, or else that of its position among `paths`.
pub fn read_inputs(
    paths: &[PathBuf],
    types: &[&TensorType],
    mesh: Mesh,
) -> Outcome<Vec<MeshTensor>> {
    let mut inputs = vec![None; types.len()];
    for (position, path) in paths.iter().enumerate() {
        for (name, tensor) in read_file(path, position).in_file(path)? {
            let Some(index) = argument_index(&name).filter(|&index| index < types.len()) else {
                let count = types.len();
                let cause = format!(
                    "there is no argument `{name}`: the function has {count}, named arg0, arg1, ..."
                );
                return Err(Failure::new(path, cause));
            };
            let input = fitted(tensor, types[index], mesh).map_err(|error| error.context(&name));
            if inputs[index].replace(input.in_file(path)?).is_some() {
                return Err(Failure::new(path, format_args!("`{name}` is given twice")));
            }
        }
    }
    let given = |(index, input): (usize, Option<_>)| {
        let cause = || format!("`arg{index}`, a {}, is missing", types[index].shape_and_element());
        input.ok_or_else(|| Failure::new(&paths[0], cause()))
    };
    inputs.into_iter().enumerate().map(given).collect()
}

fn argument_index(name: &str) -> Option<usize> {
    name.strip_prefix("arg")?.parse().ok()
}

fn is_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "npy")
}

fn read_file(path: &Path, position: usize) -> Result<Vec<(String, Tensor)>> {
    let bytes = files::read(path, MAX_FILE_BYTES)?;
    if !is_npy(path) && !bytes.starts_with(b"\x93NUMPY") {
        let mut tensors = read_safetensors(&bytes)?;
        tensors.sort_by(|a, b| a.0.cmp(&b.0));
        return Ok(tensors);
    }
    let index = path.file_stem().and_then(|stem| argument_index(stem.to_str()?));
    Ok(vec![(format!("arg{}", index.unwrap_or(position)), read_npy(&bytes)?)])
}

fn fitted(tensor: Tensor, ty: &TensorType, mesh: Mesh) -> Result<MeshTensor> {
    let (from, to) = (tensor.dtype(), ty.dtype());
    ensure!(to.is_float() || !from.is_float(), "holds {from}, but the argument is {to}");
    let converted = tensor.cast(to)?;
    if !to.is_float() && !from.same_values(to) {
        let kept = sim::compare(&converted, &tensor)? == sim::Agreement::EXACT;
        ensure!(kept, "holds values that do not fit in the argument's {to}");
    }
    match tensor.shape() {
        shape if shape == ty.shape => Ok(converted.into()),
        [rows, columns, rest @ ..]
            if mesh != [1, 1] && [*rows, *columns] == mesh && rest == ty.shape =>
        {
            Ok(MeshTensor::per_chip(converted.unstack().iter().flat_map(Tensor::unstack).collect()))
        }
        shape => bail!("has shape {shape:?}, but the argument has {:?}", ty.shape),
    }
}

/// Where tensors go: all in one safetensors file, or each in a `.npy` file.
pub struct Destination<'a> {
    paths: &'a [PathBuf],
    prefix: &'static str,
}

impl<'a> Destination<'a> {
    /// Refuses paths that do not suit `count` tensors, before any work is done.
    pub fn new(paths: &'a [PathBuf], prefix: &'static str, count: usize) -> Outcome<Self> {
        let npy_files = paths.iter().filter(|path| is_npy(path)).count();
        if npy_files == 0 && paths.len() <= 1 || npy_files == count && paths.len() == count {
            return Ok(Self { paths, prefix });
        }
        let cause =
            format!("name one safetensors file, or a .npy file for each of the {count} tensors");
        Err(Failure::new(&paths[0], cause))
    }

    /// On a mesh, each tensor gains two first axes: its rows and its columns.
    pub fn write(&self, tensors: &[MeshTensor], program: &Program) -> Outcome {
        let Some(first) = self.paths.first() else { return Ok(()) };
        let named = tensors.iter().enumerate().map(|(index, tensor)| {
            let whole = match program.mesh() {
                [1, 1] => tensor.on_chip(0).clone(),
                mesh => tensor.stacked(mesh)?,
            };
            Ok((format!("{}{index}", self.prefix), whole))
        });
        let named = named.collect::<Result<Vec<_>>>().in_file(first)?;
        if !is_npy(first) {
            return files::write(first, write_safetensors(&named).in_file(first)?);
        }
        let mut files = self.paths.iter().zip(&named);
        files.try_for_each(|(path, (_, tensor))| {
            files::write(path, write_npy(tensor).in_file(path)?)
        })
    }
}
