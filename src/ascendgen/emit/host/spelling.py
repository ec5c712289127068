"""How one Host operation is spelt in C++, given the text of its operands."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.naming import upper_camel
from ascendgen.emit import cpp
from ascendgen.formula import host
from ascendgen.formula.bounds import bounds, is_natural, may_fail
from ascendgen.formula.graph import Host
from ascendgen.formula.host_values import INT64_MAX, INT64_MIN, integer_range

CTYPES = {
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "str": "const char*",
    "ints": "Dims",
    "floats": "Reals",
    "axes": "Dims",
    "none": "Dims",
    "dtype": "DType",
}
# How tightly text binds. `&&` beside `||`, and the bit operators, always get brackets, as compilers advise.
CHOICE, LOGICAL, BITS, COMPARISON, SUM, PRODUCT, PREFIX, ATOM = range(8)

_INFIX = {
    "add": ("+", SUM),
    "subtract": ("-", SUM),
    "multiply": ("*", PRODUCT),
    "divide": ("/", PRODUCT),
    "floor_divide": ("/", PRODUCT),
    "remainder": ("%", PRODUCT),
    "bitwise_and": ("&", BITS),
    "bitwise_or": ("|", BITS),
    "bitwise_xor": ("^", BITS),
    "equal": ("==", COMPARISON),
    "not_equal": ("!=", COMPARISON),
    "less": ("<", COMPARISON),
    "less_equal": ("<=", COMPARISON),
    "greater": (">", COMPARISON),
    "greater_equal": (">=", COMPARISON),
    "and": ("&&", LOGICAL),
    "or": ("||", LOGICAL),
}
_IN_CMATH = {name: name for name in (*host.REAL_FUNCTIONS, *host.REAL_TESTS, "fmod")} | {"abs": "fabs", "power": "pow"}
_ON_REALS = {op: f"std::{name}" for op, name in _IN_CMATH.items()}
_ON_REALS |= {"floor_divide": "host.RealFloorDivide", "remainder": "host.RealRemainder"}
_CANNOT_FAIL = ("contains", "broadcasts_to", "fits_within")
_LIMITS = {INT64_MIN: "INT64_MIN", INT64_MAX: "INT64_MAX", -(2**31): "INT32_MIN", 2**31 - 1: "INT32_MAX"}


class Code(NamedTuple):
    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        """The text, fit to stand where at least `binding` is needed."""
        return self.text if self.binding >= binding else f"({self.text})"


def dtype(value: DType) -> str:
    return f"DType::k{upper_camel(value.name)}"


def literal(value: Any) -> Code:
    if isinstance(value, DType):
        return Code(dtype(value))
    if isinstance(value, str):
        return Code(cpp.string(value))
    if value is None or isinstance(value, bool):
        return Code({None: "kNone", True: "true", False: "false"}[value])
    if isinstance(value, int):
        text = _LIMITS.get(value, str(value))
    else:
        text = "kNan" if math.isnan(value) else repr(value).replace("inf", "kInfinity")
    return Code(text, PREFIX if text.startswith("-") else ATOM)


def call(function: str, *operands: Code) -> Code:
    return Code(f"{function}({', '.join(operand.text for operand in operands)})")


def infix(op: str, a: Code, b: Code) -> Code:
    symbol, binding = _INFIX[op]
    chained = binding >= SUM or (binding == LOGICAL and ("||" if op == "and" else "&&") not in a.text)
    tighter = PREFIX if binding == BITS else binding + 1
    left = f"({a.text})" if binding == COMPARISON and a.text[0] == "!" else a.within(binding if chained else tighter)
    return Code(f"{left} {symbol} {b.within(tighter)}", binding)


def negation(condition: Code) -> Code:
    return Code(f"!{condition.within(PREFIX)}", PREFIX)


def needs_cmath(node: Host) -> bool:
    return bool(node.args) and node.args[0].type == "float" and node.op in _IN_CMATH


def spell(node: Host, operands: Sequence[Code]) -> Code:
    """Any operation but a leaf or a lazy one."""
    op = node.op
    first = node.args[0].type if node.args else None
    if first == "str" and op in ("equal", "not_equal"):
        return call("SameText", *operands) if op == "equal" else negation(call("SameText", *operands))
    if first == "float" and op in _ON_REALS:
        return call(_ON_REALS[op], *operands)
    if op in _INFIX and not may_fail(node) and _divides_as_cpp(node):
        return infix(op, *_in_64_bits(node, operands))
    if op in _SPECIAL:
        return _SPECIAL[op](node, operands)
    if op == "int" and first == "bool":
        return call("static_cast<int64_t>", *operands)
    return call(("" if op in _CANNOT_FAIL else "host.") + upper_camel(op), *operands)


def _divides_as_cpp(node: Host) -> bool:
    if node.op not in ("floor_divide", "remainder"):
        return True
    return node.args[1].op == "const" and node.args[1].value > 0 and is_natural(node.args[0])


def _in_64_bits(node: Host, operands: Sequence[Code]) -> Sequence[Code]:
    """A literal is an `int` in C++, and so is a choice between two."""
    low, high = bounds(node)
    if node.type == "int" and max(-low, high) >> 31 and all(max(map(abs, bounds(arg))) >> 31 == 0 for arg in node.args):
        return [call("static_cast<int64_t>", operands[0]), *operands[1:]]
    return operands


def _negative(node: Host, operands: Sequence[Code]) -> Code:
    if may_fail(node):
        return call("host.Subtract", literal(0), *operands)
    return Code(f"-{operands[0].within(ATOM)}", PREFIX)


def _tuple(node: Host, operands: Sequence[Code]) -> Code:
    if not operands:
        return Code("Dims()")
    return call("host.Join" if node.type == "ints" else "host.Join<double>", *operands)


def _convert(node: Host, operands: Sequence[Code]) -> Code:
    target = node.value
    if target.is_float:
        return operands[0] if target.bits == 64 else call(f"To{target.name.capitalize()}", *operands)
    limits = [literal(min(limit, INT64_MAX)) for limit in integer_range(target)]
    if node.op == "fit":
        return call("host.Fit", *operands, *limits, literal(target.name))
    return call("Saturate<double>" if node.args[0].type == "float" else "Saturate<int64_t>", *operands, *limits)


def _slice(node: Host, operands: Sequence[Code]) -> Code:
    defaults = (operands[0], Code("kOpen"), Code("kOpen"), literal(1))
    given = zip(node.args, operands, defaults, strict=True)
    return call(f"host.{upper_camel(node.op)}", *(default if a.type == "none" else own for a, own, default in given))


def _pairwise(node: Host, operands: Sequence[Code]) -> Code:
    result = operands[0]
    for operand in operands[1:]:
        result = call(f"host.{upper_camel(node.op)}", result, operand)
    return result


def _extreme(node: Host, operands: Sequence[Code]) -> Code:
    return call(f"{node.op.capitalize()}<{CTYPES[node.type]}>", *operands)


_SPECIAL: dict[str, Callable[[Host, Sequence[Code]], Code]] = {
    "negative": _negative,
    "tuple": _tuple,
    **dict.fromkeys(("convert", "fit"), _convert),
    **dict.fromkeys(("slice", "slice_start", "slice_length"), _slice),
    **dict.fromkeys(("broadcast", "broadcast_extent"), _pairwise),
    **dict.fromkeys(("minimum", "maximum"), _extreme),
    "not": lambda node, operands: negation(operands[0]),
    "float": lambda node, operands: call("static_cast<double>", *operands),
    "len": lambda node, operands: Code(f"{operands[0].within(ATOM)}.rank"),
    "itemsize": lambda node, operands: call("BytesOf", *operands),
    "expect": lambda node, operands: call("host.Expect", *operands, literal(node.value)),
    "known": lambda node, operands: Code(" && ".join(call("Known", each).text for each in operands), LOGICAL),
    "unknown": lambda node, operands: Code("kUnknown"),
}
