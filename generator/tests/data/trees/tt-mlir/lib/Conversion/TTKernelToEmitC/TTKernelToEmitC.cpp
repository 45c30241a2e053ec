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
    populateMemRefToEmitCTypeConversion(typeConverter);
  }
};
