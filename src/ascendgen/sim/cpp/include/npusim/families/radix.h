// The 950 library's sort of a whole tensor.
// Words: Sort SortConfig SortType
#pragma once

#if __NPU_ARCH__ == 3510
#include "../../../runtime/radix/radix.h"
#include "../tensors.h"

namespace AscendC {

enum class SortType { RADIX_SORT, MERGE_SORT };

struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
};
inline constexpr SortConfig DEFAULT_SORT_CONFIG = {};

#define NPUSIM_LIST(...) __VA_ARGS__
#define NPUSIM_FORM(TYPES, OPERANDS, scratch, ...)                                                                \
    template <NPUSIM_LIST TYPES, bool isReuseSource = false, const SortConfig& config = DEFAULT_SORT_CONFIG>      \
    void Sort(const LocalTensor<T>& dst, __VA_ARGS__, uint32_t count, npusim::Site at = {})                       \
    {                                                                                                             \
        npusim::SortValues({"Sort", at}, config.isDescend, count, dst.view, NPUSIM_LIST OPERANDS, scratch, isReuseSource); \
    }
#define NPUSIM_SORT(TYPES, OPERANDS, ...)             \
    NPUSIM_FORM(TYPES, OPERANDS, {}, __VA_ARGS__)     \
    NPUSIM_FORM(TYPES, OPERANDS, scratch.view, __VA_ARGS__, const LocalTensor<uint8_t>& scratch)
NPUSIM_SORT((typename T), ({}, src.view, {}), const LocalTensor<T>& src)
NPUSIM_SORT((typename T), (order.view, src.view, {}), const LocalTensor<uint32_t>& order, const LocalTensor<T>& src)
NPUSIM_SORT((typename T, typename U), (order.view, src.view, indices.view), const LocalTensor<U>& order,
    const LocalTensor<T>& src, const LocalTensor<U>& indices)
#undef NPUSIM_SORT
#undef NPUSIM_FORM
#undef NPUSIM_LIST

}  // namespace AscendC
#endif
