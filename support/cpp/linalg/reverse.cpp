namespace {
class ReverseOpConversionPattern : public OpConversionPattern<ttir::ReverseOp> {
public:
  using OpConversionPattern<ttir::ReverseOp>::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ttir::ReverseOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Value result = adaptor.getInput();
    auto type = cast<RankedTensorType>(result.getType());
    for (int64_t dim : op.getDimensions()) {
      int32_t axis = dim < 0 ? dim + type.getRank() : dim;
      result =
          rewriter.create<tosa::ReverseOp>(op.getLoc(), type, result, axis);
    }
    rewriter.replaceOp(op, result);
    return success();
  }
};
} // namespace
