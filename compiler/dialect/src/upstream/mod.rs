//! What MLIR writes in C++ for its own dialects, and a declaration therefore cannot say.

mod folds;
mod syntax;

pub(crate) use folds::fold;
pub use syntax::DYNAMIC_INDEX_LIST;
pub(crate) use syntax::{constant_name, directive};

/// Those that come with MLIR 22.
const OF_MLIR: &str = "builtin func arith acc affine amdgpu amx arm_neon arm_sme arm_sve async bufferization \
    cf complex dlti emitc gpu index irdl linalg llvm math memref ml_program mpi nvgpu nvvm omp pdl \
    pdl_interp ptr quant rocdl scf shape shard smt sparse_tensor spirv tensor tosa transform ub vector \
    wasmssa x86vector xegpu xevm";

/// Those that `ttmlir-opt` has besides.
const OF_TT_MLIR: &str =
    "ttir ttnn ttcore d2m ttkernel ttmetal sfpi emitpy debug stablehlo chlo vhlo sdy mpmd";

pub fn is_in_mlir(dialect: &str) -> bool {
    OF_MLIR.split(' ').any(|it| it == dialect)
}

pub(crate) fn is_registered(dialect: &str) -> bool {
    OF_TT_MLIR.split(' ').any(|it| it == dialect) || is_in_mlir(dialect)
}

/// Whether any number of regions may follow those that are declared.
pub(crate) fn takes_more_regions(op: &str) -> bool {
    matches!(op, "scf.index_switch" | "scf.reduce")
}
