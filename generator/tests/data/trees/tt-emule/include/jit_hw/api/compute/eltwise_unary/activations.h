#pragma once

#include "jit_hw/api/compute/common.h"

namespace ckernel {

// Not here yet: void softsign_tile(uint32_t idst)
ALWI void hardsigmoid_tile_init() {}

ALWI void hardsigmoid_tile(uint32_t idst) { __emule_compute_ctx().dst[idst][0] = 0; }

} // namespace ckernel
