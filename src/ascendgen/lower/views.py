"""What each view of the graph does to an offset and strides. A new view needs a row here and a method of the host's
`View`, and nothing of any schedule."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes, Tensor
from ascendgen.ir.access import View, ViewStep
from ascendgen.lower.reshapes import only_splits


def view_of(nodes: Nodes, node: Tensor) -> View:
    """What a node of `VIEWS` does to its operand."""
    view = View.of(node.args[0].shape)
    if node.op == "broadcast_to":
        return view.broadcast_to(node.shape)
    return view.then(node.shape, *_STEPS[node.op](nodes, node))


def reshaping(old: Host, new: Host) -> ViewStep:
    return ViewStep("Split" if only_splits(old, new) else "Reshape", (new,))


def merges_axes(node: Tensor) -> bool:
    """Whether it is a view that only dense memory has."""
    return node.op == "reshape" and not only_splits(node.args[0].shape, node.shape)


def indexed(view: View, op: str, axis: Host, indices: Host, result: Host) -> View:
    """With an axis set aside for indices of that shape, as a `take` or one of the others has them."""
    return view.then(
        result, ViewStep("Indexed", (axis, indices)) if op == "take" else ViewStep("IndexedAlong", (axis, result))
    )


def among_results(nodes: Nodes, op: str, axis: Host, source: Host, indices: Host, result: Host) -> View:
    """Where those indices lie."""
    if op != "take":
        return View.of(indices).broadcast_to(result)
    along = ViewStep("Along", (axis, shapes.rank(nodes, source)))
    return View.of(indices).then(result, along, ViewStep("BroadcastTo", (result,)))


def _subscript(nodes: Nodes, node: Tensor) -> list[ViewStep]:
    """Slices first, since they move no axis. Then axes go and come, in an order that moves none still to be named."""
    assert isinstance(node.detail, tuple)
    slices: list[ViewStep] = []
    dropped: list[tuple[int, Host]] = []
    remaining = []
    for kind, axis, limits in shapes.subscript_items(node.detail, node.hosts):
        if kind != "int":
            remaining.append(kind)
        if kind not in ("int", "slice") or (kind == "slice" and all(limit.type == "none" for limit in limits)):
            continue
        extent = shapes.item(nodes, node.args[0].shape, axis)
        if kind == "int":
            dropped.append((axis, shapes.axis(nodes, limits[0], extent)))
        else:
            step = host.const(nodes, 1) if limits[2].type == "none" else limits[2]
            start, length = shapes.slice_start(nodes, extent, *limits), shapes.slice_length(nodes, extent, *limits)
            slices.append(ViewStep("Slice", (host.const(nodes, axis), start, length, step)))
    dropped.sort(key=lambda each: -abs(each[0]))
    dots = remaining.index("ellipsis")
    added = [place if place < dots else place - len(remaining) for place, kind in enumerate(remaining) if kind == "new"]
    return [
        *slices,
        *(ViewStep("At", (host.const(nodes, axis), index)) for axis, index in dropped),
        *(ViewStep("NewAxis", (host.const(nodes, axis),)) for axis in sorted(added, key=abs)),
    ]


_STEPS: dict[str, Callable[[Nodes, Tensor], Sequence[ViewStep]]] = {
    "subscript": _subscript,
    "narrow": lambda nodes, node: [ViewStep("Slice", (*node.hosts, host.const(nodes, 1)))],
    "reshape": lambda nodes, node: [reshaping(node.args[0].shape, node.shape)],
    "slice": lambda nodes, node: [ViewStep("Slice", node.hosts)],
    "transpose": lambda nodes, node: [ViewStep("Transpose", node.hosts)],
    "window": lambda nodes, node: [ViewStep("Window", node.hosts)],
    "diagonal": lambda nodes, node: [ViewStep("Diagonal", ())],
}
VIEWS = (*_STEPS, "broadcast_to")
