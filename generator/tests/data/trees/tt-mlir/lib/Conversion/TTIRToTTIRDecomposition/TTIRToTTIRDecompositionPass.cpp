#include "ttmlir/Dialect/TTIR/IR/TTIR.h"
#include "ttmlir/Dialect/TTIR/IR/TTIROps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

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

struct FromStableHLOPass : PassWrapper<FromStableHLOPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FromStableHLOPass)

  StringRef getArgument() const override { return "convert-stablehlo-to-ttir"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<ttcore::TTCoreDialect, ttir::TTIRDialect>();
  }

  void runOnOperation() override {
    ConversionTarget legal(getContext());
    legal.addLegalDialect<func::FuncDialect, ttcore::TTCoreDialect, ttir::TTIRDialect>();
    TypeConverter types;
    types.addConversion([](Type type) { return type; });
    RewritePatternSet all(&getContext());
    populateStableHLOToTTIRPatterns(&getContext(), all, types);
    (void)applyPartialConversion(getOperation(), legal, std::move(all));
  }
};
} // namespace

int main(int argc, char **argv) {
  DialectRegistry registry;
  registry.insert<func::FuncDialect, stablehlo::StablehloDialect, ttcore::TTCoreDialect, ttir::TTIRDialect>();
  registerCanonicalizerPass();
  PassRegistration<ttir::TTIRFusingPass>();
  PassRegistration<sharding::StablehloCustomCallShardingModel>();
  PassRegistration<FromStableHLOPass>();
  PassRegistration<TTIRToTTIRDecompositionPass>();
  return failed(MlirOptMain(argc, argv, "", registry));
}
