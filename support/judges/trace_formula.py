"""From the ATen ops of several samples to one formula, by the specs' `aten` entries."""

import re
from dataclasses import dataclass
from typing import Any

import torch

from serving import Json
from trace_numbers import Numbers, Values, is_constant
from trace_recording import ITEM, OPERAND, UNKNOWN, Step
from trace_terms import Term, Untraceable, listed, term

NOUNS = {"add": "total", "sub": "difference", "rsub": "difference", "mul": "product"}
NOUNS |= {"div": "quotient", "pow": "power", "where": "chosen", "clamp": "clamped"}
FILLS = re.compile(r"(new_)?(zeros?|ones|full|fill)(_like)?")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def fits(parameter: Json, value: Any) -> bool:
    if "literal" in parameter:
        return not isinstance(value, Step) and bool(value == parameter["literal"])
    is_list = isinstance(value, list)
    return {
        "tensor": isinstance(value, Step) or is_number(value),
        "tensors": is_list and all(isinstance(it, Step) for it in value),
        "float": is_number(value),
        "int": isinstance(value, int),
        "bool": isinstance(value, bool),
        "ints": is_list and all(isinstance(it, int) for it in value),
    }[parameter["type"]]


@dataclass
class Entries:
    """The most specific come first."""

    entries: list[Json]

    def find(self, steps: list[Step]) -> Json | None:
        def takes(entry: Json, step: Step) -> bool:
            parameters = entry["parameters"]
            return step.needed <= len(parameters) <= len(step.arguments) and all(
                map(fits, parameters, step.arguments)
            )

        named = (it for it in self.entries if it["op"] == steps[0].op)
        return next((it for it in named if all(takes(it, step) for step in steps)), None)

    def has(self, step: Step) -> bool:
        return self.find([step]) is not None


def same_steps(values: Values) -> list[Step]:
    """Raises unless they are all steps of one op, or none is a step."""
    kinds = {(it.op, len(it.arguments)) if isinstance(it, Step) else None for it in values}
    if len(kinds) > 1:
        raise Untraceable("the steps of its reference depend on the sizes or the numbers")
    if isinstance(values[0], Step) and values[0].op == UNKNOWN:
        raise Untraceable(f"its reference {values[0].arguments[0]}")
    return [it for it in values if isinstance(it, Step)]


def is_float(value: Any) -> bool:
    tensor = value.value if isinstance(value, Step) else value
    return isinstance(tensor, float) or (torch.is_tensor(tensor) and tensor.is_floating_point())


class Formula:
    def __init__(self, entries: Entries, numbers: Numbers, names: set[str], first: str) -> None:
        self.entries, self.numbers, self.names, self.first = entries, numbers, names, first
        self.terms: dict[Step, Term] = {}
        # The floats whose dtype comes from the operands, and is not f32 whatever they are.
        self.following: set[Term] = set()

    def like_first(self, value: Term) -> Term:
        cast = term(f"cast($0, dtype({self.first}))", value, hint=value.hint)
        self.following.add(cast)
        return cast

    def result(self, steps: Values, dtype: str | None) -> Term:
        """In `dtype`, or else in that of the first operand."""
        value = self.of(steps, False)
        if dtype:
            return term(f"cast($0, {dtype})", value)
        is_alike = value in self.following or steps[0].value.dtype == torch.int32
        return value if is_alike else self.like_first(value)

    def of(self, values: Values, in_floats: bool) -> Term:
        if steps := same_steps(values):
            if steps[0] not in self.terms:
                self.terms[steps[0]] = self.of_steps(steps)
            return self.terms[steps[0]]
        if isinstance(values[0], list) and any(isinstance(it, Step) for it in values[0]):
            if not is_constant([len(it) for it in values]):
                raise Untraceable("its reference joins a varying number of tensors")
            return listed([self.of(it, in_floats) for it in zip(*values, strict=True)])
        return self.numbers.value(values, in_floats)

    def without_fills(self, steps: list[Step]) -> list[Step]:
        """A pointwise op takes one number for a filled tensor, if others give it its shape."""

        def simplified(step: Step) -> Step:
            tensors = [it for it in step.arguments if isinstance(it, Step)]
            fills = [it for it in tensors if FILLS.fullmatch(it.op) or it.op == "scalar_tensor"]
            shapes = [it.value.shape for it in tensors if it not in fills]
            if not step.is_pointwise or not shapes:
                return step
            covers = torch.broadcast_shapes(*shapes) == step.value.shape
            arguments = [
                it.value.flatten()[0].item() if covers and any(it is one for one in fills) else it
                for it in step.arguments
            ]
            return Step(step.op, arguments, step.value, needed=step.needed)

        return [*map(simplified, steps)]

    def of_steps(self, steps: list[Step]) -> Term:
        first = steps[0]
        if first.op == OPERAND:
            operand = term(first.arguments[0])
            self.following |= {operand} if is_float(first) else set()
            return operand
        if first.op in ("to", "_to_copy"):
            source = self.of(tuple(it.arguments[0] for it in steps), False)
            if is_float(first):
                return self.like_first(source)
            if first.value.dtype == torch.bool:
                return term("$0 != 0", source, hint="mask")
            is_integer = first.arguments[0].value.dtype in (torch.int32, torch.int64)
            return source if is_integer else term("cast($0, i32)", source, hint="whole")
        steps = self.without_fills(steps)
        if (entry := self.entries.find(steps)) is None:
            name = first.arguments[0].op if first.op == ITEM else first.op
            raise Untraceable(f"no spec has an `aten` entry for this form of `{name}`")
        return self.filled_in(entry, steps)

    def filled_in(self, entry: Json, steps: list[Step]) -> Term:
        first, parts, floats = steps[0], {}, list[Term]()
        in_floats = is_float(first) or any(map(is_float, first.arguments))
        columns = zip(*(it.arguments for it in steps), strict=True)
        for parameter, column in zip(entry["parameters"], columns, strict=False):
            if name := parameter.get("name"):
                kind = parameter["type"]
                parts[name] = self.of(column, kind == "float" or (kind == "tensor" and in_floats))
                if kind == "tensors":
                    floats += parts[name].parts
                elif isinstance(column[0], Step) and is_float(column[0]):
                    floats.append(parts[name])

        # Numbers alone would be worked out as compile-time values, which have other types.
        tensors = [it["name"] for it in entry["parameters"] if it.get("type") == "tensor"]
        if tensors and not any(isinstance(it, Step | list) for it in first.arguments):
            parts[tensors[0]] = term("full([], $0)", parts[tensors[0]])

        def word(found: re.Match[str]) -> str:
            if found[0] in parts:
                return f"${[*parts].index(found[0])}"
            # The entry's own locals must not hide an operand or an attribute.
            return found[0] + "_" * (found[0] in self.names)

        form = re.sub(r"(?<![\w:\"])(?<![^.]\.)[a-z_]\w*\b(?![(:])", word, entry["text"].strip())
        form = f"{{ {form} }}" if ";" in form else form
        if re.fullmatch(r"\$\d+", form):
            return [*parts.values()][int(form[1:])]
        made = term(form, *parts.values(), hint=self.hint(first, [*parts.values()]))
        if floats and is_float(first) and self.following.issuperset(floats):
            self.following.add(made)
        return made

    def hint(self, step: Step, parts: list[Term]) -> str:
        name = step.op.strip("_")
        if step.value.dtype == torch.bool:
            return "mask"
        if name not in NOUNS and len(parts) == 1 and parts[0].form in self.names:
            return f"{name}_{parts[0].form}"
        return NOUNS.get(name, f"{name}_value")
