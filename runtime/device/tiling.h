// What the host's planners tell a kernel. Both sides include this, so it needs nothing of the toolkit.
#ifndef ASCENDGEN_V1_DEVICE_TILING_H
#define ASCENDGEN_V1_DEVICE_TILING_H

#include <cstdint>

namespace ascendgen::v1 {

constexpr int32_t BLOCK_BYTES = 32;
constexpr int32_t MAX_RUNS = 8;
constexpr int32_t TABLE_CHUNK = 1024;  // offsets worked out at a time

// The buffers of one core. The kernel allocates exactly these.
struct BufferTiling {
    int32_t tileLength;
    int32_t workBytes;  // for each element of a tile
    int32_t buffers;    // of each queue: 2 for double buffering
    int32_t inBytes;
    int32_t outBytes;
};

// Tensors of one shape, walked from end to end. The first `longCores` cores take FLAT_STEP elements more than the rest.
constexpr int32_t FLAT_STEP = 128;

struct FlatTiling : BufferTiling {
    int32_t longCores;
    int64_t total;
    int64_t perCore;
};

// An iteration space cut into tiles. A run is one or more neighbouring axes that every operand steps through evenly.
// Runs are listed outermost first. Those that a call does not need have an extent of 1.
template <int32_t RUNS>
struct SpaceTiling : BufferTiling {
    int16_t rowLength;
    int16_t rowWorkBytes;  // for each row
    int32_t scratchBytes;  // fields that end in `At` are byte offsets into this buffer or a queue's
    int32_t tempAt;        // room that any step may use, and none may keep
    int16_t cores;
    uint8_t foldedRuns;  // a bit for each
    uint8_t slowRuns;    // a bit for each run that advances only once the others have come round
    uint8_t burstRun;    // in a dense tensor, the runs from this one on make a burst
    uint8_t callRun;     // and those from this one on make a call; the rest are loops
    int32_t keptTiles;
    int32_t foldedTiles;
    int32_t box[RUNS];         // the extents of a whole tile
    int32_t tileLayout[RUNS];  // strides within a tile; 0 where the box is 1
    int32_t rowLayout[RUNS];   // the same for values that a tile has once per row
    int64_t extent[RUNS];
};

// How values get from the order in which they arrive to the layout of the tile.
constexpr uint8_t ARRANGE_NONE = 0;
constexpr uint8_t ARRANGE_REPEAT = 1;  // whole blocks are repeated, in place
constexpr uint8_t ARRANGE_COLUMN = 2;  // each value fills a row
constexpr uint8_t ARRANGE_TABLE = 3;   // by a table of offsets

template <int32_t DIMS>
struct ArrangeTiling {
    int32_t packed[DIMS];  // strides as the values arrive or leave; 0 for a broadcast
    int32_t packedLength;
    int32_t tableAt;
    int16_t pitch;
    uint8_t first;  // the place of the first value among those that arrive
    uint8_t mode;
};

// When an operand is copied.
constexpr uint8_t COPY_EACH_TILE = 0;
constexpr uint8_t COPY_RESIDENT = 1;  // the same for every tile, so loaded once and kept in scratch
constexpr uint8_t COPY_BY_OTHER = 2;  // never: the copies of another operand take it in, or do without it

// Where an operand's part of a tile lies in global memory, and the copies that move it.
template <int32_t DIMS>
struct OperandTiling {
    int64_t offset;
    int64_t stride[DIMS];
    ArrangeTiling<DIMS> arrange;
    int32_t packedAt;
    int32_t arrangedAt;
    uint8_t order[DIMS];  // the dimensions that it moves along, innermost first
    uint8_t burstEnd;     // those before this one make a burst
    uint8_t callEnd;      // those before this one make a call; the rest are loops
    uint8_t dims;
    uint8_t extra;  // values that end each burst for the sake of other operands
    uint8_t copies;
};

template <int32_t RUNS>
using ColumnsTiling = OperandTiling<RUNS + 1>;

// An operand that is in no memory: each element is its own offset.
template <int32_t RUNS>
struct PositionTiling {
    int32_t offset;
    int32_t stride[RUNS];
    int32_t tableAt;
};

constexpr int32_t FOLD_ROWS = 0;       // the tile is [kept][folded]
constexpr int32_t FOLD_COLUMNS = 1;    // the tile is [folded][kept]
constexpr int32_t FOLD_PERMUTED = 2;   // the tile is first permuted into [folded][kept]
constexpr int32_t FOLD_REGISTERS = 3;  // the tile is [kept][folded], and vector functions reduce and spread
constexpr int32_t SHIFT_LENGTH = 256;
constexpr int32_t FEW_ROWS = 8;  // for which one slow instruction ends a reduction sooner than two quick ones

struct FoldTiling {
    int64_t partialsAt;  // in the workspace
    int32_t tableAt;
    int32_t shiftAt;
    int16_t pitch;
    int16_t parts;  // into which the tiles of each row are split
    uint8_t mode;
    uint8_t elementBytes;  // of the widest total
};

// How the value of each row reaches its elements.
struct SpreadTiling {
    int32_t tableAt;
    int16_t pitch;  // of the rows for ARRANGE_COLUMN, and otherwise of the lines of a tile that is [folded][kept], or 0
    uint8_t mode;
};

// A tile is scanned line by line. If its lines are short or off alignment, it is first permuted into `lines` of
// [piece][row], where each row is cut into `pieces`.
struct ScanTiling {
    int32_t linedAt;  // the tables; negative if the tile is scanned as it lies
    int32_t backAt;
    int32_t stepsAt;
    int16_t pitch;
    int16_t lines;
    int16_t pieces;
    int16_t lineRows;  // that lie side by side in the tile
};

struct TripTiling {
    int32_t trips;
};

// A tile is permuted into [folded][kept], reduced, and gathered back.
struct SubfoldTiling {
    int32_t linedAt;
    int32_t backAt;
    int16_t pitch;
    uint8_t runs;  // a bit for each that is folded
};

struct CompressTiling {
    int64_t countsAt;  // in the workspace: how many elements each core keeps
};

constexpr int32_t GATHER_WINDOWS = 0;     // load the part of the source that the indices cover, and gather on chip
constexpr int32_t GATHER_ROWS = 1;        // an index stands for a whole row: one copy each
constexpr int32_t GATHER_THREADS = 2;     // SIMT, with 32-bit offsets
constexpr int32_t GATHER_THREADS_64 = 3;  // SIMT, with 64-bit offsets
constexpr int32_t GATHER_QUEUED = 4;      // rows, by indices that the scalar unit reads from global memory
constexpr int32_t MAX_GATHERED_AXES = 4;

template <int32_t RUNS, int32_t AXES>
struct GatherTiling {
    OperandTiling<RUNS + AXES> source;  // its dimensions are the runs, then the axes that are indexed
    int32_t extent[AXES];
    int32_t window[AXES];
    int32_t base[RUNS];  // the strides of the runs in what is gathered from
    int32_t mode;
    int32_t rowRun;  // the first run within a row
    int32_t baseAt;
    int32_t fillAt;
    int32_t offsetsAt;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_TILING_H
