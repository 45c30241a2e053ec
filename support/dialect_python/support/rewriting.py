"""What a pattern changes the IR with, and the greedy driver."""

import contextlib
import functools
import itertools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mlir import ir, rewrite

from .classes import FAILURES, _descendants, _holds
from .fields import fail
from .queries import _arguments, _ops, _types
from .traits import CLASSES, cast, children, view

Rewrite = Callable[[Any, "Rewriter"], bool]


class Pattern:
    """A function that gives `False`, and changes nothing, if it does not apply to an op."""

    def __init__(self, on: Any, name: str, rewrite: Rewrite) -> None:
        self.on, self.name, self.rewrite = on, name, rewrite

    def apply(self, op: ir.Operation, rewriter: "Rewriter") -> bool:
        matched = cast(op, self.on)
        if matched is None:
            return False
        try:
            with ir.InsertionPoint(op), op.location:
                return self.rewrite(matched, rewriter)
        except FAILURES as error:
            fail(f"pattern {self.name} failed: {error}")


def pattern(on: Any, name: str) -> Callable[[Rewrite], Pattern]:
    return functools.partial(Pattern, on, name)


class Rewriter:
    """Builds at the current insertion point."""

    def __init__(self, options: dict[str, Any], driver: Any = None) -> None:
        self.options, self._driver = types.SimpleNamespace(**options), driver
        self.created: list[ir.Operation] = []

    def create(self, cls: Any, /, *positional: Any, **keywords: Any) -> Any:
        op = cls(*positional, **keywords)
        self.created.append(op.operation)
        return op

    def copy(self, op: Any, operands: list[ir.Value], changes: Any = ()) -> list[ir.Value]:
        """Builds another such op. `changes` are by the names of attributes in MLIR."""
        old = op.operation
        cls, attributes = CLASSES.get(old.name), dict(old.attributes)
        for field in cls.fields.attributes.values() if cls else ():
            if field.name in changes:
                attributes[field.name] = field.encode(changes[field.name])
        attributes = {name: it for name, it in attributes.items() if it is not None}
        if len(operands) != len(old.operands):
            fail(f"a copy of '{old.name}' needs {len(old.operands)} operands, not {len(operands)}")
        new = ir.Operation.create(old.name, _types(old.results), operands, attributes).operation
        self.created.append(new)
        return list(new.results)

    @contextlib.contextmanager
    def new_block(self, region: ir.Region, arguments: list[ir.Type]) -> Iterator[list[ir.Value]]:
        block = ir.Block.create_at_start(region, arguments)
        with ir.InsertionPoint(block):
            yield list(block.arguments)

    def move(self, source: ir.Region, target: ir.Region) -> None:
        for block in list(source.blocks):
            block.append_to(target)

    def inline(self, region: ir.Region, arguments: list[ir.Value]) -> list[ir.Value]:
        """Moves the region's ops here, but for the last, whose operands it gives."""
        ops, olds = [op.operation for op in _ops(region)], _arguments(region)
        if not ops or len(olds) != len(arguments):
            fail(f"cannot inline a region with {len(olds)} arguments and {len(ops)} ops here")
        for old, new in zip(olds, arguments, strict=True):
            self._substitute(old, new)
        for op in ops[:-1]:
            ir.InsertionPoint.current.insert(op.detach_from_parent())
        operands = list(ops[-1].operands)
        self._erase(ops[-1])
        return operands

    def replace(self, op: Any, values: list[ir.Value], erase: Sequence[Any] = ()) -> None:
        if len(values) != len(op.operation.results):
            fail(f"it gives {len(values)} values for {len(op.operation.results)} results")
        self._replace(op.operation, values)
        for other in dict.fromkeys(other.operation for other in erase):
            self._erase(other)

    def converted(self, value: Any) -> Any:
        return value

    def converted_type(self, ty: ir.Type) -> ir.Type:
        return ty

    def _substitute(self, old: ir.Value, new: ir.Value) -> None:
        old.replace_all_uses_with(new)

    def _replace(self, op: ir.Operation, values: list[ir.Value]) -> None:
        if any(value in list(op.results) for value in values):
            fail("it replaces an op by its own result")
        self._driver.replace_op(op, values)

    def _erase(self, op: ir.Operation) -> None:
        if any(list(result.uses) for result in op.results):
            fail(f"it erases '{op.name}', which is still used")
        self._driver.erase_op(op)


