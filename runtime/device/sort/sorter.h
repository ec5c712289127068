// Sorting the rows of a tile, and writing what is kept of them. Whatever vector work these do is over when they return.
#ifndef ASCENDGEN_V1_DEVICE_SORT_SORTER_H
#define ASCENDGEN_V1_DEVICE_SORT_SORTER_H

#include "../cursor.h"
#include "ranker.h"

namespace ascendgen::v1 {

// Lines of `length` elements. On chip each starts on a block.
struct Lines {
    int32_t count;
    int32_t length;
    int32_t localPitch;
    int64_t globalPitch;
};

template <bool LOADS, typename T>
__aicore__ inline void CopyLines(const LocalTensor<T>& local, const GlobalTensor<T>& global, const Lines& lines)
{
    constexpr int32_t MOST_BURSTS = 4095;
    constexpr int64_t WIDEST_GAP = 0xFFFFFFFF;
    const uint32_t bytes = lines.length * sizeof(T);
    const int64_t gap = (lines.globalPitch - lines.length) * static_cast<int64_t>(sizeof(T));
    const int32_t each = lines.count == 1 || gap > WIDEST_GAP ? 1 : MOST_BURSTS;
    const uint32_t globalGap = each == 1 ? 0 : static_cast<uint32_t>(gap);
    const uint32_t localGap = each == 1 ? 0 : (lines.localPitch * sizeof(T) - bytes) / BLOCK_BYTES;
    for (int32_t line = 0; line < lines.count; line += each) {
        const uint16_t bursts = Smaller(each, lines.count - line);
        if constexpr (LOADS) {
            DataCopyPad(local[line * lines.localPitch], global[line * lines.globalPitch],
                        DataCopyExtParams{bursts, bytes, globalGap, localGap, 0}, DataCopyPadExtParams<T>());
        } else {
            DataCopyPad(global[line * lines.globalPitch], local[line * lines.localPitch],
                        DataCopyExtParams{bursts, bytes, localGap, globalGap, 0});
        }
    }
}

// Where the elements that are on chip belong in a result.
struct SortedPart {
    int64_t offset;
    Lines lines;
    int32_t lanes;    // that each result has room for
    int32_t claimed;  // of a buffer of the output queue, in bytes
};

// VALUES and INDICES say what is wanted of the rows.
template <typename T, int32_t RUNS, SortOrder ORDER, bool VALUES, bool INDICES>
class Sorter {
public:
    __aicore__ inline void Init(const SortTiling* tiling, TileCursor<RUNS>* cursor)
    {
        plan = tiling;
        tile = cursor;
        part.lanes = plan->outLanes;
        part.claimed = 0;
        rows_ = tile->template Scratch<T>(plan->valuesAt);
        ranker.Init(tile->template Scratch<float>(plan->rankerAt), plan->capacity);
        if (plan->lineUp == LINE_UP_TABLE) {
            const SpaceTiling<RUNS>& space = *tile->space;
            int32_t lined[RUNS];
            for (int32_t run = 0; run < RUNS; ++run) {
                lined[run] = IsSorted(run) && space.box[run] > 1 ? 1 : space.rowLayout[run] * plan->pitch;
            }
            const int32_t lanes = (plan->tileRows - 1) * plan->pitch + plan->piece;
            BuildOffsets<T>(Table(plan->lineUpAt), {RUNS, lined, space.tileLayout, space.box, lanes, 0},
                            tile->template Temp<int32_t>());
        }
    }

    // Where to compute the tile that is to be sorted.
    __aicore__ inline LocalTensor<T> Input() const
    {
        PipeBarrier<PIPE_V>();
        return plan->lineUp == LINE_UP_NONE ? rows_ : ranker.IncomingRoom();
    }

    // For a tile of whole rows. From here on, its count is that of the elements that are kept.
    __aicore__ inline void Sort()
    {
        const int32_t keep = plan->outLength;
        const int32_t outer = Pieces(tile->rows, plan->outInner);
        const int32_t count = outer * keep * plan->outPitch;
        // Every record that a table picks has to be there, also in a tile that has fewer rows.
        const int32_t pitch = Rank(outer * plan->outInner, keep);
        if (plan->pickAt < 0) {
            ranker.PickFirst(tile->rows, keep);
        } else {
            BuildPickingTable(pitch);
            ranker.PickByTable(Table(plan->pickAt), count);
        }
        if constexpr (INDICES) {
            ranker.TakePositions(Indices(), plan->tileRows, plan->pitch, 0, count);
        }
        if constexpr (VALUES) {
            ranker.TakeValues(Values(), rows_, count);
        }
        PipeBarrier<PIPE_V>();
        Place(FirstRow(), tile->rows, 0, plan->kept, outer);
        tile->count = count;
    }

