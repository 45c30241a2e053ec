"""From the torch calls of several samples to the text of `golden.torch`."""

import re
from typing import Any

import torch

from trace_formula import NOUNS, same_steps
from trace_numbers import Numbers, Values
from trace_recording import GRADIENTS, ITEM, OPERAND, Step
from trace_terms import Kind, Term, holes, listed, term, together

METHOD = "torch.Tensor."
BINARY = {"add": "+", "sub": "-", "mul": "*", "div": "/", "truediv": "/", "pow": "**"}
BINARY |= {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
BINARY |= {"and": "&", "or": "|", "matmul": "@"}
UNARY = {"neg": "-", "invert": "~"}


def has_steps(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(it, Step | list) for it in value)


class Text:
    def __init__(self, numbers: Numbers, first: str, widened: set[str]) -> None:
        self.numbers, self.first, self.widened = numbers, first, widened
        self.terms: dict[Step, Term] = {}

    def results(self, columns: list[Values]) -> Term:
        results = [*map(self.of, columns)]
        whole = results[0].parts[:1]
        items = [term(f"$0[{at}]", *whole) for at in range(len(results))]
        step = columns[0][0]
        is_all = step.op == ITEM and step.arguments[0].op == GRADIENTS
        is_all = is_all and len(step.arguments[0].arguments[1]) == len(results) > 1
        return whole[0] if is_all and results == items else together(results)

    def of(self, values: Values) -> Term:
        if steps := same_steps(values):
            if steps[0] not in self.terms:
                self.terms[steps[0]] = self.of_steps(steps)
            return self.terms[steps[0]]
        if has_steps(values[0]):
            return listed([*map(self.of, zip(*values, strict=True))])
        if values[0] is torch.float32:
            return term("$0.dtype", self.operand(self.first))
        return self.numbers.value(values)

    def operand(self, name: str) -> Term:
        return term(f"{name}.double()", hint=name) if name in self.widened else term(name)

    def of_steps(self, steps: list[Step]) -> Term:
        first, columns = steps[0], [*zip(*(it.arguments for it in steps), strict=True)]
        name = first.op.rpartition(".")[2].strip("_")
        if first.op == OPERAND:
            return self.operand(first.arguments[0])
        if first.op == GRADIENTS:
            return self.gradients(*columns)
        if first.op == ITEM:
            whole, index = first.arguments
            is_only = whole.op == GRADIENTS and len(whole.arguments[1]) == 1
            return term("$0" if is_only else f"$0[{index}]", self.of(columns[0]))
        if name == "getitem":
            return self.indexed(*columns)
        keys = [*first.keywords]
        columns += [tuple(it.keywords.get(key) for it in steps) for key in keys]
        parts, count = [*map(self.of, columns)], len(first.arguments)
        named = [f"{key}=${at}" for at, key in enumerate(keys, count)]
        is_method = first.op.startswith(METHOD)
        arguments = ", ".join(filter(None, [holes(count - is_method, is_method), *named]))
        if is_method and len(parts) == 1 and name in UNARY:
            form = f"{UNARY[name]}$0"
        elif is_method and len(parts) == count == 2 and name in BINARY:
            form = f"$0 {BINARY[name]} $1"
        elif is_method and first.op.endswith("__") and name[0] == "r" and name[1:] in BINARY:
            form = f"$1 {BINARY[name[1:]]} $0"
        elif name == "get":
            form = f"$0.{first.op.split('.')[2]}"
        else:
            form = f"{first.op.replace(METHOD, '$0.')}({arguments})"
        return term(form, *parts, hint=NOUNS.get(name, f"{name}_value"))

    def indexed(self, tensors: Values, indices: Values) -> Term:
        parts, forms = [self.of(tensors)], []

        def hole(values: Values) -> str:
            parts.append(self.of(values))
            return f"${len(parts) - 1}"

        lists = (it if isinstance(it, list) else [it] for it in indices)
        for column in zip(*lists, strict=True):
            if isinstance(column[0], slice):
                bounds = zip(*((it.start, it.stop, it.step) for it in column), strict=True)
                forms.append(":".join("" if it[0] is None else hole(it) for it in bounds))
            else:
                forms.append("..." if column[0] is Ellipsis else hole(column))
        return term(f"$0[{', '.join(forms)}]", *parts, hint="part")

    def gradients(self, outputs: Values, inputs: Values, seeds: Values) -> Term:
        named = enumerate(inputs[0])
        names = [it.arguments[0] if it.op == OPERAND else f"x{at}" for at, it in named]
        inside = Text(self.numbers, self.first, self.widened - {*names})
        inside.terms = dict(zip(inputs[0], map(term, names), strict=True))
        body = inside.of(outputs)
        called = re.fullmatch(rf"([\w.]+)\({re.escape(holes(len(names)))}\)", body.form)
        function = term(f"lambda {', '.join(names)}: $0", body, kind=Kind.LAMBDA)
        if called and body.parts == tuple(map(term, names)):
            function = term(called[1])
        parts = function, together([*map(self.of, zip(*inputs, strict=True))]), self.of(seeds)
        return term("torch.autograd.functional.vjp($0, $1, $2)[1]", *parts, hint="gradients")
