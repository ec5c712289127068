"""C++ names for values and for host scalars. They come from the formula, so an edit renames only what it touches."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import count

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32, DType
from ascendgen.formula.graph import Host, Nodes
from ascendgen.formula.host import fit
from ascendgen.lower.tile.allocation import Lives, root
from ascendgen.lower.tile.program import Buffer, Field, Scalar, Step
from ascendgen.spec.names import CPP_KEYWORDS

# A capital or an underscore in front may be an API, a template parameter or a macro. Members end in `_`.
_PLAIN = re.compile(r"[a-z][A-Za-z0-9_]*(?<!_t)(?<!_)")
_LONGEST_FIELD = 32
_TRANSPARENT = ("convert", "fit", "float", "int")
_INFIXES = {
    "add": "plus", "subtract": "minus", "multiply": "times", "divide": "over", "floor_divide": "div",
    "remainder": "mod", "power": "to", "equal": "is", "not_equal": "isNot", "less": "below", "less_equal": "atMost",
    "greater": "above", "greater_equal": "atLeast", "and": "and", "or": "or",
}  # fmt: skip


def camel(*phrases: str) -> str:
    """`camel("grad_output", "wide")` is `gradOutputWide`. What C++ cannot spell is left out."""
    words = [word for phrase in phrases for word in re.findall("[A-Za-z0-9]+", phrase)]
    joined = "".join(word[0].upper() + word[1:] for word in words)
    return joined[0].lower() + joined[1:] if joined[:1].isalpha() else f"value{joined}"


def _identifier(name: str, reserved: Collection[str], suffix: str) -> str:
    if _PLAIN.fullmatch(name) and name not in CPP_KEYWORDS and name not in reserved and name != "half":
        return name
    return camel(name, suffix)


class Variables:
    """Gives each result a variable. A name is used again once its value is dead."""

    def __init__(self, reserved: Collection[str]) -> None:
        self._reserved = reserved
        self._scopes: list[dict[str, Buffer]] = [{}]
        self._needed_until: dict[str, int] = {}

    def assign(self, steps: list[Step]) -> None:
        lives = Lives(steps)
        for index, step in enumerate(steps):
            if step.op in ("Else", "End"):
                self._scopes.pop()
            if step.dst and not (buffer := step.dst.buffer).variable:
                name = buffer.variable = self._choose(step, buffer, index)
                self._needed_until[name] = max(lives.last[buffer], self._needed_until.get(name, 0))
            if step.op in ("If", "Else"):
                self._scopes.append({})

    def _choose(self, step: Step, buffer: Buffer, index: int) -> str:
        if buffer.role == "bound" and (not buffer.named or buffer.name == root(buffer).name):
            return buffer.home
        name = stem = _identifier(buffer.name, self._reserved, "tile")
        for number in count(2):
            holder = next((scope[name] for scope in self._scopes if name in scope), None)
            if holder is None:
                is_free = name not in self._reserved
            elif buffer.role != "widened" and _storage(holder) == _storage(buffer):
                return name
            else:
                is_free = name in self._scopes[-1] and self._needed_until[name] < index and holder.ctype == buffer.ctype
            if is_free:
                break
            name = _numbered(stem, number)
        step.declares = "again" if holder else "new"
        self._scopes[-1][name] = buffer
        return name


def _numbered(stem: str, number: int) -> str:
    return f"{stem}_{number}" if stem[-1].isdigit() else f"{stem}{number}"


def _storage(buffer: Buffer) -> tuple[object, ...]:
    return buffer.role, buffer.home, buffer.level, buffer.slot, buffer.dtype, buffer.ctype


def name_fields(steps: Iterable[Step], nodes: Nodes) -> dict[tuple[Host, DType], Field]:
    """Two values can get one name here. It is made unique where the programs' fields join one struct."""
    return {
        (scalar.value, scalar.dtype): _field(scalar.value, field_dtype(scalar.dtype), nodes)
        for step in steps
        for scalar in step.sources
        if isinstance(scalar, Scalar) and isinstance(scalar.value, Host)
    }


def _field(host: Host, dtype: DType, nodes: Nodes) -> Field:
    name = _identifier(_describe(host, nodes)[:_LONGEST_FIELD], (), "value")
    if dtype != (FLOAT32 if host.type == "float" else INT32):
        name = camel(name, dtype.name)
    return Field(name, dtype.ctype, fit(nodes, host, INT32) if dtype == INT32 else host)


def field_dtype(dtype: DType) -> DType:
    """The type in which the host passes a scalar of `dtype`."""
    if dtype.is_float:
        return FLOAT32
    return INT32 if dtype == BOOL or dtype.bits < 32 else dtype


def _describe(host: Host, nodes: Nodes, depth: int = 3) -> str:
    """`p - 1` is `pMinus1`."""
    if host in nodes.names:
        return nodes.names[host]
    if host.op in _TRANSPARENT:
        return _describe(host.args[0], nodes, depth)
    if not host.args:
        value = host.value[0] if host.op == "symbol" else host.value
        text = f"{value:g}".replace(".", "p") if isinstance(value, float) else str(value)
        return text.replace("-", "Neg") + ("Absent" if host.op == "absent" else "")
    if host.op == "select":
        return _describe(host.args[1], nodes, depth)
    parts = [_describe(arg, nodes, depth - 1) for arg in host.args] if depth else []
    if host.op in _INFIXES and len(parts) == 2:
        return camel("one" if parts[0] == "1" else parts[0], _INFIXES[host.op], parts[1])
    return camel(host.op, *parts)
