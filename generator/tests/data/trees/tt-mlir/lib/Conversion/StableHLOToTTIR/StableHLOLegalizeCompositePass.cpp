#include "mlir/Transforms/DialectConversion.h"

namespace {
template <typename TargetOp>
class StableHLOToTTIRCompositeOpConversionPattern;

struct LegalizeStableHLOCompositeToTTIR;
} // namespace

void populateStableHLOCompositeLegalizationPatterns(MLIRContext *context) {
  patterns.add<CustomCallGatherConversionPattern>(context);
}
