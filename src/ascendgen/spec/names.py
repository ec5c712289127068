"""The one namespace that a spec's names share, in its expressions and in the generated C++."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ascendgen.base.dtypes import DTYPES
from ascendgen.base.errors import Finding, Position
from ascendgen.spec import scalars
from ascendgen.spec.forms import Refusal
from ascendgen.spec.owned_names import MACROS, is_at_file_scope, is_macro
from ascendgen.spec.report import Report

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl
    concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default delete
    do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
    requires return short signed sizeof static static_assert static_cast struct switch template this thread_local throw
    true try typedef typeid typename union unsigned using virtual void volatile wchar_t while xor xor_eq
"""
# Those that no name of a spec may be. `owned_names` has the macros that only a name that is printed must avoid.
_MACROS = """
    NULL NAN INFINITY HUGE_VAL M_E M_PI EDOM ERANGE EOF BUFSIZ errno BIG_ENDIAN LITTLE_ENDIAN
    INT8_MIN INT8_MAX INT16_MIN INT16_MAX INT32_MIN INT32_MAX INT64_MIN INT64_MAX INT_MIN INT_MAX
    UINT8_MAX UINT16_MAX UINT32_MAX UINT64_MAX SIZE_MAX FLT_MIN FLT_MAX GM_ADDR AICORE block_idx block_num
"""
_DECLARED_BY_HEADERS = "std ge gert AscendC size_t event_t TPipe GlobalTensor LocalTensor"
_GENERATED = ("tiling", "workspace", "tilingData")
_COLLIDES = "collides with a name in the generated code"
_UNUSABLE = dict.fromkeys(_MACROS.split(), "is a macro in the build")
_UNUSABLE |= dict.fromkeys(_KEYWORDS.split(), "is a C++ keyword")
CPP_KEYWORDS = MACROS.union(_UNUSABLE)  # with the macros, which cannot name anything either
_SHADOWING = dict.fromkeys(
    [*_DECLARED_BY_HEADERS.split(), *(dtype.ctype for dtype in DTYPES.values())], "is already a name in Ascend C"
) | dict.fromkeys(_GENERATED, _COLLIDES)


def snake_case(op: str) -> str:
    """The vendor's rule (asc-devkit, tools/build/opbuild/op_generator.cpp): `Conv3DV2` gives `conv3_dv2`."""
    return re.sub(r"(?<=[^A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", op).lower()


def cpp_name(text: str) -> str:
    """A name that C++ takes for a member. Raises Refusal."""
    name = scalars.identifier(text)
    if name in _UNUSABLE:
        raise Refusal(f"`{name}` {_UNUSABLE[name]}", f"rename it, to `{name}_` for example")
    if re.match("__|_[A-Z]", name):
        raise Refusal(f"`{name}` is reserved for the C++ compiler", "start it with a letter")
    return name


def local_name(text: str) -> str:
    """A name that can be declared beside the generated ones. Raises Refusal."""
    name = cpp_name(text)
    if name in _SHADOWING:
        raise Refusal(f"`{name}` {_SHADOWING[name]}", f"rename it, to `my_{name}` for example")
    return name


def is_local_name(name: str) -> bool:
    """Whether generated code may declare an identifier that starts with a letter."""
    return name not in _UNUSABLE and name not in _SHADOWING and not is_macro(name)


def declarable_name(text: str) -> str:
    """A namespace or a struct, as in `a::B`. Raises Refusal."""
    return "::".join(map(cpp_name, text.split("::")))


def function_name_problem(name: str) -> str | None:
    """Why the entry function cannot have this name."""
    try:
        return f"`{name}` is reserved in C++ or its headers" if is_at_file_scope(local_name(name)) else None
    except Refusal as refusal:
        return refusal.message


def collision(name: str, position: Position) -> Finding:
    return Finding(
        position, f"`{name}` {_COLLIDES}", f"rename it, to `{'MY' if name[0].isupper() else 'my'}_{name}` for example"
    )


class Declared(NamedTuple):
    role: str  # as in "an input"
    position: Position


class Namespace:
    def __init__(self, report: Report) -> None:
        self._report = report
        self.declared: dict[str, Declared] = {}

    def declare(self, name: str, role: str, position: Position, *, is_local: bool = True) -> bool:
        """Whether the name was free. One that only C++ cannot take is reported, and still declared."""
        if name in self.declared:
            other = self.declared[name]
            message = f"`{name}` is {role} here, and already {other.role} on line {other.position.line}"
            self._report.error(position, message, "rename one of them")
            self._report.doubt(name)
            return False
        try:
            local_name(name) if is_local else cpp_name(name)
        except Refusal as refusal:
            self._report.error(position, refusal.message, refusal.hint)
        self.declared[name] = Declared(role, position)
        return True

    def refuse(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self._report.error(finding.position, finding.message, finding.hint)
