"""Each case's emitted Python against the real ttnn library, on mock chips."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

DRY_RUN = Path(__file__).parent / "ttnn_dry_run.py"


def dry_run(*scripts):
    """The failure of each script, or None."""
    command = [sys.executable, DRY_RUN, "--json", "--timeout=300", *scripts]
    done = subprocess.run(command, capture_output=True, text=True)
    verdicts = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    assert len(verdicts) == len(scripts), done.stderr
    return {Path(verdict["script"]): verdict["failure"] for verdict in verdicts}


@pytest.fixture(scope="module")
def failures(emit_chosen):
    scripts, complaints = emit_chosen("python", "py")
    every = [script for group in scripts.values() for script in group]
    verdicts = dry_run(*every) if every else {}
    refusals = {
        op: "\n".join(f"{script}: {verdicts[script]}" for script in group if verdicts[script])
        for op, group in scripts.items()
    }
    return refusals | complaints


def test_python(lowering_op, failures):
    if failures[lowering_op]:
        pytest.fail(failures[lowering_op], pytrace=False)


def test_the_dry_run_blames_only_the_scripts_at_fault(tmp_path):
    opening = "import os, ttnn\nd = ttnn.open_device(device_id=0); x = ttnn.rand([32, 64], d)\n"
    endings = {"crashes": "os.abort()", "refused": "ttnn.reshape(x, [5])", "sound": "ttnn.neg(x)"}
    for name, ending in endings.items():
        (tmp_path / f"{name}.py").write_text(opening + ending)
    verdicts = dry_run(*(tmp_path / f"{name}.py" for name in endings))
    assert "SIGABRT\n  line 3" in verdicts[tmp_path / "crashes.py"]
    assert "line 3 in <module>: ttnn.reshape(x, [5])" in verdicts[tmp_path / "refused.py"]
    assert verdicts[tmp_path / "sound.py"] is None
