"""The same modules through `opsmith try`, the exported C++ tool, the Python export and IRDL."""

import functools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest

from test_upstream import outputs
from tools import LLVM, ROOT, WORKERS, ToolError, in_parallel, opc_path, opsmith_path, run

HERE = Path(__file__).parent
TORCH_MLIR = Path(sys.prefix) / "torch-mlir"
SPECS = [
    *sorted(ROOT.glob("examples/*/specs/*")),
    ROOT / "generator/tests/data/demo",
    HERE / "dialects/odd",
    HERE / "dialects/rich",
]
HAND_WRITTEN = HERE / "dialects/hand_written"
ONLY_IN_CPP = HERE / "dialects/native"
# Most of a build's time goes into reading these.
COMMON_HEADERS = """
    Bytecode/BytecodeOpInterface IR/BuiltinOps IR/DialectImplementation IR/PatternMatch Pass/Pass
    Interfaces/FunctionInterfaces Interfaces/InferTypeOpInterface Interfaces/SideEffectInterfaces
    Transforms/DialectConversion Transforms/GreedyPatternRewriteDriver"""


@dataclass(frozen=True)
class Sample:
    name: str
    text: str
    flags: tuple[str, ...]
    is_valid: bool


def spec_cases(name, table, flag=None):
    for number, case in enumerate(table.get("cases", []), 1):
        flags = [flag + "=" + case["options"] if "options" in case else flag] if flag else []
        yield Sample(f"{name}-{number}", case["ir"], tuple(flags), "rejects" not in case)
    for op, inner in table.get("ops", {}).items():
        yield from spec_cases(f"{name}-{op}", inner)
    for each, inner in table.get("passes", {}).items():
        yield from spec_cases(each, inner, f"--{each}")


def samples():
    for path in sorted(ROOT.glob("examples/*/tests/*valid/*.mlir")):
        text = path.read_text()
        flags = "".join(re.findall(r"\A// passes:(.*)", text)).split()
        yield Sample(
            f"{path.parts[-4]}-{path.stem}", text, tuple(flags), path.parent.name == "valid"
        )
    yield from cases_in(*SPECS)


def cases_in(*folders):
    for path in (path for folder in folders for path in sorted(folder.rglob("*.toml"))):
        flag = f"--{path.stem}" if path.parent.name == "passes" else None
        name = f"{path.parent.name}-{path.stem}".removesuffix("-dialect")
        yield from spec_cases(name, tomllib.loads(path.read_text()), flag)


def random_circuits(seed=0):
    """Long chains on one qubit, where the order of rewrites shows in the sums of angles."""
    chance = random.Random(seed)
    for number in range(30):
        yield f"quantum.func @f{number}(%0: !quantum.qubit) -> !quantum.qubit {{"
        for step in range(20):
            angle = chance.choice([0.0, 0.1, -0.1, 0.2, 0.7])
            gate = chance.choice(["h", "h", "x", f"rx({angle})", f"rx({angle})", f"rz({angle})"])
            yield f"%{step + 1} = quantum.{gate} %{step}"
        yield "quantum.return %20 : !quantum.qubit\n}"


SAMPLES = [
    *samples(),
    Sample("odd-build", "", ("--odd-build",), True),
    Sample("random-circuits", "\n".join(random_circuits()), ("--quantum-peephole",), True),
]
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


def outcome(*command, text):
    """Whether the tool accepts the text, and what it prints. A crash is neither verdict."""
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode == 0, done.stderr if done.returncode else done.stdout


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("dialects")
    for folder in [*SPECS, ONLY_IN_CPP, HERE / "dialects/hand"]:
        shutil.copytree(folder, root / "specs" / folder.name)
    (root / "custom").mkdir()
    shutil.copy(HAND_WRITTEN / "hand.rs", root / "custom")
    return root


@pytest.fixture(scope="module")
def interpret(workspace):
    @functools.cache
    def interpret(text, *flags):
        command = [opsmith_path(), "--root", workspace, "try", "--allow-unregistered-dialect"]
        return outcome(*command, "-", *flags, text=text)

    return interpret


