"""Writes JAX programs as StableHLO, each with seeded inputs and the results that JAX gives.

Usage: jax_programs.py FOLDER [SEED [COUNT]]. It needs JAX on the import path, and not ttnn.
"""

import math
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

type Function = Callable[..., Any]
type Program = tuple[str, Function, list[Any]]

numbers = np.random.default_rng(0)


def floats(*shape: int) -> Any:
    return numbers.uniform(-2, 2, shape).astype(np.float32)


def ints(low: int, high: int, *shape: int) -> Any:
    return numbers.integers(low, high, shape).astype(np.int32)


def with_gradient(function: Function, count: int = 1) -> Function:
    """Also gives the gradient of a weighted sum of the result, by its first arguments."""

    def loss(*arguments: Any) -> Any:
        result = function(*arguments)
        return (result * jnp.cos(jnp.arange(result.size) * 0.7).reshape(result.shape)).sum(), result

    return lambda *arguments: jax.grad(loss, tuple(range(count)), has_aux=True)(*arguments)


def attention(q: Any, k: Any, v: Any) -> Any:
    return jax.nn.dot_product_attention(q, k, v, is_causal=True)


def layer_norm(x: Any, weight: Any, bias: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * weight + bias


def chosen() -> Iterator[Program]:
    """What random programs seldom reach: integers, ties, and indices that are out of range."""
    whole, other = ints(-99, 99, 4, 9), ints(1, 9, 4, 9) * (ints(0, 2, 4, 9) * 2 - 1)
    ties = np.round(floats(4, 9)) * np.float32(1)
    odd = np.array([0.0, -0.0, 0.5, -1.5, 2.5, np.inf, -np.inf, -2.5, 0.0, -0.0], np.float32)
    operators = [lax.div, lax.rem, jnp.floor_divide, jnp.mod, lax.bitwise_xor, lax.max]
    yield "integers", lambda a, b: [it(a, b) for it in operators] + [~a, a @ b.T], [whole, other]
    shifts = [lax.shift_left, lax.shift_right_arithmetic, lax.shift_right_logical]
    yield "shifts", lambda a, b: [it(a, b) for it in shifts], [whole, ints(0, 36, 4, 9)]
    yield (
        "bools",
        lambda a, b: [((a > 0) & ~(b > 0)).any(0), ((a > 0) ^ (b < 0)).all(1), (a > b).sum(1)],
        [whole, other],
    )
    yield (
        "rounding",
        lambda x: [jnp.round(x), lax.round(x), jnp.isfinite(x), jnp.sign(x), jnp.argsort(x)],
        [odd],
    )
    yield (
        "ties",
        lambda x, n: [x.argmax(1), x.argmin(0), n.argmax(), jnp.argsort(x, 0, descending=True)],
        [ties, other],
    )
    yield "top_k", lambda x: lax.top_k(x, 3), [floats(4, 9)]
    yield "lexsort", lambda *keys: lax.sort(keys, 1, num_keys=2), [ties, other, floats(4, 9)]
    yield "scans", lambda x: [x.cumsum(1), lax.cummax(x, 0), lax.cummin(x, 1, True)], [whole]
    at = ints(-3, 9, 5)
    yield (
        "out_of_range",
        lambda x, i: [x[i], x.at[i].get(mode="fill", fill_value=7), x.at[i].add(1.0)],
        [floats(6, 3), at],
    )
    yield (
        "scatters",
        lambda x, i, u: [x.at[i].max(u), x.at[i].min(u), x.at[i].multiply(u)],
        [floats(6, 3), at, floats(5, 3)],
    )
    yield (
        "windows_at_indices",
        with_gradient(
            lambda x, i: jax.vmap(lambda at: lax.dynamic_slice(x, (at[0], 1, at[1]), (2, 2, 3)))(i)
        ),
        [floats(5, 4, 6), ints(0, 6, 4, 2)],
    )
    yield (
        "updates_at_indices",
        jax.vmap(lambda x, u, i: lax.dynamic_update_slice(x, u, (i, 1))),
        [floats(3, 5, 4), floats(3, 2, 2), ints(0, 6, 3)],
    )
    yield (
        "padding",
        lambda x, value: lax.pad(x, value, [(1, -1, 2), (-3, 4, 0)]),
        [floats(3, 4), floats()],
    )
    functions = [jnp.sinh, jnp.cosh, jnp.arctan, jnp.arcsinh, jnp.cbrt, jnp.expm1, lax.erf]
    yield "functions", lambda x: [it(x) for it in functions], [floats(9)]
    yield "attention", with_gradient(attention, 3), [floats(2, 5, h, 8) for h in (4, 2, 2)]
    yield "layer_norm", with_gradient(layer_norm, 3), [floats(3, 5, 8), floats(8), floats(8)]
    yield "layer_norm_forward", layer_norm, [floats(3, 5, 8), floats(8), floats(8)]


def convolution(dice: random.Random, shape: tuple[int, ...]) -> tuple[Function, list[Any]]:
    spatial = len(shape) - 2
    groups = dice.choice([1, shape[1]])

    def each(*choices: int) -> list[int]:
        return [dice.choice(choices) for _ in range(spatial)]

    kernel = floats(groups * dice.choice([1, 2]), shape[1] // groups, *each(1, 2))
    strides, spacing, dilation = each(1, 1, 2), each(1, 1, 2), each(1, 1, 2)
    padding = list(zip(each(0, 1, 2), each(1, 2), strict=True))
    return lambda x, w: lax.conv_general_dilated(
        x, w, strides, padding, spacing, dilation, feature_group_count=groups
    ), [kernel]


def step(dice: random.Random, shape: tuple[int, ...]) -> tuple[Function, list[Any]]:
    """A differentiable function of a tensor of this shape, and its further arguments."""
    rank = len(shape)
    axis, order = dice.randrange(rank), dice.sample(range(rank), rank)
    size, width = shape[axis], dice.randint(2, 5)
    window = [dice.randint(1, min(2, it)) for it in shape]
    strides, starts = [dice.randint(1, 2) for _ in shape], [ints(0, 3) for _ in shape]
    unary = dice.choice([jnp.tanh, jax.nn.silu, jax.nn.gelu, jax.nn.softplus, jnp.sin, jnp.abs])
    reduction = dice.choice([jnp.sum, jnp.mean, jnp.max, jnp.min, jnp.var, jax.nn.logsumexp])
    broadcast = [dice.choice([1, it]) for it in shape]
    steps: list[tuple[Function, list[Any]]] = [
        (unary, []),
        (lambda x, y: x * y + y, [floats(*broadcast)]),
        (lambda x, y: jnp.where(y > 0, x, y), [floats(*broadcast)]),
        (lambda x: jax.nn.softmax(x, axis), []),
        (lambda x: x * lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-3), []),
        (lambda x: x - reduction(x, axis, keepdims=True), []),
        (lambda x, w, b: x @ w + b, [floats(shape[-1], width), floats(width)]),
        (lambda x, w: jnp.tensordot(x, w, (axis, 1)), [floats(width, size)]),
        (lambda x: x.transpose(order), []),
        (lambda x: x.reshape(shape[0], -1), []),
        (lambda x: jnp.expand_dims(x, axis) if rank < 4 else x.sum(axis), []),
        (lambda x: jnp.flip(x, axis), []),
        (lambda x: jnp.cumsum(x, axis), []),
        (lambda x: jnp.sort(x, axis), []),
        (lambda x: jnp.concatenate([x, -2 * x], axis), []),
        (lambda x: lax.slice_in_dim(x, size // 3, size, strides[axis], axis), []),
        (lambda x: lax.pad(x, 0.5, [(it - 1, 1, it - 1) for it in strides]), []),
        (lambda x, i: jnp.take(x, i, axis), [ints(0, size, width)]),
        (lambda x, i: jnp.take_along_axis(x, i, axis), [ints(0, size, *shape)]),
        (lambda x, i, u: x.at[i].add(u), [ints(0, shape[0], 3), floats(3, *shape[1:])]),
        (lambda x, *at: lax.dynamic_slice(x, at, [max(it - 1, 1) for it in shape]), starts),
        (lambda x, u, *at: lax.dynamic_update_slice(x, u, at), [floats(*window), *starts]),
        (lambda x: lax.reduce_window(x, -jnp.inf, lax.max, window, strides, "SAME"), []),
        (lambda x: lax.reduce_window(x, 0.0, lax.add, window, strides, "VALID"), []),
    ]
    return convolution(dice, shape) if rank > 2 and dice.random() < 0.2 else dice.choice(steps)


def drawn(seed: int) -> Program:
    dice = random.Random(seed)
    shape = tuple(dice.randint(2, 5) for _ in range(dice.randint(2, 5)))
    arguments = [floats(*shape)]
    steps: list[tuple[Function, slice]] = []
    while len(steps) < 5 and 0 < math.prod(shape) < 3000:
        function, further = step(dice, shape)
        steps.append((function, slice(len(arguments), len(arguments) + len(further))))
        arguments += further
        shape = jax.eval_shape(function, jax.ShapeDtypeStruct(shape, np.float32), *further).shape

    def program(*given: Any) -> Any:
        x = given[0]
        for function, further in steps:
            x = function(x, *given[further])
        return x

    def with_weights(*given: Any) -> Any:
        trained = [at for at, it in enumerate(arguments) if it.dtype == np.float32]
        others = [at for at in range(len(given)) if at not in trained]
        order = np.argsort(trained + others)
        gradient = with_gradient(lambda *it: program(*(it[at] for at in order)), len(trained))
        return gradient(*(given[at] for at in trained + others))

    return f"random_{seed}", with_weights if seed % 3 else program, arguments


def main(folder: Path, seed: int = 0, count: int = 30) -> None:
    jax.config.update("jax_disable_most_optimizations", True)
    for name, function, arguments in [*chosen(), *map(drawn, range(seed, seed + count))]:
        lowered = jax.jit(function, keep_unused=True).lower(*arguments)
        (folder / name).mkdir(parents=True)
        (folder / name / "program.mlir").write_text(lowered.as_text(debug_info=len(name) % 2 == 0))
        results = jax.tree.leaves(lowered.compile()(*arguments))
        for stem, tensors in [("arg", arguments), ("expected", results)]:
            for index, tensor in enumerate(tensors):
                np.save(folder / name / f"{stem}{index}.npy", np.asarray(tensor))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