    // For a tile that has a piece of each row. The first `keep` of each follow one another.
    __aicore__ inline void SortPieces(const LocalTensor<T>& values, [[maybe_unused]] const LocalTensor<int32_t>& indices,
                                      int32_t keep)
    {
        Rank(tile->rows, keep);
        ranker.PickFirst(tile->rows, keep);
        if constexpr (INDICES) {
            ranker.TakePositions(indices, tile->rows, plan->pitch, FirstPosition(), tile->rows * keep);
        }
        ranker.TakeValues(values, rows_, tile->rows * keep);
        PipeBarrier<PIPE_V>();
    }

    __aicore__ inline LocalTensor<T> Values() const
    {
        return ranker.ValueRoom();
    }

    __aicore__ inline LocalTensor<int32_t> Indices() const
    {
        return ranker.IndexRoom();
    }

    // Says that what is on chip are `length` positions, from `position` on, of some rows at `outer` outer places.
    __aicore__ inline void Place(int64_t firstRow, int32_t rows, int32_t position, int32_t length, int32_t outer)
    {
        const int64_t inner = plan->inner;
        const int64_t firstOuter = inner == 1 ? firstRow : firstRow / inner;
        part.offset = (firstOuter * plan->kept + position) * inner + firstRow - firstOuter * inner;
        if (plan->outInner == inner) {
            part.lines = {length > 0 ? 1 : 0, outer * length * plan->outInner, 0, 0};
        } else {
            part.lines = {length, rows, plan->outPitch, inner};
        }
    }

    // The rows of a tile have consecutive numbers.
    __aicore__ inline int64_t FirstRow() const
    {
        int64_t row = 0;
        for (int32_t run = 0; run < RUNS; ++run) {
            row = IsSorted(run) ? row : row * tile->space->extent[run] + tile->start[run];
        }
        return row;
    }

    __aicore__ inline int32_t FirstPosition() const
    {
        int64_t position = 0;
        for (int32_t run = 0; run < RUNS; ++run) {
            position = IsSorted(run) ? tile->start[run] : position;
        }
        return static_cast<int32_t>(position);
    }

    const SortTiling* plan;
    TileCursor<RUNS>* tile;
    Ranker<T, ORDER> ranker;
    SortedPart part;

private:
    __aicore__ inline bool IsSorted(int32_t run) const
    {
        return ((tile->space->foldedRuns >> run) & 1) != 0;
    }

    __aicore__ inline LocalTensor<int32_t> Table(int32_t at) const
    {
        return tile->template Scratch<int32_t>(at);
    }

    __aicore__ inline int32_t Rank(int32_t rows, int32_t keep)
    {
        constexpr int32_t BLOCK = BLOCK_BYTES / sizeof(T);
        PipeBarrier<PIPE_V>();
        if (plan->lineUp == LINE_UP_BLOCKS) {
            const uint16_t blocks = Pieces(plan->piece, BLOCK);
            const DataCopyParams params(tile->rows, blocks, plan->tilePitch / BLOCK - blocks,
                                        plan->pitch / BLOCK - blocks);
            DataCopy(As<half>(rows_), As<half>(ranker.IncomingRoom()), params);
        } else if (plan->lineUp == LINE_UP_TABLE) {
            PermuteElements(rows_, ranker.IncomingRoom(), Table(plan->lineUpAt),
                            (tile->rows - 1) * plan->pitch + tile->length);
        }
        return ranker.SortRows(rows_, rows, plan->pitch, tile->rows, tile->length, keep);
    }

    __aicore__ inline void BuildPickingTable(int32_t pitch)
    {
        if (pitch == pickedPitch_) {
            return;
        }
        pickedPitch_ = pitch;
        const int32_t size[3] = {plan->tileRows / plan->outInner, plan->outLength, plan->outInner};
        const int32_t lanes = size[0] * size[1] * plan->outPitch;
        const int32_t to[3] = {size[1] * plan->outPitch, size[1] > 1 ? plan->outPitch : 0, plan->outPitch > 1 ? 1 : 0};
        const int32_t from[3] = {size[2] * pitch, 1, pitch};
        PipeBarrier<PIPE_V>();
        BuildTable(Table(plan->pickAt), {3, to, from, size, lanes, 0}, tile->template Temp<int32_t>(),
                   RECORD_WORDS * sizeof(float));
    }

    LocalTensor<T> rows_;
    int32_t pickedPitch_ = 0;
};

// A result that is computed from what a sort keeps.
template <typename T>
class SortedWriter {
public:
    __aicore__ inline void Init(GM_ADDR address, SortedPart* part)
    {
        global_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        part_ = part;
        at_ = part->claimed;
        part->claimed += part->lanes * sizeof(T);
    }

    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>& out) const
    {
        return As<T>(out[at_]);
    }

    __aicore__ inline void CopyOut(const LocalTensor<uint8_t>& out) const
    {
        CopyLines<false>(Get(out), global_[part_->offset], part_->lines);
    }

private:
    GlobalTensor<T> global_;
    const SortedPart* part_;
    int32_t at_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SORT_SORTER_H