def export(root, target, dialect, into, *options):
    command = ["export", target, "--dialect", dialect, "--into", into, *options]
    run(opsmith_path(), "--root", root, *command)
    return into


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Builds an exported project as it is, and gives its build folder."""
    header = tmp_path_factory.mktemp("pch") / "mlir.h"
    header.write_text("".join(f'#include "mlir/{name}.h"\n' for name in COMMON_HEADERS.split()))
    flags = ["-std=gnu++17", "-fno-exceptions", "-funwind-tables", f"-isystem{LLVM.parent}/include"]
    pch = ["-fpch-instantiate-templates", "-x", "c++-header", header, "-o", f"{header}.pch"]
    run(LLVM / "clang++", *flags, *pch)
    options = header.with_name("options.cmake")
    options.write_text(f"add_compile_options(-include-pch {header}.pch -Wall -Werror)")

    def build(project):
        settings = {
            "C_COMPILER": LLVM / "clang",
            "CXX_COMPILER": LLVM / "clang++",
            "PROJECT_INCLUDE": options,
            "EXE_LINKER_FLAGS": "-fuse-ld=lld",
        }
        defines = (f"-DCMAKE_{name}={value}" for name, value in settings.items())
        run("cmake", "-G", "Ninja", "-S", project, "-B", project / "build", *defines)
        run("ninja", "-C", project / "build", f"-j{WORKERS}", "--quiet")
        return project / "build"

    return build


@pytest.fixture(scope="module")
def built(workspace, build):
    project = export(workspace, "ods", "native", workspace / "ods")
    for file in HAND_WRITTEN.rglob("*.cpp"):
        started = project / "lib/Dialect/Hand" / file.relative_to(HAND_WRITTEN)
        assert "is not written yet" in started.read_text()
        shutil.copy(file, started)
    return build(export(workspace, "ods", "native", project, "--force"))


def in_python(folder, *arguments, stdin=None):
    path = f"PYTHONPATH={os.pathsep.join([str(TORCH_MLIR), str(folder)])}"
    return run("env", path, sys.executable, *arguments, stdin=stdin)


def python_outcomes(folder, package, jobs):
    return json.loads(in_python(folder, HERE / "python_export.py", package, stdin=json.dumps(jobs)))


@pytest.fixture(scope="module")
def generic(interpret):
    """Each sample in the generic syntax. One that `try` cannot even read stays as it is."""

    def convert(sample):
        is_read, text = interpret(sample.text, "--mlir-print-op-generic", "--no-verify")
        return text if is_read else sample.text

    return dict(zip(SAMPLES, in_parallel(convert, SAMPLES), strict=True))


@pytest.fixture(scope="module")
def by_python(workspace, generic):
    folder = export(workspace, "python", "odd", workspace / "python", "--package", "torch_mlir")
    jobs = [(generic[sample], sample.flags) for sample in SAMPLES]
    return dict(zip(SAMPLES, python_outcomes(folder, "odd_dialect", jobs), strict=True))


def in_cpp(built, text, *flags):
    return outcome(built / "bin/native-opt", "--allow-unregistered-dialect", *flags, text=text)


def test_the_cpp_project_passes_its_lit_tests(built):
    assert re.search(r"Passed: \d\d", run("cmake", "--build", built, "--target", "check-native"))


@pytest.mark.parametrize("sample", [*SAMPLES, *cases_in(ONLY_IN_CPP)], ids=lambda it: it.name)
def test_cpp_agrees(sample, interpret, built):
    is_valid, expected = interpret(sample.text, *sample.flags)
    accepts, printed = in_cpp(built, sample.text, *sample.flags)
    assert is_valid == accepts == sample.is_valid, printed
    if is_valid:
        assert in_cpp(built, expected) == (True, printed)
    if is_valid and sample.name.startswith(("rich", "native")):
        flags = [*sample.flags, "--mlir-print-local-scope"]
        ours, theirs = interpret(sample.text, *flags), in_cpp(built, sample.text, *flags)
        assert ours[1].strip() == theirs[1].strip()
    assert is_valid or "error:" in printed


@each_sample
def test_python_agrees(sample, interpret, by_python):
    accepts, printed = by_python[sample]
    assert accepts == sample.is_valid, printed
    if accepts:
        # MLIR's own ops gain their default flags, so both texts pass through mlir-opt's hands.
        _, expected = interpret(sample.text, *sample.flags)
        assert normal_form(interpret, printed) == normal_form(interpret, expected)


def normal_form(interpret, text):
    is_read, text = interpret(text, "--mlir-print-op-generic")
    assert is_read, text
    return run(LLVM / "mlir-opt", "--allow-unregistered-dialect", stdin=text)


def test_python_calls_what_is_written_by_hand(workspace, tmp_path):
    def verdicts():
        export(workspace, "python", "hand", tmp_path, "--package", "torch_mlir", "--force")
        tag = '"hand.tag"() {{number = {} : i32}} : () -> ()'.format
        jobs = [(tag(2), []), (tag(3), []), (tag(2), ["--hand-count=most=0"])]
        return python_outcomes(tmp_path, "hand_dialect", jobs)

    assert all("is not written yet" in error for _, error in verdicts())
    for name, parameters, fault in [
        ("verify_hand_tag", "op", "op.number % 2"),
        (
            "run_hand_count",
            "op, options",
            'len(op.regions[0].blocks[0].operations) > options["most"]',
        ),
    ]:
        text = f"def {name}({parameters}):\n    if {fault}:\n        raise ValueError('no')\n"
        (tmp_path / f"hand_dialect/custom/{name}.py").write_text(text)
    assert [accepts for accepts, _ in verdicts()] == [True, False, False]


def test_hello_world_prints_through_the_execution_engine(interpret, tmp_path):
    example = ROOT / "examples/brainfuck"
    export(example, "python", "bf", tmp_path, "--package", "torch_mlir")
    _, program = interpret(
        (example / "tests/valid/hello.mlir").read_text(), "--mlir-print-op-generic"
    )
    script = """
