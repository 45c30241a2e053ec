"""What ttnn needs to open chips on a machine that has none.

ttnn compiles each kernel with a RISC-V toolchain that the wheel does not ship. A stand-in takes
its place and answers every link step with an empty program.
"""

import json
import os
import struct
from pathlib import Path
from typing import Any

CLUSTER_VARIABLE = "TT_METAL_MOCK_CLUSTER_DESC_PATH"
# The rows and columns in which that many chips are wired. ttnn folds other meshes onto them.
WIRING = {1: (1, 1), 2: (1, 2), 4: (2, 2), 8: (2, 4), 16: (4, 4), 32: (4, 8)}
N150_ID, N300_ID, P150_ID = 0x10001861180B479, 0x100014511732000, 0x41 << 36

STAND_IN_COMPILER = """\
#!/bin/sh
[ "$1" = --version ] && { echo stand-in; exit 0; }
while [ $# -gt 0 ]; do
    case "$1" in -o) out=$2 ;; -MF) deps=$2 ;; esac
    shift
done
[ -n "$deps" ] && echo "$out: $0" > "$deps"
case "$out" in
    *.elf) cp "$0.elf" "$out" ;;
    ?*) : > "$out" ;;
esac
"""


def empty_program() -> bytes:
    """An RV32 executable of one jump. ttnn's loader insists on a relocation section."""
    address, header_size = 0x10000, 52 + 32
    names = b"\0.text\0.rela.text\0.symtab\0.strtab\0_start\0\0\0\0"
    start_symbol = struct.pack("<IIIBBH", names.index(b"_start"), address, 0, 0x10, 0, 1)
    jump_to_start = struct.pack("<IIi", address, 1 << 8 | 17, 0)
    sections = [  # name, type, flags, address, link, info, entry size, contents
        (b".text", 1, 6, address, 0, 0, 0, struct.pack("<I", 0x6F)),
        (b".rela.text", 4, 0x40, 0, 3, 1, 12, jump_to_start),
        (b".symtab", 2, 0, 0, 4, 1, 16, bytes(16) + start_symbol),
        (b".strtab", 3, 0, 0, 0, 0, 0, names),
    ]
    body, table = b"", bytes(40)
    for name, kind, flags, at, link, info, entry, contents in sections:
        offset = header_size + len(body)
        table += struct.pack(
            "<10I", names.index(name), kind, flags, at, offset, len(contents), link, info, 4, entry
        )
        body += contents
    header = b"\x7fELF\1\1\1".ljust(16, b"\0") + struct.pack(
        "<HHIIIIIHHHHHH", 2, 243, 1, address, 52, header_size + len(body), 0, 52, 32, 1, 40, 5, 4
    )
    segment = struct.pack("<8I", 1, header_size, address, address, 4, 4, 5, 4)
    return header + segment + body + table


def mock_environment(scratch: Path, wheel: Path) -> dict[str, str]:
    """Mirror the wheel's folder in `scratch`, add the stand-in, and point ttnn at both."""
    root = scratch / "root"
    (root / "runtime").mkdir(parents=True)
    for entry in [*wheel.iterdir(), *(wheel / "runtime").iterdir()]:
        if entry.name not in ("runtime", "sfpi"):
            (root / entry.relative_to(wheel)).symlink_to(entry)
    compiler = root / "runtime/sfpi/compiler/bin/riscv-tt-elf-g++"
    compiler.parent.mkdir(parents=True)
    compiler.write_text(STAND_IN_COMPILER)
    compiler.chmod(0o755)
    Path(f"{compiler}.elf").write_bytes(empty_program())
    return {
        "TT_LOGGER_LEVEL": "FATAL",
        "LOGURU_LEVEL": "ERROR",
        **os.environ,
        CLUSTER_VARIABLE: str(describe_cluster(scratch, 1)),
        "TT_METAL_RUNTIME_ROOT": str(root),
        "TT_METAL_CACHE": str(scratch / "cache"),
        "TT_METAL_LOGS_PATH": str(scratch),
        "TT_METAL_SLOW_DISPATCH_MODE": "1",
        "TT_METAL_INSPECTOR": "0",
    }


def describe_cluster(folder: Path, count: int, arch: str = "wormhole") -> Path:
    path = folder / f"{arch}{count}.yaml"
    path.write_text(json.dumps(wormholes(count) if arch == "wormhole" else blackhole(count)))
    return path


def blackhole(count: int) -> dict[str, Any]:
    """One P150 card, with two columns of cores turned off."""
    if count != 1:
        raise ValueError("a mock Blackhole has one chip")
    masks = {"dram": 0, "eth": 0x120, "pcie": 2, "l2cpu": 0}
    harvesting = {f"{unit}_harvesting_mask": mask for unit, mask in masks.items()}
    return {
        "arch": {0: "blackhole"},
        "chips": {},
        "ethernet_connections": [],
        "chips_with_mmio": [{0: 0}],
        "harvesting": {0: {"noc_translation": True, "harvest_mask": 0x1001, **harvesting}},
        "boards": [[{"board_id": P150_ID}, {"board_type": "p150"}, {"chips": [0]}]],
    }


def wormholes(count: int) -> dict[str, Any]:
    """One N150 card, or N300 cards with `count` chips in all."""
    if count not in WIRING:
        raise ValueError(f"a mock cluster has {', '.join(map(str, WIRING))} chips, not {count}")
    chips, columns = range(count), WIRING[count][1]
    east = [(chip, 8, chip + 1, 0) for chip in chips if (chip + 1) % columns]
    south = [(chip, 14, chip + columns, 6) for chip in chips[:-columns]]
    board, first_id = ("n150", N150_ID) if count == 1 else ("n300", N300_ID)
    harvesting = {
        "noc_translation": True,
        "harvest_mask": 64 if count == 1 else 65,
        **{f"{unit}_harvesting_mask": 0 for unit in ("dram", "eth", "pcie")},
    }
    return {
        "arch": dict.fromkeys(chips, "wormhole_b0"),
        "chips": {chip: [chip % columns, chip // columns, 0, 0] for chip in chips},
        "ethernet_connections": [
            [{"chip": a, "chan": a_channel + link}, {"chip": b, "chan": b_channel + link}]
            for a, a_channel, b, b_channel in east + south
            for link in range(2)
        ],
        "chips_with_mmio": [{chip: chip // 2} for chip in chips[::2]],
        "harvesting": dict.fromkeys(chips, harvesting),
        "boards": [
            [{"board_id": first_id + chip}, {"board_type": board}, {"chips": [*chips[chip:][:2]]}]
            for chip in chips[::2]
        ],
    }
