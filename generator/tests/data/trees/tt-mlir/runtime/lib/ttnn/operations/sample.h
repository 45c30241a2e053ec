#include "tt/runtime/detail/ttnn/types/types.h"
