"""Each case's golden against its spec's PyTorch text."""

import math

import torch

import torch_compare
from tools import in_parallel

# Both sides compute in f32 or wider and round once, so they differ by a last bit or two, and by
# the order of their sums. The second figure is a share of the result's typical size.
TOLERANCES = {
    torch.bfloat16: (2**-6, 2**-9),
    torch.float16: (2**-9, 2**-12),
    torch.float32: (1e-4, 2e-5),
    torch.float64: (1e-4, 2e-5),
}


def assert_same_values(actual, expected, where):
    assert actual.dtype == expected.dtype, where
    rtol, share = TOLERANCES.get(expected.dtype, (0, 0))
    wide = torch.float64 if expected.is_floating_point() else torch.int64
    actual, expected = actual.to(wide), expected.to(wide)
    sizes = expected[expected.isfinite() & (expected != 0)].abs()
    atol = share * float(sizes.median()) if len(sizes) else 0
    torch.testing.assert_close(
        actual, expected, rtol=rtol, atol=atol, equal_nan=True, msg=lambda m: f"{where}: {m}"
    )


def assert_same_distribution(actual, expected, where):
    actual, expected = actual.double().flatten(), expected.double().flatten()
    if len(expected) < 30:
        assert actual.isfinite().all(), where
        return
    # Six standard errors, on the mean and on the mean square.
    for ours, theirs in [(actual, expected), (actual**2, expected**2)]:
        error = math.sqrt(float(ours.var() + theirs.var()) / len(ours))
        assert abs(float(ours.mean() - theirs.mean())) <= 6 * error + 1e-6, where


def test_golden(op_with_torch, cases, tmp_path):
    torch.manual_seed(0)
    module = cases(op_with_torch)
    functions = torch_compare.functions_of(module)
    assert functions

    def execute(name):
        (tmp_path / name).mkdir()
        torch_compare.execute(functions[name], tmp_path / name, module, "--on=golden")

    in_parallel(execute, functions)
    for name, function in functions.items():
        outcome = torch_compare.replay(functions, function, tmp_path / name)
        assert outcome.expected, f"@{name} returns nothing to compare"
        check = assert_same_distribution if outcome.is_random else assert_same_values
        for index, pair in enumerate(zip(outcome.actual, outcome.expected, strict=True)):
            check(*pair, f"result {index} of @{name} in {module}, indexed by device first")
