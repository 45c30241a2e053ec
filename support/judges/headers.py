"""Which C++ header declares a function.

The wheel ships only some of them. A checkout at `TT_METAL_HOME` has them all. For the rest, the
library still names its source files, and keeps the functions of one file side by side.
"""

import functools
import os
import re
from pathlib import Path, PurePosixPath

import ttnn_api

OPERATIONS = "ttnn/operations"
INNER = re.compile(r"/(device|kernels|codegen)/|_(nano|py)bind")


def roots() -> list[Path]:
    homes = [ttnn_api.wheel(), *map(Path, filter(None, [os.environ.get("TT_METAL_HOME")]))]
    return [home / "ttnn/cpp" for home in homes]


@functools.cache
def declarations() -> dict[str, str]:
    """The header of each qualified name that a header at hand declares."""
    found: dict[str, str] = {}
    # tt-metal's style puts namespaces, and the functions in them, at the start of a line.
    line = re.compile(
        r"^namespace ([\w:]+) \{$|^(\}) +// *namespace|^(?:\w[^(\n]*[ &*])?(\w+)\((\w*)",
        re.MULTILINE,
    )
    for root in roots():
        for file in sorted((root / OPERATIONS).rglob("*.hpp")):
            header, scopes = file.relative_to(root).as_posix(), []
            if INNER.search(header):
                continue
            for opened, closed, name, argument in line.findall(file.read_text(errors="replace")):
                if opened:
                    scopes.append(opened)
                elif closed:
                    scopes = scopes[:-1]
                else:
                    # A macro declares the function that its first argument names.
                    declared = argument if name.isupper() else name
                    found.setdefault("::".join([*scopes, declared]), header)
    return found


@functools.cache
def enums() -> dict[str, list[str]]:
    """The words in the body of each enum that a header at hand defines."""
    pattern = re.compile(r"enum (?:class |struct )?(\w+)[^{;]*\{([^}]*)\}")
    files = (file for root in roots() for file in (root / OPERATIONS).rglob("*.hpp"))
    texts = (re.sub(r"//.*", "", file.read_text(errors="replace")) for file in files)
    return {
        name: re.findall(r"\w+", body) for text in texts for name, body in pattern.findall(text)
    }


def enum_case(name: str, case: str) -> str:
    """What C++ calls a case of an enum: what Python does, unless a header says otherwise."""
    letters = case.replace("_", "").lower()
    return next(
        (it for it in enums().get(name, []) if it.replace("_", "").lower() == letters), case
    )


@functools.cache
def folders() -> list[PurePosixPath]:
    """Every folder of ops that the wheel has or names."""
    pattern = re.compile(OPERATIONS.encode() + rb"/[\w/]+\.[ch]pp")
    files = {name.decode() for name in pattern.findall(ttnn_api.cpp_library().read_bytes())}
    root = roots()[0]
    files |= {file.relative_to(root).as_posix() for file in (root / OPERATIONS).rglob("*pp")}
    every = {folder for file in files for folder in PurePosixPath(file).parents}
    return sorted(folder for folder in every if not INNER.search(f"{folder}/"))


def named_after(name: str, symbol: str) -> str | None:
    """The header of the folder called `name`, whose path has most of the symbol's namespaces."""
    scopes = {*symbol.split("::")}
    own = [folder for folder in folders() if folder.name.replace("_", "") == name.replace("_", "")]
    best = min(own, key=lambda it: (-len(scopes & {*it.parts}), len(it.parts)), default=None)
    return f"{best}/{best.name}.hpp" if best else None


def binding_module(path: str) -> str:
    op = ttnn_api.member(path)
    return type(getattr(op, "function", op)).__module__


def guess(path: str, symbol: str, known: dict[str, str]) -> str | None:
    """`known` has the header of other symbols."""
    if header := named_after(symbol.rpartition("::")[2], symbol):
        return header
    scope = symbol.rpartition("::")[0]
    beside = [it for other, it in known.items() if other.rpartition("::")[0] == scope]
    if scope.count("::") > 1 and beside:
        return beside[0]
    module, order = binding_module(path), list(ttnn_api.cpp_symbols())
    if symbol not in order:
        return None
    at = order.index(symbol)
    for distance in range(1, 40):
        for other in (order[index % len(order)] for index in (at - distance, at + distance)):
            if binding_module(other.removeprefix("ttnn::").replace("::", ".")) == module and (
                header := known.get(other) or named_after(other.rpartition("::")[2], other)
            ):
                return header
    family = module.rpartition(".")[2]
    # The wheel names no file of some families, which lie beside the family of their first word.
    kin = named_after(family.partition("_")[0], symbol)
    own = kin and f"{PurePosixPath(kin).parents[1]}/{family}/{family}.hpp"
    return named_after(family, symbol) or own


def declares(header: str, symbol: str) -> bool | None:
    """Whether the header declares the function, or includes one that does. None if not known."""
    texts = [it.read_text(errors="replace") for root in roots() if (it := root / header).is_file()]
    if not texts:
        # Where a folder's headers are at hand, or another header has the function, it is missing.
        has_folder = any(any((root / header).parent.glob("*.hpp")) for root in roots())
        is_strange = header.startswith(OPERATIONS) and not any(
            len(folder.parts) > 2 and folder in PurePosixPath(header).parents
            for folder in folders()
        )
        is_elsewhere = declarations().get(symbol, header) != header
        return False if has_folder or is_elsewhere or is_strange or "/" not in header else None
    own = declarations().get(symbol)
    name = re.escape(symbol.rpartition("::")[2])
    is_named = any(re.search(rf"\b{name}\b", text) for text in texts)
    return is_named or any(own and PurePosixPath(own).name in text for text in texts)
