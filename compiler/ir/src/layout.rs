//! `#ttnn.ttnn_layout`: where a tensor is stored, and whether in tiles.

use crate::{DType, Encoding, join};

const TILE: usize = 32;
const GRID_WIDTH: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// In 32x32 tiles, or else row-major.
    pub tiled: bool,
    pub memory: Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    Host,
    Dram,
    L1,
    /// Rows split evenly over the L1 of the first `cores` cores.
    HeightSharded {
        cores: u32,
    },
}

impl Default for Layout {
    fn default() -> Self {
        Self { tiled: true, memory: Memory::Dram }
    }
}

impl Layout {
    pub const MAX_CORES: u32 = 64;

    /// `shape` as stored: at least two axes, the last two padded to whole tiles if tiled.
    fn padded(self, shape: &[usize]) -> Vec<usize> {
        let mut padded = vec![1; 2usize.saturating_sub(shape.len())];
        padded.extend(shape);
        if self.tiled {
            padded.iter_mut().rev().take(2).for_each(|size| *size = size.next_multiple_of(TILE));
        }
        padded
    }

    /// The rows and columns that one core holds, or the whole tensor unless it is sharded.
    pub fn shard_shape(self, shape: &[usize]) -> [usize; 2] {
        let padded = self.padded(shape);
        let (rows, columns) = padded.split_at(padded.len() - 1);
        let rows = rows.iter().product::<usize>().div_ceil(self.cores() as usize);
        [if self.tiled { rows.next_multiple_of(TILE) } else { rows }, columns[0]]
    }

    /// The bytes that a tensor takes, padding included.
    pub fn bytes(self, shape: &[usize], dtype: DType) -> usize {
        self.padded(shape).iter().product::<usize>() * dtype.bytes()
    }

    pub fn cores(self) -> u32 {
        match self.memory {
            Memory::HeightSharded { cores } => cores,
            _ => 1,
        }
    }

    /// The cores of a sharded tensor as inclusive rectangles: `[x0, y0, x1, y1]`.
    pub fn core_ranges(self) -> Vec<[u32; 4]> {
        let (rows, rest) = (self.cores() / GRID_WIDTH, self.cores() % GRID_WIDTH);
        let full_rows = (rows > 0).then(|| [0, 0, GRID_WIDTH - 1, rows - 1]);
        let last_row = (rest > 0).then(|| [0, rows, rest - 1, rows]);
        full_rows.into_iter().chain(last_row).collect()
    }

    pub(crate) fn encoding(self, shape: &[usize], dtype: DType) -> Encoding {
        let [rows, columns] = self.shard_shape(shape);
        let shard = if self.tiled {
            let element = dtype.name().replace("ui", "u");
            format!("{}x{}x!ttcore.tile<32x32, {element}>", rows / TILE, columns / TILE)
        } else {
            format!("{rows}x{columns}x{dtype}")
        };
        let (buffer, placement) = match self.memory {
            Memory::Host => ("system_memory", String::new()),
            Memory::Dram => ("dram", ", <interleaved>".into()),
            Memory::L1 => ("l1", ", <interleaved>".into()),
            Memory::HeightSharded { .. } => {
                let ranges = self
                    .core_ranges()
                    .into_iter()
                    .map(|[x0, y0, x1, y1]| format!("#ttnn.core_range<({x0},{y0}), ({x1},{y1})>"));
                ("l1", format!(", <height_sharded>, core_ranges = <[{}]>", join(ranges, ", ")))
            }
        };
        let text = format!(
            "#ttnn.ttnn_layout<{}, <{}x1>, memref<{shard}, #ttnn.buffer_type<{buffer}>>{placement}>",
            self.affine_map(shape),
            self.cores(),
        );
        Encoding { text: text.into(), layout: Some(self) }
    }

    /// The map from an element's index to its stored row and column.
    fn affine_map(self, shape: &[usize]) -> String {
        let last = match shape.len() {
            0 => return "() -> (0, 0)".into(),
            1 => return "(d0) -> (0, d0)".into(),
            rank => rank - 1,
        };
        let padded = self.padded(shape);
        let row = (0..last).map(|axis| match padded[axis + 1..last].iter().product::<usize>() {
            1 => format!("d{axis}"),
            stride => format!("d{axis} * {stride}"),
        });
        let axes = (0..=last).map(|axis| format!("d{axis}"));
        format!("({}) -> ({}, d{last})", join(axes, ", "), join(row, " + "))
    }

    /// `None` for another attribute, and for width and block sharding.
    pub(crate) fn from_text(text: &str) -> Option<Self> {
        let text: String = text.strip_prefix("#ttnn.ttnn_layout<")?.split_whitespace().collect();
        let memory = if text.contains("<height_sharded>") {
            let grid = text.split_once("),<")?.1.split_once('>')?.0.split_once('x')?;
            let cores = grid.0.parse::<u32>().ok()?.checked_mul(grid.1.parse().ok()?)?;
            (1..=Self::MAX_CORES).contains(&cores).then_some(Memory::HeightSharded { cores })?
        } else if text.contains("_sharded>") {
            return None;
        } else if text.contains("<system_memory>") {
            Memory::Host
        } else if text.contains("<l1>") {
            Memory::L1
        } else {
            Memory::Dram
        };
        Some(Self { tiled: text.contains("!ttcore.tile<"), memory })
    }
}

impl std::fmt::Display for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.tiled { "tile " } else { "row_major " })?;
        match self.memory {
            Memory::Host => f.write_str("host"),
            Memory::Dram => f.write_str("dram"),
            Memory::L1 => f.write_str("l1"),
            Memory::HeightSharded { cores } => write!(f, "height_sharded({cores})"),
        }
    }
}
