include "mlir/IR/OpBase.td"

def TTCore_Dialect : Dialect {
  let name = "ttcore";
  let cppNamespace = "::mlir::tt::ttcore";
}

def TTCore_CompositeOp : Op<TTCore_Dialect, "composite"> {
  let arguments = (ins Variadic<AnyType>:$inputs, StrAttr:$composite_name,
                       FlatSymbolRefAttr:$decomposition, OptionalAttr<DictionaryAttr>:$composite_attributes);
  let results = (outs Variadic<AnyType>);
}
