#include "tt/runtime/detail/ttnn/types/types.h"

namespace tt::runtime::ttnn::operations::utils {
::ttnn::DataType getDataType(Reference);
::ttnn::DeviceComputeKernelConfig createDeviceComputeKernelConfig(const void *);
template <typename Table>
::ttnn::operations::unary::UnaryWithParam toTTNNUnaryWithParam(const Table &);
} // namespace tt::runtime::ttnn::operations::utils
