#ifndef TTMLIR_DIALECT_TTIR_UTILS_COMPOSITEOUTLINING_H
#define TTMLIR_DIALECT_TTIR_UTILS_COMPOSITEOUTLINING_H

#include "ttmlir/Dialect/TTCore/IR/TTCoreOps.h"
#include "ttmlir/Dialect/TTIR/Utils/Utils.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/OwningOpRef.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/Threading.h"

// A composite stands for a TTIR op here. It has that op's operands, and its
// `composite_attributes` are that op's attributes.
namespace mlir::tt::ttir::utils {

// Adds the ops that compute `op` from `inputs`, each after those that it uses.
// Fails if they need any other argument of the function.
inline bool collectSlice(Operation *op, ValueRange inputs,
                         llvm::SetVector<Operation *> &slice) {
  for (Value operand : op->getOperands()) {
    Operation *producer = operand.getDefiningOp();
    if (llvm::is_contained(inputs, operand) || slice.contains(producer)) {
      continue;
    }
    if (!producer || !collectSlice(producer, inputs, slice)) {
      return false;
    }
  }
  slice.insert(op);
  return true;
}

inline std::string getDecompositionName(ModuleOp module, StringRef composite) {
  std::string name = (composite + "_decomp").str();
  for (size_t suffix = module.getBody()->getOperations().size();
       module.lookupSymbol(name); ++suffix) {
    name = (composite + "_decomp_" + Twine(suffix)).str();
  }
  return name;
}

// Creates a composite that stands for `op`, and whose decomposition is a copy
// of the ops that compute `root` from its operands. Returns null if they need
// more than those.
inline ttcore::CompositeOp outlineComposite(RewriterBase &rewriter,
                                            StringRef name, Operation *op,
                                            Operation *root) {
  llvm::SetVector<Operation *> slice;
  if (!collectSlice(root, op->getOperands(), slice)) {
    return nullptr;
  }

  auto module = root->getParentOfType<ModuleOp>();
  std::string symbol = getDecompositionName(module, name);
  {
    OpBuilder::InsertionGuard guard(rewriter);
    rewriter.setInsertionPointToEnd(module.getBody());
    auto function = rewriter.create<func::FuncOp>(
        root->getLoc(), symbol,
        rewriter.getFunctionType(op->getOperandTypes(), op->getResultTypes()));
    function.setPrivate();
    function->setAttr(kCompositeDecompositionAttr, rewriter.getUnitAttr());
    rewriter.setInsertionPointToStart(function.addEntryBlock());
    IRMapping mapping;
    mapping.map(op->getOperands(), function.getArguments());
    for (Operation *member : slice) {
      rewriter.clone(*member, mapping);
    }
    rewriter.create<func::ReturnOp>(root->getLoc(),
                                    mapping.lookup(root)->getResults());
  }
  return rewriter.create<ttcore::CompositeOp>(
      root->getLoc(), op->getResultTypes(), op->getOperands(),
      rewriter.getStringAttr(name),
      FlatSymbolRefAttr::get(rewriter.getContext(), symbol),
      op->getAttrDictionary());
}

// Moves an op that has no users yet into the decomposition of a new composite.
inline ttcore::CompositeOp wrapInComposite(RewriterBase &rewriter,
                                           StringRef name, Operation *op) {
  ttcore::CompositeOp composite = outlineComposite(rewriter, name, op, op);
  rewriter.eraseOp(op);
  return composite;
}

// Returns the op that a composite stands for, in no block. Returns null if its
// operands and attributes do not make a valid op.
template <typename OpTy>
OwningOpRef<OpTy> getOpOfComposite(ttcore::CompositeOp composite) {
  ScopedDiagnosticHandler silence(
      composite.getContext(), [thread = llvm::get_threadid()](Diagnostic &) {
        return success(thread == llvm::get_threadid());
      });
  OperationState state(composite.getLoc(), OpTy::getOperationName(),
                       composite.getInputs(), composite.getResultTypes());
  if (DictionaryAttr attributes = composite.getCompositeAttributesAttr()) {
    state.addAttributes(attributes.getValue());
  }
  // Creating the op would drop an attribute of the wrong kind in silence.
  if (failed(state.name.verifyInherentAttrs(
          state.attributes, [&] { return composite.emitError(); }))) {
    return nullptr;
  }
  OwningOpRef<OpTy> op(mlir::cast<OpTy>(Operation::create(state)));
  if (!op->getOperation()->getDiscardableAttrDictionary().empty() ||
      failed(state.name.verifyInvariants(op->getOperation()))) {
    return nullptr;
  }
  return op;
}

} // namespace mlir::tt::ttir::utils

#endif // TTMLIR_DIALECT_TTIR_UTILS_COMPOSITEOUTLINING_H
