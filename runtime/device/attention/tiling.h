// What the host tells the kernel of a product, a softmax and a product. It needs nothing of the toolkit.
#ifndef ASCENDGEN_V1_DEVICE_ATTENTION_TILING_H
#define ASCENDGEN_V1_DEVICE_ATTENTION_TILING_H

#include "../cube/tiling.h"

namespace ascendgen::v1 {

constexpr int32_t MOST_BOUNDS = 3;
constexpr int32_t BLOCK_ROWS = 128;  // at most
constexpr int32_t ROW_STATES = 5;    // the peak, and for two steps the total and the factor

// A score is masked unless this function of its place is 0 or more.
template <int32_t RUNS>
struct BoundTiling {
    int64_t offset;
    int64_t keyStride;
    int64_t stride[RUNS];  // 0 along the keys
};

// The rows of all matrices of queries are counted through. Those that meet the same keys and values make a group, and a
// cube core takes a block of a group's tiles at a time. The batch index of `key` and `value` is the row.
template <int32_t RUNS>
struct AttentionTiling {
    MatrixTiling<MAX_RUNS> query;
    MatrixTiling<MAX_RUNS> key;
    MatrixTiling<MAX_RUNS> value;
    MatrixTiling<MAX_RUNS> result;
    BoundTiling<RUNS> bound[MOST_BOUNDS];
    int64_t keys;
    int64_t depth;      // of a query
    int64_t width;      // of a value
    int64_t depthSpan;  // these are cut into stretches of neighbours
    int64_t widthSpan;
    int64_t ringAt;     // in the workspace: the scores, of which each cube core has two steps' worth,
    int64_t weightsAt;  // then within its share the weights,
    int64_t mixedAt;    // their products with the values,
    int64_t sumsAt;     // and the sums of those so far
    int64_t ringBytes;
    CubeTiling cube;
    int32_t bounds;
    int32_t groups;
    int32_t groupTiles;
    int32_t blockTiles;
    int32_t tileRows;
    int32_t tileKeys;
    int32_t pitch;       // of the scores, on chip and off
    int32_t pieceWidth;  // of the sums that are on chip at a time
    int32_t statesAt;    // in scratch
    int32_t cores;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_ATTENTION_TILING_H
