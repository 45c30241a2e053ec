"""The primitives that build, view, index and combine tensors."""

import builtins
import functools
import math

import torch

from .compile_time import _highest, _is_float, _lowest, _promote
from .elementwise import _cast, _clamp
from .lists import _axes, _axis
from .values import (
    _common,
    _numeric,
    _Operand,
    _ordered,
    _shift_right_unsigned,
    _Value,
    _value,
    _widened,
    _wrapped,
)


def _splat(x: _Value) -> float | None:
    flat = x.data.flatten()
    if len(flat) == 0 or not (flat == flat[0]).all():
        return None
    return float(flat[0]) if _is_float(x.dtype) else _entries(_Value(flat[:1], x.dtype))[0]


def _entries(x: _Value) -> list[int]:
    entries = _widened(x, torch.int64).flatten().tolist()
    return [entry % (1 << 64) if x.dtype is torch.uint64 else entry for entry in entries]


def _saturate(x: _Value, dtype: torch.dtype) -> _Value:
    if _is_float(x.dtype) or _is_float(dtype):
        return x
    low = builtins.max(_lowest(dtype), _lowest(x.dtype))
    return _cast(_clamp(x, low, builtins.min(_highest(dtype), _highest(x.dtype))), x.dtype)


def _full(shape: list[int], value: float) -> _Value:
    return _expand(value, shape)


def _tensor(numbers: list[float], dtype: torch.dtype) -> _Value:
    if builtins.all(isinstance(number, int) for number in numbers) and not _is_float(dtype):
        whole = torch.tensor([_wrapped(int(number)) for number in numbers], dtype=torch.int64)
        return _cast(_Value(whole, torch.int64), dtype)
    return _cast(_Value(torch.tensor(numbers, dtype=torch.float64), torch.float64), dtype)


def _iota(shape: list[int], axis: int) -> _Value:
    later = len(shape) - 1 - _axis(axis, len(shape), "axis")
    positions = torch.arange(shape[axis]).reshape([shape[axis]] + [1] * later)
    return _Value(positions.expand(shape), torch.int32)


def _random(shape: list[int], seed: int) -> _Value:
    """SplitMix64 of each element's position, as the simulator draws it."""

    def mix(state: torch.Tensor) -> torch.Tensor:
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            state = (state ^ _shift_right_unsigned(state, torch.tensor(shift))) * _wrapped(factor)
        return state

    steps = torch.arange(math.prod(shape)) * _wrapped(0x9E3779B97F4A7C15)
    bits = mix(mix(torch.tensor(_wrapped((1 << 62 | seed) + 1))) + steps) >> 40 & 0xFFFFFF
    return _Value((bits.float() / (1 << 24)).reshape(shape), torch.float32)


def _reshape(operand: _Operand, shape: list[int]) -> _Value:
    x = _value(operand)
    if 0 in shape:
        shape = [builtins.max(size, 0) for size in shape]
    return x if shape == x.shape else _Value(x.data.reshape(shape), x.dtype)


def _permute(x: _Operand, order: list[int]) -> _Value:
    return _Value(_value(x).data.permute(order), _value(x).dtype)


def _expand(x: _Operand, shape: list[int]) -> _Value:
    return _Value(_value(x).data.expand(shape), _value(x).dtype)


def _flip(x: _Operand, axes: list[int]) -> _Value:
    return _Value(_value(x).data.flip(axes), _value(x).dtype)


def _slice(operand: _Operand, axis: int, start: int, end: int, step: int) -> _Value:
    x = _value(operand)
    length = x.shape[axis]
    bounds = [bound + length if bound < 0 else bound for bound in (start, end)]
    if step < 0:
        x, bounds = _flip(x, [axis]), [length - 1 - bound for bound in bounds]
    start, end = (builtins.min(builtins.max(bound, 0), length) for bound in bounds)
    kept = x.data.movedim(axis, 0)[start : end : builtins.abs(step)]
    return _Value(kept.movedim(0, axis), x.dtype)


def _windows(x: _Operand, axis: int, size: int, stride: int, dilation: int) -> _Value:
    spans = _value(x).data.unfold(axis, (size - 1) * dilation + 1, stride)
    return _Value(spans[..., ::dilation], _value(x).dtype)


