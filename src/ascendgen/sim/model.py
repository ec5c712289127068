"""What every back end's model offers, and the data that crosses that line."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Error, Finding, KernelError, Position
from ascendgen.sim.build import Binary
from ascendgen.sim.coverage import Line
from ascendgen.sim.results import Reach, Stats, Trace
from ascendgen.spec.model import AttrValue, Combination, Spec
from ascendgen.variants import Variant

if TYPE_CHECKING:
    from numpy.typing import NDArray

Shape = tuple[int, ...]


class Operand(NamedTuple):
    """One tensor of a call. It may go without data where only the host, or only addresses, are wanted."""

    dtype: DType
    shape: Shape
    data: NDArray[Any] | None = None
    strides: Shape | None = None  # in elements, for a `strided` tensor that is not dense

    @property
    def bytes(self) -> int:
        bits = self.dtype.bits
        for extent in self.shape:
            bits *= extent
        return (bits + 7) // 8

    @property
    def span(self) -> int:
        """The bytes from its first element to its last."""
        if self.strides is None or not self.bytes:
            return self.bytes
        last = sum((extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True))
        return (last + 1) * self.dtype.size


# By tensor name: no operand for an absent tensor, and one for each member of a list.
Operands = Mapping[str, tuple[Operand, ...]]


class Request(NamedTuple):
    """`outputs` are as the spec has them. Where it gives an output no shape, the host's inference is trusted."""

    soc: str
    combination: Combination
    inputs: Operands
    outputs: Operands
    attrs: Mapping[str, AttrValue]
    params: Mapping[str, int]  # those that the spec's `choose` or the caller settles
    unshaped: frozenset[str] = frozenset()


class Plan(NamedTuple):
    """What the host decided for a call."""

    variant: Variant
    outputs: Operands
    blocks: int
    workspace: int = 0
    tiling: bytes = b""
    tiling_struct: str = ""  # the host's name for it, where it gave one
    batch_schedule: bool = False
    key_position: Position | None = None  # where the host set the key
    declared_ub_bytes: int = 0  # what the host keeps clear of the SIMT cache


class Options(NamedTuple):
    addresses_only: bool = False
    auto_sync: bool = False
    trace: bool = False
    seconds: float | None = None  # of CPU time; by default it grows with the tensors
    coverage: bool = False
    keeps_outputs: bool = True
    patience: int = 1  # without `seconds`, the kernel gets this many times what its bytes should take


def patience_with(spec: Spec) -> int:
    """A formula has no endless loop, but its products and trips may take far longer than its bytes."""
    return 30 if spec.generates_kernel else 1


class Outcome(NamedTuple):
    outputs: Operands  # without data after an addresses-only run
    stats: Stats
    trace: Trace
    reaches: Mapping[str, Reach] = {}
    waived: tuple[Finding, ...] = ()
    ran: frozenset[Line] = frozenset()
    lines: Mapping[int, Line] = {}  # all that the program has


class BrokenRulesError(KernelError):
    """The kernel broke rules, but ran to its end."""

    def __init__(self, findings: Iterable[Finding], outcome: Outcome) -> None:
        super().__init__(findings)
        self.outcome = outcome


class Model(Protocol):
    def variants(self, combination: Combination) -> Sequence[Variant]:
        """Those that are built for these dtypes."""

    def binaries(self, targets: Iterable[tuple[str, Combination]]) -> Sequence[Binary]:
        """All that calls with these chips and dtypes may need, for a caller that builds ahead."""

    def plan(self, requests: Sequence[Request]) -> Sequence[Plan | Error]:
        """Runs the host side alone. Many requests in one call cost little more than one."""

    def launch(self, request: Request, plan: Plan, options: Options) -> Outcome: ...

    def time_host(self, request: Request) -> float:
        """Microseconds of this machine for one tiling call that `plan` has accepted, built with optimisation."""

    def tiling_values(self, request: Request, plan: Plan) -> Mapping[str, Any]:
        """The tiling data by field name."""
