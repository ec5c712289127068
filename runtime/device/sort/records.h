// Sorting with Sort32 and MrgSort. A record is a float score and a 32-bit payload. The greatest score comes first, and
// equal ones keep their order. Each function waits for earlier vector work.
#ifndef ASCENDGEN_V1_DEVICE_SORT_RECORDS_H
#define ASCENDGEN_V1_DEVICE_SORT_RECORDS_H

#include "../indices.h"
#include "tiling.h"

namespace ascendgen::v1 {

// Two areas of one size. The records are in `front`, in rows that lie `pitch` records apart.
struct Records {
    __aicore__ inline void Swap()
    {
        const LocalTensor<float> other = front;
        front = spare;
        spare = other;
    }

    LocalTensor<float> front;
    LocalTensor<float> spare;
    int32_t pitch;
};

// KeepMarked, after earlier vector work. The vector pipe is idle on return.
template <typename T>
__aicore__ inline int32_t TakeMarked(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                     const LocalTensor<uint8_t>& mask, int32_t count)
{
    PipeBarrier<PIPE_V>();
    const int32_t taken = KeepMarked(dst, src, mask, count);
    Order<HardEvent::V_S>();
    return taken;
}

// Merges up to four lists that start `stride` records apart. Some may be empty.
__aicore__ inline void MergeLists(const LocalTensor<float>& dst, const LocalTensor<float>& src, int32_t stride,
                                  const int32_t (&lengths)[MERGED_RUNS], int32_t repeats = 1)
{
    LocalTensor<float> lists[MERGED_RUNS] = {src, src, src, src};
    uint16_t counts[MERGED_RUNS] = {};
    int32_t used = 0;
    for (int32_t list = 0; list < MERGED_RUNS; ++list) {
        if (lengths[list] > 0) {
            lists[used] = src[list * stride * RECORD_WORDS];
            counts[used++] = static_cast<uint16_t>(lengths[list]);
        }
    }
    if (used == 1) {
        DataCopy(dst, lists[0], RoundedUp<int32_t>(counts[0], BLOCK_RECORDS) * RECORD_WORDS);
    } else {
        MrgSort(dst, MrgSortSrcList<float>(lists[0], lists[1], lists[2], lists[3]),
                MrgSort4Info(counts, false, static_cast<uint16_t>((1 << used) - 1), static_cast<uint8_t>(repeats)));
    }
}

// The sorted lists of one row. They start `stride` apart, and all but the last have one length.
struct Lists {
    int32_t count;
    int32_t stride;
    int32_t length;
    int32_t last;
};

__aicore__ inline void MergeRow(const LocalTensor<float>& dst, const LocalTensor<float>& src, const Lists& lists)
{
    const int32_t length = lists.length;
    // One call takes many groups only if their lists have no gaps between them.
    const int32_t even = length == lists.stride ? (lists.count - (lists.last < length ? 1 : 0)) / MERGED_RUNS : 0;
    if (even > 0) {
        MergeLists(dst, src, length, {length, length, length, length}, even);
    }
    for (int32_t first = even * MERGED_RUNS; first < lists.count; first += MERGED_RUNS) {
        const int32_t others = lists.count - first - 1;
        const int32_t at = first * lists.stride * RECORD_WORDS;
        const int32_t lengths[MERGED_RUNS] = {others > 0 ? length : lists.last,
            others > 1 ? length : others == 1 ? lists.last : 0, others > 2 ? length : others == 2 ? lists.last : 0,
            others > 3 ? length : others == 3 ? lists.last : 0};
        MergeLists(dst[at], src[at], lists.stride, lengths);
    }
}

// Sorts rows of `records.pitch` scores, which is a multiple of 32 or divides it. Rows within one run of 32 get mixed.
// Only the first `keep` of each row are sure to be right: each list is cut to that many before it is merged.
__aicore__ inline void SortRecords(Records& records, const LocalTensor<float>& scores,
                                   const LocalTensor<uint32_t>& payloads, int32_t rows, int32_t keep)
{
    const int32_t cut = RoundedUp(keep, BLOCK_RECORDS);
    PipeBarrier<PIPE_V>();
    Sort32(records.front, scores, payloads, Pieces(rows * records.pitch, SORT_RUN));
    for (Lists lists{records.pitch / SORT_RUN, SORT_RUN, SORT_RUN, SORT_RUN}; lists.count > 1; records.Swap()) {
        const bool isRegular = lists.last == lists.length && records.pitch == lists.count * lists.stride;
        lists.length = Smaller(lists.length, cut);
        lists.last = Smaller(lists.last, cut);
        PipeBarrier<PIPE_V>();
        if (isRegular && lists.length < lists.stride) {
            const uint16_t blocks = lists.length / BLOCK_RECORDS;
            const uint16_t gap = lists.stride / BLOCK_RECORDS - blocks;
            DataCopy(records.spare, records.front, DataCopyParams(rows * lists.count, blocks, gap, 0));
            PipeBarrier<PIPE_V>();
            records.Swap();
            records.pitch = lists.count * lists.length;
            lists.stride = lists.length;
        }
        if (isRegular && (lists.count % MERGED_RUNS == 0 || lists.count == 2)) {
            const int32_t length = lists.count == 2 ? lists.length / 2 : lists.length;  // halves are sorted too
            MergeLists(records.spare, records.front, length, {length, length, length, length},
                       rows * Pieces(lists.count, MERGED_RUNS));
        } else {
            for (int32_t at = 0; at < rows * records.pitch * RECORD_WORDS; at += records.pitch * RECORD_WORDS) {
                MergeRow(records.spare[at], records.front[at], lists);
            }
        }
        lists = {Pieces(lists.count, MERGED_RUNS), MERGED_RUNS * lists.stride, MERGED_RUNS * lists.length,
                 (lists.count - 1) % MERGED_RUNS * lists.length + lists.last};
    }
}

// The first `keep` records of one long row, into `dst`, without sorting the row. It is dealt into 2 * keep groups or
// more, and only scores that reach the keep-th greatest of the groups' maxima are sorted. False if those are too many.
// `temp` holds `length` words, and `room` as many.
__aicore__ inline bool SortLeaders(const LocalTensor<float>& dst, const LocalTensor<float>& scores,
                                   const LocalTensor<uint32_t>& payloads, int32_t length, int32_t keep,
                                   const LocalTensor<float>& temp, const LocalTensor<float>& room,
                                   const LocalTensor<uint8_t>& mask)
{
    constexpr int32_t LANES = REPEAT_BLOCKS * BLOCK_BYTES / sizeof(float);
    const int32_t groups = RoundedUp(2 * keep, LANES);
    const int32_t most = length / (2 * RECORD_WORDS * SORT_RUN) * SORT_RUN;
    Records records{room, room[most * RECORD_WORDS], groups};
    LocalTensor<float> greatest = scores;
    for (int32_t lines = length / groups; lines > 1; lines /= 2) {  // any that are left out only lower the bar
        PipeBarrier<PIPE_V>();
        Max(temp, greatest, greatest[lines / 2 * groups], lines / 2 * groups);
        greatest = temp;
    }
    SortRecords(records, temp, payloads, 1, keep);
    Order<HardEvent::V_S>();
    const float bar = records.front.GetValue((keep - 1) * RECORD_WORDS);
    Order<HardEvent::S_V>();
    CompareScalar(mask, scores, bar, CMPMODE::GE, RoundedUp(length, LANES));
    const int32_t count = TakeMarked(temp, scores, mask, length);
    if (count < keep || count > most) {
        return false;
    }
    const LocalTensor<uint32_t> leaders = As<uint32_t>(temp[most]);
    TakeMarked(leaders, payloads, mask, length);
    if (count % SORT_RUN != 0) {
        uint64_t tail[2] = {(uint64_t{1} << SORT_RUN) - (uint64_t{1} << count % SORT_RUN), 0};
        Duplicate(temp[count / SORT_RUN * SORT_RUN], -FLOAT_INF, tail, 1, 1, REPEAT_BLOCKS);
    }
    records.pitch = RoundedUp(count, SORT_RUN);
    SortRecords(records, temp, leaders, 1, keep);
    PipeBarrier<PIPE_V>();
    DataCopy(dst, records.front, RoundedUp(keep, BLOCK_RECORDS) * RECORD_WORDS);
    return true;
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SORT_RECORDS_H
