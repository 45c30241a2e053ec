#include "OpModelFixture.h"

namespace mlir::tt::ttnn {

class OpModelBase : public OpModelFixture {};

} // namespace mlir::tt::ttnn
