"""The part of the host tiling function that plans a generated kernel's stages."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import TypeVar

from ascendgen.emit.host import spelling
from ascendgen.emit.host.function import TilingFunction
from ascendgen.emit.kernel.features import Features
from ascendgen.emit.kernel.host_stage import StagePlan, Work, dtype_code, element_bytes
from ascendgen.emit.kernel.tiling_data import plan_prefix, schedule_travels, workspace_field
from ascendgen.formula import shapes
from ascendgen.formula.graph import Tensor
from ascendgen.lower import Lowered
from ascendgen.lower.dispatch import dtype_tests, schedule_param
from ascendgen.lower.kernels import Mode, Path, Variant
from ascendgen.lower.programs import ROWS, TILE
from ascendgen.lower.stage import Pick, Schedule, access_of
from ascendgen.lower.tile import Level

PLAN_NAMES = ("room", "workspace", "blocks", "planner", "plan", "position", "View", "Machine", "Work", "Greater")
_SPARE_WORK_BYTES = 12
_Arm = TypeVar("_Arm")


class HostPlan:
    def __init__(self, lowered: Lowered, function: TilingFunction) -> None:
        self._lowered = lowered
        self._function = function
        self._features = Features(lowered)
        self._code = function.code
        self._nodes = function.code.nodes
        self._plan = "plan" if self._features.lists else "tiling"
        self._schedule = function.locals[schedule_param(lowered.spec).name]

    def write(self) -> None:
        code, function, uses = self._code, self._function, self._features
        function.includes.append(f"{self._lowered.spec.name}_{'stage_plan' if uses.tiles else 'machine'}.h")
        code.define_leaf("field", "position", "position")
        code.line("const Room room(machine);")
        code.line("int64_t blocks = 1;")
        if uses.workspace:
            code.line("WorkspacePlan workspace;")
        if uses.lists:
            count = code.member_count()
            code.line(f'host.Expect({count} <= MAX_MEMBERS, "a tensor list has too many members");')
            code.stop_if_failed()
            code.line(f"tiling.memberCount = static_cast<int32_t>({count});")
        with function.checked_call():
            if uses.lists:
                code.line("MemberTiling& plan = tiling.members[member];")
            for mode in self._arms([(self._mode_test(mode), mode) for mode in self._lowered.modes]):
                self._mode(mode)
        if uses.simt:
            with code.block("if (room.simt)"):
                code.line("// What is not declared here becomes the threads' data cache.")
                code.line("launch.simtUbBytes = room.ubBytes;")
        function.launch("blocks", "workspace.bytes" if uses.workspace else "")

    def _mode_test(self, mode: Mode) -> str:
        return " && ".join(
            f"{self._function.locals[name]} == {self._function.value(name, number)}"
            for name, number in mode.params.items()
        )

    def _constant(self, schedule: Schedule) -> str:
        return self._function.value(schedule_param(self._lowered.spec).name, schedule.value)

    def _mode(self, mode: Mode) -> None:
        self._nodes.names |= mode.nodes.names
        groups: dict[Hashable, list[Variant]] = {}
        for place, kernel in enumerate(mode.kernels):
            for variant in kernel.variants:
                groups.setdefault((place, *map(_outline, variant.paths)), []).append(variant)
        usual, *others = groups.values()
        arms = [(self._dtype_test(variants, list(groups.values())), variants) for variants in others]
        for variants in self._arms([*arms, ("", usual)]):
            self._paths(mode, variants, list(enumerate(variants[0].paths)), 0)
        waiting = [schedule for schedule in mode.schedules if mode.synchronises(schedule)]
        # Cores that wait for each other have to start together.
        if len(waiting) == len(mode.schedules):
            self._code.line("launch.coresWait = true;")
        elif waiting:
            with self._code.block(f"if ({self._schedule} == {self._constant(Schedule.SPLIT)})"):
                self._code.line("launch.coresWait = true;")

    def _arms(self, arms: Sequence[tuple[str, _Arm]]) -> Iterator[_Arm]:
        """Each arm, inside its block of an `if` chain. The last is not tested."""
        if len(arms) == 1:
            yield arms[0][1]
            return
        for place, (test, arm) in enumerate(arms):
            heading = f"if ({test})" if place == 0 else "else" if place == len(arms) - 1 else f"else if ({test})"
            with self._code.block(heading):
                yield arm

    def _dtype_test(self, variants: list[Variant], groups: list[list[Variant]]) -> str:
        others = [variant.combination for group in groups if group is not variants for variant in group]
        tests = dtype_tests([variant.combination for variant in variants], others)
        terms = [
            [f"{dtype_code(self._code, name)} == {spelling.dtype(dtype)}" for name, dtype in test.items()]
            for test in tests
        ]
        return " || ".join(
            f"({' && '.join(each)})" if len(each) > 1 < len(terms) else " && ".join(each) for each in terms
        )

    def _paths(self, mode: Mode, variants: list[Variant], paths: list[tuple[int, Path]], decided: int) -> None:
        if len(paths) == 1:
            self._path(mode, variants, *paths[0])
            return
        condition = list(paths[0][1].decisions)[decided]
        for verdict in self._arms([(self._code.expression(condition), True), ("", False)]):
            self._paths(
                mode, variants, [each for each in paths if each[1].decisions[condition] == verdict], decided + 1
            )

    def _path(self, mode: Mode, variants: list[Variant], number: int, path: Path) -> None:
        code = self._code
        code.check(path.checks)
        if path.decisions:
            code.line(f"{self._plan}.path = {number};")
        for field in path.fields:
            value = code.expression(field.host)
            code.line(f"{self._plan}.{field.name} = static_cast<{field.ctype}>({value});")
        for buffer, shape in path.workspace.items():
            size = f"{code.operand(shapes.size(self._nodes, shape))} * {element_bytes(code, buffer.ctype)}"
            code.line(f"{self._plan}.{workspace_field(buffer)} = workspace.Take({size});")
        if len(mode.schedules) == 1 < len({each for other in self._lowered.modes for each in other.schedules}):
            code.line(f"{self._schedule} = {self._constant(mode.schedules[0])};")
        for place, compiled in enumerate(path.stages):
            stage = compiled.stage
            plan = f"{self._plan}.{plan_prefix(stage)}"
            target = f"{plan}schedule" if schedule_travels(mode, stage) else self._schedule
            work = Work(*(self._work_bytes(variants, number, place, level) for level in (TILE, ROWS)))
            StagePlan(code, compiled, work, plan, target, self._constant, alone=len(path.stages) == 1).write()

    def _work_bytes(self, variants: list[Variant], path: int, stage: int, level: Level) -> str:
        """One number, unless a dtype with a long sequence would make the tiles of all the others small."""
        sizes = [variant.paths[path].stages[stage].work_bytes(level) for variant in variants]
        light = [size for size in sizes if size <= min(sizes) + _SPARE_WORK_BYTES]
        if len(light) == len(sizes):
            return str(max(sizes))
        groups: list[list[Variant]] = [[], []]
        for variant, size in zip(variants, sizes, strict=True):
            groups[size in light].append(variant)
        return f"{self._dtype_test(groups[0], groups)} ? {max(sizes)} : {max(light)}"


def _outline(path: Path) -> Hashable:
    """What the host code of a path depends on, beyond its kernel."""
    stages = [
        (each.stage.space, each.stage.identities, *map(_view_outline, each.members.leaves)) for each in path.stages
    ]
    stages += [tuple(store.target.view for store in each.stage.stores) for each in path.stages]
    return tuple(path.decisions.items()), path.checks, path.fields, tuple(path.workspace.values()), tuple(stages)


def _view_outline(node: Tensor) -> Hashable:
    if node.op in ("ramp", "spread"):
        return node.detail
    return access_of(node).view, node.detail.indices if isinstance(node.detail, Pick) else None
