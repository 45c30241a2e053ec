"""The bases of ops, types and attributes.

`mlir.dialects.ext` registers them, through IRDL. That has no optional attribute and few
constraints, so it learns only how many values there are, and Python checks the rest.
"""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mlir import ir
from mlir.dialects import ext, irdl

from . import text
from .fields import SAVED, Fields, Ports, fail
from .kinds import Kind, parameters
from .traits import (
    CLASSES,
    Effects,
    Interface,
    Pure,
    RecursiveMemoryEffects,
    Symbol,
    Trait,
    cast,
    children,
)

# What a formula raises when it fails.
FAILURES = (ValueError, LookupError, ArithmeticError, AttributeError, TypeError, ir.MLIRError)

# IRDL wants one type for all values of a variadic port. It is given this many ports instead, and
# while it looks, segment sizes that put each run of one type into a port of its own.
_RUNS = 256


def _has_runs(ports: Ports) -> bool:
    return any(port.is_variadic and not port.same_as for port in ports.values())


def _for_irdl(ports: Ports, one: Any) -> dict[str, Any]:
    many = Sequence[one]
    hints = [one if port.is_single else many for port in ports.values()]
    hints = [many] * _RUNS if _has_runs(ports) else hints
    return {f"{ports.noun}{index}": hint for index, hint in enumerate(hints)}


def _show_runs(op: ir.Operation, ports: Ports) -> None:
    values = itertools.chain(*ports.split(op).values())
    runs = [len(list(run)) for _, run in itertools.groupby(values, lambda value: value.type)]
    if len(runs) > _RUNS:
        fail(f"changes type more than {_RUNS} times among its {ports.noun}s")
    op.attributes[ports.segments] = ir.DenseI32ArrayAttr.get(runs + [0] * (_RUNS - len(runs)))


def _hide_runs(op: ir.Operation, ports: Ports) -> None:
    if ports.has_segments:
        op.attributes[ports.segments] = op.attributes[SAVED + ports.segments]
    del op.attributes[SAVED + ports.segments if ports.has_segments else ports.segments]


def _declare(cls: Any, name: str, traits: Sequence[Any], effects: Sequence[str]) -> None:
    ports = [*cls.fields.operands.values(), *cls.fields.results.values()]
    has_effects = bool(effects) or any(port.effects for port in ports)
    cls.knows_effects = has_effects or Pure in traits or RecursiveMemoryEffects in traits
    cls.OPERATION_NAME, cls.declared_traits, cls.declared_effects = name, traits, effects
    cls.__init__ = cls.fields.constructor(cls)
    CLASSES[name] = cls


def _is_interface(trait: Any) -> bool:
    return isinstance(trait, type) and issubclass(trait, Interface)


class Dialect(ext.Dialect, name=""):  # type: ignore[call-arg]
    @classmethod
    def _emit_dialect(cls) -> None:
        """An op, a type and an attribute may share a name, so each sort gets a symbol table."""
        for definitions in (
            [it._emit_type for it in cls.types],
            [it._emit_attr for it in cls.attributes],
            [it._emit_operation for it in cls.operations],
        ):
            module = ir.Operation.create("builtin.module", regions=1)
            with ir.InsertionPoint(module.regions[0].blocks.append()):
                dialect = irdl.dialect(cls.name)
            with ir.InsertionPoint(dialect.body):
                for emit in definitions:
                    emit()


class Op(ext.Operation):
    """An op, built from operands, attributes and the result types that it cannot infer."""

    def __init_subclass__(
        cls, *, dialect: Any, name: str, traits: Sequence[Any] = (), effects: Sequence[str] = ()
    ) -> None:
        fields = cls.fields = Fields(cls)
        _declare(cls, f"{dialect.name}.{name}", traits, effects)
        declared, own = inspect.get_annotations(cls), dict(vars(cls))
        cls.__annotations__ = {
            **_for_irdl(fields.operands, ext.Operand[Any]),
            **_for_irdl(fields.results, ext.Result[Any]),
            **{f"region{index}": ext.Region for index in range(len(fields.regions))},
        }
        for key in cls.__annotations__.keys() & own.keys():
            delattr(cls, key)
        native = [it for it in traits if not isinstance(it, Trait) and not _is_interface(it)]
        native += [Effects] if cls.knows_effects and Pure not in traits else []
        if Symbol in traits:
            # MLIR cannot tell that it is one, and would erase it for having no uses.
            native = [it for it in native if it not in (Pure, Effects)]
        super().__init_subclass__(dialect=dialect, name=name, traits=native)
        for key in cls.__annotations__:
            delattr(cls, key)
        for key in [*declared, "__init__"]:
            setattr(cls, key, own[key])
        cls.__annotations__ = declared
        text.OPS.add(cls.OPERATION_NAME)

    def verify_rules(self) -> None:
        pass

    def verify_invariants(self) -> bool:
        return _holds(self.operation, lambda: _verify_structure(self))

    def verify_region_invariants(self) -> bool:
        return _holds(self.operation, lambda: _verify_meaning(self))


class UpstreamOp(ir.OpView):
    """A view of one of MLIR's own ops, with the fields that the specs know it by."""

    def __init_subclass__(
        cls, *, name: str, traits: Sequence[Any] = (), effects: Sequence[str] = ()
    ) -> None:
        cls.fields = Fields(cls)
        _declare(cls, name, traits, effects)


def _holds(op: ir.Operation, check: Callable[[], object]) -> bool:
    try:
        with op.context, op.location:
            check()
    except FAILURES as error:
        op.location.emit_error(f"'{op.name}' op {error}")
        return False
    return True


