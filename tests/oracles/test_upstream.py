"""Seeded random modules of MLIR's own dialects, through `opc opt` and `mlir-opt`."""

import random
import re
import struct
import subprocess

import pytest

from tools import LLVM, opc_path

SEPARATOR = "// -----\n"
INTEGERS = ["i1", "i8", "i32", "i64", "index"]
FLOATS = ["f16", "f32", "f64"]
TYPES = {
    "I": [*INTEGERS, "tensor<2xi32>", "vector<4xi8>", "tensor<?xindex>", "ui8"],
    "F": [*FLOATS, "tensor<2xf32>", "vector<4xf16>", "tensor<?xf32>"],
    "C": ["complex<f32>", "complex<f64>"],
    "E": ["f32", "i32"],
    "T": ["tensor<2xf32>", "tensor<?xf32>", "tensor<2xi32>", "tensor<2x?xf32>"],
    "M": ["memref<2xf32>", "memref<?xf32>", "memref<2xi32>", "memref<f32>"],
    "V": ["vector<4xf32>", "vector<4xi32>", "vector<2x2xf32>"],
    "X": ["index"],
    "B": ["i1"],
}
EVERY_TYPE = sorted({ty for types in TYPES.values() for ty in types})
ARGUMENTS = ", ".join(f"%a{at}: {ty}" for at, ty in enumerate(EVERY_TYPE))
FAST = "{|fastmath<fast>|fastmath<nnan,ninf>|fastmath<none>|fastmath<odd>}"

# `{a|b}` is a choice. `$I` is a type of that class, `$I2` a second one, and `%I` a value of `$I`.
LINES = f"""
%r = arith.{{addi|subi|muli|shli}} %I, %I {{|overflow<nsw>|overflow<nuw, nsw>}} : $I
%r = arith.{{divsi|divui|shrsi|shrui}} %I, %I {{|exact}} : $I
%r = arith.{{remsi|remui|andi|ori|xori|minsi|maxui|ceildivsi|floordivsi|addx}} %I, %I : $I
%r = arith.{{addf|subf|mulf|divf|remf|minimumf|maxnumf}} %F, %F {FAST} : $F
%r = arith.negf %F {FAST} : $F
%r:2 = arith.{{mulsi_extended|mului_extended}} %I, %I : $I
%r:2 = arith.addui_extended %I, %I : $I, $B
%r = arith.{{extsi|extui|trunci|index_cast|index_castui|bitcast}} %I : $I to $I2
%r = arith.{{extf|truncf|bitcast}} %F : $F to $F2
%r = arith.truncf %F {{upward|toward_zero}} {FAST} : $F to f16
%r = arith.{{sitofp|uitofp|bitcast}} %I : $I to $F
%r = arith.{{fptosi|fptoui}} %F : $F to $I
%r = arith.cmpi {{eq|slt|uge|oeq}}, %I, %I : $I
%r = arith.cmpf {{oeq|une|false|slt}}, %F, %F {FAST} : $F
%r = arith.select %B, %F, %F : $F
%r = arith.constant {{0|1|-1|7}} : {{i8|i32|i64|index|ui8|i4}}
%r = arith.constant {{true|false|1.5 : f32|-0.0 : f64|dense<[1, 2]> : tensor<2xi32>}}
%r = math.{{absf|exp|log1p|roundeven|erfc|isnan|isfinite|sincos}} %F {FAST} : $F
%r = math.{{powf|atan2|copysign}} %F, %F : $F
%r = math.{{absi|ctlz|ctpop}} %I : $I
%r = math.fma %F, %F, %F : $F
%r = math.clampf %F to [%F, %F] : $F
%r = math.fpowi %F, %I : $F, $I
%r = index.{{add|mul|divs|maxu|shl|xor}} %X, %X
%r = index.cmp {{eq|slt|lt}}(%X, %X)
%r = index.{{casts|castu}} %I : $I to $I2
%r = index.{{constant 3|constant -1|bool.constant true|sizeof}}
%r = complex.{{abs|re|neg|sqrt}} %C {FAST} : $C
%r = complex.{{add|div|eq}} %C, %C : $C
%r = complex.create %F, %F : $C
%r = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>
%r = tensor.empty({{|%X}}) : $T
%r = tensor.extract %T[{{%X|%X, %X}}] : $T
%r = tensor.insert %E into %T[%X] : $T
%r = tensor.dim %T, %X : $T
%r = tensor.rank %T : $T
%r = tensor.cast %T : $T to $T2
%r = tensor.from_elements %E, %E : $T
%r = tensor.splat %E{{|[%X]}} : $T
%r = tensor.extract_slice %T[%X] [2] [1] : $T to tensor<2xf32>
%r = tensor.generate %X {{^bb0(%i: index): tensor.yield %E : $E}} : tensor<?x$E>
%r = memref.{{alloc|alloca}}({{|%X}}) : $M
%r = memref.load %M[{{|%X}}] : $M
memref.store %E, %M[%X] : $M
memref.dealloc %M : $M
memref.copy %M, %M2 : $M to $M2
%r = memref.cast %M : $M to $M2
%r = memref.dim %M, %X : $M
%r = memref.get_global @{{table|none}} : $M
%r = memref.atomic_rmw assign %E, %M[%X] : ($E, $M) -> $E
%r = vector.broadcast %E : $E to $V
%r = vector.fma %V, %V, %V : $V
%r = vector.reduction <{{add|mul}}>, %V : $V into $E
%r = vector.extract %V[{{0|%X}}] : $E from $V
%r = vector.shape_cast %V : $V to $V2
%r = vector.load %M[%X] : $M, vector<4xf32>
vector.print %V : $V {{|punctuation <comma>}}
%r = func.call @{{callee|none}}(%E) : ($E) -> $E2
%r = func.constant @callee : ($E) -> f32
cf.assert %B, "holds"
cf.br ^next(%E : $E) ^next(%x: $E2):
cf.cond_br %B, ^yes(%E : $E), ^no ^yes(%x: $E2): cf.br ^no ^no:
%r = scf.if %B -> $E {{scf.yield %E : $E}} else {{scf.yield %E2 : $E2}}
%r = scf.for %i = %I to %I step %I iter_args(%s = %E) -> $E : $I {{scf.yield %s : $E}}
%r = scf.execute_region -> $E {{scf.yield %E2 : $E2}}
%r = "other.op"(%E) : ($E) -> $E
""".strip().splitlines()


