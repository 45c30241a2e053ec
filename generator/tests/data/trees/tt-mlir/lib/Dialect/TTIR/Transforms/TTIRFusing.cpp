#include "ttmlir/Dialect/TTCore/IR/TTCoreOps.h"
#include "ttmlir/Dialect/TTIR/IR/TTIROps.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::tt::ttir {
namespace {

class TTIRFusingPass : public PassWrapper<TTIRFusingPass, OperationPass<>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TTIRFusingPass)

  StringRef getArgument() const override { return "ttir-fusing"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<ttcore::TTCoreDialect>();
  }

  void runOnOperation() final {
    {
      RewritePatternSet patterns(&getContext());
      (void)applyPatternsGreedily(getOperation(), std::move(patterns));
    }
  }
};

} // namespace
} // namespace mlir::tt::ttir
