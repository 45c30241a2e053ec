include "ttmlir/Dialect/D2M/IR/D2MBase.td"

def D2M_TileWhereOp : D2M_GenericRegionComputeTernaryDstOp<"tile_where", []>;
