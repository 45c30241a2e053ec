"""Parse and verify the kernels of `opc compile --emit ttkernel` with tt-lang's real dialect.

python ttkernel_dialect.py FILE...

Prints JSON: for each file, its count of kernels, the ops that the wheel lacks, and its complaints.
"""

import importlib
import json
import re
import sys
from pathlib import Path

# The wheel pins an older ttnn, so install.sh keeps it apart, without its dependencies.
WHEEL = Path(sys.prefix) / "tt-lang"
KERNEL = re.compile(r"^( *)func\.func private .*?^\1\}", re.MULTILINE | re.DOTALL)
# `copy_dest_values` gained its format after this wheel.
NEWER_ATTRIBUTE = re.compile(r"<\{data_format = .*?\}>")


def verdict(file: str) -> dict[str, object]:
    ir = importlib.import_module("ttl.ir")
    text = NEWER_ATTRIBUTE.sub("", Path(file).read_text())
    kernels = [found[0] for found in KERNEL.finditer(text)]
    with ir.Context() as context:
        context.load_all_available_dialects()
        names = set(re.findall(r'"(ttkernel\.\w+)"\(', "".join(kernels)))
        lacking = sorted(name for name in names if not context.is_registered_operation(name))
        complaints = []
        for kernel in kernels:
            lines = (x for x in kernel.splitlines() if not any(f'"{op}"' in x for op in lacking))
            try:
                ir.Module.parse("\n".join(lines))
            except ir.MLIRError as error:
                complaints.append(str(error))
    return {"kernels": len(kernels), "lacking": lacking, "complaints": complaints}


if __name__ == "__main__":
    sys.path.insert(0, str(WHEEL))
    print(json.dumps({file: verdict(file) for file in sys.argv[1:]}))
