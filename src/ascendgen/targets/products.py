"""What the runtime's headers for matrix products offer to kernels and to the host's plan."""

from __future__ import annotations

from ascendgen.targets.runtime import Component, Signature, Struct

PRODUCT = Component("Product", "device/cube/product.h")
MULTIPLY_TILES = Signature("MultiplyTiles")
ADD_PARTS = Signature("AddParts")
SYNC_BOTH_KINDS = Signature("SyncAll<false>")

RELAY_TO_VECTORS = Component("RelayToVectors", "device/cube/relay.h")
RELAY_TO_CUBES = Component("RelayToCubes", "device/cube/relay.h")
AWAIT_ALL = Signature("AwaitAll")
ALL_WRITTEN = Signature("AllWritten")
TILES_AFTER_PRODUCT = Component("TilesAfterProduct", "device/cube/paced.h")
TILES_BEFORE_PRODUCT = Component("TilesBeforeProduct", "device/cube/paced.h")
FINISH = Signature("Finish")

PRODUCT_PLANNER = Component("ProductPlanner", "host/product_plan.h")
PRODUCT_TILING = Struct("ProductTiling", 288, 48, header="device/cube/tiling.h")
RUNS_BEYOND = 2  # a matrix has room for this many more runs than its stage

ATTENTION_PRODUCTS = Component("AttentionProducts", "device/attention/products.h")
ONLINE_SOFTMAX = Component("OnlineSoftmax", "device/attention/softmax.h")
RING_OPERAND = Component("RingOperand", "device/attention/softmax.h")
NEXT_STEP = Signature("NextStep")
MASK = Signature("Mask", "wd", "V", in_place=True)
RECALL = Signature("Recall", "w", "V")
KEEP = Signature("Keep", "r", "V")
ATTENTION_PLANNER = Component("AttentionPlanner", "host/attention_plan.h")
ATTENTION_TILING = Struct("AttentionTiling", 880, 24, header="device/attention/tiling.h")
MOST_BOUNDS = 3
