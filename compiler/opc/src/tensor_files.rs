//! Tensors in safetensors and `.npy` files.

use ir::{DType, Result, bail, ensure, error};
use safetensors::tensor::{Dtype, Metadata, TensorInfo, TensorView};
use sim::Tensor;
use std::fmt::Display;
use std::io::{self, Read};

/// As the format has it.
const MAX_HEADER_BYTES: u64 = 100_000_000;
pub const NPY_MAGIC: &[u8] = b"\x93NUMPY";

/// Each dtype, its name in safetensors, and its kind and width in NumPy, which lacks bf16.
const FORMATS: &[(DType, Dtype, &str)] = &[
    (DType::F32, Dtype::F32, "f4"),
    (DType::Bf16, Dtype::BF16, ""),
    (DType::F16, Dtype::F16, "f2"),
    (DType::F64, Dtype::F64, "f8"),
    (DType::I1, Dtype::BOOL, "b1"),
    (DType::I8, Dtype::I8, "i1"),
    (DType::I16, Dtype::I16, "i2"),
    (DType::I32, Dtype::I32, "i4"),
    (DType::I64, Dtype::I64, "i8"),
    (DType::Ui8, Dtype::U8, "u1"),
    (DType::Ui16, Dtype::U16, "u2"),
    (DType::Ui32, Dtype::U32, "u4"),
    (DType::Ui64, Dtype::U64, "u8"),
];

fn format_of(dtype: DType) -> Result<&'static (DType, Dtype, &'static str)> {
    let found = FORMATS.iter().find(|format| format.0.same_values(dtype));
    found.ok_or_else(|| error!("tensor files cannot hold {dtype}"))
}

pub fn read_safetensors(bytes: &[u8]) -> Result<Vec<(String, Tensor)>> {
    read_safetensors_where(bytes, |_| true)
}

/// Reads each tensor straight into its memory. One that is not wanted can be of any dtype, and takes none.
pub fn read_safetensors_where(
    mut file: impl Read,
    mut is_wanted: impl FnMut(&str) -> bool,
) -> Result<Vec<(String, Tensor)>> {
    let invalid = |cause: &dyn Display| error!("not a valid safetensors file: {cause}");
    let (mut length, mut header) = ([0; 8], Vec::new());
    file.read_exact(&mut length).map_err(|it| invalid(&it))?;
    ensure!(
        u64::from_le_bytes(length) <= MAX_HEADER_BYTES,
        "{}",
        invalid(&"its header is too large").message
    );
    file.by_ref()
        .take(u64::from_le_bytes(length))
        .read_to_end(&mut header)
        .map_err(|it| invalid(&it))?;
    let header: Metadata = serde_json::from_slice(&header).map_err(|it| invalid(&it))?;
    let (mut tensors, infos) = (Vec::new(), header.tensors());
    for name in header.offset_keys() {
        let TensorInfo { dtype, shape, data_offsets: (start, end) } = infos[&name];
        if !is_wanted(&name) {
            let size = (end - start) as u64;
            let skipped = io::copy(&mut file.by_ref().take(size), &mut io::sink())
                .map_err(|it| invalid(&it))?;
            ensure!(skipped == size, "{}", invalid(&"it ends early").message);
            continue;
        }
        let Some(&(dtype, ..)) = FORMATS.iter().find(|format| format.1 == *dtype) else {
            bail!("tensor `{name}` is {dtype:?}, which no op computes with");
        };
        let tensor = Tensor::build(shape, dtype, &mut |bytes| {
            file.read_exact(bytes).map_err(|it| invalid(&it))
        })?;
        tensors.push((name, tensor));
    }
    ensure!(
        file.read(&mut [0]).is_ok_and(|count| count == 0),
        "{}",
        invalid(&"it goes on after its last tensor").message
    );
    Ok(tensors)
}

pub fn write_safetensors(tensors: &[(String, Tensor)]) -> Result<Vec<u8>> {
    let failed = |cause| error!("cannot write safetensors: {cause}");
    let data = tensors.iter().map(|(_, tensor)| tensor.to_bytes()).collect::<Result<Vec<_>>>()?;
    let views = tensors.iter().zip(&data).map(|((name, tensor), bytes)| {
        let view = TensorView::new(format_of(tensor.dtype())?.1, tensor.shape().to_vec(), bytes);
        Ok((name, view.map_err(failed)?))
    });
    safetensors::serialize(views.collect::<Result<Vec<_>>>()?, None).map_err(failed)
}

/// The text of a .npy file's header, which is a Python dictionary, and the data after it.
fn npy_parts(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match bytes.strip_prefix(NPY_MAGIC)? {
        [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(length as usize)?;
    Some((str::from_utf8(header).ok()?, data))
}

/// The dtype's description, whether the first axis varies fastest, and the shape.
fn npy_header(header: &str) -> Option<(String, bool, Vec<usize>)> {
    let header = header.replace('"', "'").replace(char::is_whitespace, "");
    let value = |key: &str, end| header.split_once(key)?.1.split(end).next();
    let sizes = value("'shape':(", &[')'][..])?.split_terminator(',');
    let shape = sizes.map(|size| size.trim_end_matches('L').parse().ok()).collect::<Option<_>>()?;
    let is_fortran = value("'fortran_order':", &[',', '}'])? == "True";
    Some((value("'descr':", &[',', '}'])?.to_owned(), is_fortran, shape))
}

pub fn read_npy(bytes: &[u8]) -> Result<Tensor> {
    let parts = npy_parts(bytes).and_then(|(header, data)| Some((npy_header(header)?, data)));
    let ((description, is_fortran, mut shape), bytes) =
        parts.ok_or_else(|| error!("not a valid .npy file: its header cannot be read"))?;
    let code =
        description.trim_matches('\'').strip_prefix(['<', '|']).filter(|code| !code.is_empty());
    let Some(&(dtype, ..)) = FORMATS.iter().find(|format| Some(format.2) == code) else {
        bail!("the .npy dtype {description:.40} is not a little-endian bool, integer or float");
    };
    if !is_fortran {
        return Tensor::from_bytes(&shape, dtype, bytes);
    }
    shape.reverse();
    Ok(Tensor::from_bytes(&shape, dtype, bytes)?
        .permute(&(0..shape.len()).rev().collect::<Vec<_>>()))
}

/// bf16 is written as f32, which holds it exactly.
pub fn write_npy(tensor: &Tensor) -> Result<Vec<u8>> {
    let tensor = if tensor.dtype() == DType::Bf16 { &tensor.cast(DType::F32)? } else { tensor };
    let sizes: String = tensor.shape().iter().map(|size| format!("{size}, ")).collect();
    let code = format_of(tensor.dtype())?.2;
    let header = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({sizes}), }}");
    // The data must start at a multiple of 64 bytes, after ten of magic, version and length.
    let length = (header.len() + 11).next_multiple_of(64) - 10;
    let header = format!("{header:<0$}\n", length - 1);
    Ok([
        NPY_MAGIC,
        &[1, 0],
        &(length as u16).to_le_bytes()[..],
        header.as_bytes(),
        &tensor.to_bytes()?,
    ]
    .concat())
}
