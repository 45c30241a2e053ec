"""The functions of formulas that read the IR, or that make a type or an attribute."""

import typing
from collections.abc import Callable
from typing import Any

import numpy
from mlir import ir

from .fields import fail
from .kinds import Int

_T = typing.TypeVar("_T")


def _show(value: Any) -> str:
    """As a message has it."""
    if isinstance(value, list | tuple):
        inside = ", ".join(map(_show, value))
        return f"[{inside}]" if isinstance(value, list) else f"({inside})"
    if isinstance(value, ir.Operation | ir.OpView):
        return str(value.operation.name)
    if isinstance(value, ir.Value):
        return f"a value of type {value.type}"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _ieee(function: Callable[..., Any], *numbers: float) -> float:
    """Gives an infinity or NaN where Python's own arithmetic would raise."""
    with numpy.errstate(all="ignore"):
        return float(function(*map(numpy.float64, numbers)))


def _power(base: int, exponent: int) -> int:
    fits = exponent >= 0 and (abs(base) < 2 or exponent < 128)
    return int(base**exponent) if fits else fail(f"{base} to the power of {exponent} does not fit")


def _expect(cls: type[_T], value: Any) -> _T:
    noun = getattr(cls, "text", cls.__name__)
    return value if isinstance(value, cls) else fail(f"{value} is not a {noun}")


def _neighbour(op: Any, step: int) -> Any:
    ops = list(op.operation.block.operations) if op.operation.parent else [op]
    at = ops.index(op) + step
    return ops[at] if 0 <= at < len(ops) else None


def _arguments(region: ir.Region) -> list[ir.Value]:
    return [argument for block in region.blocks for argument in block.arguments]


def _ops(region: ir.Region) -> list[Any]:
    return [op for block in region.blocks for op in block.operations]


def _terminator(region: ir.Region) -> Any:
    return next(reversed(_ops(region)), None)


def _producer(value: ir.Value) -> Any:
    return None if isinstance(value.owner, ir.Block) else value.owner


def _user(value: ir.Value) -> Any:
    users = [use.owner for use in value.uses]
    return users[0] if len(users) == 1 else None


def _splat(value: ir.Value) -> int | float | None:
    producer = _producer(value)
    if producer is None or len(producer.operands) > 0 or "value" not in producer.attributes:
        return None
    elements = producer.attributes["value"]
    if not isinstance(elements, ir.DenseElementsAttr) or not elements.is_splat:
        return None
    number = elements.get_splat_value()
    return number.value if isinstance(number, ir.FloatAttr) else _int_of(number)


def _types(values: list[ir.Value]) -> list[ir.Type]:
    return [value.type for value in values]


def _attribute_type(attribute: ir.Attribute) -> ir.Type:
    is_typed = ir.IntegerAttr | ir.BoolAttr | ir.FloatAttr | ir.DenseElementsAttr
    return attribute.type if isinstance(attribute, is_typed) else fail(f"{attribute} has no type")


def _width(ty: ir.Type) -> int:
    is_sized = isinstance(ty, ir.IntegerType | ir.FloatType)
    return int(ty.width) if is_sized else fail(f"{ty} has no width")


def _element(ty: ir.Type) -> ir.Type:
    has_one = isinstance(ty, ir.ShapedType | ir.ComplexType)
    return ty.element_type if has_one else fail(f"expected a type with elements, but found {ty}")


def _with_element(ty: ir.Type, element: ir.Type) -> ir.Type:
    if not isinstance(ty, ir.ShapedType):
        return element
    return ir.Type.parse(str(ty).replace(str(ty.element_type), str(element), 1))


def _sizes(ty: ir.Type) -> list[int]:
    if isinstance(ty, ir.VectorType):
        return [-1 if it else size for size, it in zip(ty.shape, ty.scalable_dims, strict=True)]
    if not isinstance(ty, ir.RankedTensorType | ir.MemRefType):
        fail(f"expected a ranked tensor or memref, or a vector, but found {ty}")
    return [max(size, -1) for size in ty.shape]


def _shaped_type(cls: Any, shape: list[int], element: ir.Type) -> ir.Type:
    return cls.get([size if size != -1 else cls.get_dynamic_size() for size in shape], element)


def _int_attribute(value: int, ty: ir.Type) -> ir.Attribute:
    if isinstance(ty, ir.FloatType):
        return ir.FloatAttr.get(ty, float(value))
    if isinstance(ty, ir.IndexType):
        return Int("i64", "index").encode(value)
    return Int(str(_expect(ir.IntegerType, ty))).encode(value)


def _int_of(attribute: ir.Attribute) -> int:
    is_int = isinstance(attribute, ir.IntegerAttr | ir.BoolAttr)
    return int(attribute.value) if is_int else fail(f"{attribute} is not an integer")


def _float_attribute(value: float, ty: ir.Type) -> ir.Attribute:
    return ir.FloatAttr.get(_expect(ir.FloatType, ty), value)
