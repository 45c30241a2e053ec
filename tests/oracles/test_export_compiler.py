"""The compiler's half of `opsmith export tt-mlir`: built in the small tree, and formatted.

With `TT_MLIR_DIR` set, a copy of that checkout is exported into as well.
"""

import difflib
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from export_trees import TREES, build_opt, export, files_of, merge, small_tt_mlir, tablegen
from tools import FLATC, LLVM, ROOT, ToolError, in_parallel, opc, run

# Between them: a list, an axis, an optional operand, a loop, and a formula that calls an op.
BUILT = ["glu", "moreh_linear", "roll"]
# Their folds read and build other ops, attributes and an optional operand.
FOLDING = ["linear", "neg"]
# Between them: numbers, optional operands, an axis, a part that is used twice, and two spellings.
FUSING = ["rms_norm", "softmax"]
# An op that is known by its name, a custom call, and one with an attribute that changes a tensor.
FROM_STABLEHLO = ["erf", "fill_cache"]
# tt-mlir lacks these too. They add several results, a shared device op and a tile path.
OPS = [*BUILT, "atan2_bw", "elu", "gather_dim", "hypot", "tril"]
CHECKOUT = os.environ.get("TT_MLIR_DIR")
BLACK = Path(sys.executable).parent / "black"
RULES = "Dialect/StableHLO/Transforms/RegisterCustomShardingRule.cpp"
GATHER = """def TTIR_GatherOp : TTIR_ElementwiseUnaryOp<"gather"> {
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$index, I32Attr:$dim);
}
"""
SOURCES = [
    "Dialect/TTIR/IR/TTIROps.cpp",
    "Dialect/TTIR/Transforms/TTIRFusing.cpp",
    "Conversion/StableHLOToTTIR/StableHLOToTTIRPatterns.cpp",
    RULES,
    "Conversion/TTIRToTTIRDecomposition/TTIRToTTIRDecomposition.cpp",
    "Conversion/TTIRToTTIRDecomposition/TTIRToTTIRDecompositionPass.cpp",
]


