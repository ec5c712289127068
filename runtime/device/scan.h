// From a tile to the running totals along its rows.
#ifndef ASCENDGEN_V1_DEVICE_SCAN_H
#define ASCENDGEN_V1_DEVICE_SCAN_H

#include "combine.h"
#include "tables.h"
#include "work.h"

namespace ascendgen::v1 {

// `carry` has each row's total before the tile, and is left with that after it.
template <typename T, int32_t RUNS>
class Scanner {
public:
    __aicore__ inline void Init(const ScanTiling* plan, TileCursor<RUNS>* tile)
    {
        plan_ = plan;
        tile_ = tile;
        if (!NEEDS_SCALAR_LOOP<T> && plan->linedAt >= 0) {
            BuildTables();
        }
    }

    __aicore__ inline void RunningSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& carry)
    {
        Scan<Binary::ADD>(dst, src, carry);
    }

    __aicore__ inline void RunningProduct(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                          const LocalTensor<T>& carry)
    {
        Scan<Binary::MUL>(dst, src, carry);
    }

    __aicore__ inline void RunningGreatest(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                           const LocalTensor<T>& carry)
    {
        Scan<Binary::MAX>(dst, src, carry);
    }

    __aicore__ inline void RunningLeast(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                        const LocalTensor<T>& carry)
    {
        Scan<Binary::MIN>(dst, src, carry);
    }

private:
    static constexpr int32_t BLOCK = BLOCK_BYTES / sizeof(T);

    __aicore__ inline LocalTensor<int32_t> Table(int32_t at) const
    {
        return tile_->template Scratch<int32_t>(at);
    }

    template <Binary OP>
    __aicore__ inline void Scan(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& carry)
    {
        if constexpr (NEEDS_SCALAR_LOOP<T>) {
            CombineOneByOne<OP, true>(carry, dst, src, *tile_);
        } else if (plan_->linedAt < 0) {
            ScanAsItLies<OP>(dst, src, carry);
        } else {
            ScanPermuted<OP>(dst, src, carry);
        }
    }

    // The tile is [block][line][row].
    template <Binary OP>
    __aicore__ inline void ScanAsItLies(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                        const LocalTensor<T>& carry) const
    {
        const int32_t width = Smaller<int32_t>(tile_->rows, plan_->lineRows);
        const int32_t blockLanes = plan_->lines * plan_->pitch;
        for (int32_t line = 0; line < tile_->length; ++line) {
            for (int32_t row = 0, at = line * plan_->pitch; row < tile_->rows; row += width, at += blockLanes) {
                Combine<OP>(dst[at], line == 0 ? carry[row] : dst[at - plan_->pitch], src[at], width);
            }
            PipeBarrier<PIPE_V>();
        }
        if (tile_->space->foldedTiles > 1) {
            for (int32_t row = 0, at = (tile_->length - 1) * plan_->pitch; row < tile_->rows;
                 row += width, at += blockLanes) {
                DataCopy(carry[row], dst[at], RoundedUp(width, BLOCK));
            }
        }
    }

    template <Binary OP>
    __aicore__ inline void ScanPermuted(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                        const LocalTensor<T>& carry) const
    {
        const LocalTensor<T> lines = tile_->template Temp<T>();
        const int32_t pitch = plan_->pitch;
        PermuteElements(lines, src, Table(plan_->linedAt), plan_->lines * pitch);
        PipeBarrier<PIPE_V>();
        Combine<OP>(lines, carry, lines, tile_->rows);
        for (int32_t line = 1; line < plan_->lines; ++line) {
            PipeBarrier<PIPE_V>();
            Combine<OP>(lines[line * pitch], lines[(line - 1) * pitch], lines[line * pitch], pitch);
        }
        PipeBarrier<PIPE_V>();
        if (plan_->pieces > 1) {
            const LocalTensor<T> earlier = TotalsOfEarlierPieces<OP>(lines[(plan_->lines - 1) * pitch]);
            for (int32_t line = 0; line < plan_->lines; ++line) {
                Combine<OP>(lines[line * pitch], earlier, lines[line * pitch], pitch);
            }
            PipeBarrier<PIPE_V>();
        }
        PermuteElements(dst, lines, Table(plan_->backAt), tile_->count);
        if (tile_->space->foldedTiles > 1) {
            const int32_t last = tile_->length - 1;
            const int32_t first = last % plan_->lines * pitch + last / plan_->lines * tile_->MostRows();
            PermuteElements(carry, lines, Table(plan_->stepsAt), tile_->rows, first);
        }
    }