def _verify_structure(op: Op) -> None:
    op.fields.verify(op.operation)
    for ports in (op.fields.operands, op.fields.results):
        if ports.has_segments and SAVED + ports.segments not in op.attributes:
            sizes = [len(group) for group in ports.split(op.operation).values()]
            name = SAVED + ports.segments if _has_runs(ports) else ports.segments
            op.attributes[name] = ir.DenseI32ArrayAttr.get(sizes)
    verify_symbols(op.operation)
    for trait in op.declared_traits:
        if isinstance(trait, Trait):
            trait.verify(op)
    for ports in filter(_has_runs, (op.fields.operands, op.fields.results)):
        _show_runs(op.operation, ports)


def _verify_meaning(op: Op) -> None:
    for ports in filter(_has_runs, (op.fields.operands, op.fields.results)):
        _hide_runs(op.operation, ports)
    if hasattr(op, "infer_types"):
        inferred, declared = op.infer_types(), [result.type for result in op.operation.results]
        if inferred != declared:
            wanted, found = (", ".join(map(str, types)) for types in (inferred, declared))
            fail(f"inferred type(s) {wanted} are incompatible with return type(s) {found}")
    for interface in filter(_is_interface, op.declared_traits):
        cast(op, interface).verify_rules()
    op.verify_rules()


def _parameter(index: int, kind: Kind, owner: Any) -> Any:
    return kind.decode(parameters(owner)[index])


def _declare_parameters(cls: Any, sigil: str, dialect: Any, name: str, declare: Any) -> None:
    declared = inspect.get_annotations(cls)
    kinds = {key: vars(cls)[key].kind.as_parameter() for key in declared}
    cls.__annotations__ = {f"parameter{index}": Any for index in range(len(kinds))}
    declare(dialect=dialect, name=name)
    for index, (key, kind) in enumerate(kinds.items()):
        setattr(cls, key, property(functools.partial(_parameter, index, kind)))
    cls.__annotations__, cls.kinds, cls.text = declared, kinds, f"{sigil}{dialect.name}.{name}"
    text.PARAMETERS[cls.text] = list(kinds.values())


def _encode_parameters(cls: Any, values: Sequence[Any]) -> list[ir.Attribute]:
    return [
        value if isinstance(value, ir.Attribute) else kind.encode(value)
        for kind, value in zip(cls.kinds.values(), values, strict=True)
    ]


class Type(ext.Type):
    def __init_subclass__(cls, *, dialect: Any, name: str) -> None:
        _declare_parameters(cls, "!", dialect, name, super().__init_subclass__)

    @classmethod
    def get(cls, *values: Any, context: Any = None) -> Any:
        with context or ir.Context.current:
            return _verified(super().get(*_encode_parameters(cls, values)))

    def verify_rules(self) -> None:
        pass


class Attribute(ext.Attribute):
    def __init_subclass__(cls, *, dialect: Any, name: str, is_keyed: bool = False) -> None:
        _declare_parameters(cls, "#", dialect, name, super().__init_subclass__)
        if is_keyed:
            text.KEYS[cls.text] = list(cls.kinds)

    @classmethod
    def get(cls, *values: Any, context: Any = None) -> Any:
        with context or ir.Context.current:
            return _verified(super().get(*_encode_parameters(cls, values)))

    def verify_rules(self) -> None:
        pass


def _inside(it: Any) -> Iterator[Any]:
    if isinstance(it, Type | Attribute):
        yield from parameters(it)
    elif isinstance(it, ir.TypeAttr):
        yield it.value
    elif isinstance(it, ir.ShapedType):
        yield it.element_type
    elif isinstance(it, ir.FunctionType):
        yield from (*it.inputs, *it.results)
    elif isinstance(it, ir.TupleType):
        yield from map(it.get_type, range(it.num_types))
    elif isinstance(it, ir.ArrayAttr):
        yield from it
    elif isinstance(it, ir.DictAttr):
        yield from (entry.attr for entry in it)


def _verified(it: Any) -> Any:
    for part in _inside(it):
        _verified(part)
    if isinstance(it, Type | Attribute):
        for (name, kind), given in zip(it.kinds.items(), parameters(it), strict=True):
            if not kind.allows(given):
                fail(f"parameter '{name}' of {it.text} must be {kind}, but got {given}")
        it.verify_rules()
    return it


def verify_symbols(op: ir.Operation) -> None:
    """Checks the dialect's types and attributes on this op, since MLIR has no hook for that."""
    blocks = [block for region in op.regions for block in region.blocks]
    for value in itertools.chain(op.operands, op.results, *(block.arguments for block in blocks)):
        _verified(value.type)
    for index in range(len(op.attributes)):
        _verified(op.attributes[index].attr)


def _descendants(op: ir.Operation) -> Iterator[ir.Operation]:
    yield op
    for child in children(op):
        yield from _descendants(child)


def verify(op: Any) -> None:
    """As `op.verify()`, but also checks the dialect's types and attributes on MLIR's own ops."""
    op.operation.verify()
    for inner in _descendants(op.operation):
        verify_symbols(inner)


def parse(source: str) -> ir.Module:
    """Reads and verifies a module whose ops of this dialect are in the generic syntax."""
    module = ir.Module.parse(text.respell(source))
    for op in _descendants(module.operation):
        verify_symbols(op)
        for field in CLASSES[op.name].fields.attributes.values() if op.name in text.OPS else ():
            if (attribute := field.stored(op)) is not None:
                op.attributes[field.name] = attribute
    return module
