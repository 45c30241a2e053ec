#include "Dialect/Hand/Passes.h"

mlir::LogicalResult mlir::hand::runHandCount(ModuleOp op,
                                             const HandCountOptions &options) {
  int64_t count = 0;
  op.walk([&](TagOp) { ++count; });
  return count > options.most ? op.emitError("has too many tags") : success();
}
