"""C++ names for values and for host scalars. They come from the formula, so an edit renames only what it touches."""

from __future__ import annotations

import re
import zlib
from collections.abc import Collection, Iterable
from itertools import count

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32, DType
from ascendgen.formula.graph import Host, Nodes
from ascendgen.formula.host import fit
from ascendgen.lower.tile.allocation import Lives, root
from ascendgen.lower.tile.program import Buffer, Field, Scalar, Step
from ascendgen.spec.names import CPP_KEYWORDS

# A capital or an underscore in front may be an API, a template parameter or a macro.
_PLAIN = re.compile(r"[a-z][A-Za-z0-9_]*(?<!_t)")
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


def name_variables(steps: list[Step], reserved: Collection[str]) -> None:
    """Gives each result a variable. A name is used again once its value is dead."""
    lives = Lives(steps)
    scopes: list[dict[str, Buffer]] = [{}]
    needed_until: dict[str, int] = {}
    for index, step in enumerate(steps):
        if step.op in ("Else", "End"):
            scopes.pop()
        buffer = step.dst.buffer if step.dst else None
        if buffer and not buffer.variable:
            if buffer.role == "bound" and (not buffer.named or buffer.name == root(buffer).name):
                buffer.variable = buffer.home
            else:
                stem = _identifier(buffer.name, reserved, "tile")
                for name in (stem if number == 1 else _numbered(stem, number) for number in count(1)):
                    holder = next((scope[name] for scope in scopes if name in scope), None)
                    if holder and buffer.role != "widened" and _storage(holder) == _storage(buffer):
                        break
                    replaceable = name in scopes[-1] and needed_until[name] < index
                    if (holder is None and name not in reserved) or (holder and replaceable and _alike(holder, buffer)):
                        step.declares = "again" if holder else "new"
                        scopes[-1][name] = buffer
                        break
                buffer.variable = name
                needed_until[name] = max(lives.last[buffer], needed_until.get(name, 0))
        if step.op in ("If", "Else"):
            scopes.append({})


def _numbered(stem: str, number: int) -> str:
    return f"{stem}_{number}" if stem[-1].isdigit() else f"{stem}{number}"


def _alike(a: Buffer, b: Buffer) -> bool:
    return a.ctype == b.ctype


def _storage(buffer: Buffer) -> tuple[object, ...]:
    return buffer.role, buffer.home, buffer.level, buffer.slot, buffer.dtype, buffer.ctype


class Scalars:
    """The tiling-data fields that carry host scalars. Programs that share a tiling struct share one of these."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._reserved = frozenset(reserved)
        self._names: dict[tuple[str, DType], str] = {}

    def fields(self, steps: Iterable[Step], nodes: Nodes) -> dict[tuple[Host, DType], Field]:
        return {
            (scalar.value, scalar.dtype): self._field(scalar.value, field_dtype(scalar.dtype), nodes)
            for step in steps
            for scalar in step.sources
            if isinstance(scalar, Scalar) and isinstance(scalar.value, Host)
        }

    def _field(self, host: Host, dtype: DType, nodes: Nodes) -> Field:
        digest = _digest(host, {})
        if (digest, dtype) not in self._names:
            name = _identifier(_describe(host, nodes), self._reserved, "value")
            if dtype != (FLOAT32 if host.type == "float" else INT32):
                name = camel(name, dtype.name)
            if len(name) > _LONGEST_FIELD or name in self._names.values():
                name = f"{name[:_LONGEST_FIELD]}_{digest}"
            self._names[digest, dtype] = name
        return Field(self._names[digest, dtype], dtype.ctype, fit(nodes, host, INT32) if dtype == INT32 else host)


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
    parts = [_describe(arg, nodes, depth - 1) for arg in host.args] if depth else []
    if host.op in _INFIXES and len(parts) == 2:
        return camel(parts[0], _INFIXES[host.op], parts[1])
    return camel(host.op, *parts)


def _digest(host: Host, known: dict[Host, str]) -> str:
    """The same for equal expressions of different variants."""
    if host not in known:
        text = f"{host.op} {host.value} {[_digest(arg, known) for arg in host.args]}"
        known[host] = f"{zlib.crc32(text.encode()):08x}"
    return known[host]
