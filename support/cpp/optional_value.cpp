// Some functions return a list of optional tensors.
inline ttnn::Tensor
util_get_optional_value(const std::optional<ttnn::Tensor> &tensor) {
  return tensor.value();
}
