"""The part of `Plan` that hands a generated kernel's stages to the runtime's planners."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from ascendgen.base.dtypes import find_dtype
from ascendgen.emit.device.files import MEMBER_STRUCT
from ascendgen.emit.host import spelling
from ascendgen.emit.host.function import TilingFunction
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host
from ascendgen.ir.access import AxisSet, View
from ascendgen.ir.kernel import RUNS, Schedule, TypeArgument
from ascendgen.ir.plan import (
    DTypeTest,
    Either,
    ElementBytes,
    ModePlan,
    Option,
    PathPlan,
    PlanArgument,
    PlanField,
    Record,
    StagePlan,
    position,
    stage_field,
    workspace_field,
)
from ascendgen.ir.stage import Identity
from ascendgen.lower.classes import kernel_namespace
from ascendgen.lower.dispatch import schedule_param
from ascendgen.lower.operator import Lowered

PLAN_NAMES = ("resources", "planner", "plan", "position")
_REFUSAL = '"these shapes have too many separate axes, or need too much room on chip"'
_Arm = TypeVar("_Arm")


def write_plan(lowered: Lowered, function: TilingFunction) -> None:
    _PlanWriter(lowered, function).write()


class _PlanWriter:
    def __init__(self, lowered: Lowered, function: TilingFunction) -> None:
        self._spec, self._plan = lowered.spec, lowered.plan
        self._function = function
        self._code = function.code
        self._nodes = function.code.nodes
        self._parameter = schedule_param(lowered.spec).name
        self._schedule = function.locals[self._parameter]
        self._tiling = "tiling" if self._plan.most_members is None else "plan"
        self._stage: StagePlan

    def write(self) -> None:
        code, function, plan = self._code, self._function, self._plan
        paths = (path for mode in plan.modes for _, paths in mode.by_dtypes for path in paths)
        options = [option for path in paths for stage in path.stages for option in stage.options]
        function.runtime_headers += [option.planner.header for option in options]
        code.define_leaf("field", "position", "position")
        threads = ", Threads::kWhereTheChipHasThem" * any(option.uses_threads for option in options)
        code.line(f"Resources resources(machine, launch{threads});")
        if plan.most_members is not None:
            count, most = code.member_count(), f"::{kernel_namespace(self._spec)}::MAX_MEMBERS"
            code.line(f'host.Expect({count} <= {most}, "a tensor list has too many members");')
            code.stop_if_failed()
            code.line(f"tiling.memberCount = static_cast<int32_t>({count});")
        with function.checked_call():
            if plan.most_members is not None:
                code.line(f"::{kernel_namespace(self._spec)}::{MEMBER_STRUCT}& plan = tiling.members[member];")
            for mode in self._arms([(self._mode_test(mode), mode) for mode in plan.modes]):
                self._mode(mode)
        function.launch()

    def _arms(self, arms: Sequence[tuple[str, _Arm]]) -> Iterator[_Arm]:
        """Each arm, inside its block of an `if` chain. The last is not tested."""
        if len(arms) == 1:
            yield arms[0][1]
            return
        for place, (test, arm) in enumerate(arms):
            heading = f"if ({test})" if place == 0 else "else" if place == len(arms) - 1 else f"else if ({test})"
            with self._code.block(heading):
                yield arm

    def _constant(self, schedule: Schedule) -> str:
        return self._function.value(self._parameter, schedule.value)

    def _mode_test(self, mode: ModePlan) -> str:
        function = self._function
        return " && ".join(f"{function.locals[name]} == {function.value(name, at)}" for name, at in mode.params.items())

    def _dtype(self, variable: str) -> str:
        return self._code.expression(self._nodes.host("dtype", "dtype", value=variable))

    def _dtype_test(self, test: DTypeTest) -> str:
        terms = [[f"{self._dtype(name)} == {spelling.dtype(dtype)}" for name, dtype in each] for each in test]
        return " || ".join(
            f"({' && '.join(each)})" if len(each) > 1 < len(terms) else " && ".join(each) for each in terms
        )

    def _mode(self, mode: ModePlan) -> None:
        self._nodes.names |= mode.nodes.names
        if len(mode.schedules) == 1 < len({each for other in self._plan.modes for each in other.schedules}):
            self._code.line(f"{self._schedule} = {self._constant(mode.schedules[0])};")
        for paths in self._arms([(self._dtype_test(test), paths) for test, paths in mode.by_dtypes]):
            self._paths(list(enumerate(paths)), 0)
        if mode.multiplies:
            self._code.line("resources.UseCubes();")
        if mode.waiting:
            tests = (f"{self._schedule} == {self._constant(each)}" for each in mode.waiting)
            self._code.line(f"launch.coresWait = {'true' if mode.waiting == mode.schedules else ' || '.join(tests)};")

    def _paths(self, paths: list[tuple[int, PathPlan]], decided: int) -> None:
        if len(paths) == 1:
            self._path(*paths[0])
            return
        condition = paths[0][1].decisions[decided][0]
        for verdict in self._arms([(self._code.expression(condition), True), ("", False)]):
            self._paths([each for each in paths if each[1].decisions[decided][1] == verdict], decided + 1)

    def _path(self, number: int, path: PathPlan) -> None:
        code, tiling = self._code, self._tiling
        code.check(path.checks)
        if path.decisions:
            code.line(f"{tiling}.path = {number};")
        for field in path.scalars:
            code.line(f"{tiling}.{field.name} = static_cast<{field.ctype}>({code.expression(field.host)});")
        for tensor, shape in path.workspace:
            size = f"{code.operand(shapes.size(self._nodes, shape))} * {self._bytes([tensor.ctype])}"
            code.line(f"{tiling}.{workspace_field(tensor)} = resources.Reserve({size});")
        for self._stage in path.stages:
            stage = self._stage
            if stage.runs:
                self._shape(stage.shape, f"{stage.name}Space" if stage.name else "space")
            is_one_of_several = len(path.stages) > 1 and len(stage.options) == 1
            for option in self._arms([(self._holds(option), option) for option in stage.options]):
                with code.block("") if is_one_of_several else contextlib.nullcontext():
                    self._option(option)

    def _holds(self, option: Option) -> str:
        code = self._code
        tests = [code.expression(each) for each in option.conditions if isinstance(each, Host)]
        identities = [each for each in option.conditions if isinstance(each, Identity)]
        if not identities:
            return " && ".join(tests)
        flag = code.name("isIdentity")
        tests += [f"{code.operand(each.length)} == {code.operand(each.extent)}" for each in identities]
        code.line(f"bool {flag} = {' && '.join(tests)};")
        for each in identities:
            if each.indices is not position(self._nodes):
                length = code.operand(each.length)
                with code.block(f"for (int64_t position = 0; {flag} && position < {length}; ++position)"):
                    code.line(f"{flag} = {code.operand(each.indices)} == position;")
        return flag

    def _option(self, option: Option) -> None:
        code, stage = self._code, self._stage
        arguments = [self._argument(option.field), "resources", *map(self._argument, option.arguments)]
        calls = [
            f"planner.{each.method}{self._types(each.types)}({self._arguments(each.arguments)});"
            for each in option.requests
        ]
        code.line(f"{option.planner.name}{self._types(option.types)} planner({', '.join(arguments)});")
        for call in calls:
            code.line(call)
        code.line(f"host.Expect(planner.Finish(), {_REFUSAL});")
        if len(stage.options) > 1 or len(option.outcomes) > 1:
            tests = "".join(f"planner.{test}() ? {self._constant(each)} : " for test, each in option.outcomes[:-1])
            target = self._field("schedule") if stage.travels else self._schedule
            code.line(f"{target} = {tests}{self._constant(option.outcomes[-1][1])};")

    def _types(self, types: Sequence[TypeArgument]) -> str:
        spelled = [str(self._stage.runs if each == RUNS else each).lower() for each in types]
        return f"<{', '.join(spelled)}>" if spelled else ""

    def _field(self, name: str) -> str:
        return ".".join(filter(None, [self._tiling, stage_field(self._stage.name), name]))

    def _arguments(self, arguments: Sequence[PlanArgument]) -> str:
        subject = next((each.name for each in arguments if isinstance(each, PlanField)), "index")
        return ", ".join(self._argument(each, subject) for each in arguments)

    def _argument(self, argument: PlanArgument, subject: str = "") -> str:
        """`subject` names any local that it needs."""
        match argument:
            case int():
                return str(argument).lower()
            case Host():
                return (
                    self._shape(argument, f"{subject}Dims")
                    if argument.type == "ints"
                    else self._code.expression(argument)
                )
            case PlanField(name):
                return self._field(name)
            case ElementBytes(ctypes):
                return self._bytes(ctypes)
            case AxisSet(axes, shape):
                rank = host.length(self._nodes, shape)
                return f"host.Axes({self._code.expression(axes)}, {self._code.expression(rank)})"
            case Record(struct, fields):
                return f"{struct}{{{', '.join(f'/* {name} */ {self._argument(value)}' for name, value in fields)}}}"
            case Either(test, then, otherwise):
                condition = self._dtype_test(test) or "resources.is950"
                arms = [
                    f"({self._argument(each)})" if isinstance(each, Either) else self._argument(each)
                    for each in (then, otherwise)
                ]
                return f"{condition} ? {arms[0]} : {arms[1]}"
            case View(dense, steps):
                calls = (
                    f".{method}({', '.join(self._argument(each, subject) for each in own)})" for method, own in steps
                )
                return f"View({self._argument(dense, subject)}){''.join(calls)}"
        raise AssertionError(f"{argument} is left in a plan")

    def _shape(self, shape: Host, name: str) -> str:
        """A local that holds `shape`, since a plan mentions most shapes several times."""
        text = self._code.expression(shape)
        if not text.isidentifier():
            value, text = text, self._code.name(name)
            self._code.line(f"const Dims {text} = {value};")
            self._code.define(shape, text)
        return text

    def _bytes(self, ctypes: Sequence[str]) -> str:
        def size(ctype: str) -> str:
            if ctype in self._spec.dtypes:
                return f"BytesOf({self._dtype(ctype)})"
            dtype = find_dtype(ctype)
            is_unknown_to_hosts = dtype and (dtype.is_narrow or (dtype.is_float and dtype.bits == 16))
            return f"sizeof(uint{8 * dtype.size}_t)" if dtype and is_unknown_to_hosts else f"sizeof({ctype})"

        return " + ".join(f"{count} * " * (count > 1) + size(ctype) for ctype, count in Counter(ctypes).items()) or "0"
