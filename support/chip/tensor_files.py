"""Tensors on their way to and from Opsmith: a file of bare elements for each chip."""

from typing import Any

from serving import FOLDER, Json

DTYPES = {
    "f32": "float32",
    "f64": "float64",
    "f16": "float16",
    "bf16": "bfloat16",
    "i1": "bool",
    "ui1": "bool",
    **{f"{sign}i{bits}": f"int{bits}" for sign in ("", "s") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def read(file: Json) -> Any:
    import torch

    dtype, data = getattr(torch, DTYPES[file["dtype"]]), (FOLDER / file["name"]).read_bytes()
    flat = torch.frombuffer(bytearray(data), dtype=dtype) if data else torch.empty(0, dtype=dtype)
    return flat.reshape(file["shape"])


def write(results: list[list[Any]]) -> list[list[Json]]:
    """`results` has a tensor for each chip of each result."""
    import torch

    def one(name: str, tensor: Any) -> Json:
        flat = tensor.detach().reshape(-1).clone(memory_format=torch.contiguous_format)
        (FOLDER / name).write_bytes(flat.view(torch.uint8).numpy().tobytes())
        dtype = next(ours for ours, it in DTYPES.items() if getattr(torch, it) == tensor.dtype)
        return {"name": name, "shape": list(tensor.shape), "dtype": dtype}

    return [
        [one(f"result{index}.{chip}", tensor) for chip, tensor in enumerate(shards)]
        for index, shards in enumerate(results)
    ]
