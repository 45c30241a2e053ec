"""C++ declarations of ttnn's functions, from the library alone and never from a spec.

A symbol gives a function's name and parameter types. What the function returns comes from its
Python signature, and which parameters have defaults from `cpp_defaults`.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import cpp_defaults
import ttnn_api
from ttnn_api import Signature

CORE = (Path(__file__).parent / "ttnn_core.hpp").read_text()
CORE_TYPES = {*re.findall(r"^struct (\w+)", CORE, re.MULTILINE)}
CORE_ENUMS = {
    "tt::tt_fabric::FabricConfig",
    *(f"tt::tt_metal::{name}" for name in ["BufferType", "DataType", "Layout", "MathFidelity"]),
    *(f"tt::tt_metal::{name}" for name in ["ShardOrientation", "TensorMemoryLayout"]),
}

# What stands in each language for the same kind of argument.
KINDS = [
    (r"\bTensor\b", r"\bTensor\b"),
    (r"ComplexTensor", r"ComplexTensor"),
    (r"Sequence|list|Shape", r"vector|Vector|array|span|Shape|tuple"),
    (r"\b(int|float|bool)\b", r"\b(int|long|char|short|float|double|bool)\b"),
    (r"\bstr\b", r"basic_string"),
]

FROM_PYTHON = {
    "Sequence[int]": "ttnn::Shape const&",
    "MeshDevice": "std::reference_wrapper<ttnn::MeshDevice>",
    **{name: f"ttnn::{name}" for name in ["Tensor", "DataType", "Layout", "MemoryConfig"]},
    **{name: name for name in ["int", "float", "bool"]},
}


def cpp_type(annotation: str) -> str:
    """The C++ type that nanobind shows as this annotation."""
    choices = [
        choice.replace(",", "|") for choice in ttnn_api.split_types(annotation.replace("|", ","))
    ]
    if len(choices) > 1 and choices[-1] == "None":
        return f"std::optional<{cpp_type(annotation.removesuffix(' | None'))}>"
    if len(choices) > 1:
        # Where Python unwraps a list of one, C++ always has the list.
        listed = choices == ["Tensor", "list[Tensor]"]
        return "std::vector<ttnn::Tensor>" if listed else "std::variant<ttnn::Tensor, int>"
    if parts := re.fullmatch(r"(list|tuple)\[(.*)\]", annotation):
        items = ", ".join(map(cpp_type, ttnn_api.split_types(parts[2])))
        return f"std::{'vector' if parts[1] == 'list' else 'tuple'}<{items}>"
    return FROM_PYTHON.get(annotation, "void*")


def same_kind(annotation: str, cpp: str) -> bool:
    kinds = [cpp_form for form, cpp_form in KINDS if re.search(form, annotation)]
    return not kinds or any(re.search(cpp_form, cpp) for cpp_form in kinds)


def closest(parameters: list[str], signatures: list[Signature]) -> Signature | None:
    """The Python overload whose leading parameters are most like these."""

    def likeness(signature: Signature) -> tuple[int, int]:
        pairs = zip(signature.parameters, parameters, strict=False)
        alike = [
            same_kind(python.annotation, cpp) for python, cpp in pairs if not python.has_default
        ]
        return -alike.count(False), len(alike)

    return max(signatures, key=likeness, default=None)


def python_overloads(name: str) -> list[Signature]:
    """The signatures of the Python function that binds a C++ one."""
    *scopes, last = name.split("::")[1:]
    paths = [f"{scope}.{last}" for scope in scopes] + [last, f"experimental.{last}"]
    return next(filter(None, map(ttnn_api.python_signatures, paths)), [])


def overloads(name: str) -> list[tuple[list[str], Signature | None]]:
    symbols, signatures = ttnn_api.cpp_symbols(), python_overloads(name)
    if name in symbols:
        return [(parameters, closest(parameters, signatures)) for parameters in symbols[name]]
    if f"{name}_impl" in symbols:
        # An inline template, of which only the inner half has a symbol.
        return [([cpp_type(p.annotation) for p in s.parameters], s) for s in signatures]
    return []


def in_namespace(name: str, declaration: str) -> str:
    scope, _, last = name.rpartition("::")
    declaration = declaration.replace("NAME", last, 1)
    return f"namespace {scope} {{ {declaration} }}" if scope else declaration


def declare_type(name: str, is_template: bool) -> str:
    cases = ttnn_api.python_enums().get(name.rpartition("::")[2])
    if cases and not is_template:
        # Symbols show no cases, and some that Python calls `FastLut` are `FAST_LUT` in C++.
        capitals = [re.sub(r"(?<=[a-z])(?=[A-Z])", "_", case).upper() for case in cases]
        cases = list(dict.fromkeys([*cases, *capitals]))
        return in_namespace(name, f"enum class NAME {{ {', '.join(cases)} }};")
    return in_namespace(name, "template <typename...> " * is_template + "struct NAME {};")


def declare_function(name: str, parameters: list[str], signature: Signature | None) -> str:
    required = cpp_defaults.required_count(name, len(parameters))
    defaults = [f"{ty} = default_argument<{ty}>()" for ty in parameters[required:]]
    returns = cpp_type(signature.returns) if signature else "ttnn::Tensor"
    return in_namespace(name, f"{returns} NAME({', '.join(parameters[:required] + defaults)});")


def header(functions: Iterable[str]) -> str:
    """Declares every overload of the functions. One that the wheel lacks stays undeclared."""
    found = [(name, *overload) for name in sorted(set(functions)) for overload in overloads(name)]
    text = " ".join(ty for _, parameters, _ in found for ty in parameters)
    mentioned = dict(re.findall(r"(?<![\w:])(?!std::)((?:\w+::)+\w+|[A-Z]\w*)(<?)", text))
    types = {
        name: bracket
        for name, bracket in mentioned.items()
        if name.rpartition("::")[2] not in CORE_TYPES
        and name.replace("ttnn::", "tt::tt_metal::") not in CORE_ENUMS
    }
    return "\n".join(
        [
            *(declare_type(name, False) for name in sorted(CORE_ENUMS)),
            CORE,
            *(declare_type(name, bool(bracket)) for name, bracket in sorted(types.items())),
            *(declare_function(*overload) for overload in found),
            "",
        ]
    )
