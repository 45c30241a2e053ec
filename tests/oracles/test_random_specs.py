"""Random specs, all in one build: each layer's own test, `try`, and then the oracles.

OPSMITH_SEED and OPSMITH_SPECS ask for other specs, or more of them.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import random_specs
from tools import ROOT, in_parallel, opsmith_path, run

SEED, COUNT = int(os.environ.get("OPSMITH_SEED", 0)), int(os.environ.get("OPSMITH_SPECS", 24))
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "tmp"
CATALOGUE = {path.stem: path.read_text() for path in ROOT.glob("specs/*/**/*.toml")}
SPECS = random_specs.specs(SEED, COUNT, taken={*CATALOGUE})


def needed_for_lowering():
    """The specs that implement a primitive or move a tensor, and those they use, without tiles."""
    names = [name for name, text in CATALOGUE.items() if "implements" in text]
    names += [path.stem for path in ROOT.glob("specs/device/*.toml")]
    for name in names:
        text = CATALOGUE[name]
        used = re.findall(r"(?:ttir|ttnn)::(\w+)\(", text)
        used += [f"_{base}" for base in re.findall(r'extends = "(\w+)"', text)]
        names += sorted({*used} & CATALOGUE.keys() - {*names})
    tile_tables = re.compile(r"^\[+llk\b.*?(?=^\[+(?!llk)[\w.]+\]+$|\Z)", re.MULTILINE | re.DOTALL)
    return {name: tile_tables.sub("", CATALOGUE[name]) for name in names}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """The specs, with a generated crate, a driver and oracles of their own."""
    root = tmp_path_factory.mktemp("random specs")
    run(opsmith_path(), "init", root)
    for folder in ["support", "tests/oracles"]:
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns(".*"))
    shutil.copy(ROOT / "pyproject.toml", root)
    shutil.rmtree(root / "specs")
    (root / "specs/random").mkdir(parents=True)
    shutil.copy(ROOT / "specs/types.toml", root / "specs")
    # Nothing is optimised, as in the generator's own tests, whose target folder this shares.
    manifest = root / "Cargo.toml"
    manifest.write_text(manifest.read_text().split("opsmith-ir = { opt-level")[0])
    for name, text in (needed_for_lowering() | SPECS).items():
        (root / f"specs/random/{name}.toml").write_text(text)
    run(opsmith_path(), "generate", "--root", root)
    return root


def run_in(workspace, *command):
    environment = os.environ | {"CARGO_TARGET_DIR": str(TARGET)}
    done = subprocess.run(command, cwd=workspace, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_generated_code_compiles_and_passes_its_tests(workspace):
    filters = [f"{name}::" for name in SPECS]
    output = run_in(workspace, "cargo", "test", "-p", "generated", "--test", "ops", "--", *filters)
    for name in SPECS:
        assert re.search(rf"^test {name}::simulator +\.\.\. ok", output, re.MULTILINE), output


def test_try_gives_what_the_compiled_op_gives(workspace):
    opsmith = opsmith_path()
    run_in(workspace, "cargo", "build", "-p", "driver")

    def compare(name):
        run(opsmith, "try", name, "--root", workspace, "--quick")
        for target in ["ttnn", "linalg", "python"]:
            cases = workspace / f"generated/tests/lit/{name}.mlir"
            compiled = run(TARGET / "debug/opc", "compile", cases, "--emit", target)
            tried = run(opsmith, "try", name, "--root", workspace, "--emit", target)
            assert tried.strip() == compiled.strip(), f"{name}, as {target}"

    in_parallel(compare, SPECS)


@pytest.mark.parametrize("oracle", ["golden", "linalg", "ttir_cpu", "flatc"])
def test_an_oracle_agrees(workspace, oracle):
    chosen = " or ".join(f"[{name}]" for name in SPECS) + " or cpp_accessors"
    tests = f"tests/oracles/test_{oracle}.py"
    output = run_in(
        workspace, sys.executable, "-m", "pytest", "-q", "--tb=short", tests, "-k", chosen
    )
    assert int(re.findall(r"(\d+) passed", output)[-1]) >= len(SPECS), output
