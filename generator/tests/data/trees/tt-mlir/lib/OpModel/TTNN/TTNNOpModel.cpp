namespace mlir::tt::ttnn::op_model {
void sample();

} // namespace mlir::tt::ttnn::op_model
