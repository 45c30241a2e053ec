#ifndef TTMLIR_DIALECT_TTIR_TRANSFORMS_FUSING_FORMULAMATCHERS_H
#define TTMLIR_DIALECT_TTIR_TRANSFORMS_FUSING_FORMULAMATCHERS_H

#include "ttmlir/Dialect/TTIR/IR/TTIROps.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/OwningOpRef.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/Threading.h"

#include <cmath>
#include <functional>
#include <optional>
#include <vector>

// Matchers for a formula that is written out in ops of one float type. They
// look through broadcasts, and backtrack: each calls `rest` for every way in
// which it matches, until that returns true.
namespace mlir::tt::ttir::fusing {

struct Match {
  Type elementType;
  // The ops that compute the formula.
  SmallVector<Operation *> ops;
};

using Rest = llvm::function_ref<bool()>;
using Matcher = std::function<bool(Value, Match &, Rest)>;

inline ArrayRef<int64_t> shapeOf(Value value) {
  return mlir::cast<ShapedType>(value.getType()).getShape();
}

inline bool broadcastAlike(ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs) {
  auto isOne = [](int64_t size) { return size == 1; };
  return lhs.drop_while(isOne) == rhs.drop_while(isOne);
}

// What `value` is a broadcast of, or null.
inline Value getBroadcastInput(Value value) {
  Operation *op = value.getDefiningOp();
  if (!mlir::isa_and_present<BroadcastOp, ReshapeOp>(op)) {
    return nullptr;
  }
  Value input = op->getOperand(0);
  bool isSame = getElementTypeOrSelf(input) == getElementTypeOrSelf(value) &&
                (mlir::isa<BroadcastOp>(op) ||
                 broadcastAlike(shapeOf(input), shapeOf(value)));
  return isSame ? input : nullptr;
}

// The float that fills `value`.
inline std::optional<double> getFill(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !mlir::isa<FloatType>(getElementTypeOrSelf(value))) {
    return std::nullopt;
  }
  if (mlir::isa<BroadcastOp, ReshapeOp, TypecastOp>(op)) {
    return getFill(op->getOperand(0));
  }
  if (mlir::isa<ZerosOp, OnesOp>(op)) {
    return mlir::isa<OnesOp>(op) ? 1.0 : 0.0;
  }
  Attribute fill;
  if (auto full = mlir::dyn_cast<FullOp>(op)) {
    fill = full.getFillValue();
  } else if (auto constant = mlir::dyn_cast<ConstantOp>(op)) {
    auto splat = mlir::dyn_cast<SplatElementsAttr>(constant.getValue());
    fill = splat ? splat.getSplatValue<Attribute>() : nullptr;
  }
  if (auto number = mlir::dyn_cast_if_present<FloatAttr>(fill)) {
    return number.getValueAsDouble();
  }
  if (auto number = mlir::dyn_cast_if_present<IntegerAttr>(fill)) {
    return static_cast<double>(number.getValue().getSExtValue());
  }
  return std::nullopt;
}

// Whether `actual` is `expected`, rounded to the type of `op`'s result.
inline bool isClose(double actual, double expected, Operation *op) {
  auto type = mlir::cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  int bits = std::min(type.getFPMantissaWidth(), 20u);
  return actual == expected ||
         (std::isfinite(expected) &&
          std::abs(actual - expected) <= std::ldexp(std::abs(expected), -bits));
}

// Visits the op that computes `value`, and those under its broadcasts.
inline bool visitOps(Value value, Match &match,
                     llvm::function_ref<bool(Operation *)> visit) {
  for (; value; value = getBroadcastInput(value)) {
    Operation *op = value.getDefiningOp();
    if (!op || op->hasAttr("ttir.should_hoist") ||
        getElementTypeOrSelf(value) != match.elementType) {
      return false;
    }
    match.ops.push_back(op);
    if (visit(op)) {
      return true;
    }
    match.ops.pop_back();
  }
  return false;
}

