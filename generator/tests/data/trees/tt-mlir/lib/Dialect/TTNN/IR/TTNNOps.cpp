#include "ttmlir/Utils.h"

#include "mlir/IR/BuiltinTypes.h"

namespace mlir::tt::ttnn {
using mlir::RankedTensorType;

// Utils

} // namespace mlir::tt::ttnn
