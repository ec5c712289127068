// A gather whose indices lie in global memory as they are. Where each stands for a whole row, the scalar unit reads them
// from there, so the rows come through the queue, and are fetched while the tile before is worked on.
#ifndef ASCENDGEN_V1_DEVICE_GATHER_ROWS_H
#define ASCENDGEN_V1_DEVICE_GATHER_ROWS_H

#include "gather.h"
#include "work.h"

namespace ascendgen::v1 {

template <typename T, typename Index, int32_t RUNS>
class RowGatherer : public Gatherer<T, RUNS, 1> {
public:
    __aicore__ inline void Init(GM_ADDR address, const GatherTiling<RUNS, 1>* plan, GM_ADDR indices,
                                const OperandTiling<RUNS>* indexPlan, TileCursor<RUNS>* tile)
    {
        Gatherer<T, RUNS, 1>::Init(address, plan, tile);
        indices_.SetGlobalBuffer(reinterpret_cast<__gm__ Index*>(indices));
        indexPlan_ = indexPlan;
        if (plan->mode == GATHER_QUEUED) {
            // An earlier stage may have written them, and copies go past the scalar unit's cache.
            DataCacheCleanAndInvalid<Index, CacheLine::ENTIRE_DATA_CACHE>(indices_);
        }
    }

    __aicore__ inline void CopyIn(const LocalTensor<uint8_t>& in)
    {
        const GatherTiling<RUNS, 1>& plan = *this->state_.plan;
        if (plan.mode != GATHER_QUEUED) {
            return;
        }
        const TileCursor<RUNS>& tile = *this->state_.tile;
        rows_ = As<T>(in[plan.source.packedAt]);
        int64_t at = tile.Origin(*indexPlan_);
        RowWalk<RUNS> walk(plan, tile, sizeof(T));
        do {
            const int64_t row = Clamped<int64_t>(indices_.GetValue(at), plan.extent[0]);
            DataCopyPad(rows_[walk.lane], this->state_.source[walk.origin + row * this->state_.AxisStride(0)], walk.copy,
                        DataCopyPadExtParams<T>());
        } while (walk.Next(plan.source.stride, indexPlan_->stride, at));
    }

    __aicore__ inline void Gather(const LocalTensor<T>& dst, const LocalTensor<int32_t>& indices)
    {
        if (this->state_.plan->mode == GATHER_QUEUED) {
            PipeBarrier<PIPE_V>();
            CopyTile(dst, rows_, this->state_.tile->count);
        } else {
            Gatherer<T, RUNS, 1>::Gather(dst, indices);
        }
    }

private:
    GlobalTensor<Index> indices_;
    const OperandTiling<RUNS>* indexPlan_;
    LocalTensor<T> rows_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_GATHER_ROWS_H
