"""Run a TTIR module through Linalg under mlir-runner, and compare its results with PyTorch's.

python linalg_runner.py model.mlir
"""

import argparse
import sys
import tempfile
from pathlib import Path

import torch

from tools import LLVM, ToolError, descriptions, opc, run

# isort: split
import generic_mlir as mlir
import torch_compare
from torch_interpreter import Interpreter, ReferenceFailure, Value

TO_LLVM = [
    "--one-shot-bufferize=bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map",
    "--buffer-deallocation-pipeline",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-math-to-funcs",
    "--convert-math-to-libm",
    "--arith-expand=include-bf16",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
SUPPORT = LLVM.parent / "lib/libmlir_c_runner_utils.so.22.1"
FLOATS = {torch.bfloat16: "bf16", torch.float16: "f16", torch.float32: "f32", torch.float64: "f64"}


def spelled(ty: mlir.TensorType, kind: str) -> str:
    """The type as upstream has it, where integers are signless."""
    element = "i1" if ty.dtype == torch.bool else FLOATS.get(ty.dtype, f"i{ty.dtype.itemsize * 8}")
    return f"{kind}<{''.join(f'{size}x' for size in ty.shape)}{element}>"


def harness(functions: list[mlir.Function], outputs: list[mlir.TensorType]) -> str:
    """A `main` that reads each function's arguments from stdin, and writes its results to stdout.

    `outputs` gains the type of each tensor that it writes.
    """
    lines: list[str] = []

    def transfer(call: str, stream: int, buffer: str, ty: mlir.TensorType) -> None:
        name, size = f"%t{len(lines)}", torch.Size(ty.shape).numel() * ty.dtype.itemsize
        lines.extend([
            f"{name}_index = memref.extract_aligned_pointer_as_index {buffer} "
            f": {spelled(ty, 'memref')} -> index",
            f"{name}_address = arith.index_cast {name}_index : index to i64",
            f"{name}_stream = arith.constant {stream} : i32",
            f"{name}_size = arith.constant {size} : i64",
            f"{name} = func.call @{call}({name}_stream, {name}_address, {name}_size) "
            ": (i32, i64, i64) -> i64",
        ])  # fmt: skip

    for number, function in enumerate(functions):
        takes = [mlir.tensor_type(text) for text in function.arguments.values()]
        gives = [mlir.tensor_type(text) for text in function.result_types]
        for index, ty in enumerate(takes):
            name, memref = f"%in{number}_{index}", spelled(ty, "memref")
            lines.append(f"{name}_buffer = memref.alloc() : {memref}")
            transfer("read", 0, f"{name}_buffer", ty)
            lines.append(
                f"{name} = bufferization.to_tensor {name}_buffer restrict "
                f": {memref} to {spelled(ty, 'tensor')}"
            )
        arguments = ", ".join(f"%in{number}_{index}" for index in range(len(takes)))
        types = [", ".join(spelled(ty, "tensor") for ty in side) for side in (takes, gives)]
        lines.append(
            f"%out{number}:{len(gives)} = func.call @{function.name}({arguments}) "
            f": ({types[0]}) -> ({types[1]})"
        )
        for index, ty in enumerate(gives):
            name, memref = f"%copy{number}_{index}", spelled(ty, "memref")
            lines.append(f"{name} = memref.alloc() : {memref}")
            lines.append(
                f"bufferization.materialize_in_destination %out{number}#{index} in writable "
                f"{name} : ({spelled(ty, 'tensor')}, {memref}) -> ()"
            )
            transfer("write", 1, name, ty)
            outputs.append(ty)
    declared = [f"func.func private @{name}(i32, i64, i64) -> i64" for name in ("read", "write")]
    return "\n".join([*declared, "func.func @run_all() {", *lines, "return", "}"])


def raw(tensor: torch.Tensor) -> bytes:
    return bytes(tensor.flatten().contiguous().view(torch.uint8).numpy().tobytes())


def execute(
    module: Path, functions: list[mlir.Function], inputs: list[list[Value]], folder: Path
) -> list[list[torch.Tensor]]:
    """Each function's results. Upstream's tools alone take the Linalg from here."""
    linalg = opc("compile", module, "--emit=linalg")
    types: list[mlir.TensorType] = []
    whole = f"{linalg.rstrip().removesuffix('}')}{harness(functions, types)}\n}}"
    (folder / "llvm.mlir").write_text(run(LLVM / "mlir-opt", *TO_LLVM, stdin=whole))
    (folder / "stdin").write_bytes(b"".join(raw(v.shards[0]) for each in inputs for v in each))
    runner = (LLVM / "mlir-runner", folder / "llvm.mlir", "-e=run_all", "-entry-point-result=void")
    libraries = f"-shared-libs={SUPPORT}"
    run("sh", "-c", '"$@" <"$0/stdin" >"$0/stdout"', folder, *runner, libraries)
    with (folder / "stdout").open("rb") as written:
        tensors = [torch.empty(ty.shape, dtype=ty.dtype) for ty in types]
        for tensor in filter(torch.Tensor.numel, tensors):
            data = torch.frombuffer(bytearray(written.read(tensor.nbytes)), dtype=torch.uint8)
            tensor.copy_(data.view(tensor.dtype).reshape(tensor.shape))
    return [[tensors.pop(0) for _ in function.result_types] for function in functions]


def outcomes(module: Path, folder: Path) -> dict[str, torch_compare.Outcome]:
    """Each public function under mlir-runner and in PyTorch, on the same seeded inputs."""
    known = torch_compare.functions_of(module)
    functions = [function for function in known.values() if function.is_public]
    inputs = []
    for function in functions:
        torch_compare.execute(function, folder, module, "--on=golden")
        saved = torch_compare.saved_inputs(function, folder)
        inputs.append([Value(value.type, [value.shards[0].clone()]) for value in saved])
    found = {}
    results = execute(module, functions, inputs, folder)
    for function, given, actual in zip(functions, inputs, results, strict=True):
        interpreter = Interpreter(known, [1, 1], descriptions())
        expected = [value.shards[0] for value in interpreter.call(function, given)]
        found[function.name] = torch_compare.Outcome(actual, expected, interpreter.drew_random)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("module", type=Path, help="a TTIR module for one chip")
    parser.add_argument("--tolerance", type=float, default=0.02, help="default: 0.02")
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as folder:
            found = outcomes(options.module, Path(folder))
    except (ToolError, ReferenceFailure, ValueError) as error:
        print(f"{options.module}: {error}", file=sys.stderr)
        return 1
    agrees = True
    for name, outcome in found.items():
        errors = map(torch_compare.relative_error, outcome.actual, outcome.expected)
        for index, difference in enumerate(errors):
            word = "ok" if difference <= options.tolerance else "FAIL"
            agrees &= word == "ok"
            print(f"@{name}  result{index}  relative error {difference:.3g}  {word}")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
