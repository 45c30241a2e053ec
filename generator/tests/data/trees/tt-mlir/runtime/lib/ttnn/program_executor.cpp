#include "operations/sample.h"

namespace tt::runtime::ttnn {
ProgramContext &getContext();

void runOperation(const ::tt::target::ttnn::Operation *op) {
  switch (op->type_type()) {
  case ::tt::target::ttnn::OpType::SampleOp:
    return;
  case ::tt::target::ttnn::OpType::NONE:
    return;
  }
}
} // namespace tt::runtime::ttnn
