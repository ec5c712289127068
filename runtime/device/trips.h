// Tensors whose place in global memory changes from one trip of a loop to the next.
#ifndef ASCENDGEN_V1_DEVICE_TRIPS_H
#define ASCENDGEN_V1_DEVICE_TRIPS_H

#include "basics.h"

namespace ascendgen::v1 {

// As in a gather, a negative index counts from the end, and one that is out of range takes the nearest.
__aicore__ inline int64_t IndexWithin(int64_t index, int64_t extent)
{
    const int64_t wrapped = Smaller(index < 0 ? index + extent : index, extent - 1);
    return wrapped < 0 ? 0 : wrapped;
}

// One of `extent` slices, which start `stride` elements apart.
template <typename T>
__aicore__ inline GM_ADDR SliceOf(GM_ADDR whole, int64_t index, int64_t extent, int64_t stride)
{
    return whole + IndexWithin(index, extent) * stride * static_cast<int64_t>(sizeof(T));
}

// Of two tensors that take turns, the one that a trip reads. It writes the one that the next trip reads.
template <typename T>
__aicore__ inline GM_ADDR TurnOf(GM_ADDR pair, int64_t trip, int64_t stride)
{
    return pair + (trip & 1) * stride * static_cast<int64_t>(sizeof(T));
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_TRIPS_H
