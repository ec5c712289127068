// Writing elements by index. A core loads a window of the target, and applies the updates that fall in it in order.
#ifndef ASCENDGEN_V1_DEVICE_SCATTER_WINDOWS_H
#define ASCENDGEN_V1_DEVICE_SCATTER_WINDOWS_H

#include "../box_copy.h"
#include "../combine.h"
#include "../indices.h"
#include "../tables.h"
#include "tiling.h"

namespace ascendgen::v1 {

// How a value meets what is there.
struct Replacing {};

template <Binary COMBINER>
struct Combining {
    static constexpr Binary OP = COMBINER;
};

using Adding = Combining<Binary::ADD>;
using Multiplying = Combining<Binary::MUL>;
using KeepingGreatest = Combining<Binary::MAX>;
using KeepingLeast = Combining<Binary::MIN>;

// The target holds T, and the window and the values Total.
template <typename T, typename Total, typename Way, int32_t RUNS>
class TargetWindow {
public:
    __aicore__ inline void Init(GM_ADDR address, GM_ADDR workspace, const WindowTiling<RUNS>* plan,
                                TileCursor<RUNS>* tile)
    {
        target_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        parts_.SetGlobalBuffer(reinterpret_cast<__gm__ Total*>(workspace + plan->partsAt));
        plan_ = plan;
        tile_ = tile;
    }

    __aicore__ inline Share OwnItems() const
    {
        return ShareOf(plan_->items, tile_->space->cores, GetBlockIdx());
    }

    // Sets `keptTile` and `tiles`. Only the first part of the updates starts from the target.
    __aicore__ inline void Load(int64_t item)
    {
        const int64_t window = item / plan_->parts;
        part_ = static_cast<int32_t>(item - window * plan_->parts);
        keptTile = window / plan_->windows;
        low_ = static_cast<int32_t>(window - keptTile * plan_->windows) * plan_->window;
        tiles = ShareOf(tile_->space->foldedTiles, plan_->parts, part_);
        tile_->Seek(keptTile, tiles.begin);
        for (int32_t run = 0; run < RUNS; ++run) {
            size_[run] = tile_->size[run];
        }
        size_[RUNS] = Smaller(plan_->window, plan_->keys - low_);
        origin_ = tile_->Origin(plan_->target) + low_ * plan_->target.stride[RUNS];
        if (part_ > 0) {
            Clear();
            return;
        }
        Order<HardEvent::MTE3_MTE2>();
        BoxCopy<T, RUNS + 1>(plan_->target, size_, origin_).Load(Stored(), target_);
        Order<HardEvent::MTE2_V>();
        if constexpr (WIDENS) {
            Cast(Totals(), Stored(), RoundMode::CAST_NONE, Length());
        }
    }

    // Overwrites the indices. A negative one counts from the end, and one out of range is dropped.
    __aicore__ inline void Apply(const LocalTensor<int32_t>& index, const LocalTensor<Total>& values)
    {
        constexpr int32_t LANE_MASK = (1 << WINDOW_LANE_BITS) - 1;
        const int32_t updates = FindUpdates(index);
        const LocalTensor<int32_t> words = Temp();
        const LocalTensor<Total> totals = Totals();
        for (int32_t update = 0; update < updates; ++update) {
            const int32_t word = words.GetValue(update);
            const int32_t place = word >> WINDOW_LANE_BITS;
            const int32_t lane = word & LANE_MASK;
            if constexpr (HAS_VECTORS) {
                if (plan_->rowRun >= 0) {
                    PipeBarrier<PIPE_V>();
                    Combine<Way::OP>(totals[place], totals[place], values[lane], tile_->size[plan_->rowRun]);
                    continue;
                }
            }
            if constexpr (REPLACES) {
                As<Bits<T>>(totals).SetValue(place, As<Bits<T>>(values).GetValue(lane));
            } else {
                totals.SetValue(place, Combined<Way::OP>(totals.GetValue(place), values.GetValue(lane)));
            }
        }
        Order<HardEvent::S_V>();
    }

    // A window that cores share waits for Merge.
    __aicore__ inline void Store()
    {
        if (plan_->parts == 1) {
            StoreTarget();
        } else if (part_ > 0) {
            Order<HardEvent::V_MTE3>();
            const uint32_t bytes = Length() * sizeof(Total);
            DataCopyPad(Part(0), Totals(), DataCopyExtParams{1, bytes, 0, 0, 0});
        }
    }

    // For every core. The parts are always combined in the same order.
    __aicore__ inline void Merge()
    {
        if constexpr (HAS_VECTORS) {
            if (plan_->parts == 1) {
                return;
            }
            SyncAll();
            if (part_ == 0) {
                AddParts();
                StoreTarget();
            }
        }
    }

    int64_t keptTile;
    Share tiles;

private:
    static constexpr bool REPLACES = IsSameType<Way, Replacing>::value;
    static constexpr bool WIDENS = !IsSameType<T, Total>::value;
    static constexpr bool HAS_VECTORS =
        !REPLACES && (IsSameType<Total, float>::value || IsSameType<Total, int32_t>::value);

    __aicore__ inline int32_t Length() const
    {
        return plan_->target.arrange.packedLength;
    }

    __aicore__ inline LocalTensor<T> Stored() const
    {
        return tile_->template Scratch<T>(plan_->target.packedAt);
    }

    __aicore__ inline LocalTensor<Total> Totals() const
    {
        return tile_->template Scratch<Total>(plan_->target.arrangedAt);
    }

    __aicore__ inline LocalTensor<int32_t> Temp() const
    {
        return tile_->template Temp<int32_t>();
    }

