"""What the runtime's headers for writes by index offer to kernels and to the host's plan."""

from __future__ import annotations

from ascendgen.targets.runtime import TEMP, Component, Signature, Struct

PICK_CURSOR = Component("PickCursor", "device/scatter/rows.h")
INDEX_READER = Component("IndexReader", "device/scatter/rows.h")
PICKED_ROWS = Component("PickedRows", "device/scatter/rows.h")
NEXT_INDICES = Signature("NextIndices")
PICK = Signature("Pick", "u", "V")
NEXT_ROWS = Signature("NextRows")
NEXT_VALUES = Signature("NextValues")

TARGET_WINDOW = Component("TargetWindow", "device/scatter/windows.h")
WAYS = {None: "Replacing", "sum": "Adding", "prod": "Multiplying", "max": "KeepingGreatest", "min": "KeepingLeast"}
OWN_ITEMS = Signature("OwnItems")
LOAD = Signature("Load")
APPLY = Signature("Apply", "ur", "V", TEMP, remark="a scalar loop over the updates")
STORE = Signature("Store")
MERGE = Signature("Merge")

SCATTER_PLANNER = Component("ScatterPlanner", "host/scatter_plan.h")
_HEADER = "device/scatter/tiling.h"
PICK_TILING = Struct("PickTiling", 80, 8, header=_HEADER)
PICKED_TILING = Struct("PickedTiling", 24, 8, header=_HEADER)
WINDOW_TILING = Struct("WindowTiling", 104, 13, header=_HEADER)
