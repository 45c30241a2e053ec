"""Traits and interfaces, and the effects of an op on memory."""

from collections.abc import Iterator
from typing import Any

from mlir import ir
from mlir.dialects import ext

from .fields import AttributeField, fail
from .kinds import SymbolName

Pure = ext.Pure
Terminator = ir.IsTerminatorTrait
NoTerminator = ir.NoTerminatorTrait
IsolatedFromAbove = ir.IsIsolatedFromAboveTrait

# The class of each op that the specs declare, by its name.
CLASSES: dict[str, Any] = {}


def view(cls: Any, op: Any) -> Any:
    """An op that exists, as an instance of a subclass of `OpView`."""
    made = cls.__new__(cls)
    ir.OpView.__init__(made, op.operation)
    return made


def children(op: Any) -> Iterator[ir.Operation]:
    for region in op.operation.regions:
        for block in region.blocks:
            yield from (child.operation for child in block.operations)


def has_trait(op: ir.Operation, trait: Any) -> bool:
    return op.name in CLASSES and trait in CLASSES[op.name].declared_traits


def symbol_name(op: ir.Operation) -> str | None:
    name = op.attributes["sym_name"] if "sym_name" in op.attributes else None  # noqa: SIM401
    return name.value if isinstance(name, ir.StringAttr) else None


def is_symbol_table(op: ir.Operation) -> bool:
    return op.name == "builtin.module" or has_trait(op, SymbolTable)


def lookup(op: Any, name: str) -> Any:
    """Looks in the nearest symbol table, which may be `op` itself."""
    table = op.operation
    while table is not None and not is_symbol_table(table):
        table = table.parent
    found = (child for child in children(table) if symbol_name(child) == name) if table else None
    return found and next(found, None)


class Trait:
    """One that MLIR cannot attach to an op that Python defines, so that Python checks it."""

    def verify(self, op: Any) -> None:
        pass


class ParentOneOf(Trait):
    def __init__(self, *names: str) -> None:
        self.names = names

    def verify(self, op: Any) -> None:
        parent = op.operation.parent
        if parent is None or parent.name not in self.names:
            which = "" if len(self.names) == 1 else "to be one of "
            fail(f"expects parent op {which}'{', '.join(self.names)}'")


class EndsWith(Trait):
    def __init__(self, name: str) -> None:
        self.name = name

    def verify(self, op: Any) -> None:
        for region in op.operation.regions:
            ops = [child for block in region.blocks for child in block.operations]
            if ops and ops[-1].operation.name != self.name:
                fail(f"expects regions to end with '{self.name}'")


def _used(op: Any, name: str) -> Any:
    found = op.operation.parent and lookup(op.operation.parent, name)
    return found or fail(f"refers to @{name}, which is not defined")


class _SymbolUser(Trait):
    def verify(self, op: Any) -> None:
        for field in op.fields.attributes.values():
            if field.kind is SymbolName and (name := field.read(op)) is not None:
                _used(op, name)


class _Call(Trait):
    def verify(self, op: Any) -> None:
        callee, own = _used(op, op.callee), op.operation
        if not has_trait(callee, FunctionLike):
            fail(f"calls @{op.callee}, which is not a function")
        sides = ([value.type for value in side] for side in (own.operands, own.results))
        if callee.attributes["function_type"].value != ir.FunctionType.get(*sides):
            fail(f"does not match the type of @{op.callee}")


class _Symbol(Trait):
    def verify(self, op: Any) -> None:
        if op.sym_visibility not in (None, "public", "private", "nested"):
            fail("visibility expected to be one of public, private and nested")
        parent = op.operation.parent
        is_known = parent is not None and parent.context.is_registered_operation(parent.name)
        if is_known and not is_symbol_table(parent):
            fail("symbol's parent must have the SymbolTable trait")


class _SymbolTable(Trait):
    def verify(self, op: Any) -> None:
        if len(op.operation.regions[0].blocks) != 1:
            fail("a symbol table must have exactly one block")
        seen = set()
        for name in filter(None, map(symbol_name, children(op))):
            if name in seen:
                fail(f"redefinition of symbol named '{name}'")
            seen.add(name)


class _FunctionLike(Trait):
    def verify(self, op: Any) -> None:
        blocks, signature = list(op.body.blocks), op.function_type
        if not blocks and op.sym_visibility in (None, "public"):
            fail("symbol declaration cannot have public visibility")
        if blocks and [it.type for it in blocks[0].arguments] != list(signature.inputs):
            fail(f"entry block must have the arguments of {signature}")
        for attrs, types in ((op.arg_attrs, signature.inputs), (op.res_attrs, signature.results)):
            is_list = isinstance(attrs, ir.ArrayAttr) and len(attrs) == len(types)
            if attrs is not None and not (is_list and all(type(it) is ir.DictAttr for it in attrs)):
                fail("expects one dictionary of attributes for each argument and result")


Symbol, SymbolTable, FunctionLike = _Symbol(), _SymbolTable(), _FunctionLike()
SymbolUserOpInterface, CallOpInterface = _SymbolUser(), _Call()
RecursiveMemoryEffects = Trait()


class Interface(ir.OpView):
    """A dialect's own trait or interface. An op that gives methods has a subclass inside it."""

    def __init_subclass__(cls) -> None:
        for name, field in list(vars(cls).items()):
            if isinstance(field, AttributeField):
                field.name = field.name or name
                setattr(cls, name, property(field.read))

    def verify_rules(self) -> None:
        pass


def cast(op: Any, kind: Any) -> Any:
    """The op as an instance of an op's class or an interface, or `None` if it is no such op."""
    if op is None:
        return None
    if not issubclass(kind, Interface):
        return view(kind, op) if op.operation.name == kind.OPERATION_NAME else None
    if not has_trait(op.operation, kind):
        return None
    inside = vars(CLASSES[op.operation.name]).values()
    return view(
        next((it for it in inside if isinstance(it, type) and kind in it.__mro__), kind), op
    )


def effects(op: ir.Operation) -> Iterator[tuple[str, Any]]:
    """Each with its operand or result, or with `None`. An unknown op may do anything."""
    cls = CLASSES.get(op.name)
    if cls is None or not cls.knows_effects:
        yield from (("read", None), ("write", None))
        return
    yield from ((effect, None) for effect in cls.declared_effects)
    for ports, targets in ((cls.fields.operands, op.op_operands), (cls.fields.results, op.results)):
        owners = [ports[name] for name, group in ports.split(op).items() for _ in group]
        for port, target in zip(owners, targets, strict=True):
            yield from ((effect, target) for effect in port.effects)
    if has_trait(op, RecursiveMemoryEffects):
        for child in children(op):
            for effect, target in effects(child):
                if effect != "allocate" or not isinstance(target, ir.OpResult):
                    yield effect, None


class Effects(ir.MemoryEffectsOpInterface):
    @staticmethod
    def get_effects(op: Any, found: Any) -> None:
        for effect, target in effects(op.operation):
            found.append(getattr(ir.MemoryEffect, effect.capitalize()), target)
