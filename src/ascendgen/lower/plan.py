"""The host's plan for a spec's kernels, and the struct that it fills."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from ascendgen.ir.kernel import Schedule
from ascendgen.ir.plan import (
    Either,
    HostPlan,
    ModePlan,
    Option,
    PathPlan,
    PlanArgument,
    PlanField,
    Record,
    StagePlan,
    TilingStruct,
    WorkOf,
    stage_field,
    workspace_field,
)
from ascendgen.ir.symbols import capitalised
from ascendgen.lower.compile import Work
from ascendgen.lower.limits import MOST_TILING_BYTES, field_bytes, refuse_tiling_of
from ascendgen.lower.merge import dtype_test
from ascendgen.lower.variants import LoweredStage, Mode, Path, Variant, has_lists
from ascendgen.spec.model import Spec

_MOST_MEMBERS = 64
# One dtype may need this many more bytes for each element than another before it is planned for by itself.
_SPARE_WORK_BYTES = 12

_FieldType = str | PlanField | TilingStruct


def host_plan(spec: Spec, modes: Sequence[Mode], runs: Mapping[str, int]) -> HostPlan:
    plans = tuple(_mode_plan(mode, runs) for mode in modes)
    tiling = _tiling_struct(plans, runs)
    size = _bytes(tiling)
    refuse_tiling_of(spec, size + 8)
    most_members = min((MOST_TILING_BYTES - 8) // size, _MOST_MEMBERS) if has_lists(spec) else None
    return HostPlan(plans, tiling, most_members, MOST_TILING_BYTES)


def _mode_plan(mode: Mode, runs: Mapping[str, int]) -> ModePlan:
    groups: dict[Hashable, list[Variant]] = {}
    for place, variants in enumerate(mode.alike):
        for variant in variants:
            groups.setdefault((place, *map(_outline, variant.paths)), []).append(variant)
    usual, *others = groups.values()
    everyone = [variant.combination for group in groups.values() for variant in group]
    by_dtypes = []
    for group in (*others, usual):
        own = [variant.combination for variant in group]
        test = () if group is usual else dtype_test(own, [each for each in everyone if each not in own])
        by_dtypes.append((test, tuple(_path_plan(mode, group, number, runs) for number in range(len(group[0].paths)))))
    waiting = tuple(schedule for schedule in mode.schedules if mode.synchronises(schedule))
    return ModePlan(mode.params, mode.nodes, tuple(by_dtypes), mode.schedules, waiting, mode.multiplies)


def _outline(path: Path) -> Hashable:
    """What the host code of a path depends on, but for the work that its kernels do."""
    workspace = tuple((tensor.ctype, shape) for tensor, shape in path.staged.workspace.items())
    options = tuple(each.scheduled.options for each in path.stages)
    return tuple(path.decisions.items()), path.staged.checks, path.scalars, workspace, options


def _path_plan(mode: Mode, variants: Sequence[Variant], number: int, runs: Mapping[str, int]) -> PathPlan:
    path = variants[0].paths[number]
    stages = []
    for place, each in enumerate(path.stages):
        versions = [variant.paths[number].stages[place] for variant in variants]
        options = tuple(_with_work(option, variants, versions) for option in each.scheduled.options)
        travels = len(each.schedules) > 1 and (bool(each.stage.name) or mode.schedules == (Schedule.MIXED,))
        stages.append(StagePlan(each.stage.name, each.stage.space.shape, runs[each.stage.name], options, travels))
    workspace = tuple(path.staged.workspace.items())
    return PathPlan(tuple(path.decisions.items()), path.staged.checks, path.scalars, workspace, tuple(stages))


def _with_work(option: Option, variants: Sequence[Variant], versions: Sequence[LoweredStage]) -> Option:
    def resolved(arguments: Sequence[PlanArgument]) -> tuple[PlanArgument, ...]:
        return tuple(
            _work(each.schedule, variants, versions) if isinstance(each, WorkOf) else each for each in arguments
        )

    requests = tuple(request._replace(arguments=resolved(request.arguments)) for request in option.requests)
    return option._replace(arguments=resolved(option.arguments), requests=requests)


def _work(schedule: Schedule, variants: Sequence[Variant], versions: Sequence[LoweredStage]) -> PlanArgument:
    """One for all, unless a dtype or a chip with long sequences would make the tiles of all the others small."""
    kernels = versions[0].scheduled.kernels
    which = next(place for place, each in enumerate(kernels) if any(use.schedule == schedule for use in each.uses))
    by_arch: dict[int, list[tuple[Variant, Work]]] = {}
    for variant, version in zip(variants, versions, strict=True):
        for arch, compiled in version.compiled[which].items():
            by_arch.setdefault(arch, []).append((variant, compiled.work))
    oldest, *newer = (_by_dtypes(by_arch[arch]) for arch in sorted(by_arch))
    return Either((), newer[0], oldest) if newer and newer[0] != oldest else oldest


def _by_dtypes(works: Sequence[tuple[Variant, Work]]) -> PlanArgument:
    limit = min(work.tileBytes for _, work in works) + _SPARE_WORK_BYTES
    heavy = [each for each in works if not each[1].stepCycles]  # planned for registers, these would go wrong
    if len(heavy) in (0, len(works)):
        heavy = [each for each in works if each[1].tileBytes > limit]
    light = [each for each in works if not any(each is other for other in heavy)]
    if not heavy:
        return _most(light)
    test = dtype_test(*([variant.combination for variant, _ in group] for group in (heavy, light)))
    return Either(test, _most(heavy), _most(light))


def _most(works: Sequence[tuple[Variant, Work]]) -> Record:
    names = Work._fields if works[0][1].stepCycles else Work._fields[: -len(Work._field_defaults)]
    return Record("Work", tuple((name, max(getattr(work, name) for _, work in works)) for name in names))


def _tiling_struct(modes: Sequence[ModePlan], runs: Mapping[str, int]) -> TilingStruct:
    """It has every field that any variant needs."""
    fields: dict[str, _FieldType] = {}
    by_stage: dict[str, dict[str, _FieldType]] = {"": fields}
    for path in (path for mode in modes for _, paths in mode.by_dtypes for path in paths):
        for stage in path.stages:
            own = by_stage.setdefault(stage.name, {})
            own |= {field.name: field for option in stage.options for field in option.fields}
            own |= {"schedule": "int32_t"} if stage.travels else {}
        fields |= {workspace_field(tensor): "int64_t" for tensor, _ in path.workspace}
        fields |= {field.name: field.ctype for field in path.scalars}
        fields |= {"path": "int32_t"} if path.decisions else {}
    for name, own in by_stage.items():
        if name:
            fields[stage_field(name)] = TilingStruct(f"{capitalised(name)}StageTiling", runs[name], _widest_first(own))
    return TilingStruct("", runs[""], _widest_first(fields))


def _widest_first(fields: dict[str, _FieldType]) -> tuple[tuple[str, _FieldType], ...]:
    """That leaves no padding between them."""

    def is_narrow(field: _FieldType) -> bool:
        if isinstance(field, PlanField):
            return not field.struct.has_longs
        return isinstance(field, str) and not field.endswith("64_t")

    return tuple(sorted(fields.items(), key=lambda field: is_narrow(field[1])))


def _bytes(field: _FieldType, runs: int = 0) -> int:
    if isinstance(field, TilingStruct):
        return sum(_bytes(each, field.runs) for _, each in field.fields)
    return 8 if isinstance(field, str) else field_bytes(field, runs)
