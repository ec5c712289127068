"""What a run on the CPU model gives back."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from ascendgen.base.errors import Finding, KernelError, Position, SetupError

CUBE_PIPES = ("MTE1", "M", "FIX")
PIPES = ("S", "V", "MTE2", "MTE3", *CUBE_PIPES)


class NotModelledError(KernelError):
    """The C++ uses something that the model lacks. It may well be right."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        hint = "the CPU model lacks this, so it cannot judge the kernel; the code may well be right"
        super().__init__(f._replace(message=f"not modelled: {f.message}", hint=f.hint or hint) for f in findings)


class OutOfRoomError(SetupError):
    """One launch needs more memory, addresses or disk than this machine allows."""


class Reach(NamedTuple):
    """The read that came nearest to the end of an input, in an addresses-only run."""

    end: int
    position: Position


class TimeLimitError(KernelError):
    """The kernel was still running when its time was up."""

    def __init__(self, findings: Iterable[Finding], core: int = -1, reaches: Mapping[str, Reach] | None = None) -> None:
        super().__init__(findings)
        self.core = core
        self.reaches = reaches or {}


def rule_of(finding: Finding) -> str:
    """The name in brackets that starts its message, if any."""
    return finding.message[1:].partition("]")[0] if finding.message.startswith("[") else ""


class Counts(NamedTuple):
    """The work of one core, or of all. Cycles are estimates."""

    gm_read_bytes: int = 0
    gm_write_bytes: int = 0
    dma_calls: int = 0
    dma_bytes: int = 0
    vector_calls: int = 0
    vector_repeats: int = 0
    scalar_accesses: int = 0
    simt_accesses: int = 0
    register_ops: int = 0
    cube_macs: int = 0
    ub_bytes: int = 0
    cycles: float = 0
    pipe_cycles: tuple[float, ...] = (0,) * len(PIPES)


@dataclass(frozen=True, eq=False)
class Stats(Mapping[str, Any]):
    """Counts of a run, as attributes or by name. Times are the model's estimates, not measurements."""

    gm_read_bytes: int
    gm_write_bytes: int
    dma_calls: int
    dma_bytes: int  # the part of the two above that copies moved
    vector_calls: int
    vector_repeats: int
    scalar_accesses: int
    simt_accesses: int
    ub_bytes: int  # the most that one core allocated
    cores: int  # those that touched a tensor
    blocks: int  # those that were launched
    core_bytes: tuple[int, ...]  # global memory moved by each block
    core_us: tuple[float, ...]  # estimated time of each block
    pipe_us: Mapping[str, float]  # estimated busy time of each pipe, on the last core to end of those that use it
    estimated_us: float
    register_ops: int = 0  # instructions inside vector functions
    cube_macs: int = 0  # multiplications in matrix products, without padding
    workspace_bytes: int = 0  # the operator's own, without the toolkit's part
    tiling_bytes: int = 0

    @functools.cached_property
    def host_us(self) -> float:
        """The measured time of one tiling call. It varies and needs a build of its own, so iteration leaves it out."""
        return float(vars(self).get("_time_host", lambda: math.nan)())

    def timed_by(self, time_host: Callable[[], float]) -> Stats:
        timed = replace(self)
        vars(timed)["_time_host"] = time_host
        return timed

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_time_host"}

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))

    def __len__(self) -> int:
        return len(fields(self))

    def __getitem__(self, name: str) -> Any:
        return self.host_us if name == "host_us" else self.__getstate__()[name]


class Event(NamedTuple):
    name: str
    position: Position
    core: int
    pipe: str
    bytes: int
    start_us: float
    end_us: float


class Buffer(NamedTuple):
    kind: str
    position: Position  # where it was allocated
    slot: int
    offset: int
    bytes: int
    stage: int = 0  # how often the pipe was reset before
    name: str = ""
    owner: str = ""  # the operator's class or function that allocated it


class Boundary(NamedTuple):
    position: Position
    us: float  # when the last core gets there


class Rates(NamedTuple):
    """What the whole chip can do in a microsecond, by the model."""

    cores: int = 0
    cache_capacity: float = 0  # of L2, in bytes
    launch_us: float = 0  # the least that any kernel takes
    memory_bytes: float = 1  # read
    cache_bytes: float = 1  # written to L2, or read from it
    write_back_bytes: float = 1  # from L2 to memory
    vector_bytes: float = 1
    slow_elements: float = 1  # of Exp, Div and the like
    product_bits: float = 1  # multiplications on the cube unit, times the bits of an operand
    float32_products: float = 1

    def memory_us(self, read: float, written: float) -> float:
        """The least for so many bytes: reads bypass L2, and only writes that it cannot hold reach memory."""
        overflow = max(written - self.cache_capacity, 0)
        return read / self.memory_bytes + (written - overflow) / self.cache_bytes + overflow / self.write_back_bytes


class Trace(NamedTuple):
    """The events of the first few cores, and the on-chip buffers of the first."""

    events: tuple[Event, ...] = ()
    is_cut: bool = False
    buffers: tuple[Buffer, ...] = ()
    ub_capacity: int = 0
    rates: Rates = Rates()
    resets: tuple[Boundary, ...] = ()  # of the whole TPipe
    barriers: tuple[Boundary, ...] = ()  # between cores
    memory_us: float = 0  # for which memory and L2 were busy


@dataclass(frozen=True)
class Run:
    """`outputs` has an array for each output, or a list of arrays for a `list` output."""

    outputs: Mapping[str, Any]
    key: int
    stats: Stats
