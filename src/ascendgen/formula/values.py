"""What a name can hold while a formula is traced, and how each kind is read where another is needed."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ascendgen.base.dtypes import FLOAT32, INT32, DType, find_dtype
from ascendgen.formula import host, shapes, tensors
from ascendgen.formula.graph import FormulaError, Host, HostType, Nodes, Tensor


class Described:
    """A tensor as a host expression sees it: its shape and dtype, without its elements."""

    def __init__(self, name: str, shape: Host, dtype: Host) -> None:
        self.name = name
        self.shape = shape
        self.dtype = dtype


class Definition:
    """A user's `def`, with the variables around it."""

    def __init__(self, tree: ast.FunctionDef, defaults: Sequence[Value], outer: Sequence[Variables]) -> None:
        self.tree = tree
        self.defaults = defaults
        self.outer = outer


# A tuple of numbers is a Host; any other tuple stays a Python tuple.
Value: TypeAlias = "Tensor | Host | Described | Definition | tuple[Value, ...]"
# The memory that NumPy would keep a value in: one of several blocks, or for a tuple, each member's.
Memory: TypeAlias = "frozenset[object] | tuple[Memory, ...]"


class Variable(NamedTuple):
    value: Value | FormulaError | None  # if it cannot be read: the reason, or None if that has been reported
    memory: Memory = frozenset()
    stale: FormulaError | None = None  # why only its shape and dtype can be read
    needs: Host | None = None  # a check that reading it brings with it


Variables: TypeAlias = dict[str, Variable]


def describe(value: Value) -> str:
    if isinstance(value, Host):
        return host.describe(value.type)
    if isinstance(value, tuple):
        return "a tuple"
    return "a function" if isinstance(value, Definition) else "a tensor"


def as_host(nodes: Nodes, value: Value | int | None, type: HostType | None = None) -> Host:
    if isinstance(value, Tensor) and value.op == "scalar":
        value = value.hosts[0]
    if isinstance(value, (Tensor, Described)):
        hint = "the host sees only shapes and attributes; on elements use `where`, `&`, `|` and `~`"
        raise FormulaError("this is a tensor, where a host value is needed", hint)
    if isinstance(value, tuple) and any(isinstance(member, Tensor) for member in value):
        raise FormulaError("this has a member that depends on data, where the host must know it", "use its bound")
    if isinstance(value, (tuple, Definition)):
        raise FormulaError(f"this is {describe(value)}, where {host.describe(type or 'float')} is needed")
    return host.const(nodes, value) if type is None else host.coerce(nodes, value, type)


def is_none(value: Value | int | None) -> bool:
    return value is None or (isinstance(value, Host) and value.type == "none")


def as_flag(nodes: Nodes, value: Value | bool) -> Host:
    return host.truth(nodes, as_host(nodes, value))


def as_operand(nodes: Nodes, value: Value) -> Tensor | Host:
    """A tensor or a number. A list of numbers becomes a tensor, as it does in NumPy."""
    if isinstance(value, Tensor) or (isinstance(value, Host) and value.type in host.NUMBERS):
        return value
    if isinstance(value, Described):
        hint = f"use `{value.name}.shape`, `{value.name}.size` or an attribute"
        raise FormulaError(f"the host cannot read the elements of `{value.name}`", hint)
    if isinstance(value, Host) and value.type in host.TUPLES and shapes.static_rank(value):
        dtype = tensors.common_dtype(nodes, value.args)
        members = [tensors.scalar(nodes, member, dtype) for member in value.args]
        return tensors.concatenate(nodes, [tensors.reshape(nodes, each, host.pack(nodes, 1)) for each in members], 0)
    if isinstance(value, Host) and value.type in host.TUPLES and shapes.static_rank(value) is None:
        places = tensors.arange(nodes, host.length(nodes, value))
        return tensors.member(nodes, value, places, INT32 if value.type == "ints" else FLOAT32)
    if isinstance(value, tuple) and value and all(isinstance(row, (Host, tuple)) for row in value):
        return tensors.concatenate(nodes, [tensors.along(nodes, as_tensor(nodes, row), 0, "new") for row in value], 0)
    raise FormulaError(f"this is {describe(value)}, where a tensor or a number is needed")


def as_tensor(nodes: Nodes, value: Value) -> Tensor:
    operand = as_operand(nodes, value)
    return (
        tensors.cast(nodes, operand, tensors.common_dtype(nodes, [operand])) if isinstance(operand, Host) else operand
    )


def as_dtype(value: Value) -> DType:
    known = host.constant(value) if isinstance(value, Host) else None
    dtype = find_dtype(known) if isinstance(known, str) else known
    if not isinstance(dtype, DType):
        raise FormulaError("a dtype is needed here", "name one, such as `float32`, or a dtype variable")
    return dtype


def as_literal(nodes: Nodes, value: Value | int, what: str) -> int:
    known = host.constant(as_host(nodes, value, "int"))
    if known is host.UNKNOWN:
        raise FormulaError(f"{what} must be the same in every call", "use a literal or a parameter, not an attribute")
    return int(known)


def members(value: Value) -> tuple[Value, ...]:
    """The members of a tuple whose length every call agrees on."""
    if isinstance(value, tuple):
        return value
    if not (isinstance(value, Host) and value.type in host.TUPLES):
        raise FormulaError(f"this is {describe(value)}, where a tuple is needed")
    if shapes.static_rank(value) is None:
        hint = "declare the rank or the length (`T[N, C]`, `int[2]`), or index it"
        raise FormulaError("the length of this list is not known before the call", hint)
    return value.args


def as_tuple(nodes: Nodes, values: Sequence[Value]) -> Value:
    numbers = [value for value in values if isinstance(value, Host) and value.type in host.NUMBERS]
    return host.pack(nodes, *numbers) if len(numbers) == len(values) else tuple(values)


def choose(nodes: Nodes, condition: Host, if_true: Value, if_false: Value) -> Value:
    """One of two values, by a condition that the host decides at each call."""
    if if_true is if_false:
        return if_true
    if isinstance(if_true, Host) and isinstance(if_false, Host):
        return host.select(nodes, condition, if_true, if_false)
    if isinstance(if_true, tuple) and isinstance(if_false, tuple) and len(if_true) == len(if_false):
        return tuple(choose(nodes, condition, *pair) for pair in zip(if_true, if_false, strict=True))
    return tensors.choice(nodes, condition, as_operand(nodes, if_true), as_operand(nodes, if_false))
