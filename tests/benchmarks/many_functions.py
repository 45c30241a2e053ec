"""A TTIR module of any number of small public functions, as a suite of op tests has.

python3 tests/benchmarks/many_functions.py FILE FUNCTIONS
"""

import sys
from pathlib import Path

TYPE = "tensor<32x32xbf16>"
PARAMETER = "ttcore.argument_type = #ttcore.argument_type<parameter>"


def function(index: int) -> str:
    """Every other one gets a const-eval function to call, and its neighbours have another mesh."""
    weight = f"%w: {TYPE} {{{PARAMETER}}}" if index % 2 else f"%w: {TYPE}"
    mesh = f"opsmith.mesh = array<i64: 1, {1 + index % 2}>"
    return f"""func.func @f{index}(%x: {TYPE}, {weight}) -> {TYPE} attributes {{{mesh}}} {{
  %0 = "ttir.abs"(%w) : ({TYPE}) -> {TYPE}
  %1 = "ttir.add"(%x, %0) : ({TYPE}, {TYPE}) -> {TYPE}
  return %1 : {TYPE}
}}
"""


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("".join(map(function, range(int(sys.argv[2])))))
