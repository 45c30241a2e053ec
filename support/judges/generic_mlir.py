"""Reads the functions of a module in generic syntax, as `opc opt` prints it: an op a line."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

DTYPES = {
    "f32": torch.float32,
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "f64": torch.float64,
    "i1": torch.bool,
    "ui1": torch.bool,
    **{f"{s}i{n}": getattr(torch, f"int{n}") for s in ("", "s") for n in (8, 16, 32, 64)},
    **{f"{u}{n}": getattr(torch, f"uint{n}") for u in ("u", "ui") for n in (8, 16, 32, 64)},
}

STRING = r'"(?:[^"\\]|\\.)*"'
BRACKET = re.compile(rf"{STRING}|->|>=|[<>()\[\]{{}},]")
QUANTIZED = re.compile(
    r"!quant\.uniform<(\w+)(?:<(-?\d+):(-?\d+)>)?:\w+(?::(\d+))?, \{?([^}]*)\}?>"
)
OPERATION = re.compile(rf"\s*(?:(%\w+(?:, %\w+)*) = )?({STRING})\(([^)]*)\) (.*)")


@dataclass(frozen=True)
class Quantization:
    scales: list[float]
    zero_points: list[int]
    axis: int | None
    storage_range: tuple[int, int]


@dataclass(frozen=True)
class TensorType:
    shape: torch.Size
    dtype: torch.dtype
    quantization: Quantization | None


class Opaque(str):
    """An attribute of some dialect, as its text."""


@dataclass
class Operation:
    name: str
    results: list[str]
    operands: list[str]
    attributes: dict[str, str]
    result_types: list[str]


@dataclass
class Function:
    attributes: dict[str, str]
    arguments: dict[str, str] = field(default_factory=dict)
    operations: list[Operation] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(attribute(self.attributes["sym_name"]))

    @property
    def result_types(self) -> list[str]:
        return returned_types(self.attributes["function_type"])

    @property
    def is_public(self) -> bool:
        return self.attributes.get("sym_visibility", '"public"') == '"public"'


def split(text: str) -> list[str]:
    """The parts between the commas that no bracket encloses."""
    parts, start, depth = [], 0, 0
    for token in BRACKET.finditer(text):
        depth += (token[0] in "<([{") - (token[0] in ">)]}")
        if token[0] == "," and depth == 0:
            parts.append(text[start : token.start()].strip())
            start = token.end()
    return [*parts, text[start:].strip()] if text.strip() else []


def bracketed(text: str) -> tuple[str, str]:
    """What the bracket at the start of `text` holds, and what follows it."""
    depth = 0
    for token in BRACKET.finditer(text):
        depth += (token[0] in "<([{") - (token[0] in ">)]}")
        if depth == 0:
            return text[1 : token.start()], text[token.end() :].strip()
    raise ValueError(f"unbalanced brackets in {text[:80]}")


def leading_attributes(text: str) -> tuple[dict[str, str], str]:
    """The entries of any `<{..}>` and `{..}` at the start of `text`, and what follows them."""
    entries: dict[str, str] = {}
    while text.startswith(("<{", "{")):
        inside, text = bracketed(text.removeprefix("<"))
        text = text.removeprefix(">").strip()
        pairs = (entry.partition(" = ") for entry in split(inside))
        entries = {name: value or "unit" for name, _, value in pairs} | entries
    return entries, text


def functions(text: str) -> list[Function]:
    """Every function that has a body."""
    found: list[Function] = []
    current = None
    for line in map(str.strip, text.splitlines()):
        if line.startswith('"func.func"() '):
            devices: list[str] = []
            current = Function(leading_attributes(line.removeprefix('"func.func"() '))[0])
        elif current and line.startswith("^bb0("):
            pairs = (argument.split(": ", 1) for argument in split(bracketed(line[4:])[0]))
            current.arguments = {name: ty for name, ty in pairs}
        elif current and line.startswith("})"):
            current.attributes |= leading_attributes(line[2:].strip())[0]
            found += [current] if current.operations else []
            current = None
        elif current and not line.startswith("^bb0"):
            op = operation(line)
            # The device is no tensor, and has no part in any value.
            op.operands = [name for name in op.operands if name not in devices]
            if op.result_types == ["!ttnn.device"]:
                devices += op.results
            else:
                current.operations.append(op)
    return found


def operation(line: str) -> Operation:
    parts = OPERATION.fullmatch(line)
    if not parts or line.endswith("({"):
        raise ValueError(f"not a generic op without regions: {line[:120]}")
    attributes, signature = leading_attributes(parts[4])
    types = returned_types(signature.removeprefix(": "))
    names = split(parts[1] or "")
    return Operation(parts[2].strip('"'), names, split(parts[3]), attributes, types)


def returned_types(function_type: str) -> list[str]:
    returned = bracketed(function_type)[1].removeprefix("-> ")
    return split(bracketed(returned)[0]) if returned.startswith("(") else [returned]


def tensor_type(text: str) -> TensorType:
    parts = re.fullmatch(r"tensor<((?:\d+x)*)(.*)>", text)
    if not parts:
        raise ValueError(f"{text} is not a tensor type of static shape")
    shape = torch.Size(int(size) for size in parts[1].split("x")[:-1])
    element = split(parts[2])[0]
    quantized = QUANTIZED.fullmatch(element)
    dtype = DTYPES.get(quantized[1] if quantized else element)
    if dtype is None:
        raise ValueError(f"torch has no dtype for {element}")
    return TensorType(shape, dtype, quantization(quantized, dtype) if quantized else None)


def quantization(parts: re.Match[str], storage: torch.dtype) -> Quantization:
    pairs = [pair.partition(":") for pair in parts[5].split(",")]
    limits = torch.iinfo(storage)
    return Quantization(
        scales=[float(scale) for scale, _, _ in pairs],
        zero_points=[int(zero or 0) for _, _, zero in pairs],
        axis=int(parts[4]) if parts[4] else None,
        storage_range=(int(parts[2]), int(parts[3])) if parts[2] else (limits.min, limits.max),
    )


def number(text: str, dtype: torch.dtype) -> bool | int | float:
    if text in ("true", "false"):
        return text == "true"
    if not dtype.is_floating_point:
        return int(text)
    if text.startswith("0x"):
        bits = bytearray(int(text, 16).to_bytes(dtype.itemsize, "little"))
        return float(torch.frombuffer(bits, dtype=dtype))
    return float(torch.tensor(float(text), dtype=dtype))


def dense(literal: str, type_text: str) -> torch.Tensor:
    ty = tensor_type(type_text)
    if literal.startswith('"0x'):
        values = torch.frombuffer(bytearray.fromhex(literal[3:-1]), dtype=ty.dtype)
    else:
        numbers = [number(item, ty.dtype) for item in re.findall(r"[^\[\], ]+", literal)]
        values = torch.tensor(numbers, dtype=ty.dtype)
    return values.reshape([]).expand(ty.shape) if len(values) == 1 else values.reshape(ty.shape)


def string(quoted: str) -> str:
    def unescape(escape: re.Match[bytes]) -> bytes:
        return b"\\" if escape[1] == b"\\" else bytes.fromhex(escape[1].decode())

    return re.sub(rb"\\(\\|..)", unescape, quoted[1:-1].encode()).decode()


FORMS: list[tuple[str, Callable[..., Any]]] = [
    (r"(true|false)", json.loads),
    (r"unit", lambda: True),
    (rf"@?({STRING})", string),
    (r"@(.*)", str),
    (r"(-?\d[\w.+-]*)(?: : (\w+))?", lambda text, ty: number(text, DTYPES.get(ty, torch.int64))),
    (r"\[(.*)\]", lambda items: [attribute(item) for item in split(items)]),
    (r"array<(\w+):?(.*)>", lambda ty, items: [number(item, DTYPES[ty]) for item in split(items)]),
    (r"dense<(.*)> : (tensor<.*)", dense),
]


def attribute(text: str) -> Any:
    """A builtin attribute as a Python value."""
    for pattern, convert in FORMS:
        if parts := re.fullmatch(pattern, text):
            return convert(*parts.groups())
    return Opaque(text)
