"""Run a TTIR module with `opc run` and in PyTorch on the same inputs, and compare the results.

python torch_compare.py model.mlir
python torch_compare.py model.mlir --run model.opsm
"""

import argparse
import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import safe_open

from tools import ToolError, descriptions, opc

# isort: split
import generic_mlir as mlir
from torch_interpreter import Interpreter, ReferenceFailure, Value


@dataclass
class Outcome:
    """Each result of one function, with a leading axis for the devices."""

    actual: list[torch.Tensor]
    expected: list[torch.Tensor]
    is_random: bool


def functions_of(module: Path) -> dict[str, mlir.Function]:
    text = opc("opt", module, "--mlir-print-op-generic")
    return {function.name: function for function in mlir.functions(text)}


def load(file: Path, prefix: str, types: list[str], mesh: list[int]) -> list[Value]:
    """A tensor that differs between devices has leading axes for the mesh."""
    values, chips = [], math.prod(mesh)
    with safe_open(file, "pt") as tensors:
        for index, ty in enumerate(map(mlir.tensor_type, types)):
            tensor = tensors.get_tensor(f"{prefix}{index}")
            shared = tensor.shape == ty.shape
            values.append(
                Value(ty, [tensor] * chips if shared else [*tensor.reshape(chips, *ty.shape)])
            )
    return values


def execute(function: mlir.Function, folder: Path, *arguments: str | Path) -> None:
    """Leaves the inputs and outputs of `opc run` in `folder`."""
    inputs, outputs = folder / "inputs.safetensors", folder / "outputs.safetensors"
    opc("run", *arguments, f"--func={function.name}", "--save-inputs", inputs, "--outputs", outputs)


def saved_mesh(function: mlir.Function, folder: Path) -> list[int]:
    """The mesh that opc ran on, which a module need not state: a result's two extra axes."""
    if not function.result_types:
        raise ReferenceFailure(f"@{function.name} returns nothing to compare")
    with safe_open(folder / "outputs.safetensors", "pt") as tensors:
        shape = tensors.get_slice("result0").get_shape()
    return (
        shape[:2] if len(shape) > len(mlir.tensor_type(function.result_types[0]).shape) else [1, 1]
    )


def saved_inputs(function: mlir.Function, folder: Path) -> list[Value]:
    types = [*function.arguments.values()]
    return load(folder / "inputs.safetensors", "arg", types, saved_mesh(function, folder))


def saved_outputs(function: mlir.Function, folder: Path) -> list[Value]:
    types = function.result_types
    return load(folder / "outputs.safetensors", "result", types, saved_mesh(function, folder))


def replay(functions: dict[str, mlir.Function], function: mlir.Function, folder: Path) -> Outcome:
    """Runs in PyTorch what `execute` left in `folder`."""
    interpreter = Interpreter(functions, saved_mesh(function, folder), descriptions())
    expected = interpreter.call(function, saved_inputs(function, folder))
    return Outcome(
        [torch.stack(value.shards) for value in saved_outputs(function, folder)],
        [torch.stack(value.shards) for value in expected],
        interpreter.drew_random,
    )


def relative_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    """The norm of the difference over the norm of `expected`. Infinities and NaNs must match."""
    actual, expected = actual.double(), expected.double()
    finite = expected.isfinite()
    if not actual[~finite].allclose(expected[~finite], equal_nan=True):
        return math.inf
    difference = float((actual[finite] - expected[finite]).norm().nan_to_num(math.inf, math.inf))
    scale = float(expected[finite].norm())
    return difference / scale if scale else difference


def compare(options: argparse.Namespace) -> bool:
    functions = functions_of(options.module)
    public = (name for name, function in functions.items() if function.is_public)
    function = functions.get(options.func or next(public, ""))
    if function is None:
        raise ReferenceFailure(f"no such function; the module has: {', '.join(functions)}")
    # A flatbuffer has the device's dtypes. Naming its source makes the files have the module's.
    compiled = [options.run, "--golden", options.module, "--tolerance=inf"]
    program = compiled if options.run else [options.module, "--no-golden"]
    with tempfile.TemporaryDirectory() as folder:
        execute(function, Path(folder), *program, "--on", options.on)
        outcome = replay(functions, function, Path(folder))
    errors = list(map(relative_error, outcome.actual, outcome.expected))
    for index, (error, expected) in enumerate(zip(errors, outcome.expected, strict=True)):
        word = "ok" if error <= options.tolerance else "FAIL"
        print(f"result{index}  {list(expected.shape[1:])}  relative error {error:.3g}  {word}")
    if outcome.is_random:
        print("note: the function draws random values, which differ in PyTorch", file=sys.stderr)
    return all(error <= options.tolerance for error in errors)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("module", type=Path, help="a TTIR module")
    parser.add_argument("--run", type=Path, help="what opc runs instead, such as its flatbuffer")
    parser.add_argument("--on", default="sim", help="as for `opc run` (default: sim)")
    parser.add_argument("--func", help="default: the first public function")
    parser.add_argument("--tolerance", type=float, default=0.02, help="default: 0.02")
    options = parser.parse_args()
    try:
        return 0 if compare(options) else 1
    except (ToolError, ReferenceFailure, ValueError) as error:
        print(f"{options.module}: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
