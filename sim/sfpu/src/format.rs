//! How a tile lies in memory: four faces, in one of the number formats.

use crate::{Lane, SIDE, TILE_ELEMENTS, Tile};

const FACE_SIDE: usize = SIDE / 2;
const FACE_ROWS: usize = TILE_ELEMENTS / FACE_SIDE;
const SIGNIFICAND_BITS: u32 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F32,
    Bf16,
    /// Each row of a face shares its largest exponent, as in `Bfp4`.
    Bfp8,
    Bfp4,
    I32,
}

/// Who writes a block format. The host rounds ties to even, and the device away from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packer {
    Host,
    Device,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::F32, Self::Bf16, Self::Bfp8, Self::Bfp4, Self::I32];

    pub fn lane(self) -> Lane {
        if self == Self::I32 { Lane::Int } else { Lane::Float }
    }

    /// The bits of one element, without a shared exponent.
    pub fn bits(self) -> usize {
        match self {
            Self::F32 | Self::I32 => 32,
            Self::Bf16 => 16,
            Self::Bfp8 => 8,
            Self::Bfp4 => 4,
        }
    }

    pub fn pack(self, tile: &Tile, packer: Packer) -> Vec<u8> {
        let rows = (0..FACE_ROWS).map(|row| &tile[face_row_start(row)..][..FACE_SIDE]);
        let mut bytes = Vec::with_capacity(FACE_ROWS + TILE_ELEMENTS * self.bits() / 8);
        if self.bits() < 16 {
            bytes.extend(rows.clone().map(|row| shared_exponent(row) as u8));
        }
        for row in rows {
            let shared = shared_exponent(row);
            let code = |&word: &u32| encode(word, shared, self.bits() as u32 - 1, packer);
            match self {
                Self::F32 | Self::I32 => bytes.extend(row.iter().flat_map(|x| x.to_le_bytes())),
                Self::Bf16 => bytes.extend(row.iter().flat_map(|&x| to_bf16(x).to_le_bytes())),
                Self::Bfp8 => bytes.extend(row.iter().map(code)),
                Self::Bfp4 => bytes.extend(row.chunks(2).map(|x| code(&x[0]) | code(&x[1]) << 4)),
            }
        }
        bytes
    }

    /// `bytes` are what [`Self::pack`] gave.
    pub fn unpack(self, bytes: &[u8]) -> Tile {
        let (exponents, data) = bytes.split_at(if self.bits() < 16 { FACE_ROWS } else { 0 });
        let mut tile = [0; TILE_ELEMENTS];
        for (row, data) in data.chunks(FACE_SIDE * self.bits() / 8).enumerate() {
            for (at, word) in tile[face_row_start(row)..][..FACE_SIDE].iter_mut().enumerate() {
                *word = match self {
                    Self::F32 | Self::I32 => u32::from_le_bytes(data.as_chunks().0[at]),
                    Self::Bf16 => u32::from(u16::from_le_bytes(data.as_chunks().0[at])) << 16,
                    Self::Bfp8 => decode(data[at], exponents[row], 7),
                    Self::Bfp4 => decode(data[at / 2] >> (at % 2 * 4) & 0xf, exponents[row], 3),
                };
            }
        }
        tile
    }

    /// Rounds f32s to what a block format holds of them. They are one row of a tensor.
    pub fn round_row(self, row: &mut [u32], packer: Packer) {
        let width = self.bits() as u32 - 1;
        for block in row.chunks_mut(FACE_SIDE) {
            let shared = shared_exponent(block);
            block.iter_mut().for_each(|it| {
                *it = decode(encode(*it, shared, width, packer), shared as u8, width)
            });
        }
    }

    /// Converts a DST slot to `to`. A block format only takes effect when the tile is packed.
    pub fn convert(self, to: Self, tile: &mut Tile) {
        match (self.lane(), to.lane()) {
            (Lane::Int, Lane::Float) => *tile = tile.map(|x| (x as i32 as f32).to_bits()),
            (Lane::Float, Lane::Int) => *tile = tile.map(|x| f32::from_bits(x) as i32 as u32),
            _ => {}
        }
        if to == Self::Bf16 {
            *tile = tile.map(|x| u32::from(to_bf16(x)) << 16);
        }
    }
}

/// Where a row of a face starts in a row-major tile. Faces go left to right, then down.
fn face_row_start(index: usize) -> usize {
    let (face, row) = (index / FACE_SIDE, index % FACE_SIDE);
    (face / 2 * FACE_SIDE + row) * SIDE + face % 2 * FACE_SIDE
}

/// Rounds ties to even.
fn to_bf16(word: u32) -> u16 {
    match f32::from_bits(word).is_nan() {
        true => (word >> 16) as u16 | 0x40,
        false => ((word + 0x7fff + (word >> 16 & 1)) >> 16) as u16,
    }
}

fn exponent(word: u32) -> u32 {
    word >> 23 & 0xff
}

fn shared_exponent(row: &[u32]) -> u32 {
    row.iter().map(|&word| exponent(word)).fold(0, u32::max)
}

/// A sign above `width` bits of magnitude.
fn encode(word: u32, shared: u32, width: u32, packer: Packer) -> u8 {
    let significand = if exponent(word) == 0 { 0 } else { word & 0x7f_ffff | 0x80_0000 };
    // What the alignment shifts out is lost before rounding, so it never breaks a tie.
    let aligned = significand.unbounded_shr(shared - exponent(word));
    let dropped = SIGNIFICAND_BITS - width;
    let tie_goes_up = if packer == Packer::Host { aligned >> dropped & 1 } else { 1 };
    let rounded = (aligned + (1 << (dropped - 1)) - 1 + tie_goes_up) >> dropped;
    let magnitude = rounded.min((1 << width) - 1);
    (if magnitude == 0 { 0 } else { word >> 31 << width | magnitude }) as u8
}

fn decode(code: u8, shared: u8, width: u32) -> u32 {
    let unit = f64::from_bits((u64::from(shared) + 1023 - 127 - u64::from(width - 1)) << 52);
    let magnitude = f64::from(code & ((1 << width) - 1)) * unit;
    u32::from(code >> width) << 31 | (magnitude as f32).to_bits()
}
