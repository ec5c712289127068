"""Fusing runs of instructions into the 950's vector functions, which keep values in registers.

| Module | Decides |
|---|---|
| `forms` | Which steps have a register form. The others stay as they are, between the functions |
| `loops` | Which loop computes each value, and which values pass through memory |
| `functions`, `variables` | Parameters, registers and fences |
| `cost` | What the planner is told |
"""

from __future__ import annotations

from collections.abc import Iterator

from ascendgen.formula.graph import Nodes
from ascendgen.ir.buffers import Buffer, Tile, whole
from ascendgen.ir.kernel import Block, Body, Instr, Intrinsic, Kernel, Method, Statement, Sync, rewritten, statements
from ascendgen.ir.registers import VectorFunction
from ascendgen.ir.scalars import Expr, Variable
from ascendgen.lower.allocate.storage import Step
from ascendgen.lower.registers.forms import STORES, as_instructions, crosses_levels, like
from ascendgen.lower.registers.functions import FunctionBuilder
from ascendgen.lower.registers.loops import Fusion, Job, Loop, NoRegisterForm
from ascendgen.targets.registers import RUN_ROWS, RUN_STEPS


def in_registers(kernel: Kernel, nodes: Nodes) -> Kernel:
    """For tiles of any layout. The kernel is legalised."""

    def change(block: Statement) -> list[Statement]:
        try:
            return [_fused(block, None, nodes) if isinstance(block, Block) else block]
        except NoRegisterForm:
            return [block]

    return kernel.with_bodies(lambda method: rewritten(method.body, change))


def with_rows_in_registers(kernel: Kernel, nodes: Nodes) -> Kernel | None:
    """For tiles whose rows each lie in one piece, so that loops can reduce them. None if it cannot be had."""

    def change(block: Statement) -> list[Statement]:
        if not isinstance(block, Block):
            return [block]
        return [_fused(block, kernel.reducer if any(map(crosses_levels, block.steps)) else None, nodes)]

    try:
        return kernel.with_bodies(lambda method: rewritten(method.body, change)) if kernel.reducer else None
    except NoRegisterForm:
        return None


def without_idle_barriers(kernel: Kernel) -> Kernel:
    """The 950 finishes each vector job before the next. Methods that it may share with the 910B keep theirs."""

    def change(method: Method) -> Body:
        if not any(map(function_of, statements(method.body))):
            return method.body
        return rewritten(method.body, lambda each: [each] * (not isinstance(each, Sync) or each != Sync("V", "V")))

    return kernel.with_bodies(change)


def function_of(statement: Statement) -> VectorFunction | None:
    started = statement.types[0] if isinstance(statement, Intrinsic) and statement.types else None
    return started if isinstance(started, VectorFunction) else None


def _fused(block: Block, reducer: Expr | None, nodes: Nodes) -> Block:
    by_rows = reducer is not None
    parts = Fusion(as_instructions(block.steps, by_rows), by_rows).run()
    if any(isinstance(part, Instr) and part.op in ("Reduce", "Spread") for part in parts):
        raise NoRegisterForm
    steps: list[Step] = []
    has_functions = False
    for part in parts:
        if not isinstance(part, Job):
            steps.append(part)
        elif not by_rows and _is_one_instruction(part.loops[0]):
            steps += _in_memory(part.loops[0])
        else:
            steps += _call(part, reducer, nodes)
            has_functions = True
    return Block(tuple(steps)) if has_functions else block


def _call(job: Job, reducer: Expr | None, nodes: Nodes) -> Iterator[Step]:
    for loop in job.loops:
        yield from (Instr("Reserve", whole(home), (), home.level, in_place=False) for home in loop.homes())
    built = FunctionBuilder(job, reducer is not None, nodes)
    run, extent = (RUN_STEPS, Variable(job.loops[0].level.elements)) if reducer is None else (RUN_ROWS, reducer)
    function = run._replace(effects=f"-{built.effects}")
    yield Intrinsic(function, (extent, *built.arguments), types=(built.function,))


def _is_one_instruction(loop: Loop) -> bool:
    """A memory-based instruction is itself a loop with a load and a store."""
    return sum(step.op not in ("Load", *STORES) or bool(step.mode) for step in loop.instructions()) <= 1


def _in_memory(loop: Loop) -> Iterator[Instr]:
    buffers: dict[Buffer, Buffer] = {}

    def placed(tile: Tile) -> Tile:
        return tile._replace(buffer=buffers.get(tile.buffer, tile.buffer))

    for step in loop.instructions():
        value = step.writes()[0]
        if step.op == "Load" and not step.mode:
            buffers[value] = step.reads()[0]
            continue
        if step.op == "Load":
            source = step.reads()[0]
            op = "Cast" if not source.is_generic else "WidenInto" if source.place is None else "Widen"
            step = step._replace(op=op, mode="NONE" * (op == "Cast"), in_place=False)
        if step.op not in STORES:
            buffers[value] = loop.saves.get(value) or like(value)
        yield step.with_operands(placed)
