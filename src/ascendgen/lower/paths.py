"""Resolving the choices that the host makes between tensors.

A choice between elementwise values stays in the kernel as an `if`. Any other changes the stages, so each way of
deciding it is a path with stages of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ascendgen.base.errors import SpecError
from ascendgen.formula import tensors
from ascendgen.formula.graph import Graph, Host, Tensor, walk
from ascendgen.lower.rewriting import rewritten
from ascendgen.lower.spills import is_elementwise

MOST_PATHS = 64
# Host arithmetic that cannot refuse a call, so that it does no harm in the arm that is not chosen.
_HARMLESS = {"const", "symbol", "attr", "extent", "param", "convert", "float", "negative", "abs", "select"}
_HARMLESS_ON_FLOATS = {"add", "subtract", "multiply"}

Decisions = Mapping[Host, bool]


def paths(trace: Callable[[Decisions], Graph]) -> Iterator[tuple[Decisions, Graph]]:
    pending: list[Decisions] = [{}]
    count = 1
    while pending:
        decisions = pending.pop()
        graph = _decided(trace(decisions), decisions)
        choices = [node for node in walk(graph.outputs.values()) if node.op == "choice"]
        undecided = next((node for node in reversed(choices) if not _stays(node)), None)
        if undecided is None:
            yield decisions, graph
            continue
        count += 1
        if count > MOST_PATHS:
            message = f"the choices between tensors make more than {MOST_PATHS} different kernels"
            raise SpecError.at(graph.nodes.origins[undecided].position, message, "choose between numbers where you can")
        pending += [{**decisions, undecided.hosts[0]: verdict} for verdict in (False, True)]


def _decided(graph: Graph, decisions: Decisions) -> Graph:
    """Tracing settles the formula's own choices. Those that a function makes, as `sort` does, are left."""

    def chosen(node: Tensor) -> Tensor:
        if node.op != "choice" or node.hosts[0] not in decisions:
            return node
        return tensors.broadcast_to(graph.nodes, node.args[not decisions[node.hosts[0]]], node.shape)

    return graph._replace(outputs=rewritten(graph.nodes, graph.outputs, chosen)) if decisions else graph


def _stays(choice: Tensor) -> bool:
    if any(arg.shape is not choice.shape and arg.op != "scalar" for arg in choice.args):
        return False
    first, second = (set(walk([arg])) for arg in choice.args)
    return all(_is_harmless(node) for node in first ^ second)


def _is_harmless(node: Tensor) -> bool:
    """Whether to prepare `node` for an arm that is not chosen costs nothing and cannot fail."""
    if node.op == "input" or not is_elementwise(node):
        return False
    return all(
        each.op in _HARMLESS or (each.op in _HARMLESS_ON_FLOATS and each.type == "float")
        for each in (walk(node.hosts) if node.op == "scalar" else ())
    )