def _pad(operand: _Operand, axis: int, low: int, high: int, value: float) -> _Value:
    """A negative amount cuts elements off."""
    x = _value(operand)
    end = builtins.max(x.shape[axis] + builtins.min(high, 0), 0)
    x = _slice(x, axis, builtins.max(-low, 0), end, 1)

    def border(size: int) -> torch.Tensor:
        shape = x.shape
        shape[axis] = builtins.max(size, 0)
        return _widened(_value(value), x.dtype).expand(shape)

    return _Value(torch.cat([border(low), _widened(x, x.dtype), border(high)], axis), x.dtype)


def _concat(parts: list[_Value], axis: int) -> _Value:
    dtype = functools.reduce(_promote, (part.dtype for part in parts))
    return _Value(torch.cat([_widened(part, dtype) for part in parts], axis), dtype)


def _require(x: _Operand, condition: _Operand, message: str) -> _Value:
    holds = _value(condition).data
    # A verifier works on meta tensors, which have no values.
    if not holds.is_meta and not holds.all():
        raise ValueError(message)
    return _value(x)


def _take(x: _Operand, index: _Operand, axis: int) -> _Value:
    return _Value(_value(x).data.gather(axis, _value(index).data.long()), _value(x).dtype)


def _put(x: _Operand, index: _Operand, source: _Operand, axis: int, combine: str) -> _Value:
    dtype, places = _common(_value(x), _value(source)), _value(index).data.long()
    old, new = _widened(_value(x), dtype), _widened(_value(source), dtype).expand(places.shape)
    if combine == "replace":
        return _Value(old.scatter(axis, places, new), dtype)
    if combine in ("sum", "prod"):
        return _Value(old.scatter_reduce(axis, places, new, combine), dtype)
    data = _ordered(old, dtype).scatter_reduce(axis, places, _ordered(new, dtype), f"a{combine}")
    return _Value(_ordered(data, dtype), dtype)


def _argsort(operand: _Operand, axis: int, descending: bool) -> _Value:
    x = _value(operand)
    keys = _ordered(_widened(x, x.dtype), x.dtype)
    return _Value(keys.argsort(dim=axis, descending=descending, stable=True), torch.int32)


def _reduce(operand: _Operand, axes: list[int], combine: str) -> _Value:
    x = _value(operand)
    data, axes = _widened(x, x.dtype), _axes(axes, x.rank, "axis")
    if combine in ("sum", "prod"):
        for axis in axes:
            data = getattr(data, combine)(axis, keepdim=True)
        return _Value(data, _numeric(x.dtype))
    if 0 in x.shape:
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        return _cast(_full(shape, (_lowest if combine == "max" else _highest)(x.dtype)), x.dtype)
    if axes:
        extreme = getattr(_ordered(data, x.dtype), f"a{combine}")(axes, keepdim=True)
        data = _ordered(extreme, x.dtype)
    return _Value(data, x.dtype)


def _scan(operand: _Operand, axis: int, combine: str) -> _Value:
    x = _value(operand)
    data, kernel = _widened(x, x.dtype), getattr(torch, f"cum{combine}")
    if combine in ("sum", "prod"):
        return _Value(kernel(data, axis), _numeric(x.dtype))
    return _Value(_ordered(kernel(_ordered(data, x.dtype), axis).values, x.dtype), x.dtype)


def _contract(
    a: _Value,
    b: _Value,
    batch_a: list[int],
    contracted_a: list[int],
    batch_b: list[int],
    contracted_b: list[int],
) -> _Value:
    dtype = _numeric(_promote(a.dtype, b.dtype))

    def matrices(x: _Value, batch: list[int], inner: list[int]) -> tuple[torch.Tensor, list[int]]:
        used = _axes(batch + inner, x.rank, "axis")
        free = [axis for axis in range(x.rank) if axis not in used]
        sizes = [[x.shape[axis] for axis in group] for group in (batch, free, inner)]
        ordered = _widened(x, dtype).permute(batch + free + inner)
        return ordered.reshape([math.prod(group) for group in sizes]), sizes[1]

    left, rows = matrices(a, batch_a, contracted_a)
    right, columns = matrices(b, batch_b, contracted_b)
    shape = [a.shape[axis] for axis in batch_a] + rows + columns
    return _Value(torch.bmm(left, right.mT).reshape(shape), dtype)
