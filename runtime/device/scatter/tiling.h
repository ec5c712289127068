// What the host's planners tell a kernel that writes by index.
#ifndef ASCENDGEN_V1_DEVICE_SCATTER_TILING_H
#define ASCENDGEN_V1_DEVICE_SCATTER_TILING_H

#include "../tiling.h"

namespace ascendgen::v1 {

constexpr int32_t MOST_PICKED_ROWS = 64;
constexpr int32_t PICK_SLACK = 64;  // lanes beyond the end of a list, which are cleared so that they sort last
// A key plus this has the bits of a normal float, and such floats sort as the keys do.
constexpr int32_t KEY_BIAS = 0x00800000;
constexpr int32_t MOST_KEYS = 0x7E000000;

// A position is an element of the indices, and its key is the place that it names. The values of one position make
// `slabs` strips. An item of work is one slab of some positions, for one of the `parts` into which the keys are hashed.
template <int32_t RUNS>
struct PickTiling : BufferTiling {
    int32_t keys;
    int32_t positions;
    int32_t group;  // positions in a row that can name one element
    int32_t itemPositions;
    int32_t strip;  // elements
    int16_t pitch;
    int16_t rows;      // in a tile
    int16_t chunk;     // indices that are looked at together
    int16_t capacity;  // of the list
    int16_t parts;
    int16_t cores;
    uint8_t positionRuns;  // they come first, and the other runs number the slabs
    uint8_t runs;
    int64_t rowLength;
    int64_t slabs;
    int64_t items;
    int64_t extent[RUNS];
};

template <int32_t RUNS>
struct PickedTiling {
    int64_t offset;
    int64_t keyStride;
    int64_t stride[RUNS];
    int32_t at;  // in its queue's buffer
};

constexpr int32_t WINDOW_LANE_BITS = 12;  // a tile's lane, below a place in the window, makes one word

// A window is what one kept tile can reach with `window` keys. An item of work is a window and one of the `parts` into
// which the tiles of updates are split.
template <int32_t RUNS>
struct WindowTiling {
    OperandTiling<RUNS + 1> target;  // its dimensions are the runs, and then the keys
    int64_t items;
    int64_t partsAt;  // in the workspace
    int32_t keys;
    int32_t window;
    int32_t windows;
    int32_t parts;
    int32_t wordsAt;
    int32_t lanesAt;
    int32_t rowRun;  // along which one instruction combines a whole row, or -1
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SCATTER_TILING_H
