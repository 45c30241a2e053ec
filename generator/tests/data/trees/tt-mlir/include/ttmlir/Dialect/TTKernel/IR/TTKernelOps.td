include "mlir/IR/OpBase.td"

def TTKernel_Dialect : Dialect { let name = "ttkernel"; }
def IndexLike : Type<CPred<"true">>;
def TTCore_DataTypeAttr : Attr<CPred<"true">>;

foreach kind = ["Unary", "Binary", "Ternary"] in
  def TTKernel_#kind#OpTrait : NativeOpTrait<kind>;

class TTKernel_InitOp<string name> : Op<TTKernel_Dialect, name>;
class TTKernel_SFPUOp<string name, list<Trait> traits> : Op<TTKernel_Dialect, name, traits>;

def TTKernel_ErfTileInitOp : TTKernel_InitOp<"erf_tile_init">;
