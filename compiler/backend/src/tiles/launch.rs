//! Runs a kernel over whole tensors: tilizes, shares the tiles out among cores, and untilizes.

use super::body::dtype_of;
use super::kernel::TileKernel;
use super::machine::{Api, Core, DataMovement};
use super::names::{format_of, spellings};
use crate::Catalogue;
use ir::{Number, Operation, Result, TensorType, ensure, error};
use rayon::prelude::*;
use sfpu::{Format, Grid, Packer};
use sim::Tensor;

const CORES: usize = 64;

/// A tensor as 32-bit words, and the format that its tiles travel in.
struct Untiled {
    grid: Grid,
    format: Format,
    bytes: Vec<u8>,
}

impl Untiled {
    fn new(tensor: &Tensor, format: Format) -> Result<Self> {
        let (name, dtype) = (spellings(format).0, tensor.dtype());
        let fits = format_of(dtype).is_some_and(|own| own.lane() == format.lane());
        ensure!(fits, "has a tensor of {dtype} for a buffer of {name}");
        let bytes = tensor.cast(dtype_of(format.lane()))?.to_bytes()?;
        Ok(Self { grid: Grid::new(tensor.shape()), format, bytes })
    }

    fn packed(&self, index: usize) -> Vec<u8> {
        self.format.pack(&self.grid.tilize(&self.bytes, index), Packer::Host)
    }

    fn into_tensor(self, like: &Tensor) -> Result<Tensor> {
        Tensor::from_bytes(like.shape(), dtype_of(self.format.lane()), &self.bytes)?
            .cast(like.dtype())
    }
}

/// The values that `tensor` has once the host has written it in `format`.
pub fn round_to_format(tensor: &Tensor, format: Format) -> Result<Tensor> {
    let mut untiled = Untiled::new(tensor, format)?;
    for index in 0..untiled.grid.bands() * untiled.grid.tiles_in_band() {
        let tile = format.unpack(&untiled.packed(index));
        untiled.grid.untilize(&tile, index, &mut untiled.bytes, 0);
    }
    untiled.into_tensor(tensor)
}

/// The bands of the result that one core makes.
struct Share<'a> {
    operands: &'a [Untiled],
    grid: &'a Grid,
    format: Format,
    tiles: std::ops::Range<usize>,
    offset: usize,
    bytes: &'a mut [u8],
}

impl DataMovement for Share<'_> {
    fn read(&self, operand: usize, index: usize) -> Vec<u8> {
        let operand = &self.operands[operand];
        operand.packed(operand.grid.source_of(self.grid, self.tiles.start + index))
    }

    fn write(&mut self, index: usize, packed: &[u8]) {
        let tile = self.format.unpack(packed);
        self.grid.untilize(&tile, self.tiles.start + index, self.bytes, self.offset);
    }
}

/// The result, of type `ty`, that `generic` gives by running `kernel`.
pub fn launch(
    generic: &Operation,
    kernel: &TileKernel,
    catalogue: &Catalogue,
    operands: &[&Tensor],
    ty: &TensorType,
) -> Result<Tensor> {
    let blame = |error| generic.blame(error);
    let zeros = Tensor::full(&ty.shape, ty.dtype(), Number::Int(0))?;
    let (operands, mut result) = bind(kernel, operands, &zeros).map_err(blame)?;
    if ty.volume() == 0 {
        return Ok(zeros);
    }
    let (grid, format, api) = (&result.grid, result.format, Api::new(catalogue));
    let (bands_each, across) = (grid.bands().div_ceil(CORES), grid.tiles_in_band());
    let (mut shares, mut rest) = (Vec::new(), &mut result.bytes[..]);
    for first in (0..grid.bands()).step_by(bands_each) {
        let (end, offset) = (grid.bands().min(first + bands_each), grid.band_offset(first));
        let bytes;
        (bytes, rest) = rest.split_at_mut(grid.band_offset(end) - offset);
        let tiles = first * across..end * across;
        shares.push(Share { operands: &operands, grid, format, tiles, offset, bytes });
    }
    let failure = shares.into_par_iter().find_map_first(|mut share| {
        let count = share.tiles.len();
        match Core::run(kernel, &api, &mut share, count) {
            Ok(made) if made == count => None,
            Ok(made) => Some(blame(error!("has a kernel that pushes {made} of its {count} tiles"))),
            Err(error) => Some(error.at(generic.location.position)),
        }
    });
    failure.map_or(Ok(()), Err)?;
    result.into_tensor(&zeros).map_err(blame)
}

fn bind(
    kernel: &TileKernel,
    operands: &[&Tensor],
    result: &Tensor,
) -> Result<(Vec<Untiled>, Untiled)> {
    let (count, buffers) = (operands.len(), kernel.buffers.len());
    ensure!(buffers == count + 1, "has {count} operands and a result, but {buffers} buffers");
    let wanted = result.shape();
    let untiled = operands.iter().zip(&kernel.buffers).map(|(operand, &(_, format))| {
        let shape = operand.shape();
        let mut sizes = shape.iter().rev().zip(wanted.iter().rev());
        let fits = shape.len() <= wanted.len() && sizes.all(|(a, b)| a == b || *a == 1);
        ensure!(fits, "cannot broadcast {shape:?} to {wanted:?}");
        Untiled::new(operand, format)
    });
    Ok((untiled.collect::<Result<_>>()?, Untiled::new(result, kernel.buffers[count].1)?))
}
