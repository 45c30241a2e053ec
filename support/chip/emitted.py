"""Calls the function of a script that opc has emitted, on given inputs."""

import ast
import sys
import types
from collections.abc import Callable
from typing import Any

from serving import Json

ENTRY = "forward"
Progress = Callable[[int], None]


def with_progress(script: str) -> ast.Module:
    """The script, in which the function says the number of each statement before it runs."""
    tree = ast.parse(script)
    for function in tree.body:
        if isinstance(function, ast.FunctionDef) and function.name == ENTRY:
            function.body = [
                part
                for step, statement in enumerate(function.body)
                for part in (*ast.parse(f"__progress__({step})").body, statement)
            ]
    return tree


def call(job: Json, device: Any, progress: Progress, **replaced: Any) -> list[Any]:
    """The function's results. `replaced` has names of the script, such as `make_input`."""
    if job["ttir_cpu"]:
        module = sys.modules["ttir_cpu"] = types.ModuleType("ttir_cpu")
        exec(job["ttir_cpu"], vars(module))
    scope: dict[str, Any] = {"__name__": "emitted", "__progress__": progress}
    exec(compile(with_progress(job["script"]), "<emitted>", "exec"), scope)
    function, results = scope[ENTRY], list[Any]()

    def recorded(*arguments: Any) -> Any:
        given = function(*arguments)
        results.extend(given if isinstance(given, tuple) else [] if given is None else [given])
        return given

    scope.update({ENTRY: recorded, **replaced})
    try:
        scope[f"check_{ENTRY}"](device)
    except AssertionError as error:
        raise ValueError(f"a result has the shape {error}, which is not the declared one") from None
    finally:
        # Its functions refer to it, which would keep the cached tensors on the device.
        scope.clear()
    return results
