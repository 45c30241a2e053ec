//! The vector unit that tile kernels run on. It knows no op.

pub mod accuracy;
mod chip;
mod format;
mod grid;
mod kernel;
pub mod lane;
mod on_chip;
mod ordinary;
mod program;
mod walk;
mod wide;

pub use chip::Chip;
pub use format::{Format, Packer};
pub use grid::Grid;
pub use kernel::{
    Call, Kernel, Lane, Mode, Param, Pattern, SIDE, State, Step, TILE_ELEMENTS, Tile, TileOp,
};
pub use on_chip::ON_CHIP;
pub use program::{Instruction, Node, Program, Source, Type};
pub use walk::{Element, Formula, MAX_INPUTS, MAX_PARAMS, run};
pub use wide::{Lanes, Wide, WideFormula};

/// What the generated kernels use without a path.
pub mod prelude {
    pub use crate::lane::{self, Word, wide};
    pub use crate::{Chip, Lanes, Wide, WideFormula};
    pub use crate::{Element, Formula, Kernel, Lane, Mode, Param, Pattern, Step, TileOp};
}
