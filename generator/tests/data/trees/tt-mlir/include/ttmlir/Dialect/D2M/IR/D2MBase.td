include "mlir/IR/OpBase.td"

def D2M_Dialect : Dialect { let name = "d2m"; }
def TTCore_Tile : Type<CPred<"true">>;

defvar D2M_TileComputeOpTraitBundle = []<Trait>;

class D2M_GenericRegionComputeUnaryDstOp<string name, list<Trait> traits> : Op<D2M_Dialect, name, traits>;
class D2M_GenericRegionComputeBinaryDstOp<string name, list<Trait> traits> : Op<D2M_Dialect, name, traits>;
class D2M_GenericRegionComputeTernaryDstOp<string name, list<Trait> traits> : Op<D2M_Dialect, name, traits>;
