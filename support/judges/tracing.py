"""Writes an op's formula, torch text, rules and cases from ttnn's torch reference for it.

The reference runs on a few samples whose shapes and attributes all differ. Whatever then differs
between its recordings is written as the shortest expression that fits every sample.
"""

import contextlib
import copy
import keyword
import math
import random
import statistics
from collections.abc import Callable
from typing import Any

import torch

import torch_interpreter
import trace_terms
import ttnn_api
from serving import Json
from trace_attributes import Attributes
from trace_formula import Entries, Formula
from trace_numbers import Numbers
from trace_recording import GRADIENTS, ITEM, OPERAND, Calls, Ops, Step, outline, recorded
from trace_shapes import Shapes
from trace_subject import BINDINGS, Range, Sample, Subject
from trace_terms import Language, Term, Untraceable, literal, merged, term, together
from trace_torch import Text

SAMPLES = 6
MAX_VARIANTS = 48
# The widest first, since activations bend well outside (-1, 1).
RANGES: list[Range] = [(-3.0, 3.0), (-0.9, 0.9), (0.25, 4.0), (0.1, 0.9), (2.0, 6.0)]
INTEGERS = {"INT32": "si32", "UINT32": "ui32", "UINT16": "ui16", "UINT8": "ui8"}
DTYPES = {"BFLOAT16": "bf16", "FLOAT32": "f32", **INTEGERS}
Leaves = dict[tuple[Any, ...], Term]


def choose_binding(subject: Subject) -> None:
    """The way to call the reference in which most of the attributes reach it."""

    def reach(binding: str) -> int:
        subject.binding, attributes = binding, Attributes(subject, {})
        try:
            base = attributes.first_sample()
        except Untraceable:
            return -1
        given = [it.name for it in subject.of_kind("float", "int") if base[it.name] is not None]
        samples = [base, *(base | {name: base[name] - 1} for name in given)]
        own, *others = (outline(recorded(subject, it, Calls), {}) for it in samples)
        return sum(it != own for it in others)

    subject.binding = max(BINDINGS, key=reach)


def choose_ranges(subject: Subject, samples: list[Sample]) -> None:
    """For each operand, the widest range in which the results are finite."""

    def holds(ranges: dict[str, Range]) -> bool:
        subject.ranges = ranges
        results = (it for one in samples for it in subject.results(one, is_coarse=True))
        return all(it.isfinite().all() for it in results)

    names = [it.name for it in subject.fields if it.holds_floats()]
    best = next((it for one in RANGES if holds(it := dict.fromkeys(names, one))), None)
    best = best or dict.fromkeys(names, RANGES[0])
    for name in names:
        best = next((it for one in RANGES if holds(it := best | {name: one})), best)
    subject.ranges = best


def has_finite_results(subject: Subject, sample: Sample) -> bool:
    """Whether they are, for inputs in some range."""
    subject = copy.copy(subject)
    choose_ranges(subject, [sample])
    return all(it.isfinite().all() for it in subject.results(sample))


