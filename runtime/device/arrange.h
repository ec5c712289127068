// Changing the layout of values on chip: broadcasts, strided views and transposes.
#ifndef ASCENDGEN_V1_DEVICE_ARRANGE_H
#define ASCENDGEN_V1_DEVICE_ARRANGE_H

#include "cursor.h"
#include "tables.h"

namespace ascendgen::v1 {

// Brings values between an operand's packed order and a layout of the tile. Each step waits for earlier vector work.
template <typename T, int32_t RUNS>
class Arranger {
public:
    __aicore__ inline void Init(const ArrangeTiling<RUNS>* plan, const int32_t* layout, TileCursor<RUNS>* tile)
    {
        plan_ = plan;
        layout_ = layout;
        tile_ = tile;
        for (int32_t run = 0; run < RUNS; ++run) {
            length_ += (tile->space->box[run] - 1) * layout[run];
        }
    }

    // For ARRANGE_REPEAT, `dst` must hold the packed values already.
    __aicore__ inline void Unpack(const LocalTensor<T>& dst, const LocalTensor<T>& packed)
    {
        if (plan_->mode == ARRANGE_REPEAT) {
            Repeat(As<half>(dst));
        } else if (plan_->mode == ARRANGE_COLUMN) {
            FillRows(As<Word<T>>(dst), As<Word<T>>(packed));
        } else if (plan_->mode == ARRANGE_TABLE) {
            BuildUnpackingTable();
            Permute(dst, length_, packed, plan_->packedLength);
        }
    }

    __aicore__ inline void BuildUnpackingTable()
    {
        // Where a run is read backwards, the first value is not at the start, and it moves in a smaller tile.
        int32_t origin = plan_->first;
        for (int32_t run = 0; run < RUNS; ++run) {
            origin -= plan_->packed[run] < 0 ? plan_->packed[run] * (tile_->size[run] - 1) : 0;
        }
        if (origin != tableOrigin_) {
            int32_t size[RUNS];
            for (int32_t run = 0; run < RUNS; ++run) {
                size[run] = plan_->packed[run] < 0 ? tile_->size[run] : tile_->space->box[run];
            }
            BuildOffsets<T>(Table(), {RUNS, layout_, plan_->packed, size, length_, origin}, Temp<int32_t>());
            tableOrigin_ = origin;
        }
    }

    __aicore__ inline void Pack(const LocalTensor<T>& packed, const LocalTensor<T>& src)
    {
        if (tableOrigin_ != 0) {
            const Mapping map{RUNS, plan_->packed, layout_, tile_->space->box, plan_->packedLength, 0};
            BuildOffsets<T>(Table(), map, Temp<int32_t>());
            tableOrigin_ = 0;
        }
        Permute(packed, plan_->packedLength, src, length_);
    }

private:
    __aicore__ inline LocalTensor<int32_t> Table() const
    {
        return tile_->template Scratch<int32_t>(plan_->tableAt);
    }

    template <typename Element>
    __aicore__ inline LocalTensor<Element> Temp() const
    {
        return tile_->template Temp<Element>();
    }

    __aicore__ inline void Permute(const LocalTensor<T>& dst, int32_t count, const LocalTensor<T>& src,
                                   [[maybe_unused]] int32_t srcCount)
    {
        PipeBarrier<PIPE_V>();
        if constexpr (sizeof(T) == 1) {
            const LocalTensor<half> widened = Temp<half>();
            const LocalTensor<half> permuted = widened[RoundedUp(srcCount, BLOCK_BYTES)];
            Cast(widened, As<uint8_t>(src), RoundMode::CAST_NONE, srcCount);
            PipeBarrier<PIPE_V>();
            PermuteElements(permuted, widened, Table(), count);
            PipeBarrier<PIPE_V>();
            Cast(As<uint8_t>(dst), permuted, RoundMode::CAST_RINT, count);
        } else {
            PermuteElements(dst, src, Table(), count);
        }
    }

    // Doubles what is there along each broadcast run until the run is full.
    __aicore__ inline void Repeat(const LocalTensor<half>& values)
    {
        constexpr int32_t BLOCK = BLOCK_BYTES / sizeof(T);
        for (int32_t run = RUNS - 1; run >= 0; --run) {
            if (layout_[run] == 0 || plan_->packed[run] != 0) {
                continue;
            }
            const int32_t period = tile_->space->box[run] * layout_[run] / BLOCK;
            const uint16_t periods = Pieces(length_, period * BLOCK);
            for (int32_t filled = layout_[run] / BLOCK; filled < period; filled *= 2) {
                const uint16_t blocks = Smaller(filled, period - filled);
                const uint16_t gap = period - blocks;
                PipeBarrier<PIPE_V>();
                DataCopy(values[filled * BLOCK_BYTES / sizeof(half)], values,
                         DataCopyParams{periods, blocks, gap, gap});
            }
        }
    }

    // Turns each value into a block, then reads that block again and again along the value's row.
    __aicore__ inline void FillRows(const LocalTensor<Word<T>>& dst, const LocalTensor<Word<T>>& values)
    {
        constexpr int32_t BLOCK = BLOCK_BYTES / sizeof(Word<T>);
        constexpr int32_t LANES = BLOCK * REPEAT_BLOCKS;
        const int32_t pitch = plan_->pitch;
        const int32_t rows = plan_->packedLength;
        const LocalTensor<Word<T>> blocks = pitch == BLOCK ? dst : Temp<Word<T>>();
        PipeBarrier<PIPE_V>();
        Brcb(blocks, values, Pieces(rows, REPEAT_BLOCKS), BrcbRepeatParams(1, REPEAT_BLOCKS));
        if (pitch == BLOCK) {
            return;
        }
        PipeBarrier<PIPE_V>();
        int32_t column = 0;
        if (rows < pitch / LANES) {
            for (int32_t row = 0; row < rows; ++row) {
                Copy(dst[row * pitch], blocks[row * BLOCK], LANES, pitch / LANES,
                     CopyRepeatParams(1, 0, REPEAT_BLOCKS, 0));
            }
            column = pitch / LANES * LANES;
        }
        for (; column < pitch; column += LANES) {
            for (int32_t row = 0; row < rows; row += MOST_REPEATS) {
                Copy(dst[row * pitch + column], blocks[row * BLOCK], Smaller(LANES, pitch - column),
                     Smaller(MOST_REPEATS, rows - row), CopyRepeatParams(1, 0, pitch / BLOCK, 1));
            }
        }
    }

    const ArrangeTiling<RUNS>* plan_;
    const int32_t* layout_;
    TileCursor<RUNS>* tile_;
    int32_t length_ = 1;
    int32_t tableOrigin_ = -1;  // -1 until the table is built
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_ARRANGE_H
