"""Letting arithmetic read a row's value where it lies, so that no tile has to be filled with it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ascendgen.base.dtypes import FLOAT32
from ascendgen.ir.buffers import Buffer, Tile
from ascendgen.ir.kernel import Block, Instr, Intrinsic, Kernel, Statement, rewritten
from ascendgen.targets.runtime import SPREAD, WITH_ROW_VALUE

_COMMUTATIVE = ("Add", "Mul")
# In some layouts each reader spreads the value for itself.
_MOST_READERS = 2


def read_rows_in_place(kernel: Kernel) -> Kernel:
    def change(statement: Statement) -> list[Statement]:
        return [_rewritten(statement.steps) if isinstance(statement, Block) else statement]

    return kernel.with_bodies(lambda method: rewritten(method.body, change))


def _rewritten(steps: Sequence[Instr | Intrinsic]) -> Block:
    """A spread that nothing reads any more is dropped with the other dead steps."""
    spreads = [at for at, step in enumerate(steps) if isinstance(step, Intrinsic) and step.function == SPREAD]
    readers: dict[Buffer, list[int]] = defaultdict(list)
    for place, step in enumerate(steps if spreads else ()):
        for buffer in step.reads():
            readers[buffer].append(place)
    result = list(steps)
    for place in spreads:
        spread = steps[place]
        assert isinstance(spread, Intrinsic) and spread.dst is not None
        own = readers[spread.dst.buffer]
        if not 0 < len(own) <= _MOST_READERS:
            continue
        is_overwritten = any(spread.reads()[0] in step.writes() for step in steps[place : own[-1]])
        merged = {at: both for at in own if (both := _merged(spread, result[at]))}
        if len(merged) == len(own) and not is_overwritten:
            for at, both in merged.items():
                result[at] = both
    return Block(tuple(result))


def _merged(spread: Intrinsic, step: Instr | Intrinsic) -> Intrinsic | None:
    if not isinstance(step, Instr) or step.op not in WITH_ROW_VALUE or step.dst is None:
        return None
    first, second = step.sources
    if first == spread.dst and step.op in _COMMUTATIVE:
        first, second = second, first
    tiles = [each for each in (step.dst, first, second) if isinstance(each, Tile) and each.buffer.dtype == FLOAT32]
    if second != spread.dst or len(tiles) < 3 or any(each.dtype != FLOAT32 for each in tiles):
        return None
    return Intrinsic(WITH_ROW_VALUE[step.op], (step.dst, first, spread.arguments[1]), spread.on, note=step.note)
