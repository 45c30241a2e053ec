"""Runs commands, and takes their time and memory."""

import functools
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

Command = list[str | Path]


@dataclass
class Usage:
    wall: float
    cpu: float
    peak_mib: float
    # Of stdout and stderr together.
    output: str


def measure(command: Command, folder: Path = ROOT) -> Usage:
    """The CPU time is that of the command with all its children."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, process.returncode, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{output[-4000:]}")
    return Usage(wall, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, output)


def fastest(turns: int, *commands: Command) -> list[Usage]:
    """The best run of each command. They take turns, so that a busy spell hits them alike."""
    runs = [[measure(command) for command in commands] for _ in range(turns)]
    return [min(usages, key=lambda usage: usage.wall) for usages in zip(*runs, strict=True)]


@functools.cache
def built(package: str, binary: str, profile: str) -> Path:
    subprocess.run(
        ["cargo", "build", "--quiet", "--profile", profile, "-p", package], cwd=ROOT, check=True
    )
    target = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
    return target / ("debug" if profile == "dev" else profile) / binary
