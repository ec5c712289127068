"""Where the graph's writes happen. A chain of them works in one tensor, and each makes a new version of it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ascendgen.formula import tensors
from ascendgen.formula.graph import Nodes, Tensor, walk
from ascendgen.ir.access import View
from ascendgen.lower.rewriting import placed_like, rewritten
from ascendgen.lower.views import merges_axes, view_of

WRITES = ("update", "scatter")


def unshaped(node: Tensor) -> Tensor:
    """Dense memory has no shape."""
    while node.op == "reshape":
        node = node.args[0]
    return node


def region_view(nodes: Nodes, write: Tensor) -> View:
    view = None
    for step in _region_steps(write):
        view = view_of(nodes, step).followed_by(view)
    return View.of(write.shape).followed_by(view)


def _region_steps(write: Tensor) -> Iterator[Tensor]:
    """The last first."""
    x, step = write.args[:2]
    while step is not x:
        yield step
        step = step.args[0]


def with_strided_regions(nodes: Nodes, outputs: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """No strides describe the reshape of a view with gaps. Such a view is copied, written to, and put back."""

    def strided(write: Tensor) -> Tensor:
        x, _, *operands = write.args
        steps = list(_region_steps(write))
        for place, step in enumerate(steps):
            if merges_axes(step) and not all(view_of(nodes, each).keeps_order for each in steps[place:]):
                inner = nodes.tensor(
                    write.op, x.dtype, step.shape, (step, steps[0], *operands), write.hosts, write.detail
                )
                values = tensors.reshape(nodes, placed_like(nodes, write, inner), step.args[0].shape)
                return strided(
                    placed_like(nodes, write, nodes.tensor("update", x.dtype, x.shape, (x, step.args[0], values)))
                )
        return write

    return rewritten(nodes, outputs, lambda node: strided(node) if node.op in WRITES else node)


class Chains:
    """A write continues in the memory of the one that it is applied to, unless that must stay as it is.

    A chain that an output ends lies in that output, and any other in the workspace. The `isolated` writes start a
    chain, and one that they end is not in an output.
    """

    def __init__(self, outputs: Mapping[str, Tensor], updated: Collection[str], isolated: Collection[Tensor]) -> None:
        self.outputs: dict[Tensor, str] = {}  # by the last write of their chain
        self.chains: dict[Tensor, tuple[Tensor, ...]] = {}  # by each of their writes
        roots = {
            name: unshaped(node) for name, node in sorted(outputs.items(), key=lambda each: each[0] not in updated)
        }
        for name, root in roots.items():
            if root.op in WRITES and root not in isolated:
                self.outputs.setdefault(root, name)
        others = [node for node in walk(outputs.values()) if node.op in WRITES]
        for last in (*self.outputs, *others[::-1]):
            chain = [last]
            while last not in self.chains and chain[-1] not in isolated:
                before = unshaped(chain[-1].args[0])
                if before.op not in WRITES or before in self.chains or before in self.outputs or before in isolated:
                    break
                chain.append(before)
            for write in chain:
                self.chains.setdefault(write, tuple(chain[::-1]))
