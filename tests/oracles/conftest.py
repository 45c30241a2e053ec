"""Gives each test the ops that it applies to, so that `-k NAME` picks one."""

import json
import re

import pytest

from tools import ROOT, ToolError, in_parallel, opc, opc_path

GENERATED = ROOT / "generated/tests"
OPS = {path.stem: json.loads(path.read_text()) for path in sorted(GENERATED.glob("torch/*.json"))}

# The name of a test's parameter says which ops it takes.
SELECTIONS = {
    "op": [*OPS],
    "op_with_torch": [op for op, facts in OPS.items() if facts["torch"]],
    "lowering_op": [op for op, facts in OPS.items() if facts["lowers"]],
    "linalg_op": [op for op, facts in OPS.items() if facts["linalg"]],
    "tile_op": [op for op, facts in OPS.items() if facts["tiles"] and facts["torch"]],
    "cpu_op": [op for op, facts in OPS.items() if facts["ttir_cpu"]],
    "repeatable_op": [
        op
        for op, facts in OPS.items()
        if facts["lowers"] and facts["torch"] and not facts["random"]
    ],
}


def pytest_generate_tests(metafunc):
    for name in SELECTIONS.keys() & metafunc.fixturenames:
        assert SELECTIONS[name], f"{GENERATED} has no op for {metafunc.function.__name__}"
        metafunc.parametrize(name, SELECTIONS[name])


@pytest.fixture(scope="session", autouse=True)
def built_compiler():
    opc_path()


@pytest.fixture(scope="session")
def cases():
    """The file that holds an op's cases."""
    return lambda op: GENERATED / "lit" / f"{op}.mlir"


@pytest.fixture(scope="module")
def chosen_ops(request):
    """The ops that this module's tests will ask about, so that a fixture can batch their work."""
    tests = [item for item in request.session.items if item.module is request.module]
    parameters = [item.callspec.params for item in tests if hasattr(item, "callspec")]
    return sorted({op for given in parameters for name, op in given.items() if name in SELECTIONS})


@pytest.fixture(scope="module")
def emit_chosen(chosen_ops, cases, tmp_path_factory):
    """Compiles each chosen op's cases. Gives the files of each op, and opc's complaints."""

    def emit(target, suffix):
        folder = tmp_path_factory.mktemp(target)
        files, complaints = {op: [] for op in chosen_ops}, {}

        def compile_cases(op):
            for index, module in enumerate(one_mesh_each(cases(op).read_text())):
                output = folder / f"{op}.{index}.{suffix}"
                try:
                    flags = ["--no-simplify", "--emit", target, "-o", output]
                    opc("compile", "-", *flags, stdin=module)
                    files[op].append(output)
                except ToolError as error:
                    complaints[op] = f"{cases(op)}: {error}"

        in_parallel(compile_cases, chosen_ops)
        return files, complaints

    return emit


def one_mesh_each(text):
    """Copies of a module that keep the functions of one mesh, each on its original lines."""
    function = re.compile(r"^( *)func\.func .*?^\1\}", re.MULTILINE | re.DOTALL)

    def mesh(found):
        return "".join(re.findall(r"opsmith\.mesh = array<i64: (?!1, 1>)(.*?)>", found[0]))

    def keep(wanted):
        return function.sub(lambda f: f[0] if mesh(f) == wanted else "\n" * f[0].count("\n"), text)

    return [keep(wanted) for wanted in sorted({*map(mesh, function.finditer(text))} or {""})]
