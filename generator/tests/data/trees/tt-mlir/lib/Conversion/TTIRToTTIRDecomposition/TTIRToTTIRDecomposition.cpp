#include "ttmlir/Dialect/TTIR/IR/TTIR.h"

#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tt {

// IndexOp decomposition

struct NegativePadOpDecompositionPattern : OpConversionPattern<ttir::AddOp> {
  using OpConversionPattern::OpConversionPattern;
};

void populateTTIRToTTIRDecompositionPatterns(MLIRContext *ctx,
                                             RewritePatternSet &patterns,
                                             TypeConverter &typeConverter) {
  patterns.add<NegativePadOpDecompositionPattern>(typeConverter, ctx);
}

} // namespace mlir::tt
