"""Runs many modules through an exported Python dialect, in one process.

Usage: python_export.py PACKAGE < jobs.json, where each job is a module's text and its passes.
Prints, as JSON, whether each was accepted, and its generic form or the error.
"""

import importlib
import json
import sys
from typing import Any

import torch  # noqa: F401 (conda's needs its own libstdc++, and so must come first)
from torch_mlir import ir
from torch_mlir.passmanager import PassManager


def outcome(package: Any, text: str, flags: list[str]) -> tuple[bool, str]:
    tool = importlib.import_module(f"{package.__name__}.support.tool")
    manager = PassManager("builtin.module")
    for flag in flags:
        tool.add_pass(manager, flag, package.PASSES)
    try:
        module = package.parse(text)
        manager.run(module.operation)
        package.verify(module)
    except (ir.MLIRError, ValueError) as error:
        return False, str(error)
    return True, package.show(module, print_generic_op_form=True)


def main() -> None:
    package = importlib.import_module(sys.argv[1])
    with ir.Context() as context, ir.Location.unknown():
        context.allow_unregistered_dialects = True
        package.load()
        json.dump(
            [outcome(package, text, flags) for text, flags in json.load(sys.stdin)], sys.stdout
        )


if __name__ == "__main__":
    main()
