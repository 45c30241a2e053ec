"""Tensors inside a formula, their conversions, and the elementwise arithmetic on them."""

import dataclasses
import typing

import torch

from .compile_time import (
    Quantization,
    _highest,
    _is_bool,
    _is_float,
    _is_int,
    _lowest,
    _promote,
)

_SIGN_BIT = -(1 << 63)
_Kernel = typing.Callable[..., torch.Tensor]


def _operator(name: str, reflected: bool = False) -> typing.Callable[..., "_Value"]:
    return lambda a, b: _arithmetic(name, b, a) if reflected else _arithmetic(name, a, b)


@dataclasses.dataclass(frozen=True, eq=False)
class _Value:
    """`data` may be wider than `dtype`: only a cast rounds or wraps. uint64 is held as int64."""

    data: torch.Tensor
    dtype: torch.dtype
    # Of a number that acts as a tensor.
    number: float | None = None
    quantization: Quantization | None = None
    encoding: str = ""

    @property
    def shape(self) -> list[int]:
        return list(self.data.shape)

    @property
    def rank(self) -> int:
        return len(self.data.shape)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __mod__, __rmod__ = _operator("rem"), _operator("rem", True)
    __and__, __rand__ = _operator("and"), _operator("and", True)
    __or__, __ror__ = _operator("or"), _operator("or", True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", True)
    __rshift__, __rrshift__ = _operator("shr"), _operator("shr", True)

    def __neg__(self) -> "_Value":
        return _Value(-_widened(self, self.dtype), _numeric(self.dtype))

    def __invert__(self) -> "_Value":
        inverted = self.data == 0 if _is_bool(self.dtype) else ~_widened(self, self.dtype)
        return _Value(inverted, self.dtype)


_Operand = _Value | float


def _wrapped(number: int) -> int:
    return (number - _SIGN_BIT) % (1 << 64) + _SIGN_BIT


def _value(x: _Operand) -> _Value:
    if isinstance(x, _Value):
        return x
    if isinstance(x, float):
        return _Value(torch.tensor(x, dtype=torch.float64), torch.float32, x)
    dtype = torch.int32 if -(1 << 31) <= x < 1 << 31 else torch.int64
    return _Value(torch.tensor(_wrapped(x)), dtype, x)


def _from_torch(tensor: torch.Tensor) -> _Value:
    # torch has few kernels for these.
    is_rare = tensor.dtype in (torch.uint16, torch.uint32, torch.uint64)
    return _Value(tensor.to(torch.int64) if is_rare else tensor.detach(), tensor.dtype)


def _to_torch(x: _Value, dtype: torch.dtype) -> torch.Tensor:
    """Rounds or wraps. A float goes to an integer towards zero, and NaN to 0."""
    if _is_bool(dtype):
        return x.data != 0
    if _is_float(dtype):
        return _widened(x, dtype).to(dtype)
    if not _is_float(x.dtype):
        return x.data.to(dtype)
    whole = x.data.double().trunc()
    low = whole.fmod(2.0**64).nan_to_num(0.0)
    low = low - 2.0**64 * (low >= 2.0**63) + 2.0**64 * (low < -(2.0**63))
    return torch.where(whole >= 2.0**127, -1, low.long()).to(dtype)


def _widened(x: _Value, dtype: torch.dtype) -> torch.Tensor:
    """`x` in the type that `dtype` is computed in: float32, float64 or int64."""
    if not _is_float(dtype):
        return _to_torch(x, torch.int64) if _is_float(x.dtype) else x.data.long()
    wide = torch.float64 if dtype is torch.float64 else torch.float32
    if x.number is not None:
        return torch.tensor(float(x.number), dtype=torch.float64).to(wide)
    return (x.data.to(torch.uint64) if x.dtype is torch.uint64 else x.data).to(wide)


def _ordered(data: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Puts the bits of a uint64 in int64's order. It is its own inverse."""
    return data ^ _SIGN_BIT if dtype is torch.uint64 else data


def _numeric(dtype: torch.dtype) -> torch.dtype:
    return torch.int32 if _is_bool(dtype) else dtype


def _floating(dtype: torch.dtype) -> torch.dtype:
    return dtype if _is_float(dtype) else torch.float32


def _common(a: _Value, b: _Value) -> torch.dtype:
    """A number takes the dtype of the tensor beside it, if that holds it."""
    for x, number in ((a, b.number), (b, a.number)):
        if x.number is None and number is not None:
            fits = isinstance(number, int) and _lowest(x.dtype) <= number <= _highest(x.dtype)
            if _is_float(x.dtype) or (_is_int(x.dtype) and fits):
                return x.dtype
    return _promote(a.dtype, b.dtype)


def _shift_left(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return torch.where((b < 0) | (b > 63), 0, a << b.clamp(0, 63))


def _shift_right(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a >> torch.where((b < 0) | (b > 63), 63, b)


def _shift_right_unsigned(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    halved = (a >> 1) & ~_SIGN_BIT
    return torch.where(b == 0, a, _shift_right(halved, b - 1))


def _quotient(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Both sides of a select are computed, so a zero divisor cannot be an error."""
    # The processor traps on the least integer over -1.
    is_special = (b == 0) | (b == -1)
    quotient = torch.div(a, torch.where(is_special, 1, b), rounding_mode="trunc")
    return torch.where(is_special, a * b, quotient)


def _quotient_unsigned(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    estimate = torch.where(b < 0, 0, _quotient((a >> 1) & ~_SIGN_BIT, b) << 1)
    is_short = ((a - estimate * b) ^ _SIGN_BIT) >= (b ^ _SIGN_BIT)
    return estimate + (is_short & (b != 0))


_KERNELS: dict[str, _Kernel] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "rem": torch.fmod,
    "pow": torch.pow,
}
_INTEGER_KERNELS: dict[str, _Kernel] = _KERNELS | {
    "div": _quotient,
    "rem": lambda a, b: a - _quotient(a, b) * b,
    "and": torch.bitwise_and,
    "or": torch.bitwise_or,
    "xor": torch.bitwise_xor,
    "shl": _shift_left,
    "shr": _shift_right,
}
_UINT64_KERNELS: dict[str, _Kernel] = _INTEGER_KERNELS | {
    "div": _quotient_unsigned,
    "rem": lambda a, b: a - _quotient_unsigned(a, b) * b,
    "shr": _shift_right_unsigned,
}


def _arithmetic(name: str, left: _Operand, right: _Operand) -> _Value:
    a, b = _value(left), _value(right)
    dtype = _common(a, b)
    integer_kernels = _UINT64_KERNELS if dtype is torch.uint64 else _INTEGER_KERNELS
    kernel = (_KERNELS if _is_float(dtype) else integer_kernels)[name]
    data = kernel(_widened(a, dtype), _widened(b, dtype))
    return _Value(data, dtype if name in ("and", "or", "xor") else _numeric(dtype))
