#include "mlir/Transforms/DialectConversion.h"

// Base class for TTNN to EmitPy OpConversionPattern.
class Base;

namespace mlir::tt {

void populateTTNNToEmitPyPatterns(RewritePatternSet &patterns) {
  patterns.add<FlashMlaPrefillOpConversionPattern>(typeConverter, ctx);
}

} // namespace mlir::tt
