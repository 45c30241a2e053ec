"""Runs emitted scripts on ttnn's real kernels: on ttsim, or on a card."""

import importlib
import importlib.util
import os
import re
import zlib
from pathlib import Path
from typing import Any

import chips
import emitted
import serving
import tensor_files
from serving import Json

SIMULATOR = os.environ.get("TT_METAL_SIMULATOR")
TILE = 32
# Where ttsim stops for reasons of its own. Wormhole's unpacker does so for any 32-bit operand.
OWN_STOP = re.compile(r"(Unsupported|Unimplemented|Untested)Functionality|MissingSpecification")
OWN_STOP_ON_WORMHOLE = "UndefinedBehavior: tensix_unpacr"


class NoChips(Exception):
    """ttsim has stopped before any call of ours."""


def last_stop(log: str) -> str:
    """The line with which ttsim has ended the process, if it has."""
    return str(["", *re.findall(r"ERROR: (.*)", log)][-1]).strip()


def toolchain() -> Path | None:
    """SFPI, where ttnn looks for it."""
    wheel = importlib.util.find_spec("ttnn")
    own = Path(wheel.origin).parent if wheel and wheel.origin else Path()
    root = Path(os.environ.get("TT_METAL_RUNTIME_ROOT", own))
    places = [root / "runtime/sfpi", Path("/opt/tenstorrent/sfpi")]
    return next((place for place in places if (place / "compiler").is_dir()), None)


def on_device(shard: Any, dtype: Any, layout: Any, padding: float | None) -> tuple[Any, Any]:
    """A host tensor, and the shape to view it in if it has been padded."""
    import torch
    import ttnn

    values = shard if shard.is_floating_point() else shard.long()
    shape = list(values.shape)
    if padding is None or layout != ttnn.TILE_LAYOUT or len(shape) < 2 or not values.numel():
        return ttnn.from_torch(values, dtype, layout=layout), None
    filler = padding if values.is_floating_point() else min(padding, 255)
    spare = [0, -shape[-1] % TILE, 0, -shape[-2] % TILE]
    padded = torch.nn.functional.pad(values, spare, value=filler)
    return ttnn.from_torch(padded, dtype, layout=layout), ttnn.Shape(shape)


def work(device: Any, progress: emitted.Progress, job: Json, padding: float | None) -> Json:
    import ttnn

    files, count = iter(job["inputs"]), job["mesh"][0] * job["mesh"][1]

    def make_input(*arguments: Any) -> Any:
        dtype, layout, memory_config = arguments[-3:]
        is_padded = memory_config == ttnn.DRAM_MEMORY_CONFIG
        parts = [
            on_device(tensor_files.read(file), dtype, layout, padding if is_padded else None)
            for file in next(files)
        ]
        tensor, view = parts[0]
        if len(parts) > 1:
            tensor = ttnn.from_host_shards([it for it, _ in parts], ttnn.MeshShape(*job["mesh"]))
        if memory_config is not None:
            tensor = ttnn.to_device(tensor, device, memory_config=memory_config)
        return tensor if view is None else ttnn.reshape(tensor, view, tensor.padded_shape)

    def after_last(step: int) -> None:
        # A kernel may still be running when its call returns.
        ttnn.synchronize_device(device)
        progress(step)

    try:
        results = emitted.call(job, device, after_last, make_input=make_input)
        shards = [ttnn.get_device_tensors(it) if count > 1 else [it] for it in results]
        return {"results": tensor_files.write([[*map(ttnn.to_torch, it)] for it in shards])}
    except Exception as error:
        return {"failed": chips.reason(error)[0]}
    finally:
        device.clear_program_cache()


def chip_count(_device: Any, _progress: emitted.Progress) -> int:
    import ttnn

    return int(ttnn.get_num_devices())


def arch_name(_device: Any, _progress: emitted.Progress) -> str:
    import ttnn

    return str(ttnn.get_arch_name())


