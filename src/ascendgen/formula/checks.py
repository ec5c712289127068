"""What a call must satisfy for a graph's tensors to exist, and that no tensor is read while it may be absent."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ascendgen.base.dtypes import INT32
from ascendgen.formula import host, shapes
from ascendgen.formula.bounds import is_natural, may_fail
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.host import UNKNOWN, apply, build, const, constant, expect, pack


def preconditions(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    """Nodes that fail where NumPy would refuse the operation. Raises FormulaError if it always would."""
    op, hosts = tensor.op, tensor.hosts
    x = tensor.args[0].shape if tensor.args else tensor.shape
    if op in ("sum", "mean", "var", "any", "all", "max", "min", "argmax", "argmin"):
        count = shapes.reduced_size(nodes, x, hosts[0])
        if (written := str(tensor.detail or op)) in ("max", "min", "argmax", "argmin"):
            yield expect(nodes, apply(nodes, "greater", count, 0), f"`{written}` needs at least one element")
        if op.startswith("arg"):
            yield host.fit(nodes, count, INT32)
    elif op == "arange":
        yield host.fit(nodes, hosts[0], INT32)
    elif op == "subscript":
        assert isinstance(tensor.detail, tuple)
        yield from _subscript(nodes, x, tensor.detail, hosts)
    elif op == "narrow":
        yield shapes.item(nodes, x, hosts[0])
    elif op == "reshape":
        sizes = (shapes.size(nodes, x), shapes.size(nodes, tensor.shape))
        same = apply(nodes, "equal", *sorted(sizes, key=lambda size: size.serial))  # there and back is one check
        yield expect(nodes, same, "`reshape` must keep the number of elements")
    elif op == "broadcast_to":
        if not is_natural(tensor.shape):
            yield shapes.size(nodes, tensor.shape)
        if not shapes.covers(tensor.shape, x):
            yield expect(nodes, _broadcasts_to(nodes, x, tensor.shape), "a result does not broadcast to its shape")
    elif op == "concatenate":
        first, *others = (shapes.spliced(nodes, arg.shape, hosts[0], pack(nodes, 1)) for arg in tensor.args)
        for other in others:
            yield expect(nodes, apply(nodes, "equal", first, other), "concatenated parts must agree off their axis")
    elif op in ("take", "take_along_axis", "gather"):
        yield from _take(nodes, tensor)


def _broadcasts_to(nodes: Nodes, shape: Host, target: Host) -> Host:
    runs = [part for part in host.parts(target) if part.type == "ints"]
    fixed = [part for part in host.parts(shape) if part.type == "int"]
    if len(fixed) > len(host.parts(target)) and not runs:
        return const(nodes, False)
    return build(nodes, "broadcasts_to", "bool", shape, target)


def _subscript(nodes: Nodes, shape: Host, items: tuple[str, ...], limits: tuple[Host, ...]) -> Iterator[Host]:
    indexed = sum(kind in ("slice", "int") for kind in items)
    if indexed > sum(part.type == "int" for part in host.parts(shape)):
        enough = apply(nodes, "greater_equal", shapes.rank(nodes, shape), indexed)
        yield expect(nodes, enough, "a subscript has more indices than its tensor has axes")
    for kind, index, own in shapes.subscript_items(items, limits):
        if kind == "int":
            yield shapes.axis(nodes, own[0], shapes.item(nodes, shape, index))


def _take(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    (x, indices), (axis,) = (arg.shape for arg in tensor.args), tensor.hosts
    extent = shapes.item(nodes, x, axis)
    if tensor.op != "take":
        same_rank = apply(nodes, "equal", shapes.rank(nodes, x), shapes.rank(nodes, indices))
        yield expect(nodes, same_rank, f"the indices of `{tensor.op}` must have the rank of its tensor")
    if tensor.op == "gather":
        off_axis = (shapes.spliced(nodes, shape, axis, pack(nodes, 1)) for shape in (indices, x))
        within = build(nodes, "fits_within", "bool", *off_axis)
        yield expect(nodes, within, "off its axis, the indices of `gather` cannot be larger than its tensor")
    nothing_taken = apply(nodes, "equal", shapes.size(nodes, tensor.shape), 0)
    possible = apply(nodes, "or", apply(nodes, "greater", extent, 0), nothing_taken)
    yield expect(nodes, possible, f"`{tensor.op}` cannot read from an empty axis")
    yield host.fit(nodes, extent, INT32)


def gather_checks(nodes: Nodes, roots: Iterable[Tensor], own: dict[Tensor, list[Host]]) -> Host:
    """One node that evaluates all that can fail in the tensors that a call uses, given their `own` preconditions."""
    fallible: dict[Host, bool] = {}

    def can_fail(node: Host) -> bool:
        if node not in fallible:
            fallible[node] = may_fail(node) or any(map(can_fail, node.args))
        return fallible[node]

    def under(roots: Iterable[Tensor]) -> Host:
        steps: dict[Host, None] = {}
        for tensor in walk(roots, _unconditional):
            if tensor.op == "choice":
                if (arms := by_choice.get(tensor)) is None:
                    arms = by_choice[tensor] = [under([arm]) for arm in tensor.args]
                remaining = (nodes.host("checks", "bool", *(s for s in arm.args if s not in steps)) for arm in arms)
                steps[host.select(nodes, tensor.hosts[0], *remaining)] = None
            steps.update(dict.fromkeys((*tensor.hosts, *own[tensor], *host.parts(tensor.shape))))
        return nodes.host("checks", "bool", *filter(can_fail, steps))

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
        verdicts[node] = verdict
    return verdicts[condition]
