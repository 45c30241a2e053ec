"""The tt-emule shims: compiled by clang against the Rust kernels, and read against the wheel."""

import importlib.util
import re
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

from tools import ROOT, cargo, in_parallel, run

SHIMS = ROOT / "generated/include/jit_hw"
WHEEL = Path(importlib.util.find_spec("ttnn").origin).parent / "tt_metal/hw/inc"
WIRING = "api/compute/eltwise_unary/sfpu_split_includes.h"
# The bits are approx, dst32 and Blackhole.
MODES = [0, 1, 2, 3, 4, 6]
# As tests/examples/kernel_probe.rs has them.
SEED, RUN_LENGTH = 7, 3

Kernel = namedtuple("Kernel", "symbol init header pattern lane inputs params")

DRIVER = """
#include <cstdio>
#include <string>
#include <vector>
using namespace ckernel;

static uint32_t params[8];
static std::vector<char> inputs(CALLS * 4 * 4096);

template <class F> void each_call(const std::string& path, uint32_t result, F call) {
    FILE* output = std::fopen(path.c_str(), "wb");
    for (int index = 0; index < CALLS; index++) {
        std::memcpy(__emule_compute_ctx().dst, &inputs[index * 4 * 4096], 4 * 4096);
        call(index);
        std::fwrite(__emule_compute_ctx().dst[result], 4, 1024, output);
    }
    std::fclose(output);
}

int main(int, char** arguments) {
    const std::string folder = arguments[1];
    FILE* file = std::fopen((folder + "/inputs").c_str(), "rb");
    if (!std::fread(params, 32, 1, file) || !std::fread(&inputs[0], inputs.size(), 1, file)) {
        return 1;
    }
"""


def declarations(header, name):
    """For each overload, its template parameters and arguments as (type, name, default)."""
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", header.read_text(), flags=re.S)
    text = re.sub(r"\[\[maybe_unused\]\]|\b(std|ckernel)::|\bconst\b", "", text)

    def parameters(listed):
        parts = (part.partition("=") for part in listed.split(",") if part.strip())
        return [(*declared.split(), " ".join(default.split())) for declared, _, default in parts]

    found = re.findall(rf"(?:template\s*<([^<>]*)>\s*)?ALWI void {name}\(([^)]*)\)", text)
    return [(parameters(template), parameters(arguments)) for template, arguments in found]


def instantiated(kernel, name):
    """`name` with template arguments that follow the mode."""
    [(template, _)] = declarations(SHIMS / kernel.header, name)
    data_format = "DataFormat::" + ("Int32" if kernel.lane == "Int" else "Float32")
    chosen = [
        "APPROX" if parameter in ("approx", "fast_and_approx") else default or data_format
        for _, parameter, default in template
    ]
    return f"{name}<{', '.join(chosen)}>" if chosen else name


def statements(kernel):
    slots = [0] if kernel.inputs == "1" else [*range(int(kernel.inputs)), 5]
    arguments = [*map(str, slots), *(f"params[{at}]" for at in range(int(kernel.params)))]
    if kernel.pattern == "Running":
        arguments.append(f"index % {RUN_LENGTH} == 0")
    call = f"{instantiated(kernel, kernel.symbol)}({', '.join(arguments)})"
    return (
        f"{instantiated(kernel, kernel.init)}({SEED if kernel.pattern == 'Seeded' else ''});\n"
        f'each_call(folder + "/{kernel.symbol}.shim." MODE, {slots[-1]},'
        f" [](int index) {{ (void)index; {call}; }});\n"
    )


def input_words():
    """Every bf16 value, then any bits, everyday floats, small integers and the extremes."""
    draw = np.random.default_rng(0)
    extremes = np.array([0, 1, 1 << 31, (1 << 31) - 1, (1 << 32) - 1, 0x7F800000], np.uint32)
    operands = [
        np.concatenate(
            [
                draw.permutation(np.arange(1 << 16, dtype=np.uint32) << 16),
                draw.integers(0, 1 << 32, 1 << 13, dtype=np.uint32),
                draw.normal(0, 4, 1 << 14).astype(np.float32).view(np.uint32),
                draw.integers(-8, 40, 1 << 11, dtype=np.int32).view(np.uint32),
                draw.choice(extremes, 1 << 10),
            ]
        ).reshape(-1, 1024)
        for _ in range(4)
    ]
    return np.stack(operands, axis=1)


