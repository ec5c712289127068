"""One call on the CPU model, with its key, tiling values, counts and estimated times."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ascendgen.base.errors import CallError
from ascendgen.sim.model import Model, Options, Plan, Request
from ascendgen.sim.results import Stats, Trace
from ascendgen.spec.model import Case, Spec
from ascendgen.variants.keys import describe
from ascendgen.verify.cases.data import make_inputs
from ascendgen.verify.cases.draw import bind_case, complete_case, largest_tensor, runs_in
from ascendgen.verify.run.simulate import check_soc, make_request, plan_one
from ascendgen.verify.run.trials import MAX_ELEMENTS_WITH_DATA

Rows = list[tuple[str, str]]

PIPE_TITLES = {
    "MTE2": "copy in",
    "MTE1": "L1 to L0",
    "M": "cube",
    "FIX": "L0C out",
    "V": "vector",
    "MTE3": "copy out",
    "S": "scalar",
}


class Profile(NamedTuple):
    spec: Spec
    request: Request
    plan: Plan
    tiling: Mapping[str, Any]
    stats: Stats
    trace: Trace

    @property
    def least_bytes(self) -> int:
        """Reading each input and writing each output once."""
        sides = (self.request.inputs, self.plan.outputs)
        return sum(operand.bytes for side in sides for operands in side.values() for operand in operands)

    @property
    def memory_bound_us(self) -> float:
        return self.least_bytes / self.trace.memory_bytes_per_us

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
        return [row for name, value in self.tiling.items() for row in _flatten(name, value)]

    def count_rows(self) -> Rows:
        stats = self.stats
        moved = stats.gm_read_bytes + stats.gm_write_bytes
        return [
            ("memory read", f"{stats.gm_read_bytes:,} B"),
            ("memory written", f"{stats.gm_write_bytes:,} B"),
            ("traffic", f"{_ratio(moved, self.least_bytes):.2f} times each tensor once"),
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

    def time_rows(self) -> Rows:
        stats = self.stats
        return [
            ("kernel", f"{stats.estimated_us:,.2f} us"),
            ("memory bound", f"{self.memory_bound_us:,.2f} us"),
            ("distance", f"{_ratio(stats.estimated_us, self.memory_bound_us):.2f} times the bound"),
            *(
                (f"{pipe} ({title})", f"busy {stats.pipe_us[pipe]:,.2f} us")
                for pipe, title in PIPE_TITLES.items()
                if pipe in stats.pipe_us
            ),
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
            "memory_bound_us": self.memory_bound_us,
        }

    def __str__(self) -> str:
        sections = {
            f"{self.spec.op} on {self.request.soc}, on the CPU model": self.call_rows(),
            "Tiling": self.tiling_rows(),
            "Counts": self.count_rows(),
            "Estimated time (modelled, not measured; pipes are those of the slowest core)": self.time_rows(),
        }
        width = max(len(name) for rows in sections.values() for name, _ in rows)
        return "\n\n".join(
            "\n".join([title, *(f"  {name:<{width}}  {value}" for name, value in rows)])
            for title, rows in sections.items()
            if rows
        )


def profile(spec: Spec, model: Model, case: Case, soc: str | None, auto_sync: bool) -> Profile:
    """What `case` leaves open is the first that the spec has, or is drawn. A huge call runs without data."""
    check_soc(spec, soc)
    fitting = (each for each in spec.combinations if runs_in(case, each.dtypes) and soc in (None, *each.socs))
    if (combination := next(fitting, None)) is None:
        raise CallError(f"{spec.op} is not built for these dtypes" + (f" on {soc}" if soc else ""))
    soc = soc or combination.socs[0]
    case = complete_case(spec, case, combination.dtypes)
    call = bind_case(spec, case, combination.dtypes, soc)
    inputs = make_inputs(spec, case, call) if largest_tensor(spec, call) <= MAX_ELEMENTS_WITH_DATA else None
    request = make_request(spec, call, combination, soc, inputs)
    plan = plan_one(model, request)
    outcome = model.launch(request, plan, Options(addresses_only=inputs is None, auto_sync=auto_sync, trace=True))
    return Profile(spec, request, plan, model.tiling_values(request, plan), outcome.stats, outcome.trace)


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
