"""StableHLO that JAX prints, run by opc, against the results that JAX gives."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tools import ToolError, in_parallel, opc

WITH_JAX = os.environ | {"PYTHONPATH": str(Path(sys.prefix) / "jax")}

READS_THE_SAME = """
import sys
from jax._src.interpreters import mlir

def generic(path):
    with mlir.make_ir_context():
        module = mlir.ir.Module.parse(open(path).read())
        return module.operation.get_asm(print_generic_op_form=True)

for folder in sys.argv[1:]:
    assert generic(folder + "/program.mlir") == generic(folder + "/printed.mlir"), folder
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jax")
    script = Path(__file__).with_name("jax_programs.py")
    drawn = [os.environ.get("OPSMITH_SEED", "0"), os.environ.get("OPSMITH_PROGRAMS", "30")]
    subprocess.run([sys.executable, script, folder, *drawn], env=WITH_JAX, check=True)
    return sorted(folder.iterdir())


def difference(folder, target):
    names = range(len([*folder.glob("expected*.npy")]))
    flags = [f"--inputs={path}" for path in folder.glob("arg*.npy")]
    flags += [f"--outputs={folder}/{target}{index}.npy" for index in names]
    try:
        opc("run", folder / "program.mlir", "--on", target, *flags)
        for index in names:
            actual = np.load(folder / f"{target}{index}.npy")
            expected = np.load(folder / f"expected{index}.npy")
            assert actual.shape == expected.shape, f"result {index} has shape {actual.shape}"
            if expected.dtype.kind == "f":
                largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
                np.testing.assert_allclose(actual, expected, 1e-4, 2e-5 * largest)
            else:
                np.testing.assert_array_equal(actual, expected)
    except (AssertionError, ToolError) as error:
        return f"{folder}: {error}"
    return None


@pytest.mark.parametrize("target", ["golden", "sim"])
def test_opc_gives_the_results_of_jax(programs, target):
    differences = in_parallel(lambda folder: difference(folder, target), programs)
    assert len(programs) > 10
    assert not any(differences), "\n".join(filter(None, differences))


def test_jax_reads_what_opc_prints_as_the_same_program(programs):
    for folder in programs:
        opc("opt", folder / "program.mlir", "-o", folder / "printed.mlir")
    subprocess.run([sys.executable, "-c", READS_THE_SAME, *programs], env=WITH_JAX, check=True)
