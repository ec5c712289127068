"""What a call must satisfy for a graph's tensors to exist, and that no tensor is read while it may be absent."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from ascendgen.formula import host
from ascendgen.formula.bounds import may_fail
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.host import UNKNOWN, apply, constant
from ascendgen.formula.ops import Loop


def gather_checks(nodes: Nodes, roots: Iterable[Tensor], own: dict[Tensor, list[Host]]) -> Host:
    """One node that evaluates all that can fail in the tensors that a call uses, given their `own` preconditions."""
    fallible: dict[Host, bool] = {}

    def can_fail(node: Host) -> bool:
        if node not in fallible:
            fallible[node] = may_fail(node) or any(map(can_fail, node.args))
        return fallible[node]

    def under(roots: Iterable[Tensor], checked: Container[Tensor] = ()) -> Host:
        steps: dict[Host, None] = {}
        for tensor in walk(roots, lambda each: () if each in checked else _unconditional(each)):
            if tensor in checked:
                continue
            if tensor.op == "choice":
                if (arms := by_choice.get(tensor)) is None:
                    shared = set(_unconditional(tensor))
                    arms = by_choice[tensor] = [under([arm], shared) for arm in tensor.args]
                remaining = (nodes.host("checks", "bool", *(s for s in arm.args if s not in steps)) for arm in arms)
                steps[host.select(nodes, tensor.hosts[0], *remaining)] = None
            checks = (*tensor.hosts, *own[tensor], *host.parts(tensor.shape))
            for number in sorted(loops[tensor]):  # a loop of no trips refuses nothing
                fresh = nodes.host("checks", "bool", *(each for each in checks if can_fail(each) and each not in steps))
                checks = (host.select(nodes, apply(nodes, "greater", trips[number], 0), fresh, True),)
            steps.update(dict.fromkeys(checks))
        return nodes.host("checks", "bool", *filter(can_fail, steps))

    loops: dict[Tensor, frozenset[int]] = {}  # the numbers of those in whose bodies each tensor is
    trips: dict[int, Host] = {}
    for tensor in own:
        loops[tensor] = frozenset().union(*(loops[arg] for arg in tensor.args))
        if isinstance(tensor.detail, Loop):
            trips[tensor.detail.number] = tensor.hosts[0]
            loops[tensor] -= {tensor.detail.number}
        elif tensor.op in ("carried", "counter") and isinstance(tensor.detail, tuple):
            loops[tensor] = frozenset(tensor.detail[:1])
    by_choice: dict[Tensor, list[Host]] = {}
    return under(roots)


def _unconditional(tensor: Tensor) -> Sequence[Tensor]:
    """Its operands; of a choice, only what both of its arms use."""
    if tensor.op != "choice":
        return tensor.args
    shared = set(_until_choices(tensor.args[1]))
    return [each for each in _until_choices(tensor.args[0]) if each in shared]


def _until_choices(root: Tensor) -> list[Tensor]:
    found = {root: None}
    pending = [root]
    while pending:
        tensor = pending.pop()
        fresh = [arg for arg in tensor.args if arg not in found and tensor.op != "choice"]
        found.update(dict.fromkeys(fresh))
        pending += fresh
    return list(found)


def reader_of_absent(roots: Iterable[Tensor], name: str) -> Tensor | None:
    """A tensor that reads the optional input `name` even when it is absent."""
    seen: set[Tensor] = set()
    pending = [(root, root) for root in roots]
    while pending:
        tensor, reader = pending.pop()
        if tensor.op == "input" and tensor.detail == name:
            return reader
        if tensor not in seen:
            seen.add(tensor)
            args = tensor.args
            if tensor.op == "choice" and (known := _when_absent(tensor.hosts[0], name)) is not UNKNOWN:
                args = args[:1] if known else args[1:]
            elif tensor.op == "choice" and not any(node.op == "absent" for node in walk(tensor.hosts)):
                continue  # `require` may tie its presence to the attribute that is tested
            pending += [(arg, tensor) for arg in args]
    return None


def _when_absent(condition: Host, name: str) -> object:
    verdicts: dict[Host, object] = {}
    for node in walk([condition]):
        known = [verdicts[arg] for arg in node.args]
        verdict = True if (node.op, node.value) == ("absent", name) else constant(node)
        if node.op == "not" and known[0] is not UNKNOWN:
            verdict = not known[0]
        elif node.op in ("and", "or") and (node.op == "or") in known:
            verdict = node.op == "or"
        elif node.op in ("and", "or") and UNKNOWN not in known:
            verdict = node.op == "and"
        elif node.op == "select" and known[0] is not UNKNOWN:
            verdict = known[1] if known[0] else known[2]
        elif (
            node.op == "select" and (node.args[1].op, node.args[1].args) == ("not", node.args[:1]) and known[2] is False
        ):
            verdict = False  # what `not a and b` becomes
        verdicts[node] = verdict
    return verdicts[condition]
