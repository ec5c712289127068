// Elements of a tensor in global memory, by tiles of indices.
#ifndef ASCENDGEN_V1_DEVICE_GATHER_H
#define ASCENDGEN_V1_DEVICE_GATHER_H

#if __NPU_ARCH__ == 3510
#include "gather_threads.h"
#else
#include "gather_windows.h"
#endif

namespace ascendgen::v1 {

// A negative index counts from the end, and one out of range is clamped.
template <typename Int>
__aicore__ inline Int Clamped(Int index, Int extent)
{
    return index < 0 ? Larger<Int>(index, -extent) + extent : Smaller<Int>(index, extent - 1);
}

// The rows of a tile, each of which one index stands for.
template <int32_t RUNS>
class RowWalk {
public:
    template <typename Plan>
    __aicore__ inline RowWalk(const Plan& plan, const TileCursor<RUNS>& tile, uint32_t elementBytes)
        : copy{1, elementBytes, 0, 0, 0}, origin(tile.Origin(plan.source)), tile_(tile), rowRun_(plan.rowRun)
    {
        for (int32_t run = rowRun_; run < RUNS; ++run) {
            copy.blockLen *= tile.size[run];
        }
    }

    // False after the last. `other` moves along by its own strides.
    __aicore__ inline bool Next(const int64_t* stride, const int64_t* otherStride, int64_t& other)
    {
        for (int32_t run = rowRun_ - 1; run >= 0; place_[run--] = 0) {
            const int32_t steps = ++place_[run] < tile_.size[run] ? 1 : 1 - tile_.size[run];
            origin += steps * stride[run];
            other += steps * otherStride[run];
            lane += steps * tile_.space->tileLayout[run];
            if (steps > 0) {
                return true;
            }
        }
        return false;
    }

    DataCopyExtParams copy;
    int64_t origin;  // in the source, but for the indices
    int32_t lane = 0;

private:
    const TileCursor<RUNS>& tile_;
    int32_t rowRun_;
    int32_t place_[RUNS] = {};
};

template <typename T, int32_t RUNS, int32_t AXES>
class Gatherer {
public:
    __aicore__ inline void Init(GM_ADDR address, const GatherTiling<RUNS, AXES>* plan, TileCursor<RUNS>* tile)
    {
        state_.source.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        state_.plan = plan;
        state_.tile = tile;
    }

    // Overwrites the indices.
    template <typename... Index>
    __aicore__ inline void Gather(const LocalTensor<T>& dst, const Index&... along)
    {
        const TileCursor<RUNS>& tile = *state_.tile;
        const LocalTensor<int32_t> indices[AXES] = {along...};
        if (state_.plan->mode == GATHER_ROWS) {
            GatherRows(dst, indices);
            return;
        }
        for (int32_t axis = 0; axis < AXES; ++axis) {
            Normalise(indices[axis], state_.plan->extent[axis]);
        }
        const bool padded = tile.count != tile.rows * tile.length;
        if (!TablesFit()) {
            BuildTables(padded);
        }
        if (padded) {
            FillPadding(indices);
        }
        round_ = elements_.Run(state_, dst, indices) ? tile.round : -1;
    }

    // Whether the offsets that the last Gather left also serve this tile.
    __aicore__ inline bool Repeats() const
    {
        return state_.plan->offsetsAt >= 0 && state_.tile->round == round_ && TablesFit();
    }

    __aicore__ inline void GatherAgain(const LocalTensor<T>& dst)
    {
        elements_.RunAgain(state_, dst);
    }

protected:
    GatherState<T, RUNS, AXES> state_;

private:
    using Elements = ElementGather<T, RUNS, AXES>;

    __aicore__ inline bool TablesFit() const
    {
        return state_.tile->count == tableCount_ && state_.tile->rows * state_.tile->length == tableElements_;
    }

    __aicore__ inline void Normalise(const LocalTensor<int32_t>& index, int32_t extent) const
    {
        constexpr int32_t SIGN_BIT = 31;
        const LocalTensor<int32_t> wrap = state_.Temp(0);
        const int32_t count = state_.tile->count;
        Maxs(index, index, -extent, count);
        PipeBarrier<PIPE_V>();
        Mins(index, index, extent - 1, count);
        PipeBarrier<PIPE_V>();
        ShiftRight(wrap, index, SIGN_BIT, count);
        PipeBarrier<PIPE_V>();
        Muls(wrap, wrap, -extent, count);
        PipeBarrier<PIPE_V>();
        Add(index, index, wrap, count);
    }

    __aicore__ inline void BuildTables(bool padded)
    {
        const TileCursor<RUNS>& tile = *state_.tile;
        const int32_t* layout = tile.space->tileLayout;
        tableCount_ = tile.count;
        tableElements_ = tile.rows * tile.length;
        BuildTable(state_.Base(), {RUNS, layout, state_.plan->base, tile.size, tableCount_, 0}, state_.Temp(0),
                   Elements::BASE_SCALE);
        if (padded) {
            BuildOffsets<int32_t>(state_.Scratch(state_.plan->fillAt),
                                  {RUNS, layout, layout, tile.size, tableCount_, 0}, state_.Temp(0));
        }
    }

    // Padding lanes hold anything. Give them the index of a real element, so that they read what it reads.
    __aicore__ inline void FillPadding(const LocalTensor<int32_t>* indices) const
    {
        const int32_t count = state_.tile->count;
        for (int32_t axis = 0; axis < AXES; ++axis) {
            PipeBarrier<PIPE_V>();
            PermuteElements(state_.Temp(0), indices[axis], state_.Scratch(state_.plan->fillAt), count);
            PipeBarrier<PIPE_V>();
            Adds(indices[axis], state_.Temp(0), 0, count);
        }
    }

    __aicore__ inline void GatherRows(const LocalTensor<T>& dst, const LocalTensor<int32_t>* indices) const
    {
        const GatherTiling<RUNS, AXES>& plan = *state_.plan;
        RowWalk<RUNS> walk(plan, *state_.tile, sizeof(T));
        int64_t unused = 0;
        Order<HardEvent::V_S>();
        do {
            int64_t first = walk.origin;
            for (int32_t axis = 0; axis < AXES; ++axis) {
                first += Clamped(indices[axis].GetValue(walk.lane), plan.extent[axis]) * state_.AxisStride(axis);
            }
            DataCopyPad(dst[walk.lane], state_.source[first], walk.copy, DataCopyPadExtParams<T>());
        } while (walk.Next(plan.source.stride, plan.source.stride, unused));
        Order<HardEvent::S_V>();
        Order<HardEvent::MTE2_V>();
    }

    Elements elements_;
    int32_t tableCount_ = 0;
    int32_t tableElements_ = 0;
    int64_t round_ = -1;  // that the offsets are for
};

template <typename... Gatherers>
__aicore__ inline bool IndicesRepeat(const Gatherers&... gatherers)
{
    return (gatherers.Repeats() && ...);
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_GATHER_H
