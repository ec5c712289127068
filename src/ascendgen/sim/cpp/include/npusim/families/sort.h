// Sorting in runs of 32, and merging.
// Words: Sort32 Sort MrgSort* GetMrgSortResult GetSortLen GetSortOffset Concat Extract
#pragma once

#include "../../../runtime/sort/sort.h"
#include "../rearrange.h"

namespace AscendC {

constexpr int32_t MRG_SORT_ELEMENT_LEN = npusim::MERGED_LISTS;

struct MrgSort4Info {
    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t* lengths, bool suspends, uint16_t valid, npusim::Field<uint8_t> repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]}, ifExhaustedSuspension(suspends),
          validBit(valid), repeatTimes(repeats)
    {}

    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    npusim::Field<uint8_t> repeatTimes = 1;
};

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() = default;
    MrgSortSrcList(const LocalTensor<T>& a, const LocalTensor<T>& b, const LocalTensor<T>& c, const LocalTensor<T>& d)
        : src1(a), src2(b), src3(c), src4(d)
    {}

    LocalTensor<T> src1;
    LocalTensor<T> src2;
    LocalTensor<T> src3;
    LocalTensor<T> src4;
};

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
    int32_t repeats, npusim::Site at = {})
{
    npusim::SortRuns({"Sort32", at}, dst.view, scores.view, indices.view, repeats);
}

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params, npusim::Site at = {})
{
    const uint16_t* lengths = params.elementLengths;
    npusim::MergeLists({"MrgSort", at}, dst.view, {{src.src1.view, src.src2.view, src.src3.view, src.src4.view},
        {lengths[0], lengths[1], lengths[2], lengths[3]}, params.validBit, params.repeatTimes.given,
        params.ifExhaustedSuspension});
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const uint16_t lengths[4], uint32_t used[4],
    uint16_t validBit, int32_t repeats, npusim::Site at = {})
{
    MrgSort(dst, src, {lengths, isExhaustedSuspension, validBit, repeats}, at);
    for (int list = 0; isExhaustedSuspension && list < MRG_SORT_ELEMENT_LEN; ++list) {
        used[list] = npusim::MergedCounts({"MrgSort", at})[list];
    }
}

inline void GetMrgSortResult(uint16_t& a, uint16_t& b, uint16_t& c, uint16_t& d, npusim::Site at = {})
{
    const uint16_t* used = npusim::MergedCounts({"GetMrgSortResult", at});
    a = used[0];
    b = used[1];
    c = used[2];
    d = used[3];
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
    const LocalTensor<T>& scratch, int32_t repeats, npusim::Site at = {})
{
    npusim::SortRuns({"Sort", at}, dst.view, scores.view, indices.view, repeats);
    if (isFullSort) {
        npusim::MergeRuns({"Sort", at}, dst.view, scratch.view, repeats);
    }
}

// Only older chips need the scores rearranged.
template <typename T>
void Concat(LocalTensor<T>& scores, const LocalTensor<T>& src, const LocalTensor<T>&, int32_t)
{
    scores = src;
}

template <typename T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices, const LocalTensor<T>& records,
    int32_t repeats, npusim::Site at = {})
{
    npusim::CheckField({"Extract", at}, "the repeat count", repeats, 0, MAX_REPEAT_TIMES);
    const GatherMaskParams params = {1, repeats, DEFAULT_REPEAT_STRIDE, 0};
    uint64_t kept;
    GatherMask(scores, records, sizeof(T) == sizeof(float) ? 1 : 3, false, 0, params, kept, at);
    pipe_barrier(PIPE_V, at);
    GatherMask(indices, records.template ReinterpretCast<uint32_t>(), 2, false, 0, params, kept, at);
}

template <typename T>
constexpr uint32_t GetSortOffset(uint32_t records)
{
    return records * (npusim::RECORD_BYTES / sizeof(T));
}

template <typename T>
constexpr uint32_t GetSortLen(uint32_t records)
{
    return GetSortOffset<T>(records);
}

}  // namespace AscendC
