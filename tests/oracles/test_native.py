"""CPU functions built by LLVM's tools into a shared library, against PyTorch."""

import pytest

import torch_compare
from test_golden import assert_same_values
from tools import ToolError, opc

MODULE = """
func.func @main(%x: tensor<5x7xbf16>, %w: tensor<7x3xbf16>, %n: tensor<i32>)
    -> (tensor<5x3xbf16>, tensor<5x3xi32>, tensor<i32>) {
  %0 = "ttir.matmul"(%x, %w) {ttir.should_hoist}
      : (tensor<5x7xbf16>, tensor<7x3xbf16>) -> tensor<5x3xbf16>
  %1 = "ttir.cos"(%0) : (tensor<5x3xbf16>) -> tensor<5x3xbf16>
  %2, %3 = "ttir.sort"(%1) <{stable = true}> {ttir.should_hoist}
      : (tensor<5x3xbf16>) -> (tensor<5x3xbf16>, tensor<5x3xi32>)
  %4 = "ttir.add"(%n, %n) {ttir.should_hoist} : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %2, %3, %4 : tensor<5x3xbf16>, tensor<5x3xi32>, tensor<i32>
}
"""


def test_a_library_runs_the_hoisted_functions_of_its_module_and_no_other(tmp_path):
    module, binary, library = (tmp_path / name for name in ["m.mlir", "m.ttnn", "m.so"])
    module.write_text(MODULE)
    opc("compile", module, "--emit=flatbuffer", "-o", binary, "--cpu-library", library)
    functions = torch_compare.functions_of(module)
    loading = ["--load-cpu-library", library]
    torch_compare.execute(functions["main"], tmp_path, binary, "--golden", module, *loading)
    outcome = torch_compare.replay(functions, functions["main"], tmp_path)
    for index, pair in enumerate(zip(outcome.actual, outcome.expected, strict=True)):
        assert_same_values(*pair, f"result {index}")

    module.write_text(MODULE.replace("7x", "8x"))
    with pytest.raises(ToolError, match="which the library was not built with"):
        opc("run", module, *loading)


BAD_INDEX = """
func.func @f(%x: tensor<4xf32>, %i: tensor<1xi32> {opsmith.values = dense<INDEX> : tensor<1xi32>})
    -> tensor<1xf32> {
  %0 = "ttir.gather"(%x, %i) <{dim = 0 : i32}> {ttir.should_hoist}
      : (tensor<4xf32>, tensor<1xi32>) -> tensor<1xf32>
  return %0 : tensor<1xf32>
}
"""


def test_an_index_out_of_range_is_an_error(tmp_path):
    library, valid = tmp_path / "m.so", BAD_INDEX.replace("INDEX", "3")
    opc("compile", "-", "--emit=ttnn", "--cpu-library", library, stdin=valid)
    running = ["run", "-", "--load-cpu-library", library]
    opc(*running, stdin=valid)
    for index in ("4", "-1"):
        with pytest.raises(ToolError, match=r"fails in .* out of range for axis 0, of size 4"):
            opc(*running, "--no-golden", stdin=BAD_INDEX.replace("INDEX", index))
