// How much scratch the library's routines take, from the vendor's documented factors.
#pragma once

#include <algorithm>
#include <vector>

#include "graph/types.h"

namespace ge {

class Shape {
public:
    Shape() = default;
    Shape(const std::vector<int64_t>& extents) : extents_(extents) {}

    size_t GetDimNum() const { return extents_.size(); }
    int64_t GetDim(size_t axis) const { return extents_[axis]; }
    std::vector<int64_t> GetDims() const { return extents_; }
    int64_t GetShapeSize() const
    {
        int64_t size = extents_.empty() ? 0 : 1;
        for (const int64_t extent : extents_) {
            size *= extent;
        }
        return size;
    }

private:
    std::vector<int64_t> extents_;
};

} // namespace ge

namespace AscendC {

using TensorShape = ge::Shape;

// A factor times the operand for one pass, and at least that times one repeat.
#define ASCENDGEN_SCRATCH(Name, forHalf, forFloat)                                                                   \
    inline void Get##Name##TmpBufferFactorSize(uint32_t itemBytes, uint32_t& factor, uint32_t& extra)                \
    {                                                                                                                \
        factor = itemBytes == sizeof(float) ? forFloat : forHalf;                                                    \
        extra = 0;                                                                                                   \
    }                                                                                                                \
    inline void Get##Name##MaxMinTmpSize(const ge::Shape& shape, uint32_t itemBytes, bool, uint32_t& most, uint32_t& least) \
    {                                                                                                                \
        const uint32_t factor = itemBytes == sizeof(float) ? forFloat : forHalf;                                     \
        least = factor * 256;                                                                                        \
        most = std::max<uint32_t>(least, factor * shape.GetShapeSize() * itemBytes);                                 \
    }
ASCENDGEN_SCRATCH(Tanh, 4, 1)
ASCENDGEN_SCRATCH(Erf, 8, 3)
ASCENDGEN_SCRATCH(Sigmoid, 1, 1)
ASCENDGEN_SCRATCH(Sin, 8, 3)
ASCENDGEN_SCRATCH(Cos, 8, 3)
ASCENDGEN_SCRATCH(Fmod, 8, 1)
ASCENDGEN_SCRATCH(Floor, 2, 0)
ASCENDGEN_SCRATCH(Ceil, 2, 1)
ASCENDGEN_SCRATCH(Trunc, 2, 1)
ASCENDGEN_SCRATCH(Sign, 3, 3)
#undef ASCENDGEN_SCRATCH

enum class SortType { RADIX_SORT, MERGE_SORT };

struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
    bool hasSrcIndex = false;
    bool hasDstIndex = false;
};

inline void GetSortMaxMinTmpSize(const ge::Shape& shape, ge::DataType values, ge::DataType indices, bool reusesSource,
    const SortConfig& config, uint32_t& most, uint32_t& least)
{
    const uint32_t valueBytes = ge::GetSizeByDataType(values);
    const bool numbers = config.hasDstIndex && !config.hasSrcIndex;
    const uint32_t copied = valueBytes + (config.hasSrcIndex ? ge::GetSizeByDataType(indices) : 0);
    const uint32_t each = valueBytes == 1 ? 7 - 2 * numbers : 7 + 4 * numbers + (reusesSource ? 0 : copied);
    const uint32_t count = shape.GetShapeSize();
    most = least = config.type == SortType::MERGE_SORT ? 8 * count : (count + 31) / 32 * 32 * each + 512;
}

} // namespace AscendC
