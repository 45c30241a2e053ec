"""The command line: a small `mlir-opt` that knows the dialect."""

import argparse
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mlir import ir
from mlir.passmanager import PassManager

from .classes import parse, verify
from .rewriting import Pass
from .text import show


def _option(default: Any, text: str | None) -> Any:
    if not isinstance(default, bool):
        return type(default)(text or "")
    if text not in (None, "true", "false", "1", "0"):
        raise ValueError(f"expected true or false, not {text}")
    return text in (None, "true", "1")


def add_pass(manager: PassManager, flag: str, passes: Sequence[type[Pass]]) -> None:
    """`flag` is like `--name=option=1`, for one of `passes` or one of MLIR's own."""
    name, _, text = flag.lstrip("-").partition("=")
    cls = next((cls for cls in passes if cls.argument == name), None)
    if cls is None:
        manager.add(f"{name}{{{text}}}")
        return
    options, names = {}, {key.rstrip("_").replace("_", "-"): key for key in cls.options}
    for key, equals, value in (word.partition("=") for word in shlex.split(text)):
        if key not in names:
            raise ValueError(f"{name} has no option {key}")
        options[names[key]] = _option(cls.options[names[key]], value if equals else None)
    manager.add(cls(**options), argument=name)


def main(load: Callable[[], None], passes: Sequence[type[Pass]]) -> None:
    flags = ", ".join(f"--{cls.argument}" for cls in passes)
    parser = argparse.ArgumentParser(
        description="Verifies a module in the generic syntax, runs passes on it, and prints it.",
        epilog=f"Any other flag is a pass: one of MLIR's{flags and ', or ' + flags}.",
        allow_abbrev=False,
    )
    parser.add_argument("--allow-unregistered-dialect", action="store_true")
    parser.add_argument("--mlir-print-op-generic", action="store_true")
    arguments, rest = parser.parse_known_args()
    files = [word for word in rest if not word.startswith("--")] or ["-"]
    if len(files) > 1:
        parser.error("expected one file")
    try:
        source = sys.stdin.read() if files == ["-"] else Path(files[0]).read_text("utf-8-sig")
        with ir.Context() as context, ir.Location.unknown():
            context.allow_unregistered_dialects = arguments.allow_unregistered_dialect
            load()
            module, manager = parse(source), PassManager("builtin.module")
            for flag in (word for word in rest if word.startswith("--")):
                add_pass(manager, flag, passes)
            manager.run(module.operation)
            verify(module)
            print(show(module, print_generic_op_form=arguments.mlir_print_op_generic))
    except (ir.MLIRError, ValueError, OSError) as error:
        sys.exit(f"{files[0]}: {error}")
