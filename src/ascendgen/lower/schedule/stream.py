"""Rows that take several tiles: one pass for each fold that needs an earlier one, and one more for a full result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import FLOAT32, INT32, DType
from ascendgen.formula import host
from ascendgen.ir.buffers import CURSOR, ROWS, Buffer, whole
from ascendgen.ir.combiner import Fold, Folding, merge
from ascendgen.ir.kernel import (
    ALL_CORES,
    Body,
    If,
    Instr,
    Intrinsic,
    Invoke,
    Kernel,
    Let,
    Member,
    Method,
    Schedule,
    Statement,
    Use,
)
from ascendgen.ir.scalars import Converted, Part
from ascendgen.ir.stage import Store
from ascendgen.ir.symbols import Symbols, camel, capitalised, describe
from ascendgen.ir.values import Held, Measure, Reduction, Role, Spread, Value, Values, below
from ascendgen.lower.schedule.operands import (
    StageOperand,
    StageOperands,
    each_tile,
    own_tiles,
    seek,
)
from ascendgen.lower.schedule.rows import KEPT_TILE, PART, PARTIALS, ROW_PARAMETERS, SPLIT, started, with_partials
from ascendgen.lower.schedule.strided import Strided
from ascendgen.targets import runtime


class _Running(NamedTuple):
    """A fold's states, as the row goes by."""

    folding: Folding
    operands: tuple[Value, ...]
    lead: Held
    states: tuple[Held, ...]


class _Total(NamedTuple):
    reduction: Reduction
    pass_number: int  # from 1
    stem: str


