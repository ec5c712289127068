"""The printed forms of stages, plans and kernels, for `ascendgen explain`."""

from __future__ import annotations

from collections.abc import Iterator

from ascendgen.emit.explain.kernels import kernel_lines
from ascendgen.emit.explain.stages import condition_text, host_text, stage_lines
from ascendgen.lower.classes import Classes
from ascendgen.lower.dispatch import mode_values
from ascendgen.lower.operator import Lowered
from ascendgen.lower.variants import Mode


def explain(lowered: Lowered, *, programs: bool = True) -> str:
    lines: list[str] = []
    for mode, all_classes in lowered.modes:
        for classes in all_classes:
            lines += _variants(lowered, mode, classes, programs)
    return "\n".join(lines).rstrip()


def _variants(lowered: Lowered, mode: Mode, classes: Classes, programs: bool) -> Iterator[str]:
    spec, first = lowered.spec, classes.variants[0]
    dtypes = {
        name: dict.fromkeys(each.combination.dtypes[name].name for each in classes.variants) for name in spec.dtypes
    }
    settings = [f"{name} = {value}" for name, value in mode_values(spec, mode)]
    settings += [f"{name}: {', '.join(names)}" for name, names in dtypes.items()]
    for path, kernels in zip(first.paths, classes.kernels, strict=True):
        choices = [
            f"{'if' if holds else 'unless'} {host_text(test, mode.nodes)}" for test, holds in path.decisions.items()
        ]
        yield from (f"{spec.op}{''.join(f'; {each}' for each in settings + choices)}", "")
        for number, (each, own) in enumerate(zip(path.stages, kernels, strict=True), 1):
            yield from stage_lines(each.stage, f"Stage {number} of {len(path.stages)}", mode.nodes)
            yield "  Schedules, which the host chooses among:" if len(each.schedules) > 1 else "  Schedule:"
            classes_by_schedule = {use.schedule: kernel for kernel in own for use in kernel.uses}
            for option in each.scheduled.options:
                for _, schedule in option.outcomes:
                    kernel = classes_by_schedule[schedule]
                    yield f"    {schedule.constant}{condition_text(option, mode.nodes)}: {kernel.name}. {kernel.doc}"
            yield ""
            for kernel in own if programs else ():
                yield from (*kernel_lines(kernel), "")
    if classes.driver and programs:
        yield from (*kernel_lines(classes.driver), "")
