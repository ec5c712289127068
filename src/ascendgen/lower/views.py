"""Views of tensors in global memory. The host applies their steps to strides, so that no data is moved for them."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes, Tensor

BufferKind = Literal["input", "output", "workspace"]
VIEWS = ("subscript", "narrow", "reshape", "broadcast_to")
_KEEP_ORDER = ("Reshape", "NewAxis")


class Buffer(NamedTuple):
    """A dense tensor in global memory. `ctype` is a dtype variable wherever one says what it holds."""

    name: str
    kind: BufferKind
    dtype: DType
    ctype: str


class Step(NamedTuple):
    """A call of a method of the generated `View`."""

    method: str
    arguments: tuple[Host, ...]


class View(NamedTuple):
    """A dense tensor of shape `dense`, seen through `steps`, after which it has `shape`."""

    dense: Host
    steps: tuple[Step, ...]
    shape: Host

    @classmethod
    def of(cls, shape: Host) -> View:
        return cls(shape, (), shape)

    @property
    def keeps_order(self) -> bool:
        """Whether it has every element once, in the order of memory."""
        return all(step.method in _KEEP_ORDER for step in self.steps)

    def then(self, shape: Host, *steps: Step) -> View:
        return View(self.dense, self.steps + steps, shape)

    def broadcast_to(self, shape: Host) -> View:
        return self if shape is self.shape else self.then(shape, Step("BroadcastTo", (shape,)))

    def followed_by(self, outer: View | None) -> View:
        """This view, broadcast to what `outer` starts from and then seen through it."""
        return self.broadcast_to(outer.dense).then(outer.shape, *outer.steps) if outer else self


def view_of(nodes: Nodes, node: Tensor) -> View:
    """What a node of `VIEWS` does to its operand."""
    view = View.of(node.args[0].shape)
    if node.op == "broadcast_to":
        return view.broadcast_to(node.shape)
    if node.op == "reshape":
        return view.then(node.shape, Step("Reshape", (node.shape,)))
    if node.op == "narrow":
        return view.then(node.shape, Step("Slice", (*node.hosts, host.const(nodes, 1))))
    return view.then(node.shape, *_subscript_steps(nodes, node))


def _subscript_steps(nodes: Nodes, node: Tensor) -> list[Step]:
    """Slices first, since they move no axis. Then axes go and come, in an order that moves none still to be named."""
    assert isinstance(node.detail, tuple)
    slices, picks, remaining = [], [], []
    for kind, axis, limits in shapes.subscript_items(node.detail, node.hosts):
        if kind != "int":
            remaining.append(kind)
        if kind not in ("int", "slice") or (kind == "slice" and all(limit.type == "none" for limit in limits)):
            continue
        place, extent = host.const(nodes, axis), shapes.item(nodes, node.args[0].shape, axis)
        if kind == "int":
            picks.append(Step("Pick", (place, shapes.axis(nodes, limits[0], extent))))
        else:
            step = host.const(nodes, 1) if limits[2].type == "none" else limits[2]
            start, length = shapes.slice_start(nodes, extent, *limits), shapes.slice_length(nodes, extent, *limits)
            slices.append(Step("Slice", (place, start, length, step)))
    picks.sort(key=lambda pick: -abs(pick.arguments[0].value))
    dots = remaining.index("ellipsis")
    added = [place if place < dots else place - len(remaining) for place, kind in enumerate(remaining) if kind == "new"]
    return [*slices, *picks, *(Step("NewAxis", (host.const(nodes, axis),)) for axis in sorted(added, key=abs))]
