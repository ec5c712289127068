// What the host tells a kernel that sorts. Both sides include this.
#ifndef ASCENDGEN_V1_DEVICE_SORT_TILING_H
#define ASCENDGEN_V1_DEVICE_SORT_TILING_H

#include "../tiling.h"

namespace ascendgen::v1 {

constexpr int32_t SORT_RUN = 32;     // what Sort32 sorts
constexpr int32_t MERGED_RUNS = 4;   // what MrgSort merges
constexpr int32_t RUN_STEP = 16;     // this many values, and this many indices, are whole blocks
constexpr int32_t SORT_SAMPLES = 32;  // of each run, while a core looks for the start of its part of a merge

// A row is filtered before it is sorted if it is this long, and this many times as long as what is kept of it.
constexpr int32_t FILTERED_LENGTH = 2048;
constexpr int32_t FILTERED_RATIO = 16;

// How a tile gets from its own layout to rows that lie `pitch` apart.
constexpr uint8_t LINE_UP_NONE = 0;
constexpr uint8_t LINE_UP_BLOCKS = 1;
constexpr uint8_t LINE_UP_TABLE = 2;

// The tensor is [outer, length, inner], and the result [outer, kept, inner]. Rows are numbered outer first.
struct SortTiling {
    int64_t rows;
    int64_t inner;
    int64_t runsAt;     // in the workspace: twice the values of all runs, and twice their indices
    int64_t runsBytes;  // of one of those four
    int32_t length;
    int32_t kept;
    int32_t capacity;   // of the ranker, in elements
    int32_t tileRows;
    int32_t piece;      // the elements that a tile has of each row
    int32_t pitch;
    int32_t tilePitch;  // of the rows as they arrive, for LINE_UP_BLOCKS
    int32_t window;     // the elements that a merge holds at a time
    // Results leave as [outer][outLength][outPitch], of which the first `outInner` in each line count.
    int32_t outLength;
    int32_t outInner;
    int32_t outPitch;
    int32_t outLanes;
    int32_t rankerAt;  // in scratch, as are the rest
    int32_t valuesAt;
    int32_t lineUpAt;
    int32_t pickAt;  // negative if the kept records of each row stay together
    uint8_t lineUp;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SORT_TILING_H
