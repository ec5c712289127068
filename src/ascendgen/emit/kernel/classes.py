"""The kernel classes, as the templates want them: one for each stage and schedule, and one to run several stages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.naming import upper_camel
from ascendgen.emit import cpp
from ascendgen.emit.kernel.features import Features
from ascendgen.emit.kernel.tiling_data import member_struct, plan_prefix, workspace_field
from ascendgen.emit.tile_ascendc import print_program
from ascendgen.lower import Lowered, dispatch
from ascendgen.lower.kernels import Kernel, Mode
from ascendgen.lower.operands import Operand, State, Total
from ascendgen.lower.programs import ROWS, TILE, Compiled, Pass
from ascendgen.lower.stage import Schedule
from ascendgen.lower.tile import Program
from ascendgen.lower.views import Buffer
from ascendgen.spec.model import Combination, Spec

_KINDS = {Schedule.FLAT: "flat", Schedule.COPY: "copy", Schedule.STREAM: "stream", Schedule.SPLIT: "stream"}
_MOST_QUEUES = 3  # double buffered, they take six of the eight events that a position has
_INDENT = "    "


class Body(NamedTuple):
    lines: list[str]
    mentions: set[str]


class Slot(NamedTuple):
    operand: Operand
    before: str  # the bytes for each element that come before it in the queue's buffer


class Queue(NamedTuple):
    name: str
    local: str
    slots: list[Slot]
    lane_bytes: str


class StageClass(NamedTuple):
    kind: str
    name: str
    typenames: list[str]
    addresses: list[str]
    tiling: str
    prefix: str
    operands: tuple[Operand, ...]
    totals: list[Total]
    states: list[State]
    whole: Pass
    passes: tuple[Pass, ...]
    bodies: Mapping[str, Body]
    work: list[str]
    packs: bool

    @property
    def keeps_tiling(self) -> bool:
        return any("tiling_" in body.mentions for body in self.bodies.values())

    @property
    def has_readers(self) -> bool:
        return bool(self.whole.readers)

    @property
    def copied(self) -> tuple[Operand, Operand]:
        return next(each for each in self.operands if each.buffer), self.whole.writers[0]

    @property
    def in_queues(self) -> list[Queue]:
        return _queues("in", self.whole.readers)

    @property
    def out_queues(self) -> list[Queue]:
        return _queues("out", self.whole.writers)


class DriverClass(NamedTuple):
    kind: str
    name: str
    typenames: list[str]
    addresses: list[str]
    tiling: str
    lines: list[str]


def kernel_classes(lowered: Lowered, features: Features) -> Iterator[StageClass | DriverClass]:
    spec = lowered.spec
    for mode in lowered.modes:
        for kernel in mode.kernels:
            for path, stages in enumerate(each.stages for each in kernel.paths):
                for stage, compiled in enumerate(stages):
                    kinds = {_KINDS.get(schedule, "tile"): schedule for schedule in sorted(compiled.stage.schedules)}
                    for schedule in kinds.values():
                        yield _stage_class(spec, kernel, path, stage, schedule, features)
            if dispatch.has_driver(spec, mode, kernel):
                yield _Driver(spec, mode, kernel, features).describe()


def _typenames(spec: Spec) -> list[str]:
    return [f"typename {name}" for name in spec.dtypes]


def _stage_class(
    spec: Spec, kernel: Kernel, path: int, stage: int, schedule: Schedule, features: Features
) -> StageClass:
    versions = kernel.versions(path, stage)
    compiled = versions[0]
    kind = _KINDS.get(schedule, "tile")
    methods = {"flat": ["ComputeFlat"], "tile": ["Compute"], "copy": []}.get(kind)
    if kind == "tile" and compiled.stage.repeats_indices:
        methods = ["Compute", "ComputeAgain"]
    if methods is None:
        methods = [name for name in compiled.programs if name != "Compute"]
    combinations = [variant.combination for variant in kernel.variants]
    bodies = {name: _merged([each.programs[name] for each in versions], combinations) for name in methods}
    work = [level.work for level in (TILE, ROWS) if any(level.work in body.mentions for body in bodies.values())]
    return StageClass(
        kind=kind,
        name=dispatch.class_name(kernel, path, compiled, schedule),
        typenames=_typenames(spec),
        addresses=[*compiled.members.buffers, *(["workspace"] if kind == "stream" else [])],
        tiling=member_struct(spec),
        prefix=plan_prefix(compiled.stage),
        operands=compiled.members.operands,
        totals=list(compiled.members.totals.values()),
        states=list(compiled.members.states.values()),
        whole=compiled.whole,
        passes=compiled.passes,
        bodies=bodies,
        work=work,
        packs=features.strided_stores,
    )


def _merged(programs: Sequence[Program], combinations: Sequence[Combination]) -> Body:
    """One body for all dtypes. What most of them share comes last and untested, so that another can join it freely."""
    groups: dict[tuple[str, ...], list[Combination]] = {}
    printed = {key: tuple(print_program(program)) for key, program in {id(each): each for each in programs}.items()}
    for program, combination in zip(programs, combinations, strict=True):
        groups.setdefault(printed[id(program)], []).append(combination)
    usual = max(groups, key=lambda text: sum(dtype.is_float for each in groups[text] for dtype in each.dtypes.values()))
    arms = []
    for text, members in groups.items():
        if text is not usual:
            tests = dispatch.dtype_tests(members, [each for each in combinations if each not in members])
            terms = [[f"IsSameType<{name}, {dtype.ctype}>::value" for name, dtype in test.items()] for test in tests]
            joined = [f"({' && '.join(each)})" if len(each) > 1 < len(terms) else " && ".join(each) for each in terms]
            arms.append((f"if constexpr ({' || '.join(joined)})", text))
    lines = branches([*arms, ("", usual)])
    return Body(lines, cpp.identifiers(" ".join(line for line in lines if not line.lstrip().startswith("//"))))


def branches(arms: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
    """An `if` chain. The last arm's test is left out."""
    if len(arms) == 1:
        return list(arms[0][1])
    lines = []
    for place, (test, body) in enumerate(arms):
        lines.append(f"{test} {{" if place == 0 else "} else {" if place == len(arms) - 1 else f"}} else {test} {{")
        lines += [line if line.startswith("#") else _INDENT + line for line in body]
    return [*lines, "}"]