inline bool matchEach(ArrayRef<Matcher> parts, ValueRange values, Match &match,
                      Rest rest) {
  if (parts.empty() || values.empty()) {
    return parts.empty() && values.empty() && rest();
  }
  return parts.front()(values.front(), match, [&] {
    return matchEach(parts.drop_front(), values.drop_front(), match, rest);
  });
}

// Captures what `first` matches. Wherever it stands again, it is that value.
inline Matcher m_Shared(Value &found, Matcher first) {
  return [&found, first](Value value, Match &match, Rest rest) {
    SmallVector<Value> layers;
    for (; value; value = getBroadcastInput(value)) {
      layers.push_back(value);
    }
    if (found) {
      return llvm::is_contained(layers, found) && rest();
    }
    return llvm::any_of(llvm::reverse(layers), [&](Value layer) {
      llvm::SaveAndRestore capture(found, layer);
      return first(layer, match, rest);
    });
  };
}

inline Matcher m_Operand(Value &found) {
  return m_Shared(found, [](Value value, Match &match, Rest rest) {
    return getElementTypeOrSelf(value) == match.elementType && rest();
  });
}

inline Matcher m_Number(double &found) {
  return [&found](Value value, Match &, Rest rest) {
    std::optional<double> fill = getFill(value);
    found = fill.value_or(0.0);
    return fill && rest();
  };
}

inline Matcher m_Fixed(double number) {
  return [number](Value value, Match &, Rest rest) {
    std::optional<double> fill = getFill(value);
    return fill && isClose(*fill, number, value.getDefiningOp()) && rest();
  };
}

inline Matcher m_Either(Matcher first, Matcher second) {
  return [first, second](Value value, Match &match, Rest rest) {
    return first(value, match, rest) || second(value, match, rest);
  };
}

template <typename OpT>
Matcher m_Apply(OpT &found, std::vector<Matcher> operands) {
  return [&found, operands](Value value, Match &match, Rest rest) {
    return visitOps(value, match, [&](Operation *op) {
      found = mlir::dyn_cast<OpT>(op);
      return found && matchEach(operands, op->getOperands(), match, rest);
    });
  };
}

template <typename OpT>
Matcher m_Apply(std::vector<Matcher> operands) {
  return [operands](Value value, Match &match, Rest rest) {
    OpT found;
    return m_Apply(found, operands)(value, match, rest);
  };
}

template <typename OpT>
Matcher m_Commuted(Matcher lhs, Matcher rhs) {
  return m_Either(m_Apply<OpT>({lhs, rhs}), m_Apply<OpT>({rhs, lhs}));
}

// An op that gives 0 or 1, which any type holds.
template <typename OpT>
Matcher m_Condition(std::vector<Matcher> operands) {
  return [operands](Value value, Match &match, Rest rest) {
    size_t before = match.ops.size();
    Operation *op = value.getDefiningOp();
    for (; mlir::isa_and_present<TypecastOp>(op);
         op = op->getOperand(0).getDefiningOp()) {
      match.ops.push_back(op);
    }
    match.ops.push_back(op);
    if (mlir::isa_and_present<OpT>(op) &&
        matchEach(operands, op->getOperands(), match, rest)) {
      return true;
    }
    match.ops.truncate(before);
    return false;
  };
}

// The terms of a sum or the factors of a product, in any order and grouping.
struct Chain {
  bool isProduct;
  ArrayRef<Matcher> parts;
  // What the numbers among them come to, or NaN before the first. If it is
  // null, no number may have an effect.
  double *number;
  Match &match;

