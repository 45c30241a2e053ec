#ifndef TTCORE_TYPES
#define TTCORE_TYPES

def TTCore_ReduceTypeAttr : EnumAttr<TTCore_Dialect, TTCore_ReduceType, "reduce_type">;
def TTCore_TopologyAttr : EnumAttr<TTCore_Dialect, TTCore_Topology, "topology">;

#endif
