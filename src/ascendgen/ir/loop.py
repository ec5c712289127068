"""Loops around stages, and tensors whose place in global memory changes from trip to trip."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, Union

from ascendgen.formula.graph import Host
from ascendgen.ir.access import GlobalTensor


class Loop(NamedTuple):
    """Loops within each other have different counters, and neighbours different numbers."""

    counter: str
    trips: Host
    number: int


class TripIndex(NamedTuple):
    """`base`, plus each loop's counter times its slope."""

    base: Host
    slopes: tuple[tuple[str, Host], ...] = ()


class Slice(NamedTuple):
    """One of `extent` slices of `whole`, which start `stride` elements apart. The index wraps once, and is clamped."""

    whole: Place
    at: TripIndex
    extent: Host
    stride: Host


class Turn(NamedTuple):
    """One of two tensors that take turns, `stride` elements apart: the first where the index is even."""

    whole: GlobalTensor
    at: TripIndex
    stride: Host


Place = Union[GlobalTensor, Slice, Turn]  # noqa: UP007


def memory_at(place: Place) -> GlobalTensor:
    return place if isinstance(place, GlobalTensor) else memory_at(place.whole)


def numbers_in(place: Place) -> Iterator[Host]:
    """What a kernel needs from the host to find it."""
    if not isinstance(place, GlobalTensor):
        yield from numbers_in(place.whole)
        yield from (place.at.base, *(slope for _, slope in place.at.slopes), *place[2:])