def _queues(side: str, operands: Sequence[Operand]) -> list[Queue]:
    """Each operand has its own queue while there are enough; the rest share the last."""
    alone = len(operands) if len(operands) <= _MOST_QUEUES else _MOST_QUEUES - 1
    queues = [
        Queue(f"{side}Queue{upper_camel(each.name)}_", each.local, [Slot(each, "")], f"sizeof({each.ctype})")
        for each in operands[:alone]
    ]
    if rest := operands[alone:]:
        slots = [Slot(each, _lane_bytes(rest[:place])) for place, each in enumerate(rest)]
        queues.append(Queue(f"{side}Queue_", side, slots, f"({_lane_bytes(rest)})"))
    return queues


def _lane_bytes(operands: Sequence[Operand]) -> str:
    ctypes = [each.ctype for each in operands]
    counts = {ctype: ctypes.count(ctype) for ctype in ctypes}
    return " + ".join(f"{f'{count} * ' if count > 1 else ''}sizeof({ctype})" for ctype, count in counts.items())


class _Driver:
    def __init__(self, spec: Spec, mode: Mode, kernel: Kernel, features: Features) -> None:
        self._spec = spec
        self._mode = mode
        self._kernel = kernel
        self._lists = features.lists
        self._tiling = "tiling" if features.lists else "tiling_"

    def describe(self) -> DriverClass:
        paths = range(len(self._kernel.paths))
        lines = branches([(f"if ({self._tiling}->path == {path})", self._path(path)) for path in paths])
        if self._lists:
            first = [f"const {member_struct(self._spec)}* tiling = &tiling_->members[member];"]
            body = [_INDENT + line for line in [*first, *lines, "PipeBarrier<PIPE_ALL>();", "pipe_->Reset();"]]
            lines = ["for (int32_t member = 0; member < tiling_->memberCount; ++member) {", *body, "}"]
        addresses = [*self._spec.entry.args, "workspace"]
        name = f"{self._kernel.name}Stages"
        return DriverClass("driver", name, _typenames(self._spec), addresses, self._spec.tiling.struct, lines)

    def _path(self, path: int) -> list[str]:
        lines = []
        for place, compiled in enumerate(self._kernel.paths[path].stages):
            stage = compiled.stage
            if place:
                lines += ["SyncAll();" if stage.waits else "PipeBarrier<PIPE_ALL>();", "pipe_->Reset();"]
            keyed = not stage.name and self._mode.schedules != (Schedule.MIXED,)
            test = "if constexpr (SCHEDULE" if keyed else f"if ({self._tiling}->{plan_prefix(stage)}schedule"
            lines += branches(
                [(f"{test} == {each.constant})", [self._run(path, compiled, each)]) for each in stage.schedules]
            )
        return lines

    def _run(self, path: int, compiled: Compiled, schedule: Schedule) -> str:
        kind = dispatch.class_type(self._spec, dispatch.class_name(self._kernel, path, compiled, schedule), schedule)
        addresses = [self._address(buffer) for buffer in dispatch.stage_buffers(compiled, schedule)]
        return f"RunStage<{kind}>({', '.join([*addresses, self._tiling, 'pipe_'])});"

    def _address(self, buffer: Buffer | None) -> str:
        if buffer and buffer.kind == "workspace":
            return f"workspaceGm_ + {self._tiling}->{workspace_field(buffer)}"
        member = f"{dispatch.entry_argument(self._spec, buffer)}Gm_"
        declared = buffer and (self._spec.inputs if buffer.kind == "input" else self._spec.outputs)[buffer.name]
        return f"MemberOf({member}, member)" if declared and declared.presence == "list" else member
