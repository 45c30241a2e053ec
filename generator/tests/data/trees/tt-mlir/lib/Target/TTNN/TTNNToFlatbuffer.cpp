#include "llvm/Support/ErrorHandling.h"

namespace mlir::tt::ttnn {

::flatbuffers::Offset<::tt::target::ttnn::Operation>
emitTTNNOperation(FlatbufferObjectCache &cache, Operation *op) {
  llvm_unreachable("unhandled op in emitTTNNOperation");
}

} // namespace mlir::tt::ttnn
