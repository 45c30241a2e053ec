"""Run a TTIR model as eager PyTorch would: one native call for each op, in the model's dtypes.

python tests/benchmarks/torch_model.py GENERIC_MLIR INPUTS OUTPUTS CALLS

INPUTS and OUTPUTS are the safetensors files of `opc run`. Prints the seconds of the fastest call,
the peak KiB, the KiB after importing torch, and the largest relative error between the results.
"""

import json
import math
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

sys.path.append(str(Path(__file__).resolve().parents[2] / "support/judges"))
import generic_mlir as mlir

Kernel = Callable[..., Any]

PLAIN: dict[str, Kernel] = {
    "add": torch.add,
    "cos": torch.cos,
    "div": torch.div,
    "eq": torch.eq,
    "exp": torch.exp,
    "gelu": functional.gelu,
    "le": torch.le,
    "logical_not": torch.logical_not,
    "lt": torch.lt,
    "maximum": torch.maximum,
    "multiply": torch.mul,
    "ne": torch.ne,
    "neg": torch.neg,
    "pow": torch.pow,
    "rsqrt": torch.rsqrt,
    "sigmoid": torch.sigmoid,
    "sin": torch.sin,
    "subtract": torch.sub,
    "tanh": torch.tanh,
    "where": torch.where,
}
REDUCTIONS: dict[str, Kernel] = {"max": torch.amax, "reduce_or": torch.any, "sum": torch.sum}


def matmul(a: Any, b: Any, **axes: list[int]) -> Any:
    batch = list(range(a.dim() - 2))
    if [*axes.values()] != [batch, batch, [a.dim() - 1], [b.dim() - 2]]:
        raise SystemExit(f"this dot_general is no plain matmul: {axes}")
    return a @ b


def kernel(name: str, at: dict[str, Any], result: mlir.TensorType | None) -> Kernel:
    """All that depends on attributes alone is worked out here, outside the timing."""
    match name:
        case _ if name in PLAIN:
            return PLAIN[name]
        case _ if name in REDUCTIONS:
            return partial(REDUCTIONS[name], dim=at["dim_arg"], keepdim=at["keep_dim"])
        case "argmax":
            return partial(torch.argmax, dim=at["dim_arg"][0], keepdim=at["keep_dim"])
        case "constant":
            return lambda: at["value"]
        case "arange":
            return lambda: torch.arange(at["start"], at["end"], at["step"])
        case "typecast" if result:
            # torch has few kernels for unsigned integers, and these are only ever indices.
            dtype = torch.int64 if result.dtype == torch.uint32 else result.dtype
            return lambda x: x.to(dtype)
        case "reshape" if result:
            return partial(torch.reshape, shape=result.shape)
        case "broadcast" if result:
            return partial(torch.broadcast_to, size=result.shape)
        case "permute":
            return partial(torch.permute, dims=at["permutation"])
        case "slice_static":
            index = tuple(map(slice, at["begins"], at["ends"], at["step"]))
            return lambda x: x[index]
        case "concat":
            return lambda *parts: torch.cat(parts, at["dim"])
        case "pad":
            pairs = zip(at["padding"][-2::-2], at["padding"][::-2], strict=True)
            amounts = [amount for pair in pairs for amount in pair]
            return partial(functional.pad, pad=amounts, value=at["value"])
        case "dot_general":
            return partial(matmul, **dict(sorted(at.items())))
        case "embedding":
            return functional.embedding
        case "layer_norm":
            return lambda x, weight=None, bias=None: functional.layer_norm(
                x, at["normalized_shape"], weight, bias, at["epsilon"]
            )
        case "rms_norm":
            return lambda x, weight: functional.rms_norm(
                x, at["normalized_shape"], weight, at["epsilon"]
            )
        case "batch_norm_inference":
            return lambda x, scale, offset, mean, variance: functional.batch_norm(
                x, mean, variance, scale, offset, eps=at["epsilon"]
            )
        case "conv2d":
            # Channels-last is what PyTorch's own guide advises for speed on the CPU.
            return lambda x, weight: functional.conv2d(
                x.contiguous(memory_format=torch.channels_last),
                weight,
                None,
                at["stride"],
                at["padding"][:2],
                at["dilation"],
                at["groups"],
            )
        case "max_pool2d":
            return lambda x: functional.max_pool2d(
                x.permute(0, 3, 1, 2), at["kernel"], at["stride"], at["padding"][:2]
            ).permute(0, 2, 3, 1)
        case "update_cache":
            return lambda cache, x, at: cache.index_copy_(2, at.long(), x.permute(2, 1, 0, 3))
        case "fill_cache":
            user = at["batch_offset"]
            return lambda cache, x: cache[user : user + len(x), :, : x.shape[2]].copy_(x)
    raise SystemExit(f"the peer has no torch call for ttir.{name}")