import sys
from torch_mlir import ir
from torch_mlir.execution_engine import ExecutionEngine
from torch_mlir.passmanager import PassManager
import bf_dialect as bf

with ir.Context(), ir.Location.unknown():
    bf.load()
    module, manager = bf.parse(sys.stdin.read()), PassManager()
    manager.add(bf.BfSimplifyPass())
    manager.add(bf.ConvertBfToLlvmPass())
    manager.run(module.operation)
    ir.SymbolTable(module.operation)["main"].attributes["llvm.emit_c_interface"] = ir.UnitAttr.get()
    manager = PassManager.parse("builtin.module(convert-scf-to-cf, convert-to-llvm)")
    manager.run(module.operation)
    ExecutionEngine(module).invoke("main")
"""
    assert in_python(tmp_path, "-c", script, stdin=program) == "Hello World!\n"


def test_python_classes_build_ops_and_the_package_is_a_tool(tmp_path):
    export(ROOT / "examples/quantum", "python", "quantum", tmp_path, "--package", "torch_mlir")
    script = """
from torch_mlir import ir
import quantum_dialect as quantum

with ir.Context(), ir.Location.unknown():
    quantum.load()
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):
        rotation = quantum.RxOp(quantum.AllocOp(), 0.5)
        measure = quantum.MeasureOp(quantum.RxOp(rotation.output, angle=0.25))
    assert (rotation.angle, measure.basis) == (0.5, "z") and module.operation.verify()
    print(module)