class Stream:
    """With `always_splits` there is only one row, so a core never has more than a part of it."""

    def __init__(self, operands: StageOperands, values: Values, *, always_splits: bool) -> None:
        self._operands = operands
        self._values = values
        self._names = Symbols()
        self._totals: dict[Held, _Total] = {}
        self._running: dict[Hashable, _Running] = {}
        self._kept: dict[Value, Buffer] = {}
        self._methods: list[Method] = []
        self._by_one_core: list[Statement] = []
        self._by_parts: list[list[Statement]] = [[]]  # between barriers of all cores
        self.readings: Counter[StageOperand] = Counter()
        self.uses = [Use(Schedule.STREAM, (False,)), Use(Schedule.SPLIT, (True,), waits=True)]
        if always_splits:
            self.uses = [Use(Schedule.SPLIT, waits=True)]

        stores = operands.stage.stores
        rebuilt = values.rebuilt((store.value for store in stores), self._from_totals)
        operands.follow(rebuilt)
        for held, total in self._totals.items():
            self._kept[held] = operands.kept(held.named(total.stem).name, held.dtype, ROWS)
        results = [(store, rebuilt[store.value]) for store in stores]
        tile_roots = [root for store, root in results if store.over != Role.PARALLEL]
        tile_roots += [operand for running in self._running.values() for operand in running.operands]
        per_row = [each.args[0] for each in below(tile_roots) if isinstance(each, Spread)]
        per_row = [value for value in per_row if not isinstance(value, Held)]
        for number in range(1, max(total.pass_number for total in self._totals.values()) + 1):
            self._add_pass(number)
            self._add_row_values([value for value in per_row if self._pass_of([value]) == number])
        self._add_stores(results)

    @property
    def exchanges(self) -> int:
        return len(self._by_parts) - 1

    @property
    def totals(self) -> int:
        return len(self._totals)

    def kernel(self, strided: Strided, reducer: Member) -> Kernel:
        split: list[Statement] = [Let(PART.name, "RowPart", Intrinsic(runtime.OWN_PART, (), PARTIALS))]
        self._by_parts[0].insert(0, seek(Part(PART, "keptTile")))
        for place, body in enumerate(self._by_parts):
            is_for_one = place == self.exchanges and not self._writes_tiles
            split += [*[ALL_CORES] * (place > 0), If(Part(PART, "isFirst" if is_for_one else "exists"), tuple(body))]
        doc = "A row takes several tiles, and is cut into parts that different cores take."
        methods = [Method("Process", tuple(split))]
        if len(self.uses) > 1:
            doc = "A row takes several tiles. With SPLIT, it is cut into parts that different cores take."
            alone = (own_tiles(), each_tile(tuple(self._by_one_core), counter=KEPT_TILE.name))
            process = If(SPLIT, (Invoke("ProcessPart"),), alone, "instantiating")
            methods = [Method("Process", (process,)), Method("ProcessPart", tuple(split))]
        kernel = strided.kernel("Stream", doc, self.uses, [*methods, *self._methods], [reducer])
        return with_partials(kernel, self._operands)._replace(options=((SPLIT.name, "bool"),) * (len(self.uses) > 1))

    @property
    def _writes_tiles(self) -> bool:
        return any(store.over != Role.PARALLEL for store in self._operands.stage.stores)

    def _pass_of(self, roots: Sequence[Value]) -> int:
        return max((self._totals[each].pass_number for each in below(roots) if isinstance(each, Held)), default=0)

    def _held(self, dtype: DType, *label: Hashable) -> Held:
        return self._values.make(Held, dtype, Role.PARALLEL, label)

    def _from_totals(self, value: Value, operands: Sequence[Value]) -> Value | None:
        if not isinstance(value, Fold):
            return None
        combiner, x = value.detail.combiner, operands[0]
        number = self._pass_of(operands) + 1
        lead = self._held(x.dtype, combiner.lead, x)
        self._totals.setdefault(lead, _Total(combiner.lead, number, camel(describe(x), combiner.lead)))
        states = []
        for state in combiner.relative:
            states.append(self._held(INT32 if state.reduction == "index" else x.dtype, combiner.name, state, x))
            self._totals.setdefault(states[-1], _Total(state.reduction, number, state.name))
        self._running.setdefault((combiner, x), _Running(value.detail, tuple(operands), lead, tuple(states)))
        return combiner.finish(self._values, value.detail, lead, states)

    def _method_name(self, verb: str, subject: str) -> str:
        return capitalised(self._names.fresh(camel(verb, subject)))

    def _step(self, name: str, results: Sequence[tuple[Store | Buffer, Value]], doc: str = "") -> Body:
        step = self._operands.tile_step(name, results, self._kept, doc=doc)
        self._methods.append(step.method)
        self.readings.update(self._operands.of[load] for load in step.loads)
        return step.calls

    def _add_walk(self, name: str, before: Body, step: str, results: Sequence[tuple[Store | Buffer, Value]]) -> None:
        """A method that goes along the rows, or along this core's part of them."""
        place = len(self._methods)
        body = (*before, each_tile(self._step(step, results), KEPT_TILE))
        self._methods.insert(place, Method(name, body, ROW_PARAMETERS))
        self._by_one_core.append(Invoke(name, (KEPT_TILE, Intrinsic(runtime.ROW_TILES, (), CURSOR))))
        self._by_parts[-1].append(Invoke(name, (Part(PART, "keptTile"), Part(PART, "tiles"))))

    def _add_pass(self, number: int) -> None:
        values = self._values
        folds = [each for each in self._running.values() if self._totals[each.lead].pass_number == number]
        leads: dict[Value, Value] = {}
        for each in folds:
            values.origin, reduction = each.lead.origin, each.folding.combiner.lead
            part = values.reduce(reduction, each.operands[0]).named(camel("tile", each.lead.name))
            leads[each.lead] = merge(values, reduction, each.lead, part)
        # In this order, nothing is overwritten while its old value is still to be read.
        updates: dict[Value, Value] = {}
        aligned: dict[Value, Value] = {}
        for each in folds:
            if each.states:
                values.origin = each.states[0].origin
                updates.update(self._after_tile(each, leads[each.lead]))
                aligned.update(self._at_row_pivot(each))
        updates |= leads
        subject = self._kept[folds[0].lead].name
        results = [(self._kept[held], new) for held, new in updates.items()]
        starts = tuple(self._start(held) for held in updates)
        self._add_walk(self._method_name("find", subject), starts, self._method_name("update", subject), results)
        self._exchange(list(leads))
        if aligned:
            doc = "Each part's totals are relative to its own mean or extreme. This moves them to the whole row's."
            moves = [(self._kept[held], new) for held, new in aligned.items()]
            self._by_parts[-1] += self._step(self._method_name("align", subject), moves, doc)
            self._exchange(list(aligned))

    def _pivot_and_count(self, running: _Running) -> tuple[Held, Held]:
        """The pivot that the fold's states are relative to, and how many elements they hold."""
        combiner, x = running.folding.combiner, running.operands[0]
        pivot = self._held(x.dtype, combiner.name, "pivot", x).named(f"{combiner.pivot_name}SoFar")
        return pivot, self._held(FLOAT32, combiner.name, "seen", x).named("seen")

    def _after_tile(self, running: _Running, lead: Value) -> Iterator[tuple[Value, Value]]:
        values, combiner = self._values, running.folding.combiner
        old_pivot, old_seen = self._pivot_and_count(running)
        for held in (old_pivot, old_seen)[: 1 + combiner.counts]:
            self._kept[held] = self._operands.kept(held.name, held.dtype, ROWS)
        length = values.make(Measure, FLOAT32, Role.NONE, Converted(FLOAT32, Part(CURSOR, "length")))
        seen = values.apply("add", FLOAT32, old_seen, length)
        pivot = combiner.pivot(values, lead, seen).named(combiner.pivot_name)
        moved = combiner.move(values, running.states, old_pivot, pivot, old_seen)
        terms = combiner.step(values, running.operands, pivot)
        for state, held, before, term in zip(combiner.relative, running.states, moved, terms, strict=True):
            part = values.reduce(state.reduction, term).named(camel("tile", held.name))
            yield held, merge(values, state.reduction, before, part)
        yield from ((old_pivot, pivot), (old_seen, seen))[: 1 + combiner.counts]

    def _at_row_pivot(self, running: _Running) -> Iterator[tuple[Value, Value]]:
        values, combiner = self._values, running.folding.combiner
        old_pivot, seen = self._pivot_and_count(running)
        # Unlike the mean, this is 0 for an empty row.
        length = values.constant(host.apply(values.nodes, "maximum", running.folding.length, 1))
        pivot = combiner.pivot(values, running.lead, length).named(combiner.pivot_name)
        return zip(running.states, combiner.move(values, running.states, old_pivot, pivot, seen), strict=True)

    def _start(self, held: Value) -> Instr:
        total = self._totals.get(held) if isinstance(held, Held) else None
        return started(self._kept[held], total.reduction if total else None)

    def _exchange(self, shared: Sequence[Value]) -> None:
        """Each core hands its part of some totals to the others."""
        totals = [(number, held, total) for number, (held, total) in enumerate(self._totals.items()) if held in shared]
        arguments = {held: (number, whole(self._kept[held])) for number, held, _ in totals}
        self._by_parts[-1] += [Intrinsic(runtime.PUBLISH, each, PARTIALS) for each in arguments.values()]
        self._by_parts.append(
            [Intrinsic(runtime.COLLECT[total.reduction], arguments[held], PARTIALS) for _, held, total in totals]
        )

    def _add_row_values(self, per_row: Sequence[Value]) -> None:
        if not per_row:
            return
        buffers = {value: self._operands.kept(describe(value), value.dtype, ROWS) for value in per_row}
        name = self._method_name("compute", describe(per_row[0]))
        calls = self._step(
            name, [(buffer, value) for value, buffer in buffers.items()], "The same for every tile of the rows."
        )
        self._kept |= buffers
        self._by_one_core += calls
        self._by_parts[-1] += calls

    def _add_stores(self, results: Sequence[tuple[Store, Value]]) -> None:
        if tiles := [each for each in results if each[0].over != Role.PARALLEL]:
            subject = tiles[0][0].name
            self._add_walk(self._method_name("write", subject), (), self._method_name("compute", subject), tiles)
        if rows := [each for each in results if each[0].over == Role.PARALLEL]:
            calls = self._step(self._method_name("compute", rows[0][0].name), rows)
            self._by_one_core += calls
            self._by_parts[-1] += [If(Part(PART, "isFirst"), calls)] if tiles else calls
