#include "Dialect/Hand/HandOps.h"

mlir::LogicalResult mlir::hand::verifyTagOp(TagOp op) {
  return op.getNumber() % 2 ? op.emitOpError("is odd") : success();
}
