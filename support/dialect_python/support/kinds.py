"""Constraints on types, and the kinds of attribute with their Python values."""

import functools
import inspect
import operator
import types
import typing
from collections.abc import Sequence
from typing import Any

from mlir import ir

from .text import parse_attribute

_T = typing.TypeVar("_T")
_Container = typing.TypeVar("_Container")


class TensorOf(typing.Generic[_T]):
    """A ranked tensor with such elements."""


class Holding(typing.Generic[_Container, _T]):
    """A type of that class with such elements."""


class Signless:
    """An integer type that is neither signed nor unsigned."""


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, ir.TypeAttr) else value


def parameters(symbol: Any) -> list[ir.Attribute]:
    return [parameter.maybe_downcast() for parameter in symbol.params]


def _is_exactly(text: str, value: Any) -> bool:
    wanted = _unwrapped(parse_attribute(text))
    if type(wanted) is not type(value):
        return False
    # As a parameter, a number has no type of its own.
    is_number = isinstance(value, ir.IntegerAttr | ir.FloatAttr)
    return bool(wanted.value == value.value if is_number else wanted == value)


def allows(hint: Any, value: Any) -> bool:
    """Whether a type or an attribute meets a constraint. A `Literal` holds MLIR text."""
    origin, arguments, value = typing.get_origin(hint), typing.get_args(hint), _unwrapped(value)
    if hint is Any:
        return True
    if inspect.isfunction(hint):
        return allows(hint(), value)
    if origin in (typing.Union, types.UnionType):
        return any(allows(choice, value) for choice in arguments)
    if origin is typing.Literal:
        return any(_is_exactly(text, value) for text in arguments)
    if hint is Signless:
        return isinstance(value, ir.IntegerType) and bool(value.is_signless)
    if origin in (TensorOf, Holding):
        shaped = ir.RankedTensorType if origin is TensorOf else arguments[0]
        return isinstance(value, shaped) and allows(arguments[-1], value.element_type)
    if origin is ir.IntegerType:
        return isinstance(value, origin) and bool(value == origin.get_signless(*arguments))
    if origin:
        return isinstance(value, origin) and all(map(allows, arguments, parameters(value)))
    return isinstance(value, hint)


def describe(hint: Any) -> str:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(describe, arguments))
    if origin is typing.Literal:
        return " or ".join(arguments)
    if origin is ir.IntegerType:
        return f"i{arguments[0]}"
    if origin:
        return f"{describe(origin)}<{', '.join(map(describe, arguments))}>"
    return describe(hint()) if inspect.isfunction(hint) else getattr(hint, "text", hint.__name__)


class Kind:
    """One kind of attribute. This one is any that meets a constraint, and is its own value."""

    def __init__(self, hint: Any = Any) -> None:
        self.hint = hint

    def __str__(self) -> str:
        return describe(self.hint)

    def allows(self, attribute: ir.Attribute) -> bool:
        return allows(self.hint, attribute)

    def decode(self, attribute: ir.Attribute) -> Any:
        return attribute

    def encode(self, value: Any) -> ir.Attribute | None:
        return value

    def as_parameter(self) -> "Kind":
        """The kind that MLIR reads where a number has no type after it."""
        return self

    def respell(self, text: str) -> str:
        """A parameter as an attribute, from how other tools write it."""
        return text

    def spell(self, text: str) -> str:
        """The other way round."""
        return text


class _Wrapper(Kind):
    def allows(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, self.hint)

    def decode(self, attribute: ir.Attribute) -> Any:
        return attribute.value

    def encode(self, value: Any) -> ir.Attribute | None:
        return self.hint.get(value)


class _Unit(_Wrapper):
    def decode(self, attribute: ir.Attribute) -> bool:
        return True

    def encode(self, value: bool) -> ir.Attribute | None:
        return ir.UnitAttr.get() if value else None


Bool = _Wrapper(ir.BoolAttr)
String = _Wrapper(ir.StringAttr)
SymbolName = _Wrapper(ir.FlatSymbolRefAttr)
Unit = _Unit(ir.UnitAttr)


class TypeOf(Kind):
    def allows(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.TypeAttr) and super().allows(attribute)

    def decode(self, attribute: ir.Attribute) -> ir.Type:
        return attribute.value

    def encode(self, value: ir.Type) -> ir.Attribute:
        return ir.TypeAttr.get(value)


class Float(_Wrapper):
    def __init__(self, dtype: str, stored: str | None = None) -> None:
        super().__init__(ir.FloatAttr)
        self.dtype, self.stored = dtype, stored or dtype

    def __str__(self) -> str:
        return self.dtype

    def allows(self, attribute: ir.Attribute) -> bool:
        return super().allows(attribute) and str(attribute.type) == self.stored

    def encode(self, value: Any) -> ir.Attribute:
        rounded = ir.FloatAttr.get(ir.Type.parse(self.dtype), value).value
        return ir.FloatAttr.get(ir.Type.parse(self.stored), rounded)

    def as_parameter(self) -> Kind:
        return Float(self.dtype, "f64")

    def respell(self, text: str) -> str:
        number = text.partition(":")[0].strip()
        try:
            is_bits = "x" in number
            value = ir.Attribute.parse(f"{number} : {self.dtype}").value if is_bits else number
            return str(self.encode(float(value)))
        except (ValueError, ir.MLIRError):
            return text

    def spell(self, text: str) -> str:
        return str(Float(self.dtype).encode(ir.Attribute.parse(text).value)).partition(" :")[0]


