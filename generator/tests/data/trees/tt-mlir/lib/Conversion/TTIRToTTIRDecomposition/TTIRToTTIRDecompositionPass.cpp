#include "ttmlir/Dialect/TTIR/IR/TTIR.h"
#include "ttmlir/Dialect/TTIR/IR/TTIROps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace mlir;
using namespace mlir::tt;

enum class DecompMode { CPUFallback, TTNN, TTMetal };

namespace {
struct TTIRToTTIRDecompositionPass
    : PassWrapper<TTIRToTTIRDecompositionPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TTIRToTTIRDecompositionPass)
  DecompMode decompConfig = DecompMode::CPUFallback;

  StringRef getArgument() const override { return "decompose"; }

  void runOnOperation() override {
    ConversionTarget target(getContext());
    target.addLegalDialect<ttir::TTIRDialect>();

    TypeConverter typeConverter;
    typeConverter.addConversion([](Type type) { return type; });
    RewritePatternSet all(&getContext());
    populateTTIRToTTIRDecompositionPatterns(&getContext(), all, typeConverter);
    if (failed(applyPartialConversion(getOperation(), target, std::move(all)))) {
      signalPassFailure();
    }
  }
};
} // namespace

int main(int argc, char **argv) {
  DialectRegistry registry;
  registry.insert<func::FuncDialect, ttir::TTIRDialect>();
  PassRegistration<TTIRToTTIRDecompositionPass>();
  return failed(MlirOptMain(argc, argv, "", registry));
}
