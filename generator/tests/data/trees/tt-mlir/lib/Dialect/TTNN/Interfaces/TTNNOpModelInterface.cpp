#include "llvm/Support/Error.h"

namespace mlir::tt::ttnn {

void sample();
} // namespace mlir::tt::ttnn