class Int(Kind):
    def __init__(self, dtype: str, stored: str | None = None) -> None:
        super().__init__(ir.IntegerAttr)
        self.dtype, self.stored = dtype, stored or dtype
        bits, is_unsigned = int(dtype.lstrip("sui")), dtype.startswith("u")
        self.range = range(1 << bits) if is_unsigned else range(-1 << bits - 1, 1 << bits - 1)

    def __str__(self) -> str:
        return self.dtype

    def _number(self, attribute: ir.Attribute) -> int:
        number = int(ir.IntegerAttr(attribute).value)
        return number % (1 << 64) if self.dtype == "ui64" else number

    def allows(self, attribute: ir.Attribute) -> bool:
        is_typed = isinstance(attribute, ir.IntegerAttr) and str(attribute.type) == self.stored
        return is_typed and self._number(attribute) in self.range

    def decode(self, attribute: ir.Attribute) -> Any:
        return self._number(attribute)

    def encode(self, value: Any) -> ir.Attribute:
        # As in MLIR, a signless integer may be given as an unsigned one.
        is_unsigned = self.dtype.startswith("i") and 0 <= value < 2 * self.range.stop
        value = value - 2 * self.range.stop if is_unsigned and value not in self.range else value
        if value not in self.range:
            raise ValueError(f"{value} does not fit in {self.dtype}")
        return ir.Attribute.parse(f"{int(value)} : {self.stored}")

    def as_parameter(self) -> Kind:
        return Int(self.dtype, "i64")

    def respell(self, text: str) -> str:
        return text.partition(":")[0].rpartition("=")[2]

    def spell(self, text: str) -> str:
        return str(self.decode(ir.Attribute.parse(text)))


class Enum(Int):
    """An integer attribute that holds the number of a case. Its value is the case's name."""

    def __init__(
        self, cases: Sequence[str], dtype: str = "i32", numbers: Sequence[int] = ()
    ) -> None:
        super().__init__(dtype)
        self.cases, self.numbers = list(cases), list(numbers or range(len(cases)))

    def __str__(self) -> str:
        return f"{self.dtype} for one of {', '.join(self.cases)}"

    def allows(self, attribute: ir.Attribute) -> bool:
        return super().allows(attribute) and self._number(attribute) in self.numbers

    def decode(self, attribute: ir.Attribute) -> str:
        return self.cases[self.numbers.index(self._number(attribute))]

    def encode(self, value: str) -> ir.Attribute:
        if value not in self.cases:
            raise ValueError(f"{value!r} is not one of {', '.join(self.cases)}")
        return super().encode(self.numbers[self.cases.index(value)])

    def as_parameter(self) -> Kind:
        return Enum(self.cases, "i64", self.numbers)

    def respell(self, text: str) -> str:
        case = text.strip('"')
        return str(self.encode(case).value) if case in self.cases else super().respell(text)


class Bits(Int):
    """An integer attribute that holds any of the bits of its cases."""

    def __init__(
        self, cases: Sequence[str], dtype: str, numbers: Sequence[int], separator: str
    ) -> None:
        super().__init__(dtype)
        self.numbers, self.separator = dict(zip(cases, numbers, strict=True)), separator

    def __str__(self) -> str:
        return f"{self.dtype} with any of {', '.join(self.numbers)}"

    def allows(self, attribute: ir.Attribute) -> bool:
        known = functools.reduce(operator.or_, self.numbers.values())
        return super().allows(attribute) and not self._number(attribute) & ~known

    def as_parameter(self) -> Kind:
        return Bits(list(self.numbers), "i64", list(self.numbers.values()), self.separator)

    def respell(self, text: str) -> str:
        cases = [case.strip(' "') for case in text.split(self.separator.strip())]
        if not all(case in self.numbers for case in cases):
            return super().respell(text)
        return str(functools.reduce(operator.or_, (self.numbers[case] for case in cases)))

    def spell(self, text: str) -> str:
        number = int(super().spell(text))
        exact = [case for case, bits in self.numbers.items() if bits == number]
        single = [case for case, it in self.numbers.items() if it.bit_count() == 1 and it & number]
        return self.separator.join(exact or single) or '""'


class Strings(Kind):
    def __str__(self) -> str:
        return "an array of strings"

    def allows(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.ArrayAttr) and all(map(String.allows, attribute))

    def decode(self, attribute: ir.Attribute) -> list[str]:
        return [entry.value for entry in attribute]

    def encode(self, value: Sequence[str]) -> ir.Attribute:
        return ir.ArrayAttr.get([ir.StringAttr.get(entry) for entry in value])


class Ints(Kind):
    def __init__(self, dtype: str, stored: str | None = None) -> None:
        super().__init__(ir.ArrayAttr)
        self.entry = Int(dtype, stored)

    def __str__(self) -> str:
        return f"an array of {self.entry}"

    def allows(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.ArrayAttr) and all(map(self.entry.allows, attribute))

    def decode(self, attribute: ir.Attribute) -> list[int]:
        return [self.entry.decode(entry) for entry in attribute]

    def encode(self, value: Sequence[int]) -> ir.Attribute:
        return ir.ArrayAttr.get([self.entry.encode(entry) for entry in value])

    def respell(self, text: str) -> str:
        return f"[{text[:-1].partition(':')[2]}]" if text.startswith("array") else text


class DenseInts(Kind):
    def __init__(self, dtype: str) -> None:
        super().__init__(getattr(ir, f"Dense{dtype.upper()}ArrayAttr"))
        self.entry = Int(dtype)

    def decode(self, attribute: ir.Attribute) -> list[int]:
        return list(attribute)

    def encode(self, value: Sequence[int]) -> ir.Attribute:
        return self.hint.get([self.entry.encode(entry).value for entry in value])

    def as_parameter(self) -> Kind:
        return Ints(self.entry.dtype, "i64")
