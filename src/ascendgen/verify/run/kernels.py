"""`verify`: every dtype, key and chip of one operator on the CPU model."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from ascendgen.base.errors import Error, Finding
from ascendgen.sim.backends import open_model
from ascendgen.sim.build import JOBS, build, start_building, stop_building
from ascendgen.sim.model import Plan
from ascendgen.sim.results import TimeLimitError
from ascendgen.spec.model import Combination, Spec
from ascendgen.variants import Table
from ascendgen.variants.keys import describe
from ascendgen.verify.run.choices import Choices
from ascendgen.verify.run.report import Failure, Report, Row, kind_of
from ascendgen.verify.run.search import choose_trials
from ascendgen.verify.run.shrink import smallest_failure
from ascendgen.verify.run.trials import Bench, Result, Trial, UnreadInputError

# Goes through futures under a label, perhaps showing how far it has got.
Track = Callable[[str, Sequence[Future[Any]]], Iterable[Future[Any]]]
_Done = list[tuple[Trial, Result]]

_MAX_FAILURES_PER_KEY = 10
_UNREACHED_SHOWN = 5


def verify(spec: Spec, table: Table, files: Mapping[str, str], folder: str, choices: Choices, track: Track) -> Report:
    """`table` and `files` are made from `spec`, and `folder` is where `gen` puts the files."""
    report = Report(str(spec.path or spec.op), spec.op)
    if reason := _reason_to_skip(spec, files, choices):
        return report._replace(skipped=reason)
    model = open_model(table, files, folder)
    benches = [
        Bench(spec, model, combination, choices) for combination in spec.combinations if _has_arrays(spec, combination)
    ]
    benches = [bench for bench in benches if bench.socs]
    runner = _Runner()
    try:
        binaries = model.binaries((soc, bench.combination) for bench in benches for soc in bench.socs)
        builds = start_building(binaries)
        searches = [runner.start(bench, bench in _first_of_each_chip(benches)) for bench in benches]
        for step in track(f"{spec.op}: building", builds):
            wait([step])
        for binary in binaries:
            build(binary)
        for search in track(f"{spec.op}: running", searches):
            wait(search.result())
    finally:
        runner.stop()
        stop_building()
    shrunk: set[Hashable] = set()
    rows = tuple(row for bench in benches for row in _rows(table.spec, bench, runner.results(bench), shrunk))
    return report._replace(rows=rows, warnings=tuple(_warnings(spec, rows)))


def _reason_to_skip(spec: Spec, files: Mapping[str, str], choices: Choices) -> str:
    if choices.socs and not set(choices.socs) & set(spec.socs):
        return f"it is not built for {' or '.join(choices.socs)}"
    own_headers = [name for name in spec.entry.includes if name.startswith("<") or f"op_kernel/{name}" in files]
    is_whole = spec.tiling.blocks and len(own_headers) == len(spec.entry.includes)
    if spec.dispatch and not spec.sources and not is_whole:
        return "its kernel or tiling is hand-written, and no `sources` says where"
    if not any(_has_arrays(spec, combination) for combination in spec.combinations):
        return "the CPU model has none of its dtypes"
    return ""


def _has_arrays(spec: Spec, combination: Combination) -> bool:
    return all(tensor.dtype_in(combination.dtypes).kind != "opaque" for tensor in spec.tensors)


def _first_of_each_chip(benches: Sequence[Bench]) -> list[Bench]:
    return list({soc: bench for bench in reversed(benches) for soc in bench.socs}.values())


class _Runner:
    """Runs trials on all cores. It gives up on a key that keeps failing, and on everything after a hang."""

    def __init__(self) -> None:
        self._searcher = ThreadPoolExecutor(1)
        self._pool = ThreadPoolExecutor(JOBS)
        self._steps: dict[Bench, list[tuple[Trial, Future[list[Result]]]]] = {}
        self._failures: Counter[Hashable] = Counter()
        self._stopped = threading.Event()

    def start(self, bench: Bench, is_first: bool) -> Future[list[Future[list[Result]]]]:
        """The search needs little more than the host program, so it goes on while the kernels are compiled."""
        return self._searcher.submit(self._search, bench, is_first)

    def stop(self) -> None:
        self._stopped.set()
        self._searcher.shutdown(cancel_futures=True)
        self._pool.shutdown(cancel_futures=True)

    def results(self, bench: Bench) -> _Done:
        return [(trial, result) for trial, step in self._steps[bench] for result in step.result()]

    def _search(self, bench: Bench, is_first: bool) -> list[Future[list[Result]]]:
        trials = [] if self._stopped.is_set() else choose_trials(bench, is_first)
        self._steps[bench] = [(trial, self._pool.submit(self._run, bench, trial)) for trial in trials]
        return [step for _, step in self._steps[bench]]

    def _run(self, bench: Bench, trial: Trial) -> list[Result]:
        def is_worth_running(soc: str, plan: Plan | Error | None) -> bool:
            key = plan.variant.key if isinstance(plan, Plan) else None
            return not self._stopped.is_set() and self._failures[bench, soc, key] < _MAX_FAILURES_PER_KEY

        plans = {soc: plan for soc, plan in trial.plans.items() if is_worth_running(soc, plan)}
        if any(self._failures[bench, soc, plan.variant.key] for soc, plan in plans.items() if isinstance(plan, Plan)):
            trial = trial._replace(read_whole=())
        results = []
        for result in bench.run(trial._replace(plans=plans)):
            results.append(result)
            self._failures[bench, result.soc, result.key] += result.error is not None
            if isinstance(result.error, TimeLimitError):
                self._stopped.set()
                break
        return results


def _rows(keyed: Spec, bench: Bench, done: _Done, shrunk: set[Hashable]) -> Iterator[Row]:
    """Only the first sight of each fault is shrunk."""
    by_key: dict[tuple[str, int | None], _Done] = {}
    for trial, result in done:
        by_key.setdefault((result.soc, result.key), []).append((trial, result))
    dtypes = ", ".join(f"{name}={dtype}" for name, dtype in bench.combination.dtypes.items())
    named: dict[int | None, str] = {
        variant.key: describe(keyed, {name: n for name, n in variant.params.items() if not keyed.params[name].of})
        for variant in bench.model.variants(bench.combination)
    }
    for soc in bench.socs:
        for key in dict.fromkeys([*named, *(key for chip, key in by_key if chip == soc)]):
            ran = by_key.get((soc, key), [])
            failures: dict[Hashable, Failure] = {}
            for trial, result in ran:
                if failures and isinstance(result.error, UnreadInputError):
                    continue
                if result.error and (kind := kind_of(result.error.findings)) not in failures:
                    failures[kind] = smallest_failure(bench, trial, result, result.error, shrink=kind not in shrunk)
                    shrunk.add(kind)
            largest = [max((t.size for t, _ in ran if bool(t.flavour) == data), default=0) for data in (True, False)]
            yield Row(soc, dtypes, key, named.get(key, ""), len(ran), largest[0], largest[1], tuple(failures.values()))


def _warnings(spec: Spec, rows: Sequence[Row]) -> Iterator[Finding]:
    if spec.compute is None and spec.reference is None:
        message = "with no `compute` or `reference`, only the model's rules and the cases' `expect` were checked"
        yield Finding(spec.position(), message, severity="warning")
    reached = {(row.dtypes, row.key) for row in rows if row.cases}
    missed = {(row.dtypes, row.key): row for row in rows if (row.dtypes, row.key) not in reached}
    if missed and not any(row.failures for row in rows):
        names = [row._replace(soc="").name for row in missed.values()]
        more = f"; and {len(names) - _UNREACHED_SHOWN} more" if len(names) > _UNREACHED_SHOWN else ""
        hint = "add a case that reaches each to `cases`; if the host never sets one, leave it out of `select`"
        if any(row.key == key for row in missed.values() for _, key in reached):
            hint += ", or give `of` to a parameter that stands for the dtype"
        message = f"no case reached {'; '.join(names[:_UNREACHED_SHOWN])}{more}"
        yield Finding(spec.position("params"), message, hint, "warning")
