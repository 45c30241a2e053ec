"""What ttnn's graph capture records of each library call that an emitted script makes."""

import functools
import json
from pathlib import Path
from typing import Any

import ttnn

MARK = "opsmith.call"
Json = dict[str, Any]


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, ttnn.Tensor) else []


def described(tensor: Any) -> Json:
    memory, size = "host", 0
    if tensor.storage_type() == ttnn.StorageType.DEVICE:
        config = tensor.memory_config()
        memory = config.buffer_type.name.lower()
        if config.is_sharded():
            memory = f"{config.memory_layout.name.lower()}({config.shard_spec.num_cores()})"
        size = tensor.buffer_num_pages() * tensor.buffer_aligned_page_size()
    form = [list(tensor.shape), tensor.dtype.name, tensor.layout.name.lower(), memory]
    return {"id": id(tensor), "form": form, "bytes": size}


class Watched:
    """Stands for `ttnn`, or a module under it, and notes each call that has tensors."""

    def __init__(self, module: Any, calls: list[Json]) -> None:
        self.module, self.calls = module, calls

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.module, name)
        if isinstance(member, type(ttnn)):
            return Watched(member, self.calls)
        is_op = callable(member) and not isinstance(member, type) and name != "deallocate"
        return functools.partial(self.call, name, member) if is_op else member

    def call(self, name: str, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        operands = [*map(described, tensors_in([*arguments, *keywords.values()]))]
        ttnn.graph.track_function_start(MARK)
        given = function(*arguments, **keywords)
        ttnn.graph.track_function_end()
        results = [*map(described, tensors_in(given))]
        self.calls.append({"name": name, "operands": operands, "results": results})
        return given


def peaks(trace: list[Json]) -> list[int]:
    """For each marked call, the most bytes of buffers that it has added at once."""
    found, live = list[int](), None
    for node in trace:
        kind, facts = node["node_type"], node["params"] or {}
        if facts.get("name") == MARK:
            live = 0 if kind == "function_start" else None
            found += [0] if live == 0 else []
        elif live is not None and kind in ("buffer_allocate", "buffer_deallocate"):
            live += int(facts["size"]) * (1 if kind == "buffer_allocate" else -1)
            found[-1] = max(found[-1], live)
    return found


def record(script: dict[str, Any]) -> None:
    """Runs the script that has these globals, and writes the records beside it as JSON."""
    records: dict[str, list[Json]] = {}

    def captured(name: str, function: Any, *arguments: Any) -> Any:
        calls = records[name] = []
        script["ttnn"] = Watched(ttnn, calls)
        ttnn.graph.begin_graph_capture(ttnn.graph.RunMode.NORMAL)
        try:
            return function(*arguments)
        finally:
            script["ttnn"] = ttnn
            for call, peak in zip(calls, peaks(ttnn.graph.end_graph_capture()), strict=False):
                call["peak"] = peak

    for name in [name for name in script if f"check_{name}" in script]:
        script[name] = functools.partial(captured, name, script[name])
    script["main"]()
    Path(script["__file__"]).with_suffix(".json").write_text(json.dumps(records))
