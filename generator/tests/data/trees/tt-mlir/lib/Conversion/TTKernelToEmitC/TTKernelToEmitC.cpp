struct TTKernelToEmitCOpaqueRewriter {
  ArrayAttr getTemplateArgs(Builder &builder, SourceOp op) {
    if constexpr (isSample) {
      return sample();
    } else if constexpr (std::is_same_v<SourceOp, ttkernel::WhereTileOp> ||
                         takesFormat<SourceOp>) {
      return format();
    }
  }
};

struct Pass {
  void runOnOperation() {
    // A second `patterns.add<>` call, since there is a limit (on the
    // template args) in `RewritePatternSet::add`.
    patterns.add<
        TTKernelToEmitCOpaqueRewriter<ttkernel::SampleWithALongNameTileInitOp>,
        TTKernelToEmitCOpaqueRewriter<ttkernel::SampleWithALongNameTileOp>>(
        typeConverter, context);
  }
};
