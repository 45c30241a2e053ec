"""Time `opsmith add-op` after one edit to a spec, on a warm build, stage by stage.

python3 tests/benchmarks/turnaround.py
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "target/benchmarks/turnaround"
OP = "selu"

# The compiler time that tt-mlir spends after a change to one op definition, on 197 files.
BASELINE_SECONDS = 2720
# Version 0.1.0 printed its rows only after the build, at this CPU time.
FIRST_RELEASE_SECONDS = 10.5

# The baseline is only a rebuild, so no judge is within reach.
WITHOUT_JUDGES = {**os.environ, "XDG_CACHE_HOME": str(COPY / "target/cache")}
for variable in ("OPSMITH_PYTHON", "TT_METAL_SIMULATOR"):
    WITHOUT_JUDGES.pop(variable, None)

ADD_OP = ["cargo", "run", "--quiet", "-p", "generator", "--", "add-op", OP]
STAGES = {
    "generate": ["cargo", "run", "--quiet", "-p", "generator", "--", "generate"],
    "build": ["cargo", "test", "--quiet", "--no-run", "-p", "generated", "--test", "ops"],
    "test": ["cargo", "test", "--quiet", "-p", "generated", "--test", "ops", "--", f"{OP}::"],
}


def changed_formula(spec: str, turn: int) -> str:
    """The op must mean the same, or its tests would fail."""
    return spec.replace("select(input > 0.0,", f"select(input * {turn} > 0.0,", 1)


def new_attribute(spec: str, turn: int) -> str:
    attribute = f'{{ name = "extra{turn}", type = "f32", default = 1.0 }},'
    parameter = f'{{ from = "extra{turn}", only = "dialect" }},'
    spec = spec.replace("attrs = [", f"attrs = [{attribute}", 1)
    spec = spec.replace("params = [", f"params = [{parameter}", 1)
    return spec.replace('formula = "', f'formula = "extra{turn} * ', 1)


def timed(command: list[str]) -> tuple[float, float]:
    """Wall time, and the CPU time of the command with all its children."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, cwd=COPY, env=WITHOUT_JUDGES, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def own_rows(opsmith: Path, root: Path) -> float:
    """The seconds until `add-op` has printed the rows that need no build."""
    start, command = time.perf_counter(), [str(opsmith), "--root", str(root), "add-op", OP]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        has_row = any("self-checked" in line for line in process.stdout or [])
        seconds = time.perf_counter() - start
        process.kill()
    if not has_row:
        raise SystemExit(f"{' '.join(command)} printed no row")
    return seconds


def measure(title: str, edit: Callable[[str, int], str], turns: int) -> None:
    file = next((COPY / "specs").rglob(f"{OP}.toml"))
    original = file.read_text()
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in [*STAGES, "add-op"]}
    for turn in range(1, turns + 1):
        for number, commands in enumerate([STAGES, {"add-op": ADD_OP}]):
            edited = edit(original, 2 * turn + number)
            if edited == original:
                raise SystemExit(f"the edit no longer applies to {file.name}")
            file.write_text(edited)
            for name, command in commands.items():
                times[name].append(timed(command))
    file.write_text(original)
    print(f"\n{title:<20}{'wall s':>8}{'CPU s':>8}")
    for name, samples in times.items():
        wall, cpu = map(statistics.median, zip(*samples, strict=True))
        print(f"  {name:<18}{wall:>8.1f}{cpu:>8.1f}")
    print(f"  {BASELINE_SECONDS / cpu:.0f} times as fast as tt-mlir's {BASELINE_SECONDS} CPU s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3, help="edits to take the median of")
    turns = parser.parse_args().turns
    # The edits happen in a copy, which keeps its build between runs.
    for old in ["specs", "generated"]:
        shutil.rmtree(COPY / old, ignore_errors=True)
    ignored = shutil.ignore_patterns("target", ".*")
    shutil.copytree(ROOT, COPY, ignore=ignored, dirs_exist_ok=True)
    # The copies keep their old times, and cargo would take the last run's edits for them.
    for file in (COPY / "generated").rglob("*.rs"):
        file.touch()
    wall, cpu = timed(ADD_OP)
    specs = len(list((COPY / "specs").glob("*/[!_]*.toml")))
    print(f"{specs} specs; warming the build took {wall:.0f} s, and {cpu:.0f} CPU s")
    measure("a changed formula", changed_formula, turns)
    measure("a new attribute", new_attribute, turns)


if __name__ == "__main__":
    main()
