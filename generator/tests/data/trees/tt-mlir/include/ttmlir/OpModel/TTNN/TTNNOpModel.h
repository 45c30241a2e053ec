namespace mlir::tt::ttnn::op_model {
template <typename Op>
struct OpModel;

} // namespace mlir::tt::ttnn::op_model
