namespace {
// Writes one element at a time, since several may go to one place. An index is
// clamped to the axis.
class ScatterOpConversionPattern : public OpConversionPattern<ttir::ScatterOp> {
public:
  using OpConversionPattern<ttir::ScatterOp>::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ttir::ScatterOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    RankedTensorType type = op.getResult().getType();
    RankedTensorType indexType = op.getIndex().getType();
    ttcore::ReduceType kind = op.getScatterReduceType();
    bool replaces = kind == ttcore::ReduceType::Invalid;
    bool adds = kind == ttcore::ReduceType::Sum;
    if (!indexType.getElementType().isSignlessInteger() ||
        !(replaces || adds || kind == ttcore::ReduceType::Prod)) {
      return rewriter.notifyMatchFailure(op, "unsupported index or reduction");
    }
    int64_t rank = type.getRank();
    int64_t dim = (op.getDimAttr().getInt() + rank) % rank;

    auto constant = [&](int64_t value) -> Value {
      return rewriter.create<arith::ConstantIndexOp>(op.getLoc(), value);
    };
    Value last = constant(type.getDimSize(dim) - 1);
    auto write = [&](OpBuilder &builder, Location loc, ValueRange position,
                     ValueRange current) -> scf::ValueVector {
      Value index = builder.create<arith::IndexCastOp>(
          loc, builder.getIndexType(),
          builder.create<tensor::ExtractOp>(loc, adaptor.getIndex(), position));
      SmallVector<Value> target(position);
      target[dim] = builder.create<arith::MinUIOp>(loc, index, last);
      Value element =
          builder.create<tensor::ExtractOp>(loc, adaptor.getSource(), position);
      if (!replaces) {
        Value old = builder.create<tensor::ExtractOp>(loc, current[0], target);
        ArithBuilder arith(builder, loc);
        element = adds ? arith.add(old, element) : arith.mul(old, element);
      }
      return {
          builder.create<tensor::InsertOp>(loc, element, current[0], target)};
    };
    // Bufferization would otherwise write into the caller's tensor.
    Value empty = rewriter.create<tensor::EmptyOp>(op.getLoc(), type.getShape(),
                                                   type.getElementType());
    Value copy =
        rewriter.create<linalg::CopyOp>(op.getLoc(), adaptor.getInput(), empty)
            .getResult(0);
    scf::LoopNest nest = scf::buildLoopNest(
        rewriter, op.getLoc(), SmallVector<Value>(rank, constant(0)),
        llvm::map_to_vector(indexType.getShape(), constant),
        SmallVector<Value>(rank, constant(1)), copy, write);
    rewriter.replaceOp(op, nest.results);
    return success();
  }
};
} // namespace
