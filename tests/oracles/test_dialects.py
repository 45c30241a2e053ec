"""The example dialects, and the declarations of MLIR's own ops, against MLIR's tools."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tools import LLVM, ROOT, ToolError, opsmith_path, run

EXAMPLES = ROOT / "examples"
FILES = sorted(EXAMPLES.glob("*/tests/*valid/*.mlir"))
BUILT = tempfile.TemporaryDirectory()


@functools.cache
def opc_of(example):
    """A copy, since the examples build to one place."""
    manifest, target = EXAMPLES / example / "Cargo.toml", ROOT / "target/examples"
    run("cargo", "build", "--quiet", "--manifest-path", manifest, "--target-dir", target)
    return Path(shutil.copy(target / "debug/opc", Path(BUILT.name) / example))


def opsmith(example, *arguments):
    return [opsmith_path(), "--root", EXAMPLES / example, *arguments]


def generic(text):
    return run(LLVM / "mlir-opt", "--mlir-print-op-generic", stdin=text)


def passes_of(file):
    header = file.read_text().splitlines()[0]
    return header.split()[2:] if header.startswith("// passes:") else []


def brainfuck(name, stdin=""):
    file = EXAMPLES / f"brainfuck/tests/valid/{name}.mlir"
    lowered = run(opc_of("brainfuck"), "opt", file, *passes_of(file))
    program = Path(BUILT.name) / f"{name}.mlir"
    run(LLVM / "mlir-opt", "--convert-scf-to-cf", "--convert-to-llvm", "-o", program, stdin=lowered)
    return run(LLVM / "mlir-runner", "--entry-point-result=void", program, stdin=stdin)


def test_hello_world_prints():
    assert brainfuck("hello") == "Hello World!\n"


def test_a_program_reads_its_input():
    assert brainfuck("echo", stdin="a") == "b"


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parts[-4]}-{file.stem}")
def test_try_does_what_the_compiled_dialect_does(file):
    example, arguments = file.parts[-4], [file, *passes_of(file)]
    commands = [[opc_of(example), "opt", *arguments], opsmith(example, "try", *arguments)]
    compiled, tried = (subprocess.run(it, capture_output=True, text=True) for it in commands)
    assert compiled.returncode == tried.returncode == int(file.parent.name == "invalid")
    assert compiled.stdout == tried.stdout
    assert tried.stderr.endswith(compiled.stderr)


@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"]])
def test_upstream_ops_keep_their_meaning(flags):
    text = (ROOT / "tests/data/upstream.mlir").read_text()
    for spelling in [text, generic(text)]:
        assert generic(run(opc_of("quantum"), "opt", *flags, stdin=spelling)) == generic(text)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("arith.addi %i, %i : i32", "arith.addi %f, %f : f32"),
        ("math.exp %f : f32", "math.exp %i : i32"),
        ("scf.yield %chosen : f32", "scf.yield %i : i32"),
        ("%loop : f32", "%i : i32"),
        ("func.call @all", "func.call @none"),
        ("return %last : f32", "return"),
        ("memref.store %f", "memref.store %i"),
    ],
)
def test_what_mlir_rejects_is_rejected(old, new):
    text = (ROOT / "tests/data/upstream.mlir").read_text()
    assert old in text
    for command in [[LLVM / "mlir-opt"], [opc_of("quantum"), "opt"]]:
        with pytest.raises(ToolError, match="exited with 1"):
            run(*command, stdin=text.replace(old, new))
