"""Random well-typed specs, each with a formula and the same computation in PyTorch.

Their names and texts mean something in one target language or another.
"""

import json
import keyword
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

# Keywords, builtins and macros of the targets, and names that generated code has for itself.
WORDS = """
    abstract alignas and arguments assert async attribute auto await bit bits bool box builder call
    case catch char class code const context dag declared def default defm defvar del delete do
    double dyn elif enum errno except explicit export extern field final finally float foreach
    friend from g gen global goto impl import include inline int is lambda linux list location
    long macro meta move name namespace new nonlocal not op operands operation operator or override
    pass print priv private properties public raise ref register results root_type short signed
    sizeof state static stdin str string struct switch table template this throw trait try type
    typedef typename union unix unsafe unsigned use using value virtual void volatile with xor yield
""".split()  # noqa: SIM905
# These would hide something from a random PyTorch text, or are ops already.
MORE_WORDS = """
    abs all any backend codec dtype len map math max min none ok range rank shape sim some std sum
    torch ttir ttnn tuple vec zip
""".split()  # noqa: SIM905
TEXT = (
    "\"Quoted\" 'twice' \"\"\" ''' \\ \\n */ /* }] [{ $x %s ??/ {% if %} <b>|` # // RUN: false é\\"
)

# Rust's precedence, from loose to tight.
COMPARISON, SUM, PRODUCT, PREFIX, ATOM = range(5)
MAX_ELEMENTS = 600


@dataclass(frozen=True)
class Term:
    formula: str
    torch: str
    shape: tuple[int, ...]
    is_float: bool
    # Every side computes the same bits, so it is safe to compare or to round.
    is_exact: bool = True
    precedence: int = ATOM

    def operand(self, precedence: int) -> str:
        return self.formula if self.precedence >= precedence else f"({self.formula})"

    def then(self, formula: str, torch: str, shape: tuple[int, ...] | None = None) -> "Term":
        """A call on this term, for which `@` stands."""
        return replace(
            self,
            formula=formula.replace("@", self.formula),
            torch=torch.replace("@", self.torch),
            shape=self.shape if shape is None else shape,
            precedence=ATOM,
        )


