#include "mlir/Transforms/DialectConversion.h"

namespace {

static std::string formatMeshShapeTuple(ArrayAttr shape);

struct Pass {
  void runOnOperation() {
    if (failed(applyFullConversion(module, target, patterns))) {
      signalPassFailure();
    }
  }
};

} // namespace
