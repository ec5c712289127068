// Putting values that are on chip in order. Only scores are sorted: the values follow with a Gather, and keep their bits.
#ifndef ASCENDGEN_V1_DEVICE_SORT_RANKER_H
#define ASCENDGEN_V1_DEVICE_SORT_RANKER_H

#include "../tables.h"
#include "scores.h"

namespace ascendgen::v1 {

// Sort or merge, then pick the records that are wanted, then take what belongs to them. Each step waits for earlier
// vector work. A record's payload is the place of its value, as a lane's number times 4.
template <typename T, SortOrder ORDER>
class Ranker {
public:
    // For each element of the capacity, `room` has 20.5 bytes, and 8 more for a T of 8 bytes.
    __aicore__ inline void Init(const LocalTensor<float>& room, int32_t capacity)
    {
        capacity_ = capacity;
        records_ = {room, room[2 * capacity], 0};
        incoming_ = As<T>(room);
        lanes_ = As<int32_t>(room[4 * capacity]);
        valid_ = As<uint8_t>(room[5 * capacity]);
        flags_ = valid_[capacity / 4];
        pairs_ = As<int32_t>(valid_[sizeof(T) == sizeof(int64_t) ? capacity / 2 : 0]);
        scorer_.Init(valid_, flags_);
        Duplicate(lanes_, 0, BLOCK_WORDS);
        Order<HardEvent::V_S>();
        for (int32_t lane = 1; lane < BLOCK_WORDS; ++lane) {
            lanes_.SetValue(lane, lane * WORD_BYTES);
        }
        Order<HardEvent::S_V>();
        for (int32_t filled = BLOCK_WORDS; filled < capacity; filled *= 2) {
            Adds(lanes_[filled], lanes_, filled * WORD_BYTES, Smaller(filled, capacity - filled));
            PipeBarrier<PIPE_V>();
        }
    }

    // Of `rows` rows that lie `pitch` apart, the first `validRows` have `length` values each, and the rest is junk.
    // Returns how far apart the rows of records lie.
    __aicore__ inline int32_t SortRows(const LocalTensor<T>& x, int32_t rows, int32_t pitch, int32_t validRows,
                                       int32_t length, int32_t keep)
    {
        MarkRows(pitch, validRows, length);
        const int32_t digits = scorer_.First(records_.spare, Half(records_.spare), x, Lanes(rows * pitch), 0);
        if (digits > 1 || !Filter(rows, pitch, keep)) {
            SortByDigits(x, digits, rows, pitch, keep);
        }
        if (pitch < SORT_RUN) {
            RegroupRows(rows);
        }
        return records_.pitch;
    }

    // Of four sorted lists that lie `stride` apart. At least `keep` records result.
    __aicore__ inline void Merge(const LocalTensor<T>& x, int32_t stride, const int32_t (&lengths)[MERGED_RUNS],
                                 int32_t keep)
    {
        const LocalTensor<float> scores = records_.spare;
        int32_t first = 0;
        int32_t end = 0;
        for (int32_t list = MERGED_RUNS - 1; list >= 0; --list) {
            first = lengths[list] > 0 ? list * stride : first;
            end = end == 0 && lengths[list] > 0 ? list * stride + RoundedUp(lengths[list], SORT_RUN) : end;
        }
        MarkLists(stride, lengths);
        const int32_t digits = scorer_.First(scores, Half(scores), x, Lanes(end), first);
        if (digits > 1) {
            SortByDigits(x, digits, 1, end, keep);
            return;
        }
        PipeBarrier<PIPE_V>();
        for (int32_t list = 0, at = 0; list < MERGED_RUNS; ++list, at += stride) {
            if (lengths[list] > 0) {  // they are in order already, and this only makes records of them
                Sort32(records_.front[at * RECORD_WORDS], scores[at], As<uint32_t>(lanes_[at]),
                       Pieces(lengths[list], SORT_RUN));
            }
        }
        PipeBarrier<PIPE_V>();
        MergeLists(records_.spare, records_.front, stride, lengths);
        records_.Swap();
    }

    // The first `keep` of each row, one row after the other.
    __aicore__ inline void PickFirst(int32_t rows, int32_t keep)
    {
        const bool isDense = rows == 1 || keep == records_.pitch;
        PipeBarrier<PIPE_V>();
        TakeWords(records_.spare, records_.front, ODD_WORDS, isDense ? rows * keep : keep, isDense ? 1 : rows,
                  isDense ? 0 : records_.pitch);
    }

    // `table` has the offset of each record, in bytes.
    __aicore__ inline void PickByTable(const LocalTensor<int32_t>& table, int32_t count)
    {
        PipeBarrier<PIPE_V>();
        Gather(records_.spare, records_.front, As<uint32_t>(table), WORD_BYTES, count);
    }

    // In place of a sort: `places` are as payloads would be.
    __aicore__ inline void PickPlaces(const LocalTensor<int32_t>& places, int32_t count)
    {
        PipeBarrier<PIPE_V>();
        DataCopy(Places(), places, RoundedUp(count, BLOCK_WORDS));
    }

