"""The judges that need no kernels: PyTorch, and ttnn on a mock chip."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tools import ROOT, opsmith_path

FAULTS = ROOT / "tests/oracles/faults"
LERP_WHEN = 'when = "[input, end, weight].all(|x| dtype(x) == bf16)"\n'


@pytest.fixture
def workspace(tmp_path):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    return tmp_path


def opsmith(root, *arguments, cache=None):
    """The exit status, and all that the command says."""
    environment = {**os.environ, "OPSMITH_PYTHON": sys.executable}
    environment["XDG_CACHE_HOME"] = str(cache or root / "cache")
    environment.pop("TT_METAL_SIMULATOR", None)
    command = [opsmith_path(), "--root", root, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    return done.returncode, done.stdout + done.stderr


def lerp(*edits):
    text = (FAULTS / "lerp.toml").read_text().replace("params =", LERP_WHEN + "params =")
    for old, new in edits:
        text = re.sub(old, new, text)
    return text


def test_no_op_fails_a_judge_that_has_not_ruled_on_it(tmp_path):
    status, said = opsmith(ROOT, "judge", "--check", "--changed", cache=tmp_path)
    assert status == 0 and "FAILED" not in said, said


@pytest.mark.parametrize(("name", "row"), [("logit", "formula"), ("lerp", "argument order")])
def test_a_wrong_op_fails_in_every_command(workspace, name, row):
    shutil.copy(FAULTS / f"{name}.toml", workspace / "specs")
    status, said = opsmith(workspace, "try", name)
    assert status == 1 and re.search(rf"  {row} +FAILED", said), said
    assert re.search(
        rf"{row}: case @case_1: .* element \[\d+, \d+\] is \S+ where the golden has", said
    )

    page = workspace / "review.html"
    assert opsmith(workspace, "review", name, "--static", page)[0] == 1
    assert '<span class="badge failed" id="status">' in page.read_text()

    tree = shutil.copytree(ROOT / "generator/tests/data/trees/tt-mlir", workspace / "tree")
    before = sorted(tree.rglob("*"))
    status, said = opsmith(workspace, "export", "tt-mlir", name, "--into", tree)
    assert status == 1 and "nothing was exported" in said, said
    assert sorted(tree.rglob("*")) == before


def test_an_argument_is_placed_whatever_its_name(workspace):
    renamed = [(r"\binput\b", "a"), (r"\bend\b", "b"), (r"\bweight\b", "c")]
    (workspace / "specs/lerp.toml").write_text(lerp(*renamed))
    status, said = opsmith(workspace, "try", "lerp")
    assert status == 1 and re.search("argument order +FAILED", said), said


def test_a_right_op_is_recorded_and_then_needs_no_judge(workspace):
    (workspace / "specs/lerp.toml").write_text(lerp(('"end", "input"', '"input", "end"')))
    status, said = opsmith(workspace, "judge", "lerp")
    assert status == 0 and len(re.findall(" ok ", said.partition("Of 1 op")[0])) == 3, said
    row = next(it for it in (workspace / "CHECKLIST.md").open() if it.startswith("| [`lerp`]"))
    assert "ok by PyTorch" in row and "not checked" in row

    absent = ["--python", workspace / "absent"]
    status, said = opsmith(workspace, "try", "lerp", *absent, cache=workspace / "other")
    assert status == 0 and re.search("formula +ok +PyTorch", said), said


def test_probe_keeps_integers_from_a_kernel_of_floats(workspace):
    spec = workspace / "specs/lerp.toml"
    spec.write_text(lerp(('"end", "input"', '"input", "end"'), ("when = .*\n", "")))
    status, said = opsmith(workspace, "probe", "lerp", "--write")
    assert status == 0 and "is_float(dtype(end))" in spec.read_text(), said
    status, said = opsmith(workspace, "try", "lerp")
    assert status == 0, said
