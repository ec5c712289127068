"""One call on the CPU model: its modelled time against the least that it could take, and its counts."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from ascendgen.base.errors import CallError
from ascendgen.sim.model import Model, Options, Plan, Request, patience_with
from ascendgen.sim.results import Buffer, Stats, Trace
from ascendgen.sim.waivers import check_waivers
from ascendgen.spec.model import Case, Spec
from ascendgen.variants.keys import describe
from ascendgen.verify.cases.data import make_inputs
from ascendgen.verify.cases.draw import bind_case, complete_case, runs_in
from ascendgen.verify.profile.bound import Work, needed_work
from ascendgen.verify.profile.verdict import PIPE_TITLES, Bound, Verdict, verdict
from ascendgen.verify.run.simulate import check_soc, first_modelled, make_request, plan_one
from ascendgen.verify.run.trials import MAX_ELEMENTS_WITH_DATA

Rows = list[tuple[str, str]]

_MOST_BYTES_WITH_INDICES = 2**31  # that the model holds in memory so that indices can steer a call
_ACCESSES_OF_A_LOOP = 16  # for each vector call or copy; reading a row's index or result takes fewer


class Stage(NamedTuple):
    name: str
    us: float
    buffers: tuple[Buffer, ...]


class Profile(NamedTuple):
    spec: Spec
    request: Request
    plan: Plan
    tiling: Mapping[str, Any] | None  # None unless it was asked for
    stats: Stats
    trace: Trace
    work: Work | None
    undrawn: tuple[str, ...] = ()  # inputs that were too large to draw, and read as 0
    holds_data: bool = True

    @property
    def least_traffic(self) -> tuple[int, int]:
        """The bytes read and written: each element that the call needs, once. With no formula, each tensor once."""
        read, written = (
            sum(operand.bytes for operands in side.values() for operand in operands)
            for side in (self.request.inputs, self.plan.outputs)
        )
        if self.work:
            read, written = self.work.read_bytes, self.work.written_bytes
        return min(read, self.stats.gm_read_bytes), min(written, self.stats.gm_write_bytes)

    @property
    def least_bytes(self) -> int:
        return sum(self.least_traffic)

    @property
    def bound(self) -> Bound:
        """A kernel that spends less on something than the count says has shown that no more is needed."""
        rates, work, busy = self.trace.rates, self.work or Work(), self.stats.pipe_us
        vector, cube = min(work.vector_us(rates), busy["V"]), min(work.cube_us(rates), busy.get("M", math.inf))
        return Bound(rates.launch_us, rates.memory_us(*self.least_traffic), vector, cube)

    @property
    def verdict(self) -> Verdict:
        return verdict(self.stats, self.bound, self.trace, self.least_bytes)

    @property
    def stages(self) -> list[Stage]:
        """A stage ends where the pipe is reset or, in a kernel that never does that, where the cores meet."""
        trace = self.trace
        boundaries = trace.resets or trace.barriers
        ends = list(itertools.accumulate((0, *(each.us for each in boundaries), self.stats.estimated_us), max))
        stages: dict[object, Stage] = {}  # one that runs again, as for each member of a list, counts as one
        for number, (start, end) in enumerate(itertools.pairwise(ends)):
            buffers = tuple(each for each in trace.buffers if each.stage == number)
            place = boundaries[number].position if number < len(boundaries) else None
            name = next((each.owner for each in buffers if each.owner), "") if trace.resets or not boundaries else ""
            name = name or (f"up to {PurePath(place.path).name}:{place.line}" if place else "to the end")
            known = stages.get(place, Stage(name, 0, buffers))
            stages[place] = known._replace(us=known.us + end - start)
        return [stage for stage in stages.values() if stage.us or stage.buffers]

    def summary_rows(self) -> Rows:
        time, bound = self.stats.estimated_us, self.bound
        parts = [f"{name} {us:,.2f}" for name, us in bound._asdict().items() if us and name != "launch"]
        largest = f"the largest of {', '.join(parts)}" if len(parts) > 1 else "".join(parts) or "nothing"
        rows = [
            ("time", f"{time:,.2f} us"),
            ("bound", f"{bound.total:,.2f} us: launch {bound.launch:,.2f}, plus {largest}"),
            ("distance", f"{_ratio(time, bound.total):,.2f} times the bound"),
            ("limited by", self.verdict.text),
        ]
        for number, (name, us, _) in enumerate(self.stages, 1):
            rows.append((f"stage {number}", f"{us:,.2f} us, {_ratio(us, time):.0%}: {name}"))
        if self.stats.scalar_accesses > _ACCESSES_OF_A_LOOP * (self.stats.vector_calls + self.stats.dma_calls):
            rows.append(("note", f"a scalar loop goes through elements: {self.stats.scalar_accesses:,} accesses"))
        if self.work is None:
            rows.append(("note", "with no `compute`, the bound has no arithmetic, and counts each tensor once at most"))
        if not self.holds_data:
            rows.append(("note", "run without data, being too large: any value that steers the kernel read as 0"))
        elif self.undrawn:
            names = ", ".join(self.undrawn)
            rows.append(("note", f"run without data for {names}, being too large; indices and the rest are drawn"))
        return rows

    def call_rows(self) -> Rows:
        tensors = [
            (name, ", ".join(f"{operand.dtype}{list(operand.shape)}" for operand in operands) or "absent")
            for name, operands in {**self.request.inputs, **self.plan.outputs}.items()
        ]
        meaning = describe(self.spec, self.plan.variant.params)
        return [
            *tensors,
            *((name, _text(value)) for name, value in self.request.attrs.items()),
            ("key", f"{self.plan.variant.key} ({meaning})" if meaning else str(self.plan.variant.key)),
            ("blocks", str(self.plan.blocks)),
            ("workspace", f"{self.plan.workspace:,} B"),
        ]

    def tiling_rows(self) -> Rows:
        return [row for name, value in (self.tiling or {}).items() for row in _flatten(name, value)]

    def count_rows(self) -> Rows:
        stats = self.stats
        moved = stats.gm_read_bytes + stats.gm_write_bytes
        return [
            ("memory read", f"{stats.gm_read_bytes:,} B"),
            ("memory written", f"{stats.gm_write_bytes:,} B"),
            ("traffic", f"{_ratio(moved, self.least_bytes):.2f} times what the call needs"),
            ("copies", f"{stats.dma_calls:,}, of {_ratio(stats.dma_bytes, stats.dma_calls):,.0f} B on average"),
            ("vector calls", f"{stats.vector_calls:,}, with {stats.vector_repeats:,} repeats"),
            ("scalar accesses", f"{stats.scalar_accesses:,}"),
            *([("SIMT accesses", f"{stats.simt_accesses:,}")] if stats.simt_accesses else []),
            *([("cube multiplications", f"{stats.cube_macs:,}")] if stats.cube_macs else []),
            ("on-chip memory", f"{stats.ub_bytes:,} of {self.trace.ub_capacity:,} B"),
            ("cores at work", str(stats.cores)),
            (
                "busiest core",
                f"{_ratio(max(stats.core_us, default=0) * stats.blocks, sum(stats.core_us)):.2f} times the mean",
            ),
        ]

    def pipe_rows(self) -> Rows:
        busy = self.stats.pipe_us
        return [
            (f"{pipe} ({title})", f"busy {busy[pipe]:,.2f} us") for pipe, title in PIPE_TITLES.items() if pipe in busy
        ]

    def as_json(self) -> dict[str, Any]:
        tensors = {**self.request.inputs, **self.plan.outputs}
        return {
            "op": self.spec.op,
            "soc": self.request.soc,
            "tensors": {
                name: [{"dtype": str(operand.dtype), "shape": operand.shape} for operand in operands]
                for name, operands in tensors.items()
            },
            "key": self.plan.variant.key,
            "params": dict(self.plan.variant.params),
            "blocks": self.plan.blocks,
            "workspace_bytes": self.plan.workspace,
            "tiling": _finite(self.tiling),
            "stats": dict(self.stats),
            "least_bytes": self.least_bytes,
            "memory_bound_us": self.bound.memory,
            "bound_us": self.bound.total,
            "bound": self.bound._asdict(),
            "limit": self.verdict.limit,
            "stages": [{"name": stage.name, "us": stage.us} for stage in self.stages],
            "holds_data": self.holds_data,
            "undrawn": list(self.undrawn if self.holds_data else self.request.inputs),
        }

    def __str__(self) -> str:
        sections = {
            f"{self.spec.op} on {self.request.soc}, on the CPU model (modelled, not measured)": self.summary_rows(),
            "Pipes, each on the slowest core that uses it": self.pipe_rows(),
            "Counts": self.count_rows(),
            "Call": self.call_rows(),
            "Tiling": self.tiling_rows(),
        }
        width = max(len(name) for rows in sections.values() for name, _ in rows)
        return "\n\n".join(
            "\n".join([title, *(f"  {name:<{width}}  {value}" for name, value in rows)])
            for title, rows in sections.items()
            if rows
        )


def profile(spec: Spec, model: Model, case: Case, soc: str | None, auto_sync: bool, with_tiling: bool) -> Profile:
    """What `case` leaves open is the first that the spec has, or is drawn."""
    check_soc(spec, soc)
    check_waivers(spec)
    fitting = (each for each in spec.combinations if runs_in(case, each.dtypes) and soc in (None, *each.socs))
    if (combination := next(fitting, None)) is None:
        raise CallError(f"{spec.op} is not built for these dtypes" + (f" on {soc}" if soc else ""))
    soc = soc or first_modelled(spec, combination)
    case = complete_case(spec, case, combination.dtypes)
    call = bind_case(spec, case, combination.dtypes, soc)
    request = make_request(spec, call, combination, soc)
    holds_data, undrawn = _what_to_draw(request)
    if holds_data:
        request = make_request(spec, call, combination, soc, make_inputs(spec, case, call, undrawn=undrawn))
    plan = plan_one(model, request)
    outcome = model.launch(
        request, plan, Options(not holds_data, auto_sync, trace=True, keeps_outputs=False, patience=patience_with(spec))
    )
    tiling = model.tiling_values(request, plan) if with_tiling else None
    work = needed_work(spec, call)
    return Profile(spec, request, plan, tiling, outcome.stats, outcome.trace, work, undrawn, holds_data)


def _what_to_draw(request: Request) -> tuple[bool, tuple[str, ...]]:
    """Whether the run holds data, and the inputs that stay 0. Indices steer a kernel, so they are worth much memory."""
    tensors = {**request.outputs, **request.inputs}
    large = [name for name, each in tensors.items() if sum(math.prod(x.shape) for x in each) > MAX_ELEMENTS_WITH_DATA]
    steering = [name for name, each in request.inputs.items() if each and not each[0].dtype.is_float]
    undrawn = tuple(
        name for name in large if name in request.inputs and (name not in steering or tensors[name][0].dtype.bits < 32)
    )
    held = sum(operand.bytes for name, each in tensors.items() if name not in undrawn for operand in each)
    is_steered = any(name not in undrawn for name in steering)
    return not large or (is_steered and held <= _MOST_BYTES_WITH_INDICES), undrawn


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _flatten(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for field, item in value.items():
            yield from _flatten(f"{name}.{field}", item)
    elif isinstance(value, list) and any(isinstance(item, Mapping | list) for item in value):
        for index, item in enumerate(value):
            yield from _flatten(f"{name}[{index}]", item)
    else:
        yield name, _text(value)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become text."""
    if isinstance(value, Mapping):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
