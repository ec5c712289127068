"""Traces `for NAME in range(...)`. A short fixed loop is unrolled, and any other becomes a `loop` node."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import SpecError
from ascendgen.formula import aliases, counters, flow, host, shapes, tensors, trimmed
from ascendgen.formula.bounds import is_natural
from ascendgen.formula.expressions import Expressions
from ascendgen.formula.graph import FormulaError, Host, Nodes, Tensor
from ascendgen.formula.host import apply
from ascendgen.formula.values import Value, Variable, as_host, as_operand

SHORT = 8  # a literal number of trips up to this is unrolled
MOST_COPIES = 32  # of a body, for loops within loops
_MOST_IF_NEEDED = 64  # and up to this, where the body cannot be traced with a counter
_MOST_PASSES = 8


class Loops:
    def __init__(self, tracer: Expressions, run: Callable[[Sequence[ast.stmt]], None]) -> None:
        self._tracer = tracer
        self._nodes = tracer.nodes
        self._run = run
        self._liveness: dict[object, flow.Liveness] = {}
        self._copies = 1
        self._count = 0

    def trace(self, statement: ast.For) -> None:
        nodes, tracer = self._nodes, self._tracer
        assert isinstance(statement.iter, ast.Call)
        limits = [as_host(nodes, tracer.value(each), "int") for each in statement.iter.args]
        start, stop, step = (*[host.const(nodes, 0)] * (len(limits) == 1), *limits, host.const(nodes, 1))[:3]
        trips = apply(nodes, "ceil_div", counters.difference(nodes, stop, start), step)
        trips = trips if is_natural(trips) else apply(nodes, "maximum", trips, 0)
        known = host.constant(trips)
        if known is not host.UNKNOWN and (known <= 1 or (known <= SHORT and known * self._copies <= MOST_COPIES)):
            self._unroll(statement, start, step, known)
            return
        before, demands = dict(tracer.frames[-1]), len(tracer.demands)
        try:
            self._roll(statement, start, step, trips)
        except (FormulaError, SpecError):
            if known is host.UNKNOWN or known > _MOST_IF_NEEDED or tracer.exhausted:
                raise
            tracer.restore(before)
            del tracer.demands[demands:]
            self._unroll(statement, start, step, known)

    def _trip(self, statement: ast.For, start: Host, step: Host, count: Host | int) -> None:
        assert isinstance(statement.target, ast.Name)
        value = apply(self._nodes, "add", apply(self._nodes, "multiply", count, step) if count != 0 else 0, start)
        self._tracer.frames[-1][statement.target.id] = Variable(value)
        self._run(statement.body)

    def _unroll(self, statement: ast.For, start: Host, step: Host, trips: int) -> None:
        outer, self._copies = self._copies, self._copies * trips
        try:
            for count in range(trips):
                self._tracer.spend()
                self._trip(statement, start, step, count)
        finally:
            self._copies = outer

    def _roll(self, statement: ast.For, start: Host, step: Host, trips: Host) -> None:
        nodes, tracer, frame = self._nodes, self._tracer, self._tracer.frames[-1]
        heading, most = tracer.statement, _most(nodes, trips)
        assigned = flow.assigned([statement])
        names = [name for name in assigned if name in self._live(statement)]
        given = {name: held for name in names if (held := tracer.find(name)) and _is_number(held.value)}
        starts = {name: _started(nodes, tracer.read(held)) for name, held in given.items()}
        memories = {name: held.memory for name, held in given.items()}
        runs = apply(nodes, "greater", most, 0)

        # Until the carried tensors have their types, and the names that share memory are known.
        for passes in range(_MOST_PASSES):
            self._count += 1
            number = nodes.loop_number((statement, self._count, *starts.values(), trips))
            counter = nodes.host("counter", "int", most, value=number)
            for name in set(assigned) - set(starts):
                hint = "give it a tensor or a number before the loop"
                frame[name] = Variable(FormulaError(f"`{name}` has no value that the loop can carry", hint))
            for name, leaf in zip(starts, tensors.carried(nodes, number, list(starts.values())), strict=True):
                frame[name] = Variable(leaf, memories.get(name, frozenset()))
                nodes.names.setdefault(leaf, name)
                tracer.note_origin(leaf, statement)
            writes, demands = tracer.writes, len(tracer.demands)
            with tracer.assuming(runs, True), tracer.assuming(apply(nodes, "less", counter, trips), True, trips.varies):
                self._trip(statement, start, step, counter)
                ends = {
                    name: tracer.read(frame[name]) for name in names if name in starts or _is_number(frame[name].value)
                }
            tracer.statement = heading
            widened = {name: _widened(nodes, name, starts.get(name), end) for name, end in ends.items()}
            memories = {name: aliases.either(memories.get(name, frozenset()), frame[name].memory) for name in ends}
            if widened == starts and (passes or tracer.writes == writes):
                break
            starts = widened
            del tracer.demands[demands:]
        else:
            raise FormulaError("a tensor that this loop carries keeps changing its shape", _KEEP)

        nexts = [self._next(name, ends[name], starts[name], runs) for name in starts]
        if trips.varies:
            leaves = tensors.carried(nodes, number, list(starts.values()))
            nexts = [
                tensors.choice(nodes, apply(nodes, "less", counter, trips), *pair)
                for pair in zip(nexts, leaves, strict=True)
            ]
        for name in assigned:
            frame[name] = Variable(FormulaError(f"`{name}` has no value after its loop", "assign a tensor or a number"))
        finals = tensors.loop(nodes, number, most, list(starts.values()), nexts) if starts else []
        for name, final in zip(starts, finals, strict=True):
            needs = (
                None if name in given else host.expect(nodes, runs, f"`{name}` has no value after a loop of no trips")
            )
            frame[name] = Variable(final, memories[name], needs=needs)
            tracer.label(name, final, statement)

    def _next(self, name: str, end: Value, start: Tensor, runs: Host) -> Tensor:
        nodes = self._nodes
        result = tensors.stored(nodes, as_operand(nodes, end), start.dtype)
        if result.shape is not start.shape and shapes.static_rank(result.shape) != 0:
            same = host.expect(nodes, apply(nodes, "equal", result.shape, start.shape), f"`{name}` {_CHANGES}")
            nodes.demands.append(host.select(nodes, runs, same, True))
        return tensors.broadcast_to(nodes, result, start.shape)

    def _live(self, statement: ast.For) -> set[str]:
        parsed = self._tracer.parsed
        if parsed not in self._liveness:
            self._liveness[parsed] = flow.Liveness(getattr(parsed, "body", ()), self._tracer.names.scope.outputs)
        return self._liveness[parsed].at_head[statement]


_CHANGES = "is carried by a loop, so it must keep its shape"
_KEEP = "start it with its final shape, as in `zeros(shape)`, and assign into parts of it"


def _most(nodes: Nodes, trips: Host) -> Host:
    """For a loop whose length depends on the counter of another. The trips beyond its own change nothing."""
    if not trips.varies:
        return trips
    is_limit, is_quotient = trips.op in ("maximum", "minimum"), trips.op in ("ceil_div", "floor_divide")
    if (is_limit or (is_quotient and is_natural(trips.args[1]))) and not trips.args[1].varies:
        return apply(nodes, trips.op, _most(nodes, trips.args[0]), trips.args[1])
    if line := counters.affine(nodes, trips):
        return line.ends(nodes)[1]
    raise FormulaError("the host cannot tell how long this loop is at most", "use limits such as `i + 1` or `2 * i`")


def _is_number(value: object) -> bool:
    return isinstance(value, Tensor) or (isinstance(value, Host) and value.type in host.NUMBERS)


def _dtype(nodes: Nodes, value: Value) -> DType:
    operand = as_operand(nodes, value)
    return operand.dtype if isinstance(operand, Tensor) else tensors.common_dtype(nodes, [operand])


def _started(nodes: Nodes, value: Value) -> Tensor:
    return tensors.cast(nodes, as_operand(nodes, value), _dtype(nodes, value), stated=False)


def _widened(nodes: Nodes, name: str, start: Tensor | None, value: Value) -> Tensor:
    """The start of a carried tensor, in a dtype and a shape that also hold what a trip makes of it."""
    end = as_operand(nodes, value)
    if start is None:
        like = _started(nodes, end)
        return tensors.full_like(nodes, like, tensors.scalar(nodes, 0, like.dtype))
    if isinstance(end, Host):
        return tensors.cast(nodes, start, tensors.common_dtype(nodes, [start, end]), stated=False)
    if end.op == "trim":
        raise trimmed.refusal("carried by a loop")
    if end.dtype != start.dtype:
        start = tensors.cast(nodes, start, tensors.promote(start.dtype, end.dtype), stated=False)
    aligned = zip(host.parts(start.shape)[::-1], host.parts(end.shape)[::-1], strict=False)
    if shapes.covers(end.shape, start.shape) and all(a is b or host.constant(a) == 1 for a, b in aligned):
        return tensors.broadcast_to(nodes, start, end.shape)
    ranks = {shapes.static_rank(each.shape) for each in (start, end)} - {None, 0}
    if len(ranks) > 1 or any(
        _grows(*pair) for pair in zip(host.parts(start.shape), host.parts(end.shape), strict=False)
    ):
        raise FormulaError(f"`{name}` {_CHANGES}", _KEEP)
    return start


def _grows(before: Host, after: Host) -> bool:
    """Whether an extent is plainly another after a trip."""
    known = [host.constant(each) for each in (before, after)]
    derived = after.op in ("add", "multiply", "slice_length", "share", "subtract") and before in after.args
    return derived or (host.UNKNOWN not in known and known[0] != known[1])
