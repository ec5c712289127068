"""Which values of a block share storage, and which copies that makes needless."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

from ascendgen.base.dtypes import FLOAT32
from ascendgen.ir.buffers import Buffer, Tile, whole
from ascendgen.ir.kernel import Block, Instr, Intrinsic

Step = Instr | Intrinsic
BRANCHING = ("If", "Else", "End")

# `slot` is in the work area, and `home` is a placed buffer. The other two stand for one whose type is a dtype variable:
# they are that buffer itself where it is float, and a slot where it is narrower.
Residence = Literal["slot", "home", "widened", "result"]


class Life:
    """What allocation learns of a buffer: the steps that first and last touch it, and where it is in between."""

    __slots__ = (
        "ctype", "dtype", "first", "heir", "home", "last", "level", "name", "named", "residence", "slot", "variable",
    )  # fmt: skip

    def __init__(self, buffer: Buffer, first: int) -> None:
        is_placed = buffer.place is not None
        self.first = self.last = first
        self.dtype, self.ctype, self.level = buffer.dtype, buffer.ctype, buffer.level
        self.name, self.named = buffer.name, buffer.named
        self.residence: Residence = "home" if is_placed else "slot"
        self.home = buffer if is_placed else None
        self.heir: Life | None = None  # the last of the values that overwrite this one in place
        self.slot = -1
        self.variable = buffer.name if is_placed else ""

    @property
    def root(self) -> Life:
        """It stands for the storage of all that overwrite one another."""
        return self.heir or self


Lives = dict[Buffer, Life]


def coalesce(block: Block) -> tuple[list[Step], Lives]:
    steps = _with_copies(without_dead_steps(block.steps))
    coalescer = _Coalescer(steps)
    steps = coalescer.run()
    lives = _lives(steps)
    for buffer, life in lives.items():
        known = lives[buffer] = coalescer.lives.get(buffer, life)
        known.first, known.last = life.first, life.last
    return steps, lives


def _lives(steps: Sequence[Step]) -> Lives:
    lives: Lives = {}
    for index, step in enumerate(steps):
        for buffer in step.reads() + step.writes():
            if buffer in lives:
                lives[buffer].last = index
            else:
                lives[buffer] = Life(buffer, index)
        if step.op == "Widen" and step.dst:
            lives[step.dst.buffer].residence, lives[step.dst.buffer].home = "widened", step.reads()[0]
    return lives


def without_dead_steps(steps: Sequence[Step]) -> list[Step]:
    needed: set[Buffer] = set()
    kept = []
    for step in reversed(steps):
        if step.dst is None or step.op in ("If", "Store") or step.dst.buffer in needed:
            kept.append(step)
            needed.update(step.reads())
    return kept[::-1]


def _with_copies(steps: list[Step]) -> list[Step]:
    """A step that destroys an operand gets a copy of it, unless it is a temporary that nothing else needs."""
    readers = Counter(buffer for step in steps for buffer in step.reads())
    stored = {buffer for step in steps if step.op == "Store" for buffer in step.reads()}
    destroyed = {tile.buffer for step in steps for tile in step.destroys}
    if not destroyed and not any(step.op == "Widen" and step.writes()[0] in stored for step in steps):
        return steps
    # A float that is only widened to be destroyed or stored may as well be copied by that step.
    steps = [
        step._replace(op="WidenInto")
        if isinstance(step, Instr) and step.op == "Widen" and _is_all_for(step.writes()[0], destroyed | stored, readers)
        else step
        for step in steps
    ]
    lives = _lives(steps)
    result: list[Step] = []
    for index, step in enumerate(steps):
        if isinstance(step, Intrinsic):
            arguments = list(step.arguments)
            for place, tile in enumerate(arguments):
                if not isinstance(tile, Tile) or step.function.effect(place) != "d":
                    continue
                buffer, life = tile.buffer, lives[tile.buffer]
                if life.residence != "slot" or buffer in stored or life.last > index or step.reads().count(buffer) > 1:
                    name = f"{buffer.name.removesuffix('Local')}Copy"
                    arguments[place] = copy = Tile(Buffer(name, buffer.dtype, buffer.level, buffer.ctype), tile.dtype)
                    result.append(Instr("Copy", copy, (tile,), buffer.level, note=step.note))
            step = step._replace(arguments=tuple(arguments))
        result.append(step)
    return result


def _is_all_for(buffer: Buffer, consumed: set[Buffer], readers: Counter[Buffer]) -> bool:
    return buffer in consumed and readers[buffer] == 1


class _Coalescer:
    def __init__(self, steps: list[Step]) -> None:
        self._steps = steps
        self.lives = _lives(steps)
        self._stores = Counter(step.dst.buffer for step in steps if step.op == "Store" and step.dst)
        self._reads: dict[Buffer | None, list[int]] = defaultdict(list)  # of each placed buffer
        self._arm_starts: list[int] = []
        start = 0
        for index, step in enumerate(steps):
            start = index if step.op in BRANCHING else start
            self._arm_starts.append(start)
            for buffer in step.reads():
                self._reads[self.lives[buffer].home].append(index)

    def run(self) -> list[Step]:
        steps = self._steps
        replacements = {
            index: self._store(step)
            for index, step in enumerate(steps)
            if isinstance(step, Instr) and step.op == "Store"
        }
        for index in reversed(range(len(steps))):
            if index not in replacements and self._overwrite_a_source(index) and steps[index].op == "Copy":
                replacements[index] = []  # an arm of a branch computes straight into its result
        return [each for index, step in enumerate(steps) for each in replacements.get(index, (step,))]

    def _store(self, step: Instr) -> list[Step]:
        """The steps that remain once a result is computed where it belongs, if it can be."""
        (source,), target = step.sources, step.dst
        assert isinstance(source, Tile) and target is not None
        life = self.lives[source.buffer]
        if life.residence == "home" and life.home is target.buffer:
            return []
        narrows = step.mode == "narrow"
        remaining: list[Step] = []
        if not self._can_live_in(life, target.buffer):
            copy = whole(Buffer("result", FLOAT32, step.level)) if narrows else target
            remaining.append(step._replace(op="Copy", dst=copy, mode=""))
            source = copy
            life = self.lives.setdefault(copy.buffer, Life(copy.buffer, 0))
        if source is not target:
            life.residence, life.home = "result" if narrows else "home", target.buffer
            if not narrows:
                life.dtype, life.ctype = target.buffer.dtype, target.buffer.ctype
        if narrows:
            remaining.append(step._replace(op="Narrow", sources=(source,), mode=""))
        return remaining

    def _can_live_in(self, life: Life, home: Buffer) -> bool:
        if life.residence != "slot" or self._stores[home] > 1:
            return False
        earliest = life.first + 1 if self._steps[life.first].in_place else life.first
        return not any(earliest <= index <= life.last for index in self._reads[home])

    def _overwrite_a_source(self, index: int) -> bool:
        step = self._steps[index]
        if step.dst is None or not step.in_place:
            return False
        result = self.lives[step.dst.buffer]
        storage = result.root
        # A tile of constants is the last choice, so that a chain of steps stays in one variable.
        for buffer in sorted(step.reads(), key=lambda each: self._steps[self.lives[each].first].op == "Duplicate"):
            source = self.lives[buffer]
            if (
                source.residence == "slot"
                and source.last == index
                and source.first >= self._arm_starts[index]
                and (source.dtype, source.level) == (result.dtype, result.level)
                and buffer.is_generic == (result.dtype.is_float and result.ctype != result.dtype.ctype)
                and (storage.home is None or self._can_live_in(source, storage.home))
            ):
                source.heir = storage
                source.residence, source.home = storage.residence, storage.home
                maker = self._steps[source.first]
                if not source.named and maker.note == step.note and maker.op != "Duplicate":
                    source.name, source.named = result.name, result.named
                return True
        return False
