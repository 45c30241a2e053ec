"""Each case's emitted C++ against declarations derived from the ttnn wheel."""

import itertools
import re

import pytest

import cpp_declarations
import cpp_defaults
import headers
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
    if "too few arguments" in error or "candidate expects" in error:
        hints.append("a parameter that has a default only in Python needs an entry in `params`")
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


def accepted(calls, folder):
    """The names of the calls that compile."""
    for name, call in calls.items():
        function = f"ttnn::Tensor {name}(ttnn::Tensor x) {{ return {call}; }}"
        (folder / f"{name}.cpp").write_text(function)
    errors = compile_errors([folder / f"{name}.cpp" for name in calls], folder)
    return {*calls} - {source.stem for source in errors}


def test_the_declarations_refuse_wrong_calls(tmp_path):
    calls = {
        "right": "ttnn::gather(x, 0, x, false, std::nullopt)",
        "right_with_flag": "ttnn::mish(x, false, ttnn::L1_MEMORY_CONFIG)",
        "swapped": "ttnn::gather(x, x, 0, false, std::nullopt)",
        "too_few": "ttnn::gather(x, 0)",
        "without_flag": "ttnn::mish(x, ttnn::L1_MEMORY_CONFIG)",
        "list_as_tensor": "ttnn::sort(x, 0, false, false)",
        "unknown": "ttnn::gather_dim(x, 0, x, false, std::nullopt)",
    }
    assert accepted(calls, tmp_path) == {"right", "right_with_flag"}


def test_a_default_of_python_is_none_of_cpp(tmp_path):
    fill = "ttnn::experimental::paged_fill_cache(x, x, x, std::nullopt{})"
    calls = {
        "right": fill.format(", 0u, std::nullopt, std::nullopt"),
        "one_short": fill.format(", 0u, std::nullopt"),
        "as_in_python": fill.format(""),
        "with_a_header_in_the_wheel": "ttnn::gather(x, 0, x)",
    }
    assert accepted(calls, tmp_path) == {"right"}


def test_a_config_takes_its_own_members_in_their_order(tmp_path):
    softmax = "ttnn::softmax(x, 0, std::nullopt, {})"
    fidelity = ".math_fidelity = tt::tt_metal::MathFidelity::HiFi4"
    configs = {
        "right": f"ttnn::DeviceComputeKernelConfig{{{fidelity}, .packer_l1_acc = true}}",
        "out_of_order": f"ttnn::DeviceComputeKernelConfig{{.packer_l1_acc = true, {fidelity}}}",
        "unknown_member": "ttnn::DeviceComputeKernelConfig{.fidelity = 4}",
        "another_config": "ttnn::prim::Conv2dConfig{}",
    }
    calls = {name: softmax.format(config) for name, config in configs.items()}
    assert accepted(calls, tmp_path) == {"right"}


def test_defaults_are_read_from_declarations_alone():
    header = """
    #include "missing.hpp"
    namespace ttnn {
    #define DECLARE(name) Tensor name(const Tensor& x, std::optional<int> n = std::nullopt);
    DECLARE(by_macro)
    struct Config { void method(int a = 1); };
    // Tensor in_comment(int a = 1);
    namespace inner {
    std::tuple<Tensor, int> nested(std::array<int, 2> a, Pad b = {1, 2}, Name c = name(",;", 1));
    }
    template <typename T = int>
    inline Tensor defined(T a, bool b = true) { return called(a, b); }
    Tensor overloaded(int a, int b = 0);
    Tensor overloaded(float a, float b);
    }
    """
    assert cpp_defaults.parse(header) == {
        "ttnn::by_macro": {2: 1},
        "ttnn::inner::nested": {3: 1},
        "ttnn::defined": {2: 1},
        "ttnn::overloaded": {2: 2},
    }


def test_a_function_that_no_header_describes_has_no_defaults():
    assert cpp_defaults.required_count("ttnn::not_yet_written", 4) == 4


def test_a_parameter_that_the_header_lacks_is_required(monkeypatch):
    monkeypatch.setattr(cpp_defaults, "known", lambda: {"ttnn::gather": {6: 3}})
    assert [cpp_defaults.required_count("ttnn::gather", count) for count in (5, 6, 7)] == [3, 3, 4]


def test_the_record_of_defaults_is_that_of_this_wheel():
    shipped = cpp_defaults.declared_under(headers.roots()[0])
    both = {name: it for name, it in cpp_defaults.recorded().items() if name in shipped}
    assert "ttnn::gather" in both
    stale = [name for name, it in both.items() if not shipped[name].items() <= it.items()]
    assert not stale, "run cpp_defaults.py with a checkout of the wheel's version"
