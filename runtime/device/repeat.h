// A loop within a stage. The first run of the space counts its trips, and a tile is at one of them at a time.
#ifndef ASCENDGEN_V1_DEVICE_REPEAT_H
#define ASCENDGEN_V1_DEVICE_REPEAT_H

#include "combine.h"
#include "indices.h"
#include "tables.h"

namespace ascendgen::v1 {

template <int32_t RUNS>
class TripCursor {
public:
    __aicore__ inline void Init(const TripTiling* plan, TileCursor<RUNS>* tile)
    {
        trips_ = plan->trips;
        tile_ = tile;
    }

    // Once this has returned false, it starts again.
    __aicore__ inline bool Next()
    {
        const bool goesOn = next_ < trips_;
        tile_->start[0] = goesOn ? next_ : 0;
        next_ = goesOn ? next_ + 1 : 0;
        return goesOn;
    }

    // Makes this the last trip if all flags are set. The tile has no padding.
    __aicore__ inline void StopIfAll(const LocalTensor<uint8_t>& flags)
    {
        const int32_t count = tile_->count;
        const LocalTensor<half> wide = tile_->template Temp<half>();
        const LocalTensor<half> kept = wide[tile_->space->tileLength];
        const LocalTensor<uint8_t> marks = As<uint8_t>(kept[tile_->space->tileLength]);
        Cast(wide, flags, RoundMode::CAST_NONE, count);
        PipeBarrier<PIPE_V>();
        CompareScalar(marks, wide, static_cast<half>(0.0f), CMPMODE::GT, WholeRepeats<half>(count));
        PipeBarrier<PIPE_V>();
        next_ = KeepMarked(kept, wide, marks, count) == count ? trips_ : next_;
    }

private:
    TileCursor<RUNS>* tile_;
    int32_t trips_;
    int32_t next_ = 0;
};

// Reduces along some of the runs that a tile has whole, and gives every element its result.
template <typename T, int32_t RUNS>
class Subfolder {
public:
    __aicore__ inline void Init(const SubfoldTiling* plan, TileCursor<RUNS>* tile)
    {
        const SpaceTiling<RUNS>& space = *tile->space;
        int32_t lined[RUNS];  // [folded][kept]
        int32_t kept[RUNS];
        int32_t strides[2] = {1, plan->pitch};
        int32_t count = 1;
        for (int32_t run = RUNS - 1; run >= 0; --run) {
            const int32_t folded = (plan->runs >> run) & 1;
            lined[run] = space.box[run] > 1 ? strides[folded] : 0;
            kept[run] = folded != 0 ? 0 : lined[run];
            strides[folded] *= space.box[run];
            count += (space.box[run] - 1) * space.tileLayout[run];
        }
        plan_ = plan;
        tile_ = tile;
        lines_ = strides[1] / plan->pitch;
        PipeBarrier<PIPE_V>();
        BuildOffsets<T>(Table(plan->linedAt), {RUNS, lined, space.tileLayout, space.box, strides[1], 0},
                        tile->template Temp<int32_t>());
        PipeBarrier<PIPE_V>();
        BuildOffsets<T>(Table(plan->backAt), {RUNS, space.tileLayout, kept, space.box, count, 0},
                        tile->template Temp<int32_t>());
        PipeBarrier<PIPE_V>();
    }

    __aicore__ inline void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Fold<Binary::ADD>(dst, src);
    }

    __aicore__ inline void Product(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Fold<Binary::MUL>(dst, src);
    }

    __aicore__ inline void Greatest(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Fold<Binary::MAX>(dst, src);
    }

    __aicore__ inline void Least(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Fold<Binary::MIN>(dst, src);
    }

private:
    __aicore__ inline LocalTensor<int32_t> Table(int32_t at) const
    {
        return tile_->template Scratch<int32_t>(at);
    }

    template <Binary OP>
    __aicore__ inline void Fold(const LocalTensor<T>& dst, const LocalTensor<T>& src) const
    {
        const LocalTensor<T> lines = tile_->template Temp<T>();
        const int32_t pitch = plan_->pitch;
        PermuteElements(lines, src, Table(plan_->linedAt), lines_ * pitch);
        for (int32_t left = lines_; left > 1; left -= left / 2) {
            PipeBarrier<PIPE_V>();
            Combine<OP>(lines, lines, lines[(left - left / 2) * pitch], left / 2 * pitch);
        }
        PipeBarrier<PIPE_V>();
        PermuteElements(dst, lines, Table(plan_->backAt), tile_->count);
    }

    const SubfoldTiling* plan_;
    TileCursor<RUNS>* tile_;
    int32_t lines_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_REPEAT_H
