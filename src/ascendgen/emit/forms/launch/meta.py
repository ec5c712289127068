"""The Meta function of an operator: its shapes and checks in Python, where PyTorch's symbolic sizes can take part.

`runtime/torch/meta.py` has the functions that the printed code calls as `meta`.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import SpecError
from ascendgen.emit.forms.launch.library import axis_from_data
from ascendgen.emit.forms.launch.schema import PACKED, argument_name
from ascendgen.emit.host.infershape import resolved_shapes
from ascendgen.formula.graph import Host, walk
from ascendgen.formula.host import REAL_TESTS, TUPLES
from ascendgen.formula.scope import Run
from ascendgen.spec.model import Spec

_INFIX = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//", "remainder": "%"},
    **{"power": "**", "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "left_shift": "<<"},
    **{"right_shift": ">>", "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">"},
    **{"greater_equal": ">=", "and": "and", "or": "or", "repeat": "*"},
}
_OPERATORS = {op: f"{{0}} {symbol} {{1}}" for op, symbol in _INFIX.items()} | {
    "negative": "-{0}",
    "not": "not {0}",
    "select": "{1} if {0} else {2}",
    "ceil_div": "-(-{0} // {1})",
    "align_up": "-(-{0} // {1}) * {1}",
    "is_none": "{0} is None",
    "contains": "{1} in {0}",
    "slice": "{0}[{1}:{2}:{3}]",
    "fit": "{0}",
}
_IN_META = (
    *("axis", "item", "fmod", "broadcast", "broadcast_extent", "broadcasts_to", "fits_within", "share", "reshaped"),
    *("reduced", "reduced_size", "spliced", "slice_start", "slice_length", "convert", "expect", "itemsize", "checks"),
    *("floor", "ceil", "trunc", "rint", "axis_order", "permuted", "from_data"),
)
_FUNCTIONS = {
    **{name: name for name in ("abs", "len", "sum", "min", "max")},
    **{name: f"math.{name}" for name in ("sqrt", "exp", "expm1", "log", "log1p", "tanh", "erf", "sin", "cos", "gcd")},
    **{name: f"math.{name}" for name in REAL_TESTS},
    **{name: f"meta.{name}" for name in _IN_META},
    **{"minimum": "torch.sym_min", "maximum": "torch.sym_max", "int": "torch.sym_int", "float": "torch.sym_float"},
    "size": "math.prod",
}
_LEAVES = ("const", "symbol", "attr", "extent", "run", "dtype", "shape", "absent")
SPELT = frozenset((*_OPERATORS, *_FUNCTIONS, *_LEAVES, "tuple"))
_LONGEST_REPEATED = 60
# The operands that only pick axes or arms.
_PICKING = {"reduced": (1, 2), "axis": (0, 1), "select": (0,)}
_PICKING |= dict.fromkeys(("reduced_size", "spliced", "item", "permuted", "from_data"), (1,))


class Meta(NamedTuple):
    lines: list[str]  # the body of `shapes(call)`
    sizing: set[str]  # the attributes that the outputs' extents are computed from


def meta_function(spec: Spec) -> Meta:
    """A check that only the chip or the planner can make is left to the call itself. Raises SpecError."""
    steps, shapes = resolved_shapes(spec)
    shapes = {name: shape for name, shape in shapes.items() if name not in spec.inputs}
    for name, shape in shapes.items():
        if (axis := axis_from_data(spec, name)) is not None:
            shapes[name] = spec.graphs.nodes.host("from_data", "ints", shape, axis)
    for name, shape in shapes.items():
        if not _is_spelt(shape):
            message = f"the shape of `{name}` depends on more than the call, so PyTorch cannot work it out"
            raise SpecError.at(spec.outputs[name].position, message, "make it follow from shapes and attributes")
    steps = list(filter(_is_spelt, steps))
    printer = _Printer([*steps, *shapes.values()])
    checks = [printer.text(step) for step in steps]
    result = ", ".join(f"{python(name)}: {printer.text(shape)}" for name, shape in shapes.items())
    sizing = {node.value for node in walk(shapes.values(), _sizing_operands) if node.op == "attr"}
    return Meta([*_matches(spec), *printer.shared, *checks, f"return {{{result}}}"], sizing)


def python(value: object) -> str:
    """A literal."""
    if isinstance(value, DType):
        return "meta.INT4" if value.name == PACKED else f"torch.{value.name}"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{python(key)}: {python(each)}' for key, each in value.items())}}}"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(python, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, str) and '"' not in value:
        return f'"{ascii(value)[1:-1]}"'
    return ascii(value)


def _sizing_operands(node: Host) -> list[Host]:
    return [arg for place, arg in enumerate(node.args) if place not in _PICKING.get(node.op, ())]


def _is_spelt(root: Host) -> bool:
    return all(node.op in SPELT for node in walk([root]))


def _matches(spec: Spec) -> Iterator[str]:
    for name, tensor in spec.inputs.items():
        if tensor.type.shape is not None:
            axes = [axis.name if isinstance(axis, Run) else axis for axis in tensor.type.shape]
            yield f"call.match({', '.join(map(python, [argument_name(name), tensor.type.shape_text, *axes]))})"


class _Printer:
    """A long value that is read twice becomes a function, since an arm that is not taken must not be evaluated."""

    def __init__(self, roots: list[Host]) -> None:
        self.shared: list[str] = []
        self._reads = Counter([*roots, *(arg for node in walk(roots) for arg in node.args)])
        self._printed: dict[Host, tuple[str, bool]] = {}

    def text(self, node: Host, *, as_operand: bool = False) -> str:
        if node not in self._printed:
            text, is_compound = self._spell(node), node.op in _OPERATORS
            if self._reads[node] > 1 and len(text) > _LONGEST_REPEATED:
                name = f"value{len(self.shared)}"
                self.shared.append(f"{name} = functools.cache(lambda: {text})")
                text, is_compound = f"{name}()", False
            self._printed[node] = text, is_compound or text.startswith("-")
        text, is_compound = self._printed[node]
        return f"({text})" if as_operand and is_compound else text

    def _spell(self, node: Host) -> str:
        op = node.op
        if op in _LEAVES:
            return _leaf(node)
        if op in _OPERATORS:
            return _OPERATORS[op].format(*(self.text(arg, as_operand=True) for arg in node.args))
        if op == "tuple":
            parts = [
                f"*{self.text(arg, as_operand=True)}" if arg.type in TUPLES else self.text(arg) for arg in node.args
            ]
            return f"({', '.join(parts)}{',' * (len(parts) == 1)})"
        arguments = [*map(self.text, node.args), *([] if node.value is None else [python(node.value)])]
        return f"{_FUNCTIONS[op]}({', '.join(arguments)})"


def _leaf(node: Host) -> str:
    if node.op in ("const", "symbol"):
        return python(node.value if node.op == "const" else node.value[1])
    name = python(node.value if node.op in ("extent", "run") else argument_name(node.value))
    if node.op == "attr" and node.type in ("float", *TUPLES):
        return f"call.{node.type}({name})"
    return f"call.{node.op}({name})" if node.op in ("shape", "absent") else f"call[{name}]"
