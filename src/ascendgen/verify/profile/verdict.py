"""What limits a call, in a sentence."""

from __future__ import annotations

from typing import NamedTuple

from ascendgen.sim.results import Stats, Trace

PIPE_TITLES = {
    "MTE2": "copy in",
    "MTE1": "L1 to L0",
    "M": "cube",
    "FIX": "L0C out",
    "V": "vector",
    "MTE3": "copy out",
    "S": "scalar",
}
_FULL = 0.75  # of the time, for which a resource that limits the call is busy
_NOTABLE = 1.25  # times what is needed
_SHORT_BURST_BYTES = 4096


class Bound(NamedTuple):
    """In microseconds. Copies and arithmetic can overlap; the launch comes on top."""

    launch: float
    memory: float
    vector: float
    cube: float

    @property
    def total(self) -> float:
        return self.launch + max(self.memory, self.vector, self.cube)


class Verdict(NamedTuple):
    limit: str  # launch, memory, cores, waiting, or the name of a pipe
    text: str


def verdict(stats: Stats, bound: Bound, trace: Trace, least_bytes: int) -> Verdict:
    work = stats.estimated_us - bound.launch
    if work <= bound.launch:
        return Verdict("launch", "the launch: the call is too small for its work to matter")
    excess = _times(stats.gm_read_bytes + stats.gm_write_bytes, least_bytes, "the bytes that the call needs")
    if trace.memory_us >= _FULL * work:
        return Verdict("memory", "memory bandwidth" + _memory_detail(stats, bound, trace, excess))
    pipe = max(stats.pipe_us, key=stats.pipe_us.__getitem__)
    busy = f"{pipe} ({PIPE_TITLES[pipe]}), busy {stats.pipe_us[pipe] / stats.estimated_us:.0%} of the time"
    available = trace.rates.cores // 2 if stats.cube_macs else trace.rates.cores
    if 2 * stats.cores <= available:
        return Verdict("cores", f"too few cores: {stats.cores} of {available} work. The fullest pipe is {busy}")
    if stats.pipe_us[pipe] < _FULL * work:
        return Verdict("waiting", f"waiting for other pipes or cores. The fullest pipe is {busy}")
    if pipe in ("V", "M"):
        needed = bound.vector if pipe == "V" else bound.cube
        detail = _times(stats.pipe_us[pipe], needed, "as long as the formula's arithmetic needs")
    elif pipe == "S":
        detail = f"{stats.scalar_accesses:,} scalar accesses and {stats.vector_calls + stats.dma_calls:,} calls"
    elif stats.dma_bytes < _SHORT_BURST_BYTES * stats.dma_calls:
        detail = f"copies are short, {stats.dma_bytes // stats.dma_calls:,} B on average"
    else:
        detail = excess and f"the kernel moves {excess}"
    return Verdict(pipe, f"the pipe {busy}" + (f": {detail}" if detail else ""))


def _memory_detail(stats: Stats, bound: Bound, trace: Trace, excess: str) -> str:
    if excess:
        return f": the kernel moves {excess}"
    if not (slower := _times(trace.memory_us, bound.memory, "as long as these bytes need")):
        return ""
    overflows = stats.gm_read_bytes + stats.gm_write_bytes > trace.rates.cache_capacity
    return f": {slower}, as " + ("they overflow the L2 cache" if overflows else "copies are short or off alignment")


def _times(spent: float, needed: float, what: str) -> str:
    return f"{spent / needed:,.1f} times {what}" if 0 < _NOTABLE * needed < spent else ""
