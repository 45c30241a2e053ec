"""Lets the rules of tensor ops see MLIR's types, as torch tensors that have no data."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from mlir import ir

from . import ttir_cpu  # type: ignore[attr-defined]
from .fields import fail
from .kinds import Kind, parameters

_FLOATS = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"

# Compile-time arithmetic needs its values.
ttir_cpu._ieee = functools.partial(
    lambda compute, *arguments: _on("cpu", compute, *arguments), ttir_cpu._ieee
)


def _on(device: str, function: Callable[..., Any], *arguments: Any) -> Any:
    with torch.device(device):
        return function(*arguments)


def on_types(verify: Callable[[Any], None]) -> Callable[[Any], None]:
    @functools.wraps(verify)
    def run(op: Any) -> None:
        try:
            _on("meta", verify, op)
        except RuntimeError as error:
            fail(str(error))

    return run


class Either(Kind):
    def __init__(self, first: Kind, second: Kind) -> None:
        self.first, self.second = first, second

    def __str__(self) -> str:
        return f"{self.first} or {self.second}"

    def allows(self, attribute: ir.Attribute) -> bool:
        return self.first.allows(attribute) or self.second.allows(attribute)

    def decode(self, attribute: ir.Attribute) -> Any:
        return (self.first if self.first.allows(attribute) else self.second).decode(attribute)

    def encode(self, value: Any) -> Any:
        wanted = float if self.first.hint is ir.FloatAttr else int
        return (self.first if isinstance(value, wanted) else self.second).encode(value)


class Elements(Kind):
    def __init__(self) -> None:
        super().__init__(ir.DenseElementsAttr | ir.DenseResourceElementsAttr)


class Keyword(Kind):
    """An enum of a dialect that is not loaded, like `#ttcore.reduce_type<sum>`."""

    def __init__(self, mnemonic: str, cases: Sequence[str]) -> None:
        self.cases = {f"#{mnemonic}<{case}>": case for case in cases}

    def __str__(self) -> str:
        return f"one of {', '.join(self.cases)}"

    def allows(self, attribute: ir.Attribute) -> bool:
        return str(attribute) in self.cases

    def decode(self, attribute: ir.Attribute) -> str:
        return self.cases[str(attribute)]

    def encode(self, value: str) -> ir.Attribute:
        return ir.Attribute.parse({case: text for text, case in self.cases.items()}[value])


def _dtype(name: str) -> Any:
    if name in _FLOATS:
        return getattr(torch, _FLOATS[name])
    if name.startswith("complex<"):
        return torch.complex128 if "f64" in name else torch.complex64
    found = re.fullmatch(r"(u?)s?i(1|8|16|32|64)", name) or fail(f"has elements of type {name}")
    return torch.bool if found[2] == "1" else getattr(torch, f"{found[1]}int{found[2]}")


def _quantized(text: str) -> tuple[Any, Any]:
    """The dtype that stores a `!quant.uniform`, and its parameters."""
    pattern = r"!quant\.uniform<([iu])(\d+)(?:<(-?\d+):(-?\d+)>)?:\w+(?::(\d+))?, (.*)>"
    found = re.fullmatch(pattern, text) or fail(f"has elements of type {text}")
    dtype = _dtype(f"{'ui' if found[1] == 'u' else 'i'}{found[2]}")
    pairs = re.findall(rf"({_NUMBER})(?::(-?\d+))?", found[6])
    limits = (found[3], found[4]) if found[3] else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    return dtype, ttir_cpu.Quantization(
        scales=[float(scale) for scale, _ in pairs],
        zero_points=[int(zero or 0) for _, zero in pairs],
        axis=found[5] and int(found[5]),
        storage_range=[int(limit) for limit in limits],
    )


def _of_type(ty: ir.RankedTensorType) -> Any:
    if not ty.has_static_shape:
        fail(f"needs a static shape, not {ty}")
    element = str(ty.element_type)
    is_quantized = element.startswith("!quant.")
    dtype, quantization = _quantized(element) if is_quantized else (_dtype(element), None)
    data = ttir_cpu._from_torch(torch.empty(ty.shape, dtype=dtype)).data
    return ttir_cpu._Value(data, dtype, quantization=quantization, encoding=str(ty.encoding or ""))


def _tensor(value: Any) -> Any:
    if isinstance(value, list):
        return [_tensor(item) for item in value]
    return None if value is None else _of_type(value.type)


def _elements(attribute: Any) -> Any:
    """Integers keep their values, which rules may read."""
    if attribute is None:
        return None
    elements = _of_type(attribute.type)
    if not isinstance(attribute, ir.DenseIntElementsAttr):
        return elements
    entries = [attribute[0]] if attribute.is_splat and len(attribute) else attribute
    data = torch.tensor([ttir_cpu._wrapped(int(it)) for it in entries], device="cpu")
    data = data.expand(len(attribute)).view(elements.data.shape)
    return ttir_cpu._Value(data.to(elements.data.dtype), elements.dtype)


def _entries_of(record: Any) -> list[int] | None:
    return None if record is None else [entry.value for entry in parameters(record)]


def _compare_shapes(outputs: Any, *declared: Any) -> None:
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    values = [value for value in declared if value is not None]
    if len(values) != (count := getattr(outputs, "present", len(outputs))):
        fail(f"has {len(values)} results, but its operands and attributes give {count}")
    for value, output in zip(values, outputs, strict=False):
        if value.type.shape != output.shape:
            fail(
                f"has shape {value.type.shape}, but the operands and attributes give {output.shape}"
            )
