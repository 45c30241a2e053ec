//! The vector unit that tile kernels run on. It knows no op.

pub mod accuracy;
mod kernel;
pub mod lane;
mod program;
mod walk;

pub use kernel::{
    Call, Kernel, Lane, Mode, Param, Pattern, SIDE, State, TILE_ELEMENTS, Tile, TileOp,
};
pub use program::{Instruction, Node, Program, Source, Type};
pub use walk::{Element, Formula, MAX_INPUTS, MAX_PARAMS, run};
