"""Real kernels, on ttsim or a card. CI has neither, so this file runs only when it is named."""

import subprocess
import sys

import pytest

from tools import ROOT, opc_path, opsmith_path, run

FAULTS = ROOT / "tests/oracles/faults"
PROGRAMS = [
    ("f32-embedding", "f"),
    ("fill-cache-tail", "fill_cache_tail"),
    ("int-flat-index", "int_flat_index"),
    ("int-matmul-small", "int_matmul_small"),
    ("masked-attention-9-keys", "f"),
    ("pad-f32-neg-inf", "pad_f32_neg_inf"),
    ("pad-f32-value", "pad_f32_value"),
    ("wide-reductions", "rms"),
    ("wide-reductions", "mm"),
    ("wide-reductions", "sm"),
]


@pytest.mark.parametrize(("name", "function"), PROGRAMS)
def test_a_program_that_once_went_wrong(name, function):
    command = [opc_path(), "run", FAULTS / f"{name}.mlir", "--func", function, "--on", "ttnn"]
    done = subprocess.run([*command, "--python", sys.executable], capture_output=True, text=True)
    if "not judged" in done.stderr:
        pytest.skip(done.stderr.splitlines()[-1])
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_kernels_rule_on_an_op():
    said = run(
        opsmith_path(), "judge", "gather_dim", "--check", "--fresh", "--python", sys.executable
    )
    assert "values on the chip     ok" in said, said
