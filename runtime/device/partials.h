// Rows that several cores share.
#ifndef ASCENDGEN_V1_DEVICE_PARTIALS_H
#define ASCENDGEN_V1_DEVICE_PARTIALS_H

#include "reduce.h"

namespace ascendgen::v1 {

// What a core takes: some of the tiles along the rows of one kept tile. Cores beyond the last part only keep in step.
struct RowPart {
    int64_t keptTile;
    Share tiles;
    bool exists;
    bool isFirst;
};

// Each core's own totals, in the workspace. Totals are numbered from 0.
template <int32_t RUNS>
class Partials {
public:
    __aicore__ inline void Init(GM_ADDR workspace, const FoldTiling* plan, TileCursor<RUNS>* tile,
                                Reducer<RUNS>* reducer)
    {
        partials_ = workspace + plan->partialsAt;
        plan_ = plan;
        tile_ = tile;
        reducer_ = reducer;
        pitch_ = RoundedUp(tile->MostRows(), FLOAT_BLOCK);
    }

    __aicore__ inline RowPart OwnPart()
    {
        keptTile_ = static_cast<int32_t>(GetBlockIdx()) / plan_->parts;
        part_ = GetBlockIdx() - keptTile_ * plan_->parts;
        const bool exists = keptTile_ < tile_->space->keptTiles;
        return {keptTile_, ShareOf(tile_->space->foldedTiles, plan_->parts, part_), exists, exists && part_ == 0};
    }

    // The SyncAll that follows waits for the copy.
    template <typename T>
    __aicore__ inline void Publish(int32_t number, const LocalTensor<T>& total) const
    {
        DataCopyPad(Lines<T>(number, GetBlockIdx()), total, DataCopyExtParams{1, RowBytes<T>(), 0, 0, 0});
    }

    template <typename T>
    __aicore__ inline void CollectSum(int32_t number, const LocalTensor<T>& total) const
    {
        Collect<Binary::ADD>(number, total, plan_->parts);
    }

    template <typename T>
    __aicore__ inline void CollectProduct(int32_t number, const LocalTensor<T>& total) const
    {
        Collect<Binary::MUL>(number, total, plan_->parts);
    }

    template <typename T>
    __aicore__ inline void CollectGreatest(int32_t number, const LocalTensor<T>& total) const
    {
        Collect<Binary::MAX>(number, total, plan_->parts);
    }

    template <typename T>
    __aicore__ inline void CollectLeast(int32_t number, const LocalTensor<T>& total) const
    {
        Collect<Binary::MIN>(number, total, plan_->parts);
    }

    // These take only the parts before this core's own. If there is none, they leave `total` as it is.
    template <typename T>
    __aicore__ inline void EarlierSum(int32_t number, const LocalTensor<T>& total) const
    {
        Collect<Binary::ADD>(number, total, part_);
    }

    template <typename T>
    __aicore__ inline void EarlierProduct(int32_t number, const LocalTensor<T>& total) const
    {
        Collect<Binary::MUL>(number, total, part_);
    }

    template <typename T>
    __aicore__ inline void EarlierGreatest(int32_t number, const LocalTensor<T>& total) const
    {
        Collect<Binary::MAX>(number, total, part_);
    }

    template <typename T>
    __aicore__ inline void EarlierLeast(int32_t number, const LocalTensor<T>& total) const
    {
        Collect<Binary::MIN>(number, total, part_);
    }

private:
    // Combines the first parts of this core's rows, always in the same order.
    template <Binary OP, typename T>
    __aicore__ inline void Collect(int32_t number, const LocalTensor<T>& total, uint16_t parts) const
    {
        if (parts == 0) {
            return;
        }
        const LocalTensor<T> lines = tile_->template Temp<T>();
        const uint32_t gap = pitch_ * sizeof(T) - RowBytes<T>();
        const DataCopyExtParams params{parts, RowBytes<T>(), gap, gap / BLOCK_BYTES, 0};
        Order<HardEvent::V_MTE2>();
        DataCopyPad(lines, Lines<T>(number, keptTile_ * plan_->parts), params, DataCopyPadExtParams<T>());
        Order<HardEvent::MTE2_V>();
        if constexpr (NEEDS_SCALAR_LOOP<T>) {
            Order<HardEvent::V_S>();
            for (int32_t row = 0; row < tile_->rows; ++row) {
                T combined = lines.GetValue(row);
                for (int32_t part = 1; part < parts; ++part) {
                    combined = Combined<OP>(combined, lines.GetValue(part * pitch_ + row));
                }
                total.SetValue(row, combined);
            }
            Order<HardEvent::S_V>();
        } else {
            reducer_->template ReduceColumns<OP>(total, lines, parts, pitch_, true);
        }
    }

    template <typename T>
    __aicore__ inline GlobalTensor<T> Lines(int32_t number, int64_t firstCore) const
    {
        GlobalTensor<T> lines;
        const int64_t totalBytes = int64_t{tile_->space->cores} * pitch_ * plan_->elementBytes;
        lines.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(partials_ + number * totalBytes));
        return lines[firstCore * pitch_];
    }

    template <typename T>
    __aicore__ inline uint32_t RowBytes() const
    {
        return tile_->rows * sizeof(T);
    }

    GM_ADDR partials_;
    const FoldTiling* plan_;
    TileCursor<RUNS>* tile_;
    Reducer<RUNS>* reducer_;
    int32_t pitch_;  // of a core's line of totals
    int32_t keptTile_ = 0;
    int32_t part_ = 0;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_PARTIALS_H
