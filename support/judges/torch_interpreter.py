"""Runs a TTIR function in PyTorch, each op by the `golden.torch` text of its spec."""

import ast
import functools
import itertools
import keyword
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

import generic_mlir as mlir

# torch has few kernels for the wide unsigned types.
WIDENED = {
    torch.bfloat16: torch.float32,
    torch.float16: torch.float32,
    torch.uint16: torch.int64,
    torch.uint32: torch.int64,
    torch.uint64: torch.int64,
}


class ReferenceFailure(Exception):
    """An op has no torch text, or its text failed."""


@dataclass
class Value:
    """A tensor on each device of the mesh, row by row. An in-place op replaces `shards`."""

    type: mlir.TensorType
    shards: list[torch.Tensor]


@functools.cache
def compiled(text: str | None) -> Callable[[dict[str, Any]], Any]:
    """A spec's torch text, as a function of its scope."""
    if text is None:
        raise ReferenceFailure("its spec has no torch text")
    *statements, last = ast.parse(text.strip()).body
    if not isinstance(last, ast.Expr):
        raise ReferenceFailure("its torch text does not end in an expression")
    file = "<golden.torch>"
    body = compile(ast.Module(statements, []), file, "exec")
    answer = compile(ast.Expression(last.value), file, "eval")

    def evaluate(scope: dict[str, Any]) -> Any:
        exec(body, scope)
        return eval(answer, scope)

    return evaluate


