"""Runs one function of the compute API on given bit patterns, on ttsim or on a card."""

from string import Template
from typing import Any

import chips
import emitted
import kernels
import serving
import tensor_files
from serving import Json
from tile_launcher import run_kernel

COLUMNS = 256
# Any byte is the lower half of a normal bf16 with this upper half.
CARRIER = 0x4200

# ttsim's Wormhole cannot unpack 32 bits, so an f32 arrives as four bytes and is joined in DST.
COMPUTE = Template(r"""
#include <cstdint>
$defines
#include "api/compute/common.h"
#include "api/compute/compute_kernel_hw_startup.h"
#include "api/compute/eltwise_unary/eltwise_unary.h"
#include "api/compute/tile_move_copy.h"
#include "$header"

constexpr uint32_t pieces = $pieces, buffers = $buffers, spare = 3;

#ifdef TRISC_MATH
#include "llk_math_eltwise_unary_sfpu_macros.h"

template <uint32_t slot>
void append_byte() {
    for (int row = 0; row < 8; ++row, sfpi::dst_reg++) {
        const sfpi::vUInt word = sfpi::dst_reg[slot * 32], carrier = sfpi::dst_reg[spare * 32];
        sfpi::dst_reg[slot * 32] = (word << 8) | ((carrier << 8) >> 24);
    }
}
#endif

template <uint32_t cb>
void load() {
    if constexpr (cb < buffers) {
        cb_wait_front(cb, 1);
        copy_init(cb);
        copy_tile(cb, 0, pieces == 1 ? cb : spare);
        if constexpr (pieces > 1) {
            MATH((_llk_math_eltwise_unary_sfpu_params_(
                append_byte<cb / pieces>, 0, VectorMode::RC)));
        }
        cb_pop_front(cb, 1);
        load<cb + 1>();
    }
}

void kernel_main() {
    compute_kernel_hw_startup(0, 0, buffers);
    for (uint32_t i = 0; i < get_arg_val<uint32_t>(0); ++i) {
        cb_reserve_back(buffers, 1);
        tile_regs_acquire();
        $init();
        load<0>();
        $init();  // Again, since joining bytes takes the registers that hold its tables.
        $function($arguments);
        tile_regs_commit();
        tile_regs_wait();
        pack_tile(0, buffers, 0);
        tile_regs_release();
        cb_push_back(buffers, 1);
    }
}
""")


def source(call: Json, operands: int) -> str:
    pieces = 4 if call["dst32"] else 1
    slots = [0] if operands == 1 else [*range(operands), 0]
    return COMPUTE.substitute(
        call,
        defines="#define INP_FLOAT32 1" if call["dst32"] else "",
        pieces=pieces,
        buffers=operands * pieces,
        arguments=", ".join(map(str, slots + call["params"])),
    )


def work(device: Any, _progress: emitted.Progress, call: Json, files: list[list[Json]]) -> Json:
    import torch
    import ttnn

    def halves(words: Any) -> list[Any]:
        if not call["dst32"]:
            return [words >> 16]
        return [words >> shift & 255 | CARRIER for shift in (24, 16, 8, 0)]

    def on_device(half: Any) -> Any:
        values = half.short().view(torch.bfloat16).reshape(-1, COLUMNS)
        return ttnn.from_torch(values, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device)

    try:
        pieces = [on_device(it) for [file] in files for it in halves(tensor_files.read(file))]
        dtype, shape = ttnn.float32 if call["dst32"] else ttnn.bfloat16, list(pieces[0].shape)
        text = source(call, len(files))
        result = run_kernel(
            device, text, pieces, shape, dtype, call["dst32"], approx=call["approx"]
        )
        return {"results": tensor_files.write([[ttnn.to_torch(result).float()]])}
    except Exception as error:
        return {"failed": chips.reason(error)[0]}


def main() -> None:
    bench = kernels.Kernels()

    def call(call: Json, inputs: list[list[Json]], seconds: float) -> Json:
        return bench.attempt((1, 1), work, call, inputs, seconds=seconds)

    serving.serve(bench.close, describe=bench.describe, call=call)


if __name__ == "__main__":
    main()
