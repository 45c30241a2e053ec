// Returns the type of a tiled tensor that is interleaved in DRAM.
static RankedTensorType getDeviceTensorType(llvm::ArrayRef<int64_t> shape,
                                            Type elementType) {
  MLIRContext *context = elementType.getContext();
  auto layout = ttnn::TTNNLayoutAttr::get(
      context, shape, ttcore::TileType::get(elementType),
      ttnn::BufferType::DRAM, ttcore::GridAttr::get(context),
      ttnn::TensorMemoryLayoutAttr::get(context,
                                        ttnn::TensorMemoryLayout::Interleaved));
  return RankedTensorType::get(shape, elementType, layout);
}
