"""`opc model` against ttnn's graph capture, for each call of each case. `-s` prints the error."""

import json
import statistics

import pytest

from conftest import one_mesh_each
from test_python import dry_run
from tools import in_parallel, opc

ENDING = 'if __name__ == "__main__":\n    main()\n'
DTYPES = dict(
    BFLOAT16="bf16", FLOAT32="f32", INT32="si32", UINT32="ui32", UINT16="ui16", UINT8="ui8"
)
# Its row-major results are padded to 32 rows, which no layout can say.
PADS_ITS_RESULTS = "topk_router_gpt"


def rows_of(table):
    """Each function's rows: op, DRAM bytes, L1 bytes and outputs."""
    for block in table.split("@")[1:]:
        function, _, *rows, _ = block.strip().splitlines()
        cells = [f"{row} ".split(None, 6) for row in rows]
        yield (
            function,
            [(op, dram, l1, "".join(rest[2:]).strip()) for _, op, dram, l1, *rest in cells],
        )


def compared(row, call):
    """What the model says of a call and what ttnn does: the outputs, then the bytes."""
    _, dram, l1, outputs = row
    outputs = outputs.split(", ") if outputs else []
    results = call["results"][: len(outputs)]
    forms = [
        f"{'x'.join([*map(str, shape), DTYPES[dtype]])} {layout} {memory}"
        for shape, dtype, layout, memory in (result["form"] for result in results)
    ]
    tensors = [*{operand["id"]: operand for operand in call["operands"]}.values(), *results]
    in_dram = sum(tensor["bytes"] for tensor in tensors if tensor["form"][3] == "dram")
    in_l1 = sum(tensor["bytes"] for tensor in tensors) - in_dram
    return (outputs, forms), ([int(dram), int(l1)], [in_dram, in_l1])


def print_error(calls):
    exact = sum(ours == theirs for _, (ours, theirs) in (compared(*pair) for pair in calls))
    print(f"\n{len(calls)} calls, of which the bytes of {exact} are exact")
    ratios = []
    for (op, dram, l1, _), call in calls:
        held = sum({tensor["id"]: tensor["bytes"] for tensor in call["operands"]}.values())
        if call["peak"] > sum(result["bytes"] for result in call["results"]):
            ratios.append(((held + call["peak"]) / max(int(dram) + int(l1), 1), op))
    views = sum(call["peak"] == 0 and any(t["bytes"] for t in call["results"]) for _, call in calls)
    print(f"{views} allocate nothing, and {len(ratios)} allocate scratch tensors too")
    if ratios:
        median, (most, op) = statistics.median(ratio for ratio, _ in ratios), max(ratios)
        print(f"their peak is {median:.2f} times the model's at the median, {most:.0f} in {op}")


@pytest.fixture(scope="module")
def captured(chosen_ops, cases, tmp_path_factory):
    """Each op's rows that have a model, with ttnn's record of the call."""
    folder = tmp_path_factory.mktemp("captures")

    def prepare(op):
        for index, module in enumerate(one_mesh_each(cases(op).read_text())):
            script = opc("compile", "-", "--emit=python", "--const-eval=off", stdin=module)
            path = folder / f"{op}.{index}.py"
            path.write_text(
                script.replace(ENDING, "import graph_capture\ngraph_capture.record(globals())\n")
            )
            yield op, path, opc("model", "-", stdin=module)

    modules = [it for group in in_parallel(lambda op: [*prepare(op)], chosen_ops) for it in group]
    failures = dry_run(*(path for _, path, _ in modules))
    assert not any(failures.values()), {path: text for path, text in failures.items() if text}
    pairs = {op: [] for op in chosen_ops}
    for op, path, table in modules:
        records = json.loads(path.with_suffix(".json").read_text())
        for function, rows in rows_of(table):
            both = zip(rows, records[function], strict=True)
            pairs[op] += [(row, call) for row, call in both if row[1] != "-"]
    print_error([pair for group in pairs.values() for pair in group])
    return pairs


def test_op_model(lowering_op, captured):
    for row, call in captured[lowering_op]:
        (outputs, forms), (ours, theirs) = compared(row, call)
        assert outputs == forms, row
        if lowering_op == PADS_ITS_RESULTS:
            assert ours[0] == theirs[0] and ours[1] <= theirs[1], row
        else:
            assert ours == theirs, row
