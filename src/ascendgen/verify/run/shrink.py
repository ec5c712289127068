"""The smallest case that shows a fault, as a line for the spec's `cases`."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ascendgen.base.errors import FindingsError
from ascendgen.sim.results import NotModelledError, TimeLimitError
from ascendgen.spec.model import Case
from ascendgen.verify.cases.families import find_family
from ascendgen.verify.cases.text import MAX_LITERAL_ELEMENTS, case_text
from ascendgen.verify.evaluate import members_of
from ascendgen.verify.run.report import Failure, kind_of
from ascendgen.verify.run.trials import Bench, Result, Trial, UnreadInputError

_MAX_RUNS = 80
_MAX_SECONDS = 15
_WIDE = 2**28  # elements, from which a count of bytes may not fit in an int32


def smallest_failure(bench: Bench, trial: Trial, result: Result, error: FindingsError, shrink: bool) -> Failure:
    """Elements that are to blame are written out if they are few. Else the same shapes and seed draw them again."""
    case = trial.case
    if shrink and not isinstance(error, TimeLimitError | NotModelledError | UnreadInputError) and not case.inputs:
        case, result, error = _Shrinker(bench, trial, result, error).smallest()
    spec, inputs = bench.spec, (result.inputs if error is result.errors[-1] else None) or {}
    sizes = [member.size for name, value in inputs.items() for member in members_of(spec.inputs[name], value)]
    is_literal = sizes and all(sizes) and sum(sizes) <= MAX_LITERAL_ELEMENTS
    case = case._replace(dtypes={name: (dtype,) for name, dtype in bench.combination.dtypes.items()})
    failure = Failure.of(error, result.soc, case_text(spec, case, inputs if is_literal else None))
    if (bench.measure(case) or 0) >= _WIDE and not failure.findings[0].hint:
        hint = "at this size, look for a size or an offset kept in 32 bits; or state the limit under `require`"
        return failure._replace(findings=(failure.findings[0]._replace(hint=hint), *failure.findings[1:]))
    return failure


class _Shrinker:
    def __init__(self, bench: Bench, trial: Trial, result: Result, error: FindingsError) -> None:
        self._bench = bench
        self._trial = trial
        self._result = result
        self._error = error
        self._kind = kind_of(error.findings)
        self._runs = 0
        self._deadline = time.monotonic() + _MAX_SECONDS

    def smallest(self) -> tuple[Case, Result, FindingsError]:
        """Each axis in turn tries a ladder of lengths, and then closes in by halves."""
        family = find_family(self._trial.case, self._bench.measure)
        lengths = list(family.lengths)
        for axis in sorted(range(len(lengths)), key=lengths.__getitem__):
            passing = 0
            for length in _ladder(lengths[axis]):
                if self._still_fails(family.resized(lengths, axis, length)):
                    lengths[axis] = length
                    break
                passing = length
            while lengths[axis] - passing > 1:
                length = (passing + lengths[axis]) // 2
                if self._still_fails(family.resized(lengths, axis, length)):
                    lengths[axis] = length
                else:
                    passing = length
        while (lower := _without_first_axis(self._trial.case)) and self._still_fails(lower):
            continue
        return self._trial.case, self._result, self._error

    def _still_fails(self, case: Case) -> bool:
        size = self._bench.measure(case)
        if size is None or size > self._trial.size or self._runs >= _MAX_RUNS or time.monotonic() > self._deadline:
            return False
        self._runs += 1
        trial = self._trial._replace(case=case._replace(expect={}), size=size, plans={self._result.soc: None})
        for result in self._bench.run(trial):
            for error in result.errors:
                if kind_of(error.findings) == self._kind:
                    self._trial, self._result, self._error = trial, result, error
                    return True
        return False


def _without_first_axis(case: Case) -> Case | None:
    """Those of the tensors of highest rank, if they are all 1."""
    rank = max((len(shape or ()) for shape in case.shapes.values()), default=0)
    highest = {name: shape for name, shape in case.shapes.items() if shape and len(shape) == rank}
    if rank < 2 or any(shape[0] != 1 for shape in highest.values()):
        return None
    return case._replace(shapes={**case.shapes, **{name: shape[1:] for name, shape in highest.items()}})


def _ladder(limit: int) -> Iterator[int]:
    steps = (1, 2, 3, *(4**power + 1 for power in range(1, 32)))
    return (length for length in steps if length < limit)
