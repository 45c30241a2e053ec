"""Launches a compute kernel on whole tensors. `opc` copies all after the imports into scripts."""

import math
from typing import Any

import ttnn

# Compile-time arguments: the numbers of operands and axes, then each operand's accessor.
# Run-time arguments: the first tile and the number of tiles, the result's tiles along each axis
# from the last, then each operand's address and its stride along those axes.
READER = r"""
#include "api/dataflow/dataflow_api.h"

constexpr uint32_t operands = get_compile_time_arg_val(0);
constexpr uint32_t rank = get_compile_time_arg_val(1);

template <uint32_t cb, uint32_t offset>
void read_operands(uint32_t tile) {
    if constexpr (cb < operands) {
        constexpr auto accessor = TensorAccessorArgs<offset>();
        constexpr uint32_t address = 2 + rank + cb * (1 + rank);
        uint32_t source = 0;
        for (uint32_t axis = 0, rest = tile; axis < rank; ++axis) {
            const uint32_t count = get_arg_val<uint32_t>(2 + axis);
            source += rest % count * get_arg_val<uint32_t>(address + 1 + axis);
            rest /= count;
        }
        const auto tensor = TensorAccessor(accessor, get_arg_val<uint32_t>(address));
        cb_reserve_back(cb, 1);
        noc_async_read_page(source, tensor, get_write_ptr(cb));
        noc_async_read_barrier();
        cb_push_back(cb, 1);
        read_operands<cb + 1, accessor.next_compile_time_args_offset()>(tile);
    }
}

void kernel_main() {
    const uint32_t first = get_arg_val<uint32_t>(0);
    for (uint32_t i = 0; i < get_arg_val<uint32_t>(1); ++i) {
        read_operands<0, 2>(first + i);
    }
}
"""

# Run-time arguments: the first tile and the number of tiles, the address, and the tiles down and
# across a matrix that is written column by column.
WRITER = r"""
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t cb = get_compile_time_arg_val(0);
    const uint32_t first = get_arg_val<uint32_t>(0);
    const auto tensor = TensorAccessor(TensorAccessorArgs<1>(), get_arg_val<uint32_t>(2));
    const uint32_t down = get_arg_val<uint32_t>(3), across = get_arg_val<uint32_t>(4);
    for (uint32_t i = first; i < first + get_arg_val<uint32_t>(1); ++i) {
        const uint32_t page = i - i % (down * across) + i % down * across + i / down % across;
        cb_wait_front(cb, 1);
        noc_async_write_page(page, tensor, get_read_ptr(cb));
        noc_async_write_barrier();
        cb_pop_front(cb, 1);
    }
}
"""


def tile_counts(shape: list[int], rank: int) -> list[int]:
    """Along each of `rank` axes, from the last."""
    sizes = [*reversed(shape), *[1] * (rank - len(shape))]
    return [math.ceil(size / 32) for size in sizes[:2]] + sizes[2:]


def run_kernel(
    device: Any,
    source: str,
    operands: list[Any],
    shape: list[int],
    dtype: Any,
    dst32: bool,
    walk: str = "rows",
    approx: bool = False,
) -> Any:
    """Each core gets a run of the result's tiles. Operands are broadcast to its shape.

    With a `walk` of "columns", a core gets whole columns. With "mirrored", it reads down columns.
    """
    result = ttnn.empty(shape, dtype, ttnn.TILE_LAYOUT, device, ttnn.DRAM_MEMORY_CONFIG)
    tensors, rank = [*operands, result], max(len(shape), 2)
    counts, grid = tile_counts(shape, rank), device.compute_with_storage_grid_size()
    if not (total := math.prod(counts)):
        return result
    down, across = (counts[1], counts[0]) if walk == "columns" else (1, 1)
    if walk == "columns":
        counts[:2] = down, across
    used = min(total // down, grid.x * grid.y)
    cores = ttnn.num_cores_to_corerangeset(used, grid, row_wise=True)

    sources = []
    for operand in operands:
        own = tile_counts(list(operand.shape), rank)
        strides = [math.prod(own[:axis]) * (own[axis] > 1) for axis in range(rank)]
        if walk != "rows":
            strides[:2] = strides[1], strides[0]
        sources += [operand.buffer_address(), *strides]
    reading, writing, computing = ttnn.RuntimeArgs(), ttnn.RuntimeArgs(), ttnn.RuntimeArgs()
    for core in range(used):
        y, x = divmod(core, grid.x)
        first, end = (total // down * it // used * down for it in (core, core + 1))
        reading[x][y] = [first, end - first, *counts, *sources]
        writing[x][y] = [first, end - first, result.buffer_address(), down, across]
        computing[x][y] = [end - first, (end - first) // down, down - 1, first * 0x85EBCA6B % 2**32]

    buffers, modes = [], [ttnn.UnpackToDestMode.Default] * 64
    for index, tensor in enumerate(tensors):
        page = 32 * 32 * (2 if tensor.dtype == ttnn.bfloat16 else 4)
        form = ttnn.CBFormatDescriptor(buffer_index=index, data_format=tensor.dtype, page_size=page)
        buffers.append(ttnn.CBDescriptor(2 * page, cores, [form]))
        # Otherwise an f32 passes through the matrix unit's registers, which keep 11 of its bits.
        if tensor.dtype == ttnn.float32:
            modes[index] = ttnn.UnpackToDestMode.UnpackToDestFp32
    compute = ttnn.ComputeConfigDescriptor(fp32_dest_acc_en=dst32, math_approx_mode=approx)
    compute.unpack_to_dest_mode = modes

    def accessors(tensors: list[Any]) -> list[int]:
        return [
            it for each in tensors for it in ttnn.TensorAccessorArgs(each).get_compile_time_args()
        ]

    parts = [
        (
            READER,
            [len(operands), rank, *accessors(operands)],
            reading,
            ttnn.ReaderConfigDescriptor(),
        ),
        (WRITER, [len(operands), *accessors([result])], writing, ttnn.WriterConfigDescriptor()),
        (source, [*range(len(tensors))], computing, compute),
    ]
    kernels = [
        ttnn.KernelDescriptor(
            kernel_source=text,
            source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
            core_ranges=cores,
            compile_time_args=fixed,
            runtime_args=each_core,
            config=config,
        )
        for text, fixed, each_core, config in parts
    ]
    ttnn.generic_op(tensors, ttnn.ProgramDescriptor(kernels=kernels, cbs=buffers))
    return result