def guards(header):
    return set(re.findall(r'#if(?:def)? (\w+)\s+#include "([^"]+)"', header.read_text()))


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    """A folder with the inputs and the Rust kernels' results, the kernels, and the call count."""
    folder, words = tmp_path_factory.mktemp("shims"), input_words()
    params = np.linspace(0.75, 6.0, 8, dtype=np.float32)
    (folder / "inputs").write_bytes(params.tobytes() + words.tobytes())
    listed = cargo("run", "-p", "tests", "--example", "kernel_probe", "--", folder)
    kernels = [Kernel(*line.split()) for line in listed.splitlines()]
    assert kernels
    return folder, [kernel for kernel in kernels if kernel.pattern != "Composed"], len(words)


def test_shims_give_the_bits_of_the_rust_kernels(probed):
    folder, kernels, calls = probed
    # A header that has a guard comes in through it alone.
    guarded = guards(SHIMS / WIRING)
    direct = {kernel.header for kernel in kernels} - {header for _, header in guarded}
    source = folder / "driver.cpp"
    source.write_text(
        "".join(f"#define {guard} 1\n" for guard, _ in guarded)
        + "".join(f'#include "{header}"\n' for header in [WIRING, *sorted(direct)])
        + DRIVER
        + "".join(map(statements, kernels))
        + "}\n"
    )

    def run_shims(mode):
        approx, dst32 = (str(bool(mode & bit)).lower() for bit in (1, 2))
        defines = [f"APPROX={approx}", f"DST_ACCUM_MODE={dst32}", f'MODE="{mode}"']
        defines += ["ARCH_BLACKHOLE"] if mode & 4 else []
        folders = [SHIMS, SHIMS.parent, Path(__file__).parent / "emule"]
        flags = [f"-D{each}" for each in defines] + [f"-I{each}" for each in folders]
        # With FMA instructions at hand, a contraction would show.
        flags += [f"-DCALLS={calls}", "-std=c++17", "-O2", "-march=native"]
        program = folder / f"driver{mode}"
        run("clang++-22", *flags, "-Wall", "-Wextra", "-Werror", source, "-o", program)
        run(program, folder)

    in_parallel(run_shims, MODES)
    differences = []
    for kernel in kernels:
        for mode in MODES:
            rust = np.fromfile(folder / f"{kernel.symbol}.{mode}", np.uint32)
            shim = np.fromfile(folder / f"{kernel.symbol}.shim.{mode}", np.uint32)
            assert len(rust) == len(shim) == calls * 1024
            differs = rust != shim
            if kernel.lane == "Float":  # Neither language fixes a NaN's payload.
                differs &= ~(np.isnan(rust.view(np.float32)) & np.isnan(shim.view(np.float32)))
            if differs.any():
                at = differs.argmax()
                differences.append(f"{kernel.symbol}, mode {mode}: {rust[at]:#x}, {shim[at]:#x}")
    assert not differences


def test_signatures_are_the_wheels(probed):
    def unnamed(header, name):
        return [
            [[(kind, default) for kind, _, default in listed] for listed in overload]
            for overload in declarations(header, name)
        ]

    differences = []
    for header, name in {(k.header, name) for k in probed[1] for name in (k.symbol, k.init)}:
        [ours], theirs = unnamed(SHIMS / header, name), unnamed(WHEEL / header, name)
        if ours not in theirs:
            differences.append(f"{header}: {name} is {ours}, but the wheel has {theirs}")
    assert not differences, "\n".join(differences)


def test_guards_are_the_wheels():
    ours = guards(SHIMS / WIRING)
    assert ours
    assert not ours - guards(WHEEL / WIRING)
