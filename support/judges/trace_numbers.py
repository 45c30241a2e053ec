"""Finds the expression in attributes and shapes that has a given value in each of some samples."""

import contextlib
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from trace_subject import Field, Sample
from trace_terms import Language, Term, Untraceable, listed, literal, term

Values = tuple[Any, ...]
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "*": operator.mul,
    "+": operator.add,
    "-": operator.sub,
    "/": operator.truediv,
}


@dataclass(frozen=True)
class Known:
    term: Term
    values: Values


def are_close(found: Values, wanted: Values) -> bool:
    pairs = zip(found, wanted, strict=True)
    return all(math.isclose(a, b, rel_tol=2e-6, abs_tol=1e-12) for a, b in pairs)


def is_constant(values: Sequence[Any]) -> bool:
    return len({*map(repr, values)}) == 1


class Numbers:
    def __init__(self, fields: list[Field], samples: list[Sample], language: Language) -> None:
        self.samples, self.language = samples, language
        given = [it for it in fields if samples[0][it.name] is not None]
        self.operands = [it.name for it in given if it.kind == "tensor"]
        self.axes = [it.name for it in given if it.is_axis and it.kind == "int"]
        self.axis_lists = [it.name for it in given if it.is_axis and it.kind == "ints"]
        self.floats = [self.attribute(it.name) for it in given if it.kind == "float"]
        counts = [self.attribute(it.name) for it in given if it.kind == "int"]
        varying = (it for it in [*counts, *self.sizes()] if not is_constant(it.values))
        self.ints = list({it.values: it for it in reversed([*varying])}.values())[::-1]

    def known(self, spellings: tuple[str, str], value: Callable[[Sample], Any]) -> Known:
        return Known(term(spellings[self.language]), tuple(map(value, self.samples)))

    def attribute(self, name: str) -> Known:
        return self.known((name, name), operator.itemgetter(name))

    def sizes(self) -> Iterator[Known]:
        for x in self.operands:
            yield from self.sizes_of(x)

    def sizes_of(self, x: str) -> Iterator[Known]:
        def size(index: str, axis: Callable[[Sample], int]) -> Known:
            spellings = f"shape({x})[{index}]", f"{x}.shape[{index}]"
            return self.known(spellings, lambda it: it[x][axis(it)])

        def count(axes: str) -> Known:
            spellings = (
                f"product({axes}.map(|axis| shape({x})[axis]))",
                f"math.prod({x}.shape[axis] for axis in {axes})",
            )
            return self.known(spellings, lambda it: math.prod(it[x][at] for at in it[axes]))

        def fixed(axis: int) -> Known:
            return size(str(axis), lambda _: axis)

        rank = min(len(sample[x]) for sample in self.samples)
        yield from map(fixed, [*range(-1, -min(rank, 2) - 1, -1), *range(rank)])
        with contextlib.suppress(IndexError):
            yield from [size(axis, operator.itemgetter(axis)) for axis in self.axes]
            yield from map(count, self.axis_lists)
        yield self.known((f"rank({x})", f"{x}.dim()"), lambda it: len(it[x]))
        yield self.known((f"product(shape({x}))", f"{x}.numel()"), lambda it: math.prod(it[x]))

    def combined(self, symbol: str, a: Known, b: Known, is_int: bool) -> Iterator[Known]:
        divides = is_int and symbol == "/"
        function = operator.floordiv if divides else OPERATORS[symbol]
        symbol = "//" if divides and self.language == Language.PYTHON else symbol
        with contextlib.suppress(ArithmeticError):
            values = tuple(map(function, a.values, b.values))
            yield Known(term(f"$0 {symbol} $1", a.term, b.term), values)

    def constant(self, value: float) -> Known:
        return Known(literal(value, self.language), (value,) * len(self.samples))

    def as_float(self, count: Known) -> Known:
        form = ("float($0)", "$0")[self.language]
        return Known(term(form, count.term), tuple(map(float, count.values)))

    def candidates(self, is_int: bool) -> Iterator[Known]:
        """The shortest first."""
        atoms = self.ints if is_int else [*self.floats, *map(self.as_float, self.ints)]
        yield from atoms
        leaves = [*atoms, *map(self.constant, [1, 2] if is_int else [1.0, 2.0])]
        pairs = [
            made
            for a, b, symbol in itertools.product(leaves, leaves, OPERATORS)
            for made in self.combined(symbol, a, b, is_int)
            if not is_constant(made.values)
        ]
        for a, b in itertools.product([] if is_int else atoms, [*atoms, self.constant(0.5)]):
            form = ("pow($0, $1)", "$0 ** $1")[self.language]
            if all(it > 0 for it in a.values) and all(abs(it) < 20 for it in b.values):
                pairs += [Known(term(form, a.term, b.term), tuple(map(pow, a.values, b.values)))]
        yield from pairs
        for pair, leaf, symbol in itertools.product(pairs, leaves, OPERATORS):
            yield from self.combined(symbol, pair, leaf, is_int)
            yield from self.combined(symbol, leaf, pair, is_int)

    def adjusted(self, guess: Known, wanted: Values, is_int: bool) -> Iterator[Known]:
        """`guess`, and what a constant makes of it so that it fits the first sample."""
        yield guess
        yield Known(term("-$0", guess.term), tuple(-it for it in guess.values))
        own, target = guess.values[0], wanted[0]

        def rounded(value: float) -> Known:
            return self.constant(round(value) if is_int else float(f"{value:.7g}"))

        if own and target:
            yield from self.combined("*", rounded(target / own), guess, is_int)
            yield from self.combined("/", rounded(target * own), guess, is_int)
        sign = "+" if target > own else "-"
        yield from self.combined(sign, guess, rounded(abs(target - own)), is_int)

    def number(self, wanted: Values, is_int: bool) -> Term:
        if is_constant(wanted):
            return literal(wanted[0] if is_int else float(wanted[0]), self.language)
        if not is_int and all(isinstance(it, int) for it in wanted):
            return self.as_float(Known(self.number(wanted, True), wanted)).term
        simple = [*itertools.islice(self.candidates(is_int), 400)]
        adjusted = (made for it in simple for made in self.adjusted(it, wanted, is_int))
        for guess in itertools.chain(simple, adjusted, self.candidates(is_int)):
            if are_close(guess.values, wanted):
                return guess.term
        raise Untraceable("its reference works out a number in a way that no short formula gives")

    def lists(self) -> Iterator[Known]:
        yield from map(self.attribute, self.axis_lists)
        for x in self.operands:
            yield from self.lists_of(x)

    def lists_of(self, x: str) -> Iterator[Known]:
        def without(axes: str, chosen: Callable[[Sample], list[int]]) -> Known:
            python = f"[{x}.shape[at] for at in range({x}.dim()) if at not in "
            python += f"[axis % {x}.dim() for axis in {axes}]]"
            return self.known(
                (f"without(shape({x}), {axes})", python),
                lambda it: [size for at, size in enumerate(it[x]) if at not in chosen(it)],
            )

        def without_one(axis: str) -> Known:
            return without(f"[{axis}]", lambda it: [it[axis]])

        yield self.known((f"shape({x})", f"{x}.shape"), operator.itemgetter(x))
        every = f"0..rank({x})", f"list(range({x}.dim()))"
        yield self.known(every, lambda it: range(len(it[x])))
        yield from (without(it, operator.itemgetter(it)) for it in self.axis_lists)
        yield from map(without_one, self.axes)

    def integers(self, wanted: Values) -> Term:
        """Of a list of integers."""
        lists = [list(it) for it in wanted]
        if is_constant(lists):
            return literal(lists[0], self.language)
        for guess in self.lists():
            if [*map(list, guess.values)] == lists:
                return guess.term

        def last(count: int) -> Term:
            columns = zip(*(it[len(it) - count :] for it in lists), strict=True)
            return listed([self.number(column, True) for column in columns])

        if is_constant([len(it) for it in lists]):
            return last(len(lists[0]))
        for x, dropped, added in itertools.product(self.operands, (1, 2), (0, 1, 2)):
            starts = [it[: len(it) - added] for it in lists]
            if starts == [list(sample[x][:-dropped]) for sample in self.samples]:
                start = (f"shape({x})[..-{dropped}]", f"list({x}.shape[:-{dropped}])")
                leading = term(start[self.language])
                return term("$0 + $1", leading, last(added)) if added else leading
        raise Untraceable("its reference works out a list in a way that no short formula gives")

    def value(self, values: Values, is_float: bool = False) -> Term:
        """Of a number, a list of integers, or anything else that every sample shares."""
        kinds = {*map(type, values)}
        if kinds <= {int, float} or (kinds == {bool} and is_float):
            return self.number(values, kinds == {int} and not is_float)
        if all(isinstance(it, list | tuple) for it in values):
            return self.integers(values)
        if not is_constant(values):
            raise Untraceable("what its reference passes on depends on the sizes or the numbers")
        return literal(values[0], self.language)