def read(path: Path, prefix: str, types: list[str]) -> list[Any]:
    """Into memory, as opc holds them: a mapped file would count only in part."""
    with path.open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        header, tensors = json.loads(file.read(size)), []
        for index, ty in enumerate(map(mlir.tensor_type, types)):
            file.seek(8 + size + header[f"{prefix}{index}"]["data_offsets"][0])
            data = torch.empty(math.prod(ty.shape) * ty.dtype.itemsize, dtype=torch.uint8)
            file.readinto(data.numpy().data)
            tensors.append(data.view(ty.dtype).reshape(ty.shape))
    return tensors


class Model:
    """Ops on constants and parameters alone run once, as they do in opc."""

    def __init__(self, function: mlir.Function, inputs: list[Any]) -> None:
        *body, last = function.operations
        self.known = dict(zip(function.arguments, inputs, strict=True))
        self.returned = last.operands
        self.steps: list[tuple[Kernel, list[str], str, list[str]]] = []
        kinds = mlir.split(function.attributes.get("arg_attrs", "[]")[1:-1])
        fixed = {
            name
            for name, kind in zip(function.arguments, kinds, strict=False)
            if "<parameter>" in kind or "<constant>" in kind
        }
        last_use = {name: op for op in function.operations for name in op.operands}
        for op in body:
            attributes = {name: mlir.attribute(text) for name, text in op.attributes.items()}
            result = next(map(mlir.tensor_type, op.result_types), None)
            call = kernel(op.name.removeprefix("ttir."), attributes, result)
            if op.results and fixed.issuperset(op.operands):
                self.known[op.results[0]] = call(*(self.known[name] for name in op.operands))
                fixed.add(op.results[0])
            else:
                freed = [name for name in {*op.operands} if last_use[name] is op]
                self.steps.append((call, op.operands, "".join(op.results), freed))

    def call(self) -> tuple[float, list[Any]]:
        """Only the time inside torch's calls counts, and that of freeing their results."""
        live, seconds = dict(self.known), 0.0
        for call, operands, result, freed in self.steps:
            arguments = [live[name] for name in operands]
            start = time.perf_counter()
            live[result] = call(*arguments)
            del arguments
            for name in freed:
                del live[name]
            seconds += time.perf_counter() - start
        return seconds, [live[name] for name in self.returned]


def relative_error(ours: Any, theirs: Any) -> float:
    """On a sample, so that the check adds nothing to the peak of memory."""
    ours, theirs = (x.flatten()[:: 1 + x.numel() // 100_003].float() for x in (ours, theirs))
    return float((ours - theirs).norm() / theirs.norm())


def main() -> None:
    imported = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    module, inputs, outputs = map(Path, sys.argv[1:4])
    function = next(f for f in mlir.functions(module.read_text()) if f.is_public)
    model = Model(function, read(inputs, "arg", [*function.arguments.values()]))
    with torch.inference_mode():
        seconds = [model.call()[0] for _ in range(int(sys.argv[4]) - 1)]
        last, results = model.call()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    pairs = zip(read(outputs, "result", function.result_types), results, strict=True)
    error = max(relative_error(*pair) for pair in pairs if pair[0].is_floating_point())
    print(min([*seconds, last]), peak, imported, error)


if __name__ == "__main__":
    main()
