"""Calls to ttnn on mock chips. Each call is data, and runs in a child that may crash or hang."""

import ast
import itertools
import multiprocessing
import os
import re
import signal
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import mock_chip
import ttnn_api

L1_SMALL_SIZE = 32768
OPENING_SECONDS = 300

Json = dict[str, Any]


def constant(spelling: str) -> Any:
    """What the type table spells in Python: literals, and ttnn's own constants and classes."""

    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.List):
            return [value(item) for item in node.elts]
        if isinstance(node, ast.Call) and isinstance(kind := value(node.func), type):
            keywords = {str(keyword.arg): value(keyword.value) for keyword in node.keywords}
            return kind(*map(value, node.args), **keywords)
        if isinstance(node, ast.Attribute):
            scope, _, path = ast.unparse(node).partition(".")
            if scope != "ttnn" or (found := ttnn_api.member(path)) is None:
                raise AttributeError(f"there is no {ast.unparse(node)}")
            return found
        return ast.literal_eval(node)

    return value(ast.parse(spelling, mode="eval").body)


def memory_config(form: Json) -> Any:
    ttnn = ttnn_api.library()
    if form["memory"] != "height_sharded":
        return {"dram": ttnn.DRAM_MEMORY_CONFIG, "l1": ttnn.L1_MEMORY_CONFIG}[form["memory"]]
    corners = [(ttnn.CoreCoord(*box[:2]), ttnn.CoreCoord(*box[2:])) for box in form["core_ranges"]]
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(*pair) for pair in corners])
    shards = ttnn.ShardSpec(cores, form["shard_shape"], ttnn.ShardOrientation.ROW_MAJOR)
    return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, shards)


def tensor(form: Json, device: Any) -> Any:
    ttnn = ttnn_api.library()
    shape, dtype = ttnn.Shape(form["shape"]), constant(form["dtype"])
    layout = ttnn.TILE_LAYOUT if form["tiled"] else ttnn.ROW_MAJOR_LAYOUT
    if form["memory"] == "host":
        return ttnn.zeros(shape, dtype, layout)
    return ttnn.allocate_tensor_on_device(shape, dtype, layout, device, memory_config(form))


def argument(data: Any, device: Any) -> Any:
    if isinstance(data, list):
        return [argument(item, device) for item in data]
    if not isinstance(data, dict):
        return data
    ((kind, held),) = data.items()
    if kind == "tensor":
        return tensor(held, device)
    if kind == "device":
        return device
    if kind == "memory_config":
        return memory_config(held)
    return constant(held) if kind == "library" else float(held)


def described(result: Any) -> Json:
    ttnn = ttnn_api.library()
    memory, cores = "host", 0
    if result.storage_type() == ttnn.StorageType.DEVICE:
        config = result.memory_config()
        is_interleaved = config.memory_layout == ttnn.TensorMemoryLayout.INTERLEAVED
        memory = (config.buffer_type if is_interleaved else config.memory_layout).name.lower()
        cores = config.shard_spec.grid.num_cores() if config.shard_spec else 0
    return {
        "shape": list(result.shape),
        "dtype": result.dtype.name,
        "tiled": result.layout == ttnn.TILE_LAYOUT,
        "memory": memory,
        "cores": cores,
    }


def refusal(error: Exception) -> Json:
    """ttnn's own words, and the place in its source that says them."""
    text = re.split(r"backtrace:|Invoked with types", str(error))[0]
    check, _, info = text.partition("\ninfo:\n")
    found = re.match(r"TT_\w+ @ \S*?([\w.]+:\d+): (.*)", check, re.DOTALL)
    reason = info.strip() or (found[2] if found else f"{type(error).__name__}: {check}")
    if isinstance(error, TypeError) and "incompatible function arguments" in text:
        reason = "no overload takes these arguments"
    reason = " ".join(reason.replace("tt::tt_metal::", "").split())[:300]
    return {"refused": {"reason": reason, "place": found[1] if found else reason}}


def attempt(call: Json, device: Any) -> Json:
    ttnn = ttnn_api.library()
    try:
        function = constant(call["function"])
        arguments = [argument(item, device) for item in call["arguments"]]
        keywords = {name: argument(item, device) for name, item in call["keywords"].items()}
        # Validates and allocates as ever, but compiles no kernel.
        ttnn.graph.begin_graph_capture(ttnn.graph.RunMode.NO_DISPATCH)
        try:
            given = function(*arguments, **keywords)
            results = given if isinstance(given, list | tuple) else [given]
            # Emitted code takes results from the front, so none counts after a `None`.
            results = [*itertools.takewhile(lambda it: isinstance(it, ttnn.Tensor), results)]
            return {"accepted": [*map(described, results)]}
        finally:
            # Before the capture ends, since only it knows these allocations.
            given = results = ()
            ttnn.graph.end_graph_capture()
    except Exception as error:
        return refusal(error)


def work(pipe: Connection, scratch: Path, mesh: tuple[int, int]) -> None:
    ttnn = ttnn_api.library()
    try:
        cluster = mock_chip.describe_cluster(scratch, mesh[0] * mesh[1])
        os.environ[mock_chip.CLUSTER_VARIABLE] = str(cluster)
        if mesh == (1, 1):
            device = ttnn.open_device(device_id=0, l1_small_size=L1_SMALL_SIZE)
        else:
            ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
            device = ttnn.open_mesh_device(ttnn.MeshShape(*mesh), l1_small_size=L1_SMALL_SIZE)
        pipe.send(None)
    except Exception as error:
        pipe.send(refusal(error)["refused"]["reason"])
        return
    while True:
        pipe.send(attempt(pipe.recv(), device))


class Chips:
    """A child with an open mesh."""

    def __init__(self, scratch: Path, mesh: tuple[int, int]) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        self.child = os.fork()
        if not self.child:
            try:
                self.pipe.close()
                work(theirs, scratch, mesh)
            finally:
                os._exit(1)
        theirs.close()
        try:
            fault = self.answer(OPENING_SECONDS)
        except ChildProcessError as error:
            fault = str(error)
        if fault:
            raise RuntimeError(f"cannot open {mesh[0]}x{mesh[1]} mock chips: {fault}")

    def answer(self, seconds: float) -> Any:
        if not self.pipe.poll(seconds):
            self.stop()
            raise ChildProcessError(f"ttnn hangs: no answer in {seconds:g} s")
        try:
            return self.pipe.recv()
        except EOFError:
            code = os.waitstatus_to_exitcode(os.waitpid(self.child, 0)[1])
            cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
            raise ChildProcessError(f"ttnn crashes with {cause}") from None

    def stop(self) -> None:
        os.kill(self.child, signal.SIGKILL)
        os.waitpid(self.child, 0)


class Bench:
    """Keeps each mesh open from one call to the next."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.open: dict[tuple[int, int], Chips] = {}

    def attempt(self, call: Json, seconds: float) -> Json:
        mesh = tuple(call["mesh"])
        if mesh not in self.open:
            self.open[mesh] = Chips(self.scratch, mesh)
        self.open[mesh].pipe.send(call)
        try:
            return dict(self.open[mesh].answer(seconds))
        except ChildProcessError as error:
            del self.open[mesh]
            return {"refused": {"reason": str(error), "place": str(error)}}

    def close(self) -> None:
        for chips in self.open.values():
            chips.stop()
