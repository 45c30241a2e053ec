"""What makes a formula a function on torch tensors."""

import dataclasses
import functools
import inspect
import types
import typing

import torch

from .values import _from_torch, _to_torch, _Value

_Function = typing.Callable[..., typing.Any]

# The bare formulas. They call each other here, so that nothing is rounded on the way.
_ttir = types.SimpleNamespace()


class _Outputs(tuple[_Value, ...]):
    """Outputs of which the last may be absent."""

    present: int


def _present(outputs: _Value | tuple[_Value, ...], count: int) -> _Outputs:
    marked = _Outputs(outputs if isinstance(outputs, tuple) else [outputs])
    marked.present = count
    return marked


def _argument(given: typing.Any) -> typing.Any:
    if isinstance(given, list | tuple):
        return [_argument(item) for item in given]
    return _from_torch(given) if isinstance(given, torch.Tensor) else given


def _refuse_slips(keywords: typing.Iterable[str], parameters: list[str]) -> None:
    """Keywords of other layers may pass, but not another spelling of a parameter."""
    by_letters = {name.replace("_", "").lower(): name for name in parameters}
    for keyword in keywords:
        meant = by_letters.get(keyword.replace("_", "").lower())
        if meant and keyword not in parameters:
            raise TypeError(f"unknown keyword {keyword!r}; did you mean {meant!r}?")


def _op(*names: str, in_place: bool = False) -> typing.Callable[[_Function], _Function]:
    """`names` are those of the op's results, or of the operands that it changes."""

    def decorate(formula: _Function) -> _Function:
        setattr(_ttir, formula.__name__, formula)
        parameters = list(inspect.signature(formula).parameters)

        @functools.wraps(formula)
        def run(*operands: typing.Any, **keywords: typing.Any) -> typing.Any:
            _refuse_slips(keywords, parameters)
            given = dict(zip(parameters, operands, strict=False)) | keywords

            def argument(name: str, raw: typing.Any) -> typing.Any:
                value = _argument(raw)
                if not isinstance(value, _Value):
                    return value
                stem = name.removesuffix("_")
                quantization = given.get(f"{stem}_quantization")
                encoding = given.get(f"{stem}_encoding", "")
                return dataclasses.replace(value, quantization=quantization, encoding=encoding)

            outputs = formula(
                *(argument(parameters[index], raw) for index, raw in enumerate(operands)),
                **{name: argument(name, raw) for name, raw in keywords.items()},
            )
            # A list is a variadic result, whose tensors share its name.
            each = names * len(outputs) if isinstance(outputs, list) else names
            outputs = outputs if isinstance(outputs, tuple | list) else (outputs,)
            count, results = getattr(outputs, "present", len(outputs)), []
            for name, output in zip(each[:count], outputs, strict=False):
                dtype = given[name].dtype if in_place else given.get(f"{name}_dtype", output.dtype)
                # A copy, since the output may be a view of an operand.
                rounded = _to_torch(output, dtype)
                results.append(rounded.clone(memory_format=torch.contiguous_format))
            if in_place:
                results = [
                    given[name].copy_(new) for name, new in zip(names, results, strict=False)
                ]
            return results[0] if len(results) == 1 else tuple(results)

        return run

    return decorate
