//! The half of the compiler and runtime that knows no op. Each op reaches it through a
//! [`Catalogue`], which the `generated` crate fills in.

mod aliasing;
mod arch;
mod attributes;
mod builder;
mod catalogue;
pub mod chip;
mod composite;
mod device;
mod effects;
pub mod emit;
pub mod flatbuffer;
pub mod hoisted;
mod inline;
pub mod inputs;
pub mod linalg;
mod mesh;
mod mesh_fit;
mod op_model;
pub mod pass_ops;
pub mod passes;
mod program;
pub mod round_trip;
pub mod run;
mod semantics;
mod split;
mod state;
pub mod testing;
mod tile_accuracy;
pub mod tiles;
pub mod verdict;
mod verify;
pub mod view;

pub use arch::{arch_of, set_arch};
pub use builder::Builder;
pub use catalogue::{
    Catalogue, CpuForm, CpuFunction, DeviceDType, Implementation, OpDef, Support, TtirOp, TtnnOp,
};
pub use composite::{Composite, Legalization, Lenient, lenient_case};
pub use mesh::{Mesh, mesh_of, set_mesh};
pub use mesh_fit::settle_mesh;
pub use op_model::{Estimate, op_model, operation_count};
pub use program::Program;
pub use semantics::{
    At, DeviceOp, Lower, Semantics, Trace, call, call_list, call_one, lower, trace,
};
pub use split::split;
pub use tile_accuracy::f64_reference;
pub use verify::verify;
