"""`verify`: every dtype, key and chip of one operator on the CPU model."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence

from ascendgen.base.cann import SOCS
from ascendgen.sim.backends import open_model
from ascendgen.sim.build import build, start_building, stop_building
from ascendgen.sim.waivers import check_waivers
from ascendgen.spec.model import Combination, Spec
from ascendgen.variants import Table
from ascendgen.variants.keys import describe
from ascendgen.verify.run import gaps
from ascendgen.verify.run.choices import Choices
from ascendgen.verify.run.report import Failure, Report, Row, kind_of
from ascendgen.verify.run.runner import Done, Progress, Runner, follow
from ascendgen.verify.run.search import Search
from ascendgen.verify.run.shrink import smallest_failure
from ascendgen.verify.run.trials import Bench, UnreadInputError

_MOST_SHRUNK = 6  # faults of one spec


def verify(
    spec: Spec,
    table: Table,
    files: Mapping[str, str],
    folder: str,
    choices: Choices,
    progress: Progress = lambda *_: None,
) -> Report:
    """`table` and `files` are made from `spec`, and `folder` is where `gen` puts the files."""
    report = Report(str(spec.path or spec.op), spec.op)
    if reason := _reason_to_skip(spec, files, choices):
        return report._replace(skipped=reason)
    check_waivers(spec)
    model = open_model(table, files, folder, choices.libraries)
    benches = [
        Bench(spec, model, combination, choices) for combination in spec.combinations if _has_arrays(spec, combination)
    ]
    benches = [bench for bench in benches if bench.socs]
    runner = Runner(progress)
    try:
        binaries = model.binaries((soc, bench.combination) for bench in benches for soc in bench.socs)
        builds = start_building(binaries)
        for bench in benches:
            runner.start(Search(bench, bench in _first_of_each_chip(benches)))
        follow(builds, "building", progress)
        for binary in binaries:
            build(binary)
        runner.finish()
    finally:
        runner.stop()
        stop_building()
    shrunk: set[Hashable] = set()
    progress("shrinking", "the cases that failed")
    rows = tuple(row for bench in benches for row in _rows(table.spec, bench, runner.results(bench), shrunk))
    report = report._replace(rows=rows)
    done = runner.results()
    if not report.failures:
        report = report._replace(coverage=gaps.coverage(runner.own_lines(), runner.never_run()))
    return report._replace(
        warnings=tuple(gaps.warnings(spec, choices, report, done)), left_out=gaps.left_out(spec, done)
    )


def _reason_to_skip(spec: Spec, files: Mapping[str, str], choices: Choices) -> str:
    if choices.socs and not set(choices.socs) & set(spec.socs):
        return f"it is not built for {' or '.join(choices.socs)}"
    if not set(SOCS) & set(spec.socs):
        return f"the CPU model has none of its chips, only {', '.join(SOCS)}"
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


def _rows(keyed: Spec, bench: Bench, done: Done, shrunk: set[Hashable]) -> Iterator[Row]:
    """Only the first sight of each fault is shrunk."""
    by_key: dict[tuple[str, int | None], Done] = {}
    for trial, result in done:
        if not result.is_left_out:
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
                for error in result.errors:
                    kind = kind_of(error.findings)
                    if kind not in failures and not (failures and isinstance(error, UnreadInputError)):
                        shrink = kind not in shrunk and len(shrunk) < _MOST_SHRUNK
                        failures[kind] = smallest_failure(bench, trial, result, error, shrink)
                        shrunk.add(kind)
            largest = [max((t.size for t, _ in ran if bool(t.flavour) == data), default=0) for data in (True, False)]
            yield Row(soc, dtypes, key, named.get(key, ""), len(ran), largest[0], largest[1], tuple(failures.values()))
