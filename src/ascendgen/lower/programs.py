"""The tile programs of a stage: one for a tile that holds whole rows, and one for each pass over longer rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ascendgen.formula import tensors
from ascendgen.formula.graph import Nodes, Tensor
from ascendgen.formula.host_values import integer_range
from ascendgen.lower.fields import Fields
from ascendgen.lower.local import NO_INDEX
from ascendgen.lower.operands import FOLDS, Members, Operand, Total, members_of
from ascendgen.lower.stage import Schedule, Stage, Store, is_per_row
from ascendgen.lower.tile import Level, Program, TileBuilder
from ascendgen.targets import Chip

TILE = Level("count", "work_")
ROWS = Level("rows", "rowWork_")
_COMBINE = {"sum": "add", "max": "maximum", "min": "minimum", "index": "minimum"}
_TEMP = "temp"  # stands for the room that the steps of the emitted headers share
_LOCALS = ("in", "out", "count", "rows", "offset", "tile_", "tiling_")


class Pass(NamedTuple):
    """One way through `CopyIn`, `Compute` and `CopyOut`. `name` follows those in the names of the methods."""

    name: str
    readers: tuple[Operand, ...]
    writers: tuple[Operand, ...]
    needs: tuple[Total, ...] = ()
    makes: tuple[Total, ...] = ()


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
    passes = tuple(compiler.streamed()) if Schedule.SPLIT in stage.schedules else ()
    programs = {name: fields.adopt(program) for name, program in compiler.programs.items()}
    return Compiled(stage, compiler.members, whole, passes, programs)


class _Compiler:
    def __init__(self, nodes: Nodes, stage: Stage, chips: Sequence[Chip]) -> None:
        self._nodes = nodes
        self._stage = stage
        self._chips = chips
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
        return Pass(name, tuple(program.readers), tuple(self.members.writers[s] for s in stores), tuple(program.needs))

    def streamed(self) -> Iterator[Pass]:
        totals = self.members.totals
        for number in range(1, max(total.pass_number for total in totals.values()) + 1):
            folds = [fold for fold, total in totals.items() if total.pass_number == number]
            yield self._accumulating(f"Pass{number}", folds, [f for f, t in totals.items() if t.pass_number < number])
        for name, per_row in (("Tiles", False), ("Rows", True)):
            if stores := [store for store in self._stage.stores if store.per_row == per_row]:
                yield self.storing(name, stores, totals)

    def _accumulating(self, name: str, folds: Sequence[Tensor], finished: Sequence[Tensor]) -> Pass:
        start, program = self._start(()), self._start(finished)
        for fold in folds:
            total = self.members.totals[fold]
            values = f"{total.member}.values"
            start.builder.store(tensors.scalar(self._nodes, _identity(fold), fold.dtype), values, ROWS, queued=False)
            so_far = self._nodes.tensor("total", fold.dtype, fold.shape, detail=total.number)
            program.builder.operand(so_far, values, ROWS, queued=False)
            program.prepare(fold)
            combined = self._nodes.tensor(_COMBINE[str(fold.detail)], fold.dtype, fold.shape, (so_far, fold))
            program.builder.store(combined, values, ROWS, queued=False)
        self.programs[f"Start{name}"] = start.builder.finish()
        self.programs[f"Compute{name}"] = program.builder.finish()
        return Pass(
            name, tuple(program.readers), (), tuple(program.needs), tuple(self.members.totals[f] for f in folds)
        )

    def _start(self, finished: Iterable[Tensor], queued: bool = False) -> _Program:
        reserved = [*_LOCALS, *(operand.local for operand in self.members.operands)]
        builder = TileBuilder(self._chips, self._nodes, reserved, "tiling_->", dense=queued)
        return _Program(builder, self.members, set(finished), queued)


class _Program:
    """Gives a builder everything below a value that is not elementwise."""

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
        if node in self._finished:
            self.needs.append(self._members.totals[node])
            builder.operand(node, f"{self.needs[-1].member}.values", ROWS, queued=False)
        elif node.op == "fold":
            method = "LeastIndex" if node.detail == "index" else f"Reduce<{FOLDS[str(node.detail)]}>"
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
        elif node.op == "spread":
            reads = {"src": builder.value(node.args[0], ROWS, node.dtype)}
            builder.call(
                f"{operand.member}.Spread({{dst}}, {{src}});", TILE, reads=reads, defines=node, updates=[_TEMP]
            )
        else:
            reads = {f"index{axis}": builder.value(index, TILE) for axis, index in enumerate(node.args)}
            text = f"{operand.member}.Take({{dst}}, {', '.join(f'{{{name}}}' for name in reads)});"
            builder.call(text, TILE, reads, defines=node, ctype=operand.ctype, destroys=list(reads), updates=[_TEMP])


def _identity(fold: Tensor) -> float:
    if fold.detail in ("sum", "index"):
        return 0 if fold.detail == "sum" else NO_INDEX
    least, most = (-math.inf, math.inf) if fold.dtype.is_float else integer_range(fold.dtype)
    return least if fold.detail == "max" else most
