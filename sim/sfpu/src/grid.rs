//! How the last two axes of a tensor are cut into tiles.

use crate::{SIDE, TILE_ELEMENTS, Tile};

/// The bytes of one element of an untiled tensor.
const WORD: usize = 4;

/// Tiles count along a band of 32 rows, then down the bands, then through the leading axes.
#[derive(Clone, Debug)]
pub struct Grid {
    leading: Vec<usize>,
    pub rows: usize,
    pub columns: usize,
}

impl Grid {
    pub fn new(shape: &[usize]) -> Self {
        let mut leading = shape.to_vec();
        let columns = leading.pop().unwrap_or(1);
        Self { rows: leading.pop().unwrap_or(1), columns, leading }
    }

    pub fn bands(&self) -> usize {
        self.leading.iter().product::<usize>() * self.rows.div_ceil(SIDE)
    }

    pub fn tiles_in_band(&self) -> usize {
        self.columns.div_ceil(SIDE)
    }

    pub fn tiles_in_column(&self) -> usize {
        self.rows.div_ceil(SIDE)
    }

    /// The tile at this position, when each matrix is gone through column by column.
    pub fn down_columns(&self, position: usize) -> usize {
        let (down, across) = (self.tiles_in_column(), self.tiles_in_band());
        position - position % (down * across) + position % down * across + position / down % across
    }

    /// Where a band starts in the untiled bytes.
    pub fn band_offset(&self, band: usize) -> usize {
        let down = self.rows.div_ceil(SIDE);
        (band / down * self.rows + band % down * SIDE) * self.columns * WORD
    }

    /// The tile here that is broadcast to tile `index` of `result`.
    pub fn source_of(&self, result: &Self, index: usize) -> usize {
        let (mut rest, mut source, mut stride) = (index, 0, 1);
        for (own, theirs) in self.counts_from_last().zip(result.counts_from_last()) {
            source += rest % theirs % own * stride;
            (rest, stride) = (rest / theirs, stride * own);
        }
        source
    }

    /// One tile of the untiled `bytes`, padded with zeros.
    pub fn tilize(&self, bytes: &[u8], index: usize) -> Tile {
        let mut tile = [0; TILE_ELEMENTS];
        for (row, (start, end)) in tile.chunks_mut(SIDE).zip(self.spans(index)) {
            for (word, source) in row.iter_mut().zip(bytes[start..end].as_chunks().0) {
                *word = u32::from_le_bytes(*source);
            }
        }
        tile
    }

    /// Writes a tile, without its padding, to the untiled bytes from `offset` on.
    pub fn untilize(&self, tile: &Tile, index: usize, bytes: &mut [u8], offset: usize) {
        for (row, (start, end)) in tile.chunks(SIDE).zip(self.spans(index)) {
            let targets = bytes[start - offset..end - offset].as_chunks_mut().0;
            targets.iter_mut().zip(row).for_each(|(target, word)| *target = word.to_le_bytes());
        }
    }

    fn counts_from_last(&self) -> impl Iterator<Item = usize> {
        let in_matrix = [self.tiles_in_band(), self.rows.div_ceil(SIDE)];
        in_matrix.into_iter().chain(self.leading.iter().rev().copied())
    }

    /// The untiled bytes of each row of a tile.
    fn spans(&self, index: usize) -> impl Iterator<Item = (usize, usize)> {
        let (band, column) = (index / self.tiles_in_band(), index % self.tiles_in_band() * SIDE);
        let width = SIDE.min(self.columns - column) * WORD;
        let rows = self.band_offset(band)..self.band_offset(band + 1);
        let starts = rows.step_by(self.columns * WORD).map(move |row| row + column * WORD);
        starts.map(move |start| (start, start + width))
    }
}
