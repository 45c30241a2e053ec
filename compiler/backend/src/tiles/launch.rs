//! Runs a kernel over whole tensors: tilizes, shares the tiles out among cores, and untilizes.

use super::body::dtype_of;
use super::kernel::{Runtime, TileKernel};
use super::machine::{Api, Core, DataMovement};
use super::names::{format_of, spellings};
use super::walk::Walk;
use crate::{Catalogue, vector_unit};
use ir::{Number, Operation, Result, TensorType, ensure, error};
use rayon::prelude::*;
use sfpu::{Format, Grid, Packer};
use sim::{Arch, Tensor};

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
    walk: Walk,
    tiles: std::ops::Range<usize>,
    offset: usize,
    bytes: &'a mut [u8],
}

impl DataMovement for Share<'_> {
    fn read(&self, operand: usize, index: usize) -> Vec<u8> {
        let (operand, position) = (&self.operands[operand], self.tiles.start + index);
        operand.packed(match self.walk {
            Walk::Rows => operand.grid.source_of(self.grid, position),
            Walk::Columns | Walk::Mirrored => operand.grid.down_columns(position),
        })
    }

    fn write(&mut self, index: usize, packed: &[u8]) {
        let (tile, position) = (self.format.unpack(packed), self.tiles.start + index);
        let index =
            if self.walk == Walk::Columns { self.grid.down_columns(position) } else { position };
        self.grid.untilize(&tile, index, self.bytes, self.offset);
    }

    fn argument(&self, which: Runtime) -> usize {
        let down = if self.walk == Walk::Columns { self.grid.tiles_in_column() } else { 1 };
        match which {
            Runtime::TileCount => self.tiles.len(),
            Runtime::ColumnCount => self.tiles.len() / down,
            Runtime::TilesBelow => down - 1,
            Runtime::Stream => (self.tiles.start as u32).wrapping_mul(0x85eb_ca6b) as usize,
        }
    }
}

/// The result, of type `ty`, that `generic` gives by running `kernel`.
pub fn launch(
    generic: &Operation,
    kernel: &TileKernel,
    (catalogue, arch): (&Catalogue, Arch),
    operands: &[&Tensor],
    ty: &TensorType,
) -> Result<Tensor> {
    let blame = |error| generic.blame(error);
    let zeros = Tensor::full(&ty.shape, ty.dtype(), Number::Int(0))?;
    let walk = Walk::of(generic).map_err(blame)?;
    let (operands, mut result) = bind(kernel, walk, operands, &zeros).map_err(blame)?;
    if ty.volume() == 0 {
        return Ok(zeros);
    }
    let (grid, format, api) = (&result.grid, result.format, Api::new(catalogue));
    let together = if walk == Walk::Columns { grid.tiles_in_column() } else { 1 };
    let (bands_each, across) =
        (grid.bands().div_ceil(CORES).next_multiple_of(together), grid.tiles_in_band());
    let (mut shares, mut rest) = (Vec::new(), &mut result.bytes[..]);
    for first in (0..grid.bands()).step_by(bands_each) {
        let (end, offset) = (grid.bands().min(first + bands_each), grid.band_offset(first));
        let bytes;
        (bytes, rest) = rest.split_at_mut(grid.band_offset(end) - offset);
        let tiles = first * across..end * across;
        shares.push(Share { operands: &operands, grid, format, walk, tiles, offset, bytes });
    }
    let failure = shares.into_par_iter().find_map_first(|mut share| {
        let count = share.tiles.len();
        match Core::run(kernel, (&api, vector_unit(arch)), &mut share) {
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
    walk: Walk,
    operands: &[&Tensor],
    result: &Tensor,
) -> Result<(Vec<Untiled>, Untiled)> {
    let (count, buffers) = (operands.len(), kernel.buffers.len());
    ensure!(buffers == count + 1, "has {count} operands and a result, but {buffers} buffers");
    let wanted = result.shape();
    let untiled = operands.iter().zip(&kernel.buffers).map(|(operand, &(_, format))| {
        let mut shape = operand.shape().to_vec();
        if let (Walk::Mirrored, [.., rows, columns]) = (walk, &mut shape[..]) {
            std::mem::swap(rows, columns);
        }
        ensure!(
            walk == Walk::Rows || shape == wanted,
            "cannot walk {:?} as {} to make {wanted:?}",
            operand.shape(),
            walk.name()
        );
        let mut sizes = shape.iter().rev().zip(wanted.iter().rev());
        let fits = shape.len() <= wanted.len() && sizes.all(|(a, b)| a == b || *a == 1);
        ensure!(fits, "cannot broadcast {shape:?} to {wanted:?}");
        Untiled::new(operand, format)
    });
    Ok((untiled.collect::<Result<_>>()?, Untiled::new(result, kernel.buffers[count].1)?))
}
