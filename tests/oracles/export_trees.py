"""The small trees that `opsmith export` is tested on."""

import shutil
from pathlib import Path

from tools import ROOT, opsmith_path, run

TREES = ROOT / "generator/tests/data/trees"
# The formulas of other ops create these, which they can do only once the tree has them.
PRIMITIVES = ["concat", "full", "multiply", "pad"]


def export(target: str, tree: Path, *arguments: str | Path, root: Path = ROOT) -> str:
    return run(opsmith_path(), "--root", root, "export", target, *arguments, "--into", tree)


def merge(tree: Path, *names: str) -> None:
    """Makes these ops the tree's own."""
    export("tt-mlir", tree, *names, "--no-format")
    shutil.rmtree(tree / ".opsmith")


def small_tt_mlir(folder: Path) -> Path:
    """A copy of the small tree, with the primitives merged in as its own."""
    tree = shutil.copytree(TREES / "tt-mlir", folder / "tree")
    merge(tree, *PRIMITIVES)
    return tree


def files_of(tree: Path) -> dict[Path, bytes]:
    paths = (path for path in tree.rglob("*") if ".opsmith" not in str(path.relative_to(tree)))
    return {path.relative_to(tree): path.read_bytes() for path in paths if path.is_file()}
