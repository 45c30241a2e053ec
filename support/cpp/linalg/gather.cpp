namespace {
// Reads each element where its index points, clamped to the axis.
class GatherOpConversionPattern : public OpConversionPattern<ttir::GatherOp> {
public:
  using OpConversionPattern<ttir::GatherOp>::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ttir::GatherOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    RankedTensorType type = op.getResult().getType();
    if (!op.getIndex().getType().getElementType().isSignlessInteger()) {
      return rewriter.notifyMatchFailure(op, "the index must be signless");
    }
    int64_t rank = type.getRank();
    int64_t dim = (op.getDimAttr().getInt() + rank) % rank;
    int64_t size = op.getInput().getType().getDimSize(dim);

    Value init = rewriter.create<tensor::EmptyOp>(op.getLoc(), type.getShape(),
                                                  type.getElementType());
    auto read = [&](OpBuilder &builder, Location loc, ValueRange args) {
      SmallVector<Value> indices;
      for (int64_t axis = 0; axis < rank; ++axis) {
        indices.push_back(builder.create<linalg::IndexOp>(loc, axis));
      }
      Value index = builder.create<arith::IndexCastOp>(
          loc, builder.getIndexType(), args[0]);
      Value last = builder.create<arith::ConstantIndexOp>(loc, size - 1);
      indices[dim] = builder.create<arith::MinUIOp>(loc, index, last);
      Value element =
          builder.create<tensor::ExtractOp>(loc, adaptor.getInput(), indices);
      builder.create<linalg::YieldOp>(loc, element);
    };
    rewriter.replaceOpWithNewOp<linalg::GenericOp>(
        op, type, adaptor.getIndex(), init,
        SmallVector<AffineMap>(2, rewriter.getMultiDimIdentityMap(rank)),
        SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
        read);
    return success();
  }
};
} // namespace
