"""The operands, attributes, results and regions that a class declares."""

import dataclasses
import inspect
import types
import typing
from collections.abc import Sequence
from typing import Any

from mlir import ir

from .kinds import Kind, Unit, allows, describe

# While MLIR checks an op whose variadic values differ in type, this holds its true segment sizes.
SAVED = "saved."


def fail(message: str) -> typing.NoReturn:
    raise ValueError(message)


@dataclasses.dataclass
class AttributeField:
    kind: Kind
    default: Any = None
    optional: bool = False
    # In MLIR, if Python cannot call it that.
    name: str = ""

    @property
    def is_required(self) -> bool:
        return self.default is None and not self.optional and self.kind is not Unit

    def encode(self, value: Any) -> ir.Attribute | None:
        value = self.default if value is None else value
        value = value() if inspect.isfunction(value) else value
        is_ready = value is None or isinstance(value, ir.Attribute)
        return value if is_ready else self.kind.encode(value)

    def decode(self, attribute: ir.Attribute | None) -> Any:
        if attribute is None:
            return False if self.kind is Unit else None
        return self.kind.decode(attribute)

    def stored(self, op: ir.Operation) -> ir.Attribute | None:
        return op.attributes[self.name] if self.name in op.attributes else self.encode(None)

    def read(self, op: Any) -> Any:
        return self.decode(self.stored(op.operation))

    def verify(self, attribute: ir.Attribute | None) -> None:
        if attribute is None and self.is_required:
            fail(f"requires attribute '{self.name}'")
        if attribute is not None and not self.kind.allows(attribute):
            fail(f"attribute '{self.name}' must be {self.kind}, but got {attribute}")


@dataclasses.dataclass
class Port:
    same_as: str | None = None
    effects: Sequence[str] = ()
    hint: Any = Any
    is_optional: bool = False
    is_variadic: bool = False

    @property
    def is_single(self) -> bool:
        return not self.is_optional and not self.is_variadic

    def value(self, values: list[Any]) -> Any:
        return values if self.is_variadic else next(iter(values), None)

    def values(self, value: Any) -> list[Any]:
        if value is None:
            return []
        return list(value) if self.is_variadic else [value]


@dataclasses.dataclass
class RegionField:
    arguments: Sequence[Any] | None = None
    ends_with: str | None = None
    many_blocks: bool = False

    def verify(self, name: str, region: ir.Region) -> None:
        blocks = list(region.blocks)
        needs_block = self.arguments is not None or self.ends_with is not None
        if (len(blocks) > 1 and not self.many_blocks) or (needs_block and not blocks):
            fail(f"region '{name}' must have one block, but has {len(blocks)}")
        if self.arguments is not None:
            found = [argument.type for argument in blocks[0].arguments]
            if len(found) != len(self.arguments) or not all(map(allows, self.arguments, found)):
                wanted = ", ".join(map(describe, self.arguments))
                fail(f"region '{name}' must have the arguments ({wanted})")
        if self.ends_with is not None:
            ops = blocks[0].operations
            if not len(ops) or ops[len(ops) - 1].operation.name != self.ends_with:
                fail(f"region '{name}' must end with '{self.ends_with}'")


def attribute(kind: Kind, **details: Any) -> Any:
    """Declares an attribute or a parameter. Reading it gives its Python value."""
    return AttributeField(kind, **details)


def port(**details: Any) -> Any:
    """Says more of an operand or a result."""
    return Port(**details)


def region(**details: Any) -> Any:
    return RegionField(**details)


class Ports(dict[str, Port]):
    """The operands or the results of an op."""

    def __init__(self, noun: str) -> None:
        super().__init__()
        self.noun, self.segments = noun, f"{noun}SegmentSizes"

    @property
    def has_segments(self) -> bool:
        return sum(not port.is_single for port in self.values()) > 1

    def _sizes(self, op: ir.Operation, count: int) -> list[int]:
        if not self.has_segments:
            return [1 if port.is_single else count + 1 - len(self) for port in self.values()]
        for name in (SAVED + self.segments, self.segments):
            if name in op.attributes and isinstance(op.attributes[name], ir.DenseI32ArrayAttr):
                return list(op.attributes[name])
        if count == 0 and self.segments not in op.attributes:
            return [0] * len(self)
        fail(f"requires dense i32 array attribute '{self.segments}'")

    def split(self, op: ir.Operation) -> dict[str, list[ir.Value]]:
        values = list(op.operands if self.noun == "operand" else op.results)
        sizes, groups, start = self._sizes(op, len(values)), {}, 0
        fits = all(
            size == 1 or (size == 0 and port.is_optional) or (size >= 0 and port.is_variadic)
            for port, size in zip(self.values(), sizes, strict=False)
        )
        if not fits or len(sizes) != len(self) or sum(sizes) != len(values):
            fail(f"has {len(values)} {self.noun}s, which do not fit ({', '.join(self)})")
        for name, size in zip(self, sizes, strict=True):
            groups[name], start = values[start : start + size], start + size
        return groups


