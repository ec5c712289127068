"""Proving extents equal, or in order, from what a spec requires. `x[:R // 2]` is as long as `x[R // 2:R]` if R is even
and fits, and then the two can share a space."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from ascendgen.formula import host, shapes
from ascendgen.formula.bounds import is_natural
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.lower.rewriting import named_like

_Product = tuple[Host, ...]
_MOST_FACTS_IN_A_PROOF = 2
_MOST_TERMS = 32
_DEEPEST = 48


class Polynomial(frozenset[tuple[_Product, int]]):
    """Products of host values that are known no further, each with its factor."""

    @classmethod
    def of(cls, terms: Iterable[tuple[_Product, int]]) -> Polynomial:
        total: Counter[_Product] = Counter()
        for product, factor in terms:
            total[tuple(sorted(product, key=lambda each: each.serial))] += factor
        return cls(term for term in total.items() if term[1])

    def plus(self, other: Polynomial, times: int = 1) -> Polynomial:
        return Polynomial.of([*self, *((product, factor * times) for product, factor in other)])

    def times(self, other: Polynomial) -> Polynomial:
        return Polynomial.of((a + b, ours * theirs) for a, ours in self for b, theirs in other)

    def floor_divided(self, divisor: int) -> Polynomial | None:
        if any(factor % divisor for product, factor in self if product):
            return None
        return Polynomial.of((product, factor // divisor) for product, factor in self)

    @property
    def constant(self) -> int | None:
        return None if any(product for product, _ in self) else sum(factor for _, factor in self)

    @property
    def unknown(self) -> Host | None:
        """The host value that it is, and nothing more."""
        return next((product[0] for product, factor in self if len(self) == len(product) == factor == 1), None)


def number(value: int) -> Polynomial:
    return Polynomial.of([((), value)])


def _unknown(node: Host) -> Polynomial:
    return Polynomial.of([((node,), 1)])


class Extents:
    """Every call that is accepted meets the `conditions`, and can compute the shapes of `tensors`."""

    def __init__(self, nodes: Nodes, conditions: Iterable[Host], tensors: Iterable[Tensor]) -> None:
        self._nodes = nodes
        self._defined: dict[Host, Polynomial] = {}
        self._known: dict[Host, Polynomial] = {}
        self._ordered: list[tuple[Host, Host, int]] = []  # the lesser, the greater, and by how much at least
        self._slack: list[Polynomial] = []
        self._changes: dict[Host, Host] = {}
        self._extents = list(dict.fromkeys(part for tensor in tensors for part in host.parts(tensor.shape)))
        for condition in walk(conditions, lambda each: each.args if each.op == "and" else ()):
            self._assume(condition)
        for share in (each for each in self._extents if each.op == "share"):
            self._assume_multiple(*share.args)

    def of(self, node: Host) -> Polynomial:
        """For a tuple, the product of its members."""
        if node not in self._known:
            found = self._defined.get(node)
            found = self._expanded(node) if found is None and node.depth < _DEEPEST else found
            self._known[node] = _unknown(node) if found is None or len(found) > _MOST_TERMS else found
        return self._known[node]

    def start_of(self, node: Host) -> Polynomial:
        """Where a slice starts, if it takes anything."""
        if node.op == "slice_start" and node.args[1].type == "int":
            start, step = self.of(node.args[1]), host.constant(node.args[3])
            goes_forwards = step is None or (step is not host.UNKNOWN and step > 0)
            if goes_forwards and self.is_at_most(number(0), start):
                return start
        return self.of(node)

    def is_at_most(self, lesser: Polynomial, greater: Polynomial) -> bool:
        return self._is_natural(greater.plus(lesser, -1), _MOST_FACTS_IN_A_PROOF)

    def unified(self, outputs: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        """The same graph, in which extents that are equal are the simplest of them."""
        nodes, simplest = self._nodes, dict[Polynomial, Host]()
        extents = sorted((each for each in self._extents if each.type == "int"), key=lambda each: each.depth)
        changes = {each: same for each in extents if (same := simplest.setdefault(self.of(each), each)) is not each}
        self._changes = changes
        if not changes:
            return outputs
        new: dict[Tensor, Tensor] = {}
        for node in walk(outputs.values()):
            args, shape = tuple(new[arg] for arg in node.args), self._with(changes, node.shape)
            is_idle = node.op in ("broadcast_to", "reshape") and args[0].shape is shape
            made = args[0] if is_idle else nodes.tensor(node.op, node.dtype, shape, args, node.hosts, node.detail)
            new[node] = named_like(nodes, node, made)
        return {name: new[node] for name, node in outputs.items()}

    def simplest(self, shape: Host) -> Host:
        """As the graph that `unified` gave has it."""
        return self._with(self._changes, shape)

    def _with(self, changes: Mapping[Host, Host], shape: Host) -> Host:
        if shape.type != "ints" or not shape.args:
            return changes.get(shape, shape)
        if shape.op == "tuple":
            return host.pack(self._nodes, *(self._with(changes, each) for each in shape.args))
        args = [self._with(changes, each) if each.type == "ints" else each for each in shape.args]
        if shape.op == "broadcast":
            return shapes.broadcast(self._nodes, *args)
        return self._nodes.host(shape.op, shape.type, *args, value=shape.value)

    def _assume(self, condition: Host) -> None:
        if len(condition.args) != 2 or any(arg.type != "int" for arg in condition.args):
            return
        a, b = condition.args
        if condition.op in ("less", "less_equal", "greater", "greater_equal"):
            lesser, greater = (a, b) if condition.op.startswith("less") else (b, a)
            self._ordered.append((lesser, greater, int(not condition.op.endswith("equal"))))
            self._reconsider()
        for one, other in ((a, b), (b, a)) if condition.op == "equal" else ():
            if one.op == "remainder" and host.constant(other) == 0:
                self._assume_multiple(*one.args)
            elif self._define(self.of(one).unknown, self.of(other)):
                break

    def _assume_multiple(self, total: Host, count: Host) -> None:
        unknown, divisor = self.of(total).unknown, self.of(count).constant
        if unknown is not None and divisor is not None and divisor > 1:
            quotient = self._nodes.host("floor_divide", "int", unknown, host.const(self._nodes, divisor))
            self._defined[quotient] = _unknown(quotient)
            self._define(unknown, _unknown(quotient).times(number(divisor)))

    def _define(self, unknown: Host | None, value: Polynomial) -> bool:
        if unknown is None or any(unknown in product for product, _ in value):
            return False

        def replaced(polynomial: Polynomial) -> Iterator[tuple[_Product, int]]:
            for product, factor in polynomial:
                term = number(factor)
                for each in product:
                    term = term.times(value if each is unknown else _unknown(each))
                yield from term

        self._defined = {node: Polynomial.of(replaced(each)) for node, each in self._defined.items()} | {unknown: value}
        self._reconsider()
        return True

    def _reconsider(self) -> None:
        self._known, self._slack = {}, []
        self._slack = [self.of(b).plus(self.of(a), -1).plus(number(-least)) for a, b, least in self._ordered]
        self._known = {}

    def _is_natural(self, value: Polynomial, facts: int) -> bool:
        if all(factor > 0 and all(map(is_natural, product)) for product, factor in value):
            return True
        return facts > 0 and any(self._is_natural(value.plus(each, -1), facts - 1) for each in self._slack)

    def _expanded(self, node: Host) -> Polynomial | None:
        op = node.op
        if op == "const":
            return number(node.value) if node.type == "int" else None
        if op == "slice_length":
            return self._slice_length(node)
        if op in ("tuple", "size", "multiply"):
            product = number(1)
            for each in node.args:
                product = product.times(self.of(each))
            return product
        if any(arg.type != "int" for arg in node.args):
            return None
        operands = [self.of(arg) for arg in node.args]
        if op in ("add", "subtract"):
            return operands[0].plus(operands[1], 1 if op == "add" else -1)
        if op in ("floor_divide", "share") and (divisor := operands[1].constant) and divisor > 0:
            return operands[0].floor_divided(divisor)
        if op == "broadcast_extent" and len(wide := set(operands) - {number(1)}) == 1:
            return wide.pop()
        if op == "axis" and (index := operands[0].constant) is not None:
            return operands[0].plus(operands[1], int(index < 0))
        return None

    def _slice_length(self, node: Host) -> Polynomial | None:
        extent, step = self.of(node.args[0]), host.constant(node.args[3])
        start, stop = (
            end if limit.type == "none" else self.of(limit)
            for limit, end in zip(node.args[1:3], (number(0), extent), strict=True)
        )
        step = 1 if step is None else step
        if step is host.UNKNOWN or step < 1 or not self.is_at_most(number(0), start):
            return None
        reach = stop.plus(start, -1).plus(number(step - 1))
        fits = self.is_at_most(number(0), stop) and self.is_at_most(stop, extent)
        return reach.floor_divided(step) if fits and self.is_at_most(number(0), reach) else None
