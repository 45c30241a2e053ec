"""Each case's emitted C++ against declarations derived from the ttnn wheel."""

import itertools
import re

import pytest

import cpp_declarations
import ttnn_api
from tools import ToolError, in_parallel, run

COMPILER = ["g++", "-std=c++20", "-Wall", "-Werror", "-Wno-unused", "-fmax-errors=3"]
# The standard headers take longer to compile than an op does, so ops share a run.
BATCH = 16


def called(source):
    return set(re.findall(r"\b(ttnn(?:::[a-z]\w*)+)\(", source.read_text()))


def compile_errors(sources, folder):
    """g++'s complaint about each source that has one."""
    for source in sources:
        for header in re.findall(r'#include "(.*)"', source.read_text()):
            (folder / header).parent.mkdir(parents=True, exist_ok=True)
            (folder / header).touch()

    def complaint(batch):
        unit = [cpp_declarations.header(name for source in batch for name in called(source))]
        for index, source in enumerate(batch):
            unit += [f"#define {name} {name}{index}" for name in ("program", "main")]
            unit += [f'#include "{source}"', "#undef program", "#undef main"]
        try:
            # A renamed main is no longer excused from returning a value.
            flags = ["-fsyntax-only", "-Wno-return-type", "-I", folder, "-x", "c++", "-"]
            run(*COMPILER, *flags, stdin="\n".join(unit))
        except ToolError as error:
            return str(error)
        return None

    ttnn_api.python_enums()
    batches = list(itertools.batched(sources, BATCH))
    errors = {}
    while batches:
        retries = []
        for batch, error in zip(batches, in_parallel(complaint, batches), strict=True):
            if error and len(batch) == 1:
                errors[batch[0]] = error
            elif error:
                blamed = [source for source in batch if f"{source}:" in error] or batch
                rest = [source for source in batch if source not in blamed]
                retries += [[source] for source in blamed] + [rest] * bool(rest)
        batches = retries
    return errors


def explain(source, error):
    missing = [name for name in called(source) if not cpp_declarations.overloads(name)]
    hints = [f"the wheel has no {name}; it has: {ttnn_api.namesakes(name)}" for name in missing]
    return "\n".join([*hints, *(line[:400] for line in error.splitlines()[1:40])])


@pytest.fixture(scope="module")
def failures(emit_chosen, tmp_path_factory):
    sources, complaints = emit_chosen("cpp", "cpp")
    every = [source for group in sources.values() for source in group]
    errors = compile_errors(every, tmp_path_factory.mktemp("include"))
    rejections = {
        op: "\n".join(explain(source, errors[source]) for source in group if source in errors)
        for op, group in sources.items()
    }
    return rejections | complaints


def test_cpp(lowering_op, failures):
    if failures[lowering_op]:
        pytest.fail(failures[lowering_op], pytrace=False)


def test_the_declarations_refuse_wrong_calls(tmp_path):
    calls = {
        "right": "ttnn::gather(x, 0, x)",
        "right_with_flag": "ttnn::mish(x, false, ttnn::L1_MEMORY_CONFIG)",
        "swapped": "ttnn::gather(x, x, 0)",
        "too_few": "ttnn::gather(x, 0)",
        "without_flag": "ttnn::mish(x, ttnn::L1_MEMORY_CONFIG)",
        "list_as_tensor": "ttnn::sort(x, 0, false, false)",
        "unknown": "ttnn::gather_dim(x, 0, x)",
    }
    for name, call in calls.items():
        function = f"ttnn::Tensor {name}(ttnn::Tensor x) {{ return {call}; }}"
        (tmp_path / f"{name}.cpp").write_text(function)
    errors = compile_errors([tmp_path / f"{name}.cpp" for name in calls], tmp_path)
    assert {*calls} - {source.stem for source in errors} == {"right", "right_with_flag"}
