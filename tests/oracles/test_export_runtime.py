"""What `opsmith export` writes behind the compiler, in the small trees, under outside tools."""

import itertools
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import torch

import cpp_declarations
import generic_mlir as mlir
import torch_compare
from export_trees import PRIMITIVES, TREES, export, files_of, small_tt_mlir
from test_golden import assert_same_values
from tools import FLATC, LLVM, ROOT, ToolError, descriptions, in_parallel, run
from torch_interpreter import attribute_value, operand_groups

# Between them: every kind of operand, result and library argument, a mesh, and each tile arity.
OTHERS = [
    *["all_gather", "clamp_scalar", "div", "fill_cache", "gelu_bw"],
    *["layer_norm", "scatter", "selu", "sort", "upsample2d"],
]
OPS = [*PRIMITIVES, *OTHERS]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    tree = small_tt_mlir(tmp_path_factory.mktemp("export"))
    export("tt-mlir", tree, *OTHERS, "--no-format")
    return tree


def compile_runtime(tree, built, sources):
    """The small tree's headers stand in for the runtime's, and the wheel's symbols for ttnn's."""
    options = ["--cpp", "--cpp-std", "c++17", "--scoped-enums", "--warnings-as-errors"]
    schema = tree / "include/ttmlir/Target/TTNN/program.fbs"
    folder = built / "ttmlir/Target/TTNN"
    run(FLATC, *options, "--gen-all", "-I", tree / "include", "-o", folder, schema)
    (built / "ttnn/tensor").mkdir(parents=True)
    (built / "ttnn/tensor/tensor.hpp").touch()
    text = "".join(source.read_text() for source in sources)
    called = re.findall(r"::(ttnn(?:::[a-z]\w*)+)\(", re.sub(r"::tt::[\w:]+", "", text))
    unit = [cpp_declarations.header(called), *(f'#include "{source}"' for source in sources)]
    folders = [built, TREES / "tt-mlir/runtime/include", tree / "runtime/lib/ttnn"]
    includes = [f"-I{folder}" for folder in folders] + [f"-isystem{Path(sys.prefix) / 'include'}"]
    flags = ["-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-ferror-limit=50"]
    run(LLVM / "clang++", *flags, *includes, "-x", "c++", "-", stdin="\n".join(unit))


def test_the_runtime_compiles_against_its_schema_and_the_library(tree, tmp_path):
    folder = tree / "runtime/lib/ttnn"
    listed = re.findall(r"DIR}/(.*)", (folder / "operations/CMakeLists.txt").read_text())[:-1]
    assert len(listed) == len(OPS)
    sources = [folder / "operations" / name for name in listed]
    # Their switches have no default, so a missing case is an error.
    compile_runtime(tree, tmp_path, [*sources, *folder.glob("*.cpp")])


def test_the_runtime_compiles_with_a_config_that_leaves_members_out(tmp_path):
    tree = small_tt_mlir(tmp_path)
    export("tt-mlir", tree, "conv1d", "scaled_dot_product_attention_decode", "--no-format")
    sources = [*tree.glob("runtime/lib/ttnn/operations/**/*.cpp")]
    text = "".join(source.read_text() for source in sources)
    # The small tree has only the last, so the export defines the others.
    assert all(f"::{it}Config" in text for it in ["Conv2d", "SDPAProgram", "DeviceComputeKernel"])
    compile_runtime(tree, tmp_path / "built", sources)


