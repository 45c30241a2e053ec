"""The elementwise functions of the formula language."""

import math
import typing

import torch

from .compile_time import _bits, _is_float
from .lists import _fail
from .values import (
    _arithmetic,
    _common,
    _floating,
    _from_torch,
    _Kernel,
    _numeric,
    _Operand,
    _ordered,
    _to_torch,
    _Value,
    _value,
    _widened,
)

_Unary = typing.Callable[[_Operand], _Value]
_Binary = typing.Callable[[_Operand, _Operand], _Value]


def _on_floats(kernel: _Kernel) -> _Unary:
    def apply(operand: _Operand) -> _Value:
        x = _value(operand)
        return _Value(kernel(_widened(x, _floating(x.dtype))), _floating(x.dtype))

    return apply


def _rounding(kernel: _Kernel) -> _Unary:
    return lambda x: _on_floats(kernel)(x) if _is_float(_value(x).dtype) else _value(x)


def _comparison(kernel: _Kernel) -> _Binary:
    def apply(a: _Operand, b: _Operand) -> _Value:
        dtype = _common(_value(a), _value(b))
        sides = (_ordered(_widened(_value(x), dtype), dtype) for x in (a, b))
        return _Value(kernel(*sides), torch.bool)

    return apply


def _extreme(kernel: _Kernel) -> _Binary:
    def apply(a: _Operand, b: _Operand) -> _Value:
        dtype = _common(_value(a), _value(b))
        return _Value(_ordered(_comparison(kernel)(a, b).data, dtype), dtype)

    return apply


def _logical(kernel: _Kernel) -> _Binary:
    return lambda a, b: _Value(kernel(_value(a).data != 0, _value(b).data != 0), torch.bool)


_exp, _expm1, _exp2 = _on_floats(torch.exp), _on_floats(torch.expm1), _on_floats(torch.exp2)
_log, _log1p = _on_floats(torch.log), _on_floats(torch.log1p)
_log2, _log10 = _on_floats(torch.log2), _on_floats(torch.log10)
_sqrt, _rsqrt = _on_floats(torch.sqrt), _on_floats(torch.rsqrt)
_cbrt = _on_floats(lambda x: x.double().abs().pow(1 / 3).to(x.dtype).copysign(x))
_sin, _cos, _tan = _on_floats(torch.sin), _on_floats(torch.cos), _on_floats(torch.tan)
_asin, _acos, _atan = _on_floats(torch.asin), _on_floats(torch.acos), _on_floats(torch.atan)
_sinh, _cosh, _tanh = _on_floats(torch.sinh), _on_floats(torch.cosh), _on_floats(torch.tanh)
_asinh, _acosh, _atanh = _on_floats(torch.asinh), _on_floats(torch.acosh), _on_floats(torch.atanh)
_erf, _erfc, _sigmoid = _on_floats(torch.erf), _on_floats(torch.erfc), _on_floats(torch.sigmoid)
_floor, _ceil = _rounding(torch.floor), _rounding(torch.ceil)
_trunc, _round = _rounding(torch.trunc), _rounding(torch.round)
_eq, _ne = _comparison(torch.eq), _comparison(torch.ne)
_lt, _le = _comparison(torch.lt), _comparison(torch.le)
_gt, _ge = _comparison(torch.gt), _comparison(torch.ge)
_min, _max = _extreme(torch.minimum), _extreme(torch.maximum)
_and, _or = _logical(torch.logical_and), _logical(torch.logical_or)
_xor = _logical(torch.logical_xor)


def _not(x: _Operand) -> _Value:
    return _eq(x, 0)


def _abs(operand: _Operand) -> _Value:
    x = _value(operand)
    data = _widened(x, x.dtype)
    return _Value(data if x.dtype is torch.uint64 else data.abs(), _numeric(x.dtype))


def _sign(operand: _Operand) -> _Value:
    x = _value(operand)
    data = _widened(x, x.dtype)
    signs = torch.where(data.isnan(), data, data.sign())
    return _Value(signs.abs() if x.dtype is torch.uint64 else signs, _numeric(x.dtype))


def _pow(a: _Operand, b: _Operand) -> _Value:
    return _arithmetic("pow", a, b)


def _atan2(a: _Operand, b: _Operand) -> _Value:
    dtype = _floating(_common(_value(a), _value(b)))
    return _Value(torch.atan2(_widened(_value(a), dtype), _widened(_value(b), dtype)), dtype)


def _is_nan(x: _Operand) -> _Value:
    return _ne(x, x)


def _is_inf(x: _Operand) -> _Value:
    return _eq(_abs(x), math.inf)


def _is_finite(x: _Operand) -> _Value:
    return _lt(_abs(x), math.inf)


def _clamp(x: _Operand, low: _Operand, high: _Operand) -> _Value:
    return _min(_max(x, low), high)


def _select(condition: _Operand, a: _Operand, b: _Operand) -> _Value:
    dtype = _common(_value(a), _value(b))
    sides = (_widened(_value(x), dtype) for x in (a, b))
    return _Value(torch.where(_value(condition).data != 0, *sides), dtype)


def _cast(x: _Operand, dtype: torch.dtype) -> _Value:
    return _from_torch(_to_torch(_value(x), dtype))


def _bitcast(operand: _Operand, dtype: torch.dtype) -> _Value:
    x = _value(operand)
    if _bits(x.dtype) != _bits(dtype):
        _fail(f"cannot bitcast {x.dtype} to {dtype}: their widths differ")
    stored = x.data if x.data.dtype is x.dtype else _to_torch(x, x.dtype)
    return _from_torch(stored.view(dtype))
