"""Which schedules a stage can need. The host chooses among them from the shapes of a call."""

from __future__ import annotations

from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.lower.fusion import take_chain
from ascendgen.lower.stage import Identity, Schedule, Stage, access_of

_ALWAYS_FITS = 256  # elements in a reduced row
# What the host computes exactly as a chip does, in 64 bits with each result rounded.
HOST_INDEX_OPS = ("add", "subtract", "multiply", "divide", "minimum", "maximum", "floor", "ceil", "rint", "trunc")


def schedules_for(nodes: Nodes, stage: Stage) -> tuple[Schedule, ...]:
    space = stage.space
    if space.axes is not None:
        length = host.constant(shapes.reduced_size(nodes, space.shape, space.axes))
        if length is not host.UNKNOWN and 0 < length <= _ALWAYS_FITS:
            return (Schedule.ROWS,)
        rows = shapes.size(nodes, shapes.reduced(nodes, space.shape, space.axes, False))
        if host.constant(rows) == 1:
            return (Schedule.ROWS, Schedule.SPLIT)
        return (Schedule.ROWS, Schedule.STREAM, Schedule.SPLIT)
    if stage.nodes("pick"):
        return (Schedule.GATHER, Schedule.COPY) if stage.identities else (Schedule.GATHER,)
    views = [access_of(load).view for load in stage.nodes("load")] + [store.target.view for store in stage.stores]
    if stage.nodes("ramp") or not all(view.keeps_order for view in views):
        return (Schedule.BROADCAST,)
    others = [view.shape for view in views if view.shape is not space.shape]
    if not others:
        return (Schedule.COPY,) if len(stage.stores) == 1 and stage.stores[0].value.op == "load" else (Schedule.FLAT,)
    if all(map(_may_be_anything, others)):
        return (Schedule.FLAT, Schedule.BROADCAST)
    return (Schedule.BROADCAST,)


def has_fixed_rows(nodes: Nodes, stage: Stage) -> bool:
    """Whether the spec fixes how long the rows are, so that no call may reach some of the stage's schedules."""
    axes = stage.space.axes
    return axes is not None and host.constant(shapes.reduced_size(nodes, stage.space.shape, axes)) is not host.UNKNOWN


def _may_be_anything(shape: Host) -> bool:
    return shape.op in ("shape", "run")


def identities(nodes: Nodes, value: Tensor) -> tuple[Identity, ...]:
    """For takes straight from an input, by indices that the host can work out for itself."""
    chain = take_chain(value) if value.op == "take" else []
    if not chain or chain[0].args[0].op != "input":
        return ()
    found = []
    for take in chain:
        x, index = take.args
        below = list(walk([index]))
        counts = [node for node in below if node.op == "arange"]
        if len(counts) != 1 or any(node.op not in ("arange", "scalar", "cast", *HOST_INDEX_OPS) for node in below):
            return ()
        found.append(Identity(_on_host(nodes, below), counts[0].hosts[0], shapes.item(nodes, x.shape, take.hosts[0])))
    return tuple(found)


def position(nodes: Nodes) -> Host:
    """The place in an index, as the host walks along it."""
    return nodes.host("field", "int", value="position")


def _on_host(nodes: Nodes, order: list[Tensor]) -> Host:
    values: dict[Tensor, Host] = {}
    for node in order:
        if node.op in ("arange", "scalar"):
            values[node] = position(nodes) if node.op == "arange" else node.hosts[0]
        else:
            operands = [values[arg] for arg in node.args]
            exact = operands[0] if node.op == "cast" else host.apply(nodes, node.op, *operands)
            values[node] = host.convert(nodes, exact, node.dtype)
    return values[order[-1]]
