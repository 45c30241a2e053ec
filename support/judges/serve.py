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


def summary(path: str) -> str:
    """The first sentence of the function's documentation, without its markup."""
    paragraphs = re.split(r"\n\s*\n", (ttnn_api.member(path).__doc__ or "").strip())
    prose = next((it for it in paragraphs if not re.match(r"\s*([\w.]+\(|\.\. |\w+:)", it)), "")
    text = " ".join(re.sub(r":\w+:(?=`)", "", prose).replace("``", "`").split())
    return re.split(r"(?<=\.) (?=[A-Z])", text)[0]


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
    return {
        "summary": summary(path),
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
    }
    serving.serve(bench.close, start=start, **{name: started(it) for name, it in questions.items()})


if __name__ == "__main__":
    main()
