"""Our MLIR text against upstream's mlir-opt and FileCheck."""

import os
import re
import shlex
import subprocess

from tools import LLVM, opc, opc_path, run

GENERIC = "--mlir-print-op-generic"


def assert_upstream_reads(text):
    """mlir-opt parses the text, and what it prints means the same to us."""
    upstream = run(LLVM / "mlir-opt", "--allow-unregistered-dialect", GENERIC, stdin=text)
    assert opc("opt", "-", GENERIC, stdin=upstream) == text


def test_mlir_opt_reads_the_cases(op, cases):
    assert_upstream_reads(opc("opt", cases(op), GENERIC))


def test_mlir_opt_reads_the_lowered_cases(lowering_op, cases):
    lowered = opc("opt", cases(lowering_op), "--ttir-to-ttnn-runtime-pipeline", GENERIC)
    assert_upstream_reads(lowered)


def test_filecheck(op, cases):
    path = os.pathsep.join([str(opc_path().parent), str(LLVM), os.environ["PATH"]])
    tests = cases(op).parents[1]
    optional = [*tests.glob(f"lit/{op}.invalid.mlir"), *tests.glob(f"composites/{op}.mlir")]
    optional += tests.glob(f"stablehlo/{op}.mlir")
    for file in [cases(op), *optional]:
        commands = re.findall(r"^// RUN: (.*)", file.read_text(), re.MULTILINE)
        assert any("FileCheck" in command for command in commands), f"{file} checks nothing"
        for command in commands:
            shell = ["bash", "-o", "pipefail", "-c", command.replace("%s", shlex.quote(str(file)))]
            done = subprocess.run(shell, env=os.environ | {"PATH": path}, capture_output=True)
            assert done.returncode == 0, f"{file}: {command}\n{done.stderr.decode()}"
