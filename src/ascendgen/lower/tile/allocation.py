"""Giving values their storage: the schedule's own tensors where possible, else slots that are reused by liveness."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import count

from ascendgen.base.dtypes import FLOAT32
from ascendgen.lower.tile.program import MASK, Buffer, Call, Level, Step, Tile


class Lives:
    """For each buffer, the steps that first and last touch it."""

    def __init__(self, steps: list[Step]) -> None:
        self.first: dict[Buffer, int] = {}
        self.last: dict[Buffer, int] = {}
        for index, step in enumerate(steps):
            for buffer in step.reads() + step.writes():
                self.first.setdefault(buffer, index)
                self.last[buffer] = index


def root(buffer: Buffer) -> Buffer:
    """The last of the values that overwrite one another in place. It stands for their storage."""
    return buffer.heir or buffer


def without_dead_steps(steps: list[Step]) -> list[Step]:
    needed: set[Buffer] = set()
    kept = []
    for step in reversed(steps):
        if step.dst is None or step.op in ("Call", "If", "Store") or step.dst.buffer in needed:
            kept.append(step)
            needed.update(step.reads())
    return kept[::-1]


def with_copies_to_destroy(steps: list[Step]) -> list[Step]:
    """A step that destroys an operand gets a copy of it, unless it is a work value that nothing else needs."""
    if not any(step.destroys for step in steps):
        return steps
    lives = Lives(steps)
    readers = Counter(buffer for step in steps for buffer in step.reads())
    stored = {buffer for step in steps if step.op == "Store" for buffer in step.reads()}
    result = []
    for index, step in enumerate(steps):
        for tile in step.destroys:
            buffer = tile.buffer
            if buffer.role == "widened" and readers[buffer] == 1:
                buffer.role, buffer.home = "work", ""
                steps[lives.first[buffer]].op = "WidenInto"
            if (
                buffer.role != "work"
                or buffer in stored
                or lives.last[buffer] > index
                or step.reads().count(buffer) > 1
            ):
                copy = Tile(Buffer(buffer.dtype, buffer.level, f"{buffer.name}Copy", buffer.ctype), tile.dtype)
                result.append(Step("Copy", buffer.level, copy, (tile,)))
                result[-1].statement = step.statement
                position = step.sources.index(tile)
                step.sources = (*step.sources[:position], copy, *step.sources[position + 1 :])
                step.destroys = tuple(copy if each == tile else each for each in step.destroys)
        result.append(step)
    return result


class Coalescer:
    """Lets values share storage, and drops the copies that this makes needless."""

    def __init__(self, steps: list[Step]) -> None:
        self._steps = steps
        self._lives = Lives(steps)
        self._stores = Counter(step.dst.buffer.home for step in steps if step.op == "Store" and step.dst)
        self._other_uses: dict[str, list[int]] = defaultdict(list)
        self._block_starts: list[int] = []
        start = 0
        for index, step in enumerate(steps):
            start = index if step.op in ("If", "Else", "End") else start
            self._block_starts.append(start)
            for home in [buffer.home for buffer in step.reads()] + _named_tensors(step):
                self._other_uses[home].append(index)

    def run(self) -> list[Step]:
        replacements = {step: self._store(step) for step in self._steps if step.op == "Store"}
        for index in reversed(range(len(self._steps))):
            step = self._steps[index]
            if step not in replacements and self._overwrite_a_source(step, index) and step.op == "Copy":
                replacements[step] = []  # an arm of a branch computes straight into its result
        return [each for step in self._steps for each in replacements.get(step, (step,))]

    def _store(self, step: Step) -> list[Step]:
        """The steps that remain once a result is computed where it belongs, if it can be."""
        (source,), target = step.sources, step.dst
        assert isinstance(source, Tile) and target is not None
        if source.buffer.role == "bound" and source.buffer.home == target.buffer.home:
            return []
        narrows = step.mode == "narrow"
        remaining = []
        if not self._can_live_in(source.buffer, target.buffer.home):
            copy = Tile(Buffer(FLOAT32, step.level, "result"), FLOAT32) if narrows else target
            remaining.append(Step("Copy", step.level, copy, (source,)))
            source = copy
        if source is not target:
            buffer = source.buffer
            buffer.role = "result" if narrows else "bound"
            buffer.home, buffer.queued = target.buffer.home, target.buffer.queued
            if not narrows:
                buffer.dtype, buffer.ctype = target.buffer.dtype, target.buffer.ctype
        if narrows:
            remaining.append(Step("Narrow", step.level, target, (source,)))
        for each in remaining:
            each.statement = step.statement
        return remaining

    def _can_live_in(self, buffer: Buffer, home: str) -> bool:
        if buffer.role != "work" or self._stores[home] > 1:
            return False
        first, last = self._lives.first[buffer], self._lives.last[buffer]
        earliest = first + 1 if self._steps[first].in_place else first
        return not any(earliest <= index <= last for index in self._other_uses[home])

    def _overwrite_a_source(self, step: Step, index: int) -> bool:
        if step.dst is None or not step.in_place or step.dst.buffer.role == "widened":
            return False
        result = step.dst.buffer
        storage = root(result)
        for source in step.reads():
            if (
                source.role == "work"
                and self._lives.last[source] == index
                and self._lives.first[source] >= self._block_starts[index]
                and (source.dtype, source.level) == (result.dtype, result.level)
                and source.is_generic == result.is_generic
                and (not storage.home or self._can_live_in(source, storage.home))
            ):
                source.heir = storage
                source.role, source.home, source.queued = storage.role, storage.home, storage.queued
                maker = self._steps[self._lives.first[source]]
                if not source.named and maker.statement == step.statement and maker.op not in ("Call", "Duplicate"):
                    source.name, source.named = result.name, result.named
                return True
        return False


def _named_tensors(step: Step) -> list[str]:
    return [*step.detail.updates, *step.detail.uses] if isinstance(step.detail, Call) else []


def assign_slots(steps: list[Step]) -> tuple[dict[Level, int], dict[Level, int]]:
    """Gives each buffer the lowest free slot. Returns how many slots and masks each level needs."""
    lives = Lives(steps)
    ends: dict[Buffer, int] = {}
    for buffer, last in lives.last.items():
        ends[root(buffer)] = max(last, ends.get(root(buffer), last))
    holders: dict[tuple[Level, bool], dict[int, Buffer]] = defaultdict(dict)
    for index, step in enumerate(steps):
        for buffer in step.writes():
            storage = root(buffer)
            if storage.role != "bound" and storage.slot < 0:
                pool = holders[storage.level, storage.dtype is MASK]
                busy = {slot for slot, holder in pool.items() if ends[holder] >= index}
                if step.in_place and step.dst and buffer is step.dst.buffer:
                    busy -= _dying_slots(storage, step.reads(), ends, index)
                width = len(storage.slots)
                storage.slot = next(slot for slot in count(0, width) if busy.isdisjoint(range(slot, slot + width)))
                pool.update(dict.fromkeys(storage.slots, storage))
            buffer.slot = storage.slot
    return _extents(steps)


def _dying_slots(result: Buffer, sources: Iterable[Buffer], ends: dict[Buffer, int], index: int) -> set[int]:
    """A result may take the place of a source only if their elements line up."""
    return {
        slot
        for source in sources
        if ends[root(source)] == index and (source.level, source.dtype.bits) == (result.level, result.dtype.bits)
        for slot in source.slots
        if source.slot >= 0
    }


def _extents(steps: list[Step]) -> tuple[dict[Level, int], dict[Level, int]]:
    """A float tensor is its own wide form, so the slot that a narrower one would use is not counted."""
    floats = {
        buffer.home
        for step in steps
        if step.op in ("Widen", "Narrow")
        for buffer in step.reads() + step.writes()
        if buffer.role == "bound" and buffer.dtype == FLOAT32
    }
    slots: dict[Level, int] = {}
    masks: dict[Level, int] = {}
    for step in steps:
        for buffer in step.writes():
            if buffer.slot >= 0 and buffer.home not in floats:
                extents = masks if buffer.dtype is MASK else slots
                extents[buffer.level] = max(buffer.slots.stop, extents.get(buffer.level, 0))
    return slots, masks