def random_module(chance):
    line, chosen = chance.choice(LINES), {}

    def replacement(match):
        classes = EVERY_TYPE if chance.random() < 0.05 else TYPES[match[2]]
        ty = chosen.setdefault(match[0][1:], chance.choice(classes))
        return ty if match[1] == "$" else f"%a{EVERY_TYPE.index(ty)}"

    line = re.sub(r"\{([^{}]*\|[^{}]*)\}", lambda it: chance.choice(it[1].split("|")), line)
    line = re.sub(r"([$%])([A-Z])2?", replacement, line)
    return (
        'memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]>\n'
        "func.func private @callee(f32) -> f32\n"
        f"func.func @f({ARGUMENTS}) {{\n  {line}\n  return\n}}\n"
    )


def random_arithmetic(chance):
    ty = chance.choice(["i8", "i32", "index", "f32"])
    numbers, names = ["0", "1", "-1", "3", "100"], "addi subi muli andi ori xori minsi maxui remui"
    if ty == "f32":
        numbers, names = ["0.0", "-0.0", "1.0", "0.1", "2.5"], "addf subf mulf minimumf"
    lines = [f"%{at} = arith.constant {chance.choice(numbers)} : {ty}" for at in range(3)]
    for at in range(3, 6):
        lhs, rhs = chance.choices(["%x", *(f"%{it}" for it in range(3))], k=2)
        lines.append(f"%{at} = arith.{chance.choice(names.split())} {lhs}, {rhs} : {ty}")
    lines.append(f"return %3, %4, %5 : {ty}, {ty}, {ty}")
    return f"func.func @f(%x: {ty}) -> ({ty}, {ty}, {ty}) {{\n{'\n'.join(lines)}\n}}\n"


def outputs(tool, modules, *flags):
    """What is printed for each module, which is nothing for one that is refused."""
    command = [*tool, "--split-input-file", *flags]
    done = subprocess.run(command, input=SEPARATOR.join(modules), capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return [part.strip() for part in done.stdout.split(SEPARATOR)]


def compare(modules, *flags):
    ours = outputs([opc_path(), "opt"], modules, *flags)
    theirs = outputs([LLVM / "mlir-opt"], modules, *flags)
    differences = [
        f"{module.replace(ARGUMENTS, '..')}\nours:\n{own}\nMLIR's:\n{other}"
        for module, own, other in zip(modules, ours, theirs, strict=True)
        if own != other
    ]
    assert not differences, f"{len(differences)} differ\n" + "\n\n".join(differences[:3])
    return sum(map(bool, theirs)) / len(modules)


@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"]])
def test_verdicts_and_text_are_mlirs(flags):
    chance = random.Random(len(flags))
    assert 0.3 < compare([random_module(chance) for _ in range(2000)], *flags) < 0.8


def test_arithmetic_folds_as_in_mlir():
    chance = random.Random(0)
    assert compare([random_arithmetic(chance) for _ in range(500)], "--canonicalize") == 1


@pytest.mark.parametrize(("ty", "code"), [("f16", "e"), ("f32", "f"), ("f64", "d")])
def test_floats_have_mlirs_digits(ty, code):
    chance, size = random.Random(0), struct.calcsize(code)
    usual = [chance.randint(1, 10 ** chance.randint(1, 4)) / 10 ** (at % 8) for at in range(2000)]
    patterns = [struct.pack(f">{code}", it) for it in usual]
    patterns += [chance.randbytes(size) for _ in range(2000)]
    lines = [f"%{at} = arith.constant 0x{it.hex()} : {ty}\n" for at, it in enumerate(patterns)]
    assert compare(["".join(lines[at : at + 4]) for at in range(0, len(lines), 4)]) == 1
