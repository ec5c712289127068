"""Chooses the cases to run for one combination of dtypes.

Many candidates are shown to the host alone, which is cheap, to learn the key of each. Every key then gets its share
of small, medium and large ones. The host's own answers, and one traced run, give the boundaries worth trying.
"""

from __future__ import annotations

import contextlib
import itertools
import random
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ascendgen.base.errors import CallError, Error, SpecError
from ascendgen.formula.graph import walk
from ascendgen.formula.tensors import REDUCTIONS
from ascendgen.sim.model import Options, Plan
from ascendgen.spec.model import Case
from ascendgen.verify.binding import Call
from ascendgen.verify.cases import sizes
from ascendgen.verify.cases.data import Flavour
from ascendgen.verify.cases.draw import complete_case, draw_cases, largest_tensor, runs_in
from ascendgen.verify.cases.families import Family, find_family
from ascendgen.verify.cases.sizes import LARGE, MEDIUM, SMALL, Pattern
from ascendgen.verify.run.instances import instance_trials
from ascendgen.verify.run.simulate import plan_one
from ascendgen.verify.run.trials import MAX_ELEMENTS_WITH_DATA, Bench, Trial

_ROUNDS = 8  # of further candidates, while a key has not been reached
_CANDIDATES_PER_ROUND = 150
# Cases for each key and chip, by tier: in a chip's first dtypes, and in the others, which share most of their code.
_FIRST_SHARE = {SMALL: 8, MEDIUM: 3, LARGE: 4}
_LATER_SHARE = {SMALL: 5, MEDIUM: 2, LARGE: 1}
_LINES = 3  # families along which boundaries are sought
_LADDER = tuple(8**power for power in range(8))
_MANY_ROWS = 67  # more than any chip has cores
_BOUNDARY_LIMIT = 2 * LARGE
_SMALL_FLAVOURS: tuple[Flavour, ...] = ("plain", "special", "plain", "special", "ties")
_MEDIUM_FLAVOURS: tuple[Flavour, ...] = ("plain", "plain", "special", "offset")


class _Candidate(NamedTuple):
    case: Case
    size: int
    plans: dict[str, Plan | Error | None]
    pattern: Pattern = ()

    @property
    def tier(self) -> int:
        return next((limit for limit in (SMALL, MEDIUM) if self.size <= limit), LARGE)

    def reached(self) -> list[tuple[str, int | None]]:
        """Each chip with its key. None stands for a call that the host refuses or gets wrong."""
        return [(soc, plan.variant.key if isinstance(plan, Plan) else None) for soc, plan in self.plans.items()]


class _Ray:
    """The cases of a family that have so many rows, by the length of a row."""

    def __init__(self, family: Family, rows: Pattern) -> None:
        self._family = family
        self._rows = rows

    def case(self, length: int) -> Case:
        return self._family.case(sizes.innermost(self._family, (*self._rows, length)))


def choose_trials(bench: Bench, is_first: bool) -> list[Trial]:
    """Smallest first. A chip's first dtypes get more large cases, and run the kernel past 2^32 elements."""
    return _Search(bench, is_first).trials()


