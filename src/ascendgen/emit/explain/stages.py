"""A stage as text: its space, why it is apart, and one line for each value that has a name or is used again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.access import Access, AxisSet, View
from ascendgen.ir.plan import Option
from ascendgen.ir.scalars import Variable
from ascendgen.ir.stage import Stage
from ascendgen.ir.symbols import Symbols, describe
from ascendgen.ir.values import Choice, Constant, Load, Measure, Position, Reduce, Scanned, Value
from ascendgen.spec.names import snake_case

_SIGNS = {
    "add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//", "remainder": "%", "power": "**",
    "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=",
    "bitwise_and": "&", "bitwise_or": "|", "and": "and", "or": "or",
}  # fmt: skip
_DEEPEST = 4
_ALIGNING = ("BroadcastTo", "Along", "Lead")


def host_text(node: Host, nodes: Nodes, depth: int = _DEEPEST) -> str:
    """Much as a spec would write it. What lies deeper than anyone would read is left out."""
    if node.op in ("convert", "fit", "float", "broadcast_extent"):
        return host_text(node.args[0], nodes, depth)
    if not node.args:
        if node.op in ("shape", "absent"):
            return f"{node.value}.shape" if node.op == "shape" else f"{node.value} is None"
        if isinstance(node.value, float):
            return f"{node.value:.7g}"
        return "[]" if node.op == "tuple" else str(node.value[0] if node.op == "symbol" else node.value)
    if depth < _DEEPEST and node in nodes.names:
        return nodes.names[node]
    if not depth:
        return "_"
    operands = [host_text(arg, nodes, depth - 1) for arg in node.args]
    if node.op == "tuple":
        return f"[{', '.join(operands)}]"
    if node.op in ("slice_start", "slice_length"):
        limits = ":".join("" if each == "None" else each for each in operands[1:]).removesuffix(":")
        return (
            f"range({operands[0]})[{limits}].start"
            if node.op == "slice_start"
            else f"len(range({operands[0]})[{limits}])"
        )
    return _applied(node.op, operands, is_inner=depth < _DEEPEST)


def _applied(op: str, operands: list[str], *, is_inner: bool) -> str:
    if op in _SIGNS and len(operands) == 2:
        text = f" {_SIGNS[op]} ".join(operands)
        return f"({text})" if is_inner else text
    return f"{op}({', '.join(operands)})"


def condition_text(option: Option, nodes: Nodes) -> str:
    texts = [
        host_text(each, nodes) if isinstance(each, Host) else "the indices only count" for each in option.conditions
    ]
    return f", if {' and '.join(dict.fromkeys(texts))}" if texts else ""


def stage_lines(stage: Stage, title: str, nodes: Nodes) -> Iterator[str]:
    groups = "".join(f", {str(role.name).lower()}{_along(axes, nodes)}" for role, axes in stage.space.groups)
    yield f"{title}, {stage.name or 'the main one'}: over {host_text(stage.space.shape, nodes)}{groups}"
    yield from (f"  Apart because {reason}." for reason in stage.reasons)
    for loop in stage.loops:
        yield f"  It runs for each `{loop.counter}` from 0 to {host_text(loop.trips, nodes)}."
    if stage.waits:
        yield "  It starts once all cores have finished the stages before it."
    if stage.takes:
        yield f"  It starts on `{stage.takes.tensor.name}` while the other kind of core is still writing that."
    order = list(stage.all_values())
    if any(isinstance(value, Reduce | Scanned) and value.dtype.size == 8 for value in order):
        yield "  On the 910B, which has no instructions for them, a scalar loop combines its 64-bit values."
    uses = Counter(arg for value in order for arg in value.args)
    stored = {store.value for store in stage.stores if not uses[store.value]}
    symbols, texts = Symbols(), dict[Value, str]()
    depths: dict[Value, int] = {}
    for value in order:
        depths[value] = 1 + max((depths[arg] for arg in value.args), default=0)
        is_named = value.name or (uses[value] > 1 and value.args and value.op != "cast") or depths[value] > 2 * _DEEPEST
        has_line = bool(is_named and not isinstance(value, Constant) and value not in stored)
        texts[value] = _value_text(
            value, [texts[arg] for arg in value.args], nodes, not has_line and value not in stored
        )
        if has_line:
            name = symbols.fresh(describe(value))
            yield f"    {name} = {texts[value]}{'  # for each row' * stage.space.is_per_row(value.over)}"
            texts[value], depths[value] = name, 0
    for store in stage.stores:
        place = " in the workspace" * (store.target.tensor.kind == "workspace")
        yield f"    store {_access_text(store.target, nodes)}{place} = {texts[store.value]}"


def _along(axes: Host | None, nodes: Nodes) -> str:
    return "" if axes is None else " along all axes" if axes.type == "none" else f" along axes {host_text(axes, nodes)}"


def _value_text(value: Value, operands: list[str], nodes: Nodes, is_inner: bool) -> str:
    if isinstance(value, Constant):
        return host_text(value.detail, nodes, _DEEPEST - 1)
    if isinstance(value, Load):
        source = _access_text(value.detail, nodes)
        return f"gather({', '.join([source, *operands])})" if operands else source
    if isinstance(value, Position):
        return f"positions({host_text(value.detail.dense, nodes)}){_steps_text(value.detail, nodes)}"
    if isinstance(value, Measure) and isinstance(value.detail, Variable):
        return value.detail.name.removesuffix("_")
    if isinstance(value, Choice):
        return f"({operands[0]} if {host_text(value.detail, nodes)} else {operands[1]})"
    return _applied(value.dtype.name if value.op == "cast" else value.op, operands, is_inner=is_inner)


def _access_text(access: Access, nodes: Nodes) -> str:
    return access.tensor.name + _steps_text(access.view, nodes)


def _steps_text(view: View, nodes: Nodes) -> str:
    def argument(each: Host | AxisSet) -> str:
        return host_text(each if isinstance(each, Host) else each.axes, nodes, _DEEPEST - 1)

    def step(method: str, arguments: list[str]) -> str:
        if method == "Slice":
            axis, start, length, stride = arguments
            return f".slice(axis={axis}, start={start}, length={length}{f', step={stride}' * (stride != '1')})"
        return f".{snake_case(method)}({', '.join(arguments)})"

    return "".join(step(method, [*map(argument, own)]) for method, own in view.steps if method not in _ALIGNING)