class Tracer:
    def __init__(self, subject: Subject, entries: Entries, fixed: Sample) -> None:
        self.subject = subject = copy.copy(subject)
        self.entries, self.names = entries, {it.name for it in subject.fields}
        self.attributes = Attributes(subject, fixed)
        self.base = self.attributes.explore(self.attributes.first_sample())
        subject.fields = [
            it for it in subject.fields if it.kind != "tensor" or self.base[it.name] is not None
        ]
        self.operands = subject.of_kind("tensor")
        self.first = next((it for it in self.operands if it.holds_floats()), self.operands[0])
        self.shapes = Shapes(subject, self.base)
        self.outputs = subject.on_chip(self.base) or []

    def samples(self, variant: Sample) -> list[Sample]:
        draw, found = random.Random(1), list[Sample]()
        for _ in range(8 * SAMPLES):
            sample = self.attributes.drawn(self.shapes.drawn(variant, draw), draw)
            found += [sample] if self.subject.results(sample) else []
            if len(found) == SAMPLES:
                return found
        raise Untraceable(self.subject.refusal)

    def columns(self, samples: list[Sample], mode: Any) -> list[tuple[Step, ...]]:
        """For each result, its step in each sample."""
        runs = [recorded(self.subject, sample, mode) for sample in samples]
        if not all(runs):
            raise Untraceable(self.subject.refusal)
        if {*map(len, runs)} != {len(self.subject.results(self.base))}:
            raise Untraceable("the number of its results depends on its attributes")
        return [*zip(*runs, strict=True)]

    def formula_of(self, samples: list[Sample]) -> Term:
        numbers = Numbers(self.subject.fields, samples, Language.FORMULA)
        formula = Formula(self.entries, numbers, self.names, self.first.name)
        columns = self.columns(samples, lambda tensors: Ops(tensors, self.entries.has))
        own = ttnn_api.member(self.first.value["tensor"]["dtype"].removeprefix("ttnn.")).name
        dtypes = [None if it["dtype"] == own else DTYPES.get(it["dtype"]) for it in self.outputs]
        return together([*map(formula.result, columns, dtypes + [None] * len(columns))])

    def torch_of(self, samples: list[Sample], widened: set[str]) -> Term:
        numbers = Numbers(self.subject.fields, samples, Language.PYTHON)
        return Text(numbers, self.first.name, widened).results(self.columns(samples, Calls))

    def decided(
        self, leaves: Leaves, language: Language, chosen: tuple[Any, ...] = ()
    ) -> Term | None:
        """One term for the variants that start with `chosen`. `None` if there are none."""
        options, is_python = [*self.attributes.options.items()], language == Language.PYTHON
        if len(chosen) == len(options):
            return leaves.get(chosen)
        name, values = options[len(chosen)]
        arms = {it: self.decided(leaves, language, (*chosen, it)) for it in values}
        if not any(arms.values()):
            return None
        refusal = term(f'fail("ttnn does not take this `{name}` beside the other arguments")')
        kept = {key: it or refusal for key, it in arms.items() if it or not is_python}
        absent, present = kept.pop(None, None), None
        if kept:
            if len({*kept.values()}) > 1 and len(kept) > 2:
                # The commonest arm comes last, and stands for all the values that have it.
                usual = statistics.mode(kept.values())
                last = next(key for key, it in kept.items() if it is usual)
                kept = {key: it for key, it in kept.items() if it is not usual} | {last: usual}
            passed = [literal(it, language) for it in kept]
            branch = branch_on(name, [it.form for it in passed], language)
            is_whole = len(kept) == len({*values} - {None})
            present = merged(branch, [*kept.values()], passed if is_whole else [], name)
        if present is None or absent is None:
            return present or absent
        if is_python:
            branch = f"$0 if {name} is not None else $1"
            return merged(branch, [present, absent], [term(name), term("None")], name)
        return merged(
            f"if let Some({name}) = {name} {{ $0 }} else {{ $1 }}", [present, absent], [], name
        )

    def traced(self) -> tuple[Term, Term, Term]:
        """The formula, and the torch text as it is and in doubles."""
        if math.prod(map(len, self.attributes.options.values())) > MAX_VARIANTS:
            raise Untraceable(f"its options combine in over {MAX_VARIANTS} ways")
        variants = self.attributes.variants(self.base)
        samples = {key: self.samples(it) for key, it in variants if self.subject.accepts(it)}

        def whole(language: Language, leaf: Callable[[list[Sample]], Term]) -> Term:
            found = self.decided({key: leaf(it) for key, it in samples.items()}, language)
            if found is None:
                raise Untraceable(self.subject.refusal)
            return found

        floats = {it.name for it in self.operands if it.holds_floats()}
        return (
            whole(Language.FORMULA, self.formula_of),
            whole(Language.PYTHON, lambda it: self.torch_of(it, set())),
            whole(Language.PYTHON, lambda it: self.torch_of(it, floats)),
        )

    def agrees(self, text: str, sample: Sample, floats: torch.dtype = torch.float32) -> bool:
        """Whether the torch text gives what the reference does."""
        scope = {"torch": torch, "math": math, **sample, **self.subject.tensors(sample, floats)}
        with self.subject.refusals():
            given = torch_interpreter.compiled(text)(scope)
            results = given if isinstance(given, tuple) else [given]
            return all(
                own.shape == theirs.shape
                and torch.allclose(own.double(), theirs.double(), 1e-4, 1e-5, equal_nan=True)
                for own, theirs in zip(results, self.subject.results(sample, floats), strict=True)
            )
        return False

    def takes_integers(self, text: str) -> bool:
        subject = self.subject
        results = subject.results(self.base, torch.int32)
        return (
            "INT32" in ttnn_api.documented_dtypes(subject.path)
            and subject.on_chip(self.base, "ttnn.int32") is not None
            and not any(it.is_floating_point() for it in results)
            and self.agrees(text, self.base, torch.int32)
        )

    def takes_f32(self) -> bool:
        documented = ttnn_api.documented_dtypes(self.subject.path) or ["FLOAT32"]
        return (
            "FLOAT32" in documented and self.subject.on_chip(self.base, "ttnn.float32") is not None
        )

    def case(self, sample: Sample, floats: str | None) -> Json:
        written: Json = {}
        for field in self.attributes.free("tensor", "float", "int", "bool", "text", "ints"):
            value = sample[field.name]
            if field.kind == "tensor":
                own = ttnn_api.member(field.value["tensor"]["dtype"].removeprefix("ttnn.")).name
                dtype = (field.holds_floats() and floats) or DTYPES[own].replace("si", "i")
                span = self.subject.ranges.get(field.name, (0, self.subject.integer_end(sample)))
                value = {"type": "x".join([*map(str, value), dtype]), "range": span}
            written |= {field.name: value} if value not in (None, field.default) else {}
        return written

    def cases(self, is_faithful: Callable[[Sample], bool]) -> list[Json]:
        """The first has the defaults. The second has other shapes, other attributes and f32,
        and the third has negative attributes."""
        subject, draw = self.subject, random.Random(2)

        def tidy(sample: Sample) -> Sample:
            floats = (it.name for it in self.attributes.free("float") if sample[it.name])
            return sample | {name: round(sample[name] * 32) / 32 for name in floats}

        attrs = self.attributes.free("float", "int", "bool", "text", "ints")
        usual = {it.name: it.default for it in attrs if it.default is not None or it.is_optional}
        last = {it.name: -1 for it in attrs if it.is_axis and it.kind == "int"}
        starts = [tidy(self.base) | it for it in (last | usual, last, {})]
        chosen = [next(filter(is_faithful, starts), self.base)]
        for _ in range(8):
            sample = self.attributes.drawn(self.shapes.drawn(self.base, draw, False), draw)
            if is_faithful(tidy(sample)):
                chosen.append(tidy(sample))
                break
        lowest = self.attributes.lowest(chosen[-1], is_faithful)
        chosen += [lowest] * (lowest != chosen[-1])
        choose_ranges(subject, chosen)
        return [*map(self.case, chosen, [None, *["f32" if self.takes_f32() else None] * 2])]

    def result_names(self) -> list[str | None]:
        """For a gradient, the operand that it is of."""

        def operand(step: Step) -> str | None:
            if step.op != ITEM or step.arguments[0].op != GRADIENTS:
                return None
            source = step.arguments[0].arguments[1][step.arguments[1]]
            return str(source.arguments[0]) if source.op == OPERAND else None

        names = [*map(operand, recorded(self.subject, self.base, Calls))]
        return names if len({*names}) == len(names) else [None] * len(names)

    def answer(self) -> Json:
        subject, attributes, shapes = self.subject, self.attributes, self.shapes
        try:
            formula, *texts = self.traced()
        except Untraceable:
            if len(shapes.ranks or []) <= 1:
                raise
            shapes.ranks = [len(self.base[self.first.name])]
            formula, *texts = self.traced()
        read = trace_terms.words(formula) | trace_terms.words(texts[0])
        unread = [it for it in subject.fields if it.name not in read | {*attributes.fixed}]
        needless = {
            it.name: it.default
            for it in unread
            if None in attributes.options[it.name] or it.default is not None
        }
        if needless:
            rest = Tracer(subject, self.entries, attributes.fixed | needless).answer()
            return rest | {"unread": [*needless, *rest["unread"]]}
        plain, double = (trace_terms.text(it, Language.PYTHON, self.names) for it in texts)

        def is_faithful(sample: Sample) -> bool:
            return subject.accepts(sample) and self.agrees(plain, sample)

        if not is_faithful(self.base):
            raise Untraceable("the calls that were recorded do not give its reference's values")
        shapes.ranks = shapes.ranks and [
            it for it in shapes.ranks if is_faithful(shapes.of_rank(it))
        ]
        own = outline(recorded(subject, self.base, self.ops), {})
        shapes.find_broadcasts(
            lambda it: is_faithful(it) and outline(recorded(subject, it, self.ops), {}) == own
        )
        return {
            "formula": trace_terms.text(formula, Language.FORMULA, self.names),
            "torch": [plain, double],
            "takes_integers": self.takes_integers(plain),
            "rules": [*shapes.rules(), *attributes.rules(self.base, is_faithful)],
            "finite": attributes.finite(self.base),
            "ranks": shapes.rank_limits(),
            "takes_f32": self.takes_f32(),
            "choices": {
                name: [it for it in values if isinstance(it, str)]
                for name, values in attributes.options.items()
            },
            "required": [name for name, it in attributes.options.items() if None not in it],
            "fixed": attributes.fixed,
            "unread": [it.name for it in unread],
            "gradients": self.result_names(),
            "is_elementwise": bool(shapes.ranks)
            and is_elementwise(recorded(subject, self.base, self.ops)),
            "is_called_as_emitted": subject.binding == BINDINGS[0],
            "cases": self.cases(lambda it: is_faithful(it) and has_finite_results(subject, it)),
        }

    def ops(self, tensors: dict[str, torch.Tensor]) -> Ops:
        return Ops(tensors, self.entries.has)


