"""The compile-time half of the formula language: floats, dtypes and quantizations."""

import dataclasses
import math
import typing

import torch


@dataclasses.dataclass(frozen=True)
class Quantization:
    """One scale and zero point, or one of each along `axis`."""

    scales: list[float]
    zero_points: list[int]
    axis: int | None
    storage_range: list[int]


def _ieee(function: typing.Callable[..., torch.Tensor], *numbers: float) -> float:
    """Gives an infinity or NaN where Python's own arithmetic would raise."""
    return float(function(*(torch.tensor(number, dtype=torch.float64) for number in numbers)))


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
