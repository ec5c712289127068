"""From a tile program to PTO's tiles, each with one type and one address for the whole kernel.

Tiles share an address where their lives allow. No value passes from one tile to another through such an address, so
the same text is right in auto mode, where the compiler places the tiles.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import UINT8, DType
from ascendgen.lower.pto.shapes import COLUMN, ELEMENT, ROW, TMP, WHOLE
from ascendgen.lower.tile import casts
from ascendgen.lower.tile.allocation import root
from ascendgen.lower.tile.barriers import place_barriers
from ascendgen.lower.tile.program import MASK, Buffer, Level, Scalar, Step, Tile
from ascendgen.targets.pto import Target

_BITWISE = ("And", "Or", "Not")
_EXPANSIONS = {ROW: ("ColExpand", WHOLE), COLUMN: ("RowExpand", WHOLE), ELEMENT: ("RowExpand", ROW)}


class Load(NamedTuple):
    """An input. The tile program reads it from `home`, which is whole whatever `form` it is loaded in."""

    home: str
    dtype: DType
    form: Level


class Layout(NamedTuple):
    """A tile is a Buffer with a `name` and a `slot`. Slots lie side by side, each as large as its first tile."""

    steps: tuple[Step, ...]
    tiles: tuple[Buffer, ...]
    loaded: Mapping[str, Buffer]  # by tensor
    stored: Mapping[str, Buffer]
    slots: tuple[Buffer, ...]


def lay_out(steps: Sequence[Step], loads: Mapping[str, Load], stores: Mapping[str, str], target: Target) -> Layout:
    """`stores` are the homes of the outputs."""
    tiles = _Tiles(target)
    loaded = {name: tiles.get(*load) for name, load in loads.items()}
    read = {buffer.home for step in steps for buffer in step.reads()}
    placed = [step for load in loads.values() if load.home in read for step in tiles.expand(load)]
    placed += tiles.translate(steps)
    stored = {name: tiles.written_as(home) for name, home in stores.items()}
    lives = _lives(placed, loaded.values(), stored.values())
    slots = _assign_slots(lives)
    if not target.orders_vector_work:
        place_barriers(placed, busy_on_entry=False)
    return Layout(tuple(placed), tuple(lives), loaded, stored, slots)


class _Tiles:
    """Values that the tile program keeps in one variable become one tile."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._tiles: dict[tuple[str, DType, Level], Buffer] = {}
        self._merged: dict[Buffer, Buffer] = {}

    def get(self, name: str, dtype: DType, form: Level = WHOLE) -> Buffer:
        return self._tiles.setdefault((name, dtype, form), Buffer(dtype, form, name))

    def written_as(self, home: str) -> Buffer:
        return next(tile for tile in reversed(self._tiles.values()) if tile.name == home)

    def expand(self, load: Load) -> Iterator[Step]:
        form = load.form
        while form != WHOLE:
            op, larger = _EXPANSIONS[form]
            dst, source = (Tile(self.get(load.home, load.dtype, each), load.dtype) for each in (larger, form))
            step = Step(op, larger, dst, (source,))
            step.in_place = False
            yield step
            form = larger

    def translate(self, steps: Sequence[Step]) -> Iterator[Step]:
        self._merge_arms(steps)
        selects = 0
        for step in steps:
            lanes = _lanes(step)
            dst = step.dst and self._operand(step.dst, lanes)
            sources = (each if isinstance(each, Scalar) else self._operand(each, lanes) for each in step.sources)
            own = Step(step.op, WHOLE, dst, tuple(sources), step.mode)
            own.statement, own.in_place = step.statement, step.in_place and step.op != "Copy"
            if step.op == "Select":
                # On a2a3 TSELS writes its scratch from the scalar pipe, which does not wait for the last use.
                selects += not self._target.orders_vector_work
                own.scratch = (Tile(self.get(f"tmp{selects if selects > 1 else ''}", UINT8, TMP), UINT8),)
            yield own

    def _merge_arms(self, steps: Sequence[Step]) -> None:
        """What an arm computes in the place of its result must be in the result's own tile."""
        results: list[Buffer] = []
        for step in steps:
            if step.op == "End":
                results.pop()
            elif step.dst is not None:
                written = step.dst.buffer
                if result := next((each for each in results if root(each) is root(written)), None):
                    self._merged[written] = result
                if step.op == "If":
                    results.append(written)

    def _operand(self, tile: Tile, lanes: DType | None) -> Tile:
        buffer = self._merged.get(tile.buffer, tile.buffer)
        return Tile(self.get(buffer.variable, buffer.dtype), lanes or tile.dtype)


def _lives(steps: Sequence[Step], loaded: Iterable[Buffer], stored: Iterable[Buffer]) -> dict[Buffer, int]:
    """For each tile, a bit for each moment at which it holds a value. A step reads at one moment, then writes."""
    lives = dict.fromkeys(loaded, 1)
    since = dict.fromkeys(loaded, 0)
    depth = 0

    def hold(tile: Buffer, until: int) -> None:
        lives[tile] = lives.get(tile, 0) | (2 << until) - (1 << since[tile])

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
    return lives


def _lanes(step: Step) -> DType | None:
    """Bit operations take any integer type, so they need a view only of a float."""
    if step.op not in _BITWISE:
        return None
    dtypes = [buffer.dtype for buffer in step.reads() + step.writes()]
    return next((dtype for dtype in dtypes if not dtype.is_float), None) or casts.unsigned(dtypes[0])


def _assign_slots(lives: Mapping[Buffer, int]) -> tuple[Buffer, ...]:
    """Each tile takes the smallest slot that holds it and is free for all its life."""
    slots: list[Buffer] = []
    busy: list[int] = []
    for tile, life in lives.items():
        free = [index for index, slot in enumerate(slots) if not busy[index] & life and _fits(tile, slot)]
        tile.slot = min(free, key=lambda index: slots[index].dtype.bits, default=len(slots))
        if not free:
            slots.append(tile)
            busy.append(0)
        busy[tile.slot] |= life
    return tuple(slots)


def _fits(tile: Buffer, slot: Buffer) -> bool:
    is_alike = tile.level == slot.level != TMP and (tile.dtype is MASK) == (slot.dtype is MASK)
    return is_alike and tile.dtype.bits <= slot.dtype.bits
