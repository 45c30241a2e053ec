"""Record how many arguments each of ttnn's C++ functions needs, from a checkout of tt-metal.

TT_METAL_HOME=../tt-metal python cpp_defaults.py

Only a header shows a C++ default: a symbol has none, and a Python binding has its own. The wheel
ships few headers, so the rest are read once, for every function of the library. Where neither a
header at hand nor that record describes a function, it has no defaults.
"""

import argparse
import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from tools import run

# isort: split
import headers
import ttnn_api

RECORD = Path(__file__).with_suffix(".txt")
LEGEND = "# Written by cpp_defaults.py. Each function's overloads, as required/all parameters."

# For each function and number of parameters, how many of those have no default.
type Required = dict[str, dict[int, int]]


def innermost_removed(pattern: str, text: str) -> str:
    while (shorter := re.sub(pattern, "", text)) != text:
        text = shorter
    return text


def statements(code: str) -> Iterator[tuple[str, str]]:
    """Each declaration that only namespaces enclose, without its body, after its scope."""
    scopes: list[str] = []
    start, braces, parentheses = 0, 0, 0
    for found in re.finditer(r"[(){};]", code):
        mark, text = found[0], code[start : found.start()]
        parentheses += (mark == "(") - (mark == ")")
        if parentheses or mark == ")":
            continue
        if braces:
            braces += (mark == "{") - (mark == "}")
        elif mark == "}":
            scopes.pop()
        elif mark == "{" and (opened := re.search(r"\bnamespace\s*([\w:]*)\s*$", text)):
            scopes.append(opened[1])
        else:
            braces = int(mark == "{")
            yield "::".join(scopes), text
        start = found.end()


def parse(text: str) -> Required:
    """The functions that these headers declare, some of them through their own macros."""
    text = re.sub(r"(?m)^\s*#\s*(include|pragma|error).*", "", text)
    code = run("g++", "-std=c++20", "-E", "-P", "-w", "-x", "c++", "-", stdin=text)
    code = re.sub(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\])'|\[\[.*?\]\]""", "", code)
    found: Required = defaultdict(dict)
    for scope, statement in statements(code):
        statement = innermost_removed(r"<[^<>]*>|\{[^{}]*\}", statement)
        if function := re.fullmatch(r"[^(=]*[\s&*](\w+)\((.*)\)[\s\w]*", statement, re.DOTALL):
            listed = innermost_removed(r"\([^()]*\)", function[2])
            parameters = listed.split(",") if listed.strip() else []
            required = sum("=" not in parameter for parameter in parameters)
            # Overloads of one length are not told apart, so the strictest speaks for all.
            known = found[f"{scope}::{function[1]}"]
            known[len(parameters)] = max(required, known.get(len(parameters), 0))
    return dict(found)


def declared_under(root: Path) -> Required:
    files = sorted((root / headers.OPERATIONS).rglob("*.hpp"))
    public = (file for file in files if not headers.INNER.search(f"/{file.relative_to(root)}"))
    return parse("\n".join(file.read_text(errors="replace") for file in public))


def merged(sources: Iterable[Required]) -> Required:
    """A later source overrules an earlier one."""
    found: Required = defaultdict(dict)
    for source in sources:
        for name, overloads in source.items():
            found[name] |= overloads
    return dict(found)


def recorded() -> Required:
    lines = (line.split() for line in RECORD.read_text().splitlines() if line != LEGEND)
    return {
        name: {int(count): int(needed) for needed, count in (it.split("/") for it in overloads)}
        for name, *overloads in lines
    }


def at_hand() -> Required:
    """The wheel's own headers have the last word, since a checkout may be of another version."""
    return merged(map(declared_under, reversed(headers.roots())))


@functools.cache
def known() -> Required:
    return merged([recorded(), at_hand()])


def required_count(name: str, count: int) -> int:
    """How many of its `count` parameters a call of this overload must pass."""
    overloads = known().get(name, {})
    if len(overloads) == len(ttnn_api.cpp_symbols().get(name, [])) == 1:
        # The header may be of another version. What has been added since counts as required.
        [(declared, needed)] = overloads.items()
        return min(count, needed + max(0, count - declared))
    return overloads.get(count, count)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.parse_args()
    if not os.environ.get("TT_METAL_HOME") or not (headers.roots()[-1] / "ttnn").is_dir():
        parser.error("TT_METAL_HOME names no checkout of tt-metal")
    symbols = ttnn_api.cpp_symbols()
    lines = [
        " ".join([name, *(f"{needed}/{count}" for count, needed in sorted(overloads.items()))])
        for name, overloads in sorted(at_hand().items())
        if name in symbols or f"{name}_impl" in symbols
        if any(needed < count for count, needed in overloads.items())
    ]
    RECORD.write_text("\n".join([LEGEND, *lines, ""]))
    print(f"{RECORD} describes {len(lines)} functions")


if __name__ == "__main__":
    main()
