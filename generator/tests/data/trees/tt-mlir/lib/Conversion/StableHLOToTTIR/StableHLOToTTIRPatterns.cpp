#include "ttmlir/Dialect/TTCore/IR/TTCoreOps.h"

#include "mlir/Transforms/DialectConversion.h"

#include "stablehlo-dialect-decls.inc"
#include "stablehlo-dialect-defs.inc"
#define GET_OP_CLASSES
#include "stablehlo-op-decls.inc"
#define GET_OP_CLASSES
#include "stablehlo-op-defs.inc"

using namespace mlir;
using namespace mlir::tt;

void stablehlo::StablehloDialect::initialize() { addOperations<CustomCallOp>(); }

namespace mlir::tt {

void populateStableHLOToTTIRPatterns(MLIRContext *ctx,
                                     RewritePatternSet &patterns,
                                     TypeConverter &typeConverter) {
}

} // namespace mlir::tt
