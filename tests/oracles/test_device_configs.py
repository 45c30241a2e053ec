"""Configs, shards and block floats of hand-written TTNN, against the real ttnn library."""

import ast
import re
import tomllib

import numpy as np
import pytest
import ttnn

from test_python import dry_run
from tools import ROOT, descriptions, opc

TYPES = tomllib.loads((ROOT / "specs/types.toml").read_text())
CONV = "stride = 1 : i32, padding = 0 : i32, dilation = 1 : i32, groups = 1 : i32"
HEADS = "1x1x32x32"
MATMUL = ("matmul", ["64x64"] * 3, "")
CONV2D = ("conv2d", ["1x8x8x32", "32x32x1x1", "1x8x8x32"], CONV)
ATTENTION = (
    "scaled_dot_product_attention",
    [HEADS] * 4,
    "operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>",
)
STATISTICS = ("rms_norm_pre_all_gather", ["1x1x32x64", "1x1x32x32"], "")
# For each struct, an attribute that has it, and an op with that attribute.
USERS = {
    "compute_config": ("compute_config", MATMUL),
    "matmul_program_config": ("matmul_program_config", MATMUL),
    "conv2d_config": ("conv2d_config", CONV2D),
    "conv2d_slice_config": ("conv2d_slice_config", CONV2D),
    "layernorm_program_config": ("program_config", STATISTICS),
    "sdpa_program_config": ("program_config", ATTENTION),
}
CLASSES = [
    pytest.param(name, struct, id=struct["python"])
    for name, entry in TYPES["attributes"].items()
    for struct in [entry, *entry.get("or", [])]
    if entry["form"] == "struct" and "python" in struct
]


def lowered(op, shapes, attributes):
    *operands, result = [f"tensor<{shape}xbf16>" for shape in shapes]
    names = [f"%x{at}" for at in range(len(operands))]
    arguments = ", ".join(f"{name}: {ty}" for name, ty in zip(names, operands, strict=True))
    name = f"ttir.{op}" if f"ttir.{op}" in descriptions() else f"ttnn.{op}"
    text = f"""func.func @f({arguments}) -> {result} {{
      %0 = "{name}"({", ".join(names)}) <{{{attributes}}}> : ({", ".join(operands)}) -> {result}
      return %0 : {result}
    }}"""
    return opc("compile", "-", "--emit", "ttnn", stdin=text)


def in_ttnn(expression):
    return eval(expression, {"ttnn": ttnn})


def constant(member):
    """The last case of an enum, in MLIR and in ttnn."""
    case, name = list(member["cases"].items())[-1]
    return case, in_ttnn(TYPES["constants"][name]["python"])


def sample(member, number):
    """A value in MLIR, and whether what ttnn holds is that value."""
    match member["form"]:
        case "bool":
            return "true", lambda it: it is True
        case "integer":
            return str(number), lambda it: it == number
        case "list":
            return "<3, 5>", lambda it: (it.x, it.y) == (3, 5)
        case "cores":
            return "<[#ttnn.core_range<(0,0), (2,1)>]>", lambda it: it.num_cores() == 6
        case "enum":
            case, value = constant(member)
            return case, lambda it: it == value
        case "activation":
            case, value = constant(member)
            return f"<op_type = {case}>", lambda it: it.op_type == value


@pytest.mark.parametrize(("name", "struct"), CLASSES)
def test_every_member_reaches_every_layer(tmp_path, name, struct):
    attribute, op = USERS[name]
    members = {it.get("in_library", it["name"]): it for it in struct["members"]}
    samples = {key: sample(it, at + 2) for at, (key, it) in enumerate(members.items())}
    body = ", ".join(f"{members[key]['name']} = {text}" for key, (text, _) in samples.items())
    given = f"{attribute} = #{struct['mnemonic']}<{body}>"
    text = re.sub(rf"\b{attribute} = #[\w.]+<(<[^>]*>|[^>])*>(, )?", "", lowered(*op))
    text = text.replace(", }>", "}>")
    text = re.sub(rf'("ttnn.{op[0]}"\([^)]*\)) :', r"\1 <{}> :", text)
    text, count = re.subn(rf'("ttnn.{op[0]}"\(.*?\) <{{)', rf"\1{given}, ", text)
    assert count == 1
    text = text.replace(", }>", "}>")

    python = opc("compile", "-", "--emit", "python", stdin=text)
    calls = [it for it in ast.walk(ast.parse(python)) if isinstance(it, ast.Call)]
    (call,) = [it for it in calls if ast.unparse(it.func) == struct["python"]]
    config = in_ttnn(ast.unparse(call))
    assert [key for key, (_, holds) in samples.items() if not holds(getattr(config, key))] == []

    cpp = opc("compile", "-", "--emit", "cpp", stdin=text).partition(struct["cpp"] + "{")[2]
    assert re.findall(r"\.(\w+) = ", cpp)[: len(members)] == list(members)

    opc("compile", "-", "--emit", "flatbuffer", "-o", tmp_path / "f.opsm", stdin=text)
    assert opc("compile", tmp_path / "f.opsm", "--emit", "python") == python


