#include "llvm/Support/Error.h"

namespace mlir::tt::ttnn {

namespace detail {
void sample(int liveRecords);
} // namespace detail
} // namespace mlir::tt::ttnn
