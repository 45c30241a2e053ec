#include "mlir/Transforms/DialectConversion.h"

emitc::OpaqueAttr createNullDevicePointer(Builder &builder);

namespace mlir::tt {

void populateTTNNToEmitCPatterns(RewritePatternSet &patterns) {
  patterns.add<FlashMlaPrefillOpConversionPattern>(typeConverter, ctx);
}

} // namespace mlir::tt
