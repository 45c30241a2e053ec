"""The tile path against PyTorch, ttnn's block formats and headers, and tt-lang's dialect."""

import importlib.util
import json
import re
import sys
import tomllib
import warnings
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import torch_compare
from test_golden import assert_same_distribution, assert_same_values
from test_python import dry_run
from tools import ROOT, in_parallel, opc, run

HERE = Path(__file__).parent
INCLUDE = Path(importlib.util.find_spec("ttnn").origin).parent / "tt_metal/hw/inc"

ARGUMENTS = "api/compute/common.h"

CHAIN = """
func.func @f(%x: tensor<2x33x70xbf16>, %y: tensor<2x33x70xbf16>, %s: tensor<33x1xbf16>)
    -> tensor<2x33x70xbf16> {
  %0 = "ttir.add"(%x, %y) : (T, T) -> T
  %1 = "ttir.gelu"(%0) : (T) -> T
  %2 = "ttir.multiply"(%1, %s) : (T, tensor<33x1xbf16>) -> T
  %3 = "ttir.maximum"(%2, %0) : (T, T) -> T
  return %3 : T
}
""".replace("T", "tensor<2x33x70xbf16>")

FROM_TORCH = """
import torch, ttnn
from safetensors.torch import load_file, save_file

ttnn.open_device(device_id=0)
x = load_file({inputs!r})["arg0"]
formats = dict(bfp8_b=ttnn.bfloat8_b, bfp4_b=ttnn.bfloat4_b)
packed = {{k: ttnn.from_torch(x, dtype=v, layout=ttnn.TILE_LAYOUT) for k, v in formats.items()}}
save_file({{k: ttnn.to_torch(v).float().contiguous() for k, v in packed.items()}}, {outputs!r})
"""


def assert_tiles_agree_with_pytorch(module, folder, domain=None):
    functions = torch_compare.functions_of(module)
    launching = re.findall(
        r'@(\w+)\((?:(?!func\.func).)*?"d2m\.generic"', opc("opt", module, "--ttir-to-d2m"), re.S
    )
    assert launching

    def execute(name):
        (folder / name).mkdir()
        torch_compare.execute(functions[name], folder / name, module, "--on=tiles", "--no-golden")

    in_parallel(execute, launching)
    for name in launching:
        outcome = torch_compare.replay(functions, functions[name], folder / name)
        for actual, expected in zip(outcome.actual, outcome.expected, strict=True):
            if domain:
                # Outside its domain a fit is close only in absolute terms.
                [x] = torch_compare.saved_inputs(functions[name], folder / name)[0].shards
                is_outside = (x.double() < domain[0]) | (x.double() > domain[1])
                is_close = (actual.double() - expected.double()).abs() < 1e-5
                actual = expected.where(is_outside & is_close, actual)
            check = assert_same_distribution if outcome.is_random else assert_same_values
            check(actual, expected, f"@{name} in {module}")


def assert_headers_are_exact(module):
    for source in opc("compile", module, "--emit=kernel-cpp").split("// -----"):
        called = set(re.findall(r"^ +(\w+)(?:<.*>)?\(.*\);$", source, re.M))
        declared = [
            called & set(re.findall(r"\bvoid\s+(\w+)\(", (INCLUDE / header).read_text()))
            for header in re.findall(r'#include "(.*)"', source)
            if (INCLUDE / header).exists() and header != ARGUMENTS
        ]
        assert ARGUMENTS in source and "T get_arg_val(" in (INCLUDE / ARGUMENTS).read_text()
        assert all(declared), f"a header is not needed in:\n{source}"
        assert called == set().union(*declared), source


def dialect_verdicts(files):
    return json.loads(run(sys.executable, HERE / "ttkernel_dialect.py", *files))


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    path = tmp_path_factory.mktemp("chain") / "chain.mlir"
    path.write_text(CHAIN)
    return path


@pytest.fixture(scope="module")
def dialect(emit_chosen, chain):
    files, complaints = emit_chosen("ttkernel", "mlir")
    assert not complaints
    files["a chain"] = [chain.with_suffix(".ttkernel")]
    opc("compile", chain, "--emit=ttkernel", "-o", *files["a chain"])
    verdicts = dialect_verdicts(file for group in files.values() for file in group)
    return {op: [verdicts[str(file)] for file in group] for op, group in files.items()}


def test_tiles_agree_with_pytorch(tile_op, cases, tmp_path):
    [spec] = ROOT.glob(f"specs/**/{tile_op}.toml")
    domain = tomllib.loads(spec.read_text(encoding="utf-8-sig")).get("llk", {}).get("domain")
    assert_tiles_agree_with_pytorch(cases(tile_op), tmp_path, domain)


def test_typecasts_agree_with_pytorch(cases, tmp_path):
    assert_tiles_agree_with_pytorch(cases("typecast"), tmp_path)


def test_the_real_dialect_parses_the_kernels(tile_op, dialect):
    for verdict in dialect[tile_op]:
        assert verdict["kernels"] and not verdict["complaints"], verdict
        if verdict["lacking"]:
            warnings.warn(f"tt-lang has no {', '.join(verdict['lacking'])}", stacklevel=1)


def test_a_chain(chain, dialect, tmp_path):
    assert dialect["a chain"] == [{"kernels": 1, "lacking": [], "complaints": []}]
    assert_headers_are_exact(chain)
    assert_tiles_agree_with_pytorch(chain, tmp_path)


def test_the_mock_chip_takes_the_launch_of_a_chain(chain, tmp_path):
    script = tmp_path / "chain.py"
    opc("compile", chain, "--emit=python", "--tiles", "-o", script)
    assert "= run_kernel(" in script.read_text() and "ttnn.gelu" not in script.read_text()
    assert dry_run(script) == {script: None}


def test_block_formats_match_from_torch_bit_for_bit(tmp_path):
    torch.manual_seed(0)
    shape = (3, 70, 333)
    spread = torch.randn(shape) * 2.0 ** torch.randint(-12, 12, shape)
    # Halves of a step of either format, exact or a last bit away.
    ties = torch.randint(-255, 256, shape) * (1 + torch.randint(-1, 2, shape) * 2.0**-23)
    x = torch.cat([torch.randn(shape), spread, ties, spread * 2.0**100, spread * 2.0**-90])
    x[:, 0, :3] = torch.tensor([0.0, -0.0, 1e-40])
    inputs, theirs, ours = (tmp_path / f"{name}.safetensors" for name in ("x", "theirs", "ours"))
    save_file({"arg0": x}, inputs)
    script = tmp_path / "from_torch.py"
    script.write_text(FROM_TORCH.format(inputs=str(inputs), outputs=str(theirs)))
    run(sys.executable, HERE / "ttnn_dry_run.py", script)
    ty = f"tensor<{'x'.join(map(str, x.shape))}xf32>"
    for name in ("bfp8_b", "bfp4_b"):
        module = f"""func.func @f(%x: {ty} {{opsmith.tile_format = "{name}"}}) -> {ty} {{
            %0 = "ttir.typecast"(%x) : ({ty}) -> {ty}
            return %0 : {ty} }}"""
        options = ["--on=tiles", "--no-golden", "--inputs", inputs, "--outputs", ours]
        opc("run", "-", *options, stdin=module)
        actual, expected = load_file(ours)["result0"], load_file(theirs)[name]
        assert not expected.equal(x)
        assert actual.view(torch.int32).equal(expected.view(torch.int32)), name