def is_elementwise(values: Any) -> bool:
    if isinstance(values, list):
        return all(map(is_elementwise, values))
    if not isinstance(values, Step) or not any(
        isinstance(it, Step | list) for it in values.arguments
    ):
        return True
    keeps_places = values.is_pointwise or values.op.endswith(("_like", "_backward", "_to_copy"))
    return keeps_places and is_elementwise(values.arguments)


def branch_on(name: str, values: list[str], language: Language) -> str:
    """The form of a choice between arms for these values of a bool or a string."""
    *tested, _ = values
    tests = [name if it in ("true", "True") else f"{name} == {it}" for it in tested]
    if language == Language.PYTHON:
        return "".join(f"${at} if {it} else " for at, it in enumerate(tests)) + f"${len(tests)}"
    arms = (f"if {it} {{ ${at} }} else " for at, it in enumerate(tests))
    return "".join(arms) + f"{{ ${len(tests)} }}"


def widest(subject: Subject, entries: Entries) -> Json:
    """With all options, or else with one of them fixed."""
    whole = Tracer(subject, entries, {})
    try:
        return whole.answer()
    except Untraceable:
        for name, values in whole.attributes.options.items():
            for value in (it for it in values if it is not ... and len(values) > 1):
                with contextlib.suppress(Untraceable):
                    return Tracer(subject, entries, {name: value}).answer()
        raise


def trace(request: Json, attempt: Callable[[Json], Json]) -> Json:
    try:
        subject = Subject(request, attempt)
        if reserved := [it.name for it in subject.fields if keyword.iskeyword(it.name)]:
            raise Untraceable(f"`{reserved[0]}` is a keyword of Python")
        choose_binding(subject)
        return {"Ok": widest(subject, Entries(request["entries"]))}
    except Untraceable as reason:
        return {"Err": str(reason)}
