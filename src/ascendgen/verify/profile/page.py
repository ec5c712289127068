"""A profile as a Chrome trace, and as one HTML page that needs no other file."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from ascendgen.sim.results import CUBE_PIPES, PIPES, Buffer, Event
from ascendgen.verify.profile.measure import Profile
from ascendgen.verify.profile.verdict import PIPE_TITLES

_EVENTS_PER_CORE = 3000  # a browser draws more than this slowly; the trace has them all
_TICKS = 10


class _Timeline(NamedTuple):
    core: int
    lanes: dict[str, list[Event]]


def chrome_trace(profile: Profile) -> str:
    """For chrome://tracing or Perfetto: a process for each core, and a thread for each pipe."""
    return json.dumps({"traceEvents": list(_trace_events(profile)), "displayTimeUnit": "ns"})


def page(profile: Profile) -> str:
    by_core: dict[int, list[Event]] = {}
    for event in profile.trace.events:
        by_core.setdefault(event.core, []).append(event)
    shown = {core: events[:_EVENTS_PER_CORE] for core, events in sorted(by_core.items())}
    span = max((event.end_us for events in shown.values() for event in events), default=0) or 1
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"file_name": lambda path: Path(path).name}
    return environment.from_string(Path(__file__).with_name("page.html.j2").read_text("utf-8")).render(
        profile=profile,
        pipes=PIPE_TITLES,
        maps=_maps(profile),
        timelines=[_Timeline(core, _lanes(events)) for core, events in shown.items()],
        is_cut=profile.trace.is_cut or any(len(events) > _EVENTS_PER_CORE for events in by_core.values()),
        span=span,
        ticks=_ticks(span),
    )


def _maps(profile: Profile) -> dict[str, Sequence[Buffer]]:
    """By title. Where several stages have buffers, each name says whose it is."""
    stages = {number: stage for number, stage in enumerate(profile.stages, 1) if stage.buffers}
    if len(stages) == 1:
        return {"": next(iter(stages.values())).buffers}
    return {
        f"Stage {number}: {stage.name}": [each._replace(name=f"{each.name} ({number})") for each in stage.buffers]
        for number, stage in stages.items()
    }


def _ticks(span: float) -> list[float]:
    """Round numbers, the last with room for its label."""
    unit = 10 ** math.floor(math.log10(span / _TICKS))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * _TICKS >= span)
    return [step * tick for tick in range(_TICKS) if step * tick < 0.97 * span]


def _lanes(events: Iterable[Event]) -> dict[str, list[Event]]:
    lanes: dict[str, list[Event]] = {pipe: [] for pipe in PIPE_TITLES}
    for event in events:
        lanes[event.pipe].append(event)
    lacking = ("V", "MTE3") if any(lanes[pipe] for pipe in CUBE_PIPES) else CUBE_PIPES
    return {pipe: lane for pipe, lane in lanes.items() if lane or pipe not in lacking}


def _trace_events(profile: Profile) -> Iterator[dict[str, Any]]:
    for core in sorted({event.core for event in profile.trace.events}):
        yield {"ph": "M", "name": "process_name", "pid": core, "args": {"name": f"core {core} (modelled)"}}
        for pipe in _lanes(event for event in profile.trace.events if event.core == core):
            name = f"{pipe} ({PIPE_TITLES[pipe]})"
            yield {"ph": "M", "name": "thread_name", "pid": core, "tid": PIPES.index(pipe), "args": {"name": name}}
    for event in profile.trace.events:
        yield {
            "ph": "X",
            "name": event.name,
            "cat": event.pipe,
            "pid": event.core,
            "tid": PIPES.index(event.pipe),
            "ts": event.start_us,
            "dur": event.end_us - event.start_us,
            "args": {"bytes": event.bytes, "line": f"{event.position.path}:{event.position.line}"},
        }
