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

from export_trees import TREES, export, files_of, small_tt_mlir
from tools import FLATC, LLVM, ToolError, in_parallel, run

# Between them: a list, an axis, an optional operand, a loop, and a formula that calls an op.
BUILT = ["glu", "moreh_linear", "roll"]
# tt-mlir lacks these too. They add several results, a shared device op and a tile path.
OPS = [*BUILT, "atan2_bw", "elu", "gather_dim", "hypot", "tril"]
CHECKOUT = os.environ.get("TT_MLIR_DIR")
BLACK = Path(sys.executable).parent / "black"
SOURCES = [
    "Dialect/TTIR/IR/TTIROps.cpp",
    "Conversion/TTIRToTTIRDecomposition/TTIRToTTIRDecomposition.cpp",
    "Conversion/TTIRToTTIRDecomposition/TTIRToTTIRDecompositionPass.cpp",
]


def tablegen(tree, path, action):
    includes = ["-I", tree / "include", "-I", LLVM.parent / "include"]
    return run(LLVM / "mlir-tblgen", f"-gen-{action}", *includes, tree / "include/ttmlir" / path)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The small tree, and its TTIR dialect and decomposition pass as an `opt` tool."""
    folder = tmp_path_factory.mktemp("compiler")
    tree = small_tt_mlir(folder)
    export("tt-mlir", tree, *BUILT, "--no-format")
    for action in ["dialect-decls", "dialect-defs", "op-decls", "op-defs"]:
        (folder / f"{action}.inc").write_text(tablegen(tree, "Dialect/TTIR/IR/TTIROps.td", action))
    texts = [(tree / "lib" / source).read_text() for source in SOURCES]
    flags = ["-std=c++17", "-DNDEBUG", "-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]
    flags += ["-Wno-deprecated-declarations"]  # tt-mlir still writes `rewriter.create<Op>`.
    flags += [f"-isystem{folder}", f"-isystem{LLVM.parent / 'include'}", f"-I{tree / 'include'}"]
    libraries = [
        f"-L{LLVM.parent / 'lib'}",
        "-lMLIR",
        "-lLLVM",
        f"-Wl,-rpath,{LLVM.parent / 'lib'}",
    ]
    tool = folder / "opt"
    run(LLVM / "clang++", *flags, "-x", "c++", "-", *libraries, "-o", tool, stdin="\n".join(texts))
    return tree, tool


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
