"""Giving a kernel's values their storage and their variables.

Kept buffers take the first slots of each work area. Temporaries live in the buffers that they end up in where they can,
and otherwise in the slots after those, which are used again by liveness.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ascendgen.ir.buffers import CURSOR, Buffer, Kept, Level, Scalar
from ascendgen.ir.kernel import (
    Bind,
    Block,
    Body,
    Instr,
    Intrinsic,
    Kernel,
    Let,
    Method,
    Statement,
    rewritten,
    statements,
    variables_in,
)
from ascendgen.ir.scalars import Part, Variable
from ascendgen.lower.allocate.placement import erased, erased_tile, placed_statements
from ascendgen.lower.allocate.slots import Room, assign_slots, slot_width
from ascendgen.lower.allocate.storage import coalesce
from ascendgen.lower.allocate.variables import assign_variables
from ascendgen.targets.runtime import KEPT

__all__ = ["Room", "allocate", "allocate_block"]


def allocate_block(
    block: Block, kept: Mapping[Level, int] | None = None, scalar: Callable[[Scalar], Scalar] | None = None
) -> tuple[Body, dict[Level, Room]]:
    """`kept` slots of each level are taken already. `scalar` says how the kernel gets the host's values."""
    steps, lives = coalesce(block)
    room = assign_slots(steps, lives, kept or {})
    declarations = assign_variables(steps, lives)
    return placed_statements(steps, lives, declarations, scalar), room


def allocate(kernel: Kernel, scalar: Callable[[Scalar], Scalar]) -> tuple[Kernel, dict[Level, Room]]:
    slots: dict[Buffer, int] = {}
    taken: dict[Level, int] = {}
    kept_by_method = {method.name: _kept_buffers(method.body) for method in kernel.methods}
    # `Process` fills the constants. With those last, the other slots are the same for every dtype.
    for method in (*kernel.methods[1:], kernel.methods[0]):
        for buffer in kept_by_method[method.name]:
            if buffer not in slots:
                width = slot_width(buffer.dtype)
                slots[buffer] = -(-taken.get(buffer.level, 0) // width) * width
                taken[buffer.level] = slots[buffer] + width
    room = {level: Room(count) for level, count in taken.items()}

    def change(statement: Statement) -> Body:
        if isinstance(statement, (Instr, Intrinsic)):
            return (statement.with_operands(erased_tile, scalar),)
        if isinstance(statement, Bind):
            return (statement._replace(buffer=erased(statement.buffer)),)
        if not isinstance(statement, Block):
            return (statement,)
        body, needed = allocate_block(statement, taken, scalar)
        for level, own in needed.items():
            room[level] = own.joined(room.get(level, own))
        return body

    def allocated(method: Method) -> list[Statement]:
        body = rewritten(method.body, change)
        used = variables_in(body)
        start = next((place for place, each in enumerate(method.body) if not isinstance(each, Bind)), 0)
        counts = sorted(level.elements for level in _levels(body) | _levels(method.body) if level.elements in used)
        return [
            *body[:start],
            *(Let(name, "int32_t", Part(CURSOR, name)) for name in counts),
            *(_bind_kept(buffer, slots[buffer]) for buffer in kept_by_method[method.name] if buffer.name in used),
            *body[start:],
        ]

    return kernel.with_bodies(allocated), room


def _kept_buffers(body: Body) -> list[Buffer]:
    steps = (each for each in statements(body) if isinstance(each, (Instr, Intrinsic)))
    buffers = dict.fromkeys(buffer for step in steps for buffer in step.reads() + step.writes())
    return [buffer for buffer in buffers if isinstance(buffer.place, Kept)]


def _levels(body: Body) -> set[Level]:
    steps = [each for each in statements(body) if isinstance(each, (Instr, Intrinsic))]
    return {step.level for step in steps if isinstance(step, Instr)} | {
        buffer.level for step in steps if isinstance(step, Intrinsic) for buffer in step.writes()
    }


def _bind_kept(buffer: Buffer, slot: int) -> Bind:
    return Bind(erased(buffer), Intrinsic(KEPT, (slot,), Variable(buffer.level.area), (buffer.ctype,)))
