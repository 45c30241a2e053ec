//! Tensors, the primitives of the formula language, their evaluation, and the device model.
//!
//! A formula is a function that records primitives in a [`Graph`]. Recording gives shapes and
//! dtypes; [`evaluate`] gives values; [`Cost`] and the compiler's decomposition read the record.

mod arch;
pub mod casts;
mod compare;
mod cost;
pub mod device;
mod differences;
mod dynamic;
mod eval;
mod graph;
mod lane;
pub mod meta;
mod precision;
mod random;
mod simd;
mod storage;
mod tensor;

pub use arch::{Arch, Chip};
pub use compare::{Agreement, Summary, compare};
pub use cost::Cost;
pub use differences::{Difference, Differences};
pub use dynamic::{Dynamic, FromDynamic};
pub use eval::{check_requirements, evaluate};
pub use graph::{
    Binary, Call, Combine, Graph, Node, NodeId, Operand, Primitive, Structural, Traced, Unary,
};
pub use meta::Int;
pub use precision::Precision;
pub use random::{formula_seed, random_stream, seeded};
pub use storage::{peak_memory, set_memory_limit};
pub use tensor::Tensor;