class Fields:
    """Reads the annotations of a class, and puts a property in the place of each."""

    def __init__(self, cls: type) -> None:
        self.operands, self.results = Ports("operand"), Ports("result")
        self.attributes: dict[str, AttributeField] = {}
        self.regions: dict[str, RegionField] = {}
        for name, hint in inspect.get_annotations(cls).items():
            setattr(cls, name, property(self._add(name, hint, vars(cls).get(name))))

    def _add(self, name: str, hint: Any, given: Any) -> typing.Callable[[Any], Any]:
        if isinstance(given, AttributeField):
            given.name = given.name or name
            self.attributes[name] = given
            return given.read
        if hint is ir.Region:
            index = len(self.regions)
            self.regions[name] = given or RegionField()
            return lambda op: op.operation.regions[index]
        port = given or Port()
        port.is_variadic = typing.get_origin(hint) is Sequence
        port.is_optional = typing.get_origin(hint) in (typing.Union, types.UnionType)
        hint = hint if port.is_single else typing.get_args(hint)[0]
        port.hint = typing.get_args(hint)[0]
        ports = self.results if typing.get_origin(hint) is ir.OpResult else self.operands
        ports[name] = port
        return lambda op: port.value(ports.split(op.operation)[name])

    def verify(self, op: ir.Operation) -> None:
        groups = self.operands.split(op) | self.results.split(op)
        if len(op.regions) != len(self.regions):
            fail(f"requires {len(self.regions)} regions")
        for field in self.attributes.values():
            field.verify(field.stored(op))
        for ports in (self.operands, self.results):
            for name, port in ports.items():
                for ty in (value.type for value in groups[name]):
                    if not allows(port.hint, ty):
                        fail(f"{ports.noun} '{name}' must be {describe(port.hint)}, but got {ty}")
                    if port.same_as and ty != groups[port.same_as][0].type:
                        fail(f"{ports.noun} '{name}' must have the type of '{port.same_as}'")
        for (name, declared), given in zip(self.regions.items(), op.regions, strict=True):
            declared.verify(name, given)

    def create(self, cls: Any, given: dict[str, Any], loc: Any, ip: Any) -> ir.Operation:
        """`given` has operands, attributes and, unless the op infers them, result types."""

        def value(operand: Any) -> ir.Value:
            return operand if isinstance(operand, ir.Value) else operand.operation.result

        operands = {
            name: [value(operand) for operand in port.values(given[name])]
            for name, port in self.operands.items()
        }
        encoded = {name: field.encode(given[name]) for name, field in self.attributes.items()}
        results = [port.values(given[name]) for name, port in self.results.items()]
        if hasattr(cls, "infer_types") and not any(results):
            known = {name: port.value(operands[name]) for name, port in self.operands.items()}
            known |= {name: field.decode(encoded[name]) for name, field in self.attributes.items()}
            results = [cls.infer_types(types.SimpleNamespace(**known))]
        attributes = {self.attributes[name].name: it for name, it in encoded.items()}
        for ports, groups in ((self.operands, operands.values()), (self.results, results)):
            if ports.has_segments:
                attributes[ports.segments] = ir.DenseI32ArrayAttr.get([len(it) for it in groups])
        return ir.Operation.create(
            cls.OPERATION_NAME,
            results=[ty for group in results for ty in group],
            operands=[operand for group in operands.values() for operand in group],
            attributes={name: it for name, it in attributes.items() if it is not None},
            regions=len(self.regions),
            loc=loc,
            ip=ip,
        ).operation

    def constructor(self, cls: Any) -> typing.Callable[..., None]:
        """Takes operands, attributes and result types in this order, or by name."""
        needed = {name: port.is_single for name, port in self.operands.items()}
        needed |= {name: field.is_required for name, field in self.attributes.items()}
        infers = hasattr(cls, "infer_types")
        needed |= {name: port.is_single and not infers for name, port in self.results.items()}
        either, named = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
        signature = inspect.Signature(
            [inspect.Parameter(name, either, default=None) for name in ["self", *needed]]
            + [inspect.Parameter(name, named, default=None) for name in ("loc", "ip")]
        )

        def construct(*positional: Any, **keywords: Any) -> None:
            bound = signature.bind(*positional, **keywords)
            bound.apply_defaults()
            given = bound.arguments
            if missing := [name for name in needed if needed[name] and given[name] is None]:
                raise TypeError(f"{cls.__name__} needs {', '.join(missing)}")
            ir.OpView.__init__(given["self"], self.create(cls, given, given["loc"], given["ip"]))

        setattr(construct, "__signature__", signature)  # noqa: B010
        return construct
