"""A loop within one stage, whose state stays on chip. The first axis of the space counts its trips."""

from __future__ import annotations

from typing import NamedTuple

from ascendgen.formula.graph import Host
from ascendgen.ir.values import Reduction, Value


class Carried(Value):
    """What a trip starts with. The detail is its place."""

    __slots__ = ()
    detail: int


class Repetition(NamedTuple):
    trips: Host
    carried: int
    streamed: int
    may_settle: bool


class Trips(Value):
    """Its operands are the starts, what each trip reads anew, the next values, what each trip stores, and perhaps
    whether further trips would change nothing."""

    __slots__ = ()
    detail: Repetition


class Outcome(Value):
    """A carried value after the last trip or, at a later place, what each trip stores. Only constants meet it."""

    __slots__ = ()
    detail: int


class Subfolding(NamedTuple):
    reduction: Reduction
    axes: Host


class Subfold(Value):
    """A reduction along some of the folded axes, for every element that it takes in."""

    __slots__ = ()
    detail: Subfolding
