"""Gives emitted Python its values, by putting ttnn's own torch reference in place of each call.

The dry run shows that ttnn accepts the arguments. This shows that they mean what the simulator
takes them to mean: the order of a padding list, say, or which operand is subtracted.
"""

import re
from pathlib import Path
from typing import Any

import torch

import torch_interpreter
import ttnn_api

# Where a tensor is stored has no bearing on its values, and some references reject these.
PLACEMENT = {"memory_config", "layout", "device"}
KEEP_VALUES = {"to_layout", "to_memory_config", "to_device", "from_device", "deallocate"}
# These references take the keyword, and then compute as if it were not there.
IGNORED = {"scatter": "reduce"}
# The position of the argument that a call changes in place, if that is not the first.
CHANGED = {"copy": 1}


class NoReference(Exception):
    """ttnn has no reference for a call, or its reference cannot take these arguments."""


def widen(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [widen(item) for item in value]
    return torch_interpreter.widen(value) if torch.is_tensor(value) else value


class References:
    """Stands for the `ttnn` module, or for a module inside it."""

    Tensor = torch.Tensor

    def __init__(self, module: Any, in_place: bool = False) -> None:
        self.module, self.in_place = module, in_place

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.module, name)
        if name in KEEP_VALUES:
            return lambda tensor, *_, **__: tensor
        if hasattr(member, "golden_function"):
            return lambda *arguments, **keywords: self.call(name, member, arguments, keywords)
        is_module = isinstance(member, type(self.module))
        return References(member, self.in_place) if is_module else member

    def call(self, name: str, op: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        keywords = {key: value for key, value in keywords.items() if key not in PLACEMENT}
        if IGNORED.get(name) in keywords:
            raise NoReference(f"{name}: its reference ignores `{IGNORED[name]}`")
        try:
            result = ttnn_api.library().get_golden_function(op)(*arguments, **keywords)
        except Exception as cause:
            raise NoReference(f"{name}: {str(cause)[:200]}") from cause
        if result is None:
            raise NoReference(f"{name}: its reference gives nothing")
        if self.in_place:
            changed = arguments[CHANGED.get(name, 0) :]
            if not (changed and torch.is_tensor(result) and result.shape == changed[0].shape):
                raise NoReference(f"{name}: its reference does not say which operand changes")
            changed[0].copy_(result)
        return widen(result)


def evaluate(script: Path, function: str, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    """The results of one of the script's functions."""
    ttnn = ttnn_api.library()
    # A call whose result nothing takes is one that works in place.
    source = re.sub(r"^    ttnn\.", "    in_place.", script.read_text(), flags=re.MULTILINE)
    scope: dict[str, Any] = {"__name__": script.stem}
    exec(compile(source, script, "exec"), scope)
    body, given, results = scope[function], iter(inputs), list[torch.Tensor]()

    def make_input(_device: Any, _shape: Any, _low: Any, _high: Any, dtype: Any, *_: Any) -> Any:
        return widen(next(given).to(ttnn.ttnn_dtype_to_torch_dtype(dtype), copy=True))

    def record(*arguments: Any) -> Any:
        returned = body(*arguments)
        results.extend(returned if isinstance(returned, tuple) else [returned])
        return returned

    scope |= {"ttnn": References(ttnn), "in_place": References(ttnn, in_place=True)}
    scope |= {"make_input": make_input, function: record}
    try:
        scope[f"check_{function}"](None)
    except (AssertionError, AttributeError, ValueError) as cause:
        # The dry run has the last word on shapes, and on how many results a call gives.
        raise NoReference(f"a reference gives other results than the library: {cause}") from cause
    return results
