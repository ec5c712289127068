"""Constructors of Host numbers, conditions and tuples. They check types, fold constants and raise FormulaError.

Wherever a node is taken, a Python number will do. Both operands of an arithmetic node have its type.
"""

from __future__ import annotations

from typing import Any

from ascendgen.base.dtypes import BOOL, FLOAT32, DType
from ascendgen.formula import host_values
from ascendgen.formula.bounds import bounds
from ascendgen.formula.graph import FormulaError, Host, HostType, Nodes
from ascendgen.formula.host_values import evaluate, leaves

__all__ = ["evaluate", "leaves"]

MAX_DEPTH = 120
UNKNOWN: Any = object()
NUMBERS = ("bool", "int", "float")
TUPLES = ("ints", "floats")
COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
LAZY = ("select", "and", "or")  # they evaluate only the operands that they need
REAL_FUNCTIONS = ("sqrt", "exp", "expm1", "log", "log1p", "tanh", "erf", "sin", "cos", "floor", "ceil", "rint", "trunc")
REAL_TESTS = ("isnan", "isinf", "isfinite")
_INTEGER_ONLY = ("ceil_div", "align_up", "gcd", "bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift")
_CONSTANT_TYPES: dict[type, HostType] = {bool: "bool", int: "int", float: "float", str: "str", DType: "dtype"}
_DESCRIPTIONS = {
    "int": "an integer",
    "float": "a float",
    "bool": "a bool",
    "str": "a string",
    "ints": "a list of integers",
    "floats": "a list of floats",
    "axes": "a list of axes or None",
    "none": "None",
    "dtype": "a dtype",
}

Operand = Host | int | float | tuple[int, ...] | None


def describe(type: HostType) -> str:
    return _DESCRIPTIONS[type]


def const(nodes: Nodes, value: Any) -> Host:
    """A node for a Python value; a node is returned as it is."""
    if isinstance(value, Host):
        return value
    if type(value) is tuple:
        return pack(nodes, *value)
    if type(value) is int and not host_values.INT64_MIN <= value <= host_values.INT64_MAX:
        raise FormulaError("this integer does not fit in 64 bits", "write it as a float")
    return nodes.host("const", _CONSTANT_TYPES.get(type(value), "none"), value=value)


def constant(node: Host) -> Any:
    """The value of `node` if every call gives the same, or else UNKNOWN."""
    if node.op == "const":
        return node.value
    if node.op == "symbol":
        return node.value[1]
    if node.op == "tuple" and all(arg.op in ("const", "symbol") for arg in node.args):
        return tuple(map(constant, node.args))
    return UNKNOWN


def build(nodes: Nodes, op: str, type: HostType, *operands: Operand, value: Any = None) -> Host:
    """The node, or its value if its operands are constants. Types are not checked."""
    args = [const(nodes, operand) for operand in operands]
    known = [constant(arg) for arg in args]
    if all(each is not UNKNOWN for each in known):
        try:
            return const(nodes, host_values.compute(op, value, known))
        except host_values.Refusal as refusal:
            raise FormulaError(str(refusal), "no call could pass this point") from None
    return _limited(nodes.host(op, type, *args, value=value))


def _limited(node: Host) -> Host:
    if node.depth > MAX_DEPTH:
        raise FormulaError(f"this value takes more than {MAX_DEPTH} steps of host arithmetic", "simplify it")
    return node


def coerce(nodes: Nodes, operand: Operand, type: HostType) -> Host:
    """`operand` as a `type`, where nothing is lost."""
    node = const(nodes, operand)
    if node.type == type or (type == "axes" and node.type in ("ints", "none")):
        return node
    if (node.type, type) in (("bool", "int"), ("bool", "float"), ("int", "float")):
        return build(nodes, type, type, node)
    if node.type == "int" and type in ("ints", "axes"):
        return pack(nodes, node)
    if node.op == "tuple" and node.args and type == "floats":
        return pack(nodes, *(coerce(nodes, arg, "floats" if arg.type in TUPLES else "float") for arg in node.args))
    hint = "round it with `int(...)`, or divide with `//`" if (node.type, type) == ("float", "int") else ""
    raise FormulaError(f"this is {describe(node.type)}, where {describe(type)} is needed", hint)


def truth(nodes: Nodes, node: Host) -> Host:
    """Python's `bool(node)`."""
    if node.type == "bool":
        return node
    if node.type in TUPLES:
        return apply(nodes, "not_equal", length(nodes, node), 0)
    if node.type in ("none", "dtype"):
        return const(nodes, node.type == "dtype")
    if node.type == "axes":
        return select(nodes, node.args[0], truth(nodes, node.args[1]), truth(nodes, node.args[2]))
    return apply(nodes, "not_equal", node, const(nodes, "" if node.type == "str" else 0))


