"""The tile programs of a stage: one for a tile that holds whole rows, and one for each pass over longer rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ascendgen.formula.graph import Nodes, Tensor
from ascendgen.formula.host_values import integer_range
from ascendgen.lower.fields import Fields
from ascendgen.lower.local import NO_INDEX, LocalNodes
from ascendgen.lower.operands import Members, Operand, Total, fold_struct, members_of, spreader
from ascendgen.lower.running import Running, after_tile, at_row_pivot, so_far
from ascendgen.lower.stage import Schedule, Stage, Store, is_per_row
from ascendgen.lower.tile import Level, Program, TileBuilder
from ascendgen.lower.tile.barriers import still_reads
from ascendgen.targets import Chip

TILE = Level("count", "work_")
ROWS = Level("rows", "rowWork_")
_TEMP = "temp"  # stands for the room that the steps of the emitted headers share
_LOCALS = ("in", "out", "count", "rows", "offset", "tile_", "tiling_")


class Pass(NamedTuple):
    """One way through `CopyIn`, `Compute` and `CopyOut`. `name` follows those in the names of the methods."""

    name: str
    readers: tuple[Operand, ...]
    writers: tuple[Operand, ...]
    kind: Literal["store", "accumulate", "align"] = "store"  # `align` reads no tile, and runs only in a split row
    needs: tuple[Total, ...] = ()  # that no earlier pass has needed
    makes: tuple[Total, ...] = ()

    @property
    def walks_row(self) -> bool:
        return self.kind == "accumulate" or (self.kind == "store" and not self.writers[0].per_row)


class Compiled(NamedTuple):
    """A stage with its programs, by the name of the method that holds each."""

    stage: Stage
    members: Members
    whole: Pass
    passes: tuple[Pass, ...]  # of a row that takes several tiles
    programs: dict[str, Program]

    def work_bytes(self, level: Level) -> int:
        return max((program.work_bytes(level) for program in self.programs.values()), default=0)


def compile_stage(nodes: Nodes, stage: Stage, chips: Sequence[Chip], fields: Fields) -> Compiled:
    compiler = _Compiler(nodes, stage, chips)
    if Schedule.FLAT in stage.schedules:
        whole = compiler.storing("Flat", stage.stores, (), queued=True)
    if stage.schedules != (Schedule.FLAT,):
        whole = compiler.storing("", stage.stores, ())
    if stage.repeats_indices:
        compiler.storing("Again", stage.stores, stage.nodes("pick"))
    passes = tuple(compiler.streamed()) if Schedule.SPLIT in stage.schedules else ()
    programs = {name: fields.adopt(program) for name, program in compiler.programs.items()}
    return Compiled(stage, compiler.members, whole, passes, programs)


class _Compiler:
    def __init__(self, nodes: Nodes, stage: Stage, chips: Sequence[Chip]) -> None:
        self._nodes = nodes
        self._stage = stage
        self._chips = chips
        self._local = LocalNodes(nodes, chips)
        self._collected: set[Total] = set()
        self.members = members_of(nodes, stage)
        self.programs: dict[str, Program] = {}

    def storing(self, name: str, stores: Sequence[Store], finished: Iterable[Tensor], *, queued: bool = False) -> Pass:
        """`queued`: the inputs come straight from a queue, with no vector work to arrange them."""
        program = self._start(finished, queued)
        for store in stores:
            writer = self.members.writers[store]
            program.prepare(store.value)
            level = ROWS if store.per_row else TILE
            program.builder.store(store.value, writer.local, level, writer.ctype, queued=store.target.view.keeps_order)
        self.programs[f"Compute{name}"] = program.builder.finish()
        writers = tuple(self.members.writers[store] for store in stores)
        return Pass(name, tuple(program.readers), writers, "store", self._first_needed(program))

    def streamed(self) -> Iterator[Pass]:
        totals = self.members.totals
        for number in range(1, max(total.pass_number for total in totals.values()) + 1):
            folds = [fold for fold, total in totals.items() if total.pass_number == number]
            finished = [fold for fold, total in totals.items() if total.pass_number < number]
            running = [each for each in self.members.running if each.source in folds]
            yield self._accumulating(
                f"Pass{number}", [fold for fold in folds if len(fold.args) == 1], running, finished
            )
            if running:
                yield self._aligning(f"AlignPass{number}", running)
        for name, per_row in (("Tiles", False), ("Rows", True)):
            if stores := [store for store in self._stage.stores if store.per_row == per_row]:
                yield self.storing(name, stores, totals)
        # A row starts by resetting its totals, and only the end of the row before can still be reading them.
        if last := self.programs.get("ComputeRows"):
            for start in (program for name, program in self.programs.items() if name.startswith("Start")):
                homes = [buffer.home for step in start.steps for buffer in step.writes()]
                start.steps[0].barrier &= any(still_reads(last.steps, home) for home in homes)

    def _accumulating(
        self, name: str, plain: Sequence[Tensor], running: Sequence[Running], finished: Sequence[Tensor]
    ) -> Pass:
        sources = {fold: self._local.combined(so_far(self._nodes, fold), fold) for fold in plain}
        steps = [after_tile(self._local, each, sources[each.source]) for each in running]
        # In this order, nothing is overwritten while its old value is still to be read.
        updates = {kept: new for totals, states in steps for kept, new in (totals | states).items()} | sources
        start, program = self._start(()), self._start(finished)
        for kept in updates:
            start.builder.store(self._local.scalar(_identity(kept), kept.dtype), self._home(kept), ROWS, queued=False)
        self.programs[f"Start{name}"] = start.builder.finish()
        self.programs[f"Compute{name}"] = self._updating(program, updates, updates)
        makes = tuple(self.members.totals[fold] for fold in plain)
        return Pass(name, tuple(program.readers), (), "accumulate", self._first_needed(program), makes)

    def _aligning(self, name: str, running: Sequence[Running]) -> Pass:
        updates = {fold: new for each in running for fold, new in at_row_pivot(self._local, each).items()}
        program = self._start(each.source for each in running)
        kept = [*updates, *(state for each in running for state in each.states)]
        self.programs[name] = self._updating(program, kept, updates)
        return Pass(
            name, (), (), "align", self._first_needed(program), tuple(map(self.members.totals.__getitem__, updates))
        )

    def _updating(self, program: _Program, kept: Iterable[Tensor], updates: Mapping[Tensor, Tensor]) -> Program:
        for each in kept:
            program.builder.operand(so_far(self._nodes, each), self._home(each), ROWS, queued=False)
        for each, new in updates.items():
            program.prepare(new)
            program.builder.store(new, self._home(each), ROWS, queued=False)
        return program.builder.finish()

    def _home(self, kept: Tensor) -> str:
        return (self.members.states.get(kept) or self.members.totals[kept]).values

    def _first_needed(self, program: _Program) -> tuple[Total, ...]:
        needs = tuple(total for total in program.needs if total not in self._collected)
        self._collected.update(needs)
        return needs

    def _start(self, finished: Iterable[Tensor], queued: bool = False) -> _Program:
        reserved = [*_LOCALS, *(operand.local for operand in self.members.operands)]
        builder = TileBuilder(self._chips, self._nodes, reserved, "tiling_->", dense=queued)
        return _Program(builder, self.members, set(finished), queued)


class _Program:
    """Gives a builder everything below a value that is not elementwise.

    The operands of a `finished` fold or pick are not computed: its total, or its offsets, are there already.
    """

    def __init__(self, builder: TileBuilder, members: Members, finished: set[Tensor], queued: bool) -> None:
        self.builder = builder
        self.readers: list[Operand] = []
        self.needs: list[Total] = []
        self._members = members
        self._finished = finished
        self._queued = queued
        self._seen: set[Tensor] = set()

    def prepare(self, root: Tensor) -> None:
        pending = [(root, False)]
        while pending:
            node, ready = pending.pop()
            if ready:
                self._define(node)
            elif node not in self._seen:
                self._seen.add(node)
                pending.append((node, True))
                pending += [(arg, False) for arg in node.args[::-1] if node not in self._finished]

    def _define(self, node: Tensor) -> None:
        builder, operand = self.builder, self._members.leaves.get(node)
        if node in self._finished and operand:
            text = f"{operand.member}.TakeAgain({{dst}});"
            builder.call(text, TILE, defines=node, ctype=operand.ctype, updates=[_TEMP])
        elif node in self._finished:
            self.needs.append(self._members.totals[node])
            builder.operand(node, self.needs[-1].values, ROWS, queued=False)
        elif node.op == "tally":
            reads = {"src": builder.value(node.args[0], ROWS)}
            text = "Adds({dst}, {src}, static_cast<float>(tile_.length), rows);"
            builder.call(text, ROWS, reads=reads, defines=node, in_place=True)
        elif node.op == "spread":
            reads = {"src": builder.value(node.args[0], ROWS, node.dtype)}
            text = f"{spreader(node.dtype).member}.Spread({{dst}}, {{src}});"
            builder.call(text, TILE, reads=reads, defines=node, updates=[_TEMP])
        elif node.op == "fold":
            method = "LeastIndex" if node.detail == "index" else f"Reduce<{fold_struct(node)}>"
            reads = {"src": builder.value(node.args[0], TILE, node.dtype)}
            text = f"reducer_.{method}({{dst}}, {{src}});"
            builder.call(text, ROWS, reads=reads, defines=node, destroys=["src"], updates=[_TEMP])
        elif operand is None:
            return
        elif node.op == "load":
            self.readers.append(operand)
            builder.operand(node, operand.local, ROWS if is_per_row(node) else TILE, operand.ctype, queued=self._queued)
        elif node.op == "ramp":
            builder.call(f"{operand.member}.Fill({{dst}});", TILE, defines=node, uses=[operand.member])
        else:
            reads = {f"index{axis}": builder.value(index, TILE) for axis, index in enumerate(node.args)}
            text = f"{operand.member}.Take({{dst}}, {', '.join(f'{{{name}}}' for name in reads)});"
            builder.call(text, TILE, reads, defines=node, ctype=operand.ctype, destroys=list(reads), updates=[_TEMP])


def _identity(fold: Tensor) -> float:
    if fold.detail not in ("max", "min"):
        return NO_INDEX if fold.detail == "index" else 0
    least, most = (-math.inf, math.inf) if fold.dtype.is_float else integer_range(fold.dtype)
    return least if fold.detail == "max" else most
