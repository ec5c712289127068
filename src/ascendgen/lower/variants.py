"""Lowering every variant of a spec, and finding the variants that can share their kernels."""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import INT64
from ascendgen.base.errors import Finding, SpecError
from ascendgen.formula import host
from ascendgen.formula.graph import Graph, Host, Nodes
from ascendgen.ir.access import GlobalTensor
from ascendgen.ir.kernel import Kernel, Schedule
from ascendgen.ir.loop import Place
from ascendgen.ir.plan import ScalarField
from ascendgen.ir.stage import Stage, Stages
from ascendgen.ir.values import Role, Values
from ascendgen.lower import sharing
from ascendgen.lower.addresses import loop_numbers
from ascendgen.lower.compile import Compiled, compile_kernel
from ascendgen.lower.limits import refuse_large_plans, refuse_large_tiles, state_fits
from ascendgen.lower.loops import stage_loops
from ascendgen.lower.packed import unpacked
from ascendgen.lower.paths import Decisions, paths
from ascendgen.lower.relays import with_relays
from ascendgen.lower.resident import with_resident_loops
from ascendgen.lower.scalar_fields import ScalarFields
from ascendgen.lower.schedule import schedule
from ascendgen.lower.schedule.operands import KEPT_TILING, Scheduled
from ascendgen.lower.sizes import with_reported_shapes
from ascendgen.spec.graphs import Graphs
from ascendgen.spec.model import Combination, Group, Param, Spec
from ascendgen.targets import CHIPS, Chip


class LoweredStage(NamedTuple):
    stage: Stage
    scheduled: Scheduled
    compiled: tuple[Mapping[int, Compiled], ...]  # each scheduled kernel, by `__NPU_ARCH__`

    @property
    def schedules(self) -> tuple[Schedule, ...]:
        return tuple(sorted(use.schedule for kernel in self.scheduled.kernels for use in kernel.uses))

    def waits_in(self, schedule: Schedule | None = None) -> bool:
        """Whether cores wait for each other under a schedule, or under any."""
        uses = (use for kernel in self.scheduled.kernels for use in kernel.uses)
        return self.stage.waits or any(use.waits and schedule in (None, use.schedule) for use in uses)


class Path(NamedTuple):
    """The stages that run when the host's conditions come out as `decisions` says."""

    decisions: Decisions
    staged: Stages
    stages: tuple[LoweredStage, ...]
    scalars: tuple[ScalarField, ...]
    numbers: Mapping[Host, str]  # the fields that its loops need

    @property
    def main(self) -> LoweredStage:
        return next(each for each in self.stages if not each.stage.name)


class Variant(NamedTuple):
    combination: Combination
    paths: tuple[Path, ...]


class Mode(NamedTuple):
    """One value for each parameter that the formula reads. `schedules` are those that its keys name.

    The variants in each of `alike` have kernels that differ only in their instructions.
    """

    params: Mapping[str, int]
    nodes: Nodes
    alike: tuple[tuple[Variant, ...], ...]
    schedules: tuple[Schedule, ...]

    @property
    def multiplies(self) -> bool:
        """Whether its keys run on the cube cores too."""
        paths = (path for variants in self.alike for path in variants[0].paths)
        return any(each.stage.multiplies for path in paths for each in path.stages)

    def synchronises(self, schedule: Schedule) -> bool:
        """Whether cores may wait for each other under the key that names `schedule`."""
        return self.multiplies or any(
            each.waits_in(None if each.stage.name or schedule == Schedule.MIXED else schedule)
            for variants in self.alike
            for path in variants[0].paths
            for each in path.stages
        )


def has_lists(spec: Spec) -> bool:
    return any(tensor.presence == "list" for tensor in spec.tensors)


def runs_by_stage(modes: Sequence[Mode]) -> dict[str, int]:
    """Stages of one name share their part of the tiling data, and so their number of runs."""
    runs: dict[str, int] = {}
    for path in (path for mode in modes for variants in mode.alike for each in variants for path in each.paths):
        for each in path.stages:
            runs[each.stage.name] = max(each.scheduled.runs, runs.get(each.stage.name, 0))
    return runs


def mode_params(spec: Spec) -> list[Param]:
    words = set(re.findall(r"\w+", spec.compute.text if spec.compute else ""))
    return [param for param in spec.params.values() if param.name in words and not param.of and param.values]


def modes_in(spec: Spec, group: Group) -> Iterator[dict[str, int]]:
    params = mode_params(spec)
    for numbers in itertools.product(*map(group.numbers, params)):
        yield {param.name: number for param, number in zip(params, numbers, strict=True)}


def lower_modes(spec: Spec) -> tuple[Mode, ...]:
    selected: dict[tuple[tuple[str, int], ...], dict[int, Combination]] = {}
    for group in spec.select:
        for params in modes_in(spec, group):
            combinations = selected.setdefault(tuple(params.items()), {})
            combinations |= {place: each for place, each in enumerate(spec.combinations) if _selects(spec, group, each)}
    findings: list[Finding] = []
    ctypes: dict[str, str] = {}
    modes = []
    for items, combinations in selected.items():
        graphs = spec.graphs if len(selected) == 1 else _own_graphs(spec)
        try:
            variants = _lower_variants(
                spec, graphs, dict(items), [combinations[at] for at in sorted(combinations)], ctypes
            )
        except SpecError as error:
            findings += error.findings
            continue
        if variants:
            modes.append(_mode(spec, graphs.nodes, dict(items), variants))
    if findings:
        raise SpecError(findings)
    return tuple(modes)


def _selects(spec: Spec, group: Group, combination: Combination) -> bool:
    return all(
        any(
            value.dtype == combination.dtypes[param.of] and value.number in group.numbers(param)
            for value in param.values
        )
        for param in spec.params.values()
        if param.of
    )


