"""What the headers in runtime/ offer to kernels and to the host's plan: classes, structs, and functions' effects."""

from __future__ import annotations

from typing import NamedTuple


class Component(NamedTuple):
    name: str
    header: str = ""


class Struct(NamedTuple):
    """Part of the tiling data. It takes at most `base_bytes`, and `bytes_each` for each run or axis."""

    name: str
    base_bytes: int
    bytes_each: int = 0
    has_longs: bool = True
    header: str = "device/tiling.h"


class Signature(NamedTuple):
    """`effects` has a letter for each argument, and its last stands for any more. It matters only for tiles.

    `r` is read, `w` is the result, `u` is updated, and `d` is read and then left as junk. A function orders its own
    inner steps. It has no `pipe` if all its work is over when it returns. `shares` names other room that it writes.
    """

    name: str
    effects: str = "-"
    pipe: str = ""
    shares: tuple[str, ...] = ()
    in_place: bool = False
    header: str = ""
    remark: str = ""  # for `explain`, such as that it is a scalar loop

    def effect(self, place: int) -> str:
        return self.effects[min(place, len(self.effects) - 1)]


TEMP = ("temp",)  # the cursor's room that any step may use

# The class of a kernel itself.
TILING_POINTER = Component("tiling")
PIPE_POINTER = Component("pipe")
ADDRESS = Component("GM_ADDR")
INIT = Signature("Init")
RESET = Signature("Reset")
MEMBER_OF = Signature("MemberOf", header="device/lists.h")

IN_QUEUE = Component("InQueue", "device/basics.h")
OUT_QUEUE = Component("OutQueue", "device/basics.h")
THROUGH_QUEUE = Component("ThroughQueue", "device/basics.h")
INIT_BUFFER = Signature("InitBuffer")
ALLOCATE = Signature("AllocTensor")
ENQUEUE = Signature("EnQue")
DEQUEUE = Signature("DeQue")
FREE = Signature("FreeTensor")

WORK_AREA = Component("WorkArea", "device/work.h")
SLOT = Signature("Slot")
KEPT = Signature("Kept")
MASK_SLOT = Signature("Mask")
RESULT = Signature("Result")
WIDEN = Signature("Widen", "-r-", "V")
REINTERPRET = Signature("As")

FLAT_CURSOR = Component("FlatCursor", "device/flat.h")
FLAT_READER = Component("FlatReader", "device/flat.h")
FLAT_WRITER = Component("FlatWriter", "device/flat.h")
TILE_CURSOR = Component("TileCursor", "device/cursor.h")
OWN_TILES = Signature("OwnTiles")
ROW_TILES = Signature("RowTiles")
SEEK = Signature("Seek")

DENSE_READER = Component("DenseReader", "device/dense.h")
DENSE_WRITER = Component("DenseWriter", "device/dense.h")
READER = Component("Reader", "device/operands.h")
WRITER = Component("Writer", "device/operands.h")
STRIDED_WRITER = Component("StridedWriter", "device/operands.h")
COLUMN_WRITER = Component("ColumnWriter", "device/columns.h")
POSITIONS = Component("Positions", "device/operands.h")
GET = Signature("Get")
PACK = Signature("Pack")
FILL = Signature("Fill", "w", "V")

GATHERER = Component("Gatherer", "device/gather.h")
ROW_GATHERER = Component("RowGatherer", "device/gather_rows.h")
GATHER = Signature("Gather", "wd", "V", TEMP)
GATHER_AGAIN = Signature("GatherAgain", "w", "V", TEMP)
REPEATS = Signature("IndicesRepeat")

RESULTS = {"sum": "Sum", "prod": "Product", "max": "Greatest", "min": "Least"}
REDUCER = Component("Reducer", "device/reduce.h")
SPREADER = Component("Spreader", "device/spread.h")
REDUCE = {
    reduction: Signature(name, "wd" if reduction == "index" else "wr", "V", TEMP)
    for reduction, name in (RESULTS | {"index": "LeastIndex"}).items()
}
SPREAD = Signature("Spread", "wr", "V", TEMP)
WITH_ROW_VALUE = {op: Signature(op, "wr", "V", TEMP, in_place=True) for op in ("Add", "Sub", "Mul", "Div")}
PARTIALS = Component("Partials", "device/partials.h")
OWN_PART = Signature("OwnPart")
PUBLISH = Signature("Publish", "-r", "MTE3")
COLLECT = {
    reduction: Signature(f"Collect{name}", "-w", "V", TEMP)
    for reduction, name in (RESULTS | {"index": "Least"}).items()
}

# Instructions that are functions of the runtime, by their `op`.
INSTRUCTIONS = {
    "Fill": Signature("FillWith", header="device/work.h"),
    "Copy": Signature("CopyTile", header="device/work.h"),
    "Narrow": Signature("Narrow", header="device/work.h"),
    "WidenInto": Signature("WidenInto", header="device/work.h"),
    "LowWords": Signature("LowWords", header="device/math/words.h"),
    "HighWords": Signature("HighWords", header="device/math/words.h"),
    "Sin": Signature("Sine", header="device/math/sine.h"),
    "Cos": Signature("Cosine", header="device/math/sine.h"),
    "Fmod": Signature("ExactFmod", header="device/math/fmod.h"),
    "ScalarPower": Signature("ScalarPower", header="device/math/power.h"),
    "IntegerPower": Signature("IntegerPower", header="device/math/power.h"),
}
MASKS_HEADER = "device/masks.h"

FLAT_PLANNER = Component("FlatPlanner", "host/flat_plan.h")
STAGE_PLANNER = Component("StagePlanner", "host/stage_plan.h")
MAX_RUNS = 8
MAX_GATHERED_AXES = 4
BUFFER_STEP = 128  # every buffer holds a multiple of this many elements

FLAT_TILING = Struct("FlatTiling", 40)
SPACE_TILING = Struct("SpaceTiling", 48, 20)
SPREAD_TILING = Struct("SpreadTiling", 8, has_longs=False)
OPERAND_TILING = Struct("OperandTiling", 33, 13)
COLUMNS_TILING = Struct("ColumnsTiling", 46, 13)
POSITION_TILING = Struct("PositionTiling", 8, 4, has_longs=False)
FOLD_TILING = Struct("FoldTiling", 24)
GATHER_TILING = Struct("GatherTiling", 60, 21)
