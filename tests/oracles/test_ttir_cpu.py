"""Each case through ttir_cpu.py, called as opc calls it, against its spec's PyTorch text."""

import importlib
import runpy
import shutil

import pytest
import torch

import torch_compare
from test_golden import assert_same_distribution, assert_same_values
from tools import ROOT, descriptions, in_parallel, opc, opsmith_path, run
from torch_interpreter import Interpreter


@pytest.fixture(autouse=True)
def generated_module(monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.syspath_prepend(ROOT / "generated/python")


def test_ttir_cpu_agrees_with_pytorch(cpu_op, cases, tmp_path):
    torch.manual_seed(0)
    module = cases(cpu_op)
    opc("compile", module, "--emit=torch", "-o", tmp_path / "cases.py")
    shipped = (tmp_path / "ttir_cpu.py").read_text()
    assert shipped == (ROOT / "generated/python/ttir_cpu.py").read_text()
    script, functions = runpy.run_path(tmp_path / "cases.py"), torch_compare.functions_of(module)
    assert functions

    def draw_inputs(name):
        (tmp_path / name).mkdir()
        torch_compare.execute(functions[name], tmp_path / name, module, "--on=golden")

    in_parallel(draw_inputs, functions)
    for name, function in functions.items():
        inputs = torch_compare.saved_inputs(function, tmp_path / name)
        actual = script[name](*(value.shards[0].clone() for value in inputs))
        interpreter = Interpreter(functions, [1, 1], descriptions())
        expected = [value.shards[0] for value in interpreter.call(function, inputs)]
        check = assert_same_distribution if interpreter.drew_random else assert_same_values
        for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
            where = f"result {index} of @{name} in {module}"
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), where
            check(ours, theirs, where)


def test_defaults_unknown_keywords_and_one_rounding():
    ttir_cpu = importlib.import_module("ttir_cpu")
    x = torch.tensor([256.0, 1.0, 1.0], dtype=torch.bfloat16)
    total = ttir_cpu.sum(x, keep_dim=False, memory_config="ignored")
    assert (total.item(), total.dtype) == (258.0, torch.bfloat16)
    assert ttir_cpu.add(x, x, result_dtype=torch.int32).tolist() == [512, 2, 2]
    with pytest.raises(TypeError, match="did you mean 'transpose_b'"):
        ttir_cpu.matmul(x, x, transposeB=True)


def test_uint64_keeps_its_order_and_its_quotients():
    ttir_cpu = importlib.import_module("ttir_cpu")
    edges = [1, 2, 7, 2**63 - 1, 2**63, 2**63 + 5, 2**64 - 1]
    pairs = [(a, b) for a in edges for b in edges]
    a, b = (torch.tensor(side, dtype=torch.uint64) for side in zip(*pairs, strict=True))
    assert ttir_cpu.maximum(a, b).tolist() == [max(pair) for pair in pairs]
    quotients = ttir_cpu.div(a, b, result_dtype=torch.uint64)
    assert quotients.tolist() == [a // b for a, b in pairs]


def test_names_and_text_that_mean_something_in_python(tmp_path):
    (tmp_path / "specs/test").mkdir(parents=True)
    shutil.copy(ROOT / "specs/types.toml", tmp_path / "specs")
    shutil.copy(ROOT / "generator/tests/data/type.toml", tmp_path / "specs/test")
    run(opsmith_path(), "generate", "--root", tmp_path)
    op = runpy.run_path(tmp_path / "generated/python/ttir_cpu.py")["type"]
    assert op.__doc__.startswith('Holds "quotes", */')
    assert op.__wrapped__.__kwdefaults__["class_"] == 'a"b\\ // RUN: false'

    g = torch.ones(2, 3)
    # Each element is (1 + 1) * 2 + 1 * 2 - 0.5, and `pairs` adds up to 0.
    first, second = op(g, g, [g], limit=0.5)
    assert first.tolist() == [[16.5], [16.5]]
    assert second.tolist() == [[5.5, 11.0], [6.5, 12.0]]
    assert op(g, None, [], class_="{}", struct="max").tolist() == [[3.5], [3.5]]
    with pytest.raises(ValueError, match="no mean of"):
        op(g, None, [], struct="mean")
