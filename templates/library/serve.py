"""Answers opsmith's questions about ttnn: a line of JSON in, a line of JSON out."""

import enum
import importlib.metadata
import json
import os
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import headers
import mock_chip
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


def main() -> None:
    # ttnn logs to stdout.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    scratch = Path(__file__).parent
    bench = trials.Bench(scratch)

    def start() -> str:
        os.environ.update(mock_chip.mock_environment(scratch, ttnn_api.wheel()))
        ttnn_api.library()
        return importlib.metadata.version("ttnn")

    questions: dict[str, Any] = {
        "start": start,
        "operations": ttnn_api.operations,
        "describe": describe,
        "symbols": symbols,
        "header": header,
        "header_is_gone": headers.is_gone,
        "attempt": bench.attempt,
    }
    try:
        for line in sys.stdin:
            question, *arguments = json.loads(line)
            try:
                answer = {"Ok": questions[question](*arguments)}
            except Exception as error:
                answer = {"Err": f"{type(error).__name__}: {error}"}
            print(json.dumps(answer), file=answers)
    finally:
        bench.close()


if __name__ == "__main__":
    main()
