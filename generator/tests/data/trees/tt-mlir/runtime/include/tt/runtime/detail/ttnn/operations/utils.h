#include "tt/runtime/detail/ttnn/types/types.h"

namespace tt::runtime::ttnn::operations::utils {
::ttnn::DataType getDataType(Reference);
} // namespace tt::runtime::ttnn::operations::utils