    // The position of each picked value in its row, counted from `first`.
    __aicore__ inline void TakePositions(const LocalTensor<int32_t>& dst, int32_t rows, int32_t pitch, int32_t first,
                                         int32_t count)
    {
        const LocalTensor<int32_t> starts = As<int32_t>(Half(records_.front));
        PipeBarrier<PIPE_V>();
        ShiftRight(dst, Places(), 2, count);
        if (rows > 1) {
            RowsOf(records_.front, Places(), pitch, count);
            Cast(starts, records_.front, RoundMode::CAST_FLOOR, count);
            PipeBarrier<PIPE_V>();
            Muls(starts, starts, pitch, count);
            PipeBarrier<PIPE_V>();
            Sub(dst, dst, starts, count);
        }
        if (first != 0) {
            PipeBarrier<PIPE_V>();
            Adds(dst, dst, first, count);
        }
    }

    __aicore__ inline void TakeIndices(const LocalTensor<int32_t>& dst, const LocalTensor<int32_t>& indices,
                                       int32_t count)
    {
        PipeBarrier<PIPE_V>();
        Gather(dst, indices, As<uint32_t>(Places()), 0, count);
    }

    // This comes last, since it spoils what was picked.
    __aicore__ inline void TakeValues(const LocalTensor<T>& dst, const LocalTensor<T>& x, int32_t count)
    {
        LocalTensor<int32_t> offsets = Places();
        PipeBarrier<PIPE_V>();
        if constexpr (sizeof(T) == sizeof(half)) {
            ShiftRight(offsets, offsets, 1, count);
            PipeBarrier<PIPE_V>();
        } else if constexpr (sizeof(T) == sizeof(int64_t)) {
            PairOffsets(count);
            offsets = pairs_;
        }
        PermuteElements(dst, x, offsets, count);
    }

    // Room for what is taken, until the next sort.
    __aicore__ inline LocalTensor<T> ValueRoom() const
    {
        return As<T>(records_.front);
    }

    __aicore__ inline LocalTensor<int32_t> IndexRoom() const
    {
        return As<int32_t>(Half(records_.spare));
    }

    // Room for values that have still to be put in rows.
    __aicore__ inline LocalTensor<T> IncomingRoom() const
    {
        return incoming_;
    }

    // Room for a table, once nothing more is to be sorted.
    __aicore__ inline LocalTensor<int32_t> LastRoom() const
    {
        return lanes_;
    }

private:
    static constexpr int32_t WORD_BYTES = sizeof(float);
    static constexpr int32_t BLOCK_WORDS = BLOCK_BYTES / WORD_BYTES;

    __aicore__ inline static int32_t Lanes(int32_t count)
    {
        return static_cast<int32_t>(WholeRepeats<float>(count));
    }

    __aicore__ inline LocalTensor<float> Half(const LocalTensor<float>& area) const
    {
        return area[capacity_];
    }

    __aicore__ inline LocalTensor<int32_t> Places() const
    {
        return As<int32_t>(records_.spare);
    }

    // Rounded down, this is the row of each place. The half keeps it clear of whole numbers.
    __aicore__ inline void RowsOf(const LocalTensor<float>& dst, const LocalTensor<int32_t>& places, int32_t pitch,
                                  int32_t count) const
    {
        Cast(dst, places, RoundMode::CAST_RINT, count);
        PipeBarrier<PIPE_V>();
        Adds(dst, dst, 0.5f * WORD_BYTES, count);
        PipeBarrier<PIPE_V>();
        Muls(dst, dst, 1.0f / static_cast<float>(pitch * WORD_BYTES), count);
        PipeBarrier<PIPE_V>();
    }

    __aicore__ inline void MarkRows(int32_t pitch, int32_t rows, int32_t length)
    {
        if (pitch == marked_[0] && rows == marked_[1] && length == marked_[2]) {
            return;
        }
        marked_[0] = pitch;
        marked_[1] = rows;
        marked_[2] = length;
        const LocalTensor<float> place = records_.front;
        const LocalTensor<float> row = Half(place);
        PipeBarrier<PIPE_V>();
        RowsOf(place, lanes_, pitch, capacity_);
        if (rows > 1 && length < pitch) {
            Cast(row, place, RoundMode::CAST_FLOOR, capacity_);
            PipeBarrier<PIPE_V>();
            Sub(row, place, row, capacity_);
            PipeBarrier<PIPE_V>();
            CompareScalar(flags_, row, static_cast<float>(length) / static_cast<float>(pitch), CMPMODE::LT, capacity_);
        }
        const float end = static_cast<float>((rows - 1) * pitch + length) / static_cast<float>(pitch);
        CompareScalar(valid_, place, end, CMPMODE::LT, capacity_);
        if (rows > 1 && length < pitch) {
            PipeBarrier<PIPE_V>();
            MaskAnd(valid_, valid_, flags_, capacity_);
        }
    }

