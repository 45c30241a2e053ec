#include "ttnn/tensor/tensor.hpp"

template <typename... T>
std::vector<ttnn::Tensor> util_create_vec(T &&...t);

namespace ttnn {
} // namespace ttnn
