struct D2MNamedElementwiseRewriter {
  void createComputeRegion() {
    if constexpr (std::is_same_v<ConcreteOp, ttir::SampleOp>) {
      sample();
    } else if constexpr (isBinaryComparisonTileOp<TileOp>) {
      compare();
    }
  }

  void matchAndRewrite() {
    if (isGeneric) {
      if (hasRegion) {
        // Collect attributes to forward to tile ops.
        SmallVector<NamedAttribute> opAttrs;
      }
    }
  }
};

void populateTTIRToD2MPatterns(RewritePatternSet &patterns) {
  // clang-format off
  patterns.add<
    D2MNamedElementwiseRewriter<ttir::SampleOp, d2m::TileSampleOp>,
    Others>();
  // clang-format on
}
