// Writing the elements that a mask selects, one after the other. A tile has no padding.
#ifndef ASCENDGEN_V1_DEVICE_COMPRESS_H
#define ASCENDGEN_V1_DEVICE_COMPRESS_H

#include "cursor.h"
#include "indices.h"

namespace ascendgen::v1 {

template <typename T, int32_t RUNS>
class Compressor {
public:
    __aicore__ inline void Init(GM_ADDR address, GM_ADDR workspace, const CompressTiling* plan, TileCursor<RUNS>* tile)
    {
        result_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        counts_.SetGlobalBuffer(reinterpret_cast<__gm__ int64_t*>(workspace + plan->countsAt));
        tile_ = tile;
    }

    __aicore__ inline Share OwnTiles() const
    {
        return ShareOf(tile_->space->foldedTiles, tile_->space->cores, GetBlockIdx());
    }

    __aicore__ inline void Count(const LocalTensor<uint8_t>& mask)
    {
        Mark(mask, 1);
        place_ += KeepMarked(Halves(1), Halves(0), Marks(), tile_->count);
    }

    // For every core, once it has counted all its tiles.
    __aicore__ inline void FindPlace()
    {
        const int32_t cores = tile_->space->cores;
        const LocalTensor<int64_t> counts = tile_->template Temp<int64_t>();
        if (GetBlockIdx() < cores) {
            Order<HardEvent::V_S>();
            counts.SetValue(0, place_);
            Order<HardEvent::S_MTE3>();
            DataCopyPad(counts_[GetBlockIdx()], counts, DataCopyExtParams{1, sizeof(int64_t), 0, 0, 0});
        }
        SyncAll();
        DataCopyPad(counts, counts_, DataCopyExtParams{1, static_cast<uint32_t>(cores * sizeof(int64_t)), 0, 0, 0},
                    DataCopyPadExtParams<int64_t>());
        Order<HardEvent::MTE2_S>();
        for (int32_t core = 0; core < cores; ++core) {
            place_ = core == GetBlockIdx() ? total_ : place_;
            total_ += counts.GetValue(core);
        }
        Order<HardEvent::S_V>();
    }

    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>& out) const
    {
        return As<T>(out);
    }

    // The instruction moves 2 or 4 bytes at a time.
    template <typename Element>
    __aicore__ inline void Keep(const LocalTensor<T>& dst, const LocalTensor<Element>& src,
                                const LocalTensor<uint8_t>& mask)
    {
        constexpr int32_t WORDS = sizeof(T) == sizeof(int64_t) ? 2 : 1;
        const int32_t count = tile_->count;
        Mark(mask, WORDS);
        if constexpr (sizeof(T) == 1) {
            Cast(Halves(0), As<uint8_t>(src), RoundMode::CAST_NONE, count);
            PipeBarrier<PIPE_V>();
            kept_ = KeepMarked(Halves(1), Halves(0), Marks(), count);
            PipeBarrier<PIPE_V>();
            Cast(As<uint8_t>(dst), Halves(1), RoundMode::CAST_RINT, count);
        } else if constexpr (WORDS == 2) {
            kept_ = KeepMarked(As<float>(dst), As<float>(src), Marks(), WORDS * count) / WORDS;
        } else {
            kept_ = KeepMarked(dst, As<T>(src), Marks(), count);
        }
    }

    __aicore__ inline void CopyOut(const LocalTensor<uint8_t>& out)
    {
        if (kept_ > 0) {
            DataCopyPad(result_[place_], Get(out), Exactly(kept_));
            place_ += kept_;
        }
    }

    // Writes zeros behind all that is kept.
    __aicore__ inline void ClearRest() const
    {
        const SpaceTiling<RUNS>& space = *tile_->space;
        const int64_t size = space.foldedTiles > 0 ? tile_->stride[0] * space.extent[0] : 0;
        const Share own = ShareOf(size - total_, space.cores, GetBlockIdx());
        const int32_t most = 3 * space.tileLength * sizeof(half) / sizeof(T);
        PipeBarrier<PIPE_V>();
        Duplicate(As<uint32_t>(Halves(0)), 0U, 3 * space.tileLength / 2);
        Order<HardEvent::V_MTE3>();
        for (int64_t first = own.begin; first < own.end; first += most) {
            DataCopyPad(result_[total_ + first], As<T>(Halves(0)), Exactly(Smaller<int64_t>(most, own.end - first)));
        }
    }

private:
    __aicore__ static inline DataCopyExtParams Exactly(int64_t count)
    {
        return DataCopyExtParams{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
    }

    __aicore__ inline LocalTensor<half> Halves(int32_t number) const
    {
        return tile_->template Temp<half>()[number * tile_->space->tileLength];
    }

    __aicore__ inline LocalTensor<uint8_t> Marks() const
    {
        return As<uint8_t>(Halves(3));
    }

    // A bit for each of the `words` of every element.
    __aicore__ inline void Mark(const LocalTensor<uint8_t>& mask, int32_t words) const
    {
        constexpr int32_t TWO_ONES = 0x3C003C00;  // in half
        const int32_t count = tile_->count;
        Cast(Halves(0), mask, RoundMode::CAST_NONE, count);
        PipeBarrier<PIPE_V>();
        if (words == 2) {
            Cast(As<int32_t>(Halves(1)), Halves(0), RoundMode::CAST_RINT, count);
            PipeBarrier<PIPE_V>();
            Muls(As<int32_t>(Halves(1)), As<int32_t>(Halves(1)), TWO_ONES, count);
            PipeBarrier<PIPE_V>();
        }
        CompareScalar(Marks(), Halves(words - 1), static_cast<half>(0.0f), CMPMODE::GT,
                      WholeRepeats<half>(words * count));
        PipeBarrier<PIPE_V>();
    }

    GlobalTensor<T> result_;
    GlobalTensor<int64_t> counts_;
    TileCursor<RUNS>* tile_;
    int64_t place_ = 0;  // what this core keeps, and after FindPlace where its next element goes
    int64_t total_ = 0;
    int32_t kept_ = 0;  // of the last tile
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_COMPRESS_H
