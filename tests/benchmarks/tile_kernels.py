"""Time the tile kernels on one thread, beside a scalar libm loop from clang -O2.

python3 tests/benchmarks/tile_kernels.py
"""

import argparse
import random
import subprocess
import tempfile
from array import array
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ELEMENTS = 64 * 1024
EITHER_SIGN, POSITIVE, UNIT = (-6.0, 6.0), (0.01, 12.0), (-1.0, 1.0)

# What a shim that is written with <cmath> computes, and the range of its inputs.
BASELINES = {
    "exp": ("std::exp(x)", EITHER_SIGN),
    "exp2": ("std::exp2(x)", EITHER_SIGN),
    "expm1": ("std::expm1(x)", EITHER_SIGN),
    "log": ("std::log(x)", POSITIVE),
    "log1p": ("std::log1p(x)", POSITIVE),
    "tanh": ("std::tanh(x)", EITHER_SIGN),
    "erf": ("std::erf(x)", EITHER_SIGN),
    "gelu": ("0.5f * x * (1.0f + std::erf(x * 0.70710678f))", EITHER_SIGN),
    "sigmoid": ("1.0f / (1.0f + std::exp(-x))", EITHER_SIGN),
    "silu": ("x / (1.0f + std::exp(-x))", EITHER_SIGN),
    "selu": ("x >= 0 ? 1.050701f * x : 1.7580993f * std::expm1(x)", EITHER_SIGN),
    "sin": ("std::sin(x)", EITHER_SIGN),
    "cos": ("std::cos(x)", EITHER_SIGN),
    "i1": ("std::cyl_bessel_if(1.0f, x)", POSITIVE),
    "lgamma": ("std::lgamma(x)", POSITIVE),
    "sqrt": ("std::sqrt(x)", POSITIVE),
    "rsqrt": ("1.0f / std::sqrt(x)", POSITIVE),
    "recip": ("1.0f / x", POSITIVE),
    "tan": ("std::tan(x)", EITHER_SIGN),
    "atan": ("std::atan(x)", EITHER_SIGN),
    "asin": ("std::asin(x)", UNIT),
    "acos": ("std::acos(x)", UNIT),
    "erfc": ("std::erfc(x)", EITHER_SIGN),
    "atan2_binary": ("std::atan2(x, other)", EITHER_SIGN),
    "power_binary": ("std::pow(x, other)", POSITIVE),
}

HARNESS = """
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>

static float tiles[ELEMENTS], result[1024];

template <class F> void time(F formula) {
    double best = INFINITY;
    for (int round = 0; round < 50; round++) {
        const auto start = std::chrono::steady_clock::now();
        for (const float* tile = tiles; tile < tiles + ELEMENTS; tile += 1024) {
            for (int i = 0; i < 1024; i++) result[i] = formula(tile[i], tiles[1023 - i]);
            asm volatile("" : : "r"(result) : "memory");
        }
        const auto taken = std::chrono::steady_clock::now() - start;
        best = std::min(best, std::chrono::duration<double, std::nano>(taken).count());
    }
    std::printf("%f\\n", best / ELEMENTS);
}

int main(int, char** arguments) {
    if (std::fread(tiles, 4, ELEMENTS, std::fopen(arguments[2], "rb")) != ELEMENTS) return 1;
"""


def run(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_baseline(folder: Path) -> Path:
    source, program = folder / "baseline.cpp", folder / "baseline"
    choices = "".join(
        f'    if (!std::strcmp(arguments[1], "{name}"))\n'
        f"        time([](float x, float other) {{ return {body}; }});\n"
        for name, (body, _) in BASELINES.items()
    )
    source.write_text(HARNESS + choices + "}\n")
    run("clang++-22", "-std=c++20", "-O2", f"-DELEMENTS={ELEMENTS}", source, "-o", program)
    return program


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    speed = ["cargo", "run", "--quiet", "-p", "tests", "--example", "kernel_speed", "--"]
    print("| kernel | libm, ns | bf16 DST, ns | times | f32 DST, ns | times |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        baseline, inputs = build_baseline(Path(folder)), Path(folder) / "inputs"
        draw = random.Random(0)
        for name, (_, ends) in BASELINES.items():
            inputs.write_bytes(array("f", (draw.uniform(*ends) for _ in range(ELEMENTS))).tobytes())
            libm = float(run(baseline, name, inputs))
            ours = map(float, run(*speed, f"{name}_tile", inputs).split())
            cells = "".join(f" {each:.2f} | {libm / each:.1f} |" for each in ours)
            print(f"| {name} | {libm:.2f} |{cells}", flush=True)


if __name__ == "__main__":
    main()
