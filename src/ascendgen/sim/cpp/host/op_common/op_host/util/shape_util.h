#pragma once

#include "exe_graph/runtime/shape.h"
#include "graph/types.h"

namespace Ops::Base {

inline void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }
inline bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }

inline void SetUnknownShape(int64_t rank, gert::Shape& shape)
{
    shape.SetScalar();
    for (int64_t axis = 0; axis < rank; ++axis) {
        shape.AppendDim(ge::UNKNOWN_DIM);
    }
}

inline bool IsUnknownShape(const gert::Shape& shape)
{
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        if (shape[axis] == ge::UNKNOWN_DIM) {
            return true;
        }
    }
    return false;
}

template <typename Rank, typename Axis>
bool CheckAxisBounds(const Rank rank, const Axis axis)
{
    const int64_t limit = rank == 0 ? 1 : rank;
    return -static_cast<int64_t>(rank) <= static_cast<int64_t>(axis) && static_cast<int64_t>(axis) < limit;
}

} // namespace Ops::Base
