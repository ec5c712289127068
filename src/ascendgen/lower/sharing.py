"""Finding variants that need no lowering of their own.

Floats of every width are computed in float32, and instructions on a dtype variable serve them all. So
one variant's stages stand for each that differs only in how wide its floats are stored.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from ascendgen.base.dtypes import BFLOAT16, FLOAT16, FLOAT32, DType
from ascendgen.formula.graph import Graph, Tensor, walk
from ascendgen.formula.ops import family
from ascendgen.ir.access import GlobalTensor
from ascendgen.ir.kernel import Instr, Kernel, statements
from ascendgen.lower.views import VIEWS
from ascendgen.spec.model import Combination, Spec

_FOR_ANY_FLOAT = ("Widen", "WidenInto", "Narrow", "Copy")


def _is_storage(dtype: DType) -> bool:
    return dtype.is_float and dtype.bits in (16, 32)


def narrow_floats(combination: Combination) -> int:
    """A variant can stand only for those with no more of these, since a float32 needs no room to be widened in."""
    return sum(dtype.is_float and dtype.bits == 16 for dtype in combination.dtypes.values())


def can_stand_for(lowered: Combination, other: Combination) -> bool:
    pairs = zip(lowered.dtypes.values(), other.dtypes.values(), strict=True)
    narrower = all(
        ours == theirs or (ours.is_float and ours.bits == 16 and _is_storage(theirs)) for ours, theirs in pairs
    )
    return narrower and set(other.socs) <= set(lowered.socs)


def suits_any_float(combination: Combination, kernels: Iterable[Kernel], workspace: Iterable[GlobalTensor]) -> bool:
    if any(tensor.ctype in (FLOAT16.ctype, BFLOAT16.ctype) for tensor in workspace):
        return False
    floats = {variable for variable, dtype in combination.dtypes.items() if _is_storage(dtype)}
    methods = (method for kernel in {id(each): each for each in kernels}.values() for method in kernel.methods)
    steps = (each for method in methods for each in statements(method.body) if isinstance(each, Instr))
    return not any(
        buffer.ctype in floats
        for step in steps
        if step.op not in _FOR_ANY_FLOAT
        for buffer in step.reads() + step.writes()
    )


def without_float_widths(spec: Spec, graph: Graph) -> Hashable:
    """`graph`, less the casts that widen a stored float or round an output whose dtype is a variable."""
    numbers: dict[Tensor, int] = {}
    stored: set[Tensor] = set()
    table: dict[Hashable, int] = {}

    def number(*description: Hashable) -> int:
        return table.setdefault(description, len(table))

    def computed(node: Tensor) -> int:
        return number("widened", numbers[node]) if node in stored and node.dtype == FLOAT32 else numbers[node]

    roundings = {
        node
        for name, node in graph.outputs.items()
        if isinstance(spec.outputs[name].dtype, str) and _is_storage(node.dtype) and node.op == "cast"
        if node.args[0].dtype == FLOAT32
    }
    order = list(walk(graph.outputs.values()))
    roundings.difference_update(arg for node in order for arg in node.args)
    for node in order:
        if node in roundings:
            numbers[node] = computed(node.args[0])
        elif node.op == "input" and _is_storage(node.dtype):
            stored.add(node)
            numbers[node] = number("input", node.detail)
        elif (node.op in VIEWS or family(node) == "gather") and node.args[0] in stored:
            stored.add(node)
            numbers[node] = number(node.op, node.shape, node.hosts, node.detail, *map(numbers.get, node.args))
        elif node.op == "cast" and node.dtype == FLOAT32 and node.args[0] in stored:
            numbers[node] = number("widened", numbers[node.args[0]])
        else:
            numbers[node] = number(node.op, node.dtype, node.shape, node.hosts, node.detail, *map(computed, node.args))
    return tuple(table), tuple(numbers[node] for node in graph.outputs.values())
