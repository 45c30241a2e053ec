//! The half of the compiler and runtime that knows no op. Each op reaches it through a
//! [`Catalogue`], which the `generated` crate fills in.

mod catalogue;
pub mod emit;
pub mod flatbuffer;
mod mesh;
pub mod pass_ops;
mod semantics;
mod state;

pub use catalogue::{Catalogue, DeviceDType, Implementation, OpDef, Support, TtirOp, TtnnOp};
pub use mesh::mesh_of;
pub use semantics::{DeviceOp, Lower, Semantics, Trace, call, call_one, lower, trace};
