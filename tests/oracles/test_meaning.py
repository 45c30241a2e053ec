"""The meaning of each case's emitted arguments, against ttnn's own torch references."""

import warnings

import torch_compare
import ttnn_goldens
from tools import in_parallel, opc

# The references do not round between calls, as the device does. A wrong argument is far beyond it.
TOLERANCE = 0.05


def errors_of(module, script, folder):
    """The worst relative error of each case, or why ttnn cannot judge the case."""
    functions = torch_compare.functions_of(module).values()

    compiled = folder / "cases.ttnn"
    opc("compile", module, "--emit", "flatbuffer", "-o", compiled)

    def execute(function):
        (folder / function.name).mkdir(exist_ok=True)
        torch_compare.execute(function, folder / function.name, compiled)

    def error(function):
        if torch_compare.saved_mesh(function, folder / function.name) != [1, 1]:
            return "the references know one chip only"
        inputs = torch_compare.saved_inputs(function, folder / function.name)
        outputs = torch_compare.saved_outputs(function, folder / function.name)
        try:
            theirs = ttnn_goldens.evaluate(script, function.name, [x.shards[0] for x in inputs])
        except ttnn_goldens.NoReference as reason:
            return str(reason)
        pairs = zip([x.shards[0] for x in outputs], theirs, strict=True)
        return max(torch_compare.relative_error(x, y.to(x.dtype)) for x, y in pairs)

    in_parallel(execute, functions)
    return {function.name: error(function) for function in functions}


def test_meaning(repeatable_op, cases, tmp_path):
    script = tmp_path / "emitted.py"
    opc("compile", cases(repeatable_op), "--emit", "python", "-o", script)
    errors = errors_of(cases(repeatable_op), script, tmp_path)
    if reasons := [error for error in errors.values() if isinstance(error, str)]:
        count = f"{len(reasons)} of {len(errors)} cases of {repeatable_op}"
        warnings.warn(f"ttnn cannot judge {count}: {reasons[0]}", stacklevel=1)
    wrong = {case: e for case, e in errors.items() if not isinstance(e, str) and e > TOLERANCE}
    assert not wrong, f"the simulator and ttnn's references disagree on {script}"


def test_exchanged_arguments_are_noticed(cases, tmp_path):
    script = tmp_path / "emitted.py"
    right = opc("compile", cases("selu"), "--emit", "python")
    script.write_text(right)
    assert max(errors_of(cases("selu"), script, tmp_path).values()) < TOLERANCE
    script.write_text(right.replace("scale=", "_=").replace("alpha=", "scale="))
    assert max(errors_of(cases("selu"), script, tmp_path).values()) > TOLERANCE
