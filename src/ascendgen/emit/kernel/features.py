"""What an operator's kernels use, so that its headers hold nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ascendgen.formula.graph import Tensor
from ascendgen.lower import Lowered
from ascendgen.lower.kernels import Variant, has_lists
from ascendgen.lower.programs import Compiled
from ascendgen.lower.stage import Pick, Schedule, access_of
from ascendgen.lower.views import View
from ascendgen.targets import CHIPS

FLAT_SCHEDULES = (Schedule.FLAT, Schedule.COPY)


class Fold(NamedTuple):
    name: str
    combine: str
    whole: str
    order: str


_FOLDS = (
    Fold("Sum", "Add", "WholeReduceSum", ""),
    Fold("Greatest", "Max", "WholeReduceMax", ", ReduceOrder::ORDER_ONLY_VALUE"),
    Fold("Least", "Min", "WholeReduceMin", ", ReduceOrder::ORDER_ONLY_VALUE"),
)


def all_stages(lowered: Lowered) -> Iterator[tuple[Variant, Compiled]]:
    variants = [variant for mode in lowered.modes for kernel in mode.kernels for variant in kernel.variants]
    return ((variant, compiled) for variant in variants for path in variant.paths for compiled in path.stages)


def is_tiled(compiled: Compiled) -> bool:
    return any(schedule not in FLAT_SCHEDULES for schedule in compiled.stage.schedules)


class Features:
    def __init__(self, lowered: Lowered) -> None:
        stages = list(all_stages(lowered))
        schedules = {schedule for _, compiled in stages for schedule in compiled.stage.schedules}
        tiled = [compiled for _, compiled in stages if is_tiled(compiled)]
        operands = {(each.role, each.per_row) for compiled in tiled for each in compiled.members.operands}
        roles = {role for role, _ in operands}
        folds = [fold for compiled in tiled for fold in compiled.members.totals]
        stores = [store for compiled in tiled for store in compiled.stage.stores]

        self.lists = has_lists(lowered.spec)
        self.flat = not schedules.isdisjoint(FLAT_SCHEDULES)
        self.tiles = bool(tiled)
        self.streams = Schedule.SPLIT in schedules
        self.workspace = self.streams or any(path.workspace for variant, _ in stages for path in variant.paths)
        self.readers = "Reader" in roles
        self.tile_readers, self.row_readers = ("Reader", False) in operands, ("Reader", True) in operands
        self.tile_writers, self.row_writers = ("Writer", False) in operands, ("Writer", True) in operands
        self.strided_stores = any(not store.target.view.keeps_order for store in stores)
        self.ramps = "Ramp" in roles
        self.spreads = "Spreader" in roles
        self.arranges = self.readers or self.spreads or self.strided_stores
        self.reduces = bool(folds)
        self.finds_index = any(fold.detail == "index" for fold in folds)
        used_folds = {total.fold for compiled in tiled for total in compiled.members.totals.values()}
        self.folds = [fold for fold in _FOLDS if fold.name in used_folds]
        self.view_steps = {step.method for compiled in tiled for view in _views(compiled) for step in view.steps}
        self.operands = max((sum(1 + each.axes for each in c.members.operands) for c in tiled), default=0)

        self.gathered_axes = max((each.axes for compiled in tiled for each in compiled.members.operands), default=0)
        self.shared_loads = any(compiled.stage.twin_loads for compiled in tiled)
        self.repeats = any(compiled.stage.repeats_indices for compiled in tiled)
        self.take_rows = any(_picks_rows(node) for compiled in tiled for node in compiled.members.leaves)
        taken = {
            (bool(CHIPS[soc].simt_ub_budget), dtype.size)
            for variant, compiled in stages
            for dtype in compiled.members.dtypes("Taker")
            for soc in variant.combination.socs
        }
        self.simt = any(has_simt for has_simt, _ in taken)
        self.windows = any(not has_simt for has_simt, _ in taken)
        self.byte_windows, self.long_windows = (False, 1) in taken, (False, 8) in taken

        arranged = [fold.dtype for fold in folds]
        arranged += [dtype for compiled in tiled for dtype in compiled.members.dtypes("Reader", "Spreader")]
        arranged += [store.value.dtype for store in stores if self.strided_stores]
        self.byte_elements = any(dtype.size == 1 for dtype in arranged)
        self.long_elements = any(dtype.size == 8 for dtype in arranged)


def _picks_rows(node: Tensor) -> bool:
    return isinstance(node.detail, Pick) and node.detail.by_rows


def _views(compiled: Compiled) -> Iterator[View]:
    yield from (store.target.view for store in compiled.stage.stores)
    for node in compiled.members.leaves:
        if isinstance(node.detail, View):
            yield node.detail
        elif node.op != "spread":
            yield access_of(node).view
        if isinstance(node.detail, Pick):
            yield from (index.view for index in node.detail.indices)
