"""The hand-written spec that is equivalent to a generated kernel, so that both kinds get their keys and entry alike."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence

from ascendgen.base.source import Source
from ascendgen.ir.kernel import Schedule, TypeArgument
from ascendgen.lower.classes import Classes, entry_addresses, entry_argument, kernel_namespace, type_arguments
from ascendgen.lower.merge import dtype_test
from ascendgen.lower.variants import Mode, modes_in
from ascendgen.spec.model import Group, Param, Rule, Spec, Value


def schedule_param(spec: Spec) -> Param:
    return next((param for param in spec.params.values() if param.kind == "schedule"), Param("SCH_MODE", "schedule"))


def equivalent_spec(spec: Spec, all_classes: Sequence[tuple[Mode, Sequence[Classes]]]) -> Spec:
    modes = [mode for mode, _ in all_classes]
    schedule = schedule_param(spec)
    used = {each for mode in modes for each in mode.schedules}
    paths = (path for mode in modes for variants in mode.alike for path in variants[0].paths)
    used |= {each for path in paths for stage in path.stages for each in stage.schedules}
    # A key holds a value's place in the declaration, so every number up to the last in use is declared.
    values = tuple(Value(each.value, each.constant) for each in Schedule if each <= max(used))
    params = spec.params if schedule.name in spec.params else {schedule.name: schedule, **spec.params}
    header = f"{spec.name}_tiling_data.h"
    # The vendor's build has no include path for `op_kernel/`.
    classes = posixpath.relpath(f"{spec.name}.h", posixpath.dirname(spec.entry.file) or ".")
    return spec._replace(
        params={**params, schedule.name: schedule._replace(values=values)},
        select=tuple(_groups(spec, modes, schedule.name)),
        dispatch=_chain([(_mode_test(spec, mode), _mode_rule(spec, own, schedule.name)) for mode, own in all_classes]),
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
                    kernel_type = "MIX_AIC_1_2" if mode.multiplies else "MIX_AIV_1_0" if waits else None
                    yield group._replace(values={**fixed, schedule: numbers}, kernel_type=kernel_type)


def _chain(arms: Sequence[tuple[str, Rule]]) -> tuple[Rule, ...]:
    if len(arms) == 1:
        return arms[0][1].dispatch or (arms[0][1],)
    return tuple(rule._replace(when=Source(test) if test else None) for test, rule in arms)


def _nested(arms: Sequence[tuple[str, Rule]]) -> Rule:
    return arms[0][1] if len(arms) == 1 else Rule(dispatch=_chain(arms))


def mode_values(spec: Spec, mode: Mode) -> Iterator[tuple[str, str]]:
    """Each parameter of the mode with its value, as the spec spells it."""
    for name, number in mode.params.items():
        yield name, next(value.name for value in spec.params[name].values if value.number == number) or str(number)


def _mode_test(spec: Spec, mode: Mode) -> str:
    return " and ".join(f"{name} == {value}" for name, value in mode_values(spec, mode))


def _mode_rule(spec: Spec, all_classes: Sequence[Classes], schedule: str) -> Rule:
    """The first classes come last and untested, so that a dtype which joins them changes nothing."""
    arms = []
    for classes in all_classes[1:]:
        others = [each.combination for other in all_classes if other is not classes for each in other.variants]
        tests = dtype_test([variant.combination for variant in classes.variants], others)
        test = " or ".join(" and ".join(f"{name} == {dtype}" for name, dtype in each) for each in tests)
        arms.append((test, _classes_rule(spec, classes, schedule)))
    return _nested([*arms, ("", _classes_rule(spec, all_classes[0], schedule))])


def _classes_rule(spec: Spec, classes: Classes, parameter: str) -> Rule:
    def rule(name: str, types: Sequence[TypeArgument], addresses: Sequence[str]) -> Rule:
        arguments = ", ".join(str(each).lower() if isinstance(each, bool) else str(each) for each in types)
        calls = (f"Init({', '.join([*addresses, '&tilingData', '&pipe'])})", "Process()")
        return Rule(kernel=f"{kernel_namespace(spec)}::{name}" + (f"<{arguments}>" if arguments else ""), calls=calls)

    if classes.driver:
        return rule(classes.driver.name, [*spec.dtypes, parameter], entry_addresses(spec))
    arms: dict[Schedule, Rule] = {}
    for kernel in classes.all():
        addresses = [entry_argument(spec, tensor) for _, tensor in kernel.tensors]
        arms |= {use.schedule: rule(kernel.name, type_arguments(spec, use), addresses) for use in kernel.uses}
    return _nested([(f"{parameter} == {schedule.constant}", arms[schedule]) for schedule in sorted(arms)])
