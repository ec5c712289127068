"""Which loop computes each value of a block, and which values pass through memory.

A step with a register form waits until something has to be in memory: a result, or an operand of a step that has none.
A loop then computes all that those need. A value that a later loop needs too is computed again if that is cheap, and
otherwise the earlier loop stores it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import UINT32
from ascendgen.ir.buffers import MASK, ROWS, Buffer, Level, Tile, whole
from ascendgen.ir.kernel import Instr
from ascendgen.lower.allocate.storage import BRANCHING, Step
from ascendgen.lower.registers.forms import STORES, like, widens, with_register_forms, with_registers_only
from ascendgen.targets.registers import ISSUE_CYCLES, MASK_REGISTERS, REGISTERS

KEPT_CONSTANTS = 8
_MOST_LIVE = REGISTERS - KEPT_CONSTANTS - 2
_MOST_LIVE_MASKS = MASK_REGISTERS - 3
# Up to this many cycles, computing a value again beats a store, a load and the room for it.
_CHEAP_CYCLES = 3
_FREE = ("Widen", "WidenInto", "Duplicate", "Spread")


class NoRegisterForm(Exception):
    """The block has to stay as it is."""


class Loop:
    """One trip over the elements, or over the rows, which may hold loops over each row's elements.

    Its body has instructions, stores, and `Load`s, which give a buffer's name to the value that they fetch.
    """

    def __init__(self, level: Level) -> None:
        self.level = level
        self.body: list[Instr | Loop] = []
        self.has: set[Buffer] = set()
        self.saves: dict[Buffer, Buffer] = {}  # values that it stores for others, each with where
        self.row_values: list[Buffer] = []  # that it takes from the loop around it
        self.reductions: list[Instr] = []

    def instructions(self) -> list[Instr]:
        return [step for each in self.body for step in (each.instructions() if isinstance(each, Loop) else [each])]

    def homes(self) -> list[Buffer]:
        """Those of the loops that it holds too."""
        return [*self.saves.values(), *(home for each in self.body if isinstance(each, Loop) for home in each.homes())]

    def loads_any(self, buffers: Iterable[Buffer]) -> bool:
        return not set(buffers).isdisjoint(step.reads()[0] for step in self.instructions() if step.op == "Load")


class Job(NamedTuple):
    """The loops of one vector function. Each may load what the ones before it stored."""

    loops: tuple[Loop, ...]


class Fusion:
    def __init__(self, steps: Sequence[Step], by_rows: bool) -> None:
        self._by_rows = by_rows
        self._result: list[Step | Job] = []
        self._makers: dict[Buffer, Instr] = {}  # in the block's order
        self._places: dict[Buffer, int] = {}
        self._computed: dict[Buffer, Loop] = {}  # where first
        self._homes: dict[Buffer, Buffer] = {}
        self._stores: list[Instr] = []  # that wait for a loop
        self._last_cut = 0
        self._steps, self._updated = _with_updates_last(steps, with_register_forms(steps, by_rows))
        self._last_reads = {buffer: place for place, (step, _) in enumerate(self._steps) for buffer in step.reads()}

    def run(self) -> list[Step | Job]:
        live: set[Buffer] = set()
        before_branches: list[tuple[dict[Buffer, Loop], dict[Buffer, Buffer], set[Buffer]]] = []
        for place, (step, has_form) in enumerate(self._steps):
            if has_form and isinstance(step, Instr) and step.op not in STORES:
                self._makers[step.writes()[0]], self._places[step.writes()[0]] = step, place
                live.update(step.reads(), step.writes() * (step.op != "Duplicate"))
                live = {each for each in live if self._last_reads.get(each, 0) > place}
                masks = sum(each.dtype is MASK for each in live)
                if masks > _MOST_LIVE_MASKS or len(live) - masks > _MOST_LIVE:
                    self._cut(place)
                    live = set()
            elif has_form and isinstance(step, Instr) and self._is_for_a_loop(step):
                self._stores.append(step)
            else:
                if step.op == "If":
                    self._cut(place)
                    before_branches.append((dict(self._computed), dict(self._homes), set(self._makers)))
                elif step.op in BRANCHING:
                    self._finish([])
                    computed, homes, made = before_branches[-1] if step.op == "Else" else before_branches.pop()
                    self._computed, self._homes = dict(computed), dict(homes)
                    self._makers = {value: maker for value, maker in self._makers.items() if value in made}
                self._in_memory(step)
        self._finish([])
        return self._result

    def _is_for_a_loop(self, store: Instr) -> bool:
        return store.reads()[0] in self._makers or store.writes()[0] in self._updated

    def _in_memory(self, step: Step) -> None:
        if wanted := [each for each in step.reads() if each in self._makers and each not in self._homes]:
            self._finish(wanted)
        if any(self._homes.get(each, each).dtype != each.dtype for each in step.reads()):
            raise NoRegisterForm
        self._result.append(step.with_operands(lambda tile: tile._replace(buffer=self._home(tile.buffer))))

    def _home(self, value: Buffer) -> Buffer:
        return self._homes.get(value, value)

    def _cut(self, place: int) -> None:
        """No loop goes on past here."""
        pending = [value for value in self._makers if self._last_reads.get(value, 0) > place]
        wanted: dict[Buffer, None] = {}
        for value in pending:
            if value.dtype is MASK:
                pending += [
                    each for each in self._makers[value].reads() if each in self._makers and each not in pending
                ]
            elif value not in self._homes and not self._is_cheap(value):
                wanted[value] = None
        self._finish(list(wanted))
        self._last_cut = place

    def _is_cheap(self, value: Buffer) -> bool:
        cycles, pending = -1, [value]  # it would take one load anyway
        for each in pending:
            step = self._makers.get(each)
            if step is None or each in self._homes:
                cycles += 1
            elif step.op == "Reduce":
                return False
            elif step.op != "Spread":
                cycles += 0 if step.op in _FREE else ISSUE_CYCLES.get(step.op, 1)
                pending += [operand for operand in dict.fromkeys(step.reads()) if operand not in pending]
            if cycles > _CHEAP_CYCLES:
                return False
        return True

    def _save(self, value: Buffer, loop: Loop) -> None:
        home = self._homes[value] = loop.saves[value] = like(value)
        if self._is_unaligned(home):
            home.dtype, home.ctype = UINT32, UINT32.ctype  # whole lanes, which only a loop can read

    def _is_unaligned(self, buffer: Buffer) -> bool:
        """The planner starts each row on a block for the stage's operands and for words, and knows of nothing else."""
        return self._by_rows and buffer.level != ROWS and buffer.dtype.bits < 32

    def _finish(self, wanted: Sequence[Buffer]) -> None:
        """Adds loops for the stores that wait, and that put the `wanted` values in memory."""
        for value in wanted:
            if value in self._computed and value not in self._homes:
                self._save(value, self._computed[value])
        wanted = [value for value in dict.fromkeys(wanted) if value not in self._homes]
        stores, self._stores = self._stores, []
        if not self._by_rows:
            for level in dict.fromkeys([*(store.level for store in stores), *(value.level for value in wanted)]):
                loop = Loop(level)
                self._fill(loop, [], [s for s in stores if s.level == level], [v for v in wanted if v.level == level])
                self._result.append(Job((loop,)))
        elif stores or wanted:
            self._result.append(Job(self._row_loops(stores, wanted)))

    def _still_to_compute(self, roots: Iterable[Buffer], level: Level | None = None) -> list[Buffer]:
        found: set[Buffer] = set()
        pending = list(roots)
        while pending:
            value = pending.pop()
            is_new = value in self._makers and value not in self._computed and value not in found
            if is_new and level in (None, value.level):
                found.add(value)
                pending += self._makers[value].reads()
        return sorted(found, key=self._places.__getitem__)

    def _row_loops(self, stores: Sequence[Instr], wanted: Sequence[Buffer]) -> tuple[Loop, ...]:
        """A row is walked once for each reduction that needs an earlier one, and once more for full results."""
        values = self._still_to_compute([*wanted, *(store.reads()[0] for store in stores)])
        walks: dict[Buffer, int] = {}  # before it is known
        for value in values:
            step = self._makers[value]
            walks[value] = max((walks.get(each, 0) for each in step.reads()), default=0) + (step.op == "Reduce")
        last = max(walks.values(), default=0)

        def due(store: Instr) -> int:
            return last if store.writes()[0] in self._updated else walks.get(store.reads()[0], 0)

        nests = [Loop(ROWS)]
        row_values = [value for value in values if value.level == ROWS]
        for number in range(last + 1):
            reductions = [self._makers[each] for each in row_values if walks[each] == number + 1]
            reductions = [step for step in reductions if step.op == "Reduce"]
            own_stores = [store for store in stores if due(store) == number]
            own_wanted = [value for value in wanted if walks[value] == number]
            self._compute(nests[-1], [each for each in row_values if walks[each] == number])
            tile_stores = [store for store in own_stores if store.level != ROWS]
            tile_wanted = [value for value in own_wanted if value.level != ROWS]
            if roots := [*(step.reads()[0] for step in (*reductions, *tile_stores)), *tile_wanted]:
                walk = Loop(roots[0].level)
                self._fill(walk, reductions, tile_stores, tile_wanted)
                # One fence between two loops over the rows costs far less than one in each row.
                nests += [Loop(ROWS)] * walk.loads_any(nests[-1].homes())
                for value in walk.row_values:
                    self._provide(nests[-1], value)
                nests[-1].body.append(walk)
                for step in reductions:
                    nests[-1].has.add(step.writes()[0])
                    self._computed[step.writes()[0]] = nests[-1]
            row_stores = [store for store in own_stores if store.level == ROWS]
            self._fill(nests[-1], [], row_stores, [value for value in own_wanted if value.level == ROWS])
        return tuple(nests)

    def _fill(self, loop: Loop, reductions: Sequence[Instr], stores: Sequence[Instr], wanted: Sequence[Buffer]) -> None:
        ends = [*reductions, *stores]
        updates = [step for step in stores if step.writes()[0] in self._updated]
        loop.reductions += reductions
        for value in self._still_to_compute([*(step.reads()[0] for step in ends), *wanted], loop.level):
            self._compute(loop, [value])
            if value in loop.has:
                loop.body += [step for step in ends if step.reads()[0] is value and step not in updates]
        for step in ends:
            self._provide(loop, step.reads()[0])
        for value in wanted:
            if value not in self._homes:
                self._provide(loop, value)
            if value not in self._homes:
                self._save(value, loop)
        done = set(map(id, loop.body))
        loop.body += [step for step in ends if id(step) not in done]

    def _compute(self, loop: Loop, values: Iterable[Buffer]) -> None:
        """What costs nothing, or was put off at a cut, waits for its first use."""
        for value in values:
            if self._makers[value].op not in _FREE and self._places[value] >= self._last_cut:
                self._provide(loop, value)

    def _provide(self, loop: Loop, value: Buffer) -> None:
        if value in loop.has:
            return
        loop.has.add(value)
        step = self._makers.get(value)
        is_dear = value in self._computed and value.dtype is not MASK and not self._is_cheap(value)
        if is_dear and value not in self._homes:
            self._save(value, self._computed[value])
        if step is None or (value in self._homes and step.op != "Duplicate"):
            loop.body.append(self._load(value, self._home(value)))
            return
        self._computed.setdefault(value, loop)
        if widens(step) and step.reads()[0] not in self._makers:
            loop.body.append(self._load(value, step.reads()[0])._replace(mode="widen", note=step.note))
            return
        if step.op == "Spread":
            loop.row_values += step.reads()
        else:
            for operand in step.reads():
                self._provide(loop, operand)
        loop.body.append(step)

    def _load(self, value: Buffer, home: Buffer) -> Instr:
        made_by = (step for step in self._result if isinstance(step, Instr))
        if home.place is None and self._is_unaligned(home) and any(home in step.writes() for step in made_by):
            raise NoRegisterForm
        return Instr("Load", whole(value), (Tile(home, home.dtype),), value.level)


def _with_updates_last(steps: Sequence[Step], forms: set[int]) -> tuple[list[tuple[Step, bool]], set[Buffer]]:
    """Each with whether it has a register form, and the buffers that are loaded and then stored.

    A load may come as late as the last loop, so those stores do too.
    """
    loaded = {buffer for place in forms for buffer in steps[place].reads() if buffer.place is not None}
    early: list[tuple[Step, bool]] = []
    updates: list[tuple[Step, bool]] = []
    for place, step in enumerate(steps):
        if not loaded.isdisjoint(step.writes()):
            if place not in forms:
                raise NoRegisterForm
            updates.append((step, True))
        elif place in forms and isinstance(step, Instr):
            early += [(each, True) for each in with_registers_only(step)]
        else:
            early.append((step, False))
    return early + updates, {step.writes()[0] for step, _ in updates}
