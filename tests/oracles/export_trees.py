"""The small trees that `opsmith export` is tested on."""

import shutil
from pathlib import Path

from tools import LLVM, ROOT, opsmith_path, run

TREES = ROOT / "generator/tests/data/trees"
# The formulas of other ops create these, which they can do only once the tree has them.
PRIMITIVES = ["concat", "full", "multiply", "pad"]
STAND_INS = {
    "stablehlo": "Dialect/StableHLO/StablehloOps.td",
    "ttcore": "Dialect/TTCore/IR/TTCoreOps.td",
}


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


def tablegen(tree: Path, path: str, action: str) -> str:
    includes: list[str | Path] = ["-I", tree / "include", "-I", LLVM.parent / "include"]
    return run(LLVM / "mlir-tblgen", f"-gen-{action}", *includes, tree / "include/ttmlir" / path)


def build_opt(tree: Path, folder: Path, sources: list[str]) -> Path:
    """A program from these sources, as one unit that may include the dialects' generated code."""
    for action in ["dialect-decls", "dialect-defs", "op-decls", "op-defs"]:
        (folder / f"{action}.inc").write_text(tablegen(tree, "Dialect/TTIR/IR/TTIROps.td", action))
        for dialect, path in STAND_INS.items():
            (folder / f"{dialect}-{action}.inc").write_text(tablegen(tree, path, action))
    flags = ["-std=c++17", "-DNDEBUG", "-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]
    flags += ["-Wno-deprecated-declarations"]  # tt-mlir still writes `rewriter.create<Op>`.
    flags += [f"-isystem{folder}", f"-isystem{LLVM.parent / 'include'}", f"-I{tree / 'include'}"]
    library = LLVM.parent / "lib"
    libraries = [f"-L{library}", "-lMLIR", "-lLLVM", f"-Wl,-rpath,{library}"]
    tool, unit = folder / "opt", "\n".join(sources)
    run(LLVM / "clang++", *flags, "-x", "c++", "-", *libraries, "-o", tool, stdin=unit)
    return tool
