#ifndef SUPPORT_CONVERSION_H
#define SUPPORT_CONVERSION_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Transforms/DialectConversion.h"
#include <atomic>

namespace mlir {

/// Converts the ops inside `root`, without folding. Fails if a pattern reports
/// an error.
inline LogicalResult convertInside(Operation *root,
                                   const ConversionTarget &target,
                                   RewritePatternSet &&patterns, bool isFull) {
  std::atomic<bool> hasFailed = false;
  ScopedDiagnosticHandler handler(root->getContext(), [&](Diagnostic &diag) {
    hasFailed = hasFailed || diag.getSeverity() == DiagnosticSeverity::Error;
    return failure();
  });

  SmallVector<Operation *> ops;
  for (Region &region : root->getRegions()) {
    llvm::append_range(ops, llvm::make_pointer_range(region.getOps()));
  }
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  FrozenRewritePatternSet frozen(std::move(patterns));
  LogicalResult status =
      isFull ? applyFullConversion(ops, target, frozen, config)
             : applyPartialConversion(ops, target, frozen, config);
  return failure(failed(status) || hasFailed);
}

inline FunctionType getSignature(Operation *op) {
  auto attr = op->getAttrOfType<TypeAttr>("function_type");
  return attr ? mlir::dyn_cast<FunctionType>(attr.getValue()) : FunctionType();
}

inline bool hasLegalTypes(Operation *op, const TypeConverter &converter) {
  FunctionType signature = getSignature(op);
  return converter.isLegal(op) &&
         (!signature || converter.isSignatureLegal(signature)) &&
         llvm::all_of(op->getRegions(), [&](Region &region) {
           return converter.isLegal(&region);
         });
}

/// Adds a pattern that converts only the types of a dynamically legal op.
inline void populateRetypePattern(RewritePatternSet &patterns,
                                  const TypeConverter &converter,
                                  const ConversionTarget &target) {
  struct Retype : ConversionPattern {
    Retype(const TypeConverter &converter, const ConversionTarget &target,
           MLIRContext *context)
        : ConversionPattern(converter, MatchAnyOpTypeTag(), 0, context),
          target(target) {}

    LogicalResult
    matchAndRewrite(Operation *op, ArrayRef<Value> operands,
                    ConversionPatternRewriter &rewriter) const override {
      if (target.getOpAction(op->getName()) !=
          ConversionTarget::LegalizationAction::Dynamic) {
        return failure();
      }
      SmallVector<Type> types, inputs, results;
      FunctionType signature = getSignature(op);
      if (failed(typeConverter->convertTypes(op->getResultTypes(), types)) ||
          (signature &&
           (failed(typeConverter->convertTypes(signature.getInputs(), inputs)) ||
            failed(typeConverter->convertTypes(signature.getResults(),
                                               results))))) {
        return failure();
      }
      Operation *clone = op->cloneWithoutRegions();
      clone->setOperands(operands);
      for (auto [result, type] : llvm::zip(clone->getResults(), types)) {
        result.setType(type);
      }
      if (signature) {
        clone->setAttr("function_type",
                       TypeAttr::get(signature.clone(inputs, results)));
      }
      rewriter.insert(clone);
      for (auto [from, to] : llvm::zip(op->getRegions(), clone->getRegions())) {
        rewriter.inlineRegionBefore(from, to, to.end());
        if (failed(rewriter.convertRegionTypes(&to, *typeConverter))) {
          return failure();
        }
      }
      rewriter.replaceOp(op, clone);
      return success();
    }

    const ConversionTarget &target;
  };
  patterns.add<Retype>(converter, target, patterns.getContext());
}

} // namespace mlir

#endif // SUPPORT_CONVERSION_H
