// What the ways of gathering share: the source, the indices and the tables of a tile.
#ifndef ASCENDGEN_V1_DEVICE_GATHER_BASE_H
#define ASCENDGEN_V1_DEVICE_GATHER_BASE_H

#include "box_copy.h"
#include "cursor.h"
#include "tables.h"

namespace ascendgen::v1 {

template <typename T, int32_t RUNS, int32_t AXES>
struct GatherState {
    __aicore__ inline LocalTensor<int32_t> Scratch(int32_t at) const
    {
        return tile->template Scratch<int32_t>(at);
    }

    __aicore__ inline LocalTensor<int32_t> Temp(int32_t number) const
    {
        return tile->template Temp<int32_t>()[number * tile->space->tileLength];
    }

    // Each lane's offset in the source, but for its indices.
    __aicore__ inline LocalTensor<int32_t> Base() const
    {
        return Scratch(plan->baseAt);
    }

    __aicore__ inline LocalTensor<int32_t> Offsets() const
    {
        return plan->offsetsAt < 0 ? Temp(0) : Scratch(plan->offsetsAt);
    }

    __aicore__ inline int64_t AxisStride(int32_t axis) const
    {
        return axis < AXES ? plan->source.stride[RUNS + axis] : 0;
    }

    GlobalTensor<T> source;
    const GatherTiling<RUNS, AXES>* plan;
    TileCursor<RUNS>* tile;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_GATHER_BASE_H
