"""The commands that ask the real ttnn library: audit, probe, and add-op's starter."""

import re
import shutil
import subprocess
import sys

import pytest

from tools import ROOT, opsmith_path

HANGING_PYTHON = f"""#!{sys.executable}
import runpy, sys, time
sys.path.insert(0, sys.argv[1].rpartition("/")[0])
import ttnn_api
real = ttnn_api.member

def member(path):
    def hanging(x, **keywords):
        time.sleep(600 * (x.dtype.name == "UINT16"))
        return real(path)(x, **keywords)
    return hanging if path == "selu" else real(path)

ttnn_api.member = member
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def opsmith(root, *arguments, python=sys.executable):
    """The exit status, and all that the command says."""
    named = [] if arguments[0] == "check" else ["--python", python]
    command = [opsmith_path(), "--root", root, *arguments, *named]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def spec(name):
    return next(ROOT.glob(f"specs/*/{name}.toml")).read_text().partition("[llk]")[0]


def unary(ttnn, more=""):
    return (
        f'summary = "An op."\noperands = ["input"]\n{more}\n[golden]\nformula = "input"\n'
        f'torch = "input"\n[ttnn]\n{ttnn}\nheader = "ttnn/operations/eltwise/unary/unary.hpp"\n'
        '[[cases]]\ninput = "33x70xbf16"\n'
    )


def selu():
    return spec("selu") + '[[cases]]\ninput = "33x70xf32"\n'


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


def started(workspace, name, formula):
    """The starter of an op that cannot be traced, which lacks nothing else, with this formula."""
    status, said = opsmith(workspace, "add-op", name)
    steps = [line for line in said.splitlines() if line.startswith("  ") and "header" not in line]
    assert status == 0 and len(steps) == 1 and ", since " in steps[0], said
    (path,) = workspace.glob(f"specs/*/{name}.toml")
    text = edited(path.read_text(), '# formula = ""', f'formula = "{formula}"')
    path.write_text(edited(text, '# torch = ""', 'torch = "0"'))
    return text


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "specs").mkdir()
    for name in ["types.toml", "ttnn.lock"]:
        shutil.copy(ROOT / "specs" / name, tmp_path / "specs")
    return tmp_path


def test_every_spec_agrees_with_the_library():
    status, said = opsmith(ROOT, "audit")
    assert status == 0, said


def test_the_audit_gives_each_difference_at_its_line(workspace):
    def floats(ttnn, more=""):
        return unary(ttnn, more).replace('["input"]', '[{ name = "input", dtype = "float" }]', 1)

    def attr(name, kind, default):
        return f'attrs = [{{ name = "{name}", type = "{kind}", default = {default} }}]'

    def passing(name):
        return f'params = ["input", {{ from = "{name}", keyword = true }}]'

    gather = spec("gather_dim")
    swapped = edited(gather, '  { from = "index" },\n', "")
    swapped = edited(swapped, '"input" },\n  { from', '"input" },\n  { from = "index" },\n  { from')
    relied = floats('function = "hardshrink"\nparams = ["input"]')
    # The spec, part of the line at fault, and part of the message.
    faults = {
        "gone": (unary('function = "softshrunk"'), "softshrunk", "did you mean `softshrink`?"),
        "moved": (unary('function = "dropout"'), "dropout", "it has ttnn.experimental.dropout"),
        "softshrink": (floats(passing("limit"), attr("limit", "f32", 0.5)), "params", "it `lambd`"),
        "tril": (floats(passing("diagonal"), attr("diagonal", "bool", "false")), "params", "`int`"),
        "selu": (edited(selu(), "1.0507009873390197", "2.0"), "2.0", "1.0507 in ttnn, 2.0 in"),
        "relied": (relied, "hardshrink", "was 0.25 and is now 0.5"),
        "swapped": (swapped, 'from = "dim"', "`dim` is parameter 2 of ttnn.gather"),
        "sinh": (
            edited(unary('function = "sinh"'), 'formula = "input"', 'formula = "sinh(input)"'),
            "function",
            'needs the workaround { operand = "input"',
        ),
        "cosh": (
            floats('workarounds = [{ operand = "input", memory = "l1" }]'),
            "workarounds",
            "no longer needs",
        ),
    }
    for name, (text, _, _) in faults.items():
        (workspace / f"specs/{name}.toml").write_text(text)
    lock = workspace / "specs/ttnn.lock"
    relying = '[relied_on]\n"hardshrink.lambd" = "0.25"\n'
    lock.write_text(edited(lock.read_text(), "[relied_on]\n", relying))
    status, said = opsmith(workspace, "audit")
    assert status == 1
    for name, (text, part, message) in faults.items():
        line = next(at for at, it in enumerate(text.splitlines(), 1) if part in it)
        here = [it for it in said.split("error: ") if f"specs/{name}.toml:{line}:" in it]
        assert any(message in it for it in here), f"{name}:{line}\n{said}"


def test_probe_finds_the_index_dtypes_and_keeps_the_layout(workspace):
    wanted = 'workarounds = [{ operand = "index", dtypes = ["ui32", "ui16"] }]\n'
    whole = "\ufeff# Kept.\n" + edited(spec("gather_dim"), "[ttnn]\n", "[ttnn]   # and this\n")
    path, link = workspace / "shared.toml", workspace / "specs/gather_dim.toml"
    path.write_text(edited(whole, wanted, ""), newline="\r\n")
    link.symlink_to(path)
    status, said = opsmith(workspace, "probe", "gather_dim", "--write")
    assert status == 0, said
    assert re.search(r"index +(\[\d\] +){3}ok +ok +\[\d\]", said), said
    assert "must be of type UINT32 or UINT16" in said
    assert path.read_bytes() == whole.replace("\n", "\r\n").encode()
    assert link.is_symlink()


def test_a_failing_call_keeps_the_workarounds(workspace):
    kept = 'workarounds = [{ result = "result", layout = "row_major" }]'
    text = unary(
        f'function = "softcap"\nparams = ["input", {{ name = "beta", value = "1.0" }}]\n{kept}'
    )
    (workspace / "specs/softcap.toml").write_text(text)
    status, said = opsmith(workspace, "probe", "softcap", "--write")
    assert status == 1 and "Blackhole only" in said, said
    assert (workspace / "specs/softcap.toml").read_text() == text


def test_a_crash_or_a_hang_is_one_cell(workspace):
    python = workspace / "python"
    python.write_text(HANGING_PYTHON)
    python.chmod(0o755)
    (workspace / "specs/selu.toml").write_text(selu())
    status, said = opsmith(workspace, "probe", "selu", "--timeout=3", python=python)
    assert status == 0, said
    names, cells = re.search(r"\n +(f32 .*)\n +input +(.*)", said).groups()
    reasons = dict(re.findall(r"^  (\[\d+\]) (.*)", said, re.MULTILINE))
    table = {a: reasons.get(b, b) for a, b in zip(names.split(), cells.split(), strict=True)}
    assert table["ui16"] == "ttnn hangs: no answer in 3 s"
    assert table["host"] == "ttnn crashes with SIGSEGV"
    assert table["bf16"] == table["l1"] == "ok"


def test_a_starter_needs_only_its_formula(workspace):
    (workspace / "specs/selu.toml").write_text(selu())
    text = started(workspace, "softshrink", "sign(input) * max(abs(input) - lambd, 0.0)")
    assert 'operands = [{ name = "input", dtype = "float" }]' in text
    assert 'attrs = [{ name = "lambd", type = "f32", default = 0.5 }]' in text
    assert 'header = "ttnn/operations/eltwise/unary/unary.hpp"' in text
    assert 'params = ["input", { from = "lambd", keyword = true }, "memory_config"]' in text
    assert opsmith(workspace, "check") == (0, "2 specs have no mistakes\n")


@pytest.mark.parametrize(
    ("name", "formula", "parts"),
    [
        ("bcast", "lhs", ['one_of = ["add", "sub", "mul"]', '"sub" => BCAST_OP_MATH_SUB']),
        ("chunk", "[input]", ['results = [{ name = "results", variadic = true }]']),
        ("mul_bw", "(input, input)", ['results = ["result_0", "result_1"]']),
        ("add_in_place", "rhs", ["in_place = true", 'function = "add_"']),
        ("polyval", "input", ['type = "elements"', 'coeffs = "dense<[']),
        ("moreh_layer_norm", "input", ['gamma = "70xbf16"', '{ name = "mean", cpp = ']),
        ("prelu", "input", ['weight = "70xbf16"']),
        ("moreh_sum_backward", "input", ['{ name = "input", dtype = "float" }']),
    ],
    ids=["enum", "list", "results", "in_place", "floats", "optional", "shapes", "needed"],
)
def test_a_starter_of_each_kind(workspace, name, formula, parts):
    (workspace / "specs/selu.toml").write_text(selu())
    text = started(workspace, name, formula)
    assert [part for part in parts if part not in text] == [], text
    assert opsmith(workspace, "check") == (0, "2 specs have no mistakes\n")


def test_probe_ties_operands_to_the_first_beside_an_unfinished_spec(workspace):
    (workspace / "specs/selu.toml").write_text(edited(selu(), "[golden]", "[gold]"))
    started(workspace, "addcmul", "input_a + input_b * input_c")
    status, said = opsmith(workspace, "probe", "addcmul")
    assert status == 0, said
    assert "supports only BFLOAT16" in said, said
    assert 'when = "is_float(dtype(input_a)) && ' in said
    assert (
        '  { operand = "input_b", dtypes = "[dtype(input_a)]" },\n'
        '  { operand = "input_c", dtypes = "[dtype(input_a)]" },\n'
    ) in said


def test_like_turns_a_neighbour_to_the_new_function(workspace):
    (workspace / "specs/selu.toml").write_text(selu())
    status, said = opsmith(workspace, "add-op", "celu", "--like", "selu")
    assert status == 0 and "ttnn.celu(input_tensor: Tensor" in said, said
    wanted = edited(selu(), 'function = "selu"', 'function = "celu"')
    assert (workspace / "specs/celu.toml").read_text() == wanted


TRACED = {
    "softshrink": [
        'formula = "sign(input) * max(abs(input) - lambd, 0.0)"',
        'torch = "torch.nn.functional.softshrink(input, lambd=lambd)"',
        'that = "lambd >= 0.0"',
    ],
    "addcmul_bw": ['results = ["input_a_grad", "input_b_grad", "input_c_grad"]', "alpha"],
    "rsub_in_place": ["in_place = true", 'function = "rsub_"'],
    "triu": ["iota(shape(input)", "diagonal"],
}
UNTRACED = {
    "grid_sample": ['one_of = ["bilinear"]', 'x2xbf16"'],
    "dit_rms_norm_unary_fused": ['name = "activation"', "SILU"],
    "nlp_create_qkv_heads_decode": ['returns = "tuple"', "results = ["],
}


@pytest.fixture(scope="module")
def drafts(tmp_path_factory):
    """What `add-op` would write among the whole catalogue, and what is said of it."""
    folder = tmp_path_factory.mktemp("drafts")
    status, said = opsmith(ROOT, "starters", *TRACED, *UNTRACED, "--into", folder)
    assert status == 0, said
    return {path.stem: path for path in folder.rglob("*.toml")}, said


@pytest.mark.parametrize("name", TRACED)
def test_a_reference_is_traced_to_a_whole_spec(drafts, name):
    paths, said = drafts
    text = paths[name].read_text()
    assert re.search(rf"^{name} +finished", said, re.MULTILINE), said
    assert [part for part in [*TRACED[name], "traced = true"] if part not in text] == [], text


@pytest.mark.parametrize("name", UNTRACED)
def test_a_starter_leaves_no_parameter_out(drafts, name):
    text = drafts[0][name].read_text()
    assert [part for part in UNTRACED[name] if part not in text] == [], text
