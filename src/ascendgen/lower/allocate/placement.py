"""An allocated block as plain statements, on placed buffers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ascendgen.ir.buffers import MASK, Buffer, Cells, Scalar, Tile, any_dtype, placed, whole
from ascendgen.ir.kernel import Argument, Bind, Body, Comment, If, Instr, Intrinsic, Statement, slot_storage
from ascendgen.ir.scalars import Arithmetic, Expr, Variable
from ascendgen.lower.allocate.slots import slot_width
from ascendgen.lower.allocate.storage import Life, Lives, Step
from ascendgen.targets.runtime import RESULT, WIDEN


@functools.cache
def erased(buffer: Buffer) -> Buffer:
    """A placed buffer without the dtype that its variable has in this variant."""
    assert buffer.place is not None
    dtype = buffer.dtype if buffer.ctype == buffer.dtype.ctype else any_dtype(buffer.ctype)
    return placed(buffer.name, dtype, buffer.level, buffer.ctype, buffer.place)


def erased_tile(tile: Tile) -> Tile:
    return whole(erased(tile.buffer)) if tile.dtype == tile.buffer.dtype else Tile(erased(tile.buffer), tile.dtype)


def placed_statements(
    steps: Sequence[Step], lives: Lives, declarations: Mapping[int, bool], scalar: Callable[[Scalar], Scalar] | None
) -> Body:
    buffers = {buffer: _placed(life) for buffer, life in lives.items()}

    def change(tile: Tile) -> Tile:
        return erased_tile(Tile(buffers[tile.buffer], tile.dtype))

    def each_step() -> Iterator[tuple[Step, Bind | None]]:
        for index, step in enumerate(steps):
            bind = None
            if index in declarations and step.dst:
                life, buffer = lives[step.dst.buffer], erased(buffers[step.dst.buffer])
                bind = Bind(buffer, _storage(life, buffer), declarations[index])
            if isinstance(step, Instr) and step.dst and step.op != "Copy":
                step = step._replace(lanes=_lanes(step, lives[step.dst.buffer], step.dst))
            yield step.with_operands(change, scalar), bind

    return structured(each_step())


def structured(steps: Iterable[tuple[Step, Bind | None]]) -> Body:
    """Branches become `If`s, and the steps' notes become comments. A `Bind` comes before its step."""
    bodies: list[list[Statement]] = [[]]
    branches: list[Instr] = []
    note = ""
    for step, bind in steps:
        if step.note not in ("", note) and step.op not in ("Else", "End"):
            note = step.note
            bodies[-1].append(Comment(note))
        if bind:
            bodies[-1].append(bind)
        if isinstance(step, Instr) and step.op in ("If", "Else"):
            bodies.append([])
            branches += [step] * (step.op == "If")
        elif step.op == "End":
            otherwise, then = tuple(bodies.pop()), tuple(bodies.pop())
            bodies[-1].append(If(branches.pop().sources[0], then, otherwise))
        elif step.op not in ("Widen", "Reserve"):  # which its `Bind` does
            bodies[-1].append(step._replace(note=""))
    return tuple(bodies[0])


def _placed(life: Life) -> Buffer:
    if life.home and life.variable == life.home.name:
        return life.home
    slots = range(life.slot, life.slot + slot_width(life.dtype)) if life.slot >= 0 else ()
    cells = (
        *((life.level.elements, life.dtype is MASK, slot) for slot in slots),
        *(life.home.cells if life.home else ()),
    )
    return placed(life.variable, life.dtype, life.level, life.ctype, Cells(cells, life.slot))


def _storage(life: Life, buffer: Buffer) -> Argument:
    if life.home is None:
        return slot_storage(buffer, life.slot)
    home, area = whole(erased(life.home)), Variable(life.level.area)
    if life.residence == "widened":
        return Intrinsic(WIDEN, (life.slot, home, Variable(life.level.elements)), area)
    return Intrinsic(RESULT, (life.slot, home), area) if life.residence == "result" else home


def _lanes(step: Instr, life: Life, dst: Tile) -> Expr | None:
    """A buffer that is read as another dtype has another number of lanes."""
    element, lane, count = life.dtype.bits, dst.dtype.bits, Variable(step.level.elements)
    if element == lane or life.dtype is MASK:
        return step.lanes
    if element > lane:
        return Arithmetic("multiply", (count, element // lane))
    return Arithmetic("divide", (Arithmetic("add", (count, lane // element - 1)), lane // element))
