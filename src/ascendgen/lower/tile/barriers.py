"""Deriving vector-pipe barriers from reads and writes.

A vector instruction may start before the one ahead of it ends. A barrier goes in as late as possible, just before the
first step that conflicts with one since the last barrier, so that every barrier is needed.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ascendgen.lower.tile.program import MASK, Buffer, Call, Step


class _InFlight(NamedTuple):
    reads: frozenset[Hashable] = frozenset()
    writes: frozenset[Hashable] = frozenset()
    earlier_programs: bool = False  # their work, which may touch anything that no queue orders

    def joined(self, other: _InFlight) -> _InFlight:
        return _InFlight(
            self.reads | other.reads, self.writes | other.writes, self.earlier_programs or other.earlier_programs
        )


def place_barriers(steps: list[Step], *, busy_on_entry: bool) -> None:
    in_flight = _InFlight(earlier_programs=busy_on_entry)
    other_paths: list[_InFlight] = []
    for step in steps:
        if step.op == "If":
            other_paths.append(in_flight)
        elif step.op == "Else":
            in_flight, other_paths[-1] = other_paths[-1], in_flight
        elif step.op == "End":
            in_flight = in_flight.joined(other_paths.pop())
        else:
            read, written = step.reads(), step.writes()
            updates, uses = (step.detail.updates, step.detail.uses) if isinstance(step.detail, Call) else ((), ())
            reads = _places(read, writing=False).union(uses)
            writes = _places(written, writing=True).union(updates)
            step.barrier = bool(
                not in_flight.writes.isdisjoint(reads | writes)
                or not in_flight.reads.isdisjoint(writes)
                or (in_flight.earlier_programs and (updates or uses or any(map(_outlives_queues, read + written))))
            )
            own = _InFlight(reads, writes)
            in_flight = own if step.barrier else in_flight.joined(own)


def still_reads(steps: Sequence[Step], home: str) -> bool:
    """Whether a step that reads the schedule's tensor `home` may be running when the program ends."""
    for step in reversed(steps):
        if step.op == "End" or any(buffer.home == home for buffer in step.reads()):
            return True
        if step.barrier:
            return False
    return False


def _outlives_queues(buffer: Buffer) -> bool:
    return buffer.slot >= 0 or not buffer.queued


def _places(buffers: Iterable[Buffer], *, writing: bool) -> frozenset[Hashable]:
    places: list[Hashable] = []
    for buffer in buffers:
        if buffer.slot >= 0:
            places += [(buffer.level, buffer.dtype is MASK, slot) for slot in buffer.slots]
        if buffer.home and not (writing and buffer.role == "widened"):
            places.append(buffer.home)
    return frozenset(places)
