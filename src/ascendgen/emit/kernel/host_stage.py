"""The host code that plans one stage and chooses its schedule."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ascendgen.base.dtypes import FLOAT32
from ascendgen.emit.host.code import HostCode
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Tensor, walk
from ascendgen.lower.operands import Operand
from ascendgen.lower.programs import Compiled
from ascendgen.lower.schedules import position
from ascendgen.lower.stage import Pick, Schedule, access_of
from ascendgen.lower.views import Step, View

_REFUSAL = '"these shapes have too many separate axes, or need too much room on chip"'


class Work(NamedTuple):
    """As C++."""

    tile_bytes: str
    row_bytes: str


def dtype_code(code: HostCode, variable: str) -> str:
    return code.expression(code.nodes.host("dtype", "dtype", value=variable))


def element_bytes(code: HostCode, ctype: str) -> str:
    if ctype in code.scope.dtype_variables:
        return f"BytesOf({dtype_code(code, ctype)})"
    return "sizeof(uint16_t)" if ctype in ("half", "bfloat16_t") else f"sizeof({ctype})"


def _vector_calls(nodes: Iterable[Tensor]) -> int:
    """Roughly. It is counted on the formula, so that it does not change with the dtype."""
    return sum(node.op not in ("cast", "scalar") for node in nodes)


class StagePlan:
    """`plan` is what comes before the stage's fields. `schedule` is assigned if the stage has a choice."""

    def __init__(
        self,
        code: HostCode,
        compiled: Compiled,
        work: Work,
        plan: str,
        schedule: str,
        constant: Callable[[Schedule], str],
        *,
        alone: bool,
    ) -> None:
        self._code = code
        self._nodes = code.nodes
        self._compiled = compiled
        self._stage = compiled.stage
        self._work = work
        self._plan = plan
        self._schedule = schedule
        self._constant = constant
        self._alone = alone

    def write(self) -> None:
        code, schedules = self._code, self._stage.schedules
        self._shape(self._stage.space.shape, f"{self._stage.name}Space" if self._stage.name else "space")
        self._work = Work(*map(self._named, ("workBytes", "rowWorkBytes"), self._work))
        flat = next((each for each in schedules if each in (Schedule.FLAT, Schedule.COPY)), None)
        if flat is None:
            with contextlib.nullcontext() if self._alone else code.block(""):
                self._tiles()
        elif len(schedules) == 1:
            self._flat(flat)
        else:
            with code.block(f"if ({self._same_sizes() if flat == Schedule.FLAT else self._identity()})"):
                code.line(f"{self._schedule} = {self._constant(flat)};")
                self._flat(flat)
            with code.block("else"):
                code.line(f"{self._schedule} = {self._constant(next(each for each in schedules if each != flat))};")
                self._tiles()

    def _named(self, name: str, number: str) -> str:
        if number.isdigit():
            return number
        name = self._code.name(name)
        self._code.line(f"const int32_t {name} = {number};")
        return name

    def _shape(self, shape: Host, name: str) -> str:
        """A local that holds `shape`, since a plan mentions most shapes several times."""
        text = self._code.expression(shape)
        if not text.isidentifier():
            value, text = text, self._code.name(name)
            self._code.line(f"const Dims {text} = {value};")
            self._code.define(shape, text)
        return text

    def _size(self, shape: Host) -> Host:
        return shapes.size(self._nodes, shape)

    def _same_sizes(self) -> str:
        space = self._stage.space.shape
        others = dict.fromkeys(access_of(load).view.shape for load in self._stage.nodes("load"))
        total = self._code.name("total")
        self._code.line(f"const int64_t {total} = {self._code.expression(self._size(space))};")
        self._code.define(self._size(space), total)
        return " && ".join(f"{self._code.operand(self._size(each))} == {total}" for each in others if each is not space)

    def _identity(self) -> str:
        code = self._code
        flag = code.name("identity")
        same = [f"{code.operand(each.length)} == {code.operand(each.extent)}" for each in self._stage.identities]
        code.line(f"bool {flag} = {' && '.join(same)};")
        for each in self._stage.identities:
            if each.picked is not position(self._nodes):
                with code.block(
                    f"for (int64_t position = 0; {flag} && position < {code.operand(each.length)}; ++position)"
                ):
                    code.line(f"{flag} = {code.operand(each.picked)} == position;")
        return flag

    def _flat(self, schedule: Schedule) -> None:
        whole = self._compiled.whole
        ctypes = [
            each.ctype for each in (whole.writers if schedule == Schedule.COPY else whole.readers + whole.writers)
        ]
        # Every operand is double buffered.
        terms = [f"{2 * ctypes.count(ctype)} * {element_bytes(self._code, ctype)}" for ctype in dict.fromkeys(ctypes)]
        total = self._code.expression(self._size(self._stage.space.shape))
        sizes = f"{total}, {' + '.join(terms)}, {self._work.tile_bytes if schedule == Schedule.FLAT else 0}"
        self._code.line(f"blocks = Greater(blocks, PlanFlat({self._plan}flat, room, {sizes}));")

    def _tiles(self) -> None:
        code, plan, space = self._code, self._plan, self._stage.space
        calls = list(self._planner_calls())
        work = f"Work{{{self._work.tile_bytes}, {self._work.row_bytes}, {_vector_calls(self._stage.all_nodes())}}}"
        shape = code.expression(space.shape)
        code.line(f"StagePlanner planner({plan}space, room, {shape}, {work});")
        for call in calls:
            code.line(f"planner.{call};")
        code.line(f"host.Expect(planner.Finish(), {_REFUSAL});")
        code.line(f"blocks = Greater(blocks, {plan}space.cores);")
        if Schedule.SPLIT in self._stage.schedules:
            several = self._constant(Schedule.SPLIT)
            if Schedule.STREAM in self._stage.schedules:
                several = f"{plan}reduce.parts == 1 ? {self._constant(Schedule.STREAM)} : {several}"
            code.line(f"{plan}reduce.partialsAt = workspace.Take(planner.PartialBytes());")
            code.line(
                f"{self._schedule} = {plan}space.reducedTiles == 1 ? {self._constant(Schedule.ROWS)} : {several};"
            )

    def _planner_calls(self) -> Iterator[str]:
        members, space = self._compiled.members, self._stage.space
        if space.axes is not None:
            yield f"Reduce({self._plan}reduce, {self._axes(space.axes)}, {self._reductions()})"
        for node, operand in {operand: (node, operand) for node, operand in members.leaves.items()}.values():
            if isinstance(node.detail, View):
                yield f"Ramp({self._plan}{operand.field}, {self._view(node.detail, operand)})"
            elif isinstance(node.detail, Pick):
                yield self._placed("Take", operand, node.detail.source.view)
                for index in node.detail.indices:
                    yield f"Index({self._view(index.view, operand)}, {str(index.ordered).lower()})"
            elif node.op == "spread":
                yield f"Spread({self._plan}{operand.field}, {element_bytes(self._code, operand.ctype)})"
            else:
                yield self._placed("ReadRows" if operand.per_row else "Read", operand, access_of(node).view)
        for loads in self._stage.twin_loads:
            yield f"SameTensor({{{', '.join(f'&{self._plan}{members.leaves[load].field}' for load in loads)}}})"
        if self._stage.repeats_indices:
            indices = [index for pick in self._stage.nodes("pick") for index in pick.args]
            yield f"RepeatIndices({_vector_calls(walk(indices))})"
        for store, operand in members.writers.items():
            yield self._placed("WriteRows" if operand.per_row else "Write", operand, store.target.view)

    def _reductions(self) -> str:
        folds = self._compiled.members.totals
        passes = sum(each.walks_row for each in self._compiled.passes)
        floats = all(fold.dtype == FLOAT32 or fold.detail == "index" for fold in folds)
        values = len(folds), len(self._compiled.members.states), passes, max(fold.dtype.size for fold in folds), floats
        names = ("count", "states", "passes", "elementBytes", "floats")
        labelled = [f"/* {name} */ {str(value).lower()}" for name, value in zip(names, values, strict=True)]
        return f"Reductions{{{', '.join(labelled)}}}"

    def _placed(self, method: str, operand: Operand, view: View) -> str:
        seen, size = self._view(view, operand), element_bytes(self._code, operand.ctype)
        return f"{method}({self._plan}{operand.field}, {seen}, {size})"

    def _axes(self, axes: Host) -> str:
        rank = host.length(self._nodes, self._stage.space.shape)
        return f"host.Axes({self._code.expression(axes)}, {self._code.expression(rank)})"

    def _view(self, view: View, operand: Operand) -> str:
        def spell(step: Step, argument: Host) -> str:
            if step.method == "Positions":
                return self._axes(argument)
            return (
                self._shape(argument, f"{operand.name}Dims")
                if argument.type == "ints"
                else self._code.expression(argument)
            )

        start = f"View({self._shape(view.dense, f'{operand.name}Dims')})"
        steps = [step for step in view.steps if step is not view.steps[-1] or not self._is_implied(step)]
        return start + "".join(
            f".{step.method}({', '.join(spell(step, each) for each in step.arguments)})" for step in steps
        )

    def _is_implied(self, last: Step) -> bool:
        """The planner broadcasts every view to its space."""
        return last == Step("BroadcastTo", (self._stage.space.shape,)) and self._stage.space.axes is None
