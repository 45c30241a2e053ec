#include "ttmlir/Dialect/TTCore/IR/Utils.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialect-decls.inc"
#include "dialect-defs.inc"
#define GET_OP_CLASSES
#include "op-decls.inc"
#define GET_OP_CLASSES
#include "op-defs.inc"

namespace mlir::tt::ttir {

// Constant folding helpers

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValueAttr(); }

Operation *TTIRDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  return builder.create<ConstantOp>(loc, type, cast<ElementsAttr>(value));
}

void TTIRDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "op-defs.inc"
      >();
}

} // namespace mlir::tt::ttir