    // By doubling steps, in the room behind the last line. A step reads neutral values in front of the first piece.
    template <Binary OP>
    __aicore__ inline LocalTensor<T> TotalsOfEarlierPieces(const LocalTensor<T>& lastLine) const
    {
        const int32_t pitch = plan_->pitch;
        const int32_t rows = tile_->MostRows();
        const LocalTensor<T> neutral = lastLine[pitch];
        const LocalTensor<T> totals = neutral[pitch];
        const LocalTensor<T> shifted = totals[pitch];
        Duplicate(neutral, Neutral<OP, T>(), pitch);
        DataCopy(totals, lastLine, pitch);
        for (int32_t step = rows; step < (plan_->pieces - 1) * rows; step *= 2) {
            PipeBarrier<PIPE_V>();
            PermuteElements(shifted, neutral, Table(plan_->stepsAt), pitch, pitch - step);
            PipeBarrier<PIPE_V>();
            Combine<OP>(totals, shifted, totals, pitch);
        }
        PipeBarrier<PIPE_V>();
        PermuteElements(shifted, neutral, Table(plan_->stepsAt), pitch, pitch - rows);
        PipeBarrier<PIPE_V>();
        return shifted;
    }

    // The last dimension of these maps counts the pieces, and the scanned run then only goes along one.
    __aicore__ inline void BuildTables() const
    {
        constexpr int32_t WORDS = sizeof(T) / sizeof(Word<T>);
        const SpaceTiling<RUNS>& space = *tile_->space;
        const LocalTensor<int32_t> temp = tile_->template Temp<int32_t>();
        const int32_t lanes = plan_->lines * plan_->pitch;
        int32_t tiled[RUNS + 1] = {};
        int32_t lined[RUNS + 1] = {};
        int32_t size[RUNS + 1];
        int32_t count = 1;
        size[RUNS] = plan_->pieces;
        for (int32_t run = 0; run < RUNS; ++run) {
            const bool isScanned = ((space.foldedRuns >> run) & 1) != 0;
            count += (space.box[run] - 1) * space.tileLayout[run];
            size[run] = isScanned ? plan_->lines : space.box[run];
            tiled[run] = size[run] > 1 ? space.tileLayout[run] : 0;
            lined[run] = !isScanned ? space.rowLayout[run] : size[run] > 1 ? plan_->pitch : 0;
            if (isScanned && plan_->pieces > 1) {
                tiled[RUNS] = plan_->lines * space.tileLayout[run];
                lined[RUNS] = tile_->MostRows();
            }
        }
        const int32_t one = 1;
        const int32_t pitch = plan_->pitch;
        PipeBarrier<PIPE_V>();
        BuildOffsets<T>(Table(plan_->linedAt), {RUNS + 1, lined, tiled, size, lanes, 0}, temp);
        PipeBarrier<PIPE_V>();
        // The last piece may reach beyond the tile.
        Mins(Table(plan_->linedAt), Table(plan_->linedAt), static_cast<int32_t>(count * sizeof(T) - sizeof(Word<T>)),
             lanes * WORDS);
        BuildOffsets<T>(Table(plan_->backAt), {RUNS + 1, tiled, lined, size, count, 0}, temp);
        PipeBarrier<PIPE_V>();
        BuildOffsets<T>(Table(plan_->stepsAt), {1, &one, &one, &pitch, pitch, 0}, temp);
        PipeBarrier<PIPE_V>();
    }

    const ScanTiling* plan_;
    TileCursor<RUNS>* tile_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SCAN_H
