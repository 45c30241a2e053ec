#pragma once

#include "tt/runtime/detail/ttnn/types/types.h"

namespace tt::runtime::ttnn::utils {
using Stored = ::flatbuffers::Offset<::tt::target::ttnn::TensorRef>;

References convertFbTensorRefsToVector(const ::flatbuffers::Vector<Stored> *);
::ttnn::Layout inferLayoutFromTileShape(Reference);
const ::tt::target::ttnn::MemoryConfig *getTensorRefMemoryConfig(Reference);
::ttnn::CoreCoord toTTNNCoreCoord(const ::tt::target::ttnn::CoreCoord &);
::ttnn::CoreRangeSet toTTNNCoreRangeSet(const ::tt::target::ttnn::CoreRangeSet &);
std::optional<::ttnn::MemoryConfig>
createMemoryConfigIfNeeded(const ::tt::target::ttnn::MemoryConfig *);
} // namespace tt::runtime::ttnn::utils
