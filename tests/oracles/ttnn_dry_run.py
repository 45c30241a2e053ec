"""Run Python scripts against the real ttnn library on a machine with no Tenstorrent card.

    python ttnn_dry_run.py model.py          one script, with its output
    python ttnn_dry_run.py FOLDER [MORE...]  a verdict for each script, with ttnn's message

ttnn opens mock Wormhole chips, as many as the script's `MeshShape` asks for. Everything on the host
side is real: argument binding, dtype, layout and shape validation, output specs, L1 and DRAM
allocation. No kernel runs, so tensors read back from the device hold no meaningful values.
"""

import argparse
import faulthandler
import itertools
import json
import os
import re
import runpy
import signal
import sys
import tempfile
import traceback
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NoReturn

sys.path.append(str(Path(__file__).resolve().parents[2] / "support/judges"))

import mock_chip
import ttnn_api
from tools import WORKERS

REFUSAL = "refusal.txt"
OUTPUT = "output.txt"
# A fork costs more than most scripts do.
BATCH = 12


@dataclass(frozen=True)
class Verdict:
    script: str
    # Why the script failed, and where.
    failure: str | None


def chip_count(script: Path) -> int:
    shapes = re.findall(r"MeshShape\((\d+), *(\d+)\)", script.read_text())
    counts = {int(rows) * int(columns) for rows, columns in shapes} or {1}
    if len(counts) > 1:
        raise ValueError(
            "the script opens meshes of different sizes, but a process has one cluster"
        )
    return counts.pop()


def explain(error: BaseException, script: Path) -> str:
    """ttnn's message without its native backtrace, and the script's own lines that led to it."""
    message = re.split(r"backtrace:|Invoked with types", str(error))[0]
    message = " ".join(message.replace("\ninfo:\n", ": ").replace("ttnn._ttnn.", "").split())
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(script)]
    places = [f"\n  line {frame.lineno} in {frame.name}: {frame.line}" for frame in frames[-1:]]
    return f"{type(error).__name__}: {message[:1500]}{''.join(places)}"


def run_in_child(scripts: list[Path], folder: Path, seconds: int, quiet: bool) -> NoReturn:
    status, script = 1, scripts[0]
    try:
        os.chdir(folder)
        if quiet:
            output = os.open(OUTPUT, os.O_WRONLY | os.O_CREAT)
            os.dup2(output, sys.stdout.fileno())
            os.dup2(output, sys.stderr.fileno())
        faulthandler.enable()
        cluster = mock_chip.describe_cluster(folder, chip_count(script))
        os.environ[mock_chip.CLUSTER_VARIABLE] = str(cluster)
        for script in scripts:
            signal.alarm(seconds)
            run_as_main(script)
        status = 0
    except BaseException as error:
        (folder / REFUSAL).write_text(explain(error, script))
    finally:
        sys.stdout.flush()
        os._exit(status)


def run_as_main(script: Path) -> None:
    sys.argv = [str(script)]
    sys.path.insert(0, str(script.parent))  # as Python does for a script
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as error:
        if error.code:
            raise


def batches(scripts: list[Path]) -> Iterator[list[Path]]:
    """Scripts that can share a process: those of one folder that open one chip, and close it."""
    shared = defaultdict[Path, list[Path]](list)
    for script in scripts:
        text = script.read_text(errors="replace")
        if "ttnn.close_device(" in text and "MeshShape" not in text:
            shared[script.parent].append(script)
        else:
            yield [script]
    for group in shared.values():
        yield from map(list, itertools.batched(group, BATCH))


def verdict(script: Path, folder: Path, wait_status: int, seconds: int) -> Verdict:
    code = os.waitstatus_to_exitcode(wait_status)
    if code == 0:
        return Verdict(str(script), None)
    if (folder / REFUSAL).exists():
        return Verdict(str(script), (folder / REFUSAL).read_text())
    if code == -signal.SIGALRM:
        return Verdict(str(script), f"still running after {seconds} s")
    output = (folder / OUTPUT).read_text(errors="replace") if (folder / OUTPUT).exists() else ""
    frames = re.findall(rf'File "{re.escape(str(script))}", (line .*)', output)
    cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
    return Verdict(str(script), "\n  ".join([f"the process died with {cause}", *frames[:1]]))


def dry_run(scripts: list[Path], jobs: int, seconds: int, quiet: bool) -> Iterator[Verdict]:
    """Imports ttnn once, then forks for each batch. If one fails, its scripts run alone."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(mock_chip.mock_environment(Path(scratch), ttnn_api.wheel()))
        ttnn_api.library()
        pending, running = [*batches(scripts)][::-1], dict[int, tuple[list[Path], Path]]()
        while pending or running:
            if pending and len(running) < jobs:
                batch, folder = pending.pop(), Path(tempfile.mkdtemp(dir=scratch))
                sys.stdout.flush()
                paths = [script.resolve() for script in batch]
                running[os.fork() or run_in_child(paths, folder, seconds, quiet)] = batch, folder
                continue
            child, status = os.wait()
            batch, folder = running.pop(child)
            if status and len(batch) > 1:
                pending += [[script] for script in reversed(batch)]
            else:
                yield from (verdict(script, folder, status, seconds) for script in batch)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, help="scripts, or folders of them")
    parser.add_argument("--jobs", type=int, default=WORKERS, help="scripts to run at once")
    parser.add_argument("--timeout", type=int, default=900, help="seconds allowed to each script")
    parser.add_argument("--json", action="store_true", help="print each verdict as a line of JSON")
    options = parser.parse_args()
    scripts = [s for p in options.paths for s in (sorted(p.glob("*.py")) if p.is_dir() else [p])]
    if missing := [path for path in options.paths if not path.exists()]:
        parser.error(f"{missing[0]} does not exist")
    if not scripts or options.jobs < 1:
        parser.error("there must be at least one script and one job")
    quiet = options.json or scripts != options.paths[:1]
    accepted = 0
    for outcome in dry_run(scripts, options.jobs, options.timeout, quiet):
        accepted += outcome.failure is None
        if options.json:
            print(json.dumps(asdict(outcome)))
        elif outcome.failure is None:
            print(f"ok    {outcome.script}")
        else:
            print(f"FAIL  {outcome.script}: {outcome.failure}")
    print(f"ttnn accepted {accepted} of {len(scripts)} scripts", file=sys.stderr)
    return int(accepted < len(scripts))


if __name__ == "__main__":
    sys.exit(main())
