"""Makes one call to ttnn on real kernels, for `opsmith probe`."""

from typing import Any

import chips
import emitted
import kernels
import serving
import tensor_files
import trials
from serving import Json


def work(device: Any, _progress: emitted.Progress, call: Json, inputs: list[list[Json]]) -> Json:
    import ttnn

    def filled(form: Json, _device: Any) -> Any:
        layout = ttnn.TILE_LAYOUT if form["tiled"] else ttnn.ROW_MAJOR_LAYOUT
        values = tensor_files.read(inputs[form["position"]][0])
        tensor, _ = kernels.on_device(values, trials.constant(form["dtype"]), layout, None)
        if form["memory"] == "host":
            return tensor
        return ttnn.to_device(tensor, device, memory_config=trials.memory_config(form))

    try:
        results = trials.tensors_of(trials.prepared(call, device, filled)())
        return {"results": tensor_files.write([[ttnn.to_torch(it)] for it in results])}
    except Exception as error:
        return {"failed": chips.reason(error)[0]}
    finally:
        device.clear_program_cache()


def main() -> None:
    bench = kernels.Kernels()

    def call(call: Json, inputs: list[list[Json]], seconds: float) -> Json:
        return bench.attempt((1, 1), work, call, inputs, seconds=seconds)

    serving.serve(bench.close, describe=bench.describe, call=call)


if __name__ == "__main__":
    main()
