// A stand-in for tt-emule's header of this name, with only what its shim contract promises.
// The command line defines APPROX and DST_ACCUM_MODE.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>

#define ALWI inline __attribute__((always_inline))

constexpr uint32_t __EMULE_TILE_ELEMS = 1024;
constexpr uint32_t __EMULE_DST_SLOTS = 8;

enum class DataFormat { Float32, Float16_b, Int32 };

namespace ckernel {
enum class VectorMode { R, C, RC };
struct p_sfpu {
    static constexpr uint16_t kCONST_1_FP16B = 0x3F80;
};
}  // namespace ckernel

struct __emule_context {
    float dst[__EMULE_DST_SLOTS][__EMULE_TILE_ELEMS];
};

inline __emule_context& __emule_compute_ctx() {
    static thread_local __emule_context context;
    return context;
}

inline void __emule_dst_check(uint32_t slot, const char*) {
    if (slot >= __EMULE_DST_SLOTS) std::abort();
}

inline int32_t __emule_dst_load_i32(uint32_t slot, uint32_t i) {
    int32_t value;
    std::memcpy(&value, &__emule_compute_ctx().dst[slot][i], 4);
    return value;
}

inline void __emule_dst_store_i32(uint32_t slot, uint32_t i, int32_t value) {
    std::memcpy(&__emule_compute_ctx().dst[slot][i], &value, 4);
}
