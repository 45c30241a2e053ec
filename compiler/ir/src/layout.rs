//! `#ttnn.ttnn_layout`: where a tensor is stored, and whether in tiles.

use crate::{DType, Encoding, TensorType, join};

const TILE: usize = 32;
const GRID_WIDTH: u32 = 8;
/// More than any chip has.
const MAX_STATED_CORES: u32 = 1024;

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
    /// Columns split likewise.
    WidthSharded {
        cores: u32,
    },
    /// Both split over a rectangle of cores.
    BlockSharded {
        rows: u32,
        columns: u32,
    },
}

impl Memory {
    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Dram => "dram",
            Self::L1 => "l1",
            Self::HeightSharded { .. } => "height_sharded",
            Self::WidthSharded { .. } => "width_sharded",
            Self::BlockSharded { .. } => "block_sharded",
        }
    }

    pub fn is_sharded(self) -> bool {
        !matches!(self, Self::Host | Self::Dram | Self::L1)
    }

    /// Into how many parts the rows are split, and the columns.
    pub fn grid(self) -> [u32; 2] {
        match self {
            Self::HeightSharded { cores } => [cores, 1],
            Self::WidthSharded { cores } => [1, cores],
            Self::BlockSharded { rows, columns } => [rows, columns],
            Self::Host | Self::Dram | Self::L1 => [1, 1],
        }
    }
}

/// The inclusive rectangles `[x0, y0, x1, y1]` of `[#ttnn.core_range<(x0,y0), (x1,y1)>, ..]`.
pub fn core_ranges_in(list: &str) -> Option<Vec<[u32; 4]>> {
    let list: String = list.split_whitespace().collect();
    let inside = if list.is_empty() { "" } else { list.strip_prefix('[')?.strip_suffix(']')? };
    let each = inside.split_terminator('>').map(|range| {
        let corners = range
            .trim_start_matches(',')
            .trim_start_matches("#ttnn.core_range")
            .strip_prefix("<(")?;
        let corners = corners.strip_suffix(')')?.replace("),(", ",");
        let numbers: Vec<_> =
            corners.split(',').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        numbers.try_into().ok().filter(|[x0, y0, x1, y1]: &[u32; 4]| x0 <= x1 && y0 <= y1)
    });
    each.collect()
}

/// Where the parts of a sharded tensor are.
pub struct Shards {
    pub cores: Vec<[u32; 4]>,
    /// The rows and columns that one core holds.
    pub shape: [usize; 2],
}

impl TensorType {
    /// As the encoding states them, or else as Opsmith would place them.
    pub fn shards(&self) -> Option<Shards> {
        let layout = self.layout().filter(|it| it.memory.is_sharded())?;
        let text: String = self.encoding_text().split_whitespace().collect();
        let stated_cores = || {
            let list = text.split_once("core_ranges=")?.1;
            core_ranges_in(list.get(list.find('[')?..=list.find(']')?)?)
        };
        let stated_shape = || {
            let mut sizes =
                text.split_once("memref<")?.1.split('x').map(|it| it.parse::<usize>().ok());
            let mut next = || sizes.next()??.checked_mul(if layout.tiled { TILE } else { 1 });
            Some([next()?, next()?])
        };
        Some(Shards {
            cores: stated_cores().unwrap_or_else(|| layout.core_ranges()),
            shape: stated_shape().unwrap_or_else(|| layout.shard_shape(&self.shape)),
        })
    }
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
        let part = |size: usize, parts: u32| {
            size.div_ceil(parts as usize).next_multiple_of(if self.tiled { TILE } else { 1 })
        };
        let [down, across] = self.memory.grid();
        [part(rows.iter().product(), down), part(columns[0], across)]
    }

    /// The bytes that a tensor takes, padding included.
    pub fn bytes(self, shape: &[usize], dtype: DType) -> usize {
        self.padded(shape).iter().product::<usize>() * dtype.bytes()
    }

    pub fn cores(self) -> u32 {
        self.memory.grid().iter().product()
    }

    /// The cores of a sharded tensor as inclusive rectangles: `[x0, y0, x1, y1]`.
    pub fn core_ranges(self) -> Vec<[u32; 4]> {
        if let Memory::BlockSharded { rows, columns } = self.memory {
            return vec![[0, 0, columns - 1, rows - 1]];
        }
        let (rows, rest) = (self.cores() / GRID_WIDTH, self.cores() % GRID_WIDTH);
        let full_rows = (rows > 0).then(|| [0, 0, GRID_WIDTH - 1, rows - 1]);
        let last_row = (rest > 0).then(|| [0, rows, rest - 1, rows]);
        full_rows.into_iter().chain(last_row).collect()
    }

    pub(crate) fn encoding(self, ty: &TensorType) -> Encoding {
        let (shape, dtype) = (&ty.shape, ty.dtype());
        let [rows, columns] = self.shard_shape(shape);
        let shard = if self.tiled {
            let element = ty.block_float().map_or(dtype.name(), |it| it.name()).replace("ui", "u");
            format!("{}x{}x!ttcore.tile<32x32, {element}>", rows / TILE, columns / TILE)
        } else {
            format!("{rows}x{columns}x{dtype}")
        };
        let (buffer, placement) = match self.memory {
            Memory::Host => ("system_memory", String::new()),
            Memory::Dram => ("dram", ", <interleaved>".into()),
            Memory::L1 => ("l1", ", <interleaved>".into()),
            sharded => {
                let ranges = self
                    .core_ranges()
                    .into_iter()
                    .map(|[x0, y0, x1, y1]| format!("#ttnn.core_range<({x0},{y0}), ({x1},{y1})>"));
                ("l1", format!(", <{}>, core_ranges = <[{}]>", sharded.name(), join(ranges, ", ")))
            }
        };
        let text = format!(
            "#ttnn.ttnn_layout<{}, <{}>, memref<{shard}, #ttnn.buffer_type<{buffer}>>{placement}>",
            self.affine_map(shape),
            join(self.memory.grid(), "x"),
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

    /// `None` for another attribute, and for shards in DRAM.
    pub(crate) fn from_text(text: &str) -> Option<Self> {
        let text: String = text.strip_prefix("#ttnn.ttnn_layout<")?.split_whitespace().collect();
        let memory = if text.contains("_sharded>") {
            let grid = text.split_once("),<")?.1.split_once('>')?.0.split_once('x')?;
            let (rows, columns): (u32, u32) = (grid.0.parse().ok()?, grid.1.parse().ok()?);
            let cores =
                rows.checked_mul(columns).filter(|it| (1..=MAX_STATED_CORES).contains(it))?;
            let kinds = [
                Memory::HeightSharded { cores },
                Memory::WidthSharded { cores },
                Memory::BlockSharded { rows, columns },
            ];
            let is_placed = cores <= Self::MAX_CORES || text.contains("core_ranges=");
            kinds
                .into_iter()
                .find(|it| text.contains(it.name()))
                .filter(|_| is_placed && text.contains("<l1>"))?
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
        f.write_str(self.memory.name())?;
        match self.memory {
            Memory::BlockSharded { rows, columns } => write!(f, "({rows}x{columns})"),
            memory if memory.is_sharded() => write!(f, "({})", self.cores()),
            _ => Ok(()),
        }
    }
}
