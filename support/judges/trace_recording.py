"""Records what a reference does: its calls to torch, and the ATen ops that those come down to."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.overrides import TorchFunctionMode, resolve_name
from torch.utils._python_dispatch import TorchDispatchMode

from trace_subject import Sample, Subject, Tensors
from trace_terms import Untraceable

MAX_STEPS = 600
# These say where a tensor is kept, or in which float.
PLACEMENT = {
    *("dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking", "requires_grad"),
    *("input_dtype", "half_to_float", "implicit", "inplace", "_stacklevel", "out"),
}
KEEP_VALUES = {"detach", "clone", "contiguous", "requires_grad_", "alias", "lift_fresh"}
CONVERSIONS = {"to", "float", "double", "type_as", "_to_copy"}
ON_BOOLS = {"mul": "logical_and", "bitwise_and": "logical_and", "bitwise_or": "logical_or"}
OPERAND, UNKNOWN, ITEM, GRADIENTS = "<operand>", "<unknown>", "<item>", "<gradients>"


@dataclass(eq=False)
class Step:
    op: str
    # A tensor among them is the step that gave it.
    arguments: list[Any]
    value: Any
    keywords: dict[str, Any] = field(default_factory=dict)
    # How many of the arguments come before those that have their defaults.
    needed: int = 0
    is_pointwise: bool = False


def outline(value: Any, seen: dict[Step, int]) -> Any:
    """Equal for two recordings that do the same, with the same numbers."""
    if isinstance(value, list | tuple):
        return [outline(item, seen) for item in value]
    if not isinstance(value, Step):
        return repr(value)
    if value in seen:
        return seen[value]
    seen[value] = len(seen)
    return value.op, outline([value.arguments, [*value.keywords.items()]], seen)


def place(tensor: torch.Tensor) -> tuple[Any, ...]:
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


class Origins:
    """The step that gave each tensor. Autograd hands tensors back in new objects."""

    def __init__(self, operands: Tensors) -> None:
        self.by_object: dict[int, Step] = {}
        self.by_place: dict[tuple[Any, ...], Step] = {}
        self.tensors: list[torch.Tensor] = []
        for name, tensor in operands.items():
            self.add(tensor, Step(OPERAND, [name], tensor))

    def add(self, result: Any, step: Step) -> None:
        if len(self.tensors) > MAX_STEPS:
            raise Untraceable(f"its reference takes over {MAX_STEPS} steps")
        if torch.is_tensor(result):
            self.tensors.append(result)
            self.by_object[id(result)] = step
            self.by_place.setdefault(place(result), step)
        elif isinstance(result, list | tuple):
            for index, item in enumerate(result):
                self.add(item, Step(ITEM, [step, index], item))

    def overwrite(self, target: torch.Tensor, step: Step) -> None:
        storage = target.untyped_storage().data_ptr()
        stale = Step(UNKNOWN, ["writes to a part of a tensor"], target)
        for tensor in self.tensors:
            if tensor.untyped_storage().data_ptr() == storage:
                new = step if place(tensor) == place(target) else stale
                self.by_object[id(tensor)] = self.by_place[place(tensor)] = new

    def of(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.of(item) for item in value]
        if not torch.is_tensor(value):
            return value
        known = self.by_object.get(id(value)) or self.by_place.get(place(value))
        if known is None and value.dim() == 0:
            return value.item()
        return known or Step(UNKNOWN, ["makes a tensor from Python's numbers"], value)


def reads_operand(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(reads_operand, value))
    return isinstance(value, Step) and (value.op == OPERAND or reads_operand(value.arguments))


def keeps_values(name: str, source: Any, result: Any) -> bool:
    if name in CONVERSIONS:
        return bool(
            result.dtype == source.dtype or source.is_floating_point() & result.is_floating_point()
        )
    return name in KEEP_VALUES


class Calls(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, operands: Tensors) -> None:
        super().__init__()
        self.origins, self.operands = Origins(operands), operands
        self.gradients: dict[int, Step] = {}
        # Those whose gradients are wanted in place of the operands'.
        self.computed: list[torch.Tensor] = []

    def differentiate(self, output: Any, inputs: list[torch.Tensor], seed: Any) -> list[Step]:
        output, seed = (it[0] if isinstance(it, list | tuple) else it for it in (output, seed))
        whole = Step(GRADIENTS, self.origins.of([output, inputs, seed]), None)
        return [Step(ITEM, [whole, index], it) for index, it in enumerate(inputs)]

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        origins, kwargs = self.origins, kwargs or {}
        path = resolve_name(func) or f"{func.__module__}.{func.__name__}"
        name, arguments = path.rpartition(".")[2], origins.of(args)
        result = func(*args, **kwargs)
        if func is torch.Tensor.backward:
            inputs = self.computed or [it for it in self.operands.values() if it.grad is not None]
            steps = self.differentiate(args[0], inputs, kwargs.get("gradient"))
            self.gradients = {id(tensor): it for tensor, it in zip(inputs, steps, strict=True)}
        elif func is torch.Tensor.retain_grad:
            self.computed += [] if args[0].is_leaf else [args[0]]
        elif func is torch.autograd.grad:
            steps = self.differentiate(args[0], [*args[1]], kwargs.get("grad_outputs"))
            for tensor, step in zip(result, steps, strict=True):
                origins.add(tensor, step)
        elif path == "torch.Tensor.grad.__get__":
            if id(result) not in origins.by_object and id(args[0]) in self.gradients:
                origins.add(result, self.gradients[id(args[0])])
        elif name == "__setitem__":
            origins.overwrite(args[0], Step(UNKNOWN, ["writes to a part of a tensor"], None))
        elif keeps_values(name, args and args[0], result):
            origins.add(result, arguments[0])
        else:
            kept = {key: it for key, it in kwargs.items() if key not in PLACEMENT - {"dtype"}}
            keywords = {
                key: origins.of(it)
                for key, it in kept.items()
                if (key, it is None) != ("dtype", True)
            }
            if name.endswith("_") and not name.startswith("_"):
                step = Step(path.removesuffix("_"), arguments, result, keywords)
                origins.overwrite(args[0], arguments[1] if name == "copy_" else step)
            else:
                origins.add(result, Step(path, arguments, result, keywords))
        return result


class Ops(TorchDispatchMode):  # type: ignore[misc]
    """An op that `is_known` does not take is replaced by torch's decomposition of it."""

    def __init__(self, operands: Tensors, is_known: Callable[[Step], bool]) -> None:
        super().__init__()
        self.origins, self.is_known = Origins(operands), is_known
        self.open: list[Any] = []

    def step(self, func: Any, args: Any, kwargs: Any) -> Step:
        step = Step(func.overloadpacket.__name__, [], None)
        for at, it in enumerate(func._schema.arguments):
            if it.name not in PLACEMENT:
                value = args[at] if at < len(args) else kwargs.get(it.name, it.default_value)
                step.arguments.append(self.origins.of(value))
                if not it.has_default_value() or repr(value) != repr(it.default_value):
                    step.needed = len(step.arguments)
        step.is_pointwise = torch.Tag.pointwise in func.tags
        return step

    def decomposed(self, func: Any, args: Any, kwargs: Any) -> Any:
        ways = [getattr(func, "impl_aten", None), func.decompose, decomposition_table.get(func)]
        result = NotImplemented
        self.open.append(func)
        with self:
            for way in filter(None, ways):
                result = way(*args, **kwargs) if result is NotImplemented else result
        self.open.pop()
        return result

    def parts(
        self, whole: torch.Tensor, parts: list[torch.Tensor], axis: int
    ) -> list[torch.Tensor]:
        """torch's own decomposition of a split works on strides, which formulas do not have."""
        ends = [0, *itertools.accumulate(part.shape[axis] for part in parts)]
        with self:
            return [
                torch.ops.aten.slice.Tensor(whole, axis, *it) for it in itertools.pairwise(ends)
            ]

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        if func._schema.is_mutable and name.endswith("_") and not name.startswith("_"):
            with self:
                pure = getattr(torch.ops.aten, name[:-1])
                new = args[1] if name == "copy_" else pure(*args, **kwargs)
                new = new if new.shape == args[0].shape else new.expand(args[0].shape)
                new = new.to(args[0].dtype)
            self.origins.overwrite(args[0], self.origins.of(new))
            return args[0].copy_(new)
        step = self.step(func, args, kwargs)
        if name in ("split", "split_with_sizes"):
            return self.parts(args[0], func(*args, **kwargs), step.arguments[2])
        if name == "_local_scalar_dense" and reads_operand(step.arguments):
            raise Untraceable("its reference looks at the elements to decide what to do")
        is_plain = name in KEEP_VALUES | CONVERSIONS or self.is_known(step) or func in self.open
        if not is_plain and (result := self.decomposed(func, args, kwargs)) is not NotImplemented:
            return result
        step.value = func(*args, **kwargs)
        if getattr(step.value, "dtype", None) == torch.bool:
            step.op = ON_BOOLS.get(name, name)
        is_same = keeps_values(name, args and args[0], step.value)
        source = step.arguments[0] if is_same else step
        if isinstance(source, Step):
            self.origins.add(step.value, source)
        return step.value


def recorded(
    subject: Subject, sample: Sample, mode: Callable[[Tensors], Any], floats: Any = torch.float32
) -> list[Step]:
    """The step that gives each result. Empty if the reference refuses."""
    with subject.refusals():
        tensors = subject.differentiable(subject.tensors(sample, floats))
        with mode(tensors) as recorder:
            results = subject.by_reference(sample, tensors)
        return list(recorder.origins.of(results))
    return []