  // Bit i of `wanted` says whether `value` has part i.
  bool consistsOf(Value value, unsigned wanted, Rest rest) {
    if (wanted == 0) {
      return takeNumber(getFill(value), /*isInverse=*/false, rest);
    }
    return visitOps(value, match,
                    [&](Operation *op) { return splits(op, wanted, rest); }) ||
           (llvm::has_single_bit(wanted) &&
            parts[llvm::countr_zero(wanted)](value, match, rest));
  }

private:
  bool takeNumber(std::optional<double> fill, bool isInverse, Rest rest) {
    double neutral = isProduct ? 1.0 : 0.0;
    if (!number || !fill || std::isnan(*fill)) {
      return fill == neutral && rest();
    }
    double before = std::isnan(*number) ? neutral : *number;
    double product = isInverse ? before / *fill : before * *fill;
    double sum = isInverse ? before - *fill : before + *fill;
    llvm::SaveAndRestore next(*number, isProduct ? product : sum);
    return rest();
  }

  bool splits(Operation *op, unsigned wanted, Rest rest) {
    if (op->getNumOperands() != 2) {
      return false;
    }
    Value lhs = op->getOperand(0);
    Value rhs = op->getOperand(1);
    if (isProduct ? mlir::isa<DivOp>(op) : mlir::isa<SubtractOp>(op)) {
      return takeNumber(getFill(rhs), /*isInverse=*/true,
                        [&] { return consistsOf(lhs, wanted, rest); });
    }
    if (isProduct && mlir::isa<PowOp>(op) && getFill(rhs) == 2.0) {
      rhs = lhs;
    } else if (isProduct ? !mlir::isa<MultiplyOp>(op) : !mlir::isa<AddOp>(op)) {
      return false;
    }
    // The side with fewer parts goes first, so a long chain fails at its top.
    auto shares = [&](Value few, Value many, unsigned some) {
      return consistsOf(few, some,
                        [&] { return consistsOf(many, wanted ^ some, rest); });
    };
    for (unsigned some = 0; some < wanted; ++some) {
      if ((some & wanted) == some && some < (wanted ^ some) &&
          (shares(lhs, rhs, some) || shares(rhs, lhs, some))) {
        return true;
      }
    }
    return false;
  }
};

// The last `optional` parts may be absent.
inline Matcher m_Chain(bool isProduct, std::vector<Matcher> parts,
                       double *number, unsigned optional) {
  return [=](Value value, Match &match, Rest rest) {
    if (number) {
      *number = NAN;
    }
    auto finish = [&] { return (!number || !std::isnan(*number)) && rest(); };
    Chain chain{isProduct, parts, number, match};
    unsigned all = (1u << parts.size()) - 1;
    return llvm::any_of(llvm::seq(1u << optional), [&](unsigned absent) {
      unsigned wanted = all ^ (absent << (parts.size() - optional));
      return chain.consistsOf(value, wanted, finish);
    });
  };
}

inline Matcher m_Terms(std::vector<Matcher> terms, double *offset = nullptr,
                       unsigned optional = 0) {
  return m_Chain(/*isProduct=*/false, std::move(terms), offset, optional);
}

inline Matcher m_Factors(std::vector<Matcher> factors, double *scale = nullptr,
                         unsigned optional = 0) {
  return m_Chain(/*isProduct=*/true, std::move(factors), scale, optional);
}

struct Reduction {
  ArrayRef<int64_t> inputShape;
  // In order, and none is negative.
  SmallVector<int64_t> axes;

  void setAxes(SmallVector<int64_t> given) {
    for (int64_t &axis : given) {
      axis += axis < 0 ? inputShape.size() : 0;
    }
    llvm::sort(given);
    axes = given;
  }

  bool reduces(ArrayRef<int64_t> shape, ArrayRef<int64_t> along) const {
    Reduction other{shape, {}};
    other.setAxes(llvm::to_vector(along));
    return shape == inputShape && other.axes == axes;
  }
};