def _own_graphs(spec: Spec) -> Graphs:
    """For one mode of several. They share their nodes, but each is named and commented by its own statements."""
    graphs = Graphs(spec.scope, spec.formula)
    graphs.nodes = copy.copy(spec.graphs.nodes)
    graphs.nodes.names, graphs.nodes.origins = {}, {}
    return graphs


def _lower_variants(
    spec: Spec, graphs: Graphs, params: Mapping[str, int], combinations: Sequence[Combination], ctypes: dict[str, str]
) -> list[Variant]:
    """Raises SpecError, with what is wrong with each."""
    findings: list[Finding] = []
    stand_ins: dict[Hashable, list[Variant]] = {}
    variants: dict[int, Variant] = {}
    for place, combination in sorted(enumerate(combinations), key=lambda each: -sharing.narrow_floats(each[1])):
        alike = stand_ins.setdefault(sharing.without_float_widths(spec, spec.graph(combination.dtypes, params)), [])
        if stand_in := next((each for each in alike if sharing.can_stand_for(each.combination, combination)), None):
            variants[place] = stand_in._replace(combination=combination)
            continue
        try:
            variants[place] = _lower_variant(spec, graphs, params, combination, ctypes)
        except SpecError as error:
            findings += error.findings
            continue
        if _suits_any_float(variants[place]):
            alike.append(variants[place])
    if findings:
        raise SpecError(findings)
    return [variants[place] for place in sorted(variants)]


def _suits_any_float(variant: Variant) -> bool:
    kernels = [
        each.kernel
        for path in variant.paths
        for stage in path.stages
        for by_arch in stage.compiled
        for each in by_arch.values()
    ]
    workspace = [tensor for path in variant.paths for tensor in path.staged.workspace]
    return sharing.suits_any_float(variant.combination, kernels, workspace)


def _lower_variant(
    spec: Spec, graphs: Graphs, params: Mapping[str, int], combination: Combination, ctypes: dict[str, str]
) -> Variant:
    chips = [CHIPS[soc] for soc in combination.socs]
    lowered = []
    for decisions, traced in paths(lambda decisions: graphs.get(combination.dtypes, params, decisions)):
        reporting, graph = with_reported_shapes(spec, unpacked(traced))
        path = _lower_path(reporting, with_resident_loops(graph), decisions, chips, ctypes)
        repeats = [(each.stage, each.compiled[0]) for each in path.stages if Role.REPEATED in each.stage.space.roles]
        fits = state_fits(graph.nodes, repeats, chips)
        if (known := host.constant(fits)) is host.UNKNOWN:
            lowered.append(path._replace(decisions={**decisions, fits: True}))
            decisions = {**decisions, fits: False}
        lowered.append(path if known is True else _lower_path(reporting, graph, decisions, chips, ctypes))
    return Variant(combination, tuple(lowered))


def _lower_path(spec: Spec, graph: Graph, decisions: Decisions, chips: Sequence[Chip], ctypes: dict[str, str]) -> Path:
    values = Values(graph.nodes)
    staged = with_relays(stage_loops(spec, graph, values, chips), graph.nodes)
    all_scheduled = [schedule(stage, values) for stage in staged.stages]
    refuse_large_plans(spec, all_scheduled)
    if checks := [check for each in all_scheduled for check in each.checks]:
        staged = staged._replace(checks=graph.nodes.host("checks", "bool", *staged.checks.args, *checks))
    fields = ScalarFields(graph.nodes, ctypes, KEPT_TILING)
    stages = []
    for stage, scheduled in zip(staged.stages, all_scheduled, strict=True):
        compiled = tuple(compile_kernel(kernel, chips, graph.nodes, fields) for kernel in scheduled.kernels)
        refuse_large_tiles(spec, stage, graph.nodes, compiled, chips)
        stages.append(LoweredStage(stage, scheduled, compiled))
    numbers = {number: fields.field(number, INT64).name for number in loop_numbers(staged)}
    return Path(decisions, staged, tuple(stages), fields.used, numbers)


def _mode(spec: Spec, nodes: Nodes, params: Mapping[str, int], variants: Sequence[Variant]) -> Mode:
    alike: dict[Hashable, list[Variant]] = {}
    for variant in variants:
        alike.setdefault(_outline(variant), []).append(variant)
    mains = [path.main for first, *_ in alike.values() for path in first.paths]
    schedules = mains[0].schedules
    unnameable = has_lists(spec) or any(main.scheduled.may_be_fixed for main in mains)
    if any(main.schedules != schedules for main in mains) or (len(schedules) > 1 and unnameable):
        schedules = (Schedule.MIXED,)
    return Mode(params, nodes, tuple(map(tuple, alike.values())), schedules)


def _places(path: Path) -> Hashable:
    def without_dtype(place: Place) -> Hashable:
        if isinstance(place, GlobalTensor):
            return place.name, place.kind, place.ctype
        return without_dtype(place.whole), place[1:]

    return tuple((name, without_dtype(place)) for name, place in path.staged.places.items())


def _outline(variant: Variant) -> Hashable:
    """All that the variants of one class must agree on."""

    def frame(kernel: Kernel) -> Hashable:
        tensors = tuple((name, tensor and (tensor.name, tensor.kind)) for name, tensor in kernel.tensors)
        return kernel._replace(tensors=(), methods=(), runs=0), tensors

    return tuple(
        (
            number,
            each.stage.name,
            each.stage.waits,
            each.stage.loops,
            _places(path),
            *map(frame, each.scheduled.kernels),
        )
        for number, path in enumerate(variant.paths)
        for each in path.stages
    )
