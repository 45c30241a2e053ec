#ifndef TTIR_OPS
#define TTIR_OPS

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TTIR_Dialect : Dialect {
  let name = "ttir";
  let cppNamespace = "::mlir::tt::ttir";
  let hasConstantMaterializer = 1;
}

class TTIR_NamedOp<string mnemonic, list<Trait> traits = []> : Op<TTIR_Dialect, mnemonic, [Pure] # traits>;
class TTIR_InplaceOp<string mnemonic, list<Trait> traits = []> : Op<TTIR_Dialect, mnemonic, traits>;
class TTIR_CreationOp<string mnemonic, list<Trait> traits = []> : TTIR_NamedOp<mnemonic, traits>;

class TTIR_ElementwiseUnaryOp<string mnemonic, list<Trait> traits = []> : TTIR_NamedOp<mnemonic, traits> {
  let arguments = (ins AnyRankedTensor:$input);
  let results = (outs AnyRankedTensor:$result);
}

class TTIR_ElementwiseBinaryOp<string mnemonic, list<Trait> traits = []> : TTIR_NamedOp<mnemonic, traits> {
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs);
  let results = (outs AnyRankedTensor:$result);
}

def TTIR_AddOp : TTIR_ElementwiseBinaryOp<"add">;
def TTIR_SubtractOp : TTIR_ElementwiseBinaryOp<"subtract">;
def TTIR_GreaterEqualOp : TTIR_ElementwiseBinaryOp<"ge">;
def TTIR_LessThanOp : TTIR_ElementwiseBinaryOp<"lt">;
def TTIR_LogicalRightShiftOp : TTIR_ElementwiseBinaryOp<"logical_right_shift">;
def TTIR_RightShiftOp : TTIR_ElementwiseBinaryOp<"right_shift">;
def TTIR_LogicalLeftShiftOp : TTIR_ElementwiseBinaryOp<"logical_left_shift">;
def TTIR_BitwiseAndOp : TTIR_ElementwiseBinaryOp<"bitwise_and">;
def TTIR_NotEqualOp : TTIR_ElementwiseBinaryOp<"ne">;
def TTIR_SigmoidOp : TTIR_ElementwiseUnaryOp<"sigmoid">;
def TTIR_PowOp : TTIR_ElementwiseBinaryOp<"pow">;
def TTIR_ExpOp : TTIR_ElementwiseUnaryOp<"exp">;
def TTIR_RsqrtOp : TTIR_ElementwiseUnaryOp<"rsqrt">;

class TTIR_ReductionOp<string mnemonic> : TTIR_ElementwiseUnaryOp<mnemonic> {
  let arguments = (ins AnyRankedTensor:$input, BoolAttr:$keep_dim, OptionalAttr<I32ArrayAttr>:$dim_arg);
}

def TTIR_SumOp : TTIR_ReductionOp<"sum">;
def TTIR_MaxOp : TTIR_ReductionOp<"max">;
def TTIR_MeanOp : TTIR_ReductionOp<"mean">;

class TTIR_NamedFullOp<string mnemonic> : TTIR_CreationOp<mnemonic> {
  let arguments = (ins DenseI32ArrayAttr:$shape);
  let results = (outs AnyRankedTensor:$result);
}

def TTIR_ZerosOp : TTIR_NamedFullOp<"zeros">;
def TTIR_OnesOp : TTIR_NamedFullOp<"ones">;

def TTIR_ConstantOp : TTIR_CreationOp<"constant", [ConstantLike]> {
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyRankedTensor:$result);
  let hasFolder = 1;
}

def TTIR_WhereOp : TTIR_ElementwiseUnaryOp<"where"> {
  let arguments = (ins AnyRankedTensor:$first, AnyRankedTensor:$second, AnyRankedTensor:$third);
}

def TTIR_BroadcastOp : TTIR_ElementwiseUnaryOp<"broadcast"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$broadcast_dimensions);
}

def TTIR_PermuteOp : TTIR_ElementwiseUnaryOp<"permute"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$permutation);
}

def TTIR_TypecastOp : TTIR_ElementwiseUnaryOp<"typecast"> {
  let arguments = (ins AnyRankedTensor:$input, DefaultValuedAttr<BoolAttr, "false">:$conservative_folding);
}

def TTIR_ReshapeOp : TTIR_ElementwiseUnaryOp<"reshape"> {
  let arguments = (ins AnyRankedTensor:$input, I32ArrayAttr:$shape);
}

def TTIR_ReverseOp : TTIR_ElementwiseUnaryOp<"reverse"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$dimensions);
}

def TTIR_SliceStaticOp : TTIR_ElementwiseUnaryOp<"slice_static"> {
  let arguments = (ins AnyRankedTensor:$input, I32ArrayAttr:$begins, I32ArrayAttr:$ends, I32ArrayAttr:$step);
}

def TTIR_DotGeneralOp : TTIR_ElementwiseBinaryOp<"dot_general"> {
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs,
                       DenseI64ArrayAttr:$batch_dims_lhs, DenseI64ArrayAttr:$contract_dims_lhs,
                       DenseI64ArrayAttr:$batch_dims_rhs, DenseI64ArrayAttr:$contract_dims_rhs);
}

#endif
