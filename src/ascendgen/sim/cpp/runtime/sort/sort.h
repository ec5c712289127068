// Sorting. A record is 8 bytes: its score in the low ones, and its index in the high four.
#pragma once

#include "../vector.h"

namespace npusim {

constexpr int MERGED_LISTS = 4;
constexpr int64_t RECORD_BYTES = 8;

struct Merge {
    Local lists[MERGED_LISTS];
    int64_t lengths[MERGED_LISTS];
    int64_t validBits;
    int64_t repeats;
    bool stopsAtAnEnd;  // when any list runs out
};

// Sorts each run of 32 scores into records, the greatest first.
void SortRuns(const Call& call, const Local& dst, const Local& scores, const Local& indices, int64_t runs);
void MergeLists(const Call& call, const Local& dst, const Merge& merge);
// How many records of each list the last merge used.
const uint16_t* MergedCounts(const Call& call);
// The library's merge of `runs` sorted runs of 32 records into one.
void MergeRuns(const Call& call, const Local& records, const Local& scratch, int64_t runs);

}  // namespace npusim
