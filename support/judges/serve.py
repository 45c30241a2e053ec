"""Answers opsmith's questions about ttnn."""

import enum
import functools
import importlib
import os
import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import chips
import headers
import mock_chip
import serving
import trials
import ttnn_api


def quoted_words(path: str) -> list[str]:
    """Those in the documentation of the function and of its reference: a string may be one."""
    op = ttnn_api.member(path)
    texts = f"{op.__doc__} {getattr(getattr(op, 'golden_function', None), '__doc__', '')}"
    return [*dict.fromkeys(re.findall(r"[\"']([a-z][a-z_\d]*)[\"']", texts))]


def last_size(path: str, name: str) -> int | None:
    """The number that ends the first shape which the documentation gives for a parameter."""
    own = re.search(rf"^( +){name} \(.*(\n(\1 .*)?$)*", ttnn_api.member(path).__doc__ or "", re.M)
    shape = own and re.search(r"[(\[](?:\w+, )+(\w+)[*\w]*[)\]]", own[0])
    return int(shape[1]) if shape and shape[1].isdigit() else None


def enum_cases(name: str, path: str) -> list[tuple[str, str]]:
    """If `name` is an enum in reach of the function at `path`: its cases in both languages."""
    parts = path.split(".")
    for spelling in (".".join([*parts[:depth], name]) for depth in range(len(parts))):
        if isinstance(found := ttnn_api.member(spelling), enum.EnumMeta):
            return [
                (f"ttnn.{spelling}.{it}", headers.enum_case(name, it)) for it in found.__members__
            ]
    return []


def describe(path: str) -> dict[str, Any] | None:
    if ttnn_api.member(path) is None:
        return None
    overloads = ttnn_api.python_signatures(path) or ttnn_api.written_in_python(path)
    described = [asdict(overload) for overload in overloads]
    for parameter in (it for overload in described for it in overload["parameters"]):
        parameter["cases"] = enum_cases(parameter["annotation"].removesuffix(" | None"), path)
        parameter["last_size"] = last_size(path, parameter["name"])
    return {
        "words": quoted_words(path),
        "overloads": described,
        "dtypes": ttnn_api.documented_dtypes(path),
    }


def symbols(name: str) -> dict[str, list[list[str]]]:
    """The overloads of `name`, and of the C++ functions that end as it does."""
    known = ttnn_api.cpp_symbols()
    names = [name, f"{name}_impl", *ttnn_api.namesakes(name)]
    return {it: known[it] for it in names if it in known}


def header(path: str, symbol: str, known: dict[str, str]) -> dict[str, Any] | None:
    declared = headers.declarations().get(symbol)
    found = declared or headers.guess(path, symbol, known)
    return {"path": found, "is_guess": not declared} if found else None


def references(job: serving.Json) -> serving.Json:
    import ttnn_references

    return ttnn_references.evaluate(job)


def main() -> None:
    bench = trials.Bench()

    @functools.cache
    def start() -> None:
        os.environ.pop("TT_METAL_SIMULATOR", None)
        os.environ.update(chips.quiet_environment())
        os.environ.update(mock_chip.mock_environment(serving.FOLDER, ttnn_api.wheel()))
        # torch is used here and in children, and its threads would not survive the fork.
        os.environ["OMP_NUM_THREADS"] = "1"
        ttnn_api.library()

    def started(function: Callable[..., Any]) -> Callable[..., Any]:
        def answer(*arguments: Any) -> Any:
            start()
            return function(*arguments)

        return answer

    def trace(request: serving.Json, seconds: float) -> serving.Json:
        import tracing

        return tracing.trace(request, lambda call: bench.attempt(call, seconds))

    def warm_up() -> None:
        importlib.import_module("ttnn_references")
        ttnn_api.cpp_symbols()
        bench.chips([1, 1], "wormhole")

    questions: dict[str, Callable[..., Any]] = {
        "warm_up": warm_up,
        "operations": ttnn_api.operations,
        "describe": describe,
        "symbols": symbols,
        "header": header,
        "declares": headers.declares,
        "attempt": bench.attempt,
        "dry_run": bench.dry_run,
        "references": references,
        "trace": trace,
    }
    serving.serve(bench.close, start=start, **{name: started(it) for name, it in questions.items()})


if __name__ == "__main__":
    main()