def negate(nodes: Nodes, node: Host) -> Host:
    node = truth(nodes, node)
    return node.args[0] if node.op == "not" else build(nodes, "not", "bool", node)


def select(nodes: Nodes, condition: Host, if_true: Operand, if_false: Operand) -> Host:
    condition = truth(nodes, condition)
    a, b = const(nodes, if_true), const(nodes, if_false)
    if (known := constant(condition)) is not UNKNOWN or a is b:
        return a if known else b
    if condition.op == "not":
        return select(nodes, condition.args[0], b, a)
    type = _common_type(a, b)
    a, b = coerce(nodes, a, type), coerce(nodes, b, type)
    if type == "bool":
        if constant(b) is False or b is condition:
            return condition if constant(a) is True else _limited(nodes.host("and", "bool", condition, a))
        if constant(a) is True or a is condition:
            return _limited(nodes.host("or", "bool", condition, b))
    if a.op == b.op == "tuple" and [arg.type for arg in a.args] == [arg.type for arg in b.args]:
        return pack(nodes, *(select(nodes, condition, *pair) for pair in zip(a.args, b.args, strict=True)))
    return _limited(nodes.host("select", type, condition, a, b))


def _common_type(a: Host, b: Host) -> HostType:
    types = {a.type, b.type}
    if len(types) == 1:
        return a.type
    candidates: tuple[tuple[HostType, set[str]], ...] = (
        ("int", {"bool", "int"}),
        ("float", set(NUMBERS)),
        ("ints", {"int", "ints"}),
        ("floats", set(TUPLES)),
        ("axes", {"int", "ints", "axes", "none"}),
    )
    for type, members in candidates:
        if types <= members:
            return type
    raise FormulaError(f"this is {describe(a.type)} in some calls and {describe(b.type)} in others", "give it one type")


def apply(nodes: Nodes, op: str, *operands: Operand) -> Host:
    """Arithmetic, a comparison, `and`, `or`, `not`, `int`, `float` or a real function, with Python's types."""
    args = [const(nodes, operand) for operand in operands]
    if op == "not":
        return negate(nodes, args[0])
    if op == "and":
        return select(nodes, args[0], args[1], args[0])
    if op == "or":
        return select(nodes, args[0], args[0], args[1])
    if op in COMPARISONS:
        return _compare(nodes, op, *args)
    for arg in args:
        if arg.type not in NUMBERS:
            raise FormulaError(f"`{op}` takes numbers, and this is {describe(arg.type)}")
    real = any(arg.type == "float" for arg in args)
    if op == "int":
        return build(nodes, "int", "int", args[0]) if real else coerce(nodes, args[0], "int")
    if op == "float":
        return coerce(nodes, args[0], "float")
    if op in ("floor", "ceil", "trunc") and not real:
        return args[0]
    if op.startswith("bitwise") and args[0].type == args[1].type == "bool":
        return apply(nodes, "not_equal" if op == "bitwise_xor" else op.removeprefix("bitwise_"), *args)
    real = real or op == "divide" or op in REAL_FUNCTIONS + REAL_TESTS or (op == "power" and bounds(args[1])[1] < 0)
    type: HostType = "float" if real and op not in _INTEGER_ONLY else "int"
    args = [coerce(nodes, arg, type) for arg in args]
    simpler = _simplified(op, *args) if type == "int" and len(args) == 2 else None
    return simpler or build(nodes, op, "bool" if op in REAL_TESTS else type, *args)


def _simplified(op: str, a: Host, b: Host) -> Host | None:
    neutral = {"add": 0, "subtract": 0, "multiply": 1, "floor_divide": 1, "ceil_div": 1, "power": 1}.get(op)
    if constant(b) == neutral or (a is b and op in ("minimum", "maximum")):
        return a
    if op in ("add", "multiply"):
        if constant(a) == neutral:
            return b
        for undone, other in ((a, b), (b, a)):
            if undone.op == ("subtract" if op == "add" else "share") and undone.args[1] is other:
                return undone.args[0]
    return None


