"""Each case's Linalg, run by mlir-runner, against its spec's PyTorch text."""

import linalg_runner
from test_golden import assert_same_distribution, assert_same_values


def test_mlir_runner_agrees_with_pytorch(linalg_op, cases, tmp_path):
    outcomes = linalg_runner.outcomes(cases(linalg_op), tmp_path)
    assert outcomes
    for name, outcome in outcomes.items():
        check = assert_same_distribution if outcome.is_random else assert_same_values
        for index, pair in enumerate(zip(outcome.actual, outcome.expected, strict=True)):
            check(*pair, f"result {index} of @{name} in {cases(linalg_op)}")
