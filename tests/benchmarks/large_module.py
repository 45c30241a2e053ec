"""A TTIR model of any size: decoder layers in one function, as a front end would write them.

python3 tests/benchmarks/large_module.py FILE OPS
"""

import sys
from pathlib import Path

TOKENS, WIDTH, HEADS = 32, 256, 4
# The layers take turns at this many widths, so that types and attributes do not all repeat.
HIDDEN_WIDTHS = 97

Value = tuple[str, tuple[int, ...], str]


def type_of(value: Value) -> str:
    _, shape, dtype = value
    return f"tensor<{''.join(f'{size}x' for size in shape)}{dtype}>"


class Function:
    def __init__(self) -> None:
        self.arguments: list[str] = []
        self.lines: list[str] = []

    def argument(self, kind: str, *shape: int) -> Value:
        value = (f"%arg{len(self.arguments)}", shape, "bf16")
        attribute = f"ttcore.argument_type = #ttcore.argument_type<{kind}>"
        self.arguments.append(f"{value[0]}: {type_of(value)} {{{attribute}}}")
        return value

    def op(
        self,
        name: str,
        *operands: Value,
        shape: tuple[int, ...] | None = None,
        dtype: str | None = None,
        attributes: str = "",
    ) -> Value:
        result = (f"%{len(self.lines)}", shape or operands[0][1], dtype or operands[0][2])
        names = ", ".join(operand[0] for operand in operands)
        properties = f" <{{{attributes}}}>" if attributes else ""
        types = f"({', '.join(map(type_of, operands))}) -> {type_of(result)}"
        self.lines.append(f'    {result[0]} = "ttir.{name}"({names}){properties} : {types}\n')
        return result

    def reshape(self, x: Value, *shape: int) -> Value:
        sizes = ", ".join(f"{size} : i32" for size in shape)
        return self.op("reshape", x, shape=shape, attributes=f"shape = [{sizes}]")

    def permute(self, x: Value, *order: int) -> Value:
        attributes = f"permutation = array<i64: {', '.join(map(str, order))}>"
        return self.op("permute", x, shape=tuple(x[1][at] for at in order), attributes=attributes)

    def matmul(self, a: Value, b: Value) -> Value:
        attributes = "transpose_a = false, transpose_b = false"
        return self.op("matmul", a, b, shape=(*a[1][:-1], b[1][-1]), attributes=attributes)

    def project(self, x: Value, width: int) -> Value:
        return self.matmul(x, self.permute(self.argument("parameter", width, x[1][-1]), 1, 0))

    def normalize(self, x: Value) -> Value:
        wide = self.op("typecast", x, dtype="f32", attributes="conservative_folding = false")
        squares = self.op("multiply", wide, wide)
        attributes = "dim_arg = [1 : i32], keep_dim = true"
        mean = self.op("mean", squares, shape=(TOKENS, 1), attributes=attributes)
        scaled = self.op("multiply", wide, self.op("rsqrt", mean))
        return self.op("typecast", scaled, dtype="bf16", attributes="conservative_folding = false")

    def heads(self, x: Value, *order: int) -> Value:
        split = self.reshape(self.project(x, WIDTH), TOKENS, HEADS, WIDTH // HEADS)
        return self.permute(split, *order)

    def layer(self, x: Value, hidden: int) -> Value:
        normal = self.normalize(x)
        scores = self.matmul(self.heads(normal, 1, 0, 2), self.heads(normal, 1, 2, 0))
        weights = self.op("softmax", scores, attributes="dimension = 2 : si32")
        mixed = self.permute(self.matmul(weights, self.heads(normal, 1, 0, 2)), 1, 0, 2)
        x = self.op("add", x, self.project(self.reshape(mixed, TOKENS, WIDTH), WIDTH))
        normal = self.normalize(x)
        gate = self.op("silu", self.project(normal, hidden))
        gated = self.op("multiply", gate, self.project(normal, hidden))
        return self.op("add", x, self.project(gated, WIDTH))


def write(path: Path, ops: int) -> None:
    function = Function()
    x = function.argument("input", TOKENS, WIDTH)
    layers = 0
    while len(function.lines) < ops:
        x = function.layer(x, 512 + 32 * (layers % HIDDEN_WIDTHS))
        layers += 1
    with path.open("w") as file:
        file.write(f"module {{\n  func.func @main({', '.join(function.arguments)})")
        file.write(f" -> {type_of(x)} {{\n")
        file.writelines(function.lines)
        file.write(f"    return {x[0]} : {type_of(x)}\n  }}\n}}\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
