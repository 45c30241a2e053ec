// clang-format off
const Mapping mappings[] = {
        // Compute.
        {"erf_tile_init",                                  {"api/compute/eltwise_unary/erf_erfc.h", ""}},
};
// clang-format on
