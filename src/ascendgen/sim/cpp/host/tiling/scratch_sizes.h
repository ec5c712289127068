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

} // namespace AscendC
