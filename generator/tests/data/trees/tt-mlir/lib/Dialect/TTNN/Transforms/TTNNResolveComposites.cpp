#include "ttmlir/Dialect/TTNN/IR/TTNNOps.h"

#include "mlir/IR/Builders.h"

namespace mlir::tt::ttnn {

static void registerBuiltinComposites() {
  auto &registry = getCompositeRegistry();
}

} // namespace mlir::tt::ttnn
