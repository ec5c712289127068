"""Choosing the iteration space in which a tensor of the graph is computed."""

from __future__ import annotations

from collections.abc import Collection

from ascendgen.base.dtypes import FLOAT16, FLOAT32, DType
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.ops import family
from ascendgen.ir.product import Attention
from ascendgen.ir.stage import AxisGroup, Space
from ascendgen.ir.values import Role
from ascendgen.lower.bodies import space_of_repeat
from ascendgen.lower.spills import is_elementwise
from ascendgen.lower.views import VIEWS, view_of


def space_of(nodes: Nodes, root: Tensor, spilled: Collection[Tensor], is_dense: bool) -> tuple[Space, bool]:
    """With whether `root` has one value for each row of it. It is that of the first node that can share one."""
    if is_dense and (own := _own_space(nodes, root, spilled)):
        return own, False
    seen: set[Tensor] = set()
    pending: list[tuple[Tensor, Host | None]] = [(root, None)]
    while pending:
        node, frame = pending.pop()
        if node in seen or (node in spilled and node is not root):
            continue
        seen.add(node)
        if family(node) == "fold":
            space = space_along(nodes, node)
            kept = [shapes.reduced(nodes, space.shape, node.hosts[0], keep) for keep in (True, False)]
            if root.shape in (node.shape, *kept) and shapes.covers(root.shape, frame or node.shape):
                return space, True
            if root.shape is space.shape and lines_up(nodes, node, frame, None):
                return space, False
        elif node.op == "scan" and frame is None and node.shape is root.shape:
            return space_along(nodes, node), False
        elif is_elementwise(node) or (node.op == "broadcast_to" and frame is None):
            pending += [(arg, frame) for arg in node.args[::-1] if frame is None or arg.shape is node.shape]
        elif node.op in VIEWS and view_of(nodes, node).keeps_order:
            pending.append((node.args[0], frame or node.shape))
    return Space(root.shape), False


def _own_space(nodes: Nodes, root: Tensor, spilled: Collection[Tensor]) -> Space | None:
    """What follows a sort, a selection or a loop joins its stage only if it reads nothing else."""
    if isinstance(root.detail, Attention):
        groups = AxisGroup(Role.FOLDED, host.pack(nodes, -1)), AxisGroup(Role.CONTRACTED)
        return Space(root.args[0].shape, groups, root)
    if root.op == "contract":
        return Space(root.shape, (AxisGroup(Role.CONTRACTED),), root)

    def is_work(node: Tensor) -> bool:
        return is_elementwise(node) and (node is root or node not in spilled)

    leaves = [node for node in walk([root], lambda node: node.args if is_work(node) else ()) if not is_work(node)]
    if any(leaf in spilled and leaf is not root for leaf in leaves):
        return None
    subjects = {sort_of(nodes, leaf) if family(leaf) == "sort" else leaf for leaf in leaves}
    subject = subjects.pop() if len(subjects) == 1 else root
    if subject.op == "sort":
        return Space(subject.args[0].shape, (AxisGroup(Role.SORTED, host.pack(nodes, subject.hosts[0])),), subject)
    if subject.op == "outcome":
        return space_of_repeat(subject.args[0])
    if subject.op == "compress":
        return Space(subject.shape, (AxisGroup(Role.COMPRESSED, host.const(nodes, None)),), subject)
    return None


def space_along(nodes: Nodes, node: Tensor) -> Space:
    """Of a fold or a scan."""
    if node.op == "scan":
        return Space(node.shape, (AxisGroup(Role.SCANNED, host.pack(nodes, node.hosts[0])),))
    return Space(node.args[0].shape, (AxisGroup(Role.FOLDED, node.hosts[0]),))


def lines_up(nodes: Nodes, fold: Tensor, frame: Host | None, rows: Host | None) -> bool:
    """Whether a result that is seen, in its own order, as `frame` broadcasts onto the rows that it came from."""
    axes = fold.hosts[0]
    kept = rows or shapes.reduced(nodes, fold.args[0].shape, axes, True)
    return axes.type == "none" or shapes.covers(kept, frame or fold.shape)


def sort_of(nodes: Nodes, node: Tensor) -> Tensor:
    """The values of a sort stand for its indices too."""
    return nodes.tensor("sort", node.args[0].dtype, node.shape, node.args, node.hosts, node.detail)


def sortable(dtype: DType) -> DType:
    """One that holds every value of `dtype`, and that the runtime sorts."""
    return FLOAT16 if dtype.bits <= 8 else FLOAT32 if dtype.bits == 16 and dtype.is_integer else dtype


def varies_over(space: Space, shape: Host) -> Role:
    """The groups along which a tile of a tensor of `shape` may differ, once it is broadcast to the space."""
    axes, rank = space.axes(Role.FOLDED), shapes.static_rank(shape)
    if axes is None or rank is None or not isinstance(folded := host.constant(axes), tuple):
        return space.roles
    extents = enumerate(host.parts(shape), -rank)
    return Role.FOLDED if all(axis in folded or host.constant(each) == 1 for axis, each in extents) else space.roles