def test_the_tile_ops_are_sound_tablegen(tree):
    def classes(path):
        includes = ["-I", tree / "include", "-I", LLVM.parent / "include"]
        text = run(LLVM / "mlir-tblgen", "-gen-op-defs", *includes, tree / "include/ttmlir" / path)
        return set(re.findall(r"(\w+Op)::verifyInvariantsImpl\(\) \{", text))

    d2m = classes("Dialect/D2M/IR/D2MGenericRegionOps.td")
    kernel = classes("Dialect/TTKernel/IR/TTKernelOps.td")
    assert {"TileSeluOp", "TileMulOp"} < d2m and {"SeluTileOp", "ClampTileInt32Op"} < kernel
    lowering = (tree / "lib/Conversion/D2MToTTKernel/D2MToTTKernel.cpp").read_text()
    to_cpp = (tree / "lib/Conversion/TTKernelToEmitC/TTKernelToEmitC.cpp").read_text()
    assert all(f"D2MSFPUOpsRewriter<d2m::{op}>" in lowering for op in d2m - {"TileWhereOp"})
    for op in kernel - {"ErfTileInitOp"}:
        assert f"ttkernel::{op}" in lowering and f"Rewriter<ttkernel::{op}>" in to_cpp


def test_the_chained_ops_all_reach_the_result(tree):
    chained = tree / "test/ttmlir/Conversion/TTIRToD2M/named_to_generic.mlir"
    operations = torch_compare.functions_of(chained)["named_elementwise"].operations
    names = [op.name.partition(".")[2] for op in operations]
    assert names == ["neg", "multiply", "clamp_scalar", "div", "selu", "return"]
    assert all({*op.operands} == {*last.results} for last, op in itertools.pairwise(operations))


def test_the_builder_and_its_tests_are_python(tree):
    builders, tests = [*tree.glob("tools/builder/*/*.py")], [*tree.glob("test/python/**/test_*.py")]
    assert len(tests) > len(OPS) // 2 and any("ttnn_ops" in test.parts for test in tests)
    assert all("@split(" in builder.read_text() for builder in builders)
    # Any undefined name, but for those that the real builder imports with a star.
    ruff = [Path(sys.executable).parent / "ruff", "check", "--isolated", "--no-cache"]
    run(*ruff, "--select=F", *tests)
    run(*ruff, "--select=F", "--ignore=F821", *builders)


def arguments_of(function, inputs, wrap):
    """The op's operands, and its attributes as Python values or, for an enum, as text."""
    op, values = function.operations[0], dict(zip(function.arguments, inputs, strict=True))
    spec, operands = descriptions()[op.name], {}
    for port, group in zip(spec["operands"], operand_groups(op, spec["operands"]), strict=True):
        tensors = [wrap(values[name].shards) for name in group]
        is_list = port["arity"] == "variadic"
        operands[port["name"]] = tensors if is_list else next(iter(tensors), None)
    attrs = {
        attr["name"]: attribute_value(attr | {"spread": None}, op.attributes.get(attr["name"]))
        for attr in spec["attrs"]
    }
    results = dict(zip(spec["results"], map(mlir.tensor_type, op.result_types), strict=False))
    return operands, attrs, results


def as_tuple(outputs):
    return outputs if isinstance(outputs, tuple) else (outputs,)


@pytest.mark.parametrize("name", OPS)
def test_the_golden_and_the_cpu_function_agree_with_the_formula(name, tree, cases, tmp_path):
    mapping = runpy.run_path(tree / "tools/golden/mapping.py")
    golden = mapping["GOLDEN_MAPPINGS"][name.title().replace("_", "").replace("2D", "2d") + "Op"]
    on_cpu = runpy.run_path(tree / "tools/tt-alchemist/templates/python/local/ttir_cpu.py")
    assert (name in on_cpu) == (name not in ["all_gather", "fill_cache"])
    functions = torch_compare.functions_of(cases(name))

    def run_formula(case):
        (tmp_path / case).mkdir()
        torch_compare.execute(functions[case], tmp_path / case, cases(name), "--on=golden")

    in_parallel(run_formula, functions)
    for case, function in functions.items():
        folder = tmp_path / case
        mesh = torch_compare.saved_mesh(function, folder)
        inputs = torch_compare.saved_inputs(function, folder)
        expected = torch_compare.saved_outputs(function, folder)

        def sharded(shards, mesh=mesh):
            return mapping["GoldenMapTensor"](dict(enumerate(shards)), mesh)

        operands, attrs, results = arguments_of(function, inputs, sharded)
        given = [*operands.values(), *attrs.values(), *([] if operands else [mesh])]
        outputs = golden(*given, *(ty.dtype for ty in results.values()))
        for ours, theirs in zip(as_tuple(outputs), expected, strict=True):
            for device, shard in enumerate(theirs.shards):
                assert_same_values(ours.shard_at(device), shard, f"the golden of @{case}")

        # Hoisting widens everything to 32 bits first.
        if name in on_cpu and all(it.type.dtype in (torch.float32, torch.int32) for it in inputs):
            operands, attrs, _ = arguments_of(function, inputs, lambda shards: shards[0])
            dtypes = {f"{result}_dtype": ty.dtype for result, ty in results.items()}
            outputs = on_cpu[name](*operands.values(), **attrs, **dtypes)
            for ours, theirs in zip(as_tuple(outputs), expected, strict=True):
                assert_same_values(ours, theirs.shards[0], f"ttir_cpu on @{case}")


