"""The constant folders that `folder = true` exports, built in the small tree."""

import math
import os
import random
import re
import shutil
import struct

import pytest

from export_trees import build_opt, export, merge, small_tt_mlir
from tools import LLVM, ROOT, ToolError, opc, run

# The others there move data, or give several results.
NOT_ELEMENTWISE = ["atan2_bw", "bitcast_convert", "glu", "lgamma", "signbit"]
SPECS = sorted((ROOT / "specs/elementwise").glob("[a-z]*.toml"))
NAMES = [it.stem for it in SPECS if it.stem not in NOT_ELEMENTWISE]
DTYPES = ["f32", "bf16", "f16", "i32", "si32", "ui32", "i16", "ui8", "i1"]
# One step of each type. f32 gets more, since a formula may cancel what two libraries round apart.
TOLERANCES = {"f32": 2e-5, "bf16": 2**-7, "f16": 2**-10}
SEED = os.environ.get("OPSMITH_SEED", "0")
MAIN = """
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<mlir::func::FuncDialect, mlir::tt::ttir::TTIRDialect>();
  mlir::registerCanonicalizerPass();
  return failed(mlir::MlirOptMain(argc, argv, "", registry));
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The tree's own ops are adopted before their specs ask for a folder. The others are new."""
    folder = tmp_path_factory.mktemp("folders")
    tree, specs = small_tt_mlir(folder), shutil.copytree(ROOT / "specs", folder / "workspace/specs")
    merge(tree, "div", "eq", "gt", "abs", "sqrt", "maximum", "minimum")
    own = (tree / "include/ttmlir/Dialect/TTIR/IR/TTIROps.td").read_text()
    options = ["--only=dialect,lit", "--no-format"]
    adopted = [it for it in NAMES if f'<"{it}"' in own]
    export("tt-mlir", tree, *adopted, "--adopt", *options, root=specs.parent)
    for name in NAMES:
        spec = specs / f"elementwise/{name}.toml"
        spec.write_text("folder = true\n" + spec.read_text())
    export("tt-mlir", tree, *NAMES, *options, root=specs.parent)
    source = (tree / "lib/Dialect/TTIR/IR/TTIROps.cpp").read_text()
    return tree, build_opt(tree, folder, [source, MAIN])


def test_the_folders_pass_their_lit_tests(built):
    tree, tool = built
    tests = list((tree / "test/ttmlir/Dialect/TTIR/canonicalize").glob("*_constants.mlir"))
    assert len(tests) > 0.9 * len(NAMES)
    for test in tests:
        run(LLVM / "FileCheck", test, stdin=run(tool, "--canonicalize", test))
    with pytest.raises(ToolError):
        run(LLVM / "FileCheck", tests[0], stdin=run(tool, tests[0]))


def number(dice, dtype):
    if dtype == "i1":
        return dice.choice(["true", "false"])
    if dtype in TOLERANCES:
        usual = [
            dice.uniform(-1, 1),
            dice.uniform(0, 1),
            dice.uniform(-9, 9),
            dice.randint(-6, 6) / 2,
        ]
        return f"{dice.choice(usual):.6e}"
    bits = int(re.sub(r"\D", "", dtype))
    low = 0 if dtype.startswith("u") else -(2 ** (bits - 1))
    high = low + 2**bits - 1
    small = dice.randint(max(low, -5), 9)
    return str(dice.choice([small, small, low, high, dice.randint(low, high), dice.randint(0, 70)]))


def function(symbol, name, operands, attrs, result):
    """`operands` has the literal and the type of each constant."""
    lines = [
        f'%{at} = "ttir.constant"() <{{value = dense<{values}> : {ty}}}> : () -> {ty}'
        for at, (values, ty) in enumerate(operands)
    ]
    uses = ", ".join(f"%{at}" for at in range(len(operands)))
    types = ", ".join(ty for _, ty in operands)
    lines += [
        f'%r = "ttir.{name}"({uses}) {attrs} : ({types}) -> {result}',
        f"return %r : {result}",
    ]
    return f"func.func @{symbol}() -> {result} {{\n" + "\n".join(lines) + "\n}\n"


