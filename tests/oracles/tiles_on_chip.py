"""Runs each case that becomes a compute kernel on a card or on ttsim, against its golden.

python tiles_on_chip.py [OP...]
"""

import collections
import re
import subprocess
import sys

from tools import ROOT, descriptions, in_parallel, opc, opc_path

FLAGS = ["--tiles", "--no-simplify"]


def module(op: str) -> str:
    return str(ROOT / f"generated/tests/lit/{op}.mlir")


def cases(op: str) -> list[tuple[str, str]]:
    script = opc("compile", module(op), "--emit=python", *FLAGS)
    functions = re.findall(r"^def (case_\w+)\((.*?)\n\n\n", script, re.DOTALL | re.MULTILINE)
    return [(op, name) for name, body in functions if "run_kernel" in body]


def verdict(case: tuple[str, str]) -> str:
    op, name = case
    command = [str(opc_path()), "run", module(op), "--func", name, "--on", "ttnn", *FLAGS]
    done = subprocess.run([*command, "--python", sys.executable], capture_output=True, text=True)
    word = (
        "ok" if not done.returncode else "not judged" if "not judged" in done.stderr else "FAILED"
    )
    print(op, name, word, *done.stderr.split("error: ")[1:2], flush=True)
    return word


def main() -> None:
    tiled = [op.removeprefix("ttir.") for op, facts in descriptions().items() if facts["tiles"]]
    every = [case for op in sys.argv[1:] or sorted(tiled) for case in cases(op)]
    counts = collections.Counter(in_parallel(verdict, every))
    print(dict(counts))
    sys.exit(counts["FAILED"] > 0 or not counts["ok"])


if __name__ == "__main__":
    main()