@pytest.fixture
def emule(tmp_path):
    tree = shutil.copytree(TREES / "tt-emule", tmp_path / "tree")
    shutil.copytree(ROOT / "tests/oracles/emule", tree / "include", dirs_exist_ok=True)
    return tree


def compile_shims(tree, calls):
    """Through the guards alone, so that a missing branch is a missing function."""
    wiring = "api/compute/eltwise_unary/sfpu_split_includes.h"
    guards = re.findall(r"#if (\w+)", (tree / "include/jit_hw" / wiring).read_text())
    flags = [f"-D{name}=1" for name in [*guards, "APPROX", "DST_ACCUM_MODE"]]
    flags += ["-std=c++20", "-fsyntax-only", "-I", tree / "include", "-I", tree / "include/jit_hw"]
    unit = f'#include "{wiring}"\nusing namespace ckernel;\nvoid kernel() {{ {calls} }}'
    run(LLVM / "clang++", *flags, "-x", "c++", "-", stdin=unit)


def test_shims_go_into_their_own_or_a_shared_header(emule):
    original = files_of(emule)
    export("tt-emule", emule, "selu", "softsign", "erf")
    # It shares a header that the first export made.
    export("tt-emule", emule, "erfc")
    compile_shims(emule, "selu_tile(0, 1, 2); softsign_tile(0); erf_tile(0); erfc_tile(0);")
    entries = run("bash", emule / "scripts/run_ttnn_pytests_wormhole.sh").splitlines()
    assert entries[:2] == [
        "elt_test_sample eltwise/test_sample.py -k not sharded",
        "elt_test_selu eltwise/test_unary.py::test_selu",
    ]
    assert "is up to date" in export("tt-emule", emule, "selu", "softsign", "erf", "erfc")
    export("tt-emule", emule, "erf", "--remove")
    compile_shims(emule, "erfc_tile(0);")
    export("tt-emule", emule, "selu", "softsign", "erfc", "--remove")
    assert files_of(emule) == original


def test_a_shimmed_symbol_is_not_written_again(emule):
    original = files_of(emule)
    export("tt-emule", emule, "hardsigmoid")
    assert files_of(emule) == original
    with pytest.raises(ToolError, match=r"no `\[llk\]` table"):
        export("tt-emule", emule, "selu", "matmul")
    assert files_of(emule) == original


def test_an_older_tree_gets_its_own_way_to_dst(emule):
    for header in emule.rglob("*.h"):
        text = header.read_text().replace("__emule_compute_ctx().dst", "__emule_dst")
        text = re.sub(
            r"inline __emule_context& .*?\n}",
            "extern float __emule_dst[8][1024];",
            text,
            flags=re.S,
        )
        header.write_text(text)
    export("tt-emule", emule, "selu")
    compile_shims(emule, "selu_tile(0, 1, 2);")
