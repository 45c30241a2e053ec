//! What the catalogue knows of an op's tile path.

/// Elements on one side of a tile.
pub const SIDE: usize = 32;
pub const TILE_ELEMENTS: usize = SIDE * SIDE;

/// One DST slot, row-major: the bits of an `f32` or of an `i32` for each element.
pub type Tile = [u32; TILE_ELEMENTS];

/// How a kernel reads 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Float,
    Int,
}

/// Which elements an element of the result depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Those at its own place.
    Elementwise,
    /// As well, a random stream that the init seeds.
    Seeded,
    /// As well, the result above it, which the last row hands to the next call.
    Running,
    /// Those at its mirror image in the diagonal.
    Transposed,
    /// As `Elementwise`, but made of other kernels: the compute API has no function for it.
    Composed,
}

/// The tile path of one TTIR op.
pub struct TileOp {
    /// With its dialect, as is `d2m`.
    pub ttir: &'static str,
    pub d2m: &'static str,
    /// The stem of the matrix unit's `<stem>_tiles`, which computes the same as `float`.
    pub fpu: Option<&'static str>,
    /// The op whose kernel an f32 first operand goes through first.
    pub before: Option<&'static str>,
    pub float: Option<&'static Kernel>,
    pub int: Option<&'static Kernel>,
    /// Kernels that only `steps` calls, each with its D2M op.
    pub parts: &'static [(&'static str, &'static Kernel)],
    /// For a lane with no kernel of its own, what gives its result: the last of these.
    pub steps: &'static [Step],
}

impl TileOp {
    /// Each kernel that the compute API has a function for, with its D2M op.
    pub fn functions(&self) -> impl Iterator<Item = (&'static str, &'static Kernel)> {
        let own =
            self.float.into_iter().chain(self.int).filter(|it| it.pattern != Pattern::Composed);
        own.map(|kernel| (self.d2m, kernel)).chain(self.parts.iter().copied())
    }
}

/// Inputs are positions among the operands, which the results of earlier steps follow.
pub enum Step {
    /// A call to another op's kernel.
    Op(&'static str, &'static [usize]),
    /// A call to one of `parts`.
    Part(usize, &'static [usize]),
    Fill(f32),
}

/// One function of the compute API. Its arguments are the input slots, an output slot unless it
/// works in place, and then `params`.
pub struct Kernel {
    pub symbol: &'static str,
    pub init: &'static str,
    pub header: &'static str,
    pub pattern: Pattern,
    pub lane: Lane,
    pub inputs: usize,
    /// Whether the result replaces the first input.
    pub in_place: bool,
    pub params: &'static [Param],
    /// Whether a call, or its init, must name a `DataFormat` as its template argument.
    pub takes_format: bool,
    pub init_takes_format: bool,
    /// The template arguments that ask for the exact mode, if the defaults do not.
    pub exact_arguments: &'static str,
    pub exact_init_arguments: &'static str,
    /// Writes the result at full width. Rounding to a 16-bit DST is the caller's part.
    pub run: &'static (dyn Fn(Call, &mut Tile) + Sync),
}

/// An attribute that travels as a 32-bit pattern.
pub struct Param {
    pub name: &'static str,
    pub lane: Lane,
    /// The attribute from 0 to 1 that it is, as a share of the largest i32.
    pub share_of: Option<&'static str>,
    /// The bits of the attribute's default.
    pub default: Option<u32>,
}

impl Param {
    pub fn share(fraction: f64) -> u32 {
        (fraction.clamp(0.0, 1.0) * f64::from(i32::MAX)) as u32
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    pub approx: bool,
    /// Whether DST holds 32 bits for each element.
    pub dst32: bool,
    /// Only a kernel with the chip's arithmetic depends on it.
    pub chip: crate::Chip,
}

pub struct Call<'a> {
    pub mode: Mode,
    pub inputs: &'a [&'a Tile],
    pub params: &'a [u32],
    pub state: &'a mut State,
}

/// What lasts from one call to the next.
#[derive(Clone, Debug)]
pub struct State {
    /// One random stream for each column.
    pub(crate) streams: [u32; SIDE],
    /// The last row of a running kernel.
    pub(crate) carry: Option<[u32; SIDE]>,
}

impl State {
    pub fn seeded(seed: u32) -> Self {
        let streams = std::array::from_fn(|column| {
            let spread = seed.wrapping_add(column as u32 + 1).wrapping_mul(0x9e37_79b9);
            // A xorshift stream never leaves zero.
            (spread ^ (spread >> 16)).wrapping_mul(0x85eb_ca6b) | 1
        });
        Self { streams, carry: None }
    }

    /// Makes the next call the `first` of a running kernel.
    pub fn restart(&mut self) {
        self.carry = None;
    }
}

impl Default for State {
    fn default() -> Self {
        Self::seeded(0)
    }
}
