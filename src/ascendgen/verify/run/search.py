"""Chooses the cases to run for one combination of dtypes.

Many candidates are shown to the host. Every key then gets its share of small, medium and large ones, and every other
choice of the host gets the smallest case that leads to it.
"""

from __future__ import annotations

import itertools
import math
import random
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from ascendgen.base.errors import CallError, SpecError
from ascendgen.spec.model import Case
from ascendgen.verify.cases import sizes
from ascendgen.verify.cases.data import Flavour
from ascendgen.verify.cases.draw import complete_case, draw_cases, largest_tensor, measurer, runs_in
from ascendgen.verify.cases.families import Family, find_family
from ascendgen.verify.cases.ranges import with_room
from ascendgen.verify.cases.sizes import LARGE, MEDIUM, SMALL, Pattern
from ascendgen.verify.cases.solve import Solver, without_conditions
from ascendgen.verify.run.boundaries import boundary_cases, huge_trials
from ascendgen.verify.run.candidates import Candidate, ask_host
from ascendgen.verify.run.decisions import Decisions
from ascendgen.verify.run.instances import instance_trials
from ascendgen.verify.run.trials import MAX_ELEMENTS_WITH_DATA, Bench, Trial

_ROUNDS = 8  # of further candidates, while a key has not been reached
_CANDIDATES_PER_ROUND = 150
# Cases for each key and chip, by tier: in a chip's first dtypes, and in the others, which share most of their code.
_FIRST_SHARE = {SMALL: 8, MEDIUM: 3, LARGE: 4}
_LATER_SHARE = {SMALL: 5, MEDIUM: 2, LARGE: 1}
_MOST_FOR_CHOICES = 60
_SOLVED_SEEDS = 4
_SOLVED_BETWEEN = 24  # cases drawn between the extremes that the solver found
_SMALL_FLAVOURS: tuple[Flavour, ...] = ("plain", "special", "extreme", "plain", "special", "ties")
_MEDIUM_FLAVOURS: tuple[Flavour, ...] = ("plain", "plain", "special", "offset")
_EVERY_FLAVOUR = tuple(dict.fromkeys(_SMALL_FLAVOURS + _MEDIUM_FLAVOURS))
_STANDARD = "standard"


