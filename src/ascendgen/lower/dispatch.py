"""The hand-written spec that is equivalent to a generated kernel, so that both kinds get their keys and entry alike."""

from __future__ import annotations

import itertools
import posixpath
from collections.abc import Iterator, Sequence

from ascendgen.base.dtypes import DType
from ascendgen.base.source import Source
from ascendgen.lower.kernels import Kernel, Mode, has_lists, modes_in
from ascendgen.lower.programs import Compiled
from ascendgen.lower.stage import Schedule
from ascendgen.lower.views import Buffer
from ascendgen.spec.model import Combination, Group, Param, Rule, Spec, Value

_CLASS_SUFFIXES = {
    Schedule.FLAT: "Flat",
    Schedule.BROADCAST: "Broadcast",
    Schedule.ROWS: "Rows",
    Schedule.STREAM: "Stream",
    Schedule.SPLIT: "Stream",
    Schedule.GATHER: "Gather",
    Schedule.COPY: "Copy",
}


def schedule_param(spec: Spec) -> Param:
    return next((param for param in spec.params.values() if param.kind == "schedule"), Param("SCH_MODE", "schedule"))


def class_name(kernel: Kernel, path: int, compiled: Compiled, schedule: Schedule) -> str:
    stage = compiled.stage.name[:1].upper() + compiled.stage.name[1:]
    return f"{kernel.name}{f'Path{path}' if len(kernel.paths) > 1 else ''}{stage}{_CLASS_SUFFIXES[schedule]}"


def class_type(spec: Spec, name: str, schedule: Schedule) -> str:
    splits = {Schedule.STREAM: ["false"], Schedule.SPLIT: ["true"]}.get(schedule, [])
    arguments = ", ".join([*spec.dtypes, *splits])
    return f"{name}<{arguments}>" if arguments else name


def stage_buffers(compiled: Compiled, schedule: Schedule) -> list[Buffer | None]:
    """What the stage's `Init` takes the addresses of. None is the workspace."""
    return [*compiled.members.buffers.values(), *([None] if schedule in (Schedule.STREAM, Schedule.SPLIT) else [])]


def entry_argument(spec: Spec, buffer: Buffer | None) -> str:
    if buffer is None:
        return "workspace"
    place = (
        [*spec.inputs].index(buffer.name)
        if buffer.kind == "input"
        else len(spec.inputs) + [*spec.outputs].index(buffer.name)
    )
    return spec.entry.args[place]


def has_driver(spec: Spec, mode: Mode, kernel: Kernel) -> bool:
    """Whether a function chooses and runs the stages. Otherwise the entry runs the only one itself."""
    several = len(kernel.paths) > 1 or len(kernel.paths[0].stages) > 1
    return several or has_lists(spec) or mode.schedules == (Schedule.MIXED,)


def dtype_tests(wanted: Sequence[Combination], others: Sequence[Combination]) -> list[dict[str, DType]]:
    """Alternatives that hold for `wanted` and not for `others`, on as few dtype variables as will do."""
    variables = list(wanted[0].dtypes)
    for count in range(len(variables) + 1):
        for names in itertools.combinations(variables, count):
            ours = dict.fromkeys(tuple(each.dtypes[name] for name in names) for each in wanted)
            if not any(tuple(each.dtypes[name] for name in names) in ours for each in others):
                return [dict(zip(names, dtypes, strict=True)) for dtypes in ours]
    raise AssertionError("a combination of dtypes is in two kernels")


