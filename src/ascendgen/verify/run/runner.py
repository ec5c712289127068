"""Runs trials on all cores, and aims further ones at the code that none has run."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from ascendgen.sim.build import JOBS
from ascendgen.sim.coverage import Line
from ascendgen.sim.results import TimeLimitError
from ascendgen.verify.run.boundaries import LIMIT
from ascendgen.verify.run.search import Search
from ascendgen.verify.run.trials import Bench, Result, Trial

Done = list[tuple[Trial, Result]]
# Is told what a run is doing, and how far it has got.
Progress = Callable[[str, str], object]

_SECONDS_BETWEEN_NEWS = 0.2
_MOST_ROUNDS = 4  # of further cases for one set of dtypes, while each reaches something new


def follow(steps: Sequence[Future[Any]], what: str, progress: Progress) -> None:
    """Waits for them, and for those that are appended meanwhile."""
    while pending := [step for step in steps if not step.done()]:
        progress(what, f"{len(steps) - len(pending):,} of {len(steps):,}")
        wait(pending, _SECONDS_BETWEEN_NEWS)


class Runner:
    """It gives up on everything after a hang."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._searcher = ThreadPoolExecutor(1)
        self._pool = ThreadPoolExecutor(JOBS)
        self._searches: list[Search] = []
        self._steps: list[Future[Any]] = []
        self._trials: dict[Bench, list[tuple[Trial, Future[list[Result]]]]] = {}
        self._has_failed = False
        self._stopped = threading.Event()

    def start(self, search: Search) -> None:
        """The search needs little more than the host program, so it goes on while the kernels are compiled."""
        self._searches.append(search)
        self._start(search.bench, search.trials)

    def finish(self) -> None:
        self._wait()
        tried: set[Line] = set()
        for search in self._searches:
            for _ in range(_MOST_ROUNDS):
                if self._has_failed or not (unrun := self.never_run(search.bench)) - tried:
                    break
                self._start(search.bench, search.further)
                self._wait()
                if self.never_run(search.bench) == unrun:
                    break
            tried |= self.never_run(search.bench)
        if not self._has_failed:
            self._judge_unjudged()

    def stop(self) -> None:
        self._stopped.set()
        self._searcher.shutdown(cancel_futures=True)
        self._pool.shutdown(cancel_futures=True)

    def results(self, *benches: Bench) -> Done:
        steps = [step for bench in benches or self._trials for step in self._trials[bench]]
        return [(trial, result) for trial, step in steps for result in step.result()]

    def own_lines(self, *benches: Bench) -> set[Line]:
        programs = {id(result.lines): result.lines for _, result in self.results(*benches)}
        return {line for lines in programs.values() for line in lines.values() if line.is_own}

    def never_run(self, *benches: Bench) -> set[Line]:
        """The lines of these benches' kernels that no case ran, in any dtype or on any chip."""
        return self.own_lines(*benches).difference(*(result.ran for _, result in self.results()))

    def _judge_unjudged(self) -> None:
        """Code that has run only without data runs again with some."""
        judged: dict[str, set[Line]] = {}
        done = [(bench, trial, result) for bench in self._trials for trial, result in self.results(bench)]
        for bench, trial, result in sorted(done, key=lambda each: (each[1].flavour is None, each[1].size)):
            lines = judged.setdefault(result.soc, set())
            if trial.flavour is None and trial.size <= LIMIT and not result.ran <= lines:
                self._submit(bench, [trial._replace(flavour="plain", plans={result.soc: trial.plans[result.soc]})])
            lines |= result.ran
        self._wait()

    def _start(self, bench: Bench, choose: Callable[[], list[Trial]]) -> None:
        self._trials.setdefault(bench, [])
        self._steps.append(
            self._searcher.submit(lambda: self._submit(bench, () if self._stopped.is_set() else choose()))
        )

    def _submit(self, bench: Bench, trials: Iterable[Trial]) -> None:
        steps = [(trial, self._pool.submit(self._run, bench, trial)) for trial in trials]
        self._trials[bench] += steps
        self._steps += [step for _, step in steps]

    def _wait(self) -> None:
        follow(self._steps, "running", self._progress)
        for step in self._steps:
            step.result()

    def _run(self, bench: Bench, trial: Trial) -> list[Result]:
        results: list[Result] = []
        if self._stopped.is_set():
            return results
        for result in bench.run(trial._replace(read_whole=()) if self._has_failed else trial):
            results.append(result)
            self._has_failed |= bool(result.errors)
            if any(isinstance(error, TimeLimitError) for error in result.errors):
                self._stopped.set()
                break
        return results
