"""Which steps of a block have a register form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ascendgen.base.dtypes import BFLOAT16, FLOAT16, FLOAT32
from ascendgen.ir.buffers import MASK, ROWS, TILE, Buffer, Scalar, Tile, whole
from ascendgen.ir.kernel import Instr, Intrinsic, Routine
from ascendgen.lower.allocate.storage import Step, without_dead_steps
from ascendgen.targets import runtime
from ascendgen.targets.registers import REGISTER_FORMS

BITWISE = ("And", "Or", "Not")
STORES = ("Store", "Copy")  # a block has a `Copy` only for the result of a branch
_REDUCTIONS = {function: reduction for reduction, function in runtime.REDUCE.items()}
_SHORT_FLOATS = (FLOAT16, BFLOAT16)


def crosses_levels(step: Step) -> bool:
    return isinstance(step, Intrinsic) and (step.function in _REDUCTIONS or step.function == runtime.SPREAD)


def like(buffer: Buffer) -> Buffer:
    """Another temporary."""
    other = Buffer(buffer.name, buffer.dtype, buffer.level, buffer.ctype)
    other.named = buffer.named
    return other


def as_instructions(steps: Sequence[Step], by_rows: bool) -> list[Step]:
    """With routines written out. `by_rows`, `Reduce` and `Spread` are instructions too."""
    result: list[Step] = []
    for step in steps:
        if isinstance(step, Instr):
            result += _written_out(step, step.routine) if step.routine else [step]
        elif by_rows and crosses_levels(step):
            dst, source = (each for each in step.arguments if isinstance(each, Tile))
            op, level = ("Spread", TILE) if step.function == runtime.SPREAD else ("Reduce", ROWS)
            result.append(Instr(op, dst, (source,), level, _REDUCTIONS.get(step.function, ""), note=step.note))
        else:
            result.append(step)
    return without_dead_steps(list(_rounding_in_stores(result)))


def _written_out(call: Instr, routine: Routine) -> Iterator[Instr]:
    *steps, store = (step for step in routine.block.steps if isinstance(step, Instr))
    assert call.dst is not None
    operands = [each.buffer for each in call.sources if isinstance(each, Tile)]
    buffers = dict(zip(routine.tiles[1:], operands, strict=True)) | {store.reads()[0]: call.dst.buffer}

    def own(tile: Tile) -> Tile:
        if tile.buffer not in buffers:
            buffers[tile.buffer] = like(tile.buffer)
            buffers[tile.buffer].level = call.level
        return Tile(buffers[tile.buffer], tile.dtype)

    return (step.with_operands(own)._replace(level=call.level, note=call.note) for step in steps)


def _rounding_in_stores(steps: Iterable[Step]) -> Iterator[Step]:
    """A store rounds to a short float of a fixed type as it does to a dtype variable."""
    unrounded: dict[Tile | Scalar | None, tuple[Tile | Scalar, ...]] = {}
    for step in steps:
        if isinstance(step, Instr) and step.dst and step.dst.dtype in _SHORT_FLOATS:
            if step.op == "Cast" and step.mode == "RINT" and step.sources[0].dtype == FLOAT32:
                unrounded[step.dst] = step.sources
            elif step.op == "Store" and step.sources[0] in unrounded:
                step = step._replace(sources=unrounded[step.sources[0]], mode="narrow")
        yield step


def widens(step: Instr) -> bool:
    """A load can do this."""
    is_cast = step.op == "Cast" and step.dst is not None and step.dst.dtype == FLOAT32
    return step.op in ("Widen", "WidenInto") or (is_cast and step.sources[0].dtype in _SHORT_FLOATS)


def with_register_forms(steps: Sequence[Step], by_rows: bool) -> set[int]:
    """Their places. A mask is laid out differently in memory, so all that use one have the same form."""
    places = {place for place, step in enumerate(steps) if isinstance(step, Instr) and _has_form(step, by_rows)}
    masks = {
        place: own
        for place, step in enumerate(steps)
        if (own := {buffer for buffer in step.reads() + step.writes() if buffer.dtype is MASK})
    }
    while True:
        in_memory = {mask for place, own in masks.items() if place not in places for mask in own}
        if not (lost := {place for place, own in masks.items() if place in places and own & in_memory}):
            return places
        places -= lost


def _has_form(step: Instr, by_rows: bool) -> bool:
    if step.mode == "prod":
        return False  # no instruction multiplies the lanes of a register
    if step.dst is None or step.lanes is not None or step.scratch or (step.level == ROWS and not by_rows):
        return False
    tiles = [each for each in (*step.sources, step.dst) if isinstance(each, Tile) and each.buffer.dtype is not MASK]
    if not all(REGISTER_FORMS.has("Store", tile.buffer.dtype) for tile in tiles):
        return False
    if step.op in BITWISE and not any(tile.buffer.is_generic for tile in tiles):
        return len({tile.buffer.dtype.bits for tile in tiles}) <= 1
    if any(tile.dtype.bits != tile.buffer.dtype.bits for tile in tiles):
        return False
    if step.op in ("Widen", "WidenInto", *STORES):
        return True
    if any(tile.buffer.is_generic for tile in tiles):
        return False  # a lone instruction on narrow floats, which fills its lanes better in memory
    if step.op == "Cast":
        return step.mode in REGISTER_FORMS.cast_modes(tiles[0].dtype, tiles[1].dtype)
    return bool(tiles) and REGISTER_FORMS.has(step.op, tiles[0].dtype)


def with_registers_only(step: Instr) -> list[Instr]:
    """`Select` takes no scalar there."""
    if step.op != "Select" or not isinstance(scalar := step.sources[-1], Scalar):
        return [step]
    filled = whole(Buffer("filled", scalar.dtype, step.level))
    fill = Instr("Duplicate", filled, (scalar,), step.level, note=step.note)
    return [fill, step._replace(sources=(*step.sources[:-1], filled))]
