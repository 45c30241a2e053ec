"""The values of attributes that a function and its reference both take."""

import itertools
import math
import random
import struct
from collections.abc import Callable, Iterator
from typing import Any

from trace_shapes import Rule
from trace_subject import Field, Range, Sample, Subject
from trace_terms import Untraceable

# Few references treat a number in the first of these specially.
FLOAT_RANGES: list[Range] = [(0.05, 0.45), (1.1, 3.0)]
FLOAT_PROBES = [-2.5, -1.0, -0.25, 0.0, 0.03125, 0.5, 0.75, 1.0, 1.03125, 2.0, 4.5, 40.0]
INT_PROBES = range(-3, 14)


def single(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


class Attributes:
    def __init__(self, subject: Subject, fixed: dict[str, Any]) -> None:
        self.subject, self.float_range = subject, FLOAT_RANGES[0]
        # Each is left out of the op, and ttnn always gets this value.
        self.fixed = dict(fixed)
        # The values that each of the others may have. `...` stands for any number or tensor.
        self.options: dict[str, list[Any]] = {}
        self.counts: dict[str, list[int]] = {}
        self.last_axes: set[str] = set()

    def free(self, *kinds: str) -> list[Field]:
        return [it for it in self.subject.of_kind(*kinds) if it.name not in self.fixed]

    def with_floats(self, sample: Sample, draw: random.Random) -> Sample:
        """They rise in the order of the parameters, as bounds must."""
        given = [it.name for it in self.free("float") if sample[it.name] is not None]
        values = sorted(single(draw.uniform(*self.float_range)) for _ in given)
        return sample | dict(zip(given, values, strict=True))

    def first_sample(self) -> Sample:
        """The case that the mock chip took, with as many optional attributes as can be added."""
        subject, sample, refusals = self.subject, {}, []
        for field in subject.fields:
            value = field.default if field.value is None else field.value
            sample[field.name] = (
                value and value["tensor"]["shape"] if field.kind == "tensor" else value
            )
            if field.kind == "bool" and "approx" in field.name:
                sample[field.name] = self.fixed[field.name] = False
        for varied in self.near(sample | self.fixed):
            absent = [it for it in self.free("float") if varied[it.name] is None]
            for added, self.float_range in itertools.product([absent, []], FLOAT_RANGES):
                full = self.with_floats(varied | {it.name: 0.0 for it in added}, random.Random(0))
                if subject.accepts(full):
                    return full
                refusals.append(subject.refusal)
        raise Untraceable(refusals[0])

    def near(self, sample: Sample) -> Iterator[Sample]:
        """`sample`, and others that the reference may take if it refuses that one."""
        operands = [it for it in self.subject.of_kind("tensor") if sample[it.name] is not None]
        optional = {it.name: None for it in operands if it.is_optional}
        counts = [{it.name: 1} for it in self.free("int") if not it.is_axis]
        flags = [{it.name: not sample[it.name]} for it in self.free("bool")]
        changes: list[Sample] = [{}, *counts, *flags, optional]
        for change, rank in itertools.product(changes, (None, 3, 2, 4)):
            shapes = {it.name: ([1] * rank + sample[it.name])[-rank:] for it in operands if rank}
            varied = sample | shapes | change
            last = len(varied[operands[0].name]) - 1
            axes = (it for it in self.free("int", "ints") if it.is_axis)
            yield varied | {it.name: last if it.kind == "int" else [last] for it in axes}

    def explore(self, base: Sample) -> Sample:
        """Finds each field's options, one at a time. Gives `base` with what else can be present."""

        def taken(field: Field, values: list[Any]) -> list[Any]:
            return [it for it in values if self.subject.accepts(base | {field.name: it})]

        rank = len(base[self.subject.of_kind("tensor")[0].name])
        for field in self.free("tensor", "float", "int", "bool", "text", "ints"):
            name, own = field.name, base[field.name]
            options: list[Any] = [...] * (own is not None)
            if field.kind in ("bool", "text"):
                options = taken(field, [True, False] if field.kind == "bool" else [*field.cases])
            elif field.is_axis:
                axes = [at if field.kind == "int" else [at] for at in range(rank)]
                self.last_axes |= {name} if taken(field, axes) != axes else set()
            elif field.kind == "int":
                self.counts[name] = taken(field, [*range(1, 7)])
                options = [...] if len(self.counts[name]) > 2 else []
                base = base | {name: self.counts[name][1]} if options else base
            elif field.kind == "ints":
                options = []
            options += taken(field, [None] * field.is_optional)
            if options in ([], [None]) or (len(options) == 1 and field.kind in ("bool", "text")):
                if not options and field.default is None:
                    raise Untraceable(f"no other value was found for `{name}`")
                self.fixed[name] = options[0] if options else field.default
                base = base | {name: self.fixed[name]}
            else:
                self.options[name] = options
        return base

    def variants(self, base: Sample) -> Iterator[tuple[tuple[Any, ...], Sample]]:
        for chosen in itertools.product(*self.options.values()):
            pairs = zip(self.options, chosen, strict=True)
            yield chosen, base | {name: value for name, value in pairs if value is not ...}

    def drawn(self, sample: Sample, draw: random.Random) -> Sample:
        sample = self.with_floats(sample, draw)
        rank = len(sample[self.subject.of_kind("tensor")[0].name])
        for field in (it for it in self.free("int", "ints") if sample[it.name] is not None):
            if not field.is_axis:
                sample[field.name] = draw.choice(self.counts[field.name])
            elif field.name not in self.last_axes:
                axes = sorted(draw.sample(range(rank), draw.randint(1, max(rank - 1, 1))))
                sample[field.name] = draw.randrange(rank) if field.kind == "int" else axes
        return sample

    def rules(self, base: Sample, is_faithful: Callable[[Sample], bool]) -> Iterator[Rule]:
        """`is_faithful` tells whether the traced text gives the reference's values on a sample."""
        first = self.subject.of_kind("tensor")[0].name
        floats = [it.name for it in self.free("float") if base[it.name] is not None]
        ordered: set[str] = set()
        for low, high in itertools.pairwise(floats):
            if not is_faithful(base | {low: base[high], high: base[low]}):
                ordered |= {low, high}
                yield (
                    f"{low} <= {high}",
                    f"`{low}` is {{{low}}}, and above `{high}`, which is {{{high}}}",
                )
        for field in self.free("float", "int", "ints"):
            name = field.name
            if name in self.last_axes:
                last = f"rank({first}) - 1" if field.kind == "int" else f"[rank({first}) - 1]"
                yield f"{name} == {last}", f"`{name}` must be the last axis, and is {{{name}}}"
            elif field.kind == "ints":
                yield f"len({name}) > 0", f"`{name}` must name an axis"
            elif not field.is_axis and name not in ordered and base[name] is not None:
                yield from bounds(field, base, is_faithful)

    def finite(self, base: Sample) -> list[str]:
        """Those for which the library refuses an infinity."""
        floats = (it.name for it in self.free("float") if base[it.name] is not None)
        return [it for it in floats if self.subject.on_chip(base | {it: math.inf}) is None]

    def lowest(self, sample: Sample, is_faithful: Callable[[Sample], bool]) -> Sample:
        """With each number negative that may be, since torch has branches that no trace shows."""
        for field in (it for it in self.free("float", "int") if sample[it.name] is not None):
            value = -0.25 if field.kind == "float" else -1
            if not field.is_axis and is_faithful(sample | {field.name: value}):
                sample = sample | {field.name: value}
        return sample


def bounds(field: Field, base: Sample, is_faithful: Callable[[Sample], bool]) -> Iterator[Rule]:
    """The values around the sample's own, up to the first on each side that does not hold."""
    name, own = field.name, base[field.name]
    probes = FLOAT_PROBES if field.kind == "float" else INT_PROBES
    sides = {">": [it for it in probes if it < own][::-1], "<": [it for it in probes if it > own]}
    for symbol, values in sides.items():
        failing = (at for at, it in enumerate(values) if not is_faithful(base | {name: it}))
        if (at := next(failing, None)) is None:
            continue
        limit, last = values[at], ([own, *values])[at]
        if (
            limit == 0
            and symbol == ">"
            and at + 1 < len(values)
            and is_faithful(base | {name: values[at + 1]})
        ):
            yield f"{name} != {limit}", f"`{name}` must not be 0"
        elif field.kind == "float" and (at == 0 or abs(limit - last) < 0.1):
            word = "above" if symbol == ">" else "below"
            yield f"{name} {symbol} {limit}", f"`{name}` must be {word} {limit}, and is {{{name}}}"
        else:
            word = "at least" if symbol == ">" else "at most"
            yield f"{name} {symbol}= {last}", f"`{name}` must be {word} {last}, and is {{{name}}}"
