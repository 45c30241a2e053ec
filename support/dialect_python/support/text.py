"""Reads the generic syntax, parts of which MLIR's dynamic dialects do not know."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from mlir import ir

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\n]*|->|>=|[!#]?[\w$.]+|\s+|.', re.DOTALL)
_OPENING = frozenset("([{<")
_CLOSING = frozenset(")]}>")

# The kind of each parameter of a type or an attribute, by its name, such as `!demo.array`.
PARAMETERS: dict[str, list[Any]] = {}
# The keys of each attribute that is written like `#demo<pair first = 1, second = 2>`.
KEYS: dict[str, list[str]] = {}
OPS: set[str] = set()


def _end(tokens: list[str], start: int) -> int:
    """The place after the bracket that closes the one at `start`."""
    depth = 0
    for at in range(start, len(tokens)):
        depth += (tokens[at] in _OPENING) - (tokens[at] in _CLOSING)
        if depth == 0:
            return at + 1
    return len(tokens)


def _next(tokens: list[str], at: int) -> int:
    while at < len(tokens) and (tokens[at].isspace() or tokens[at].startswith("//")):
        at += 1
    return at


def _parts(tokens: list[str]) -> Iterator[str]:
    """What stands between the outermost commas."""
    start = at = 0
    while at < len(tokens):
        if tokens[at] == ",":
            yield "".join(tokens[start:at])
            start = at + 1
        at = _end(tokens, at) if tokens[at] in _OPENING else at + 1
    yield "".join(tokens[start:])


def _with_parameters(text: str, change: Callable[[Any, str], str]) -> list[str]:
    """The tokens of `text`, after a change to each parameter that is given its kind."""
    tokens = _TOKEN.findall(text)
    # From the back, so that what is inside comes first.
    for at in reversed(range(len(tokens) - 2)):
        if tokens[at + 1] == "<" and f"{tokens[at]}.{tokens[at + 2]}" in KEYS:
            tokens[at], tokens[at + 2] = f"{tokens[at]}.{tokens[at + 2]}", ""
        if tokens[at] in PARAMETERS and tokens[at + 1] == "<":
            end, kinds = _end(tokens, at + 1), PARAMETERS[tokens[at]]
            parts = [part.strip() for part in _parts(tokens[at + 2 : end - 1])]
            if len(parts) == len(kinds) and end > at + 3:
                changed = ", ".join(map(change, kinds, parts))
                tokens[at + 2 : end - 1] = [changed, *[""] * (end - at - 4)]
    return tokens


def _move_properties(tokens: list[str], at: int) -> None:
    def place_of(token: str, start: int) -> int | None:
        found = _next(tokens, start)
        return found if tokens[found : found + 1] == [token] else None

    operands = place_of("(", at + 1)
    start = operands and place_of("<", _end(tokens, operands))
    if not start:
        return
    end = _end(tokens, start)
    properties = "".join(tokens[start + 1 : end - 1]).strip()
    tokens[start:end] = [""] * (end - start)
    regions = place_of("(", end)
    end = _end(tokens, regions) if regions else end
    attributes = place_of("{", end)
    if not attributes:
        tokens[end - 1] += f" {properties}"
    elif properties[1:-1].strip():
        tokens[attributes] += properties[1:-1] + ("" if place_of("}", attributes + 1) else ", ")


def respell(text: str) -> str:
    """Moves `<{properties}>` among the attributes, and writes parameters as attributes."""
    tokens = _with_parameters(text, lambda kind, part: kind.respell(part))
    for at in range(len(tokens)):
        if tokens[at].startswith('"') and tokens[at][1:-1] in OPS:
            _move_properties(tokens, at)
    return "".join(tokens)


def show(op: Any, **options: Any) -> str:
    """As `op.get_asm`, but with parameters as `opc` and the C++ export write them."""
    with op.context:
        text = op.operation.get_asm(**options)
        tokens = _with_parameters(text, lambda kind, part: kind.spell(part))
    for at, name in enumerate(tokens):
        if name in KEYS:
            pairs = map("{} = {}".format, KEYS[name], tokens[at + 2].split(", "))
            tokens[at : at + 3] = [name.replace(".", "<", 1), " ", ", ".join(pairs)]
    return "".join(tokens)


def parse_type(text: str) -> ir.Type:
    return ir.Type.parse(respell(text))


def parse_attribute(text: str) -> ir.Attribute:
    return ir.Attribute.parse(respell(text))