class Kernels:
    """One mesh is open at a time, since all are made of the same chips."""

    def __init__(self) -> None:
        self.open: tuple[chips.Mesh, chips.Chips] | None = None
        self.arch, self.count = "", 0
        # Where ttsim has stopped as the fabric between its chips was starting.
        self.fabric_stop = ""

    def opened(self, mesh: chips.Mesh) -> chips.Chips:
        if not self.open or self.open[0] != mesh or not self.open[1].is_open():
            self.close()
            # Here, so that each child that takes the place of a stopped one has them already.
            for package in ("torch", "ttnn"):
                importlib.import_module(package)
            self.open = mesh, self.start(mesh)
        return self.open[1]

    def start(self, mesh: chips.Mesh) -> chips.Chips:
        try:
            return chips.Chips(mesh, {}, linked=not self.fabric_stop)
        except RuntimeError as error:
            if not (stop := last_stop(str(error))):
                raise
            if mesh == (1, 1) or self.fabric_stop:
                raise NoChips(f"ttsim stops as its chips are opened, with {stop}") from None
            self.fabric_stop = stop
            return self.start(mesh)

    def ask(self, work: chips.Work) -> Any:
        return self.opened((1, 1)).do(work, seconds=chips.OPENING_SECONDS)

    def describe(self, cache: str) -> tuple[str, str]:
        """The kind of chip, and who runs its kernels."""
        if not (version := serving.version("ttnn")):
            raise RuntimeError("this Python has no ttnn: run `opsmith setup`")
        if not toolchain():
            raise RuntimeError("SFPI is not installed: `opsmith setup` says where it comes from")
        defaults, place = {**chips.quiet_environment(), "TT_METAL_CACHE": cache}, "a card"
        if SIMULATOR:
            library = Path(SIMULATOR)
            descriptor = library.with_name("soc_descriptor.yaml")
            for needed in (library, descriptor):
                if not needed.is_file():
                    raise RuntimeError(f"TT_METAL_SIMULATOR needs the file {needed}")
            self.arch = "".join(re.findall(r"^arch_name: *(\w+)", descriptor.read_text(), re.M))
            place = f"ttsim ({zlib.crc32(library.read_bytes()):08x})"
            defaults |= {"TT_METAL_SLOW_DISPATCH_MODE": "1", "TT_METAL_DISABLE_SFPLOADMACRO": "1"}
        os.environ.update({**defaults, **os.environ})
        self.arch = (self.arch or self.ask(arch_name)).lower()
        return self.arch, f"ttnn {version} on {place}"

    def run(self, job: Json, padding: str | None, seconds: float) -> Json:
        rows, columns = job["mesh"]
        filler = None if padding is None else float(padding)
        try:
            if rows * columns > 1:
                self.count = self.count or self.ask(chip_count)
                if rows * columns != self.count:
                    return {"not_judged": f"it needs a mesh of {rows * columns} chips"}
            answer = self.attempt((rows, columns), work, job, filler, seconds=seconds)
        except NoChips as stop:
            return {"not_judged": str(stop)}
        if self.fabric_stop and "fabric" in answer.get("failed", "").lower():
            return {"not_judged": f"ttsim stops as the fabric starts, with {self.fabric_stop}"}
        return answer

    def attempt(self, mesh: chips.Mesh, work: chips.Work, *arguments: Any, seconds: float) -> Json:
        try:
            return dict(self.opened(mesh).do(work, *arguments, seconds=seconds))
        except chips.Ended as ended:
            stop = last_stop(ended.log)
            is_own = "wormhole" in self.arch and stop.startswith(OWN_STOP_ON_WORMHOLE)
            verdict = "not_judged" if is_own or OWN_STOP.match(stop) else "failed"
            return {verdict: f"ttsim stops with {stop}" if stop else str(ended)}

    def close(self) -> None:
        if self.open:
            self.open[1].close()


if __name__ == "__main__":
    kernels = Kernels()
    serving.serve(kernels.close, describe=kernels.describe, run=kernels.run)
