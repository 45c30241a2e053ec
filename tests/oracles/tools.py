"""Where the outside tools and the built compiler are, and how to run them."""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
LLVM = Path("/usr/lib/llvm-22/bin")
FLATC = Path(sys.executable).parent / "flatc"
WORKERS = len(os.sched_getaffinity(0))

# The scripts here share the Python that Opsmith ships.
sys.path += [str(ROOT / "support/judges"), str(ROOT / "support/chip")]


class ToolError(Exception):
    """A tool failed. The message is what it said."""


def run(*command: str | Path, stdin: str | None = None) -> str:
    """The command's output, or a `ToolError` with its complaint."""
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        words = " ".join(map(str, command))
        raise ToolError(f"{words} exited with {done.returncode}:\n{done.stderr or done.stdout}")
    return done.stdout


def cargo(verb: str, *arguments: str | Path) -> str:
    """In the repository, with the build that `cargo test` makes."""
    manifest = ["--manifest-path", str(ROOT / "Cargo.toml")]
    return run("cargo", verb, "--quiet", "--profile=test", *manifest, *arguments)


@functools.cache
def opc_path() -> Path:
    """The compiler, built first so that no test judges a stale one."""
    cargo("build", "-p", "driver")
    return Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "debug/opc"


@functools.cache
def opsmith_path() -> Path:
    cargo("build", "-p", "generator")
    return Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "debug/opsmith"


@functools.cache
def descriptions() -> dict[str, dict[str, Any]]:
    """What the generator says of each op, by the op's name with its dialect."""
    files = (ROOT / "generated/tests/torch").glob("*.json")
    return {facts["op"]: facts for facts in (json.loads(file.read_text()) for file in files)}


def opc(*arguments: str | Path, stdin: str | None = None) -> str:
    return run(opc_path(), *arguments, stdin=stdin)


def in_parallel[T, R](work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For work that waits on another process."""
    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(work, items))
