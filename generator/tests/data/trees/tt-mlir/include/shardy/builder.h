// Stands in for Shardy. A rule is text, with the axes of each factor and a `!` if it must stay whole.

namespace mlir::sdy {

using OpShardingRuleAttr = StringAttr;
constexpr int64_t kNullDim = -1;
enum class FactorType { kPassThrough, kNeedReplication };

struct OpShardingRuleBuilder {
  explicit OpShardingRuleBuilder(Operation *op) : context(op->getContext()) {}

  void addFactor(ArrayRef<int64_t> operands, ArrayRef<int64_t> results, int64_t size, FactorType type) {
    for (int64_t dim : llvm::concat<const int64_t>(operands, results)) {
      text += dim == kNullDim ? "_" : std::to_string(dim);
    }
    text += "=" + std::to_string(size) + (type == FactorType::kPassThrough ? " " : "! ");
  }

  StringAttr build() { return StringAttr::get(context, StringRef(text).trim()); }

  MLIRContext *context;
  std::string text;
};

} // namespace mlir::sdy