def add_sharding_rule(tree, specs, folder):
    """No custom call of the catalogue gets one. The tree could not build the rest of this op."""
    shutil.copy(ROOT / "generator/tests/data/scaled_pick.toml", specs / "movement")
    other = shutil.copytree(tree, folder / "other")
    with (other / "include/ttmlir/Dialect/TTIR/IR/TTIROps.td").open("a") as definitions:
        definitions.write(GATHER)
    export("tt-mlir", other, "scaled_pick", "--no-format", root=specs.parent)
    shutil.copy(other / "lib" / RULES, tree / "lib" / RULES)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The small tree, and its TTIR dialect and the passes that lead to it as an `opt` tool."""
    folder = tmp_path_factory.mktemp("compiler")
    tree = small_tt_mlir(folder)
    merge(tree, "div")
    export("tt-mlir", tree, *BUILT, *FOLDING, *FUSING, *FROM_STABLEHLO, "--no-format")
    specs = shutil.copytree(ROOT / "specs", folder / "workspace/specs")
    shutil.copy(ROOT / "generator/tests/data/squash.toml", specs / "elementwise")
    export("tt-mlir", tree, "squash", "--no-format", "--skip=sharding", root=specs.parent)
    add_sharding_rule(tree, specs, folder)
    return tree, build_opt(tree, folder, [(tree / "lib" / it).read_text() for it in SOURCES])


@pytest.mark.parametrize("name", BUILT)
def test_the_verifier_and_the_decomposition_pass_their_lit_tests(name, built):
    tree, tool = built
    tests = tree / "test/ttmlir/Dialect/TTIR"
    positive = tests / name / f"{name}_tests_positive.mlir"
    run(LLVM / "FileCheck", positive, stdin=run(tool, positive))

    negative = tests / name / f"{name}_tests_negative.mlir"
    with pytest.raises(ToolError) as refusal:
        run(tool, "--split-input-file", negative)
    run(LLVM / "FileCheck", negative, stdin=str(refusal.value))

    decomposition = tests / f"Decomposition/{name}_decomposition.mlir"
    decomposed = run(tool, "--decompose", decomposition)
    run(LLVM / "FileCheck", decomposition, f'--implicit-check-not="ttir.{name}"', stdin=decomposed)


@pytest.mark.parametrize(
    ("flag", "path"),
    [("--canonicalize", f"canonicalize/{name}_patterns") for name in FOLDING]
    + [("--ttir-fusing", f"fusing/{name}_formula") for name in [*FUSING, "squash"]],
)
def test_the_folds_and_fusions_pass_their_lit_test(flag, path, built):
    tree, tool = built
    test = tree / f"test/ttmlir/Dialect/TTIR/{path}.mlir"
    run(LLVM / "FileCheck", test, stdin=run(tool, flag, test))
    with pytest.raises(ToolError):
        run(LLVM / "FileCheck", test, stdin=run(tool, test))


# As PyTorch's models write it, and not as the spec does.
NORM = """
!x = tensor<8x8xf32>
!row = tensor<8x1xf32>
!one = tensor<f32>
func.func @norm(%x: !x, %w: tensor<8xf32>, %column: !row) -> (!x, !x) {
  %two = "ttir.full"() <{shape = array<i32>, fill_value = 2.0 : f32}> : () -> !one
  %epsilon = "ttir.constant"() <{value = dense<0.25> : !one}> : () -> !one
  %wide = "ttir.broadcast"(%column) <{broadcast_dimensions = array<i64: 1, 8>}> : (!row) -> !x
  %squares = "ttir.pow"(%x, %two) : (!x, !one) -> !x
  %flat = "ttir.mean"(%squares) <{keep_dim = false, dim_arg = [-1 : i32]}> : (!x) -> tensor<8xf32>
  %mean = "ttir.reshape"(%flat) <{shape = [8 : i32, 1 : i32]}> : (tensor<8xf32>) -> !row
  %shifted = "ttir.add"(%epsilon, %mean) : (!one, !row) -> !row
  %inverse = "ttir.rsqrt"(%shifted) : (!row) -> !row
  %weighted = "ttir.multiply"(%w, %x) : (tensor<8xf32>, !x) -> !x
  %result = "ttir.multiply"(%inverse, %weighted) : (!row, !x) -> !x
  return %result, %x : !x, !x
}
"""


def test_a_formula_is_fused_however_it_is_grouped(built):
    attributes = "epsilon = 2.500000e-01 : f32, normalized_shape = array<i64: 8>"
    assert f'"ttir.rms_norm"(%arg0, %arg1) <{{{attributes}' in run(
        built[1], "--ttir-fusing", stdin=NORM
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("fill_value = 2.0", "fill_value = 3.0"),
        ("ttir.mean", "ttir.sum"),
        ('rsqrt"(%shifted)', 'rsqrt"(%mean)'),
        ("[-1 : i32]", "[0 : i32]"),
        ("(%w, %x)", "(%w, %wide)"),
        ("return %result, %x", "return %result, %squares"),
        ("(%x, %two)", "(%wide, %two)"),
        ("(%shifted) :", "(%shifted) {ttir.should_hoist} :"),
    ],
    ids=["power", "count", "epsilon", "axis", "factor", "shared", "operand", "hoisted"],
)
def test_what_is_only_like_the_formula_is_not_fused(old, new, built):
    assert old in NORM
    assert "ttir.rms_norm" not in run(built[1], "--ttir-fusing", stdin=NORM.replace(old, new))


def test_a_fusion_tells_apart_the_optional_operands_of_an_op_that_it_matches(tmp_path):
    specs = shutil.copytree(ROOT / "specs", tmp_path / "workspace/specs")
    shutil.copy(ROOT / "generator/tests/data/gated_norm.toml", specs / "normalisation")
    tree = small_tt_mlir(tmp_path)
    merge(tree, "div", "rms_norm")
    export("tt-mlir", tree, "gated_norm", "--no-format", root=specs.parent)
    fusing = (tree / "lib/Dialect/TTIR/Transforms/TTIRFusing.cpp").read_text()
    assert "if (!matched.rmsNormOp.getWeight())" in fusing


def from_stablehlo(built, name, edit=str):
    tree, tool = built
    test = tree / f"test/ttmlir/Conversion/StableHLOToTTIR/to_{name}.mlir"
    flags = ["--allow-unregistered-dialect", "--convert-stablehlo-to-ttir"]
    return test, run(tool, *flags, stdin=edit(test.read_text()))


def test_an_op_and_a_custom_call_become_what_opc_makes_of_them(built):
    test, converted = from_stablehlo(built, "erf")
    run(LLVM / "FileCheck", test, stdin=converted)
    assert run(built[1], stdin=opc("opt", test, "--convert-stablehlo-to-ttir")) == converted


def test_a_custom_call_writes_in_place_only_to_a_tensor_that_it_alone_uses(built):
    test, converted = from_stablehlo(built, "fill_cache")
    run(LLVM / "FileCheck", test, stdin=converted)
    assert '"ttir.fill_cache"(%arg0, %arg1) <{batch_offset = 1 : i32}>' in converted
    _, shared = from_stablehlo(
        built, "fill_cache", lambda it: it.replace("return %0", "return %arg0")
    )
    assert "ttir.fill_cache" not in shared


def test_a_fusion_moves_what_it_matched_into_the_decomposition_of_a_composite(built):
    tree, tool = built
    test = tree / "test/ttmlir/Dialect/TTIR/fusing/squash_formula.mlir"
    fused = run(tool, "--ttir-fusing", test)
    assert fused.count('"ttir.exp"') == fused.count('"ttcore.composite"') > 1
    assert "ttir.squash" not in fused
    assert run(tool, "--ttir-fusing", stdin=fused) == fused


def test_a_custom_call_becomes_a_composite_whose_decomposition_is_the_formula(built):
    test, converted = from_stablehlo(built, "squash")
    run(LLVM / "FileCheck", test, stdin=converted)
    assert "composite_attributes = {beta = 5.000000e-01 : f32" in converted
    decomposed = run(built[1], "--decompose", stdin=converted)
    assert decomposed.count('"ttir.exp"') == decomposed.count('"ttcore.composite"') == 1


# A factor is its axis in input, index, scale and the result, and its size. `!` keeps it whole.
@pytest.mark.parametrize(
    ("shapes", "dim", "rule"),
    [
        ("2x8x4 2x8x4 2x1x4", 1, "0000=2 11_1=8! 2222=4!"),
        ("2x8x4 2x8x4 8x4", -3, "00_0=2! 1101=8 2212=4!"),
        ("2x8x4 1x8x4 2x1x4", 2, "0_00=2! 11_1=8 2222=4!"),
    ],
)
def test_a_custom_call_is_sharded_along_the_axes_that_its_formula_keeps(shapes, dim, rule, built):
    types = [
        f"tensor<{it}x{dtype}>"
        for it, dtype in zip(shapes.split(), ["f32", "i32", "f32"], strict=True)
    ]
    function = f"""func.func @pick(%x: {types[0]}, %index: {types[1]}, %scale: {types[2]}) {{
      %0 = "stablehlo.custom_call"(%x, %index, %scale) <{{call_target_name = "tt.scaled_pick"}}>
        {{mhlo.frontend_attributes = {{dim = "{dim}"}}}} : ({", ".join(types)}) -> {types[0]}
      return
    }}"""
    assert f'rule = "{rule}"' in run(built[1], "--add-sharding-rules", stdin=function)


@pytest.mark.parametrize(
    ("groups", "rule"),
    [
        (2, "000=2 _21=5 0__=4! 1__=3! _1_=3! __0=4!"),
        (1, "0_0=8 _21=5 1__=3! _1_=3!"),
    ],
)
def test_stated_shards_split_by_the_common_factor_of_their_sizes(groups, rule, built):
    rows, weights = "tensor<8x3xf32>", f"tensor<{groups}x3x5xf32>"
    function = f"""func.func @f(%x: {rows}, %w: {weights}) {{
      %0 = "stablehlo.custom_call"(%x, %w) <{{call_target_name = "tt.grouped_product"}}>
        : ({rows}, {weights}) -> tensor<8x5xf32>
      return
    }}"""
    assert f'rule = "{rule}"' in run(built[1], "--add-sharding-rules", stdin=function)


@pytest.mark.parametrize(
    ("shapes", "flag", "rule"),
    [("8x4 8x1 4", "True", "00_0=8 1_01=4"), ("8x4 4", "False", "0_0=8 101=4")],
)
def test_flags_say_which_operands_the_shards_are_for(shapes, flag, rule, built):
    types = [f"tensor<{it}xf32>" for it in shapes.split()]
    names = [f"%arg{at}" for at in range(len(types))]
    function = f"""func.func @f({", ".join(map(": ".join, zip(names, types, strict=True)))}) {{
      %0 = "stablehlo.custom_call"({", ".join(names)}) <{{call_target_name = "tt.shifted_scale"}}>
        {{mhlo.frontend_attributes = {{has_shift = "{flag}"}}}} : ({", ".join(types)}) -> {types[0]}
      return
    }}"""
    assert f'rule = "{rule}"' in run(built[1], "--add-sharding-rules", stdin=function)


def reformatted_lines(tree, path, text):
    """The lines of `text` that the tree's formatter for `path` would change, or add."""
    if path.suffix == ".py":
        formatted = run(BLACK, "--quiet", "-", stdin=text)
    else:
        formatted = run(LLVM / "clang-format", f"--assume-filename={tree / path}", stdin=text)
    changes = difflib.unified_diff(text.splitlines(), formatted.splitlines(), n=0)
    return {line for line in changes if not line.startswith(("@@", "---", "+++"))}