def in_python(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


def resized(shape: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return (*shape[:axis], size, *shape[axis + 1 :])


class Spec:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.free_names = rng.sample(WORDS, 40)
        self.operands: list[str] = []
        self.attrs: list[str] = []
        self.lets: list[tuple[str, str]] = []
        self.case: list[str] = []
        self.workarounds: list[str] = []

    def input(self, shape: tuple[int, ...], is_float: bool, bounds: str = "[-3, 4]") -> Term:
        name = self.free_names.pop()
        self.operands.append(f'{{ name = "{name}", rank = {len(shape)} }}')
        ty = "x".join([*map(str, shape), "f32" if is_float else "i32"])
        self.case.append(f'{name} = {{ type = "{ty}", range = {bounds} }}')
        return Term(name, in_python(name), shape, is_float)

    def attribute(self, ty: str, value: object, more: str = "") -> tuple[str, str]:
        name, written = self.free_names.pop(), json.dumps(value)
        if self.rng.random() < 0.3:
            more += f", default = {written}"
        else:
            self.case.append(f"{name} = {written}")
        self.attrs.append(f'{{ name = "{name}", type = "{ty}"{more} }}')
        return name, in_python(name)

    def integer(self, value: int) -> tuple[str, str]:
        if self.rng.random() < 0.6:
            return str(value), str(value)
        return self.attribute(self.rng.choice(["i32", "si32", "i64"]), value)

    def scalar(self, is_float: bool) -> Term:
        if is_float:
            value = self.rng.choice([0.5, 1.25, -0.75, 2.0])
            is_literal = self.rng.random() < 0.5
            formula, torch = (str(value),) * 2 if is_literal else self.attribute("f32", value)
        else:
            formula, torch = self.integer(self.rng.choice([-3, -1, 2, 5]))
        return Term(formula, f"torch.tensor({torch})", (), is_float, precedence=PREFIX)

    def partner(self, x: Term, may_be_scalar: bool = True) -> Term:
        """Something that broadcasts to `x`."""
        is_float = x.is_float and self.rng.random() < 0.8
        if may_be_scalar and self.rng.random() < 0.4:
            return self.scalar(is_float)
        kept = x.shape[self.rng.randint(0, len(x.shape)) :]
        other = self.input(tuple(self.rng.choice([size, size, 1]) for size in kept), is_float)
        return self.unary(other) if is_float and self.rng.random() < 0.5 else other

    def unary(self, x: Term) -> Term:
        if not x.is_float or self.rng.random() < 0.3:
            negated = Term(f"-{x.operand(PREFIX)}", f"(-{x.torch})", x.shape, x.is_float)
            exact = [replace(negated, is_exact=x.is_exact, precedence=PREFIX)]
            names = ["abs"] + ["sign"] * x.is_exact + ["floor", "ceil"] * (x.is_exact & x.is_float)
            return self.rng.choice(exact + [x.then(f"{f}(@)", f"torch.{f}(@)") for f in names])
        name = self.rng.choice(["tanh", "erf", "atan", "sigmoid", "exp", "cos", "log", "rsqrt"])
        if name in ("exp", "cos"):
            x = x.then("tanh(@)", "torch.tanh(@)")
        if name in ("log", "rsqrt"):
            x = x.then("abs(@) + 2", "(@.abs() + 2)")
        return replace(x.then(f"{name}(@)", f"torch.{name}(@)"), is_exact=False)

    def binary(self, x: Term) -> Term:
        other = self.partner(x)
        a, b = self.rng.sample([x, other], 2)
        sign = self.rng.choice(["+", "-", "-", "*", "/", "min", "max"])
        is_exact = not x.is_float or (sign.isalpha() and a.is_exact and b.is_exact)
        term = Term("", "", x.shape, x.is_float, is_exact)
        if sign.isalpha():
            formula, torch = f"{sign}({a.formula}, {b.formula})", f"torch.{sign}imum"
            return replace(term, formula=formula, torch=f"{torch}({a.torch}, {b.torch})")
        if sign == "/":
            b = replace(b.then("abs(@) + 1", "(@.abs() + 1)"), precedence=SUM)
        level = SUM if sign in "+-" else PRODUCT
        torch = f"({a.torch} {sign} {b.torch})"
        if sign == "/" and not x.is_float:
            torch = f"torch.div({a.torch}, {b.torch}, rounding_mode='trunc')"
        formula = f"{a.operand(level)} {sign} {b.operand(level + 1)}"
        return replace(term, formula=formula, torch=torch, precedence=level)

    def choice(self, x: Term) -> Term:
        other, form = self.unary(x), self.rng.randrange(3)
        if form == 0:
            subject, bound = self.input(x.shape, False), self.scalar(False)
            sign = self.rng.choice(["<", "<=", "==", "!=", ">"])
            formula = f"select({subject.formula} {sign} {bound.formula}, @, {other.formula})"
            torch = f"torch.where({subject.torch} {sign} {bound.torch}, @, {other.torch})"
        elif form == 1:
            flag, python = self.attribute("bool", self.rng.random() < 0.5)
            formula = f"if !{flag} {{ @ }} else {{ {other.formula} }}"
            torch = f"({other.torch} if {python} else @)"
        else:
            texts = f", one_of = {json.dumps([TEXT, 'plain'])}"
            mode, python = self.attribute("string", self.rng.choice([TEXT, "plain"]), texts)
            formula = f'match {mode} {{ "plain" => @, _ => {other.formula} }}'
            torch = f"(@ if {python} == 'plain' else {other.torch})"
        return replace(x.then(formula, torch), is_exact=other.is_exact, precedence=COMPARISON)

    def view(self, x: Term) -> Term:
        order = self.rng.sample(range(len(x.shape)), len(x.shape))
        permuted = tuple(x.shape[axis] for axis in order)
        views = [
            x.then(f"permute(@, {order})", f"@.permute({order})", permuted),
            x.then(f"reshape(@, {[*permuted]})", f"@.reshape({[*permuted]})", permuted),
            x.then("reshape(@, [-1])", "@.reshape(-1)", (math.prod(x.shape),)),
        ]
        wide = [2, *x.shape]
        views += [x.then(f"expand(@, {wide})", f"@.expand({wide})", (*wide,))] * (len(wide) < 4)
        return self.rng.choice(views)

    def along_an_axis(self, x: Term) -> Term:
        rng, rank = self.rng, len(x.shape)
        at = rng.randrange(rank)
        size, (axis, dim) = x.shape[at], self.integer(rng.choice([at, at - rank]))
        start, step = rng.randrange(size), rng.randint(1, 3)
        form = rng.choice(
            ["flip", "slice", "pad", "concat", "take", "reduce", "scan", "windows", "iota"]
        )
        if form == "flip":
            return x.then(f"flip(@, [{axis}])", f"@.flip({dim})")
        if form == "slice":
            torch = f"@.index_select({dim}, torch.arange({start}, {size}, {step}))"
            shape = resized(x.shape, at, len(range(start, size, step)))
            return x.then(f"slice(@, {axis}, {start}, {size}, {step})", torch, shape)
        if form == "pad":
            padded = f"torch.nn.functional.pad(@.movedim({dim}, -1), [{start}, {step}], value=2)"
            formula, shape = (
                f"pad(@, {axis}, {start}, {step}, 2)",
                resized(x.shape, at, size + start + step),
            )
            return x.then(formula, f"{padded}.movedim(-1, {dim})", shape)
        if form == "concat":
            other = self.input(resized(x.shape, at, step), x.is_float)
            formula, torch = (
                f"concat([{other.formula}, @], {axis})",
                f"torch.cat([{other.torch}, @], {dim})",
            )
            return x.then(formula, torch, resized(x.shape, at, size + step))
        if form == "take":
            index = self.input(resized(x.shape, at, step), False, f"[0, {size}]")
            self.workarounds.append(f'{{ operand = "{index.formula}", dtypes = ["ui32"] }}')
            torch = f"@.gather({dim}, {index.torch}.long())"
            return x.then(f"take(@, {index.formula}, {axis})", torch, index.shape)
        if form == "iota":
            torch = f"(@.movedim({dim}, -1) + torch.arange({size})).movedim(-1, {dim})"
            term = x.then(f"{x.operand(SUM)} + iota({[*x.shape]}, {axis})", torch)
            return replace(term, is_exact=not x.is_float, precedence=SUM)
        if form == "windows":
            shape = (*resized(x.shape, at, (size - start - 1) // step + 1), start + 1)
            formula = f"windows(@, {axis}, {start + 1}, {step}, 1)"
            return x.then(formula, f"@.unfold({dim}, {start + 1}, {step})", shape)
        if form == "scan":
            term = x.then(f"scan(@, {axis}, Sum)", f"@.cumsum({dim})")
        else:
            combine, method = rng.choice([("Sum", "sum"), ("Max", "amax"), ("Min", "amin")])
            formula, torch = f"reduce(@, [{axis}], {combine})", f"@.{method}({dim}, True)"
            term = x.then(formula, torch, resized(x.shape, at, 1))
        return replace(term, is_exact=not x.is_float)

    def product(self, x: Term) -> Term:
        other = self.input((x.shape[-1], self.rng.randint(1, 4)), True)
        formula = f"contract(@, {other.formula}, [], [{len(x.shape) - 1}], [], [0])"
        term = x.then(formula, f"torch.matmul(@, {other.torch})", (*x.shape[:-1], other.shape[1]))
        return replace(term, is_exact=False)

    def fold(self, x: Term) -> Term:
        count, python = self.integer(self.rng.randint(0, 3))
        formula = f"(0..{count}).fold(@, |total, i| total - (i + 1) * 2)"
        term = x.then(formula, f"(@ - {python} * ({python} + 1))")
        return replace(term, is_exact=not x.is_float)

    def converted(self, x: Term) -> Term:
        if x.is_float and x.is_exact:
            return replace(x.then("cast(@, i32)", "@.int()"), is_float=False)
        return replace(x.then("cast(@, f32)", "@.float()"), is_float=True)

    def bound(self, x: Term) -> Term:
        name = self.free_names.pop()
        self.lets.append((f"let {name} = {x.formula};", f"{in_python(name)} = {x.torch}"))
        return x.then(name, in_python(name))

    def step(self, x: Term) -> Term:
        steps: list[Callable[[Term], Term]] = [self.unary, self.view, self.fold, self.converted]
        steps += [self.binary] * 4 + [lambda x: self.choice(self.bound(x))] * 2
        if x.shape and math.prod(x.shape) < MAX_ELEMENTS and len(x.shape) < 5:
            steps += [self.along_an_axis] * 6 + [self.product] * x.is_float
        return self.rng.choice(steps)(x)

    def text(self, name: str) -> str:
        shape = tuple(self.rng.randint(1, 5) for _ in range(self.rng.choice([0, 1, 2, 2, 3, 3])))
        x = self.input(shape, self.rng.random() < 0.7)
        for _ in range(self.rng.randint(3, 8)):
            x = self.step(x)
        formula, torch = (
            "\n".join(side) for side in zip(*self.lets, (x.formula, x.torch), strict=True)
        )
        device = f'[ttnn]\nheader = "{name}.hpp"\nworkarounds = [{", ".join(self.workarounds)}]'
        lines = [
            f"summary = {json.dumps(TEXT)}",
            f"operands = [{', '.join(self.operands)}]",
            f"attrs = [{', '.join(self.attrs)}]",
            f"[golden]\nformula = '''\n{formula}\n'''\ntorch = '''\n{torch}\n'''",
            # Without a device op of its own, it is lowered primitive by primitive.
            device * (self.rng.random() < 0.5),
            "[[cases]]",
            *self.case,
        ]
        return "\n".join(lines) + "\n"


def with_every_word(as_operands: bool) -> str:
    """A device op with an operand, or an attribute, of each name."""
    words = WORDS + MORE_WORDS
    groups = [words[start : start + 20] for start in range(0, len(words), 20)]
    formula = " - ".join(f"({' + '.join(group)})" for group in [["x"], *groups])
    torch = " - ".join(f"({' + '.join(map(in_python, group))})" for group in [["x"], *groups])
    attrs = [f'{{ name = "{word}", type = "i32" }}' for word in words if not as_operands]
    values = [f'{word} = "2xf32"' if as_operands else f"{word} = {len(word)}" for word in words]
    lines = [
        f"summary = {json.dumps(TEXT)}",
        f"operands = {json.dumps(['x', *words * as_operands])}",
        f"attrs = [{', '.join(attrs)}]",
        f'[golden]\nformula = "{formula}"\ntorch = "{torch}"',
        '[ttnn]\nheader = "words.hpp"\n[[cases]]\nx = "2xf32"',
    ]
    return "\n".join(lines + values) + "\n"


def specs(seed: int, count: int, taken: set[str]) -> dict[str, str]:
    """The text of each spec, by its name."""
    rng = random.Random(seed)
    names = rng.sample([word for word in WORDS if word not in taken], count)
    words = {"every_operand": with_every_word(True), "every_attribute": with_every_word(False)}
    return {name: Spec(rng).text(name) for name in names} | words
