"""Chooses the cases for a PTO kernel. Its sizes are fixed, so what varies is the data and the attributes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from ascendgen.base.errors import CallError
from ascendgen.spec.model import AttrValue, Case
from ascendgen.variants import Variant
from ascendgen.verify.cases.data import Flavour
from ascendgen.verify.cases.draw import draw_cases, largest_tensor
from ascendgen.verify.run.simulate import plan_one
from ascendgen.verify.run.trials import Bench, Trial

_FLAVOURS: tuple[Flavour, ...] = ("plain", "special", "ties", "extreme")
_MOST_ATTRIBUTE_SETS = 8


def instance_trials(bench: Bench) -> Iterator[Trial]:
    spec, dtypes = bench.spec, bench.combination.dtypes
    others = _attribute_sets(bench)
    for variant, case in zip(bench.model.variants(bench.combination), draw_cases(spec, dtypes), strict=True):
        ways = [(case, flavour) for flavour in _FLAVOURS]
        ways += [(case._replace(attrs=attrs), _FLAVOURS[turn % 2]) for turn, attrs in enumerate(others)]
        for way, flavour in ways:
            with contextlib.suppress(CallError):  # these attributes are for another instance
                yield _trial(bench, variant, way, flavour)


def _attribute_sets(bench: Bench) -> list[Mapping[str, AttrValue]]:
    """Those that reach the formula's branches, as they are drawn for a kernel that takes any size."""
    if not bench.spec.attrs:
        return []
    cases = draw_cases(bench.spec._replace(instances=()), bench.combination.dtypes, bench.choices.seed)
    return list({repr(case.attrs): case.attrs for case in cases}.values())[:_MOST_ATTRIBUTE_SETS]


def _trial(bench: Bench, variant: Variant, case: Case, flavour: Flavour) -> Trial:
    """Instances that differ only in `tile` take the same call, so the plan names the one that is meant."""
    call = bench.bind(case)
    if any(call.params[name] != number for name, number in bench.spec.instances[variant.key].params.items()):
        raise CallError("`choose` picks another instance")
    plans = {soc: plan_one(bench.model, bench.request(case, call, soc))._replace(variant=variant) for soc in bench.socs}
    return Trial(case, largest_tensor(bench.spec, call), {**plans}, flavour)