def results(module, dtype):
    """The value of each function that is one constant."""
    found = re.findall(
        r"@(\w+)\(.*\n.*(?:dense<(.*?)> :|fill_value = (\S+)|ttir\.(zeros|ones)).*\n\s*return",
        module,
    )
    words = {"true": "1", "false": "0", "ones": "1", "zeros": "0"}

    def value(text):
        text = words.get(text.strip(","), text)
        if dtype in TOLERANCES and text.startswith("0x"):
            packed = bytes.fromhex(
                text[2:] + ("0000" if dtype == "bf16" and len(text) == 6 else "")
            )
            return struct.unpack(">f" if len(packed) == 4 else ">e", packed)[0]
        return (
            float(text) if dtype in TOLERANCES else int(text) % 2 ** int(re.sub(r"\D", "", dtype))
        )

    return {symbol: value("".join(texts)) for symbol, *texts in found}


@pytest.mark.parametrize("name", NAMES)
def test_a_folder_gives_the_values_of_opc(name, built):
    cases = (ROOT / f"generated/tests/lit/{name}.mlir").read_text()
    calls = sorted(set(re.findall(rf'= "ttir.{name}"\((.*?)\) (<{{.*}}>)? ?:', cases)))
    dice, compared = random.Random(f"{SEED} {name}"), 0
    for dtype in DTYPES:
        ty, functions = f"tensor<1x1x{dtype}>", []
        for at in range(40):
            uses, attrs = dice.choice(calls)
            operands = [(number(dice, dtype), ty) for _ in uses.split(",")]
            functions.append(function(f"f{at}", name, operands, attrs, ty))
        try:
            expected = results(opc("opt", "--canonicalize", stdin="".join(functions)), dtype)
        except ToolError:
            continue  # The op does not take this dtype.
        folded = results(run(built[1], "--canonicalize", stdin="".join(functions)), dtype)
        for symbol, wanted in expected.items():
            text, tolerance = functions[int(symbol[1:])], TOLERANCES.get(dtype, 0)
            if symbol in folded:
                assert math.isclose(
                    folded[symbol], wanted, rel_tol=tolerance, abs_tol=tolerance / 100
                ), text
                compared += 1
            else:
                assert dtype not in TOLERANCES or not math.isfinite(wanted), text
    assert compared >= 80


def folds(built, lhs, rhs, result):
    text = function("f", "div", [lhs, rhs], "", result)
    module = run(built[1], "--canonicalize", stdin=text)
    return None if "ttir.div" in module else re.search("dense<(.*?)> :", module)[1]


def test_operands_are_broadcast(built):
    column, row = ("[[6], [12]]", "tensor<2x1xi32>"), ("[1, 2, 3]", "tensor<3xi32>")
    assert folds(built, column, row, "tensor<2x3xi32>") == "[[6, 3, 2], [12, 6, 4]]"
    huge = "tensor<50000x50000xi32>"
    assert folds(built, ("6", huge), ("3", "tensor<i32>"), huge) == "2"


@pytest.mark.parametrize(
    ("lhs", "rhs", "result"),
    [
        (("1.0", "tensor<f32>"), ("0.0", "tensor<f32>"), "tensor<f32>"),
        (("1", "tensor<i32>"), ("2.0", "tensor<f32>"), "tensor<f32>"),
        (("1", "tensor<i64>"), ("2", "tensor<i64>"), "tensor<i64>"),
        (("6", "tensor<9x3xi32>"), ("[1, 2, 3]", "tensor<3xi32>"), "tensor<9x3xi32>"),
    ],
    ids=["infinite", "mixed", "wide", "repeated"],
)
def test_what_tt_mlir_is_better_off_without_is_not_folded(lhs, rhs, result, built):
    assert folds(built, lhs, rhs, result) is None
