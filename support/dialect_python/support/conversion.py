"""Dialect conversion.

MLIR's driver does not see the ops that Python builds, and Python can neither ask it for a converted
value nor make an op legal by its types. This one follows it: what is replaced stays until the end.
"""

from collections.abc import Sequence
from typing import Any

from mlir import ir

from .classes import _descendants
from .fields import fail
from .queries import _arguments, _types
from .rewriting import Pass, Pattern, Rewriter, run_prelude


def _signature(op: ir.Operation) -> list[ir.Type]:
    """The op's `function_type`, if it has one."""
    found = op.attributes["function_type"] if "function_type" in op.attributes else None  # noqa: SIM401
    is_there = isinstance(found, ir.TypeAttr) and isinstance(found.value, ir.FunctionType)
    return [found.value] if found is not None and is_there else []


class _Converter(Rewriter):
    def __init__(self, conversion: "Conversion") -> None:
        super().__init__(conversion.options)
        self.conversion = conversion
        self.values: dict[ir.Value, ir.Value] = {}
        self.erased: dict[ir.Operation, None] = {}

    def _latest(self, value: ir.Value) -> ir.Value:
        while value in self.values:
            value = self.values[value]
        return value

    def converted(self, value: ir.Value) -> ir.Value:
        latest, wanted = self._latest(value), self.converted_type(value.type)
        if latest.type == wanted:
            return latest
        # Its producer may be converted later. In the end the types must agree.
        placeholder = ir.Operation.create("builtin.unrealized_conversion_cast", [wanted]).operation
        self._replace(placeholder, [latest])
        return placeholder.result

    def converted_type(self, ty: ir.Type) -> ir.Type:
        return self.conversion.convert_type(ty, self)

    def _converted_signature(self, ty: ir.FunctionType) -> ir.Type:
        sides = ([self.converted_type(it) for it in side] for side in (ty.inputs, ty.results))
        return ir.FunctionType.get(*sides)

    def move(self, source: ir.Region, target: ir.Region) -> None:
        for block in list(source.blocks):
            arguments = [self.converted_type(it.type) for it in block.arguments]
            if arguments == _types(block.arguments):
                block.append_to(target)
                continue
            new = target.blocks.append(*arguments)
            self.values.update(zip(block.arguments, new.arguments, strict=True))
            for op in list(block.operations):
                new.append(op)

    def _substitute(self, old: ir.Value, new: ir.Value) -> None:
        if self._latest(new) != old:
            self.values[old] = new

    def _replace(self, op: ir.Operation, values: list[ir.Value]) -> None:
        for old, new in zip(op.results, values, strict=True):
            self._substitute(old, new)
        self._erase(op)

    def _erase(self, op: ir.Operation) -> None:
        self.erased[op] = None

    def _is_gone(self, op: ir.Operation | None) -> bool:
        return op is not None and (op in self.erased or self._is_gone(op.parent))

    def _has_final_types(self, op: ir.Operation) -> bool:
        arguments = [argument for region in op.regions for argument in _arguments(region)]
        types = _types([*op.operands, *op.results, *arguments])
        is_final = all(self._converted_signature(ty) == ty for ty in _signature(op))
        return is_final and all(self.converted_type(ty) == ty for ty in types)

    def _retype(self, op: ir.Operation) -> None:
        attributes = dict(op.attributes)
        for ty in _signature(op):
            attributes["function_type"] = ir.TypeAttr.get(self._converted_signature(ty))
        new = ir.Operation.create(
            op.name,
            results=[self.converted_type(result.type) for result in op.results],
            operands=[self.converted(operand) for operand in op.operands],
            attributes=attributes,
            regions=len(op.regions),
        ).operation
        for source, target in zip(op.regions, new.regions, strict=True):
            self.move(source, target)
        self._replace(op, list(new.results))

    def legalize(self, op: ir.Operation, active: Sequence[Pattern] = ()) -> bool:
        """A pattern is not tried on what it has built itself."""
        status = self.conversion.status(op.name)
        is_legal = status == "legal" or (status == "retyped" and self._has_final_types(op))
        if is_legal or self._is_gone(op):
            return True
        for each in self.conversion.patterns:
            self.created = []
            if each not in active and each.apply(op, self):
                for new in self.created:
                    if not self.legalize(new, [*active, each]):
                        fail(f"pattern {each.name} builds '{new.name}', which is not legal")
                return True
        if status == "retyped":
            with ir.InsertionPoint(op), op.location:
                self._retype(op)
        return status == "retyped"

    def require(self, op: ir.Operation) -> None:
        must_go = self.conversion.is_full or self.conversion.status(op.name) == "illegal"
        if not self.legalize(op) and must_go:
            fail(f"failed to legalize operation '{op.name}'")

    def finish(self) -> None:
        gone = (inner for op in self.erased for inner in _descendants(op))
        for old in [*self.values, *(result for op in gone for result in op.results)]:
            new = self._latest(old)
            for use in old.uses if new == old or new.type != old.type else ():
                if not self._is_gone(user := use.owner.operation):
                    fail(f"'{user.name}' stays, but uses a value of type {old.type} that does not")
        for old in self.values:
            old.replace_all_uses_with(self._latest(old))
        # Together, since they may use each other.
        graveyard = ir.Module.create()
        for op in [op for op in self.erased if not self._is_gone(op.parent)]:
            graveyard.body.append(op)


class Conversion(Pass):
    """Its lists name dialects and ops."""

    is_full = False
    legal: Sequence[str] = ()
    illegal: Sequence[str] = ()
    retyped: Sequence[str] = ()

    @staticmethod
    def convert_type(ty: ir.Type, rewriter: Any) -> ir.Type:
        return ty

    def status(self, name: str) -> str | None:
        for entry in (name, name.partition(".")[0]):
            for status in ("retyped", "illegal", "legal"):
                if entry in getattr(self, status):
                    return status
        return "legal" if name == "builtin.module" else None

    def run(self, op: ir.Operation) -> None:
        converter = _Converter(self)
        run_prelude(op, self.prelude, converter)
        for inner in list(_descendants(op))[1:]:
            converter.require(inner)
        converter.finish()
