"""Refusing formulas whose kernels could never run: their plans, or their smallest tile, would not fit on a core."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ascendgen.base.errors import SpecError
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.plan import PlanField
from ascendgen.ir.repeat import Subfold
from ascendgen.ir.stage import Stage
from ascendgen.ir.values import Load, Position, Role, Spread
from ascendgen.lower.compile import Compiled
from ascendgen.lower.schedule.operands import Scheduled
from ascendgen.spec.model import Spec
from ascendgen.targets import Chip, runtime

# The tiling data is copied to each core's stack, which has 32 KiB.
MOST_TILING_BYTES = 24 * 1024
# The most scratch that a stage needs beside its tiles.
_SCRATCH_BYTES = 16 * 1024
# For each element: a table and the arranged values; and for a fold of one row, lines of a whole block and their table.
_ARRANGING_BYTES = 8
_SUBFOLD_BYTES = 68


def field_bytes(field: PlanField, runs: int) -> int:
    """At most, with its padding."""
    return -(-(field.struct.base_bytes + field.struct.bytes_each * (runs + sum(field.axes))) // 8) * 8


def refuse_tiling_of(spec: Spec, size: int) -> None:
    if size > MOST_TILING_BYTES:
        message = f"this formula's plans take {size:,} bytes, and a kernel's stack has room for {MOST_TILING_BYTES:,}"
        raise SpecError.at(spec.position("compute"), message, "split it into two operators")


def refuse_large_plans(spec: Spec, stages: Iterable[Scheduled]) -> None:
    """Before the time is spent on their instructions."""
    sizes = (
        field_bytes(each, stage.runs) for stage in stages for option in stage.options for each in set(option.fields)
    )
    refuse_tiling_of(spec, sum(sizes))


def _queued_bytes(stage: Stage) -> int:
    return 2 * sum(value.dtype.size for value in (*stage.values(Load), *(store.value for store in stage.stores)))


def state_fits(nodes: Nodes, stages: Iterable[tuple[Stage, Mapping[int, Compiled]]], chips: Sequence[Chip]) -> Host:
    """Whether a tile can hold one whole row of each of these loops, however its operands have to be arranged."""
    fits = host.const(nodes, True)
    for stage, compiled in stages:
        if axes := stage.space.axes(Role.FOLDED):
            folders = {(each.detail.axes, each.dtype) for each in stage.values(Subfold)}
            tables = sum(isinstance(each, (Load, Position, Spread)) for each in stage.all_values()) + len(stage.stores)
            others = _queued_bytes(stage) + _ARRANGING_BYTES * tables + _SUBFOLD_BYTES * len(folders)
            room = min(
                (chip.ub_budget - _SCRATCH_BYTES) // (compiled[chip.npu_arch].work.tileBytes + others) for chip in chips
            )
            length = shapes.reduced_size(nodes, stage.space.shape, axes)
            own = host.apply(nodes, "less_equal", length, 2 ** (room.bit_length() - 1))
            fits = own if host.constant(fits) is True else host.apply(nodes, "and", fits, own)
    if fits.args:
        nodes.names.setdefault(fits, "stateFits")
    return fits


def refuse_large_tiles(
    spec: Spec, stage: Stage, nodes: Nodes, kernels: Sequence[Mapping[int, Compiled]], chips: Sequence[Chip]
) -> None:
    lanes = runtime.BUFFER_STEP
    if (axes := stage.space.axes(Role.FOLDED)) and len(kernels) == 1 and not stage.space.subject:
        lanes *= -(-host.constant(shapes.reduced_size(nodes, stage.space.shape, axes)) // lanes)  # a whole row
    queued = _queued_bytes(stage)
    for chip in chips:
        work = max((each[chip.npu_arch].work for each in kernels), key=lambda work: work.tileBytes + work.rowBytes)
        size = lanes * (work.tileBytes + queued) + runtime.BUFFER_STEP * work.rowBytes + _SCRATCH_BYTES
        if size > chip.ub_budget:
            origin = next((store.value.origin for store in stage.stores if store.value.origin), None)
            message = (
                f"this keeps about {(work.tileBytes + work.rowBytes) // 4} values alive at once, so its smallest tile"
                f" takes {size:,} bytes, and {chip.name} has {chip.ub_budget:,}"
            )
            hint = "use each value soon after it is computed, or split the formula into two operators"
            raise SpecError.at(origin.position if origin else spec.position("compute"), message, hint)
