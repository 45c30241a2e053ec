#pragma once

namespace mlir::tt::ttir::utils {
constexpr char kCompositeDecompositionAttr[] = "tt.composite_decomposition";

inline bool isInsideCompositeDecomposition(Operation *op) {
  return op->getParentOp()->hasAttr(kCompositeDecompositionAttr);
}
} // namespace mlir::tt::ttir::utils
