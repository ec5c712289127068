"""From a block of instructions to PTO's tiles, each with one type and one address for the whole kernel.

Tiles share an address where their lives allow. No value passes from one tile to another through such an address, so
the same text is right in auto mode, where the compiler places the tiles.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import UINT8, DType
from ascendgen.formula.graph import Host
from ascendgen.ir.buffers import MASK, Buffer, Cells, Level, Scalar, Tile, placed, whole
from ascendgen.ir.kernel import Block, Body, If, Instr, statements
from ascendgen.lower.allocate.placement import structured
from ascendgen.lower.allocate.slots import assign_slots, first_fit, moments
from ascendgen.lower.allocate.storage import Life, Lives, coalesce
from ascendgen.lower.allocate.variables import assign_variables
from ascendgen.lower.legalise import casts
from ascendgen.lower.pto.shapes import COLUMN, ELEMENT, ROW, TMP, WHOLE
from ascendgen.lower.sync import with_barriers
from ascendgen.targets.pto import Target

_BITWISE = ("And", "Or", "Not")
_EXPANSIONS = {ROW: ("ColExpand", WHOLE), COLUMN: ("RowExpand", WHOLE), ELEMENT: ("RowExpand", ROW)}


class Input(NamedTuple):
    """The instructions read it from `home`, which is whole whatever `form` it is loaded in."""

    home: Buffer
    form: Level


class Layout(NamedTuple):
    """A tile's one cell is its slot. Slots lie side by side, each as large as its first tile."""

    body: Body
    tiles: tuple[Buffer, ...]
    loaded: Mapping[str, Buffer]  # by tensor
    stored: Mapping[str, Buffer]
    slots: tuple[Buffer, ...]

    def host_scalars(self) -> Iterator[tuple[Host, DType]]:
        for each in statements(self.body):
            for operand in (
                each.sources if isinstance(each, Instr) else [each.condition] if isinstance(each, If) else ()
            ):
                if isinstance(operand, Scalar) and isinstance(operand.value, Host):
                    yield operand.value, operand.dtype


def lay_out(
    block: Block, inputs: Mapping[str, Input], stores: Mapping[str, Buffer], target: Target, reserved: Collection[str]
) -> Layout:
    """`stores` are the homes of the outputs. No tile gets one of the `reserved` names."""
    coalesced, lives = coalesce(block)
    assign_slots(coalesced, lives, {})  # only values that could share a slot may share a variable
    assign_variables(coalesced, lives, reserved)
    tiles = _Tiles(target, lives)
    loaded = {name: tiles.get(each.home.name, each.home.dtype, each.form) for name, each in inputs.items()}
    steps = [step for each in inputs.values() if each.home in lives for step in tiles.expand(each)]
    steps += tiles.translate([step for step in coalesced if isinstance(step, Instr)])
    stored = {name: tiles.written_as(home) for name, home in stores.items()}
    slots = first_fit(_moments(steps, loaded.values(), stored.values()), fits=_fits)
    final = {tile: placed(tile.name, tile.dtype, tile.level, "", Cells((slot,))) for tile, slot in slots.items()}
    body = structured((step.with_operands(lambda tile: Tile(final[tile.buffer], tile.dtype)), None) for step in steps)
    firsts = {slot: final[tile] for tile, slot in reversed(slots.items())}
    return Layout(
        body if target.orders_vector_work else with_barriers(body),
        tuple(final.values()),
        {name: final[tile] for name, tile in loaded.items()},
        {name: final[tile] for name, tile in stored.items()},
        tuple(firsts[slot] for slot in sorted(firsts)),
    )


class _Tiles:
    """Values that share a variable become one tile."""

    def __init__(self, target: Target, lives: Lives) -> None:
        self._target = target
        self._lives = lives
        self._tiles: dict[tuple[str, DType, Level], Buffer] = {}
        self._merged: dict[Buffer, Life] = {}

    def get(self, name: str, dtype: DType, form: Level = WHOLE) -> Buffer:
        return self._tiles.setdefault((name, dtype, form), Buffer(name, dtype, form))

    def written_as(self, home: Buffer) -> Buffer:
        return next(tile for tile in reversed(self._tiles.values()) if tile.name == home.name)

    def expand(self, loaded: Input) -> Iterator[Instr]:
        home, form = loaded
        while form != WHOLE:
            op, larger = _EXPANSIONS[form]
            dst, source = (whole(self.get(home.name, home.dtype, each)) for each in (larger, form))
            yield Instr(op, dst, (source,), larger, in_place=False)
            form = larger

    def translate(self, steps: Sequence[Instr]) -> Iterator[Instr]:
        self._merge_arms(steps)
        selects = 0
        for step in steps:
            lanes = _lanes(step)
            own = step.with_operands(lambda tile: self._operand(tile, lanes))  # noqa: B023
            if step.op == "Select":
                # On a2a3 TSELS writes its scratch from the scalar pipe, which does not wait for the last use.
                selects += not self._target.orders_vector_work
                own = own._replace(scratch=(whole(self.get(f"tmp{selects if selects > 1 else ''}", UINT8, TMP)),))
            yield own._replace(in_place=step.in_place and step.op != "Copy")

    def _merge_arms(self, steps: Sequence[Instr]) -> None:
        """What an arm computes in the place of its result must be in the result's own tile."""
        results: list[Life] = []
        for step in steps:
            if step.op == "End":
                results.pop()
            elif step.dst is not None:
                written = self._lives[step.dst.buffer]
                if result := next((each for each in results if each.root is written.root), None):
                    self._merged[step.dst.buffer] = result
                if step.op == "If":
                    results.append(written)

    def _operand(self, tile: Tile, lanes: DType | None) -> Tile:
        life = self._merged.get(tile.buffer) or self._lives[tile.buffer]
        return Tile(self.get(life.variable, life.dtype), lanes or tile.dtype)


def _moments(steps: Sequence[Instr], loaded: Iterable[Buffer], stored: Iterable[Buffer]) -> dict[Buffer, int]:
    """Those at which each tile holds a value."""
    held = dict.fromkeys(loaded, 1)
    since = dict.fromkeys(loaded, 0)
    depth = 0

    def hold(tile: Buffer, until: int) -> None:
        held[tile] = held.get(tile, 0) | moments(since[tile], until)

    for index, step in enumerate(steps):
        reading, writing = 2 * index + 1, 2 * index + 2
        depth += (step.op == "If") - (step.op == "End")
        for tile in step.reads():
            hold(tile, reading)
        for tile in step.writes():
            if not (depth and tile in since):  # in an arm, the value from before may be needed by the other
                since[tile] = writing if step.in_place else reading
            hold(tile, writing)
    for tile in stored:
        hold(tile, 2 * len(steps) + 1)
    return held


def _lanes(step: Instr) -> DType | None:
    """Bit operations take any integer type, so they need a view only of a float."""
    if step.op not in _BITWISE:
        return None
    dtypes = [buffer.dtype for buffer in step.reads() + step.writes()]
    return next((dtype for dtype in dtypes if not dtype.is_float), None) or casts.unsigned(dtypes[0])


def _fits(tile: Buffer, first: Buffer) -> bool:
    is_alike = tile.level == first.level != TMP and (tile.dtype is MASK) == (first.dtype is MASK)
    return is_alike and tile.dtype.bits <= first.dtype.bits
