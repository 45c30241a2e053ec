#pragma once

#include "ttmlir/Target/TTNN/program_generated.h"

namespace tt::runtime::ttnn {
using Reference = const ::tt::target::ttnn::TensorRef *;
using References = std::vector<Reference>;

struct ProgramTensorPool {
  ::ttnn::Tensor &getTTNNTensorAndValidate(Reference);
  void insertTTNNTensorAndValidate(Reference, const ::ttnn::Tensor &);
};

struct ProgramContext {
  ProgramTensorPool &getTensorPool();
  ::ttnn::MeshDevice &getMeshDevice();
};
} // namespace tt::runtime::ttnn
