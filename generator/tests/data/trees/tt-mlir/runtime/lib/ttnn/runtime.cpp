#include "tt/runtime/detail/ttnn/utils.h"

namespace tt::runtime::ttnn {
using OpContext = const ::tt::target::ttnn::Operation &;

References getOpOutputRefs(OpContext opContext) {
  References tensorRefs;
  switch (opContext.type_type()) {
  case ::tt::target::ttnn::OpType::SampleOp:
    break;
  case ::tt::target::ttnn::OpType::NONE:
    break;
  }
  return tensorRefs;
}

References getOpInputRefs(OpContext opContext) {
  References tensorRefs;
  switch (opContext.type_type()) {
  case ::tt::target::ttnn::OpType::SampleOp:
    break;
  case ::tt::target::ttnn::OpType::NONE:
    break;
  }
  return tensorRefs;
}
} // namespace tt::runtime::ttnn
