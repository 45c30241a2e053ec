"""Print what the ttnn wheel itself says of a function: its C++ symbols and Python signatures.

python ttnn_api.py gather experimental.paged_update_cache
"""

import argparse
import enum
import functools
import importlib.util
import os
import re
import sys
import types
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools import run

SYMBOL = re.compile(
    r"\w+ [TW] (?:ttnn::Tensor )?(ttnn::[\w:]+)(?:\[abi:\w+\])?(?:<[^(]*>)?\((.*)\)"
)


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    has_default: bool


@dataclass(frozen=True)
class Signature:
    """One overload of a Python function."""

    text: str
    parameters: list[Parameter]
    returns: str


def wheel() -> Path:
    spec = importlib.util.find_spec("ttnn")
    if spec is None or spec.origin is None:
        sys.exit(f"ttnn is not installed for {sys.executable}: run tests/oracles/install.sh")
    return Path(spec.origin).parent


def library() -> Any:
    os.environ.setdefault("LOGURU_LEVEL", "ERROR")
    return importlib.import_module("ttnn")


def split_types(text: str) -> list[str]:
    """The types between the commas that no bracket encloses."""
    parts, start, depth = [], 0, 0
    for index, character in enumerate(text):
        depth += (character in "<([") - (character in ">)]")
        if character == "," and depth == 0:
            parts.append(text[start:index].strip())
            start = index + 1
    return [*parts, text[start:].strip()] if text else []


@functools.cache
def cpp_symbols() -> dict[str, list[list[str]]]:
    """The parameter types of each overload of each function, by its qualified name."""
    symbols = defaultdict[str, list[list[str]]](list)
    listing = run("nm", "-DC", "--defined-only", wheel() / "build/lib/_ttnncpp.so")
    for parts in filter(None, map(SYMBOL.fullmatch, listing.splitlines())):
        if (parameters := split_types(parts[2])) not in symbols[parts[1]]:
            symbols[parts[1]].append(parameters)
    return dict(symbols)


def namesakes(name: str) -> list[str]:
    """The symbols that end as `name` does, apart from the library's inner layers."""
    last = "::" + re.split(r"::|\.", name)[-1]
    inner = re.compile(r"::(prim|quasar|detail|Tensor)::")
    return sorted(
        found for found in cpp_symbols() if found.endswith(last) and not inner.search(found)
    )


def python_signatures(path: str) -> list[Signature]:
    """The overloads of `ttnn.<path>`: none if it is missing, or is written in Python."""
    op = functools.reduce(
        lambda scope, name: getattr(scope, name, None), path.split("."), library()
    )
    function = getattr(op, "function", op)
    bound = function if hasattr(function, "__nb_signature__") else type(function).__call__
    return [
        signature(text, defaults) for text, _, defaults in getattr(bound, "__nb_signature__", [])
    ]


def signature(text: str, defaults: tuple[Any, ...] | None) -> Signature:
    text = re.sub(r"ttnn\._ttnn\.(\w+\.)+(?=\w)|collections\.abc\.|def \w+(?=\()|self, ", "", text)
    text = re.sub(r"\\=?(\d+)", lambda slot: repr((defaults or ())[int(slot[1])])[:40], text)
    inside, _, returns = text.removeprefix("(").rpartition(") -> ")
    parameters = []
    for name, _, rest in (entry.partition(": ") for entry in split_types(inside)):
        if name.isidentifier() and rest:
            parameters.append(Parameter(name, rest.partition(" = ")[0], " = " in rest))
    return Signature(text, parameters, returns)


@functools.cache
def python_enums() -> dict[str, list[str]]:
    """The cases of each enum that the library binds, by the enum's own name."""
    enums: dict[str, list[str]] = {}
    pending, seen = [library()._ttnn], set()
    while pending:
        for member in vars(pending.pop()).values():
            if isinstance(member, enum.EnumType):
                enums[member.__name__] = list(member.__members__)
            elif isinstance(member, types.ModuleType) and member not in seen:
                seen.add(member)
                pending += [member] if member.__name__.startswith("ttnn._ttnn") else []
    return enums


def shortened(cpp_type: str) -> str:
    cpp_type = re.sub(
        r", (18446744073709551615ul|std::allocator<[\w: ]+> )|tt::tt_metal::", "", cpp_type
    )
    cpp_type = re.sub(r"(SmallVector<.*), 8ul|\bconst&| const\b", r"\1", cpp_type)
    return re.sub(r" (?=[>&]|$)", "", cpp_type).replace("ttnn::Tensor", "Tensor")[:150]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("function", nargs="+", help="a function's name under `ttnn.`")
    status = 0
    for path in (name.removeprefix("ttnn.") for name in parser.parse_args().function):
        signatures, symbols = python_signatures(path), namesakes(path)
        for overload in signatures:
            print(f"ttnn.{path}{overload.text}")
        for name in symbols:
            for parameters in cpp_symbols()[name]:
                print(f"{name}({', '.join(map(shortened, parameters))})")
        if not signatures and not symbols:
            print(f"ttnn has no function {path}", file=sys.stderr)
            status = 1
        print()
    return status


if __name__ == "__main__":
    sys.exit(main())
