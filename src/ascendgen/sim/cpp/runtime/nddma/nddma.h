// The 950's load over up to five dimensions.
#pragma once

#include "../device.h"

namespace npusim {

constexpr int MOST_DIMENSIONS = 5;

// In elements.
struct Dimension {
    int64_t size;
    int64_t srcStride;
    int64_t dstStride;
    int64_t left;
    int64_t right;
};

// The innermost dimension is first. Padding is `value`, or with `repeatsEdge` the nearest element.
void LoadDimensions(const Call& call, const Local& dst, const void* src, const Dimension* dimensions, int rank,
    bool repeatsEdge, uint64_t value);

}  // namespace npusim