// A reduction that keeps its axes, or a reshape that puts them back.
template <typename OpT>
Matcher m_Reduction(Reduction &found, Matcher input) {
  return [&found, input](Value value, Match &match, Rest rest) {
    auto keeps = [&](Operation *op, Value result) {
      auto reduce = mlir::dyn_cast<OpT>(op);
      if (!reduce) {
        return false;
      }
      found.inputShape = shapeOf(reduce.getInput());
      auto axes = llvm::to_vector(llvm::seq<int64_t>(found.inputShape.size()));
      if (ArrayAttr given = reduce.getDimArgAttr()) {
        axes.clear();
        for (auto axis : given.getAsRange<IntegerAttr>()) {
          axes.push_back(axis.getInt());
        }
      }
      found.setAxes(axes);
      SmallVector<int64_t> kept(found.inputShape);
      for (int64_t axis : found.axes) {
        kept[axis] = 1;
      }
      return broadcastAlike(kept, shapeOf(result)) &&
             input(reduce.getInput(), match, rest);
    };
    return visitOps(value, match, [&](Operation *outer) {
      auto inner = [&](Operation *op) {
        return op->getResult(0) == outer->getOperand(0) &&
               keeps(op, outer->getResult(0));
      };
      return mlir::isa<ReshapeOp>(outer)
                 ? visitOps(outer->getOperand(0), match, inner)
                 : keeps(outer, outer->getResult(0));
    });
  };
}

// A sum among the factors of a product. A mean divides the product's scale.
inline Matcher m_SumOrMean(Reduction &found, double &scale, Matcher input) {
  return [&found, &scale, input](Value value, Match &match, Rest rest) {
    return m_Reduction<SumOp>(found, input)(value, match, rest) ||
           m_Reduction<MeanOp>(found, input)(value, match, [&] {
             llvm::SaveAndRestore divided(scale,
                                          std::isnan(scale) ? 1.0 : scale);
             for (int64_t axis : found.axes) {
               scale /= found.inputShape[axis];
             }
             return rest();
           });
  };
}

inline bool isUsedOnlyBy(Operation *op, ArrayRef<Operation *> ops) {
  return llvm::all_of(op->getUsers(), [&](Operation *user) {
    return llvm::is_contained(ops, user) ||
           (mlir::isa<BroadcastOp, ReshapeOp>(user) && isUsedOnlyBy(user, ops));
  });
}

// Calls `replace` for each way in which `root` computes the formula, if that
// saves an op and leaves nothing to be computed for other users.
inline bool matchFormula(Operation *root, const Matcher &formula,
                         Rest replace) {
  Match match{getElementTypeOrSelf(root->getResult(0)), {}};
  auto isSaved = [&](Operation *op) {
    return op != root && !mlir::isa<ReshapeOp, TypecastOp>(op);
  };
  auto goes = [&](Operation *op) {
    return op == root || isUsedOnlyBy(op, match.ops);
  };
  return formula(root->getResult(0), match, [&] {
    return llvm::is_contained(match.ops, root) &&
           llvm::any_of(match.ops, isSaved) && llvm::all_of(match.ops, goes) &&
           replace();
  });
}

// Takes an op that is in no block, and keeps it if its verifier accepts it.
inline OwningOpRef<Operation *> keepIfValid(Operation *op) {
  OwningOpRef<Operation *> owned(op);
  ScopedDiagnosticHandler silence(
      op->getContext(), [thread = llvm::get_threadid()](Diagnostic &) {
        return success(thread == llvm::get_threadid());
      });
  if (failed(op->getName().verifyInvariants(op))) {
    return nullptr;
  }
  return owned;
}

class FormulaPattern : public RewritePattern {
public:
  FormulaPattern(MLIRContext *context, PatternBenefit benefit)
      : RewritePattern(MatchAnyOpTypeTag(), benefit, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const final {
    return success(
        op->getNumResults() == 1 &&
        mlir::isa<RankedTensorType>(op->getResult(0).getType()) &&
        mlir::isa<FloatType>(getElementTypeOrSelf(op->getResult(0))) &&
        fuse(op, rewriter));
  }

private:
  virtual bool fuse(Operation *op, PatternRewriter &rewriter) const = 0;
};

} // namespace mlir::tt::ttir::fusing

#endif // TTMLIR_DIALECT_TTIR_TRANSFORMS_FUSING_FORMULAMATCHERS_H
