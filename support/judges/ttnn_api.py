"""Print what the ttnn wheel itself says of a function: its C++ symbols and Python signatures.

python ttnn_api.py gather experimental.paged_update_cache
"""

import argparse
import enum
import functools
import importlib.util
import inspect
import math
import os
import re
import subprocess
import sys
import types
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SYMBOL = re.compile(
    r"\w+ [TW] (?:[\w:]+::Tensor )?(ttnn::[\w:]+)(?:\[abi:\w+\])?(?:<[^(]*>)?\((.*)\)"
)


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    has_default: bool
    keyword_only: bool
    # As JSON has it. Any other value is `{"library": its spelling}`.
    default: Any


@dataclass(frozen=True)
class Signature:
    """One overload of a Python function."""

    text: str
    parameters: list[Parameter]
    returns: str


def wheel() -> Path:
    spec = importlib.util.find_spec("ttnn")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{sys.executable} has no ttnn", name="ttnn")
    return Path(spec.origin).parent


def cpp_library() -> Path:
    return wheel() / "build/lib/_ttnncpp.so"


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
    """The parameter types of each overload of each function, by name, in address order."""
    symbols = defaultdict[str, list[list[str]]](list)
    command = ["nm", "-DC", "--defined-only", "--numeric-sort", str(cpp_library())]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for parts in filter(None, map(SYMBOL.fullmatch, listing.splitlines())):
        if (parameters := split_types(parts[2])) not in symbols[parts[1]]:
            symbols[parts[1]].append(parameters)
    return dict(symbols)


def namesakes(name: str) -> list[str]:
    """The symbols that end as `name` does, apart from the library's inner layers."""
    last = "::" + re.split(r"::|\.", name)[-1]
    inner = re.compile(r"::(prim|detail|Tensor)::")
    outer = (found for found in cpp_symbols() if found.endswith(last) and not inner.search(found))
    # Quasar has functions of its own, with the names of the usual ones.
    return sorted(found for found in outer if ("quasar" in found) == ("quasar" in name))


def member(path: str) -> Any:
    """`ttnn.<path>`, or None. What the library only imports, such as `os`, is not its member."""
    found = library()
    for name in path.split("."):
        found = getattr(found, name, None) if not name.startswith("_") else None
        if isinstance(found, types.ModuleType) and found.__name__.split(".")[0] != "ttnn":
            return None
    owner = getattr(found, "__module__", None) or type(found).__module__
    return found if owner.split(".")[0] == "ttnn" else None


def torch_reference(path: str) -> Any:
    """Its own, or else that of a top-level function with the same name and parameters."""

    def leading(of: str) -> set[tuple[str, ...]]:
        each = (overload.parameters for overload in python_signatures(of))
        return {tuple(it.name for it in parameters if not it.keyword_only) for parameters in each}

    own, name = getattr(member(path), "golden_function", None), path.rpartition(".")[2]
    is_twin = own is None and leading(path) & leading(name)
    return getattr(member(name), "golden_function", None) if is_twin else own


def operations() -> list[str]:
    """The path under `ttnn.` of each op that the library registers."""
    found = library().query_registered_operations(include_experimental=True)
    return sorted(op.python_fully_qualified_name.removeprefix("ttnn.") for op in found)


def documented_dtypes(path: str) -> list[str]:
    """Those that the function's tables of supported dtypes name, for any of its tensors."""
    _, _, tables = (member(path).__doc__ or "").partition("list-table")
    return sorted({*re.findall(r"\b(?:B?FLOAT|U?INT)\d+\b", tables)})


def python_signatures(path: str) -> list[Signature]:
    """The overloads of `ttnn.<path>`: none if it is missing, or is written in Python."""
    op = member(path)
    function = getattr(op, "function", op)
    bound = function if hasattr(function, "__nb_signature__") else type(function).__call__
    return [
        signature(text, defaults) for text, _, defaults in getattr(bound, "__nb_signature__", [])
    ]


def written_in_python(path: str) -> list[Signature]:
    """The signature of a function that nanobind does not describe. It has no types."""
    op = member(path)
    function = getattr(op, "function", op)
    if not inspect.isfunction(function):
        return []
    own = inspect.signature(function)
    if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in own.parameters.values()):
        return []
    parameters = [
        Parameter(name, "", has_default, p.kind == p.KEYWORD_ONLY, default)
        for name, p in own.parameters.items()
        for has_default in [p.default is not p.empty]
        for default in [as_json(p.default) if has_default else None]
    ]
    return [Signature(f"({', '.join(own.parameters)})", parameters, "")]


def as_json(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return {"library": f"ttnn.{type(value).__name__}.{value.name}"}
    if isinstance(value, float) and not math.isfinite(value):
        return {"library": str(value)}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return {"library": f"{type(value).__name__}(...)"}


def signature(text: str, defaults: tuple[Any, ...] | None) -> Signature:
    text = re.sub(r"ttnn\._ttnn\.(\w+\.)+(?=\w)|collections\.abc\.|def \w+(?=\()|self, ", "", text)
    slot = re.compile(r"\\=?(\d+)")
    inside, _, returns = text.removeprefix("(").rpartition(") -> ")
    parameters, keyword_only = [], False
    for name, _, rest in (entry.partition(": ") for entry in split_types(inside)):
        keyword_only |= name.startswith("*")
        if name.isidentifier() and rest:
            annotation, has_default, written = rest.partition(" = ")
            found = slot.fullmatch(written)
            default = as_json((defaults or ())[int(found[1])]) if found else None
            parameters.append(Parameter(name, annotation, bool(has_default), keyword_only, default))
    text = slot.sub(lambda found: repr((defaults or ())[int(found[1])])[:40], text)
    return Signature(text, parameters, returns)


@functools.cache
def python_enums() -> dict[str, list[str]]:
    """The cases of each enum that the library binds, by the enum's own name."""
    enums: dict[str, list[str]] = {}
    pending, seen = [library()._ttnn], set()
    while pending:
        for found in vars(pending.pop()).values():
            if isinstance(found, enum.EnumMeta):
                enums[found.__name__] = list(found.__members__)
            elif isinstance(found, types.ModuleType) and found not in seen:
                seen.add(found)
                pending += [found] if found.__name__.startswith("ttnn._ttnn") else []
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