"""
    circuit = in_python(tmp_path, "-c", script)
    lowered = in_python(
        tmp_path, "-m", "quantum_dialect", "--convert-quantum-to-slots", "--cse", stdin=circuit
    )
    assert re.findall(r'"slots\.(\w+)"', lowered) == [
        "alloc",
        "rotate",
        "rotate",
        "measure",
        "free",
    ]
    with pytest.raises(ToolError, match="also used elsewhere"):
        in_python(tmp_path, "-m", "quantum_dialect", stdin=circuit.replace("(%1)", "(%0)"))


def outermost_parts(types):
    parts = []
    for piece in filter(None, types.split(",")):
        is_open = parts and parts[-1].count("<") > parts[-1].count(">") - parts[-1].count("->")
        parts.append(f"{parts.pop()},{piece}" if is_open else piece)
    return parts


def loose_ops(text):
    """Each op of a generic module that has no region, alone in a function, as IRDL writes it."""
    op = r'^ *(?:%\S+ = )?("\w+\.\w+")\([^)]*\)(?: <\{(.*)\}>)?(?: \{(.*)\})? : \((.*)\) -> (.*)$'
    for name, properties, attributes, inputs, results in re.findall(op, text, re.MULTILINE):
        types = outermost_parts(inputs)
        values = [f"%a{index}" for index in range(len(types))]
        arguments = ", ".join(f"{value}: {ty}" for value, ty in zip(values, types, strict=True))
        attributes = ", ".join(filter(None, [properties, attributes]))
        line = f"{name}({', '.join(values)}) {{{attributes}}} : ({inputs}) -> {results}"
        yield name.strip('"'), f"func.func @f({arguments}) {{\n{line}\nreturn\n}}"


def irdl_gaps(text):
    """The comments that stand before each op of an IRDL file."""
    gaps = {}
    for dialect, body in re.findall(r"^irdl.dialect @(\w+) \{$(.*?)^\}", text, re.M | re.S):
        for comments, op in re.findall(r"((?:  //.*\n)*)  irdl.operation @(\w+)", body):
            gaps[f"{dialect}.{op}"] = comments
    return gaps


def by_irdl(definitions, text):
    return outcome(
        LLVM / "mlir-opt", f"--irdl-file={definitions}", "--allow-unregistered-dialect", text=text
    )


def test_irdl_accepts_each_valid_op_or_says_why_not(workspace, generic):
    definitions = export(workspace, "irdl", "odd", workspace / "irdl") / "odd.irdl.mlir"
    irdl = definitions.read_text()
    gaps = irdl_gaps(irdl)
    valid = (op for sample in SAMPLES if sample.is_valid for op in loose_ops(generic[sample]))
    ops = sorted({(name, text) for name, text in valid if name in gaps})
    verdicts = in_parallel(lambda op: by_irdl(definitions, op[1]), ops)
    assert sum(accepts for accepts, _ in verdicts) > 40
    for (name, text), (accepts, error) in zip(ops, verdicts, strict=True):
        has_keyword = re.search(r"!(demo.grid|odd.list|rich.handle)", text)
        has_rare_float = re.search(r"'f8\w+' does not satisfy", error) and "f32 and f64" in irdl
        is_listed = has_keyword or has_rare_float or "values of different types" in gaps[name]
        assert accepts or is_listed, error


@pytest.mark.parametrize(
    ("line", "gap"),
    [
        ('"quantum.h"(%i) : (i32) -> !quantum.qubit', None),
        ('"quantum.rx"(%q) : (!quantum.qubit) -> !quantum.qubit', None),
        ('"quantum.cnot"(%q) : (!quantum.qubit) -> !quantum.qubit', None),
        ('"slots.apply"() {gate = 6 : i32} : () -> ()', None),
        ('"demo.add"(%i, %i) : (i32, i32) -> i64', None),
        (
            '"demo.add"(%a, %a) : (!demo.array<f32, 2>, !demo.array<f32, 2>)'
            " -> !demo.array<f32, 2>",
            None,
        ),
        ('"demo.pack"(%i, %q) : (i32, !quantum.qubit) -> !demo.array<i32, 2>', None),
        ('"odd.fill"() {element = i32} : () -> tensor<2x?xi32>', None),
        ('"bf.main"() ({^bb0(%p: i8): llvm.unreachable}) : () -> ()', None),
        ('"slots.apply"() {gate = 0 : i32} : () -> ()', "the rule behind"),
        ('"demo.constant"() {value = 1 : i8} : () -> i32', "that `value` is an integer"),
        ('"demo.pack"(%i) : (i32) -> !demo.array<i32, 2>', "that its results are as inferred"),
        ('"quantum.measure"(%q) {basis = 9 : i32} : (!quantum.qubit) -> i1', "`basis`"),
        ('"demo.yield"() : () -> ()', "that its parent is"),
    ],
)
def test_irdl_rejects_each_invalid_op_or_says_why_not(line, gap, workspace, interpret):
    definitions = export(workspace, "irdl", "odd", workspace / "irdl") / "odd.irdl.mlir"
    text = (
        f"func.func @f(%i: i32, %q: !quantum.qubit, %a: !demo.array<f32, 2>) {{\n{line}\nreturn\n}}"
    )
    assert not interpret(text)[0]
    accepts, error = by_irdl(definitions, text)
    assert accepts == bool(gap), error
    if gap:
        assert f"not checked: {gap}" in irdl_gaps(definitions.read_text())[line.split('"')[1]]


def tensor_cases(is_valid):
    """Each op's cases as `opc` judges them: the op, and one module."""
    for path in sorted((ROOT / "generated/tests/lit").glob("*.mlir")):
        name, _, ending = path.name.partition(".")
        if ending == ("mlir" if is_valid else "invalid.mlir"):
            texts = re.findall(r"^func\.func .*?^\}", path.read_text(), re.MULTILINE | re.DOTALL)
            yield from ((name, text) for text in texts if f'"ttir.{name}"' in text)


def export_ttir(target, into, *options):
    """The ops that the export's notes say it does not check in full."""
    command = [
        opsmith_path(),
        "--root",
        ROOT,
        "export",
        target,
        "--dialect",
        "ttir",
        "--into",
        into,
    ]
    notes = subprocess.run([*command, *options], capture_output=True, text=True, check=True).stderr
    of_verifiers = (line for line in notes.splitlines() if "StableHLO conversions" not in line)
    return {op for line in of_verifiers for op in re.findall(r"ttir\.(\w+)", line)}


