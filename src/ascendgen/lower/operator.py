"""All that is generated for a spec's formula."""

from __future__ import annotations

from typing import NamedTuple

from ascendgen.ir.plan import HostPlan
from ascendgen.ir.symbols import Symbols
from ascendgen.lower.classes import Classes, classes_of
from ascendgen.lower.dispatch import equivalent_spec
from ascendgen.lower.packed import refuse_packed_strides
from ascendgen.lower.plan import host_plan
from ascendgen.lower.sizes import with_shape_argument
from ascendgen.lower.variants import Mode, lower_modes, runs_by_stage
from ascendgen.spec.model import Spec


class Lowered(NamedTuple):
    spec: Spec  # with the keys and the dispatch of the generated kernels
    modes: tuple[tuple[Mode, tuple[Classes, ...]], ...]
    plan: HostPlan


def lower(spec: Spec) -> Lowered:
    """Raises SpecError for what a chip cannot compute."""
    refuse_packed_strides(spec)
    spec = with_shape_argument(spec)
    modes = lower_modes(spec)
    runs = runs_by_stage(modes)
    plan = host_plan(spec, modes, runs)
    symbols = Symbols()
    classes = tuple((mode, classes_of(spec, mode, runs, symbols)) for mode in modes)
    return Lowered(equivalent_spec(spec, classes), classes, plan)
