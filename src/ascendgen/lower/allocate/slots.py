"""Sharing the slots of a work area by liveness."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ascendgen.base.dtypes import FLOAT32, DType
from ascendgen.ir.buffers import MASK, Level
from ascendgen.lower.allocate.storage import Life, Lives, Step

_SLOT_BYTES = 4
_MASKS_PER_BYTE = 4  # a mask gets two bits per element, which keeps it aligned in a tile of 128

_Tenant = TypeVar("_Tenant", bound=Hashable)


class Room(NamedTuple):
    slots: int
    masks: int = 0

    def joined(self, other: Room) -> Room:
        return Room(max(self.slots, other.slots), max(self.masks, other.masks))

    @property
    def bytes_each(self) -> int:
        """For each element of the level."""
        return _SLOT_BYTES * self.slots - (-self.masks // _MASKS_PER_BYTE)


def slot_width(dtype: DType) -> int:
    return 2 if dtype.bits == 64 else 1


def moments(first: int, last: int) -> int:
    """A bit for each moment from `first` to `last`. Step i reads at moment 2 i + 1, and writes at the next."""
    return (2 << last) - (1 << first)


def first_fit(
    tenants: Mapping[_Tenant, int],
    width: Callable[[_Tenant], int] = lambda tenant: 1,
    fits: Callable[[_Tenant, _Tenant], bool] = lambda tenant, first_there: True,
) -> dict[_Tenant, int]:
    """The lowest slot for each that is free at all its `moments`, and that `fits` it as its first tenant shaped it."""
    busy: dict[int, int] = {}
    shaped_by: dict[int, _Tenant] = {}
    slots = {}
    for tenant, life in tenants.items():
        count = width(tenant)
        slots[tenant] = first = next(
            slot
            for slot in itertools.count(0, count)
            if not (busy.get(slot, 0) | busy.get(slot + count - 1, 0)) & life
            and (slot not in shaped_by or fits(tenant, shaped_by[slot]))
        )
        for slot in range(first, first + count):
            busy[slot] = busy.get(slot, 0) | life
            shaped_by.setdefault(slot, tenant)
    return slots


def assign_slots(steps: Sequence[Step], lives: Lives, kept: Mapping[Level, int]) -> dict[Level, Room]:
    """Sets the `slot` of each life that needs one. Returns the room that each level takes, `kept` slots included."""
    spans: dict[Life, tuple[int, int]] = {}
    for buffer, life in lives.items():
        if life.residence == "home":
            continue
        born, dying = steps[life.first], steps[life.last]
        # A result may take the place of a source only if their elements line up.
        lines_up = all((each.level, each.dtype.bits) == (life.level, life.dtype.bits) for each in born.reads())
        is_result = born.in_place and born.dst is not None and born.dst.buffer is buffer
        first = 2 * life.first + (2 if is_result and lines_up else 1)
        last = 2 * life.last + (2 if buffer in dying.writes() else 1)
        before = spans.get(life.root, (first, last))
        spans[life.root] = min(before[0], first), max(before[1], last)
    pools: dict[tuple[Level, bool], dict[Life, int]] = {}
    for storage, span in spans.items():
        pools.setdefault((storage.level, storage.dtype is MASK), {})[storage] = moments(*span)
    room = {level: Room(count) for level, count in kept.items()}
    for (level, are_masks), tenants in pools.items():
        offset = 0 if are_masks else kept.get(level, 0)
        offset += offset % max(slot_width(storage.dtype) for storage in tenants)
        for storage, slot in first_fit(tenants, lambda storage: slot_width(storage.dtype)).items():
            storage.slot = offset + slot
            # A float is its own wide form, so it leaves the slot that a narrower one would take unused.
            end = 0 if storage.home and storage.home.dtype == FLOAT32 else storage.slot + slot_width(storage.dtype)
            own = Room(0, end) if are_masks else Room(end)
            room[level] = own.joined(room.get(level, own))
    for life in lives.values():
        life.slot = life.root.slot
    return room
