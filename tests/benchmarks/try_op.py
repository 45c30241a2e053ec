"""Time `opsmith try`, with the whole catalogue in place, against `xdsl-opt` on a one-op file.

python3 tests/benchmarks/try_op.py [--profile release]

It needs OPSMITH_PYTHON set to the Python that tests/oracles/install.sh gives, which has xDSL.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from measure import Usage, built, fastest

OP = "gather_dim"
GOAL = 10

ONE_OP = """\
func.func @f(%a: tensor<4x64xbf16>) -> tensor<4x64xbf16> {
  %0 = arith.negf %a : tensor<4x64xbf16>
  func.return %0 : tensor<4x64xbf16>
}
"""


def compare(opsmith: Path, turns: int = 20) -> list[Usage]:
    """The best run of `try`, and that of `xdsl-opt`, which only parses, verifies and prints."""
    xdsl_opt = Path(os.environ.get("OPSMITH_PYTHON", sys.executable)).parent / "xdsl-opt"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "one_op.mlir"
        file.write_text(ONE_OP)
        return fastest(turns, [opsmith, "try", OP, "--quick"], [xdsl_opt, file])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="dev", help="default: dev, which `cargo run` builds")
    ours, peer = compare(built("generator", "opsmith", parser.parse_args().profile))
    print(f"{'':<24}{'wall ms':>8}{'CPU ms':>8}")
    for name, usage in {f"opsmith try {OP} --quick": ours, "xdsl-opt": peer}.items():
        print(f"{name:<24}{usage.wall * 1000:>8.0f}{usage.cpu * 1000:>8.0f}")
    ratios = f"{peer.wall / ours.wall:>8.1f}{peer.cpu / ours.cpu:>8.1f}"
    print(f"{'times as fast':<24}{ratios}    (the goal is {GOAL})")


if __name__ == "__main__":
    main()
