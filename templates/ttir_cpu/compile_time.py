"""The compile-time half of the formula language: numbers, lists, dtypes and quantizations."""

import builtins
import dataclasses
import math
import typing

import torch

_T = typing.TypeVar("_T")


@dataclasses.dataclass(frozen=True)
class Quantization:
    """One scale and zero point, or one of each along `axis`."""

    scales: list[float]
    zero_points: list[int]
    axis: int | None
    storage_range: list[int]


def _fail(*parts: object) -> typing.NoReturn:
    raise ValueError("".join(str(part) for part in parts))


def _unwrap(value: _T | None) -> _T:
    return _fail("needs a value that is absent") if value is None else value


def _unwrap_or(value: _T | None, otherwise: _T) -> _T:
    return otherwise if value is None else value


def _div(a: int, b: int) -> int:
    """Rounds towards zero."""
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _rem(a: int, b: int) -> int:
    return a - _div(a, b) * b


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def _ieee(function: typing.Callable[..., torch.Tensor], *numbers: float) -> float:
    """Gives an infinity or NaN where Python's own arithmetic would raise."""
    return float(function(*(torch.tensor(number, dtype=torch.float64) for number in numbers)))


def _to_int(number: float) -> int:
    return 0 if math.isnan(number) else int(builtins.max(-(2**127), builtins.min(number, 2**127)))


def _axis(value: int, rank: int, name: str) -> int:
    if not -rank <= value < rank:
        _fail(f"{name} = {value} is out of range for rank {rank}")
    return value % rank


def _axes(values: list[int], rank: int, name: str) -> list[int]:
    axes = [_axis(value, rank, name) for value in values]
    return axes if _is_unique(axes) else _fail(f"{name} = {values} names an axis twice")


def _spread(value: int | list[int], lengths: list[int], name: str) -> list[int]:
    if isinstance(value, int):
        return [value] * lengths[-1]
    if len(value) not in lengths:
        _fail(f"{name} cannot have {len(value)} entries")
    return (value * lengths[-1])[: lengths[-1]]


def _flatten(lists: list[list[_T]]) -> list[_T]:
    return [item for items in lists for item in items]


def _without(items: list[int], index: int) -> list[int]:
    return _without_all(items, [index])


def _without_all(items: list[int], indices: list[int]) -> list[int]:
    dropped = [_axis(index, len(items), "an index") for index in indices]
    return [item for index, item in enumerate(items) if index not in dropped]


def _with(items: list[int], index: int, value: int) -> list[int]:
    changed = list(items)
    changed[index] = value
    return changed


def _insert(items: list[int], index: int, value: int) -> list[int]:
    index = _axis(index, len(items) + 1, "an index")
    return [*items[:index], value, *items[index:]]


def _starts_with(items: list[int], start: list[int]) -> bool:
    return items[: len(start)] == start


def _ends_with(items: list[int], end: list[int]) -> bool:
    return _starts_with(items[::-1], end[::-1])


def _is_unique(items: list[int]) -> bool:
    return len({*items}) == len(items)


def _can_broadcast(a: list[int], b: list[int]) -> bool:
    return builtins.all(x == y or 1 in (x, y) for x, y in zip(a[::-1], b[::-1], strict=False))


def _broadcast(a: list[int], b: list[int]) -> list[int]:
    if not _can_broadcast(a, b):
        _fail(f"shapes {a} and {b} do not broadcast together")
    a, b = [1] * (len(b) - len(a)) + a, [1] * (len(a) - len(b)) + b
    return [y if x == 1 else x for x, y in zip(a, b, strict=True)]


def _split(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator)]


def _is_float(dtype: torch.dtype) -> bool:
    return bool(dtype.is_floating_point)


def _is_bool(dtype: torch.dtype) -> bool:
    return dtype is torch.bool


def _is_int(dtype: torch.dtype) -> bool:
    return not _is_float(dtype) and not _is_bool(dtype)


def _is_unsigned(dtype: torch.dtype) -> bool:
    return not dtype.is_signed


def _bits(dtype: torch.dtype) -> int:
    return 1 if _is_bool(dtype) else int(dtype.itemsize) * 8


def _signed(dtype: torch.dtype) -> torch.dtype:
    return dtype if _is_bool(dtype) else getattr(torch, f"int{_bits(dtype)}")


def _unsigned(dtype: torch.dtype) -> torch.dtype:
    return dtype if _is_bool(dtype) else getattr(torch, f"uint{_bits(dtype)}")


def _lowest(dtype: torch.dtype) -> float:
    if _is_float(dtype):
        return -math.inf
    return 0 if _is_unsigned(dtype) else -(1 << _bits(dtype) - 1)


def _highest(dtype: torch.dtype) -> float:
    return math.inf if _is_float(dtype) else _lowest(dtype) + (1 << _bits(dtype)) - 1


def _promote(a: torch.dtype, b: torch.dtype) -> torch.dtype:
    """The dtype that holds values of both. An integer beside a float becomes that float."""
    wider, other = (a, b) if (_is_float(a), _bits(a)) >= (_is_float(b), _bits(b)) else (b, a)
    if {a, b} == {torch.bfloat16, torch.float16}:
        return torch.float32
    if not _is_unsigned(wider) or _is_unsigned(other):
        return wider
    return {torch.uint8: torch.int16, torch.uint16: torch.int32}.get(wider, torch.int64)
