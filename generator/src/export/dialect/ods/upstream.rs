//! The dialects that come with MLIR 22.

/// The name, the class, the header under `mlir/Dialect` and the library of each.
const LINKABLE: &str = "
    affine affine::AffineDialect Affine/IR/AffineOps MLIRAffineDialect
    arith arith::ArithDialect Arith/IR/Arith MLIRArithDialect
    async async::AsyncDialect Async/IR/Async MLIRAsyncDialect
    bufferization bufferization::BufferizationDialect Bufferization/IR/Bufferization MLIRBufferizationDialect
    cf cf::ControlFlowDialect ControlFlow/IR/ControlFlow MLIRControlFlowDialect
    complex complex::ComplexDialect Complex/IR/Complex MLIRComplexDialect
    emitc emitc::EmitCDialect EmitC/IR/EmitC MLIREmitCDialect
    func func::FuncDialect Func/IR/FuncOps MLIRFuncDialect
    gpu gpu::GPUDialect GPU/IR/GPUDialect MLIRGPUDialect
    index index::IndexDialect Index/IR/IndexDialect MLIRIndexDialect
    linalg linalg::LinalgDialect Linalg/IR/Linalg MLIRLinalgDialect
    llvm LLVM::LLVMDialect LLVMIR/LLVMDialect MLIRLLVMDialect
    math math::MathDialect Math/IR/Math MLIRMathDialect
    memref memref::MemRefDialect MemRef/IR/MemRef MLIRMemRefDialect
    ml_program ml_program::MLProgramDialect MLProgram/IR/MLProgram MLIRMLProgramDialect
    nvvm NVVM::NVVMDialect LLVMIR/NVVMDialect MLIRNVVMDialect
    ptr ptr::PtrDialect Ptr/IR/PtrDialect MLIRPtrDialect
    quant quant::QuantDialect Quant/IR/Quant MLIRQuantDialect
    scf scf::SCFDialect SCF/IR/SCF MLIRSCFDialect
    shape shape::ShapeDialect Shape/IR/Shape MLIRShapeDialect
    smt smt::SMTDialect SMT/IR/SMTDialect MLIRSMT
    spirv spirv::SPIRVDialect SPIRV/IR/SPIRVDialect MLIRSPIRVDialect
    tensor tensor::TensorDialect Tensor/IR/Tensor MLIRTensorDialect
    tosa tosa::TosaDialect Tosa/IR/TosaOps MLIRTosaDialect
    ub ub::UBDialect UB/IR/UBOps MLIRUBDialect
    vector vector::VectorDialect Vector/IR/VectorOps MLIRVectorDialect";

const OTHERS: &str = "acc amdgpu amx arm_neon arm_sme arm_sve builtin dlti irdl mpi nvgpu omp pdl \
    pdl_interp rocdl shard sparse_tensor transform wasmssa x86vector xegpu xevm";

/// What C++ needs to load a dialect.
pub struct DialectClass {
    pub class: String,
    pub header: String,
    /// One of MLIR's.
    pub library: Option<&'static str>,
}

pub fn class(name: &str) -> Option<DialectClass> {
    LINKABLE.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [found, class, header, library] if found == name => Some(DialectClass {
            class: format!("::mlir::{class}"),
            header: format!("mlir/Dialect/{header}.h"),
            library: Some(library),
        }),
        _ => None,
    })
}

pub fn is_in_mlir(name: &str) -> bool {
    class(name).is_some() || OTHERS.split_whitespace().any(|it| it == name)
}
