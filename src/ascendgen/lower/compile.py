"""From a scheduled kernel to one that is ready to print, for each chip family."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.formula.graph import Nodes
from ascendgen.ir.buffers import ROWS, TILE, Level
from ascendgen.ir.kernel import Bind, Body, Copy, For, If, Instr, Intrinsic, Invoke, Kernel, While, statements
from ascendgen.lower import registers
from ascendgen.lower.allocate import allocate
from ascendgen.lower.constants import hoist_constants
from ascendgen.lower.legalise import legalise
from ascendgen.lower.registers.cost import trip_cycles
from ascendgen.lower.row_operands import read_rows_in_place
from ascendgen.lower.scalar_fields import ScalarFields
from ascendgen.lower.sync import synchronise
from ascendgen.targets import Chip
from ascendgen.targets.instructions import Consulted
from ascendgen.targets.registers import REGISTER_ARCH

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
_CALL_CYCLES = 2  # that a plain instruction takes for each register of the 950
_EACH_ROW = Level("", "")  # counts the cycles that vector functions spend between rows


class Work(NamedTuple):
    """As runtime/host/resources.h has it."""

    tileBytes: int
    rowBytes: int
    tileCalls: int
    rowCalls: int
    stepBytes: int = 0
    stepCycles: int = 0
    rowCycles: int = 0


class Compiled(NamedTuple):
    kernel: Kernel
    work: Work


def compile_kernel(kernel: Kernel, chips: Sequence[Chip], nodes: Nodes, fields: ScalarFields) -> dict[int, Compiled]:
    """By `__NPU_ARCH__`. A family that has what an earlier one was asked for, and no more of it, shares its result."""
    compiled: dict[int, Compiled] = {}
    earlier: list[tuple[Consulted, Kernel]] = []
    in_memory: dict[int, Compiled] = {}
    for arch in sorted({chip.npu_arch for chip in chips}):
        family = [chip for chip in chips if chip.npu_arch == arch]
        legal = next((result for asked, result in earlier if asked.would_agree(family[0].instructions)), None)
        if legal is None:
            instructions = Consulted(family[0].instructions)
            legal = legalise(kernel, family, instructions)
            earlier.append((instructions, legal))
        by_rows = registers.with_rows_in_registers(legal, nodes) if arch == REGISTER_ARCH else None
        if arch == REGISTER_ARCH and not by_rows:
            compiled[arch] = _finished(registers.in_registers(read_rows_in_place(legal), nodes), nodes, fields)
            continue
        if id(legal) not in in_memory:
            in_memory[id(legal)] = _finished(read_rows_in_place(legal), nodes, fields)
        compiled[arch] = in_memory[id(legal)]
        if by_rows:
            return _with_register_rows(compiled, _finished(by_rows, nodes, fields))
    return compiled


def _finished(kernel: Kernel, nodes: Nodes, fields: ScalarFields) -> Compiled:
    placed, room = allocate(hoist_constants(kernel, nodes), fields.read)
    tile_bytes, row_bytes = (room[level].bytes_each if level in room else 0 for level in (TILE, ROWS))
    calls = _calls_for_a_tile(placed)
    work = Work(tile_bytes, row_bytes, math.ceil(calls.get(TILE, 0)), math.ceil(calls.get(ROWS, 0)))
    return Compiled(registers.without_idle_barriers(synchronise(placed)), work)


def _with_register_rows(compiled: Mapping[int, Compiled], by_rows: Compiled) -> dict[int, Compiled]:
    """The 950 has both forms, and the planner chooses. Every family's work names both, so that one plan serves all."""
    calls = _calls_for_a_tile(by_rows.kernel)
    return {
        arch: Compiled(
            kernel._replace(register_methods=by_rows.kernel.methods) if arch == REGISTER_ARCH else kernel,
            work._replace(
                rowBytes=max(work.rowBytes, by_rows.work.rowBytes),
                stepBytes=by_rows.work.tileBytes,
                stepCycles=math.ceil(_CALL_CYCLES * calls.get(TILE, 1)),
                rowCycles=math.ceil(calls.get(_EACH_ROW, 0)),
            ),
        )
        for arch, (kernel, work) in compiled.items()
    }


def _calls_for_a_tile(kernel: Kernel) -> Mapping[Level, float]:
    bodies = {method.name: method.body for method in kernel.methods}
    loops = [each for body in bodies.values() for each in statements(body) if isinstance(each, (For, While))]
    calls: dict[Level, float] = {}
    for loop in loops:
        if any(isinstance(each, Copy) for each in loop.body):
            for level, weight in _calls(loop.body, bodies):
                calls[level] = calls.get(level, 0) + weight
    return calls


def _calls(body: Body, bodies: Mapping[str, Body]) -> Iterator[tuple[Level, float]]:
    """Of a branch, the last arm counts. The planners know what the runtime's own functions cost."""
    for statement in body:
        if isinstance(statement, Invoke):
            yield from _calls(bodies[statement.method], {**bodies, statement.method: ()})
        elif isinstance(statement, If):
            yield from _calls(statement.otherwise or statement.then, bodies)
        elif function := registers.function_of(statement):
            yield TILE, trip_cycles(function.body, "steps") / _CALL_CYCLES
            yield _EACH_ROW, trip_cycles(function.body, "rows")
        elif isinstance(statement, Instr) and statement.routine:
            yield statement.level, sum(weight for _, weight in _calls(statement.routine.body, bodies))
        elif isinstance(statement, Instr):
            yield statement.level, _WEIGHTS.get(statement.op, 1)
        elif isinstance(statement, Bind) and isinstance(statement.storage, Intrinsic) and statement.storage.pipe:
            yield statement.buffer.level, 1
