"""`opsmith import ods` on MLIR's own TableGen, against `mlir-opt`."""

import re
import shutil
import subprocess

import pytest

from tools import LLVM, ROOT, ToolError, opsmith_path, run

DIALECTS = LLVM.parent / "include/mlir/Dialect"
FILES = ["Index/IR/IndexOps.td", "Shape/IR/ShapeOps.td", "Vector/IR/VectorOps.td"]
ARGUMENTS = "%i: index, %n: i32, %s: !shape.shape, %z: !shape.size, %v: vector<4xf32>, %f: f32"
BODIES = [
    "%0 = index.add %i, %i",
    "%0 = index.add %i, %n",
    "%0 = index.casts %i : index to i32",
    "%0 = shape.rank %s : !shape.shape -> !shape.size",
    "%0 = shape.rank %n : i32 -> !shape.size",
    "%0 = shape.size_to_index %z : !shape.size",
    "%0 = shape.const_witness true",
    "%0 = vector.broadcast %f : f32 to vector<4xf32>",
    "%0 = vector.fma %v, %v, %v : vector<4xf32>",
    '%0 = "vector.fma"(%v, %v, %f) : (vector<4xf32>, vector<4xf32>, f32) -> vector<4xf32>',
    "%0 = vector.bitcast %v : vector<4xf32> to vector<4xi32>",
    "%0 = vector.bitcast %f : f32 to vector<4xi32>",
]


def imported(file, folder, *flags):
    return run(opsmith_path(), "import", "ods", file, "--into", folder / "specs", *flags)


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    root = tmp_path_factory.mktemp("upstream")
    for file in FILES:
        imported(DIALECTS / file, root, "--upstream")
    return root


def generic(*command):
    """The module in the generic syntax as MLIR prints it, or None if it is refused."""
    done = subprocess.run([*command, "--mlir-print-op-generic"], capture_output=True, text=True)
    if done.returncode == 0:
        return run(LLVM / "mlir-opt", "--mlir-print-op-generic", stdin=done.stdout)
    assert "error" in done.stderr
    return None


@pytest.mark.parametrize("body", BODIES)
def test_an_imported_op_is_read_as_mlir_reads_it(upstream, tmp_path, body):
    file = tmp_path / "f.mlir"
    file.write_text(f"func.func @f({ARGUMENTS}) {{\n  {body}\n  return\n}}\n")
    ours = generic(opsmith_path(), "--root", upstream, "try", file)
    assert ours == generic(LLVM / "mlir-opt", file)


def test_what_is_lost_is_listed_and_nothing_is_overwritten(upstream):
    text = (upstream / "specs/vector/bitcast.toml").read_text()
    assert "# - its verifier, in C++" in text and "# - its folder, in C++" in text
    with pytest.raises(ToolError, match="overwrites nothing"):
        imported(DIALECTS / FILES[2], upstream)


def test_a_mistake_in_tablegen_is_shown_at_its_line(tmp_path):
    (tmp_path / "bad.td").write_text('include "mlir/IR/OpBase.td"\ndef X : Nothing;\n')
    with pytest.raises(ToolError, match=r"bad.td:2:.*Nothing"):
        imported(tmp_path / "bad.td", tmp_path)
    assert not (tmp_path / "specs").exists()


def exported(root, dialect, project):
    exporting = ["export", "ods", "--dialect", dialect, "--into", project, "--no-format"]
    run(opsmith_path(), "--root", root, *exporting)
    return {file.name: file for file in project.glob("include/Dialect/*/*.td")}


def test_our_own_export_comes_back_and_exports_the_same(tmp_path):
    shutil.copytree(ROOT / "tests/oracles/dialects/plain", tmp_path / "first/specs/plain")
    first = exported(tmp_path / "first", "plain", tmp_path / "project")
    imported(first["PlainOps.td"], tmp_path / "second", "-I", tmp_path / "project/include")
    second = exported(tmp_path / "second", "plain", tmp_path / "again")
    assert first.keys() == second.keys()
    for file in first:
        assert second[file].read_text() == first[file].read_text()


def test_nearly_every_declarative_format_comes_across(tmp_path):
    names = ["Arith", "Async", "Complex", "ControlFlow", "Math", "MemRef", "Tensor"]
    files = (DIALECTS / f"{name}/IR/{name}Ops.td" for name in names)
    reports = "".join(imported(file, tmp_path, "--upstream") for file in files)
    counts = [tuple(map(int, it)) for it in re.findall(r"(\d+) of (\d+) declarative", reports)]
    kept, declared = map(sum, zip(*counts, strict=True))
    assert declared > 150 and kept >= 0.95 * declared