class Search:
    """A chip's first dtypes get more large cases, and run the kernel past 2^32 elements."""

    def __init__(self, bench: Bench, is_first: bool) -> None:
        self.bench = bench
        self._is_first = is_first
        self._spec = bench.spec
        self._dtypes = bench.combination.dtypes
        self._rng = random.Random(f"{bench.choices.seed} {' '.join(map(str, self._dtypes.values()))}")
        self._patterns = sizes.standard_patterns({tensor.dtype_in(self._dtypes).size for tensor in self._spec.tensors})
        self._families: list[Family] = []
        self._decisions = Decisions()
        self._seen: set[str] = set()
        self._counts: Counter[Hashable] = Counter()

    def trials(self) -> list[Trial]:
        """Smallest first."""
        bench = self.bench
        written = list(self._written())
        trials = [trial for candidate in written for trial in self._every_way(candidate)]
        if self._spec.instances:
            return [*trials, *instance_trials(bench)]
        drawn = self._fresh(draw_cases(self._spec, self._dtypes, bench.choices.seed))
        seeds = [each for each in (*drawn, *written) if each.size and not each.case.inputs]
        self._families = self._families_of(seeds)
        pool = self._pool([*written, *drawn])
        chosen = [*drawn, *self._share_out(pool), *self._fresh(self._solved(seeds), _STANDARD)]
        self._decisions.note_run(chosen)
        chosen += self._decisions.pick(pool, _MOST_FOR_CHOICES)
        trials += map(self._trial, chosen)
        trials += self._missing_flavours(chosen, trials)
        if self._families:
            trials += (self._trial(each, large_data=False) for each in boundary_cases(bench, self._families))
            trials += self._shortcuts(self._families[0]) if bench.is_hand_written else ()
            trials += huge_trials(bench, self._families, pool, launches=self._is_first)
        return sorted(trials, key=lambda trial: trial.size)

    def further(self) -> list[Trial]:
        """For code that has not run: cases from a new draw, for which the host decides something new."""
        if self._spec.instances:
            return []
        drawn = self._fresh(draw_cases(self._spec, self._dtypes, self._rng.getrandbits(32)))
        self._families += self._families_of([each for each in drawn if each.size])
        families = self._rng.choices(self._families, k=2 * _CANDIDATES_PER_ROUND) if self._families else []
        pool = [*drawn, *self._fresh(map(self._drawn, families))]
        return [self._trial(each, large_data=False) for each in self._decisions.pick(pool, _MOST_FOR_CHOICES)]

    def _written(self) -> Iterator[Candidate]:
        for case in self._spec.cases:
            if runs_in(case, self._dtypes):
                try:
                    whole = complete_case(self._spec, case, self._dtypes)
                    size = largest_tensor(self._spec, self.bench.bind(whole))
                except CallError as error:
                    message = f"this case cannot run: {error}"
                    raise SpecError.at(case.position, message, "see `ascendgen check`") from None
                yield Candidate(whole, size, dict.fromkeys(self.bench.socs))

    def _fresh(self, cases: Iterable[Case], label: Hashable = None) -> list[Candidate]:
        named = {repr((case.shapes, case.attrs, case.params)): case for case in cases}
        fresh = [(case, label) for name, case in named.items() if name not in self._seen]
        self._seen.update(named)
        return ask_host(self.bench, fresh)

    def _families_of(self, seeds: Sequence[Candidate]) -> list[Family]:
        families = [family for seed in seeds if (family := find_family(seed.case, self.bench.measure)).axes]
        self._rng.shuffle(families)
        return families

    def _pool(self, known: Sequence[Candidate]) -> list[Candidate]:
        """Every standard pattern comes first, on the innermost axes of some family; then the same, laid anywhere."""
        if not self._families:
            return []
        bench, turns = self.bench, itertools.cycle(self._families)
        pool = self._fresh((case for pattern in self._patterns for case in self._fitted(turns, pattern)), _STANDARD)
        built = {(soc, each.key) for soc in bench.socs for each in bench.model.variants(bench.combination)}
        for _ in range(_ROUNDS):
            pool += self._fresh(self._drawn(next(turns)) for _ in range(_CANDIDATES_PER_ROUND))
            if built <= {key for candidate in (*known, *pool) for key in candidate.reached()}:
                break
        return pool

    def _fitted(self, turns: Iterator[Family], pattern: Pattern) -> Iterator[Case]:
        """The pattern in the next family that takes it, and has axes enough if any has."""
        families = sorted(itertools.islice(turns, 5), key=lambda family: len(family.axes) < len(pattern))
        for family in families:
            case = family.case(sizes.innermost(family, pattern))
            if (size := self.bench.measure(case)) is not None and size <= LARGE:
                yield case
                return

    def _drawn(self, family: Family) -> Case:
        rng = self._rng
        random_pattern = sizes.random_pattern(rng, len(family.axes), LARGE)
        pattern = rng.choice((rng.choice(self._patterns), rng.choice(sizes.LARGE_PATTERNS), random_pattern))
        lengths = sizes.anywhere(family, pattern, rng) if rng.random() < 0.5 else sizes.innermost(family, pattern)
        return family.case(lengths)

    def _solved(self, seeds: Sequence[Candidate]) -> Iterator[Case]:
        """Where conditions hold an extent back: the nearest case to each pattern, and then some between those."""
        spec, rng = with_room(self._spec, Case()), self._rng
        if not spec.require:
            return
        freely = measurer(without_conditions(spec), self._dtypes)
        largest = sorted(seeds, key=lambda each: -each.size)[:_SOLVED_SEEDS]
        families = [family for seed in largest if (family := find_family(seed.case, freely)).axes]
        if not any(self._is_held_back(family) for family in families):
            return
        solver = Solver(spec, self._dtypes, self.bench.measure, rng)
        found: dict[int, list[Sequence[int]]] = {}

        def nearest(index: int, lengths: Sequence[int]) -> Iterator[Case]:
            if (solved := solver.nearest(families[index], lengths)) and (self.bench.measure(solved[0]) or 0) <= LARGE:
                found.setdefault(index, []).append(solved[1])
                yield solved[0]

        turns = itertools.cycle(range(len(families)))
        for index, pattern in zip(turns, self._patterns, strict=False):
            if self._is_first or math.prod(pattern) <= MEDIUM:
                yield from nearest(index, sizes.innermost(families[index], pattern))
        for index in rng.choices(list(found), k=_SOLVED_BETWEEN) if found else ():
            spans = [(min(each), max(each)) for each in zip(*found[index], strict=True)]
            lengths = [rng.choice((high, rng.randint(low, high), rng.randint(low, high))) for low, high in spans]
            yield from nearest(index, lengths) if math.prod(lengths) <= MEDIUM else ()

    def _is_held_back(self, free: Family) -> bool:
        """Whether scaling cannot take some extent as far as it could go without the spec's conditions."""
        family = find_family(free.seed, self.bench.measure)
        if not {slot for axis in free.axes for slot in axis} <= {slot for axis in family.axes for slot in axis}:
            return True
        far = (family.resized(family.lengths, axis, MEDIUM) for axis in range(len(family.axes)))
        return any(self.bench.measure(case) is None for case in far)

    def _share_out(self, pool: Sequence[Candidate]) -> Iterator[Candidate]:
        share = _FIRST_SHARE if self._is_first else _LATER_SHARE
        shares: Counter[Hashable] = Counter()
        for candidate in pool:
            places = [(key, candidate.tier) for key in candidate.reached()]
            is_standard = candidate.label == _STANDARD and (self._is_first or candidate.tier == SMALL)
            if is_standard or any(shares[place] < share[candidate.tier] for place in places):
                shares.update(() if is_standard and candidate.tier != LARGE else places)
                yield candidate

    def _shortcuts(self, family: Family) -> Iterator[Trial]:
        """Hand-written kernels often have a path of their own for a factor of 0 or 1."""
        names = [name for name, attr in self._spec.attrs.items() if attr.type == "float"]
        for name, value, length in itertools.product(names, (0.0, 1.0), (SMALL - 1, LARGE // 2)):
            case = family.case(sizes.innermost(family, (length,)))
            for candidate in self._fresh([case._replace(attrs={**case.attrs, name: value})]):
                yield candidate.trial("plain" if length < SMALL else None)

    def _every_way(self, written: Candidate) -> Iterator[Trial]:
        """A case that was pasted from a failure must fail again, whichever flavour of data showed it."""
        flavours: Iterable[Flavour | None] = _EVERY_FLAVOUR
        if written.size > MAX_ELEMENTS_WITH_DATA:
            flavours = [None]
        elif written.size > MEDIUM or written.case.expect or not any(written.case.shapes.values()):
            flavours = ["plain"]
        return map(written.trial, flavours)

    def _trial(self, candidate: Candidate, large_data: bool = True) -> Trial:
        """Data costs far more than addresses, so only the first large case of each key gets it."""
        places = [(key, candidate.tier) for key in candidate.reached()]
        turn = min(self._counts[place] for place in places)
        self._counts.update(places)
        if candidate.tier == LARGE:
            return candidate.trial("plain" if large_data and turn < 1 + self._is_first else None)
        flavours = _SMALL_FLAVOURS if candidate.tier == SMALL else _MEDIUM_FLAVOURS
        return candidate.trial(flavours[turn % len(flavours)])

    def _missing_flavours(self, chosen: Sequence[Candidate], trials: Sequence[Trial]) -> list[Trial]:
        """Each key meets every kind of value in a case that has room for it, however few cases it has."""
        roomy = sorted((each for each in chosen if each.size <= MEDIUM), key=lambda each: abs(each.size - SMALL // 4))
        met = {
            (place, trial.flavour)
            for trial in trials
            if trial.size >= min((each.size for each in roomy[:1]), default=0) // 16
            for place in Candidate(*trial[:3]).reached()
        }
        added = []
        for candidate, flavour in itertools.product(roomy, dict.fromkeys(_SMALL_FLAVOURS)):
            if not (wanted := {(place, flavour) for place in candidate.reached() if place[1] is not None}) <= met:
                met |= wanted
                added.append(candidate.trial(flavour))
        return added
