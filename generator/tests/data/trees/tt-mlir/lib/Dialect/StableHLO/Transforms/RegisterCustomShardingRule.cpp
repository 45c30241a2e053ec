#include "mlir/Pass/Pass.h"

#include "shardy/builder.h"

namespace mlir::tt::sharding {

struct StablehloCustomCallShardingModel
    : PassWrapper<StablehloCustomCallShardingModel, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StablehloCustomCallShardingModel)

  StringRef getArgument() const override { return "add-sharding-rules"; }

  void runOnOperation() override {
    getOperation()->walk([&](mlir::stablehlo::CustomCallOp op) {
      op->setAttr("rule", customCallShardingRules.at(op.getCallTargetName())(op));
    });
  }

  llvm::DenseMap<StringRef, std::function<StringAttr(mlir::stablehlo::CustomCallOp)>>
      customCallShardingRules = {
          {"sample", nullptr},
      };
};

} // namespace mlir::tt::sharding
