// Notes axes of a tensor of this rank, as they count back from its end.
static void keepWhole(llvm::SmallVectorImpl<int64_t> &wholeAxes,
                      llvm::ArrayRef<int64_t> axes, int64_t rank) {
  for (int64_t axis : axes) {
    wholeAxes.push_back(axis < 0 ? axis : axis - rank);
  }
}

static void keepUnequalWhole(llvm::SmallVectorImpl<int64_t> &wholeAxes,
                             llvm::ArrayRef<int64_t> lhs,
                             llvm::ArrayRef<int64_t> rhs) {
  int64_t axis = 0;
  for (auto [left, right] : llvm::zip(llvm::reverse(lhs), llvm::reverse(rhs))) {
    --axis;
    if (left != right) {
      wholeAxes.push_back(axis);
    }
  }
}

// The rule of an op whose tensors line up at their last axes. An axis that is
// not among `wholeAxes` can be sharded if each operand has it or broadcasts.
static mlir::sdy::OpShardingRuleAttr
getAxiswiseShardingRule(Operation *op, llvm::ArrayRef<int64_t> wholeAxes) {
  llvm::SmallVector<llvm::ArrayRef<int64_t>> shapes;
  int64_t rank = 0;
  for (ValueRange values :
       {ValueRange(op->getOperands()), ValueRange(op->getResults())}) {
    for (Value value : values) {
      auto type = mlir::cast<RankedTensorType>(value.getType());
      shapes.push_back(type.getShape());
      rank = std::max(rank, type.getRank());
    }
  }

  mlir::sdy::OpShardingRuleBuilder builder(op);
  size_t operandCount = op->getNumOperands();
  for (int64_t axis = -rank; axis < 0; ++axis) {
    // The tensors that have each size along this axis.
    llvm::SmallDenseMap<int64_t, llvm::SmallVector<int64_t>> dimsOfSize;
    llvm::SmallVector<int64_t> sizes;
    bool isFree = !llvm::is_contained(wholeAxes, axis);
    for (auto [index, shape] : llvm::enumerate(shapes)) {
      int64_t dim = static_cast<int64_t>(shape.size()) + axis;
      if (dim < 0 || shape[dim] == 1) {
        isFree &= index < operandCount;
        continue;
      }
      auto [entry, isNew] = dimsOfSize.try_emplace(shape[dim], shapes.size(),
                                                   mlir::sdy::kNullDim);
      entry->second[index] = dim;
      if (isNew) {
        sizes.push_back(shape[dim]);
      }
    }
    for (int64_t size : sizes) {
      llvm::ArrayRef<int64_t> dims = dimsOfSize[size];
      builder.addFactor(dims.take_front(operandCount),
                        dims.drop_front(operandCount), size,
                        isFree && sizes.size() == 1
                            ? mlir::sdy::FactorType::kPassThrough
                            : mlir::sdy::FactorType::kNeedReplication);
    }
  }
  return builder.build();
}

// The rule of an op that can be split along each of these sets of axes, of its
// operands and of its results. An operand of size 1 there is not split.
static mlir::sdy::OpShardingRuleAttr getSplitShardingRule(
    Operation *op,
    llvm::ArrayRef<std::pair<llvm::SmallVector<std::optional<int64_t>>,
                             llvm::SmallVector<int64_t>>>
        splits) {
  // What the factors so far have left of each size.
  llvm::SmallVector<llvm::SmallVector<int64_t>> sizes;
  for (ValueRange values :
       {ValueRange(op->getOperands()), ValueRange(op->getResults())}) {
    for (Value value : values) {
      sizes.emplace_back(
          mlir::cast<RankedTensorType>(value.getType()).getShape());
    }
  }

  mlir::sdy::OpShardingRuleBuilder builder(op);
  size_t operandCount = op->getNumOperands();
  auto addFactor = [&](llvm::ArrayRef<int64_t> dims, int64_t size,
                       mlir::sdy::FactorType type) {
    builder.addFactor(dims.take_front(operandCount),
                      dims.drop_front(operandCount), size, type);
  };
  auto shapes = sizes;
  for (const auto &[operandAxes, resultAxes] : splits) {
    llvm::SmallVector<std::optional<int64_t>> axes = operandAxes;
    axes.resize(operandCount);
    llvm::append_range(axes, resultAxes);
    if (axes.size() != sizes.size()) {
      return nullptr;
    }
    llvm::SmallVector<int64_t> dims(sizes.size(), mlir::sdy::kNullDim);
    int64_t common = 0;
    for (auto [index, axis] : llvm::enumerate(axes)) {
      int64_t rank = sizes[index].size();
      if (axis && (*axis < -rank || *axis >= rank)) {
        return nullptr;
      }
      int64_t dim = axis ? (*axis + rank) % rank : mlir::sdy::kNullDim;
      if (axis && (shapes[index][dim] != 1 || index >= operandCount)) {
        dims[index] = dim;
        common = std::gcd(common, sizes[index][dim]);
      }
    }
    if (common > 1) {
      addFactor(dims, common, mlir::sdy::FactorType::kPassThrough);
      for (auto [index, dim] : llvm::enumerate(dims)) {
        if (dim != mlir::sdy::kNullDim) {
          sizes[index][dim] /= common;
        }
      }
    }
  }

  for (auto [index, rest] : llvm::enumerate(sizes)) {
    for (auto [dim, size] : llvm::enumerate(rest)) {
      llvm::SmallVector<int64_t> dims(sizes.size(), mlir::sdy::kNullDim);
      dims[index] = dim;
      if (size != 1) {
        addFactor(dims, size, mlir::sdy::FactorType::kNeedReplication);
      }
    }
  }
  return builder.build();
}

// Leaves out the axes of the operands that are not given.
static llvm::SmallVector<std::optional<int64_t>>
getAxesOfGiven(llvm::ArrayRef<std::optional<int64_t>> axes,
               llvm::ArrayRef<bool> isGiven) {
  llvm::SmallVector<std::optional<int64_t>> kept;
  for (auto [axis, given] : llvm::zip_equal(axes, isGiven)) {
    if (given) {
      kept.push_back(axis);
    }
  }
  return kept;
}