def export_and_check_style(tree, names):
    before = files_of(tree)
    arguments = [*names, "--clang-format", LLVM / "clang-format", "--black", BLACK]
    export("tt-mlir", tree, *arguments)
    changed = {path: text for path, text in files_of(tree).items() if before.get(path) != text}

    def check(path):
        new, old = changed[path].decode(), before.get(path, b"").decode()
        assert not re.search(r"opsmith|«|§", new, re.IGNORECASE), path
        if path.suffix in [".cpp", ".h", ".hpp", ".py"]:
            faults = reformatted_lines(tree, path, new)
            assert not faults or faults <= reformatted_lines(tree, path, old), path

    in_parallel(check, changed)
    assert "is up to date" in export("tt-mlir", tree, *arguments)
    return before


def test_the_new_code_is_in_the_trees_style(tmp_path):
    tree = shutil.copytree(TREES / "tt-mlir", tmp_path / "tree")
    (tree / ".clang-format").write_text("BasedOnStyle: LLVM\nInsertBraces: true\n")
    (tree / ".pre-commit-config.yaml").write_text("- repo: psf/black\n  rev: 22.3.0\n")
    export_and_check_style(tree, ["elu", "moreh_linear"])


@pytest.mark.skipif(not CHECKOUT, reason="TT_MLIR_DIR names no checkout of tt-mlir")
def test_a_real_checkout_takes_the_ops_and_gives_them_back(tmp_path):
    left_out = shutil.ignore_patterns(".git", "build", "third_party", "env", "docs")
    tree = shutil.copytree(CHECKOUT, tmp_path / "tree", ignore=left_out, symlinks=True)
    before = export_and_check_style(tree, OPS)
    for path, expected in [
        ("TTIR/IR/TTIROps.td", "Atan2BwOp"),
        ("TTNN/IR/TTNNOps.td", "MorehLinearOp"),
        ("D2M/IR/D2MGenericRegionOps.td", "TileEluOp"),
        ("TTKernel/IR/TTKernelOps.td", "EluTileOp"),
    ]:
        assert f"class {expected};" in tablegen(tree, f"Dialect/{path}", "op-decls")
    schema = tree / "include/ttmlir/Target/TTNN/program.fbs"
    run(FLATC, "--cpp", "--warnings-as-errors", "-I", tree / "include", "-o", tmp_path, schema)
    export("tt-mlir", tree, *OPS, "--remove")
    assert files_of(tree) == before