@pytest.fixture(scope="module")
def built_ttir(build, tmp_path_factory):
    """The build folder, and the ops that its verifiers do not check in full."""
    project = tmp_path_factory.mktemp("ttir")
    unchecked = export_ttir("ods", project)
    return build(project), unchecked


def test_ttir_builds_and_passes_its_lit_tests(built_ttir):
    folder, unchecked = built_ttir
    assert not unchecked & {"add", "matmul", "conv2d", "reshape", "sum"}
    assert re.search(r"Passed: \d\d\d", run("cmake", "--build", folder, "--target", "check"))


def mutated(function, chance):
    """With another size, rank or integer attribute, wherever it stands in that tensor type."""
    old = chance.choice(re.findall(r"tensor<(?:\d+x)*", function))
    sizes = re.findall(r"\d+", old)
    at, number = chance.randint(0, len(sizes)), str(chance.choice([0, 1, 1, 2, 3, 4, 32]))
    # MLIR itself checks the sizes of operand groups, so they stay.
    attributes = re.sub(
        r"operandSegmentSizes = array<[^>]*>", lambda it: "_" * len(it[0]), function
    )
    numbers = [*re.finditer(r"(?<=[ \[])-?\d+(?=[ ,\]>])(?=.*\}> :)", attributes)]
    if numbers and chance.random() < 0.5:
        found = chance.choice(numbers)
        sign = chance.choice(["", "", "-"] * ("ui" not in function and number != "0") or [""])
        return function[: found.start()] + sign + number + function[found.end() :]
    sizes[at : at + chance.choice([0, 1, 1, 1])] = chance.choice([[], [number], [number]])
    new = "tensor<" + "".join(f"{size}x" for size in sizes)
    return re.sub(rf"{old}(?!\d)", new, function)


def test_the_verifiers_of_ttir_give_the_verdicts_of_opc(built_ttir):
    """They leave out each check that a proof or a search finds needless."""
    folder, unchecked = built_ttir
    chance = random.Random(int(os.environ.get("OPSMITH_SEED", 0)))
    cases = [
        text for op, text in tensor_cases(True) if op not in unchecked and "dense<" not in text
    ]
    modules = sorted({mutated(text, chance) + "\n" for text in cases for _ in range(8)})
    ours, theirs = (outputs(it, modules) for it in ([opc_path(), "opt"], [folder / "bin/ttir-opt"]))
    verdicts = zip(modules, ours, theirs, strict=True)
    wrong = [
        f"{bool(own)} in opc:\n{text}" for text, own, other in verdicts if bool(own) != bool(other)
    ]
    assert not wrong, f"{len(wrong)} differ\n" + "\n".join(wrong[:20])
    assert 0.1 < sum(map(bool, ours)) / len(modules) < 0.9


def test_ttir_in_python_gives_the_verdicts_of_opc(tmp_path):
    unchecked = export_ttir("python", tmp_path, "--package", "torch_mlir")
    assert not unchecked & {"add", "matmul", "conv2d", "reshape", "sum"}
    cases = [(*case, is_valid) for is_valid in (True, False) for case in tensor_cases(is_valid)]
    outcomes = python_outcomes(tmp_path, "ttir_dialect", [(text, []) for _, text, _ in cases])
    wrong = [
        f"{text}\n{printed}"
        for (op, text, is_valid), (accepts, printed) in zip(cases, outcomes, strict=True)
        if accepts != is_valid and (is_valid or op not in unchecked)
    ]
    assert not wrong, "\n\n".join(wrong)


def test_ttir_in_irdl_takes_valid_ops_and_counts_operands(tmp_path):
    export_ttir("irdl", tmp_path)
    definitions = tmp_path / "ttir.irdl.mlir"
    gaps = irdl_gaps(definitions.read_text())
    ops = [op for _, text in tensor_cases(True) for op in loose_ops(text)]
    kept = [text for name, text in ops if "refused" not in gaps[name] and "#ttir<" not in text]
    assert len(kept) > 0.9 * len(ops)
    accepts, error = by_irdl(definitions, "\n".join(f"module {{\n{text}\n}}" for text in kept))
    assert accepts, error
    one_operand = '"ttir.add"(%a) : (tensor<1xf32>) -> tensor<1xf32>'
    text = f"func.func @f(%a: tensor<1xf32>) {{\n{one_operand}\nreturn\n}}"
    assert "expects exactly 2 operands" in by_irdl(definitions, text)[1]
