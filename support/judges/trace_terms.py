"""Expressions of the formula language and of Python, and their text."""

import ast
import collections
import enum
import functools
import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

HOLE = re.compile(r"\$(\d+)")
# A longer part of an expression gets a name.
MAX_INLINE = 64
NAMED_NUMBERS = {
    math.pi: "PI",
    math.pi / 180: "PI / 180.0",
    180 / math.pi: "180.0 / PI",
    2 / math.sqrt(math.pi): "2.0 / sqrt(PI)",
    math.sqrt(math.pi) / 2: "sqrt(PI) / 2.0",
    math.sqrt(2 / math.pi): "sqrt(2.0 / PI)",
    1 / math.sqrt(2 * math.pi): "1.0 / sqrt(2.0 * PI)",
    math.sqrt(0.5): "sqrt(0.5)",
    math.log(2): "log(2.0)",
    math.log(10): "log(10.0)",
    1 / math.log(2): "1.0 / log(2.0)",
    1 / 3: "1.0 / 3.0",
    1 / 6: "1.0 / 6.0",
}


class Untraceable(Exception):
    """Its message says why a function's reference gives no formula."""


class Language(enum.IntEnum):
    FORMULA = 0
    PYTHON = 1


class Kind(enum.Enum):
    PLAIN = enum.auto()
    # Only one of its parts is evaluated.
    BRANCH = enum.auto()
    # Its part is a function's body, in which the operands' names mean something else.
    LAMBDA = enum.auto()


@dataclass(frozen=True, eq=False)
class Term:
    # With `$0`, `$1` and so on for the parts.
    form: str
    parts: tuple["Term", ...]
    # What a `let` would call it. Empty if it is too short to need one.
    hint: str
    kind: Kind


# Equal terms are one object, so that what is shared can be seen at once.
interned = functools.cache(Term)


def term(form: str, *parts: Term, hint: str = "", kind: Kind = Kind.PLAIN) -> Term:
    return parts[0] if form == "$0" else interned(form, parts, hint, kind)


def holes(count: int, start: int = 0) -> str:
    return ", ".join(f"${at}" for at in range(start, start + count))


def listed(items: Sequence[Term]) -> Term:
    return term(f"[{holes(len(items))}]", *items)


def together(results: Sequence[Term]) -> Term:
    return term(f"({holes(len(results))})", *results) if len(results) > 1 else results[0]


def literal(value: Any, language: Language) -> Term:
    is_python = language == Language.PYTHON
    if isinstance(value, list | tuple):
        return listed([literal(item, language) for item in value])
    if isinstance(value, bool) and not is_python:
        return term(str(value).lower())
    if isinstance(value, str) and not is_python:
        return term(f'"{value}"')
    if not isinstance(value, float):
        return term(repr(value))
    sign = "-" * (value < 0)
    if not math.isfinite(value):
        return term(sign + (f"math.{abs(value)}" if is_python else str(abs(value)).upper()))
    names = (
        it for number, it in NAMED_NUMBERS.items() if math.isclose(number, abs(value), rel_tol=1e-7)
    )
    if not is_python and (name := next(names, None)):
        return term(sign + name)
    # A number that went through an f32 tensor has digits that nobody wrote.
    short = float(f"{value:.5g}")
    return term(repr(short if math.isclose(short, value, rel_tol=6e-8) else value))


def merged(branch: str, arms: Sequence[Term], passed: Sequence[Term], name: str) -> Term:
    """One term for the `arms` of a choice, which branches as far inside as it can.

    Where the arms are just the values that are `passed` for `name`, it is that name.
    """
    first = arms[0]
    if all(arm is first for arm in arms):
        return first
    if list(arms) == list(passed):
        return term(name)
    if all((arm.form, len(arm.parts)) == (first.form, len(first.parts)) for arm in arms):
        columns = list(zip(*(arm.parts for arm in arms), strict=True))
        differing = [it for it in columns if len({*it}) > 1 and list(it) != list(passed)]
        if len(differing) <= 1:
            parts = (merged(branch, column, passed, name) for column in columns)
            return term(first.form, *parts, hint=first.hint, kind=first.kind)
    return term(branch, *arms, hint="mask" if first.hint == "mask" else "chosen", kind=Kind.BRANCH)


def in_order(root: Term, ends: Iterable[Term] = ()) -> list[Term]:
    """Each term once, after its parts."""
    seen = dict.fromkeys(ends)
    start = len(seen)

    def visit(node: Term) -> None:
        if node not in seen:
            for part in node.parts:
                visit(part)
            seen[node] = None

    visit(root)
    return list(seen)[start:]


def words(root: Term) -> set[str]:
    """The names that it reads."""
    return {it for node in in_order(root) for it in re.findall(r"\b\w+\b(?![(=])", node.form)}


@functools.cache
def always_evaluated(node: Term) -> frozenset[Term]:
    inner = [always_evaluated(part) for part in node.parts if node.kind != Kind.LAMBDA]
    combined = frozenset.intersection if node.kind == Kind.BRANCH else frozenset.union
    return functools.reduce(combined, inner or [frozenset()]) | {node}


class Printer:
    """Names what is shared or long. A formatter drops most of the parentheses around parts."""

    def __init__(self, language: Language, taken: Iterable[str]) -> None:
        self.is_python, self.taken = language == Language.PYTHON, {*taken}

    def fresh(self, hint: str) -> str:
        names = itertools.chain([hint], (f"{hint}_{count}" for count in itertools.count(2)))
        name = next(it for it in names if it not in self.taken)
        self.taken.add(name)
        return name

    def inline(self, node: Term, names: dict[Term, str]) -> str:
        if node in names:
            return names[node]
        if node.kind == Kind.BRANCH and not self.is_python:
            parts = [self.block(part, dict(names)) for part in node.parts]
        else:
            inner = {} if node.kind == Kind.LAMBDA else names
            parts = [f"({self.inline(part, inner)})" for part in node.parts]
        return HOLE.sub(lambda hole: parts[int(hole[1])], node.form)

    def block(self, root: Term, names: dict[Term, str]) -> str:
        nodes, lines = in_order(root, names), []
        uses = collections.Counter(
            node.parts[int(hole)] for node in nodes for hole in HOLE.findall(node.form)
        )
        for node in nodes[:-1]:
            if node.hint and node in always_evaluated(root):
                text = self.inline(node, names)
                is_long = len(re.sub(r"[()]", "", text)) > MAX_INLINE and node not in root.parts
                if uses[node] > 1 or is_long or node.kind == Kind.BRANCH or "{" in node.form:
                    is_widening = node.form == f"{node.hint}.double()"
                    name = names[node] = node.hint if is_widening else self.fresh(node.hint)
                    lines.append(f"{name} = {text}" if self.is_python else f"let {name} = {text};")
        value = self.inline(root, names)
        return "\n".join([*lines, value[1:-1] if root.form.startswith("{") else value])


def text(root: Term, language: Language, taken: Iterable[str]) -> str:
    printed = Printer(language, {*taken, *words(root)}).block(root, {})
    if language == Language.FORMULA:
        return printed
    tree = ast.parse(printed)
    for call in (it for it in ast.walk(tree) if isinstance(it, ast.Call)):
        call.keywords = [it for it in call.keywords if ast.unparse(it.value) != "None"]
    return ast.unparse(tree)
