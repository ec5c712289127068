"""Deriving a kernel's queue operations, barriers and flags from what its statements read and write.

Each pipe runs by itself, and a vector instruction may start before the one ahead of it ends. A `Sync` goes in as late
as possible, just before the first statement that conflicts with work that may still be running, so each is needed.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set

from ascendgen.ir.buffers import Buffer, Cells, Queued
from ascendgen.ir.kernel import (
    Bind,
    Body,
    Comment,
    Copy,
    For,
    If,
    Instr,
    Intrinsic,
    Invoke,
    Kernel,
    Let,
    Method,
    Statement,
    Sync,
    While,
    statements,
    variables_in,
)
from ascendgen.ir.scalars import Variable
from ascendgen.targets import runtime

# The pipe that did it, the pipe that has not waited for it, the cell, and whether it was a write.
_Running = frozenset[tuple[str, str, Hashable, bool]]
_IDLE: _Running = frozenset()
# The other pipes finish each statement before they start the next.
_OVERLAPS_ITSELF = ("V",)


def queue_buffer(place: Queued) -> Variable:
    return Variable("in" if place.is_input else "out")


def synchronise(kernel: Kernel) -> Kernel:
    """The kernel is allocated."""
    bodies = _Hazards({method.name: method.body for method in kernel.methods}).solve(kernel.methods[0].name)
    # A member that a copy fills may hold on to its part of the queue's buffer.
    copiers = variables_in(each for body in bodies.values() for each in statements(body) if isinstance(each, Copy))
    return kernel.with_bodies(lambda method: _with_queues(method._replace(body=bodies[method.name]), copiers))


def with_barriers(body: Body) -> Body:
    """For statements that start when nothing is running."""
    return _Hazards({"": body}).solve("")[""]


def _queued(body: Body) -> dict[Buffer, Queued]:
    buffers = (each.buffer for each in body if isinstance(each, Bind))
    return {buffer: buffer.place for buffer in buffers if isinstance(buffer.place, Queued)}


def _with_queues(method: Method, copiers: Set[str]) -> list[Statement]:
    """A method holds a buffer of each queue that it binds buffers in, from its start until it is done with them."""
    queued = _queued(method.body)
    before: list[Statement] = []
    after: list[Statement] = []
    body = list(method.body)
    for place in sorted(set(queued.values()), key=lambda place: not place.is_input):
        take, give = (runtime.DEQUEUE, runtime.FREE) if place.is_input else (runtime.ALLOCATE, runtime.ENQUEUE)
        before.append(Let(queue_buffer(place).name, "bytes", Intrinsic(take, (), place.queue, ("uint8_t",))))
        release = Intrinsic(give, (queue_buffer(place),), place.queue)
        cells = {buffer.name for buffer in queued if queued[buffer] == place}
        end = _end_of_use(body, cells, {*copiers, queue_buffer(place).name}) if place.is_input else 0
        if end and _count_work(body[end:]) > _count_work(body[:end]):  # the next tile can arrive meanwhile
            body.insert(end, release)
        else:
            after.insert(0, release)
    return [*before, *body, *after]


def _end_of_use(body: Sequence[Statement], cells: Set[str], holders: Set[str]) -> int:
    """The place after which only vector work on other cells follows."""

    def is_clear(statement: Statement) -> bool:
        if isinstance(statement, (Bind, Intrinsic)) and not holders.isdisjoint(variables_in((statement,))):
            return False
        if isinstance(statement, Bind):
            return cells.isdisjoint(statement.buffer.cells) and isinstance(statement.buffer.place, Cells)
        if effects := _effects(statement):
            return effects[0] == "V" and cells.isdisjoint(itertools.chain(*effects[1:]))
        return isinstance(statement, (Comment, Sync))

    return len(body) - sum(1 for _ in itertools.takewhile(is_clear, reversed(body)))


def _count_work(body: Sequence[Statement]) -> int:
    return sum(_effects(each) is not None for each in statements(tuple(body)))


def _effects(statement: Statement) -> tuple[str, Iterable[Hashable], Iterable[Hashable]] | None:
    """Its pipe, and the cells that it reads and writes."""
    step = statement.storage if isinstance(statement, Bind) else statement
    if not isinstance(step, (Instr, Intrinsic)) or not step.pipe:
        return None
    reads = [cell for buffer in step.reads() for cell in buffer.cells]
    if isinstance(statement, Bind):
        return step.pipe, reads, [cell for cell in statement.buffer.cells if cell not in reads]
    shared = step.function.shares if isinstance(step, Intrinsic) else ()
    return step.pipe, reads, [*(cell for buffer in step.writes() for cell in buffer.cells), *shared]


class _Hazards:
    """What may be running where a method or a trip of a loop starts only grows from sweep to sweep, so this ends."""

    def __init__(self, bodies: Mapping[str, Body]) -> None:
        self._bodies = bodies
        found = (_effects(each) for body in bodies.values() for each in statements(body))
        self._pipes = sorted({effects[0] for effects in found if effects})
        self._at_start: dict[Hashable, _Running] = {}
        self._done: dict[str, tuple[Body, _Running]] = {}
        self._has_grown = False

    def solve(self, first: str) -> dict[str, Body]:
        while True:
            self._has_grown = False
            self._method(first, _IDLE)
            if not self._has_grown:
                return {name: self._done.get(name, (body,))[0] for name, body in self._bodies.items()}
            self._done = {name: done for name, done in self._done.items() if self._is_leaf(name)}

    def _is_leaf(self, name: str) -> bool:
        return not any(isinstance(each, (For, While, Invoke)) for each in statements(self._bodies[name]))

    def _grows(self, place: Hashable, running: _Running) -> bool:
        known = self._at_start.get(place)
        if known is not None and running <= known:
            return False
        self._has_grown |= known is not None
        self._at_start[place] = running | (known or _IDLE)
        return True

    def _method(self, name: str, running: _Running) -> _Running:
        if self._grows(name, running) or name not in self._done:
            body, running = self._body(self._bodies[name], self._at_start[name])
            released = {buffer.name for buffer in _queued(body)}
            self._done[name] = body, frozenset(each for each in running if each[2] not in released)
        return self._done[name][1]

    def _body(self, body: Body, at_start: _Running) -> tuple[Body, _Running]:
        result: list[Statement] = []
        running = set(at_start)
        for statement in body:
            if effects := _effects(statement):
                self._order(result, running, *effects)
            elif isinstance(statement, Sync):
                running = {each for each in running if statement.source in self._pipes and each[:2] != statement}
            elif isinstance(statement, Invoke):
                running = set(self._method(statement.method, frozenset(running)))
            elif isinstance(statement, If):
                then, after_then = self._body(statement.then, frozenset(running))
                otherwise, after_otherwise = self._body(statement.otherwise, frozenset(running))
                statement, running = statement._replace(then=then, otherwise=otherwise), {*after_then, *after_otherwise}
            elif isinstance(statement, (For, While)):
                place = id(statement)
                self._grows(place, frozenset(running))
                trip, after = self._body(statement.body, self._at_start[place])
                self._grows(place, after)
                statement, running = statement._replace(body=trip), running | after
            result.append(statement)
        return tuple(result), frozenset(running)

    def _order(
        self,
        before: list[Statement],
        running: set[tuple[str, str, Hashable, bool]],
        pipe: str,
        reads: Iterable[Hashable],
        writes: Iterable[Hashable],
    ) -> None:
        touches = [*((cell, False) for cell in reads), *((cell, True) for cell in writes)]
        for source in self._pipes:
            if any(
                (source, pipe, cell, True) in running or (is_write and (source, pipe, cell, False) in running)
                for cell, is_write in touches
            ):
                place = len(before)  # ahead of what introduces the statement
                if place and isinstance(last := before[-1], Bind) and isinstance(last.buffer.place, Cells):
                    place -= not _effects(last)
                place -= place > 0 and isinstance(before[place - 1], Comment)
                before.insert(place, Sync(source, pipe))
                running -= {each for each in running if each[0] == source and each[1] == pipe}
        observers = [each for each in self._pipes if each != pipe or pipe in _OVERLAPS_ITSELF]
        running.update((pipe, observer, cell, is_write) for observer in observers for cell, is_write in touches)