class _Search:
    def __init__(self, bench: Bench, is_first: bool) -> None:
        self._is_first = is_first
        self._bench = bench
        self._spec = bench.spec
        self._dtypes = bench.combination.dtypes
        self._rng = random.Random(f"{bench.choices.seed} {' '.join(map(str, self._dtypes.values()))}")
        self._seen: set[str] = set()
        self._counts: Counter[Hashable] = Counter()

    def trials(self) -> list[Trial]:
        written = list(self._written())
        trials = [trial for candidate in written for trial in self._every_way(candidate)]
        if self._spec.instances:
            return [*trials, *instance_trials(self._bench)]
        drawn = self._candidates((case, ()) for case in draw_cases(self._spec, self._dtypes, self._bench.choices.seed))
        seeds = [each.case for each in (*drawn, *written) if each.size and not each.case.inputs]
        families = [family for seed in seeds if (family := find_family(seed, self._bench.measure)).axes]
        self._rng.shuffle(families)

        trials += [self._trial(candidate) for candidate in drawn]
        if families:
            pool = self._pool(families, [*written, *drawn])
            trials += map(self._trial, self._share_out(pool))
            lines = self._lines(families)
            trials += (self._trial(each, large_data=False) for each in self._key_boundaries(lines))
            trials += (self._trial(each, large_data=False) for each in self._tile_boundaries(lines))
            trials += self._shortcuts(families[0]) if self._bench.is_hand_written else ()
            trials += self._huge(families, pool)
        return sorted(trials, key=lambda trial: trial.size)

    def _written(self) -> Iterator[_Candidate]:
        for case in self._spec.cases:
            if runs_in(case, self._dtypes):
                try:
                    whole = complete_case(self._spec, case, self._dtypes)
                    size = largest_tensor(self._spec, self._bench.bind(whole))
                except CallError as error:
                    raise SpecError.at(
                        case.position, f"this case cannot run: {error}", "see `ascendgen check`"
                    ) from None
                yield _Candidate(whole, size, dict.fromkeys(self._bench.socs))

    def _candidates(self, cases: Iterable[tuple[Case, Pattern]], limit: float = LARGE) -> list[_Candidate]:
        """The new ones that the spec accepts, each with the host's answer on every chip."""
        fresh = []
        for case, pattern in cases:
            if (identity := repr((case.shapes, case.attrs, case.params))) not in self._seen:
                self._seen.add(identity)
                fresh.append((case, pattern))
        return self._ask_host(fresh, limit)

    def _ask_host(self, cases: Iterable[tuple[Case, Pattern]], limit: float) -> list[_Candidate]:
        bench = self._bench
        bound: list[tuple[_Candidate, Call]] = []
        for case, pattern in cases:
            with contextlib.suppress(CallError):
                call = bench.bind(case)
                if (size := largest_tensor(self._spec, call)) <= limit:
                    bound.append((_Candidate(case, size, {}, pattern), call))
        for soc in bench.socs:
            plans = bench.model.plan([bench.request(candidate.case, call, soc) for candidate, call in bound])
            for (candidate, _), plan in zip(bound, plans, strict=True):
                candidate.plans[soc] = plan
        return [candidate for candidate, _ in bound]

    def _pool(self, families: Sequence[Family], known: Sequence[_Candidate]) -> list[_Candidate]:
        """Every standard pattern comes first, on the innermost axes of some family; then the same, laid anywhere."""
        patterns = sizes.standard_patterns({tensor.dtype_in(self._dtypes).size for tensor in self._spec.tensors})
        turns = itertools.cycle(families)
        pool = self._candidates((case, pattern) for pattern in patterns for case in self._fitted(turns, pattern))
        built = {
            (soc, each.key) for soc in self._bench.socs for each in self._bench.model.variants(self._bench.combination)
        }
        for _ in range(_ROUNDS):
            pool += self._candidates(self._drawn(next(turns), patterns) for _ in range(_CANDIDATES_PER_ROUND))
            if built <= {key for candidate in (*known, *pool) for key in candidate.reached()}:
                break
        return pool

    def _fitted(self, turns: Iterator[Family], pattern: Pattern) -> Iterator[Case]:
        """The pattern in the next family that takes it, and has axes enough if any has."""
        families = sorted(itertools.islice(turns, 5), key=lambda family: len(family.axes) < len(pattern))
        for family in families:
            case = family.case(sizes.innermost(family, pattern))
            if (size := self._bench.measure(case)) is not None and size <= LARGE:
                yield case
                return

    def _drawn(self, family: Family, patterns: Sequence[Pattern]) -> tuple[Case, Pattern]:
        rng = self._rng
        choices = (
            rng.choice(patterns),
            rng.choice(sizes.LARGE_PATTERNS),
            sizes.random_pattern(rng, len(family.axes), LARGE),
        )
        pattern = rng.choice(choices)
        lengths = sizes.anywhere(family, pattern, rng) if rng.random() < 0.5 else sizes.innermost(family, pattern)
        return family.case(lengths), ()

    def _share_out(self, pool: Sequence[_Candidate]) -> Iterator[_Candidate]:
        share = _FIRST_SHARE if self._is_first else _LATER_SHARE
        shares: Counter[Hashable] = Counter()
        for candidate in pool:
            places = [(key, candidate.tier) for key in candidate.reached()]
            is_standard = candidate.pattern and (self._is_first or candidate.tier == SMALL)
            if is_standard or any(shares[place] < share[candidate.tier] for place in places):
                shares.update(() if is_standard and candidate.tier != LARGE else places)
                yield candidate

    def _lines(self, families: Sequence[Family]) -> list[Family]:
        """A few families that start in different keys, where there are such."""
        samples = [self._ask_host([(each.case(sizes.innermost(each, (4096,))), ())], LARGE) for each in families[:12]]
        by_keys = {
            tuple(sample[0].reached()): family for family, sample in zip(families, samples, strict=False) if sample
        }
        return list(by_keys.values())[:_LINES]

    def _key_boundaries(self, lines: Sequence[Family]) -> list[_Candidate]:
        """The lengths on either side of each change: of key, from one block to several, or to a refusal."""
        rays = [_Ray(family, rows) for family in lines for rows in ((), (_MANY_ROWS,))[: len(family.axes)]]
        regimes = self._regimes([(ray, length) for ray in rays for length in _LADDER])
        gaps = [(ray, low, high) for ray in rays for low, high in itertools.pairwise(_LADDER)]
        edges: list[Case] = []
        while gaps:
            gaps = [(ray, low, high) for ray, low, high in gaps if _differ(regimes[ray, low], regimes[ray, high])]
            edges += [ray.case(length) for ray, low, high in gaps if high - low == 1 for length in (low, high)]
            halved = [(ray, (low, (low + high) // 2, high)) for ray, low, high in gaps if high - low > 1]
            regimes |= self._regimes([(ray, middle) for ray, (_, middle, _) in halved])
            gaps = [(ray, low, high) for ray, lengths in halved for low, high in itertools.pairwise(lengths)]
        return self._candidates(((case, ()) for case in edges), _BOUNDARY_LIMIT)

    def _regimes(self, points: Sequence[tuple[_Ray, int]]) -> dict[tuple[_Ray, int], Hashable]:
        """None is for a case too large to try."""
        cases = [ray.case(length) for ray, length in points]
        asked = self._ask_host([(case, (index,)) for index, case in enumerate(cases)], _BOUNDARY_LIMIT)
        found = {candidate.pattern[0]: _regime(candidate) for candidate in asked}
        return {
            point: found.get(index) or ("refused" if self._bench.measure(cases[index]) is None else None)
            for index, point in enumerate(points)
        }

    def _tile_boundaries(self, lines: Sequence[Family]) -> Iterator[_Candidate]:
        """The tile is the longest copy that the kernel makes of a long row."""
        for family in lines[:1]:
            for long_row in self._ask_host(
                [(family.case(sizes.innermost(family, (LARGE // 2,))), ())], _BOUNDARY_LIMIT
            ):
                for soc, plan in long_row.plans.items():
                    if isinstance(plan, Plan) and (tile := self._tile(long_row.case, soc, plan)):
                        patterns = sizes.tile_patterns(tile, plan.blocks)
                        cases = ((family.case(sizes.innermost(family, pattern)), ()) for pattern in patterns)
                        yield from self._candidates(cases, _BOUNDARY_LIMIT)

    def _tile(self, case: Case, soc: str, plan: Plan) -> int:
        bench = self._bench
        request = bench.request(case, bench.bind(case), soc)
        options = Options(addresses_only=True, auto_sync=bench.choices.auto_sync, trace=True, seconds=0.5)
        try:
            events = bench.model.launch(request, plan, options).trace.events
        except Error:
            return 0  # the trials will show it
        item_size = max((operand.dtype.size for each in request.inputs.values() for operand in each), default=1)
        return max((event.bytes for event in events if event.pipe == "MTE2"), default=0) // item_size

    def _huge(self, families: Sequence[Family], pool: Sequence[_Candidate]) -> Iterator[Trial]:
        """One for each key that such sizes reach, and one that the host gets wrong."""
        covered: set[Hashable] = set()
        for soc in self._bench.socs:
            blocks = max((plan.blocks for each in pool if isinstance(plan := each.plans[soc], Plan)), default=1)
            patterns = sizes.huge_patterns(blocks)
            laid = list(itertools.product(patterns, families[:8]))
            cases = [(each.case(sizes.innermost(each, pattern)), (n,)) for n, (pattern, each) in enumerate(laid)]
            for candidate in self._ask_host(cases, 4 * sizes.BEYOND_32_BITS):
                plan = candidate.plans[soc]
                kind = (soc, plan.variant.key if isinstance(plan, Plan) else None)
                is_wanted = self._is_first if isinstance(plan, Plan) else not isinstance(plan, CallError)
                if is_wanted and candidate.size > sizes.BEYOND_32_BITS and kind not in covered:
                    covered.add(kind)
                    read_whole = self._read_whole(soc, *laid[candidate.pattern[0]])
                    yield Trial(candidate.case, candidate.size, {soc: plan}, None, read_whole)

    def _read_whole(self, soc: str, huge: Pattern, family: Family) -> list[str]:
        """The inputs that a hand-written kernel reads to their last byte in a smaller call of this kind."""
        bench = self._bench
        if not bench.is_hand_written:
            return []
        case = family.case(sizes.innermost(family, sizes.cut_down(huge)))
        try:
            request = bench.request(case, bench.bind(case), soc)
            options = Options(addresses_only=True, auto_sync=bench.choices.auto_sync, seconds=2)
            outcome = bench.model.launch(request, plan_one(bench.model, request), options)
        except Error:
            return []
        ends = {name: reach.end for name, reach in outcome.reaches.items() if not outcome.stats.simt_accesses}
        return [name for name, each in request.inputs.items() if len(each) == 1 and ends.get(name) == each[0].bytes]

    def _shortcuts(self, family: Family) -> Iterator[Trial]:
        """Hand-written kernels often have a path of their own for a factor of 0 or 1."""
        names = [name for name, attr in self._spec.attrs.items() if attr.type == "float"]
        for name, value, length in itertools.product(names, (0.0, 1.0), (SMALL - 1, LARGE // 2)):
            case = family.case(sizes.innermost(family, (length,)))
            for candidate in self._candidates([(case._replace(attrs={**case.attrs, name: value}), ())]):
                yield Trial(candidate.case, candidate.size, candidate.plans, "plain" if length < SMALL else None)

    def _every_way(self, written: _Candidate) -> Iterator[Trial]:
        """A case that was pasted from a failure must fail again, whichever flavour of data showed it."""
        flavours: Iterable[Flavour | None] = dict.fromkeys(_SMALL_FLAVOURS + _MEDIUM_FLAVOURS)
        if written.size > MAX_ELEMENTS_WITH_DATA:
            flavours = [None]
        elif written.size > MEDIUM or written.case.expect or not any(written.case.shapes.values()):
            flavours = ["plain"]
        return (Trial(written.case, written.size, written.plans, flavour) for flavour in flavours)

    def _trial(self, candidate: _Candidate, large_data: bool = True) -> Trial:
        """Data costs far more than addresses, so only the first large case or two of each key get it."""
        places = [(key, candidate.tier) for key in candidate.reached()]
        turn = min(self._counts[place] for place in places)
        self._counts.update(places)
        flavours = _SMALL_FLAVOURS if candidate.tier == SMALL else _MEDIUM_FLAVOURS
        flavour: Flavour | None = flavours[turn % len(flavours)]
        if candidate.tier == LARGE:
            flavour = "plain" if large_data and turn < 1 + self._reduces(candidate.case) else None
        return Trial(candidate.case, candidate.size, candidate.plans, flavour)

    def _reduces(self, case: Case) -> bool:
        graph = self._bench.bind(case).graph
        return graph is not None and any(tensor.op in REDUCTIONS for tensor in walk(graph.outputs.values()))


def _regime(candidate: _Candidate) -> Hashable:
    return tuple(
        (plan.variant.key, plan.blocks > 1) if isinstance(plan, Plan) else None for plan in candidate.plans.values()
    )


def _differ(one: Hashable, other: Hashable) -> bool:
    return one is not None and other is not None and one != other
