"""Rewriting the tensors that are made of pieces: pads and concatenations."""

from __future__ import annotations

from collections.abc import Mapping

from ascendgen.formula import host, shapes, tensors
from ascendgen.formula.graph import Nodes, Tensor, walk
from ascendgen.lower.decompose import named_like, placed_like


def with_readable_pieces(nodes: Nodes, outputs: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    rewritten: dict[Tensor, Tensor] = {}
    for node in walk(outputs.values()):
        args = tuple(rewritten[arg] for arg in node.args)
        new = nodes.tensor(node.op, node.dtype, node.shape, args, node.hosts, node.detail)
        if node.op == "pad":
            new = _joined(nodes, new) if node.detail == "constant" else _taken(nodes, new)
            for each in walk([new], lambda each, known=args: () if each in known else each.args):  # type: ignore[misc]
                placed_like(nodes, node, each)
        rewritten[node] = named_like(nodes, node, new)
    return {name: rewritten[node] for name, node in outputs.items()}


def _joined(nodes: Nodes, pad: Tensor) -> Tensor:
    (x, fill), (axis, *widths) = pad.args, pad.hosts
    before, after = (
        [tensors.broadcast_to(nodes, fill, shapes.spliced(nodes, x.shape, axis, host.pack(nodes, width)))]
        * (host.constant(width) != 0)
        for width in widths
    )
    return nodes.tensor("concatenate", pad.dtype, pad.shape, (*before, x, *after), (axis,))


def _taken(nodes: Nodes, pad: Tensor) -> Tensor:
    (x,), (axis, before, _) = pad.args, pad.hosts
    last = host.apply(nodes, "subtract", shapes.item(nodes, x.shape, axis), 1)
    places = tensors.elementwise(nodes, "subtract", tensors.arange(nodes, shapes.item(nodes, pad.shape, axis)), before)
    if pad.detail == "reflect":
        period = host.apply(nodes, "maximum", host.apply(nodes, "multiply", last, 2), 1)
        places = tensors.elementwise(nodes, "remainder", places, period)
        places = tensors.elementwise(nodes, "minimum", places, tensors.elementwise(nodes, "subtract", period, places))
    else:
        places = tensors.elementwise(nodes, "maximum", places, 0)
    return nodes.tensor("take", pad.dtype, pad.shape, (x, places), (axis,))