def _compare(nodes: Nodes, op: str, a: Host, b: Host) -> Host:
    if a.type in NUMBERS and b.type in NUMBERS:
        type = _common_type(a, b)
        a, b = _beside(nodes, coerce(nodes, a, type), b), _beside(nodes, coerce(nodes, b, type), a)
    elif op not in ("equal", "not_equal"):
        raise FormulaError(f"{describe(a.type)} and {describe(b.type)} have no order", "compare numbers, or use `==`")
    elif "none" in (a.type, b.type):
        none = is_none(nodes, b if a.type == "none" else a)
        return none if op == "equal" else negate(nodes, none)
    elif a.type in TUPLES and b.type in TUPLES:
        a, b = (coerce(nodes, each, _common_type(a, b)) for each in (a, b))
    elif a.type != b.type or a.type == "axes":
        raise FormulaError(f"{describe(a.type)} cannot be compared with {describe(b.type)}")
    if a is b and a.type not in ("float", "floats"):
        return const(nodes, op in ("equal", "less_equal", "greater_equal"))
    return build(nodes, op, "bool", a, b)


def _beside(nodes: Nodes, node: Host, other: Host) -> Host:
    """A float attribute has 32 bits, so a literal is rounded alike before they are compared: `eps == 1e-5` holds."""
    attribute = other.args[0] if other.op == "item" else other
    if node.op == "const" and other.type == "float" and attribute.op == "attr":
        return convert(nodes, node, FLOAT32)
    return node


def is_none(nodes: Nodes, node: Host) -> Host:
    if node.type != "axes":
        return const(nodes, node.type == "none")
    return select(nodes, node.args[0], is_none(nodes, node.args[1]), is_none(nodes, node.args[2]))


def convert(nodes: Nodes, node: Host, dtype: DType) -> Host:
    """`cast`, on the host."""
    if dtype == BOOL:
        return truth(nodes, node)
    if dtype.is_float:
        if (node.op, node.value) == ("convert", dtype) or (node.op, node.type, dtype) == ("attr", "float", FLOAT32):
            return node
        return build(nodes, "convert", "float", coerce(nodes, node, "float"), value=dtype)
    if node.type != "float" and fits(node, dtype):
        return coerce(nodes, node, "int")
    return build(nodes, "convert", "int", node, value=dtype)


def fits(node: Host, dtype: DType) -> bool:
    """Whether an integer fits `dtype` in every call."""
    (low, high), (least, most) = bounds(node), host_values.integer_range(dtype)
    return least <= low and high <= most


def fit(nodes: Nodes, node: Host, dtype: DType) -> Host:
    """An integer, for calls in which it fits `dtype`."""
    node = coerce(nodes, node, "int")
    return node if fits(node, dtype) else build(nodes, "fit", "int", node, value=dtype)


def expect(nodes: Nodes, condition: Host, message: str) -> Host:
    return build(nodes, "expect", "bool", condition, value=message)


def demand(nodes: Nodes, condition: Host, message: str) -> None:
    """Refuses the calls that reach this point of the formula and for which `condition` is false."""
    if constant(check := expect(nodes, condition, message)) is not True:
        nodes.demands.append(check)


def parts(node: Host) -> tuple[Host, ...]:
    """The numbers, and the runs of unknown length, that a tuple is made of."""
    return node.args if node.op == "tuple" else (node,)


def pack(nodes: Nodes, *operands: Operand) -> Host:
    """A tuple of numbers; operands that are tuples are spliced in."""
    members = [part for operand in operands for part in parts(const(nodes, operand))]
    if len(members) > host_values.MAX_LENGTH:
        raise FormulaError(f"a list has at most {host_values.MAX_LENGTH} members")
    if len(members) == 1 and members[0].type in TUPLES:
        return members[0]
    real = any(member.type in ("float", "floats") for member in members)
    number: HostType = "float" if real else "int"
    type: HostType = "floats" if real else "ints"
    members = [coerce(nodes, member, type if member.type in TUPLES else number) for member in members]
    return _limited(nodes.host("tuple", type, *members))


def length(nodes: Nodes, node: Host) -> Host:
    runs = [part for part in parts(node) if part.type in TUPLES]
    total = const(nodes, len(parts(node)) - len(runs))
    for run in reversed(runs):
        total = apply(nodes, "add", _run_length(nodes, run), total)
    return total


def _run_length(nodes: Nodes, run: Host) -> Host:
    if run.op == "axis_order":
        return run.args[0]
    if run.op == "permuted":
        return length(nodes, run.args[0])
    if run.op == "reduced" and constant(run.args[2]) is True:
        return length(nodes, run.args[0])
    if run.op == "spliced" and constant(length(nodes, run.args[2])) == 1:
        return length(nodes, run.args[0])
    return build(nodes, "len", "int", run)
