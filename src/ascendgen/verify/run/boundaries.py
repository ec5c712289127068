"""Cases on either side of the sizes at which the host or the kernel changes what it does."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ascendgen.base.errors import CallError, Error
from ascendgen.sim.model import Plan
from ascendgen.spec.model import Case
from ascendgen.verify.cases import sizes
from ascendgen.verify.cases.families import Family
from ascendgen.verify.cases.sizes import LARGE, Pattern
from ascendgen.verify.run.candidates import Candidate, ask_host
from ascendgen.verify.run.simulate import plan_one
from ascendgen.verify.run.trials import Bench, Trial

LIMIT = 2 * LARGE

_LINES = 3  # families along which boundaries are sought
_LADDER = tuple(8**power for power in range(8))
_MANY_ROWS = 67  # more than any chip has cores
_PARTS = 4  # into which a gap is cut at each step


class _Ray:
    """The cases of a family that have so many rows, by the length of a row."""

    def __init__(self, family: Family, rows: Pattern) -> None:
        self._family = family
        self._rows = rows

    def case(self, length: int) -> Case:
        return _laid(self._family, (*self._rows, length))


class _Gap(NamedTuple):
    ray: _Ray
    low: int
    high: int


def boundary_cases(bench: Bench, families: Sequence[Family]) -> list[Candidate]:
    """Each is for the chips whose boundary it is."""
    samples = ask_host(bench, [(_laid(family, (4096,)), index) for index, family in enumerate(families[:12])])
    by_keys = {tuple(each.reached()): families[each.label] for each in samples if isinstance(each.label, int)}
    lines = list(by_keys.values())[:_LINES]
    merged: dict[str, Candidate] = {}
    for each in (*_key_boundaries(bench, lines), *_tile_boundaries(bench, lines[:1])):
        merged.setdefault(repr((each.case.shapes, each.case.attrs)), each._replace(plans={})).plans.update(each.plans)
    return list(merged.values())


def _laid(family: Family, pattern: Pattern) -> Case:
    return family.case(sizes.innermost(family, pattern))


def _key_boundaries(bench: Bench, lines: Sequence[Family]) -> Iterator[Candidate]:
    """The lengths on either side of each change: of key, from one block to several, or to a refusal."""
    asked: dict[Hashable, Candidate] = {}

    def regime(ray: _Ray, length: int, soc: str) -> Hashable:
        if candidate := asked.get((ray, length)):
            plan = candidate.plans[soc]
            return (plan.variant.key, plan.blocks > 1) if isinstance(plan, Plan) else "fails"
        return "refused" if bench.measure(ray.case(length)) is None else None  # or else too large to try

    def changes(gap: _Gap) -> list[str]:
        ends = {soc: {regime(gap.ray, length, soc) for length in (gap.low, gap.high)} for soc in bench.socs}
        return [soc for soc, regimes in ends.items() if len(regimes - {None}) == 2]

    rays = [_Ray(family, rows) for family in lines for rows in ((), (_MANY_ROWS,))[: len(family.axes)]]
    gaps = [_Gap(ray, low, high) for ray in rays for low, high in itertools.pairwise(_LADDER)]
    while gaps:
        points = dict.fromkeys((ray, length) for ray, *lengths in gaps for length in lengths)
        cases = [(ray.case(length), (ray, length)) for ray, length in points if (ray, length) not in asked]
        asked |= {each.label: each for each in ask_host(bench, cases, LIMIT)}
        changing = [(gap, socs) for gap in gaps if (socs := changes(gap))]
        gaps = []
        for (ray, low, high), socs in changing:
            if high - low > 1:
                cuts = sorted({low + (high - low) * part // _PARTS for part in range(_PARTS + 1)})
                gaps += [_Gap(ray, *ends) for ends in itertools.pairwise(cuts)]
            else:
                yield from (asked[ray, n].on(soc) for n in (low, high) if (ray, n) in asked for soc in socs)


def _tile_boundaries(bench: Bench, lines: Sequence[Family]) -> Iterator[Candidate]:
    """The tile is the longest copy that the kernel makes of a long row."""
    for family in lines:
        for long_row in ask_host(bench, [(_laid(family, (LARGE // 2,)), None)], LIMIT):
            for soc, plan in long_row.plans.items():
                if isinstance(plan, Plan) and (tile := _tile(bench, long_row.case, soc, plan)):
                    cases = [(_laid(family, pattern), None) for pattern in sizes.tile_patterns(tile, plan.blocks)]
                    yield from ask_host(bench, cases, LIMIT, [soc])


def _tile(bench: Bench, case: Case, soc: str, plan: Plan) -> int:
    request = bench.request(case, bench.bind(case), soc)
    try:
        options = bench.options._replace(addresses_only=True, trace=True, seconds=0.5)
        events = bench.model.launch(request, plan, options).trace.events
    except Error:
        return 0  # the trials will show it
    item_size = max((operand.dtype.size for each in request.inputs.values() for operand in each), default=1)
    return max((event.bytes for event in events if event.pipe == "MTE2"), default=0) // item_size


def huge_trials(bench: Bench, families: Sequence[Family], pool: Sequence[Candidate], launches: bool) -> Iterator[Trial]:
    """One for each key that such sizes reach if it `launches`, and one that the host gets wrong."""
    covered: set[Hashable] = set()
    for soc in bench.socs:
        blocks = max((plan.blocks for each in pool if isinstance(plan := each.plans.get(soc), Plan)), default=1)
        laid = list(itertools.product(sizes.huge_patterns(blocks), families[:8]))
        cases = [(_laid(family, pattern), index) for index, (pattern, family) in enumerate(laid)]
        for candidate in ask_host(bench, cases, 4 * sizes.BEYOND_32_BITS, [soc]):
            plan, (kind,) = candidate.plans[soc], candidate.reached()
            is_wanted = launches if isinstance(plan, Plan) else not isinstance(plan, CallError)
            if is_wanted and candidate.size > sizes.BEYOND_32_BITS and kind not in covered:
                covered.add(kind)
                assert isinstance(candidate.label, int)
                yield candidate.trial(None)._replace(read_whole=_read_whole(bench, soc, *laid[candidate.label]))


def _read_whole(bench: Bench, soc: str, huge: Pattern, family: Family) -> list[str]:
    """The inputs that a hand-written kernel reads to their last byte in a smaller call of this kind."""
    if not bench.is_hand_written:
        return []
    case = _laid(family, sizes.cut_down(huge))
    try:
        request = bench.request(case, bench.bind(case), soc)
        options = bench.options._replace(addresses_only=True, seconds=2)
        outcome = bench.model.launch(request, plan_one(bench.model, request), options)
    except Error:
        return []
    ends = {name: reach.end for name, reach in outcome.reaches.items() if not outcome.stats.simt_accesses}
    return [name for name, each in request.inputs.items() if len(each) == 1 and ends.get(name) == each[0].bytes]
