"""From a scheduled kernel to one that is ready to print, for each chip family."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.formula.graph import Nodes
from ascendgen.ir.buffers import ROWS, TILE, Level
from ascendgen.ir.kernel import Bind, Body, Copy, For, If, Instr, Intrinsic, Invoke, Kernel, statements
from ascendgen.lower.allocate import allocate
from ascendgen.lower.constants import hoist_constants
from ascendgen.lower.legalise import legalise
from ascendgen.lower.row_operands import read_rows_in_place
from ascendgen.lower.scalar_fields import ScalarFields
from ascendgen.lower.sync import synchronise
from ascendgen.targets import Chip
from ascendgen.targets.instructions import Consulted

# In plain instructions. It only ranks tiles.
_WEIGHTS = {
    "Div": 2,
    "Exp": 2,
    "Ln": 2,
    "Sqrt": 2,
    "Sin": 30,
    "Cos": 30,
    "Fmod": 60,
    "ScalarPower": 6,
    "IntegerPower": 150,
}


class Work(NamedTuple):
    """As runtime/host/resources.h has it."""

    tileBytes: int
    rowBytes: int
    tileCalls: int
    rowCalls: int


class Compiled(NamedTuple):
    kernel: Kernel
    work: Work


def compile_kernel(kernel: Kernel, chips: Sequence[Chip], nodes: Nodes, fields: ScalarFields) -> dict[int, Compiled]:
    """By `__NPU_ARCH__`. A family that has what an earlier one was asked for, and no more of it, shares its result."""
    compiled: dict[int, Compiled] = {}
    earlier: list[tuple[Consulted, Compiled]] = []
    for arch in sorted({chip.npu_arch for chip in chips}):
        family = [chip for chip in chips if chip.npu_arch == arch]
        same = next((result for asked, result in earlier if asked.would_agree(family[0].instructions)), None)
        if same is None:
            instructions = Consulted(family[0].instructions)
            legal = read_rows_in_place(legalise(kernel, family, instructions))
            placed, room = allocate(hoist_constants(legal, nodes), fields.read)
            tile_bytes, row_bytes = (room[level].bytes_each if level in room else 0 for level in (TILE, ROWS))
            calls = _calls_for_a_tile(placed)
            same = Compiled(synchronise(placed), Work(tile_bytes, row_bytes, calls.get(TILE, 0), calls.get(ROWS, 0)))
            earlier.append((instructions, same))
        compiled[arch] = same
    return compiled


def _calls_for_a_tile(kernel: Kernel) -> Mapping[Level, int]:
    bodies = {method.name: method.body for method in kernel.methods}
    loops = [each for body in bodies.values() for each in statements(body) if isinstance(each, For)]
    calls: dict[Level, int] = {}
    for loop in loops:
        if any(isinstance(each, Copy) for each in loop.body):
            for level, weight in _calls(loop.body, bodies):
                calls[level] = calls.get(level, 0) + weight
    return calls


def _calls(body: Body, bodies: Mapping[str, Body]) -> Iterator[tuple[Level, int]]:
    """Of a branch, the last arm counts. The planners know what the runtime's own functions cost."""
    for statement in body:
        if isinstance(statement, Invoke):
            yield from _calls(bodies[statement.method], {**bodies, statement.method: ()})
        elif isinstance(statement, If):
            yield from _calls(statement.otherwise or statement.then, bodies)
        elif isinstance(statement, Instr) and statement.routine:
            yield statement.level, sum(weight for _, weight in _calls(statement.routine.body, bodies))
        elif isinstance(statement, Instr):
            yield statement.level, _WEIGHTS.get(statement.op, 1)
        elif isinstance(statement, Bind) and isinstance(statement.storage, Intrinsic) and statement.storage.pipe:
            yield statement.buffer.level, 1
