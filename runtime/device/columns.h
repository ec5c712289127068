// Results that lie side by side in memory, such as the two of a pair. Copied one by one, each element would be a burst.
#ifndef ASCENDGEN_V1_DEVICE_COLUMNS_H
#define ASCENDGEN_V1_DEVICE_COLUMNS_H

#include "box_copy.h"
#include "cursor.h"
#include "tables.h"

namespace ascendgen::v1 {

// Each column is computed in a plane of its own. The writer of the last one interleaves them, and copies them all.
template <typename T, int32_t RUNS, int32_t COLUMN, int32_t COLUMNS>
class ColumnWriter {
public:
    __aicore__ inline void Init(GM_ADDR address, const OperandTiling<RUNS + 1>* plan, TileCursor<RUNS>* tile)
    {
        global_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        plan_ = plan;
        tile_ = tile;
        if constexpr (IS_LAST) {
            int32_t layout[RUNS + 1];
            int32_t box[RUNS + 1];
            Extend(layout, tile->space->tileLayout, tile->space->tileLength);
            Extend(box, tile->space->box, COLUMNS);
            const Mapping map{RUNS + 1, plan->arrange.packed, layout, box, plan->arrange.packedLength, 0};
            BuildOffsets<T>(Table(), map, tile->template Temp<int32_t>());
            PipeBarrier<PIPE_V>();
        }
    }

    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>&) const
    {
        return Planes()[COLUMN * tile_->space->tileLength];
    }

    __aicore__ inline void Pack([[maybe_unused]] const LocalTensor<uint8_t>& out) const
    {
        if constexpr (IS_LAST) {
            PipeBarrier<PIPE_V>();
            PermuteElements(As<T>(out[plan_->packedAt]), Planes(), Table(), plan_->arrange.packedLength);
            PipeBarrier<PIPE_V>();
        }
    }

    __aicore__ inline void CopyOut([[maybe_unused]] const LocalTensor<uint8_t>& out) const
    {
        if constexpr (IS_LAST) {
            int32_t size[RUNS + 1];
            Extend(size, tile_->size, COLUMNS);
            BoxCopy<T, RUNS + 1>(*plan_, size, tile_->Origin(*plan_)).Store(global_, As<T>(out[plan_->packedAt]));
        }
    }

private:
    static constexpr bool IS_LAST = COLUMN + 1 == COLUMNS;

    __aicore__ static inline void Extend(int32_t* all, const int32_t* ofRuns, int32_t ofColumns)
    {
        for (int32_t run = 0; run < RUNS; ++run) {
            all[run] = ofRuns[run];
        }
        all[RUNS] = ofColumns;
    }

    __aicore__ inline LocalTensor<T> Planes() const
    {
        return tile_->template Scratch<T>(plan_->arrangedAt);
    }

    __aicore__ inline LocalTensor<int32_t> Table() const
    {
        return tile_->template Scratch<int32_t>(plan_->arrange.tableAt);
    }

    GlobalTensor<T> global_;
    const OperandTiling<RUNS + 1>* plan_;
    TileCursor<RUNS>* tile_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_COLUMNS_H
