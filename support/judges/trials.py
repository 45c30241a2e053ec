"""Calls to ttnn on mock chips. Each call is data, and runs in a child that may crash or hang."""

import ast
import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import chips
import emitted
import mock_chip
import ttnn_api
from serving import FOLDER, Json

MakeTensor = Callable[[Json, Any], Any]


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


def argument(data: Any, device: Any, make: MakeTensor) -> Any:
    if isinstance(data, list):
        return [argument(item, device, make) for item in data]
    if not isinstance(data, dict):
        return data
    ((kind, held),) = data.items()
    if kind == "tensor":
        return make(held, device)
    if kind == "device":
        return device
    if kind == "memory_config":
        return memory_config(held)
    return constant(held) if kind == "library" else float(held)


def prepared(call: Json, device: Any, make: MakeTensor = tensor) -> Callable[[], Any]:
    arguments = [argument(item, device, make) for item in call["arguments"]]
    keywords = {name: argument(item, device, make) for name, item in call["keywords"].items()}
    return functools.partial(constant(call["function"]), *arguments, **keywords)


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


@contextlib.contextmanager
def without_kernels() -> Iterator[None]:
    """Calls are validated and allocate as ever, but compile no kernel."""
    ttnn = ttnn_api.library()
    ttnn.graph.begin_graph_capture(ttnn.graph.RunMode.NO_DISPATCH)
    try:
        yield
    finally:
        ttnn.graph.end_graph_capture()


def tensors_of(given: Any) -> list[Any]:
    ttnn = ttnn_api.library()
    results = given if isinstance(given, list | tuple) else [given]
    # Emitted code takes results from the front, so none counts after a `None`.
    return [*itertools.takewhile(lambda it: isinstance(it, ttnn.Tensor), results)]


def outputs(given: Any) -> list[Json]:
    """Only the capture knows the allocations of `given`, so they must not outlive it."""
    return [*map(described, tensors_of(given))]


def refused(reason: str, place: str) -> Json:
    return {"refused": {"reason": reason, "place": place}}


def attempt(device: Any, _progress: emitted.Progress, call: Json) -> Json:
    try:
        function = prepared(call, device)
        with without_kernels():
            return {"accepted": outputs(function())}
    except Exception as error:
        return refused(*chips.reason(error))


def dry_run(device: Any, progress: emitted.Progress, job: Json, dtypes: list[str]) -> Json:
    ttnn = ttnn_api.library()

    def make_input(_device: Any, shape: list[int], *arguments: Any) -> Any:
        dtype, layout, config = arguments[-3:]
        if config is None:
            return ttnn.zeros(ttnn.Shape(shape), dtype, layout)
        return ttnn.allocate_tensor_on_device(ttnn.Shape(shape), dtype, layout, device, config)

    with without_kernels():
        try:
            found = outputs(emitted.call(job, device, progress, make_input=make_input))
        except Exception as error:
            return {"failed": chips.reason(error)[0]}
    for index, (result, dtype) in enumerate(zip(found, dtypes, strict=True)):
        if result["dtype"] != constant(dtype).name:
            return {"failed": f"result {index} is {result['dtype']}, and not {dtype}"}
    return {"results": []}


class Bench:
    """Keeps each mesh open from one call to the next."""

    def __init__(self) -> None:
        self.open: dict[tuple[chips.Mesh, str], chips.Chips] = {}

    def chips(self, shape: list[int], arch: str) -> chips.Chips:
        key = (shape[0], shape[1]), arch
        if key not in self.open or not self.open[key].is_open():
            cluster = mock_chip.describe_cluster(FOLDER, shape[0] * shape[1], arch)
            self.open[key] = chips.Chips(key[0], {mock_chip.CLUSTER_VARIABLE: str(cluster)})
        return self.open[key]

    def attempt(self, call: Json, seconds: float) -> Json:
        try:
            return dict(self.chips(call["mesh"], "wormhole").do(attempt, call, seconds=seconds))
        except chips.Ended as ended:
            return refused(str(ended), str(ended))

    def dry_run(self, job: Json, dtypes: list[str], arch: str, seconds: float) -> Json:
        try:
            opened = self.chips(job["mesh"], arch)
        except (RuntimeError, ValueError) as error:
            if job["mesh"] == [1, 1]:
                raise
            return {"not_judged": str(error)}
        try:
            return dict(opened.do(dry_run, job, dtypes, seconds=seconds))
        except chips.Ended as ended:
            return {"failed": str(ended)}

    def close(self) -> None:
        for opened in self.open.values():
            if opened.is_open():
                opened.stop()
