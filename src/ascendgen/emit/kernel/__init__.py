"""The files of a generated Ascend C kernel, and of the host code that plans it."""

from __future__ import annotations

import functools

from ascendgen.emit import cpp
from ascendgen.emit.folder import Folder
from ascendgen.emit.host.code import host_namespace
from ascendgen.emit.host.function import TilingFunction
from ascendgen.emit.kernel.classes import kernel_classes
from ascendgen.emit.kernel.features import Features, all_stages
from ascendgen.emit.kernel.host_plan import HostPlan
from ascendgen.emit.kernel.tiling_data import tiling_structs
from ascendgen.emit.tile_ascendc import math_context
from ascendgen.lower import Lowered
from ascendgen.targets import CHIPS


def write_plan(lowered: Lowered, function: TilingFunction) -> None:
    HostPlan(lowered, function).write()


def kernel_files(lowered: Lowered, folder: Folder) -> dict[str, str]:
    spec, uses = lowered.spec, Features(lowered)
    files = {}

    def add(place: str, stem: str, **values: object) -> None:
        file = f"{spec.name}.h" if stem == "kernel" else f"{spec.name}_{stem}.h"
        files[f"{place}/{file}"] = folder.renderer.file(
            f"kernel/{stem}.h.j2",
            runtime=functools.partial(folder.runtime, f"{place}/{file}"),
            spec=spec,
            name=spec.name,
            namespace=spec.namespace,
            host_namespace=host_namespace(spec),
            guard=cpp.include_guard(spec.name, file),
            uses=uses,
            **values,
        )

    device = {"tiles": uses.tiles, "layouts": uses.tiles, "reduce": uses.reduces, "take": uses.gathered_axes}
    host = dict.fromkeys(("view", "operand_plan", "share_plan", "stage_plan"), uses.tiles)
    host |= {"fold_plan": uses.reduces, "take_plan": bool(uses.gathered_axes)}
    for place, needed in (("op_kernel", device), ("op_host", host)):
        for stem in filter(needed.get, needed):
            add(place, stem)
    add("op_host", "machine", budgets=_budgets(lowered, uses))
    add("op_kernel", "tiling_data", **tiling_structs(lowered))
    add("op_kernel", "math", **math_context(p for _, each in all_stages(lowered) for p in each.programs.values()))

    classes = list(kernel_classes(lowered, uses))
    drivers = any(each.kind == "driver" for each in classes)
    stems = ["math", "tiling_data", *filter(device.get, ("layouts", "reduce", "take"))]
    includes = sorted([*(f"{spec.name}_{stem}.h" for stem in stems), *([spec.entry.key_header] if drivers else [])])
    add("op_kernel", "kernel", classes=classes, drivers=drivers, includes=includes)
    return files


def _budgets(lowered: Lowered, uses: Features) -> dict[bool, int]:
    """The on-chip bytes that a plan may use, by whether the chip has SIMT."""
    chips = [CHIPS[soc] for soc in lowered.spec.socs]
    return {bool(chip.simt_ub_budget): (uses.simt and chip.simt_ub_budget) or chip.ub_budget for chip in chips}
