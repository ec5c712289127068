// What the host tells the kernel of a matrix product. Both sides include this, so it needs nothing of the toolkit.
#ifndef ASCENDGEN_V1_DEVICE_CUBE_TILING_H
#define ASCENDGEN_V1_DEVICE_CUBE_TILING_H

#include "../tiling.h"

namespace ascendgen::v1 {

constexpr int32_t BAND = 16;                    // the cube unit works on this many lines at a time
constexpr int32_t OPERAND_BYTES = 32 * 1024;    // each of the two buffers of L0A, and of L0B
constexpr int32_t MOST_CHUNKS = 4;              // in L1 at once
constexpr int32_t MOST_ROUNDS = 15;             // a flag between cores counts no further

// The buffers of a cube core.
struct CubeTiling {
    int32_t chunkBytes;  // of L1, for a stretch of both operands along the depth
    int16_t chunks;
    int16_t sums;  // L0C is one buffer, or two halves, of which one is copied out while the other is added to
};

// A tensor that one kind of core reads while the other still writes it. Each round hands over `step` more elements.
struct RelayTiling {
    int64_t step;
    int32_t rounds;
    int64_t spaceRow;   // for a stage that reads: each so many elements of its space need
    int64_t tensorRow;  // the next so many of the tensor
};

// A matrix has lines, along which its elements are neighbours. Each of its three indices counts through some runs.
constexpr int32_t BY_BATCH = 0;
constexpr int32_t BY_LINE = 1;
constexpr int32_t ALONG_LINE = 2;

template <int32_t RUNS>
struct MatrixTiling {
    int64_t offset;
    int64_t extent[RUNS + 2];  // within an index, innermost first
    int64_t stride[RUNS + 2];
    uint8_t firstRun[4];  // of each index, and the end of the last
    bool linesAreDeep;    // an operand's lines run along the depth, as those of `a` do in `a @ b`
};

template <int32_t RUNS>
struct ProductTiling {
    MatrixTiling<RUNS> left;
    MatrixTiling<RUNS> right;
    MatrixTiling<RUNS> result;
    int64_t batches;  // or the groups of a ragged product
    int64_t rows;
    int64_t columns;
    int64_t depth;
    int64_t span;     // the depth is cut into stretches of this length, and no chunk takes from two
    int64_t partsAt;  // in the workspace
    RelayTiling incoming;
    RelayTiling outgoing;
    CubeTiling cube;
    int32_t tileRows;
    int32_t tileColumns;
    int32_t chunkDepth;
    int16_t cores;
    int16_t parts;         // cores that share the depth of a tile
    int16_t stackedTiles;  // taken one below the other, before the next column
    bool isSwapped;        // the transposed product is computed, so `left` is the formula's right operand
    bool awaitsLeft;       // which operand is `incoming`
    bool isFollowed;       // the next stage starts with no barrier
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_CUBE_TILING_H
