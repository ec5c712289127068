"""What the runtime's headers for scans, sorts and selections offer to kernels and to the host's plan."""

from __future__ import annotations

from ascendgen.targets.runtime import RESULTS, TEMP, Component, Signature, Struct

SCANNER = Component("Scanner", "device/scan.h")
SCAN = {reduction: Signature(f"Running{name}", "wru", "V", TEMP) for reduction, name in RESULTS.items()}
COLLECT_EARLIER = {reduction: Signature(f"Earlier{name}", "-u", "V", TEMP) for reduction, name in RESULTS.items()}
SCAN_PLANNER = Component("ScanPlanner", "host/scan_plan.h")
SCAN_TILING = Struct("ScanTiling", 20, has_longs=False)

SORTER = Component("Sorter", "device/sort/sorter.h")
SORTED_WRITER = Component("SortedWriter", "device/sort/sorter.h")
ORDERS = {order: f"SortOrder::{order.upper()}" for order in ("ascending", "descending", "largest")}
KEYS = Signature("Input")
SORT = Signature("Sort")
SORTED = {"sort": Signature("Values"), "argsort": Signature("Indices")}
MERGER = Component("Merger", "device/sort/merger.h")
OWN_PIECES = Signature("OwnPieces")
SEEK_PIECE = Signature("SeekPiece")
ADD_RUNS = Signature("AddRuns")
MERGE = Signature("Merge")
OWN_RESULTS = Signature("OwnResults")
FETCH = Signature("Fetch")
SORT_PLANNER = Component("SortPlanner", "host/sort_plan.h")
SORT_TILING = Struct("SortTiling", 104, header="device/sort/tiling.h")

COMPRESSOR = Component("Compressor", "device/compress.h")
COUNT = Signature("Count", "r", "V", TEMP)
FIND_PLACE = Signature("FindPlace")
KEEP = Signature("Keep", "wr", "V", TEMP)
CLEAR_REST = Signature("ClearRest")
COMPRESS_PLANNER = Component("CompressPlanner", "host/compress_plan.h")
COMPRESS_TILING = Struct("CompressTiling", 8)
