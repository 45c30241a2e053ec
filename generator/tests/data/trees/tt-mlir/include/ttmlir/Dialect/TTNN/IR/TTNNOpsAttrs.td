def TTNN_ShapeAttr : TTNN_Attr<"Shape", "shape">;
