"""Emitted programs that hold CPU functions and const-eval functions."""

import pytest

from test_cpp import compile_errors
from test_python import dry_run
from tools import opc

MODULE = """
!m = tensor<32x32xbf16>
!i = tensor<32x32xi64>
func.func @layer(%x: !m, %w: !m {ttcore.argument_type = #ttcore.argument_type<parameter>}, %n: !i)
    -> (!m, !i, !i) {
  %t = "ttir.transpose"(%w) <{dim0 = 0 : si32, dim1 = 1 : si32}> : (!m) -> !m
  %0 = "ttir.matmul"(%x, %t) : (!m, !m) -> !m
  %1, %2 = "ttir.sort"(%0) {ttir.should_hoist} : (!m) -> (!m, !i)
  %3 = "ttir.cos"(%1) : (!m) -> !m
  %4 = "ttir.add"(%n, %n) {ttir.should_hoist} : (!i, !i) -> !i
  return %3, %2, %4 : !m, !i, !i
}
"""

# Takes the place of the script's own check: three calls, the last with other weights.
COUNTING = """
def check_layer(device):
    global layer_const_eval_0
    runs, evaluate = [], layer_const_eval_0

    def layer_const_eval_0(*arguments):
        runs.append(arguments)
        return evaluate(*arguments)

    def tensor(dtype):
        return make_input(device, [32, 32], 0, 9, dtype, ttnn.TILE_LAYOUT, ttnn.DRAM_MEMORY_CONFIG)

    first, second = tensor(ttnn.bfloat16), tensor(ttnn.bfloat16)
    for weights, expected in [(first, 1), (first, 1), (second, 2)]:
        layer(device, tensor(ttnn.bfloat16), weights, tensor(ttnn.int32))
        assert len(runs) == expected, len(runs)


"""


def emitted(folder, target, place, name):
    (folder / "layer.mlir").write_text(MODULE)
    output = folder / name
    opc("compile", folder / "layer.mlir", "--emit", target, "--const-eval", place, "-o", output)
    return output


def test_ttnn_accepts_hoisted_and_device_ops_and_const_eval_runs_once(tmp_path):
    scripts = [emitted(tmp_path, "python", place, f"on_{place}.py") for place in ["device", "cpu"]]
    assert "ttir_cpu.transpose(" in scripts[1].read_text()
    counting = tmp_path / "counting.py"
    counting.write_text(scripts[0].read_text().replace("def main():", COUNTING + "def main():"))
    assert dry_run(*scripts, counting) == dict.fromkeys([*scripts, counting])


@pytest.mark.parametrize("place", ["device", "cpu"])
def test_cpp_with_hoisted_functions_compiles(tmp_path, place):
    source = emitted(tmp_path, "cpp", place, "layer.cpp")
    assert "opsmith_cpu_hoisted_sort_0(" in source.read_text()
    assert compile_errors([source], tmp_path) == {}
