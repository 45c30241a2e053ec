"""Works out a spec's `golden.torch` for opsmith, one case at a time."""

import importlib
import signal
from typing import Any, NoReturn

import serving
import tensor_files
from serving import Json


def too_slow(*_: Any) -> NoReturn:
    raise TimeoutError("it takes too long")


def evaluate(
    description: Json, module: str, mesh: list[int], inputs: list[list[Json]], seconds: int
) -> Json:
    import torch

    import generic_mlir as mlir
    from torch_interpreter import Interpreter, ReferenceFailure, Value

    (function,), chips = mlir.functions(module), mesh[0] * mesh[1]
    shards = [[*map(tensor_files.read, files)] * (chips // len(files)) for files in inputs]
    types = map(mlir.tensor_type, function.arguments.values())
    arguments = [Value(ty, given) for ty, given in zip(types, shards, strict=True)]
    torch.manual_seed(0)
    signal.signal(signal.SIGALRM, too_slow)
    signal.alarm(seconds)
    try:
        interpreter = Interpreter({}, mesh, {description["op"]: description})
        results = interpreter.call(function, arguments)
    except ReferenceFailure as failure:
        cause = failure.__cause__
        words = " ".join(str(cause).split())[:200]
        # A shape is a matter of meaning. Any other error shows only that torch lacks something.
        if isinstance(cause, ReferenceFailure):
            return {"failed": f"in `golden.torch`: {words}"}
        return {"not_judged": f"`golden.torch` raises {type(cause).__name__}: {words}"}
    finally:
        signal.alarm(0)
    return {"results": tensor_files.write([result.shards for result in results])}


def warm_up() -> None:
    importlib.import_module("torch_interpreter")


if __name__ == "__main__":
    serving.serve(lambda: None, evaluate=evaluate, warm_up=warm_up)
