//! The passes, emitters and runtime for tensor ops. They take the ops from a [`Catalogue`], which
//! the `generated` crate fills in.

mod aliasing;
mod arch;
mod attributes;
mod builder;
mod catalogue;
pub mod chip;
pub mod cli;
mod composite;
mod device;
mod effects;
pub mod emit;
mod expansion;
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
mod pipelines;
mod program;
mod registry;
pub mod round_trip;
pub mod run;
mod semantics;
mod simplify;
mod split;
pub mod stablehlo;
mod state;
pub mod testing;
pub mod tiles;
mod typed_op;
pub mod verdict;
mod verify;
pub mod view;

pub use arch::{arch_of, set_arch, vector_unit};
pub use builder::Builder;
pub use catalogue::{
    Catalogue, CpuFunction, DeviceDType, Fusion, Implementation, Index, Support, TensorOp, TtirOp,
    TtnnOp,
};
pub use composite::{Composite, Legalization, Lenient, lenient_case};
pub use mesh::{Mesh, mesh_of, set_mesh};
pub use mesh_fit::settle_mesh;
pub use op_model::{Estimate, op_model, operation_count};
pub use program::Program;
pub use registry::{is_pass, register};
pub use semantics::{DeviceOp, Lower, Semantics, Trace, call, call_array, call_list, lower, trace};
pub use split::split;
pub use testing::accuracy::{digest, f64_reference};
pub use typed_op::{Fields, Op, Operand};
pub use verify::verify;

/// What the generated code of tensor ops uses without a path.
pub mod prelude {
    pub use crate::emit::{Arg, CppType, Language, LibraryCall, Returns};
    pub use crate::flatbuffer::LockedOp;
    pub use crate::tensor_op;
    pub use crate::typed_op::fact;
    pub use crate::verdict::Precision;
    pub use crate::{
        Builder, Catalogue, Composite, CpuFunction, DeviceDType, DeviceOp, Fusion, Implementation,
    };
    pub use crate::{Legalization, Lenient, Lower, Op, Semantics, Support, TtirOp, TtnnOp};
    pub use dialect::{
        AttrDef, AttrKind, Constraint, Effect, FromPlain, Member, MemberForm, OpDef, Plain, Port,
        Structure, Trait,
    };
    pub use ir::{
        Attribute, DType, Elements, Memory, Number, OneOrMany, OpState, Quantization, Result,
        TensorType, Value,
    };
    pub use sim::device::Workaround;
    pub use sim::meta::{self, At};
    pub use sim::{Combine, Dynamic, Graph, Int, Traced};
    pub use std::sync::Arc;
}
