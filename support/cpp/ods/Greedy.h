#ifndef SUPPORT_GREEDY_H
#define SUPPORT_GREEDY_H

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/StringExtras.h"
#include <atomic>
#include <set>

namespace mlir {

/// Applies the patterns top down. Fails if one reports an error, or if they
/// never settle.
inline LogicalResult applyUntilSettled(Operation *root,
                                       RewritePatternSet &&patterns, bool fold,
                                       bool hoistConstants) {
  struct Log : RewriterBase::Listener {
    void notifyPatternEnd(const Pattern &pattern,
                          LogicalResult status) override {
      if (succeeded(status)) {
        applied.push_back(pattern.getDebugName());
      }
    }
    SmallVector<StringRef> applied;
  } log;
  std::atomic<bool> hasFailed = false;
  ScopedDiagnosticHandler handler(root->getContext(), [&](Diagnostic &diag) {
    hasFailed = hasFailed || diag.getSeverity() == DiagnosticSeverity::Error;
    return failure();
  });

  size_t limit = 1000;
  root->walk([&](Operation *op) { limit += op == root ? 0 : 100; });
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal()
      .enableFolding(fold)
      .enableConstantCSE(hoistConstants)
      .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
      .setMaxIterations(1)
      .setListener(&log);
  FrozenRewritePatternSet frozen(std::move(patterns));
  for (bool hasChanged = true; hasChanged && !hasFailed;) {
    config.setMaxNumRewrites(limit + 1 - log.applied.size());
    (void)applyPatternsGreedily(root, frozen, config, &hasChanged);
    if (log.applied.size() > limit) {
      std::set<StringRef> names(log.applied.begin() + limit / 2,
                                log.applied.end());
      return mlir::emitError(root->getLoc(), "patterns never settle: ")
             << llvm::join(names, ", ");
    }
  }
  return failure(hasFailed);
}

} // namespace mlir

#endif // SUPPORT_GREEDY_H
