"""The schema and each case's flatbuffer against flatc."""

import json
import re

import pytest

from tools import FLATC, ROOT, opc, run

SCHEMA = ROOT / "generated/schema/program.fbs"


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    """The schema as flatc compiles it."""
    folder = tmp_path_factory.mktemp("schema")
    run(FLATC, "--warnings-as-errors", "--binary", "--schema", "-o", folder, SCHEMA)
    return folder / "program.bfbs"


def test_schema_gives_cpp_accessors(tmp_path):
    run(FLATC, "--warnings-as-errors", "--cpp", "-o", tmp_path, SCHEMA)
    assert "VerifyProgramBuffer" in (tmp_path / "program_generated.h").read_text()


def plain(name):
    return name.lower().replace("_", "")


def op_of(operation):
    if "call" in operation:
        return "loadcached" if operation["call"].get("cached") else "call"
    if "open_device" in operation:
        return "getdevice"
    (table,) = [value for field, value in operation.items() if field.endswith("_type")]
    return plain(table.removesuffix("Op"))


def test_flatc(lowering_op, cases, schema, tmp_path):
    ours, theirs = tmp_path / "ours.opsm", tmp_path / "again/ours.opsm"
    opc("compile", cases(lowering_op), "--emit", "flatbuffer", "-o", ours)
    run(FLATC, "--json", "--strict-json", "-o", tmp_path, schema, "--", ours)
    # flatc prints these bare, which Python's reader spells otherwise.
    text = (tmp_path / "ours.json").read_text()
    program = json.loads(re.sub(r"(?<=[ \-])(inf|nan)(?=,?$)", "0", text, flags=re.MULTILINE))
    assert program["version"] == 2

    lowered = opc("compile", cases(lowering_op), "--emit", "ttnn")
    expected = [plain(name) for name in re.findall(r'"(?:ttnn|ttcore)\.(\w+)"\(', lowered)]
    operations = [op for function in program["functions"] for op in function["operations"]]
    assert [op_of(operation) for operation in operations] == expected
    named = {plain(kind["name"].removeprefix("ttnn.")) for kind in program["op_kinds"]}
    assert named == set(expected) - {"loadcached", "getdevice"}

    # If flatc, which lays a file out in its own way, writes what it read and we read the same
    # program back, then the schema gives every field its true slot and type.
    run(FLATC, "--binary", "-o", theirs.parent, SCHEMA, tmp_path / "ours.json")
    assert rounded(opc("opt", theirs)) == rounded(opc("opt", ours))


def rounded(text):
    """flatc's JSON keeps six decimals of a float."""
    return re.sub(r"-?\d+\.\d+([eE][+-]\d+)?", lambda found: f"{float(found[0]) + 0.0:.4f}", text)
