"""Taplo, the TOML tool behind editors' plug-ins, holds the specs against their schemas."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tools import ROOT, ToolError, run

TAPLO = Path(sys.executable).parent / "taplo"
WORKSPACES = sorted(
    path.parent for path in [*ROOT.glob(".taplo.toml"), *ROOT.glob("examples/**/.taplo.toml")]
)


def lint(*specs):
    """Only the exit status counts: on a busy machine, Taplo's last lines may be lost."""
    run(TAPLO, "lint", "--colors", "never", *specs)


def copy(root, to):
    for folder in ["specs", "generated/editor"]:
        shutil.copytree(root / folder, to / folder)
    shutil.copy(root / ".taplo.toml", to)


@pytest.mark.parametrize("root", WORKSPACES, ids=lambda root: root.name)
def test_every_spec_is_valid_and_has_a_schema(root, tmp_path, monkeypatch):
    copy(root, tmp_path)
    monkeypatch.chdir(tmp_path)
    specs = sorted(tmp_path.glob("specs/**/*.toml"))
    lint(*specs)
    # A file that no rule gives a schema would pass whatever it holds.
    for spec in {(spec.parent, spec.name == "dialect.toml"): spec for spec in specs}.values():
        spec.write_text("no_such_key = 1\n" + spec.read_text())
        with pytest.raises(ToolError):
            lint(spec)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('type = "i32"', 'type = "i33"'),
        ("axis_of", "axis"),
        ('"ui32"', '"u32"'),
        ("keyword = true", "keyword = 1"),
        ("range = [0, 64]", 'range = "all"'),
    ],
)
def test_a_mistake_is_refused(old, new, tmp_path, monkeypatch):
    copy(ROOT, tmp_path)
    spec = tmp_path / "specs/movement/gather_dim.toml"
    spec.write_text(spec.read_text().replace(old, new, 1))
    monkeypatch.chdir(tmp_path)
    lint("--no-schema", spec)
    with pytest.raises(ToolError):
        lint(spec)


def test_every_key_has_a_description():
    keys = []

    def note(table):
        keys.extend(table.get("properties", {}).items())
        return table

    for root in WORKSPACES:
        for schema in root.glob("generated/editor/*.schema.json"):
            json.loads(schema.read_text(), object_hook=note)
    assert len(keys) > 100
    assert [name for name, key in keys if not key["description"].endswith(".")] == []
