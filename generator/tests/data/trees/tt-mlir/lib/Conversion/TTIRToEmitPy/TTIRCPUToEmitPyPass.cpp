#include "mlir/Transforms/DialectConversion.h"

namespace {

struct ConvertTTIRCPUToEmitPyPass {
  void runOnOperation() {
    if (failed(applyFullConversion(module, target, patterns))) {
      signalPassFailure();
    }
  }
};

} // namespace
