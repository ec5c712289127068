"""Cases that have been shown to the host alone, which is cheap, to learn what it decides for each."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ascendgen.base.errors import CallError, Error
from ascendgen.sim.model import Plan, Request
from ascendgen.spec.model import Case
from ascendgen.verify.cases.data import Flavour
from ascendgen.verify.cases.draw import largest_tensor
from ascendgen.verify.cases.sizes import LARGE, MEDIUM, SMALL
from ascendgen.verify.run.trials import Bench, Trial


class Candidate(NamedTuple):
    case: Case
    size: int
    plans: dict[str, Plan | Error | None]
    label: Hashable = None  # whatever the caller wants to know it by

    @property
    def tier(self) -> int:
        return next((limit for limit in (SMALL, MEDIUM) if self.size <= limit), LARGE)

    def reached(self) -> list[tuple[str, int | None]]:
        """Each chip with its key. None stands for a call that the host refuses or gets wrong."""
        return [(soc, plan.variant.key if isinstance(plan, Plan) else None) for soc, plan in self.plans.items()]

    def on(self, soc: str) -> Candidate:
        return self._replace(plans={soc: self.plans[soc]})

    def trial(self, flavour: Flavour | None) -> Trial:
        return Trial(self.case, self.size, self.plans, flavour)


def ask_host(
    bench: Bench, cases: Iterable[tuple[Case, Hashable]], limit: float = LARGE, socs: Sequence[str] = ()
) -> list[Candidate]:
    """Those that the spec accepts and that have at most `limit` elements, with the host's answer on each chip."""
    candidates: list[Candidate] = []
    requests: list[Request] = []
    socs = socs or bench.socs
    for case, label in cases:
        with contextlib.suppress(CallError):
            call = bench.bind(case)
            if (size := largest_tensor(bench.spec, call)) <= limit:
                request = bench.request(case, call, socs[0])
                requests += [request._replace(soc=soc) for soc in socs]
                candidates.append(Candidate(case, size, {}, label))
    plans = iter(bench.model.plan(requests))
    for candidate in candidates:
        candidate.plans.update(zip(socs, plans, strict=False))
    return candidates
