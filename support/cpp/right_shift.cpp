namespace {
// TTNN has only a logical right shift. A negative value is shifted as its
// complement, which has the same effect as filling with ones.
class RightShiftAsLogicalShiftPattern
    : public OpConversionPattern<ttir::RightShiftOp> {
public:
  using OpConversionPattern<ttir::RightShiftOp>::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ttir::RightShiftOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    Value value = adaptor.getLhs();
    Type type = value.getType();
    if (op.getLhs().getType().getElementType().isUnsignedInteger()) {
      rewriter.replaceOpWithNewOp<ttir::LogicalRightShiftOp>(
          op, op.getType(), value, adaptor.getRhs());
      return success();
    }

    Value zero = rewriter.create<ttir::BitwiseXorOp>(loc, type, value, value);
    Value isNegative = rewriter.create<ttir::LessThanOp>(loc, type, value, zero);
    Value sign = rewriter.create<ttir::SubtractOp>(loc, type, zero, isNegative);
    Value flipped = rewriter.create<ttir::BitwiseXorOp>(loc, type, value, sign);
    Value shifted = rewriter.create<ttir::LogicalRightShiftOp>(
        loc, op.getType(), flipped, adaptor.getRhs());
    rewriter.replaceOpWithNewOp<ttir::BitwiseXorOp>(op, op.getType(), shifted,
                                                    sign);
    return success();
  }
};
} // namespace