    // Where the core that is `later` than this one leaves its window.
    __aicore__ inline GlobalTensor<Total> Part(int32_t later) const
    {
        return parts_[(GetBlockIdx() + later) * RoundedUp<int32_t>(Length(), BLOCK_BYTES)];
    }

    __aicore__ inline void Clear() const
    {
        if constexpr (HAS_VECTORS) {
            PipeBarrier<PIPE_V>();
            Duplicate(Totals(), Neutral<Way::OP, Total>(), Length());
        }
    }

    // Leaves a word in Temp for each update of the window, with its place there and its lane.
    __aicore__ inline int32_t FindUpdates(const LocalTensor<int32_t>& index)
    {
        const int32_t count = tile_->count;
        if (count != tableCount_ || tile_->rows * tile_->length != tableElements_) {
            BuildTables();
        }
        const LocalTensor<uint8_t> mask = As<uint8_t>(Temp()[tile_->space->tileLength]);
        Wrap(index, plan_->keys, Temp(), count);
        MarkWithin(mask, index, low_, low_ + size_[RUNS] - 1, Temp(), count);
        PipeBarrier<PIPE_V>();
        MaskAnd(mask, mask, tile_->template Scratch<uint8_t>(plan_->lanesAt), count);
        Adds(index, index, -low_, count);
        PipeBarrier<PIPE_V>();
        Muls(index, index, plan_->target.arrange.packed[RUNS] << WINDOW_LANE_BITS, count);
        PipeBarrier<PIPE_V>();
        Add(index, index, tile_->template Scratch<int32_t>(plan_->wordsAt), count);
        PipeBarrier<PIPE_V>();
        const int32_t updates = KeepMarked(Temp(), index, mask, count);
        Order<HardEvent::V_S>();
        return updates;
    }

    // Each lane's word but for its index, and a bit for each lane that has an element, or starts a row.
    __aicore__ inline void BuildTables()
    {
        const int32_t* layout = tile_->space->tileLayout;
        const LocalTensor<int32_t> words = tile_->template Scratch<int32_t>(plan_->wordsAt);
        const LocalTensor<int32_t> lanes = Temp();
        int32_t size[RUNS];
        int32_t steps[RUNS];
        for (int32_t run = 0; run < RUNS; ++run) {
            size[run] = run == plan_->rowRun ? 1 : tile_->size[run];
            steps[run] = (plan_->target.arrange.packed[run] << WINDOW_LANE_BITS) + layout[run];
        }
        tableCount_ = tile_->count;
        tableElements_ = tile_->rows * tile_->length;
        PipeBarrier<PIPE_V>();
        BuildTable(words, {RUNS, layout, layout, size, tableCount_, 0}, Temp(), 1);
        const int32_t one = 1;
        PipeBarrier<PIPE_V>();
        BuildTable(lanes, {1, &one, &one, &tableCount_, tableCount_, 0}, lanes[tile_->space->tileLength], 1);
        PipeBarrier<PIPE_V>();
        Compare(tile_->template Scratch<uint8_t>(plan_->lanesAt), words, lanes, CMPMODE::EQ,
                WholeRepeats<int32_t>(tableCount_));
        PipeBarrier<PIPE_V>();
        BuildTable(words, {RUNS, layout, steps, size, tableCount_, 0}, Temp(), 1);
    }

    // As many parts at a time as Temp holds.
    __aicore__ inline void AddParts()
    {
        const LocalTensor<Total> lines = As<Total>(Temp());
        const int32_t room = (tile_->space->scratchBytes - tile_->space->tempAt) / sizeof(Total);
        const int32_t pitch = RoundedUp<int32_t>(Length(), BLOCK_BYTES);
        const int32_t others = plan_->parts - 1;
        const int32_t step = room / others / FLOATS_IN_BLOCK * FLOATS_IN_BLOCK;
        for (int32_t first = 0; first < Length(); first += step) {
            const int32_t count = Smaller(step, Length() - first);
            const uint32_t bytes = count * sizeof(Total);
            const DataCopyExtParams params{static_cast<uint16_t>(others), bytes,
                                           static_cast<uint32_t>(pitch * sizeof(Total) - bytes), 0, 0};
            Order<HardEvent::V_MTE2>();
            DataCopyPad(lines, Part(1)[first], params, DataCopyPadExtParams<Total>());
            Order<HardEvent::MTE2_V>();
            const int32_t line = RoundedUp(count, FLOATS_IN_BLOCK);
            for (int32_t left = others; left > 1; left -= left / 2) {
                Combine<Way::OP>(lines, lines, lines[(left - left / 2) * line], (left / 2 - 1) * line + count);
                PipeBarrier<PIPE_V>();
            }
            Combine<Way::OP>(Totals()[first], Totals()[first], lines, count);
        }
    }

    __aicore__ inline void StoreTarget()
    {
        if constexpr (WIDENS) {
            PipeBarrier<PIPE_V>();
            Cast(Stored(), Totals(), RoundMode::CAST_RINT, Length());
        }
        Order<HardEvent::V_MTE3>();
        BoxCopy<T, RUNS + 1>(plan_->target, size_, origin_).Store(target_, Stored());
    }

    static constexpr int32_t FLOATS_IN_BLOCK = BLOCK_BYTES / sizeof(float);

    GlobalTensor<T> target_;
    GlobalTensor<Total> parts_;
    const WindowTiling<RUNS>* plan_;
    TileCursor<RUNS>* tile_;
    int64_t origin_;
    int32_t size_[RUNS + 1];
    int32_t low_;
    int32_t part_ = -1;
    int32_t tableCount_ = 0;
    int32_t tableElements_ = 0;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SCATTER_WINDOWS_H
