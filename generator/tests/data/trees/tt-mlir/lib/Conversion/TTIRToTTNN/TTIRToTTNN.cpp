#include "ttmlir/Dialect/TTIR/IR/TTIROps.h"

#include "mlir/Transforms/DialectConversion.h"

namespace {
class TensorEmptyConversionPattern;
using ConvertedOps = std::tuple<ttir::MeanOp, ttir::SigmoidOp, ttir::ZerosOp, ttir::OnesOp>;
} // namespace

namespace mlir::tt {

void populateTTIRToTTNNPatterns(MLIRContext *ctx, RewritePatternSet &patterns) {
  // clang-format off
  patterns.add<
           TopKRouterGptOpConversionPattern,
           SampleOpConversionPattern>(typeConverter, ctx);
  // clang-format on
}

} // namespace mlir::tt