def apply_greedily(op: ir.Operation, running: "Pass") -> None:
    """MLIR's driver, with a limit on the number of rewrites."""
    patterns, options = running.patterns, running.options
    limit = 1000 + 100 * (sum(1 for _ in _descendants(op)) - 1)
    applied: list[str] = []
    errors: list[ValueError] = []

    def leave_alone(root: Any, driver: Any) -> bool:
        try:
            for each in () if errors else patterns:
                if each.apply(root.operation, Rewriter(options, driver)):
                    applied.append(each.name)
                    if len(applied) > limit:
                        names = ", ".join(sorted(set(applied[limit // 2 :])))
                        errors.append(ValueError(f"patterns never settle: {names}"))
                    return False
        except ValueError as error:
            errors.append(error)
        return True

    rewrites = rewrite.RewritePatternSet()
    for name, cls in CLASSES.items():
        if any(each.on is cls or each.on in cls.declared_traits for each in patterns):
            rewrites.add(name, leave_alone)
    config = rewrite.GreedyRewriteConfig()
    config.use_top_down_traversal, config.max_iterations = True, -1
    config.enable_folding, config.enable_constant_cse = running.fold, running.hoist_constants
    config.region_simplification_level = rewrite.GreedySimplifyRegionLevel.DISABLED
    rewrite.apply_patterns_and_fold_greedily(op, rewrites.freeze(), config)
    if errors:
        raise errors[0]


def run_prelude(op: ir.Operation, prelude: Callable[[Any, Rewriter], None], rewriter: Any) -> None:
    for block in list(op.regions[0].blocks)[:1]:
        with ir.InsertionPoint.at_block_begin(block), op.location:
            prelude(view(CLASSES.get(op.name, ir.OpView), op), rewriter)


class Pass:
    """Give an instance to `PassManager.add`. Its keywords are the pass's options."""

    argument = ""
    anchor = "builtin.module"
    options: dict[str, Any] = {}  # noqa: RUF012
    patterns: Sequence[Pattern] = ()
    checks: Sequence[Pattern] = ()
    fold = hoist_constants = False

    def __init__(self, **options: Any) -> None:
        if unknown := options.keys() - self.options.keys():
            raise TypeError(f"{self.argument} has no option {', '.join(sorted(unknown))}")
        self.options, self.__name__ = self.options | options, type(self).__name__

    @staticmethod
    def prelude(op: Any, rewriter: Rewriter) -> None:
        pass

    def run(self, op: ir.Operation) -> None:
        run_prelude(op, self.prelude, Rewriter(self.options))
        apply_greedily(op, self)

    def _passes_checks(self, anchor: ir.Operation) -> bool:
        passes = True
        for op, check in itertools.product(_descendants(anchor), self.checks):
            if (matched := cast(op, check.on)) is not None:
                passes &= _holds(
                    op, functools.partial(check.rewrite, matched, Rewriter(self.options))
                )
        return passes

    def __call__(self, op: Any, running: Any) -> None:
        root = op.operation
        anchors = [root] if root.name == self.anchor else list(children(root))
        anchors = [anchor for anchor in anchors if anchor.name == self.anchor]
        try:
            with root.context, root.location:
                if not all(list(map(self._passes_checks, anchors))):
                    running.signal_pass_failure()
                    return
                for anchor in anchors:
                    self.run(anchor)
        except FAILURES as error:
            root.location.emit_error(str(error))
            running.signal_pass_failure()
