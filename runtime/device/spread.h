// From one value for each row of a tile to every element of that row.
#ifndef ASCENDGEN_V1_DEVICE_SPREAD_H
#define ASCENDGEN_V1_DEVICE_SPREAD_H

#include "arrange.h"
#include "reduce.h"

namespace ascendgen::v1 {

template <typename T, int32_t RUNS>
class Spreader {
public:
    __aicore__ inline void Init(const SpreadTiling* plan, TileCursor<RUNS>* tile)
    {
        tile_ = tile;
        linePitch_ = plan->mode == ARRANGE_COLUMN ? 0 : plan->pitch;
        for (int32_t run = 0; run < RUNS; ++run) {
            arrange_.packed[run] = tile->space->rowLayout[run];
        }
        arrange_.packedLength = tile->MostRows();
        arrange_.tableAt = plan->tableAt;
        arrange_.pitch = plan->pitch;
        arrange_.mode = plan->mode;
        arranger_.Init(&arrange_, tile->space->tileLayout, tile);
    }

    // Gives every element of the tile the value of its row.
    __aicore__ inline void Spread(const LocalTensor<T>& dst, const LocalTensor<T>& rowValues)
    {
        if (arrange_.mode == ARRANGE_TABLE) {
            SpreadByTable(dst, rowValues);
            return;
        }
        if (arrange_.mode != ARRANGE_COLUMN) {
            DataCopy(dst, rowValues, PaddedRows());
        }
        arranger_.Unpack(dst, rowValues);
    }

    // These work on each element and the value of its row. Where the layout allows, they read that value in place.
    __aicore__ inline void Add(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& rowValues)
    {
        Apply<Binary::ADD>(dst, src, rowValues);
    }

    __aicore__ inline void Sub(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& rowValues)
    {
        Apply<Binary::SUB>(dst, src, rowValues);
    }

    __aicore__ inline void Mul(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& rowValues)
    {
        Apply<Binary::MUL>(dst, src, rowValues);
    }

    __aicore__ inline void Div(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& rowValues)
    {
        Apply<Binary::DIV>(dst, src, rowValues);
    }

private:
    __aicore__ inline int32_t PaddedRows() const
    {
        return RoundedUp<int32_t>(arrange_.packedLength, BLOCK_BYTES / sizeof(T));
    }

    // Lines that do not start on blocks come round to one after a few, so only those are gathered.
    __aicore__ inline void SpreadByTable(const LocalTensor<T>& dst, const LocalTensor<T>& rowValues)
    {
        const LocalTensor<T> temp = tile_->template Temp<T>();
        const int32_t lanes = RoundedUp(tile_->count, FLOAT_BLOCK);
        const int32_t period = linePitch_ > 0 ? Smaller(FLOAT_BLOCK * linePitch_, tile_->count) : tile_->count;
        arranger_.BuildUnpackingTable();
        PipeBarrier<PIPE_V>();
        DataCopy(temp, rowValues, PaddedRows());  // whose own buffer is too short a source for the vendor's checks
        PipeBarrier<PIPE_V>();
        PermuteElements(dst, temp, tile_->template Scratch<int32_t>(arrange_.tableAt), period);
        for (int32_t filled = period; filled < tile_->count; filled *= 2) {
            PipeBarrier<PIPE_V>();
            DataCopy(dst[filled], dst, Smaller(filled, lanes - filled));
        }
    }

    template <Binary OP>
    __aicore__ inline void Apply(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& rowValues)
    {
        const LocalTensor<T> temp = tile_->template Temp<T>();
        if (arrange_.mode == ARRANGE_COLUMN) {
            Brcb(temp, rowValues, Pieces(tile_->rows, REPEAT_BLOCKS), BrcbRepeatParams(1, REPEAT_BLOCKS));
            PipeBarrier<PIPE_V>();
            AlongRows<OP>(dst, src, temp);
        } else if (arrange_.mode == ARRANGE_REPEAT && linePitch_ >= FLOAT_LANES) {
            DownLines<OP>(dst, src, rowValues);
        } else {
            const LocalTensor<T> spread = temp[PaddedRows()];
            Spread(spread, rowValues);
            PipeBarrier<PIPE_V>();
            Combine<OP>(dst, src, spread, tile_->count);
        }
    }

    // The tile is [kept][folded], and each row's value fills one of `blocks`, which is read again and again.
    template <Binary OP>
    __aicore__ inline void AlongRows(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                     const LocalTensor<T>& blocks) const
    {
        const int32_t pitch = arrange_.pitch;
        const int32_t rows = tile_->rows;
        const int32_t length = tile_->length;
        const bool isWide = pitch > WIDEST_PITCH;
        int32_t column = 0;
        if (pitch == FLOAT_BLOCK) {
            Combine<OP>(dst, src, blocks, tile_->count);
            return;
        }
        if (length >= FLOAT_LANES && (isWide || rows < length / FLOAT_LANES)) {
            const uint8_t repeats = length / FLOAT_LANES;
            for (int32_t row = 0; row < rows; ++row) {
                Combine<OP>(dst[row * pitch], src[row * pitch], blocks[row * FLOAT_BLOCK], uint64_t{FLOAT_LANES},
                            repeats, BinaryRepeatParams(1, 1, 0, REPEAT_BLOCKS, REPEAT_BLOCKS, 0));
            }
            column = repeats * FLOAT_LANES;
        }
        const int32_t step = isWide ? 1 : MOST_REPEATS;
        const uint8_t pitchBlocks = isWide ? 0 : pitch / FLOAT_BLOCK;
        for (; column < length; column += FLOAT_LANES) {
            const uint64_t columns = Smaller(FLOAT_LANES, length - column);
            for (int32_t row = 0; row < rows; row += step) {
                const int32_t at = row * pitch + column;
                Combine<OP>(dst[at], src[at], blocks[row * FLOAT_BLOCK], columns,
                            static_cast<uint8_t>(Smaller(step, rows - row)),
                            BinaryRepeatParams(1, 1, 0, pitchBlocks, pitchBlocks, 1));
            }
        }
    }

    // The tile is [folded][kept], so each of its lines meets the row values as they lie.
    template <Binary OP>
    __aicore__ inline void DownLines(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                     const LocalTensor<T>& rowValues) const
    {
        const int32_t rows = tile_->rows;
        const int32_t lines = tile_->length;
        if (linePitch_ > WIDEST_PITCH || lines * FLOAT_LANES < rows) {
            for (int32_t line = 0; line < lines; ++line) {
                Combine<OP>(dst[line * linePitch_], src[line * linePitch_], rowValues, rows);
            }
            return;
        }
        const uint8_t pitchBlocks = linePitch_ / FLOAT_BLOCK;
        for (int32_t row = 0; row < rows; row += FLOAT_LANES) {
            Combine<OP>(dst[row], src[row], rowValues[row], static_cast<uint64_t>(Smaller(FLOAT_LANES, rows - row)),
                        static_cast<uint8_t>(lines), BinaryRepeatParams(1, 1, 1, pitchBlocks, pitchBlocks, 0));
        }
    }

    static constexpr int32_t WIDEST_PITCH = 255 * FLOAT_BLOCK;  // that a repeat's stride can span

    TileCursor<RUNS>* tile_;
    ArrangeTiling<RUNS> arrange_ = {};
    Arranger<T, RUNS> arranger_;
    int32_t linePitch_;  // 0 unless the tile is [folded][kept]
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SPREAD_H
