#include "mlir/IR/BuiltinTypes.h"

namespace mlir::tt::ttnn::wa {

// Operand workarounds factory method
TTNNOperandWorkarounds
TTNNOperandWorkarounds::createEmptyTTNNOperandWorkarounds() {
  return {};
}

} // namespace mlir::tt::ttnn::wa