def placed(element="bf16", memory="dram", grid="1x1", tiles="2x4", placement="<interleaved>"):
    scalar = element if element == "bf16" else f"!ttcore.tile<32x32, {element}>"
    memref = f"memref<{tiles}x!ttcore.tile<32x32, {element}>, #ttnn.buffer_type<{memory}>>"
    layout = f"#ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <{grid}>, {memref}, {placement}>"
    return f"tensor<64x128x{scalar}, {layout}>"


def sharded(kind, grid, tiles, corner):
    cores = f"core_ranges = <[#ttnn.core_range<(0,0), {corner}>]>"
    return placed(memory="l1", grid=grid, tiles=tiles, placement=f"<{kind}_sharded>, {cores}")


def negated_in(form):
    return f"""func.func @f(%x: {placed()}) -> {placed()} {{
      %0 = "ttnn.to_tensor_spec"(%x) : ({placed()}) -> {form}
      %1 = "ttnn.neg"(%0) : ({form}) -> {form}
      %2 = "ttnn.to_tensor_spec"(%1) : ({form}) -> {placed()}
      return %2 : {placed()}
    }}"""


FORMS = {
    "l1": placed(memory="l1"),
    "height_sharded": sharded("height", "2x1", "1x4", "(1,0)"),
    "width_sharded": sharded("width", "1x4", "2x1", "(3,0)"),
    "block_sharded": sharded("block", "2x2", "1x2", "(1,1)"),
    "bfloat8_b": placed("bfp_bf8"),
    "bfloat4_b": placed("bfp_bf4"),
}


def test_the_mock_chip_takes_each_layout(tmp_path):
    for name, form in FORMS.items():
        text, stored = negated_in(form), tmp_path / f"{name}.opsm"
        opc("compile", "-", "--emit", "flatbuffer", "-o", stored, stdin=text)
        python = opc("compile", stored, "--emit", "python")
        assert name in python.partition("def make_input")[0].lower()
        (tmp_path / f"{name}.py").write_text(python)
    assert set(dry_run(*tmp_path.glob("*.py")).values()) == {None}


PACKING = """
import numpy, torch, ttnn
x, y = (torch.from_numpy(numpy.load({folder!r} + name)) for name in ["/x.npy", "/y.npy"])
packed = ttnn.from_torch(x.bfloat16(), dtype=ttnn.{dtype}, layout=ttnn.TILE_LAYOUT)
torch.testing.assert_close(y, ttnn.to_torch(packed).float(), rtol=0, atol=0)
"""


@pytest.mark.parametrize("dtype", ["bfloat8_b", "bfloat4_b"])
def test_block_floats_hold_what_ttnn_packs(tmp_path, dtype):
    random = np.random.default_rng(0)
    values = random.normal(size=(64, 128)) * random.uniform(0, 9, size=(64, 1))
    np.save(tmp_path / "x.npy", values.astype(np.float32))
    text = f"""func.func @f(%x: {FORMS[dtype]}) -> {placed()} {{
      %0 = "ttnn.typecast"(%x) : ({FORMS[dtype]}) -> {placed()}
      return %0 : {placed()}
    }}"""
    files = ["--inputs", tmp_path / "x.npy", "--outputs", tmp_path / "y.npy"]
    opc("run", "-", "--on", "sim", *files, stdin=text)
    # ttnn packs on the host, but only once it knows a chip.
    script = tmp_path / "pack.py"
    script.write_text(PACKING.format(folder=str(tmp_path), dtype=dtype))
    assert dry_run(script) == {script: None}
