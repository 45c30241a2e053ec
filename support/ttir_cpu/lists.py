"""The compile-time half of the formula language: integers, optionals and lists."""

import builtins
import math
import typing

_T = typing.TypeVar("_T")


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


def _to_int(number: float) -> int:
    return 0 if math.isnan(number) else int(builtins.max(-(2**127), builtins.min(number, 2**127)))


def _axis(value: int, rank: int, name: str) -> int:
    if not -rank <= value < rank:
        _fail(f"{name} = {value} is out of range for rank {rank}")
    return value % rank


def _axes(values: list[int], rank: int, name: str) -> list[int]:
    axes = [_axis(value, rank, name) for value in values]
    return axes if _is_unique(axes) else _fail(f"{name} = {values} names an axis twice")


def _listed(value: int | list[int]) -> list[int]:
    return [value] if isinstance(value, int) else list(value)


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
