//! A program's inputs and results in tensor files.

use crate::failure::{Failure, InFile, Outcome};
use crate::files;
use crate::tensor_files::{
    NPY_MAGIC, read_npy, read_safetensors_where, write_npy, write_safetensors,
};
use backend::run::MeshTensor;
use backend::{Mesh, Program};
use ir::{Number, Result, TensorType, bail, ensure};
use sim::{Summary, Tensor};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 64 << 30;
const SHOWN_KEYS: usize = 5;

/// One tensor for each of `types`. A safetensors file names its tensors `arg0`, `arg1`, ..., and
/// may hold others. A `.npy` file is the argument of its own name, or else that of its position among `paths`.
pub fn read_inputs(
    paths: &[PathBuf],
    types: &[&TensorType],
    mesh: Mesh,
) -> Outcome<Vec<MeshTensor>> {
    let mut inputs = vec![None; types.len()];
    let mut others = BTreeSet::new();
    let mut is_argument = |name: &str| {
        let is_argument = argument_index(name).is_some_and(|index| index < types.len());
        others.extend((!is_argument).then(|| format!("`{name:.80}`")));
        is_argument
    };
    for (position, path) in paths.iter().enumerate() {
        for (name, tensor) in read_file(path, position, &mut is_argument).in_file(path)? {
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
    let others = match others.len() {
        0 => String::new(),
        1..=SHOWN_KEYS => format!("; the other keys are {}", ir::join(others, ", ")),
        _ => {
            format!("; the other keys are {}, ...", ir::join(others.iter().take(SHOWN_KEYS), ", "))
        }
    };
    let given = |(index, input): (usize, Option<_>)| {
        let cause =
            || format!("`arg{index}`, a {}, is missing{others}", types[index].shape_and_element());
        input.ok_or_else(|| Failure::new(&paths[0], cause()))
    };
    inputs.into_iter().enumerate().map(given).collect()
}

fn argument_index(name: &str) -> Option<usize> {
    name.strip_prefix("arg")?.parse().ok()
}

fn is_npy(path: &Path) -> bool {
    files::has_extension(path, "npy")
}

fn read_file(
    path: &Path,
    position: usize,
    is_argument: impl FnMut(&str) -> bool,
) -> Result<Vec<(String, Tensor)>> {
    let (mut file, mut bytes) =
        (files::open(path, MAX_FILE_BYTES)?.0.take(MAX_FILE_BYTES), Vec::new());
    file.by_ref().take(16).read_to_end(&mut bytes).map_err(files::unreadable)?;
    files::ensure_not_foreign(&bytes)?;
    if !is_npy(path) && !bytes.starts_with(NPY_MAGIC) {
        let mut tensors = read_safetensors_where(bytes.chain(file), is_argument)?;
        tensors.sort_by(|a, b| a.0.cmp(&b.0));
        return Ok(tensors);
    }
    file.read_to_end(&mut bytes).map_err(files::unreadable)?;
    let index = path.file_stem().and_then(|stem| argument_index(stem.to_str()?));
    Ok(vec![(format!("arg{}", index.unwrap_or(position)), read_npy(&bytes)?)])
}

fn fitted(tensor: Tensor, ty: &TensorType, mesh: Mesh) -> Result<MeshTensor> {
    let (from, to) = (tensor.dtype(), ty.dtype());
    ensure!(to.is_float() || !from.is_float(), "holds {from}, but the argument is {to}");
    let converted = tensor.cast(to)?;
    ensure_no_overflow(&tensor, &converted)?;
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

/// A float may round, but not to an infinity. An integer must stay as it is.
fn ensure_no_overflow(given: &Tensor, converted: &Tensor) -> Result<()> {
    let (from, to) = (given.dtype(), converted.dtype());
    // Weights are large, so their values are listed only if one is at fault.
    let is_as_finite = || Summary::of(converted).not_finite == Summary::of(given).not_finite;
    if from.same_values(to) || to.is_float() && is_as_finite() {
        return Ok(());
    }
    let overflows = |(given, converted): &(Number, Number)| match converted {
        Number::Float(converted) => given.to_f64().is_finite() && !converted.is_finite(),
        Number::Int(converted) => given.to_int() != *converted,
    };
    let pairs = given.values()?.into_iter().zip(converted.values()?);
    let Some((index, (value, _))) = pairs.enumerate().find(|(_, pair)| overflows(pair)) else {
        return Ok(());
    };
    let value =
        if from.is_float() { format!("{:e}", value.to_f64()) } else { value.to_int().to_string() };
    bail!("holds values that do not fit in the argument's {to}: element {index} is {value}")
}

/// Where tensors go: all in one safetensors file, or each in a `.npy` file.
pub struct Destination<'a> {
    paths: &'a [PathBuf],
    prefix: &'static str,
}

impl<'a> Destination<'a> {
    /// Refuses paths that do not suit `count` tensors, before any work is done.
    pub fn new(paths: &'a [PathBuf], prefix: &'static str, count: usize) -> Outcome<Self> {
        let is_written = |path: &&PathBuf| {
            path.extension().is_none() || is_npy(path) || files::has_extension(path, "safetensors")
        };
        if let Some(path) = paths.iter().find(|path| !is_written(path)) {
            return Err(Failure::new(path, "tensors are written as .safetensors or .npy only"));
        }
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