def equivalent_spec(spec: Spec, modes: Sequence[Mode]) -> Spec:
    schedule = schedule_param(spec)
    used = {each for mode in modes for each in mode.schedules}
    used |= {each for m in modes for k in m.kernels for p in k.paths for c in p.stages for each in c.stage.schedules}
    # A key holds a value's place in the declaration, so every number up to the last in use is declared.
    values = tuple(Value(each.value, each.constant) for each in Schedule if each <= max(used))
    params = spec.params if schedule.name in spec.params else {schedule.name: schedule, **spec.params}
    header = f"{spec.name}_tiling_data.h"
    # The vendor's build has no include path for `op_kernel/`.
    classes = posixpath.relpath(f"{spec.name}.h", posixpath.dirname(spec.entry.file) or ".")
    return spec._replace(
        params={**params, schedule.name: schedule._replace(values=values)},
        select=tuple(_groups(spec, modes, schedule.name)),
        dispatch=_chain([(_mode_test(spec, mode), _mode_rule(spec, mode, schedule.name)) for mode in modes]),
        entry=spec.entry._replace(
            includes=(*spec.entry.includes, classes), kernel_type="AIV_ONLY", setup="AscendC::TPipe pipe;"
        ),
        tiling=spec.tiling._replace(style="header", header=header),
    )


def _groups(spec: Spec, modes: Sequence[Mode], schedule: str) -> Iterator[Group]:
    by_params = {tuple(mode.params.values()): mode for mode in modes}
    for group in spec.select:
        for params in modes_in(spec, group):
            if (mode := by_params.get(tuple(params.values()))) is None:
                continue
            fixed = {**group.values, **{name: (number,) for name, number in params.items()}}
            for waits in (False, True):
                if numbers := tuple(sorted(each.value for each in mode.schedules if mode.synchronises(each) == waits)):
                    # SyncAll needs a mixed kernel type, even where only vector cores run.
                    yield group._replace(
                        values={**fixed, schedule: numbers}, kernel_type="MIX_AIV_1_0" if waits else None
                    )


def _chain(arms: Sequence[tuple[str, Rule]]) -> tuple[Rule, ...]:
    if len(arms) == 1:
        return arms[0][1].dispatch or (arms[0][1],)
    return tuple(rule._replace(when=Source(test) if test else None) for test, rule in arms)


def _nested(arms: Sequence[tuple[str, Rule]]) -> Rule:
    return arms[0][1] if len(arms) == 1 else Rule(dispatch=_chain(arms))


def mode_tests(spec: Spec, mode: Mode) -> Iterator[tuple[str, str]]:
    """Each parameter of the mode with its value, as both C++ and a rule's `when` spell it."""
    for name, number in mode.params.items():
        yield name, next(value.name for value in spec.params[name].values if value.number == number) or str(number)


def _mode_test(spec: Spec, mode: Mode) -> str:
    return " and ".join(f"{name} == {value}" for name, value in mode_tests(spec, mode))


def _mode_rule(spec: Spec, mode: Mode, schedule: str) -> Rule:
    """The first kernel comes last and untested, so that a dtype which joins it changes nothing."""
    arms = []
    for kernel in mode.kernels[1:]:
        others = [each.combination for other in mode.kernels if other is not kernel for each in other.variants]
        tests = dtype_tests([variant.combination for variant in kernel.variants], others)
        test = " or ".join(" and ".join(f"{name} == {dtype}" for name, dtype in each.items()) for each in tests)
        arms.append((test, _kernel_rule(spec, mode, kernel, schedule)))
    return _nested([*arms, ("", _kernel_rule(spec, mode, mode.kernels[0], schedule))])


def _kernel_rule(spec: Spec, mode: Mode, kernel: Kernel, parameter: str) -> Rule:
    if has_driver(spec, mode, kernel):
        arguments = ", ".join([*spec.entry.args, "workspace", "&tilingData", "&pipe"])
        driver = f"{spec.namespace}::{kernel.name}Stages<{', '.join([*spec.dtypes, parameter])}>"
        return Rule(kernel=driver, calls=(f"Init({arguments})", "Process()"))
    compiled = kernel.paths[0].main
    arms = []
    for schedule in sorted(mode.schedules):
        addresses = [entry_argument(spec, buffer) for buffer in stage_buffers(compiled, schedule)]
        kind = class_type(spec, class_name(kernel, 0, compiled, schedule), schedule)
        calls = (f"Init({', '.join([*addresses, '&tilingData', '&pipe'])})", "Process()")
        arms.append((f"{parameter} == {schedule.constant}", Rule(kernel=f"{spec.namespace}::{kind}", calls=calls)))
    return _nested(arms)
