// The 950 library's sort of a whole tensor.
#pragma once

#include "../vector.h"

namespace npusim {

// Stable. An index tensor with no buffer is left out; with no source indices, they count from 0.
void SortValues(const Call& call, bool descends, int64_t count, const Local& dst, const Local& dstIndices,
    const Local& src, const Local& srcIndices, const Local& scratch, bool spoilsSource);

}  // namespace npusim
