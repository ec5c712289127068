"""What the runtime offers to loops."""

from __future__ import annotations

from ascendgen.targets.runtime import Component, Signature

COUNTER = Component("int32_t")
SLICE_OF = Signature("SliceOf", header="device/trips.h")
TURN_OF = Signature("TurnOf", header="device/trips.h")
