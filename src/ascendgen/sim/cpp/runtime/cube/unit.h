// What the cube unit's sources share. docs/cpu-model-cube.md gives the source of every figure.
#pragma once

#include "../chip.h"
#include "../global.h"
#include "../timing.h"
#include "cube.h"

namespace npusim {

constexpr int64_t MAX_L0C_BYTES = 256 * 1024;
constexpr int64_t MAX_SIDE = 4095;
constexpr int64_t SUM_BYTES = 4;  // of an element of L0C

constexpr double PRODUCT_START_CYCLES = 10;
constexpr double FRACTAL_LOAD_START_CYCLES = 25;
constexpr double TABLE_BYTES_PER_CYCLE = 32;
constexpr double DRAIN_BYTES_PER_CYCLE = 128;
constexpr double GLOBAL_DRAIN_BYTES_PER_CYCLE = 64;
constexpr int64_t LEAST_ROW_BYTES = 256;  // a shorter row of a matrix in global memory takes as long to load

struct CubeUnit {
    CubeSettings settings;
    bool lastProductWasLarge;
    double lastProductCycles;
    bool unitFlags[MAX_L0C_BYTES / FRACTAL_BYTES];  // set where a sum is complete and waits to be copied out
};

CubeUnit& Unit();

inline int64_t BitsIn(DType type)
{
    return type == DType::I4 ? 4 : 8 * SizeOf(type);
}

// The elements of one block.
inline int64_t WidthOf(DType type)
{
    return 8 * BLOCK_BYTES / BitsIn(type);
}

// Checks that the operand lies in `memory`, on a multiple of `alignment`.
void RequireIn(Memory memory, const Local& tensor, int64_t alignment, const char* operand);
// Waits until the unit flags of the range are as `wanted`, and with a `unitFlag` of 3 then turns them over.
void PassUnitFlags(int64_t unitFlag, int64_t begin, int64_t end, bool wanted);

}  // namespace npusim
