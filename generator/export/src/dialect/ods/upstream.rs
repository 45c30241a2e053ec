//! The dialects that come with MLIR 22.

use dialect::{AttrDef, AttrKind, OpDef};
use emit::cpp::Term;
use formula::{Const, Expr, Intrinsic, Kind};
use model::dialect::OpSpec;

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

/// A namespace, the arguments of a builder, and the classes that have it, without their `Op`.
/// An argument is a field of the op, or else C++. None of these builders adds a block. An op with a
/// field that is not listed, as a comparison always has, is built from its parts.
const BUILDERS: &str = "
    arith: lhs rhs: AddI SubI MulI ShLI DivSI DivUI RemSI RemUI AndI OrI XOrI ShRSI ShRUI
    arith: lhs rhs: MinSI MaxSI MinUI MaxUI AddF SubF MulF DivF RemF MinimumF MaximumF
    arith: lhs rhs: CeilDivSI CeilDivUI FloorDivSI MinNumF MaxNumF
    arith: lhs rhs: CmpI CmpF
    arith: operand: NegF
    arith: out input: ExtSI ExtUI TruncI ExtF TruncF SIToFP UIToFP FPToSI FPToUI IndexCast Bitcast
    arith: value: Constant
    arith: condition true_value false_value: Select
    func: sym_name function_type sym_visibility ArrayAttr() ArrayAttr(): Func
    func: values: Return
    func: callee outputs inputs: Call
    LLVM: lhs rhs: Add Sub Mul SDiv UDiv SRem URem And Or Shl LShr AShr FAdd FSub FMul FDiv XOr
    LLVM: res arg: ZExt SExt Trunc SIToFP FPToSI PtrToInt IntToPtr Bitcast
    LLVM: res value: Constant
    LLVM: res: Zero
    LLVM: res addr: Load
    LLVM: value addr: Store
    math: operand: AbsF Ceil Floor Sqrt Rsqrt Exp Log Sin Cos Tan Tanh Erf
    math: operand: AbsI Acos Acosh Asin Asinh Atan Atanh Cbrt Cosh Erfc Exp2 ExpM1 Log10 Log1p Log2
    math: operand: Round RoundEven Sinh Trunc
    math: lhs rhs: PowF Atan2 CopySign IPowI
    memref: memref dynamicSizes symbolOperands IntegerAttr(): Alloc Alloca
    memref: memref: Dealloc
    memref: memref indices: Load
    memref: value memref indices: Store
    scf: outputs condition: If
    scf: outputs inits: While
    scf: condition args: Condition
    scf: values: Yield";

/// The dialects whose classes have an accessor for each field that we declare.
const TYPED: [&str; 5] = ["arith", "func", "math", "memref", "scf"];

/// The fields that ODS has under other names.
const RENAMED: [(&str, &str); 4] =
    [("input", "in"), ("inputs", "operands"), ("values", "operands"), ("outputs", "results")];

pub fn field_name(name: &str) -> &str {
    RENAMED.iter().find(|it| it.0 == name).map_or(name, |it| it.1)
}

/// `None` for an op that C++ takes by its name.
pub fn op_class(op: &OpSpec) -> Option<String> {
    known_builder(&op.def)
        .filter(|_| op.is_built_in() && TYPED.contains(&op.def.dialect()))
        .map(|it| it.class)
}

/// How C++ builds one of MLIR's own ops.
pub struct Builder {
    class: String,
    arguments: Vec<&'static str>,
}

fn known_builder(op: &OpDef) -> Option<Builder> {
    let mnemonic = op.name.rsplit('.').next()?.replace('_', "");
    BUILDERS.lines().find_map(|line| {
        let [namespace, arguments, classes] = line.trim().split(": ").collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let class = classes.split(' ').find(|it| it.eq_ignore_ascii_case(&mnemonic))?;
        let (class, arguments) =
            (format!("{namespace}::{class}Op"), arguments.split(' ').collect());
        namespace.eq_ignore_ascii_case(op.dialect()).then_some(Builder { class, arguments })
    })
}

/// `None` if no builder that is known takes just these attributes, and the op's other fields.
pub fn builder(op: &OpDef, attrs: &[Expr]) -> Option<Builder> {
    let builder = known_builder(op)?;
    let is_left_out = |attr: &AttrDef, value: &Expr| match (&value.kind, &attr.default) {
        (Kind::Ir(Intrinsic::Literal(text), _), Some(default)) => *text == default.to_string(),
        (Kind::Const(Const::Bool(false)), None) => attr.kind == AttrKind::Unit,
        (Kind::Const(Const::Bool(given)), Some(default)) => *default == ir::Attribute::bool(*given),
        _ => value.is_absent(),
    };
    // A workspace may declare the op again, with other fields.
    let has = |name: &&str| {
        op.ports().any(|it| it.name == *name) || op.attrs.iter().any(|it| it.name == *name)
    };
    let fits = builder.arguments.iter().all(|it| it.ends_with(')') || has(it))
        && op.operands.iter().all(|it| builder.takes(&it.name))
        && op
            .attrs
            .iter()
            .zip(attrs)
            .all(|(attr, it)| builder.takes(&attr.name) || is_left_out(attr, it));
    fits.then_some(builder)
}

impl Builder {
    pub fn takes(&self, field: &str) -> bool {
        self.arguments.contains(&field)
    }

    pub fn call(&self, field: &mut dyn FnMut(&str) -> Term) -> Term {
        let argument = |it: &&str| if it.ends_with(')') { it.into() } else { field(it) };
        let arguments = ["rewriter".into(), "loc".into()]
            .into_iter()
            .chain(self.arguments.iter().map(argument));
        Term::call(format!("{}::create", self.class), arguments.collect())
    }
}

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

/// Those of the dialects whose classes `code` names.
pub fn headers_for(code: &str) -> impl Iterator<Item = String> {
    let named = TYPED.into_iter().filter(|it| code.contains(&format!("{it}::")));
    named.filter_map(class).map(|it| it.header)
}
