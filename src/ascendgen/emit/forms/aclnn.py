"""A standalone operator project, which the toolkit builds into an installable package with aclnn functions."""

from __future__ import annotations

from collections.abc import Mapping

from ascendgen.emit.build_rule import compile_options
from ascendgen.emit.folder import SHARED_RUNTIME, Folder
from ascendgen.emit.forms import cann, common
from ascendgen.emit.planned import Plan


def add_operator(planned: Plan, folder: Folder) -> None:
    spec = planned.table.spec
    common.add_planning(planned, folder, dtypes=False)
    common.add_kernel(planned, folder)
    if not planned.lowered:
        common.add_sources(spec, folder)
    cann.add_definition(spec, folder)
    cann.add_tiling_adapter(spec, folder)
    cann.add_shape_adapter(spec, folder)
    socs = [soc for soc in spec.socs if any(soc in each.socs for each in spec.combinations)]
    values = {"place": folder.place, "socs": socs, "options": compile_options(spec)}
    folder.add("operator.cmake", "aclnn/operator.cmake.j2", spec=spec, **values)


def add_project(operators: Mapping[str, str], folder: Folder) -> None:
    values = {"package": folder.output.package, "runtime_folder": SHARED_RUNTIME}
    folder.add("CMakeLists.txt", "aclnn/CMakeLists.txt.j2", operators=operators, **values)
