#ifndef TTCORE_ENUMS
#define TTCORE_ENUMS

def TTCore_Sum : I32EnumAttrCase<"Sum", 0, "sum">;
def TTCore_Mean : I32EnumAttrCase<"Mean", 1, "mean">;
def TTCore_Max : I32EnumAttrCase<"Max", 2, "max">;
def TTCore_Min : I32EnumAttrCase<"Min", 3, "min">;
def TTCore_Std : I32EnumAttrCase<"Std", 4, "std">;
def TTCore_Var : I32EnumAttrCase<"Var", 5, "var">;
def TTCore_Prod : I32EnumAttrCase<"Prod", 6, "prod">;
def TTCore_Invalid : I32EnumAttrCase<"Invalid", 7, "invalid">;

def TTCore_ReduceType : I32EnumAttr<"ReduceType", "How values combine",
    [TTCore_Sum, TTCore_Mean, TTCore_Max, TTCore_Min, TTCore_Std, TTCore_Var, TTCore_Prod, TTCore_Invalid]>;

#endif
