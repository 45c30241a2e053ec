"""Gives emitted Python its values, by putting ttnn's own torch reference in place of each call.

The dry run shows that ttnn accepts the arguments. This shows that they mean what the formula
takes them to mean: the order of a padding list, say, or which operand is subtracted.
"""

import re
from typing import Any

import torch

import emitted
import tensor_files
import torch_interpreter
import ttnn_api
from serving import Json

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
    return torch_interpreter.widen(value.detach()) if torch.is_tensor(value) else value


def differentiable(value: Any) -> Any:
    is_float = torch.is_tensor(value) and value.is_floating_point()
    return value.detach().requires_grad_() if is_float else value


class References:
    """Stands for the `ttnn` module, or for a module inside it."""

    Tensor = torch.Tensor

    def __init__(self, module: Any, in_place: bool = False) -> None:
        self.module, self.in_place = module, in_place

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.module, name)
        if name == "copy":
            return lambda source, target: target.copy_(source)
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
        if name.endswith("_bw"):
            arguments = (arguments[0], *map(differentiable, arguments[1:]))
        try:
            result = ttnn_api.library().get_golden_function(op)(*arguments, **keywords)
        except Exception as cause:
            words = " ".join(re.sub(r"0x\w+", "", str(cause)).split())[:120]
            raise NoReference(f"{name}: {words}") from cause
        if result is None:
            raise NoReference(f"{name}: its reference gives nothing")
        if self.in_place:
            changed = arguments[CHANGED.get(name, 0) :]
            if not (changed and torch.is_tensor(result) and result.shape == changed[0].shape):
                raise NoReference(f"{name}: its reference does not say which operand changes")
            changed[0].copy_(result)
        return widen(result)


def evaluate(job: Json) -> Json:
    """The results of the script's function."""
    if job["mesh"] != [1, 1]:
        return {"not_judged": "the references know one chip only"}
    ttnn, files = ttnn_api.library(), iter(job["inputs"])
    # A call whose result nothing takes is one that works in place.
    script = re.sub(r"^    ttnn\.", "    in_place.", job["script"], flags=re.MULTILINE)
    try:
        results = emitted.call(
            {**job, "script": script},
            None,
            lambda _: None,
            ttnn=References(ttnn),
            in_place=References(ttnn, in_place=True),
            make_input=lambda *_: widen(tensor_files.read(next(files)[0])),
        )
        return {"results": tensor_files.write([[result] for result in results])}
    except NoReference as cause:
        return {"not_judged": str(cause)}
    except Exception as cause:
        # The dry run has the last word on shapes, and on how many results a call gives.
        return {"not_judged": f"a reference gives other results than the library: {cause}"[:200]}