    __aicore__ inline void MarkLists(int32_t stride, const int32_t (&lengths)[MERGED_RUNS])
    {
        const LocalTensor<float> beyond = records_.front;
        marked_[0] = 0;
        PipeBarrier<PIPE_V>();
        Cast(beyond, lanes_, RoundMode::CAST_RINT, MERGED_RUNS * stride);
        PipeBarrier<PIPE_V>();
        for (int32_t list = 0, at = 0; list < MERGED_RUNS; ++list, at += stride) {
            Adds(beyond[at], beyond[at], static_cast<float>(-WORD_BYTES * (at + lengths[list])), stride);
        }
        PipeBarrier<PIPE_V>();
        CompareScalar(valid_, beyond, 0.0f, CMPMODE::LT, MERGED_RUNS * stride);
    }

    // The scores are in the spare area, and stay there if this returns false.
    __aicore__ inline bool Filter(int32_t rows, int32_t pitch, int32_t keep)
    {
        if (pitch < FILTERED_LENGTH || pitch < FILTERED_RATIO * keep || resting_-- > 0) {
            return false;
        }
        constexpr int32_t REST = 8;  // after a row full of ties, others are likely to be the same
        records_.pitch = RoundedUp(keep, BLOCK_RECORDS);
        for (int32_t row = 0; row < rows; ++row) {
            if (!SortLeaders(records_.front[row * records_.pitch * RECORD_WORDS], records_.spare[row * pitch],
                             As<uint32_t>(lanes_[row * pitch]), pitch, keep, Half(records_.spare), Half(records_.front),
                             flags_)) {
                resting_ = REST;
                return false;
            }
        }
        resting_ = 0;
        return true;
    }

    // The lowest digit is in the spare area. Only the sort by the highest may drop anything.
    __aicore__ inline void SortByDigits(const LocalTensor<T>& x, int32_t digits, int32_t rows, int32_t pitch,
                                        int32_t keep)
    {
        const int32_t count = RoundedUp(rows * pitch, SORT_RUN);
        records_.pitch = pitch;
        SortRecords(records_, records_.spare, As<uint32_t>(lanes_), rows, digits == 1 ? keep : pitch);
        for (int32_t digit = 1; digit < digits; ++digit) {
            const LocalTensor<uint32_t> order = As<uint32_t>(records_.spare);
            const LocalTensor<float> scores = Half(records_.spare);
            PickFirst(1, count);
            scorer_.Digit(records_.front, Half(records_.front), x, Lanes(count), digit);
            PipeBarrier<PIPE_V>();
            Gather(scores, records_.front, order, 0, count);
            SortRecords(records_, scores, order, rows, digit == digits - 1 ? keep : pitch);
        }
    }

    // Rows that share a run of 32 have been sorted as one. Sorting by row parts them, and keeps the order within each.
    __aicore__ inline void RegroupRows(int32_t rows)
    {
        const int32_t count = RoundedUp(rows * records_.pitch, SORT_RUN);
        const LocalTensor<int32_t> scores = As<int32_t>(Half(records_.spare));
        int32_t places = 2;
        while ((1 << places) < records_.pitch * WORD_BYTES) {
            ++places;
        }
        PickFirst(1, count);
        PipeBarrier<PIPE_V>();
        ShiftRight(scores, Places(), places, count);
        PipeBarrier<PIPE_V>();
        Muls(scores, scores, -1, count);
        PipeBarrier<PIPE_V>();
        Adds(scores, scores, 0x40000000, count);
        SortRecords(records_, As<float>(scores), As<uint32_t>(Places()), rows, records_.pitch);
    }

    // An offset for each word of each value. A cast from int32 fills the low word, and one from float the high.
    __aicore__ inline void PairOffsets(int32_t count)
    {
        const LocalTensor<float> high = records_.spare;
        ShiftLeft(Places(), Places(), 1, count);
        PipeBarrier<PIPE_V>();
        Cast(As<int64_t>(pairs_), Places(), RoundMode::CAST_NONE, count);
        PipeBarrier<PIPE_V>();
        Cast(high, Places(), RoundMode::CAST_RINT, count);
        PipeBarrier<PIPE_V>();
        Adds(high, high, static_cast<float>(WORD_BYTES), count);
        PipeBarrier<PIPE_V>();
        Muls(high, high, 0x1p32f, count);
        PipeBarrier<PIPE_V>();
        Cast(As<int64_t>(records_.front), high, RoundMode::CAST_RINT, count);
        PipeBarrier<PIPE_V>();
        Add(pairs_, pairs_, As<int32_t>(records_.front), 2 * count);
        PipeBarrier<PIPE_V>();
    }

    Scorer<T, ORDER> scorer_;
    Records records_;
    LocalTensor<T> incoming_;
    LocalTensor<int32_t> lanes_;
    LocalTensor<int32_t> pairs_;
    LocalTensor<uint8_t> valid_;
    LocalTensor<uint8_t> flags_;
    int32_t capacity_;
    int32_t marked_[3] = {};  // the pitch, rows and length that `valid_` is for
    int32_t resting_ = 0;     // tiles until the filter is tried again
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SORT_RANKER_H