def widen(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(WIDENED.get(tensor.dtype, tensor.dtype))


def narrow(output: Any, ty: mlir.TensorType) -> torch.Tensor:
    tensor = torch.as_tensor(output)
    if tensor.shape != ty.shape:
        raise ReferenceFailure(f"torch gives shape {list(tensor.shape)}, not {list(ty.shape)}")
    # By way of 64 bits, a float that is out of an integer's range wraps, as an integer does.
    wraps = tensor.is_floating_point() and not ty.dtype.is_floating_point and ty.dtype != torch.bool
    return (tensor.long() if wraps else tensor).detach().to(ty.dtype)


def attribute_value(declared: dict[str, Any], text: str | None) -> Any:
    value = declared["default"] if text is None else mlir.attribute(text)
    if isinstance(value, mlir.Opaque):
        words = re.findall(r"\w+", value)
        if declared["cases"]:
            return declared["cases"][words[-1]]
        if fields := re.findall(r"\w+ = (-?\d+)[,>]", value):
            return [int(field) for field in fields]
        if shape := re.fullmatch(r"#[\w.]+<([\dx]*)>", value):
            return [int(size) for size in re.findall(r"\d+", shape[1])]
    if isinstance(value, torch.Tensor):
        return widen(value)
    if value is not None and declared["float"]:
        return mlir.number(repr(float(value)), torch.float32) if text is None else value
    if value is not None and (length := declared["spread"]):
        items = value if isinstance(value, list) else [value]
        return list(itertools.islice(itertools.cycle(items), length))
    return value


def operand_groups(op: mlir.Operation, declared: list[dict[str, Any]]) -> list[list[str]]:
    arities = [operand["arity"] for operand in declared]
    if len(arities) - arities.count("one") > 1:
        sizes = mlir.attribute(op.attributes["operandSegmentSizes"])
    else:
        spare = len(op.operands) - arities.count("one")
        sizes = [1 if arity == "one" else spare for arity in arities]
    names = iter(op.operands)
    return [list(itertools.islice(names, size)) for size in sizes]


class Scope:
    """What an op's torch text sees on one device."""

    def __init__(self, mesh: list[int], device: int) -> None:
        self.mesh, self.device = mesh, device
        self.operands: list[tuple[torch.Tensor, Value, int]] = []
        self.names: dict[str, Any] = {
            "torch": torch,
            "math": math,
            "mesh": mesh,
            "device": list(divmod(device, mesh[1])),
            "gathered": self.gathered,
            "declared": self.declared,
            "quantization": lambda x: self.declared(x).quantization,
        }

    def set(self, name: str, value: Any) -> None:
        self.names[name + "_" * keyword.iskeyword(name)] = value

    def operand(self, value: Value, in_place: bool, is_count: bool) -> torch.Tensor:
        tensor = widen(value.shards[self.device])
        tensor = tensor.int() if is_count else tensor
        if in_place:
            tensor = tensor.clone(memory_format=torch.contiguous_format)
        else:
            # A view of its own, so that it can be told from another operand of the same value.
            tensor = tensor.contiguous().view(tensor.shape)
        self.operands.append((tensor, value, -1 if in_place else tensor._version))
        return tensor

    def source(self, operand: torch.Tensor) -> Value:
        for tensor, value, _ in self.operands:
            if tensor is operand:
                return value
        raise ReferenceFailure("expected an operand itself, not a tensor computed from one")

    def declared(self, x: torch.Tensor | mlir.TensorType) -> mlir.TensorType:
        return x if isinstance(x, mlir.TensorType) else self.source(x).type

    def gathered(self, x: torch.Tensor, mesh_axis: int | None) -> list[torch.Tensor]:
        shards, columns = self.source(x).shards, self.mesh[1]
        if mesh_axis is None:
            return [widen(shard) for shard in shards]
        row, column = divmod(self.device, columns)
        along = shards[column::columns] if mesh_axis == 0 else shards[row * columns :][:columns]
        return [widen(shard) for shard in along]

    def evaluate(self, text: str | None) -> list[Any]:
        try:
            outputs = compiled(text)(self.names)
        finally:
            # The scope and its functions refer to each other, which would keep tensors alive.
            self.names.clear()
        if any(version not in (-1, tensor._version) for tensor, _, version in self.operands):
            raise ReferenceFailure("its torch text changes an operand that is not in place")
        return list(outputs) if isinstance(outputs, tuple | list) else [outputs]


@dataclass
class Interpreter:
    functions: dict[str, mlir.Function]
    mesh: list[int]
    # What the generator says of each op, by the op's name with its dialect.
    descriptions: dict[str, dict[str, Any]]
    # Whether an op with random values has run, after which values cannot be compared.
    drew_random: bool = False

    def call(self, function: mlir.Function, arguments: list[Value]) -> list[Value]:
        """Empties `arguments`, so that each tensor is freed after its last use."""
        live = dict(zip(function.arguments, arguments, strict=True))
        arguments.clear()
        *body, last = function.operations
        last_use = {name: op for op in function.operations for name in op.operands}
        for op in body:
            try:
                live.update(zip(op.results, self.operation(op, live), strict=True))
            except Exception as cause:
                where = f"@{function.name}: {', '.join(op.results)} = {op.name}"
                raise ReferenceFailure(f"{where}: {cause}") from cause
            for name in {*op.operands, *op.results}:
                if last_use.get(name, op) is op:
                    del live[name]
        return [live[name] for name in last.operands]

    def operation(self, op: mlir.Operation, live: dict[str, Value]) -> list[Value]:
        if op.name == "func.call":
            callee = self.functions[mlir.attribute(op.attributes["callee"])]
            return self.call(callee, [live[name] for name in op.operands])
        if op.name not in self.descriptions:
            raise ReferenceFailure("no spec defines it")
        spec = self.descriptions[op.name]
        self.drew_random |= spec["random"]
        groups = list(zip(spec["operands"], operand_groups(op, spec["operands"]), strict=True))
        results = [Value(mlir.tensor_type(text), []) for text in op.result_types]
        changed = [live[used] for operand, group in groups if operand["in_place"] for used in group]
        # Where booleans alone make a number, they count as 0 and 1. torch's sum of two is their or.
        given, made = (
            {it.type.dtype for it in each} for each in (map(live.__getitem__, op.operands), results)
        )
        is_count = given == {torch.bool} and made == {torch.int32}
        per_device = []
        for device in range(math.prod(self.mesh)):
            scope = Scope(self.mesh, device)
            types = [result.type for result in results]
            for index, result in enumerate(spec["results"]):
                variadic = index == len(spec["results"]) - 1 and len(types) > index + 1
                scope.set(result, types[index:] if variadic else next(iter(types[index:]), None))
            for declared in spec["attrs"]:
                text = op.attributes.get(declared["name"])
                scope.set(declared["name"], attribute_value(declared, text))
            for operand, group in groups:
                tensors = [
                    scope.operand(live[used], operand["in_place"], is_count) for used in group
                ]
                variadic = operand["arity"] == "variadic"
                scope.set(operand["name"], tensors if variadic else next(iter(tensors), None))
            per_device.append(scope.evaluate(spec["torch"]))
        for index, value in enumerate(results or changed):
            value.shards = [narrow(outputs[index], value.type) for outputs in per_device]
        return results
