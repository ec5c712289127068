"""The cycles that a vector function takes, for the planner."""

from __future__ import annotations

from collections.abc import Iterable

from ascendgen.ir.registers import RegisterLoop, RegisterOp, RegisterStatement
from ascendgen.targets.registers import ISSUE_CYCLES


def trip_cycles(body: Iterable[RegisterStatement], over: str) -> float:
    """For one step, or for one row without its steps, over all the loops."""
    loops = [each for each in body if isinstance(each, RegisterLoop)]
    return sum(trip_cycles(loop.body, over) + _own_cycles(loop) * (loop.over == over) for loop in loops)


def _own_cycles(loop: RegisterLoop) -> float:
    """Two instructions issue in a cycle, beside two accesses to memory. Most accesses come with a cast."""
    ops = [each.op for each in loop.body if isinstance(each, RegisterOp)]
    return (1 + sum(ISSUE_CYCLES.get(op, 1) for op in ops)) / 2
