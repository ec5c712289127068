"""Lowering every variant of a spec, and finding the variants that can share a kernel class."""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.errors import Finding, SpecError
from ascendgen.base.naming import upper_camel
from ascendgen.formula.graph import Host, Nodes
from ascendgen.lower import sharing
from ascendgen.lower.fields import Fields
from ascendgen.lower.names import Names
from ascendgen.lower.paths import Decisions, paths
from ascendgen.lower.programs import Compiled, compile_stage
from ascendgen.lower.schedules import has_fixed_rows
from ascendgen.lower.stage import Schedule
from ascendgen.lower.staging import stage_formula
from ascendgen.lower.tile import Field
from ascendgen.lower.views import Buffer
from ascendgen.spec.graphs import Graphs
from ascendgen.spec.model import Combination, Group, Param, Spec
from ascendgen.targets import CHIPS


class Path(NamedTuple):
    """The stages that run when the host's conditions come out as `decisions` says."""

    decisions: Decisions
    checks: Host  # beyond those of the formula
    stages: tuple[Compiled, ...]
    workspace: Mapping[Buffer, Host]
    fields: tuple[Field, ...]

    @property
    def main(self) -> Compiled:
        return next(compiled for compiled in self.stages if not compiled.stage.name)


class Variant(NamedTuple):
    combination: Combination
    paths: tuple[Path, ...]


class Kernel(NamedTuple):
    """Variants whose classes differ only in their tile programs."""

    name: str
    variants: tuple[Variant, ...]

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.variants[0].paths

    def versions(self, path: int, stage: int) -> list[Compiled]:
        """A stage as each variant has it."""
        return [variant.paths[path].stages[stage] for variant in self.variants]


class Mode(NamedTuple):
    """One value for each parameter that the formula reads. `schedules` are those that its keys name."""

    params: Mapping[str, int]
    nodes: Nodes
    kernels: tuple[Kernel, ...]
    schedules: tuple[Schedule, ...]

    def synchronises(self, schedule: Schedule) -> bool:
        """Whether cores may wait for each other under the key that names `schedule`."""
        stages = [each.stage for kernel in self.kernels for path in kernel.paths for each in path.stages]
        unnamed = [stage for stage in stages if stage.name or schedule == Schedule.MIXED]
        splits = schedule == Schedule.SPLIT or any(Schedule.SPLIT in stage.schedules for stage in unnamed)
        return splits or any(stage.waits for stage in stages)


def has_lists(spec: Spec) -> bool:
    return any(tensor.presence == "list" for tensor in spec.tensors)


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
    names = Names([])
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
            modes.append(_mode(spec, graphs.nodes, dict(items), variants, names))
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
    programs = [program for path in variant.paths for each in path.stages for program in each.programs.values()]
    return sharing.suits_any_float(programs, [buffer for path in variant.paths for buffer in path.workspace])


def _lower_variant(
    spec: Spec, graphs: Graphs, params: Mapping[str, int], combination: Combination, ctypes: dict[str, str]
) -> Variant:
    chips = [CHIPS[soc] for soc in combination.socs]
    lowered = []
    for decisions, graph in paths(lambda decisions: graphs.get(combination.dtypes, params, decisions)):
        staged = stage_formula(spec, graph, chips)
        fields = Fields(ctypes)
        stages = tuple(compile_stage(graph.nodes, stage, chips, fields) for stage in staged.stages)
        lowered.append(Path(decisions, staged.checks, stages, staged.workspace, tuple(fields.used.values())))
    return Variant(combination, tuple(lowered))


def _mode(spec: Spec, nodes: Nodes, params: Mapping[str, int], lowered: Sequence[Variant], names: Names) -> Mode:
    families: dict[Hashable, list[Variant]] = {}
    for variant in lowered:
        families.setdefault(_outline(variant), []).append(variant)
    stem = "".join(_value_name(spec.params[name], number) for name, number in params.items())
    kernels: list[Kernel] = []
    for variants in families.values():
        dtypes = "".join(upper_camel(dtype.name) for dtype in variants[0].combination.dtypes.values())
        unique = names.fresh(f"op{stem}{dtypes if kernels else ''}").removeprefix("op")
        kernels.append(Kernel(f"{spec.op}{unique}", tuple(variants)))
    mains = [path.main.stage for kernel in kernels for path in kernel.paths]
    schedules = mains[0].schedules
    unnameable = has_lists(spec) or any(has_fixed_rows(nodes, stage) for stage in mains)
    if any(stage.schedules != schedules for stage in mains) or (len(schedules) > 1 and unnameable):
        schedules = (Schedule.MIXED,)
    return Mode(params, nodes, tuple(kernels), schedules)


def _value_name(param: Param, number: int) -> str:
    name = next(value.name for value in param.values if value.number == number)
    return upper_camel(name or f"{param.name}_{number}")


def _outline(variant: Variant) -> Hashable:
    """Everything that the classes' text depends on, apart from the tile programs."""
    return tuple(
        (
            (each.stage.name, each.stage.schedules, each.stage.waits, each.stage.space.axes is None),
            tuple((name, buffer.name, buffer.kind) for name, buffer in each.members.buffers.items()),
            (each.members.operands, *each.members.totals.values(), *each.members.states.values()),
            (each.whole, each.passes, place),
        )
        for place, path in enumerate(variant.paths)
        for each in path.stages
    )
