"""One ttnn function, called on the same sample on the mock chip and through its torch reference."""

import contextlib
import copy
import inspect
import math
import re
import types
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

import trials
import ttnn_api
from serving import Json
from trace_terms import Untraceable

# The shape of each operand and the value of each attribute, by name. `None` if it is absent.
Sample = dict[str, Any]
Tensors = dict[str, torch.Tensor]
Range = tuple[float, float]
# Some references ask the device what it gives for these.
DEVICE = types.SimpleNamespace(sfpu_nan=lambda: math.nan, sfpu_inf=lambda: math.inf)
# How many of a call's keywords go by position instead.
BINDINGS = ("as emitted", "by the signature", "all by position")


@dataclass(frozen=True)
class Field:
    """An operand or an attribute."""

    name: str
    python: str
    # Its position or its keyword in the call.
    slot: int | str
    # "tensor", "float", "int", "bool", "text" or "ints".
    kind: str
    is_optional: bool
    is_axis: bool
    default: Any
    # In the case that the mock chip took.
    value: Any
    # For a string, each value with what the library gets for it.
    cases: dict[str, Any]

    def holds_floats(self) -> bool:
        return self.kind == "tensor" and "float" in self.value["tensor"]["dtype"]


def brief(error: BaseException) -> str:
    return " ".join(re.sub(r"0x\w+", "", str(error)).split())[:120]


class Subject:
    def __init__(self, request: Json, attempt: Callable[[Json], Json]) -> None:
        self.call, self.attempt = request["call"], attempt
        self.fields = [Field(**it) for it in request["fields"]]
        self.path, self.is_in_place = request["path"], request["is_in_place"]
        self.reference: Any = ttnn_api.torch_reference(self.path)
        if self.reference is None:
            raise Untraceable("ttnn has no torch reference for it")
        self.signature = ttnn_api.python_signatures(self.path)[request["overload"]]
        self.binding = BINDINGS[0]
        self.ranges: dict[str, Range] = {}
        self.refusal = "its reference gives nothing"

    def of_kind(self, *kinds: str) -> list[Field]:
        return [it for it in self.fields if it.kind in kinds]

    def on_chip(self, sample: Sample, float_dtype: str | None = None) -> list[Json] | None:
        call = copy.deepcopy(self.call)
        for field in self.fields:
            value = sample[field.name]
            if field.kind == "tensor" and value is not None:
                form = {**field.value["tensor"], "shape": list(value)}
                form["dtype"] = (field.holds_floats() and float_dtype) or form["dtype"]
                value = {"tensor": form}
            elif field.kind == "text":
                value = field.cases.get(value, value)
            elif field.kind == "float" and value is not None:
                value = {"float": str(value)}
            if isinstance(field.slot, int):
                call["arguments"][field.slot] = value
            elif value is None:
                call["keywords"].pop(field.slot, None)
            else:
                call["keywords"][field.slot] = value
        outcome = self.attempt(call)
        if "refused" in outcome:
            self.refusal = f"ttnn refuses: {outcome['refused']['reason']}"
        return outcome.get("accepted")

    def tensors(
        self, sample: Sample, floats: torch.dtype = torch.float32, is_coarse: bool = False
    ) -> Tensors:
        """Coarse values meet the poles that are at round numbers, as those of bf16 do."""
        made, random = {}, torch.Generator().manual_seed(0)
        for field in self.of_kind("tensor"):
            if (shape := sample[field.name]) is None:
                continue
            if field.holds_floats():
                low, high = self.ranges.get(field.name, (-4, 4))
                values = torch.rand(shape, generator=random) * (high - low) + low
                made[field.name] = ((values * 16).round() / 16 if is_coarse else values).to(floats)
            else:
                end = self.integer_end(sample)
                made[field.name] = torch.randint(end, shape, generator=random).int()
        return made

    def integer_end(self, sample: Sample) -> int:
        """Integers may be indices along any axis."""
        sizes = (size for it in self.of_kind("tensor") for size in sample[it.name] or ())
        return min([8, *(size for size in sizes if size > 1)])

    def bound(self, values: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """References do not always name their parameters as the function does."""
        slots = {it.python: it.slot for it in self.fields}
        positional: list[Any] = []
        keywords = {name: value for name, value in values.items() if value is not None}
        for parameter in self.signature.parameters:
            is_positional = {
                "as emitted": isinstance(slots.get(parameter.name), int),
                "by the signature": not parameter.keyword_only,
                "all by position": parameter.name in slots,
            }[self.binding]
            if is_positional and keywords:
                positional.append(keywords.pop(parameter.name, None))
        wanted = inspect.signature(self.reference).parameters
        if "device" in wanted and wanted["device"].default is inspect.Parameter.empty:
            keywords["device"] = DEVICE
        # These have no default in the reference, and `None` in the function.
        unfilled = [*wanted.values()][len(positional) :]
        required = (it.name for it in unfilled if it.default is it.empty and it.name in values)
        return positional, dict.fromkeys(required) | keywords

    def by_reference(self, sample: Sample, tensors: Tensors) -> list[torch.Tensor]:
        def value(field: Field) -> Any:
            own = sample[field.name]
            if field.kind == "text" and own is not None:
                return trials.argument(field.cases.get(own, own), None, trials.tensor)
            return tensors.get(field.name, own)

        positional, keywords = self.bound({it.python: value(it) for it in self.fields})
        with warnings.catch_warnings(action="ignore"):
            given = self.reference(*positional, **keywords)
        results = given if isinstance(given, list | tuple) else [given]
        return [it for it in results if torch.is_tensor(it)]

    def differentiable(self, tensors: Tensors) -> Tensors:
        """The references of gradients expect that of all but the incoming gradient."""
        if self.path.endswith("_bw"):
            for tensor in [*tensors.values()][1:]:
                tensor.requires_grad_(tensor.is_floating_point())
        return tensors

    def results(
        self, sample: Sample, floats: torch.dtype = torch.float32, is_coarse: bool = False
    ) -> list[torch.Tensor]:
        """Empty if the reference refuses."""
        with self.refusals():
            return self.by_reference(
                sample, self.differentiable(self.tensors(sample, floats, is_coarse))
            )
        return []

    @contextlib.contextmanager
    def refusals(self) -> Any:
        try:
            yield
        except Untraceable:
            raise
        except Exception as error:
            self.refusal = f"its reference raises {type(error).__name__}: {brief(error)}"

    def accepts(self, sample: Sample) -> bool:
        """Whether both take the sample, and give results of the same shapes."""
        if (outputs := self.on_chip(sample)) is None or not (results := self.results(sample)):
            return False
        shapes = [it["shape"] for it in outputs]
        if self.is_in_place:
            shapes = [list(sample[self.of_kind("tensor")[0].name])]
        expected = [list(it.shape) for it in results]
        if shapes != expected:
            self.refusal = f"ttnn gives the shapes {shapes}, and its reference gives {expected}"
        return shapes == expected
