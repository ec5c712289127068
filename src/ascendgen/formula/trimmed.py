"""Tensors whose length on one axis comes from data.

Such a tensor is a `trim` of one that has the bound as its extent. An operation on it is done on the whole, and the
`trim` moves outwards, so that it is only ever the root of an output.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ascendgen.base.dtypes import DType
from ascendgen.formula import host, ops, shapes
from ascendgen.formula.graph import FormulaError, Host, Nodes, Tensor, walk

# They would mix what lies beyond the true length into the result, if they worked along the trimmed axis.
_READ_THE_END = ("sort", "argsort", "slice")


def trim(nodes: Nodes, x: Tensor, length: Tensor, axis: Host | int) -> Tensor:
    return ops.make(nodes, "trim", x.dtype, [x, length], [shapes.canonical_axis(nodes, x.shape, axis)])


def refusal(what: str) -> FormulaError:
    hint = "do this before the selection, or keep the whole tensor and mask it with `where`"
    return FormulaError(f"the size of this tensor depends on data, so it cannot be {what}", hint)


def is_among(nodes: Nodes, x: Tensor, axes: Host) -> bool:
    """Whether x is trimmed along one of `axes`."""
    if x.op != "trim":
        return False
    axes = host.coerce(nodes, axes, "axes")
    if axes.type == "none" or x.hosts[0] in host.parts(axes):
        return True
    return _marker(nodes) not in walk([shapes.reduced(nodes, _marked(nodes, x), axes, False)])


def make(
    nodes: Nodes, op: str, dtype: DType, args: Sequence[Tensor], hosts: Sequence[Host] = (), detail: Hashable = None
) -> Tensor:
    """As `ops.make`, for operands that may be trimmed. The shape rule shows where the trimmed axis goes."""
    lengths = {arg.args[1] for arg in args if arg.op == "trim"}
    if not lengths:
        return ops.make(nodes, op, dtype, args, hosts, detail)
    if len(lengths) > 1:
        raise refusal("combined with one of another such size")
    marker, rule = _marker(nodes), ops.OPS[op].shape
    assert rule is not None
    marked = [_marked(nodes, arg) for arg in args]
    axis = _axis_of(nodes, marker, rule(nodes, ops.Operands(marked, hosts, detail)))
    if axis is None or not _leaves_axis_alone(nodes, op, args, hosts, detail):
        raise refusal(f"given to `{op}` in this way")
    whole = ops.make(nodes, op, dtype, [arg.args[0] if arg.op == "trim" else arg for arg in args], hosts, detail)
    return trim(nodes, whole, lengths.pop(), axis)


def _axis_of(nodes: Nodes, marker: Host, shape: Host) -> Host | int | None:
    """Where the marker is, if it is one extent and has no part in any other."""
    if shape.op == "spliced" and shape.args[2] is host.pack(nodes, marker):
        return None if marker in walk(shape.args[:2]) else shape.args[1]
    parts = host.parts(shape)
    places = [place for place, part in enumerate(parts) if marker in walk([part])]
    if len(places) != 1 or parts[places[0]] is not marker:
        return None
    if all(part.type == "int" for part in parts[places[0] :]):
        return places[0] - len(parts)
    return places[0] if all(part.type == "int" for part in parts[: places[0]]) else None


def _leaves_axis_alone(nodes: Nodes, op: str, args: Sequence[Tensor], hosts: Sequence[Host], detail: Hashable) -> bool:
    x = args[0]
    if op == "concatenate":
        return all(arg.op == "trim" and arg.hosts == x.hosts for arg in args)
    if op == "subscript":
        assert isinstance(detail, tuple)
        stepped = [
            at for kind, at, own in shapes.subscript_items(detail, hosts) if kind == "slice" and own[2].type != "none"
        ]
        return not any(is_among(nodes, x, host.const(nodes, at)) for at in stepped)
    if op in _READ_THE_END:
        return not is_among(nodes, x, hosts[0])
    if op == "contract":  # only the rows of the first
        return len(args) == 2 and args[1].op != "trim" and not is_among(nodes, x, host.const(nodes, -1))
    return ops.OPS[op].family not in ("scatter", "loop") and op not in ("choice", "diagonal")


def _marker(nodes: Nodes) -> Host:
    return nodes.host("extent", "int", value="the true length")


def _marked(nodes: Nodes, x: Tensor) -> Host:
    return shapes.spliced(nodes, x.shape, x.hosts[0], host.pack(nodes, _marker(nodes))) if x.op == "trim" else x.shape
