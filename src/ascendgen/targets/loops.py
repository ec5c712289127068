"""What the runtime offers to loops."""

from __future__ import annotations

from ascendgen.targets.runtime import RESULTS, TEMP, Component, Signature, Struct

COUNTER = Component("int32_t")
SLICE_OF = Signature("SliceOf", header="device/trips.h")
TURN_OF = Signature("TurnOf", header="device/trips.h")

TRIP_CURSOR = Component("TripCursor", "device/repeat.h")
NEXT_TRIP = Signature("Next")
STOP_IF_ALL = Signature("StopIfAll", "r", "V", TEMP)
SUBFOLDER = Component("Subfolder", "device/repeat.h")
SUBFOLD = {reduction: Signature(name, "wr", "V", TEMP) for reduction, name in RESULTS.items()}
LOOP_PLANNER = Component("LoopPlanner", "host/loop_plan.h")
TRIP_TILING = Struct("TripTiling", 4, has_longs=False)
SUBFOLD_TILING = Struct("SubfoldTiling", 12, has_longs=False)
