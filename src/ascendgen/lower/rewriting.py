"""Rewriting a graph, so that its nodes keep their names and their places in the formula."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ascendgen.formula.graph import Nodes, Tensor, walk


def rewritten(nodes: Nodes, roots: Mapping[str, Tensor], change: Callable[[Tensor], Tensor]) -> dict[str, Tensor]:
    """`change` gets each node with its new operands, and says what stands for it."""
    new: dict[Tensor, Tensor] = {}
    for node in walk(roots.values()):
        args = tuple(new[arg] for arg in node.args)
        made = node if args == node.args else named_like(nodes, node, with_args(nodes, node, *args))
        new[node] = (
            made if (changed := change(made)) is made else named_like(nodes, node, all_placed(nodes, node, changed))
        )
    return {name: new[node] for name, node in roots.items()}


def with_args(nodes: Nodes, node: Tensor, *args: Tensor) -> Tensor:
    return nodes.tensor(node.op, node.dtype, node.shape, args, node.hosts, node.detail)


def named_like(nodes: Nodes, original: Tensor, node: Tensor) -> Tensor:
    if original in nodes.names:
        nodes.names.setdefault(node, nodes.names[original])
    return placed_like(nodes, original, node)


def placed_like(nodes: Nodes, original: Tensor, node: Tensor) -> Tensor:
    if original in nodes.origins:
        nodes.origins.setdefault(node, nodes.origins[original])
    return node


def all_placed(nodes: Nodes, original: Tensor, root: Tensor) -> Tensor:
    """What is new below `root` gets the place of `original` in the formula."""
    for node in walk([root], lambda node: () if node in nodes.origins else node.args):
        placed_like(nodes, original, node)
    return root
