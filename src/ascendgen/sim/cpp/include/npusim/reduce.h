// Reductions of a tensor, of each repeat, of each block and of each pair.
#pragma once

#include "operands.h"

namespace AscendC {

// In the order of npusim::Reduction.
enum class ReduceType : uint8_t { SUM, MAX, MIN };

}  // namespace AscendC

namespace npusim {

inline void ReduceEach(const Call& call, AscendC::ReduceType kind, Group group, const Extent& extent, const Local& dst,
    const Local& src, int64_t dstRepStride, Field<uint16_t> srcBlkStride, Field<uint16_t> srcRepStride,
    AscendC::ReduceOrder order = AscendC::ReduceOrder::ORDER_ONLY_VALUE)
{
    ReduceGroups(call, static_cast<Reduction>(kind), group, extent, dst, dstRepStride,
        Strided(call, src, srcBlkStride, srcRepStride),
        kind == AscendC::ReduceType::SUM ? ResultOrder::Value : static_cast<ResultOrder>(order));
}

}  // namespace npusim

namespace AscendC {

template <typename T, bool isSetMask = true>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch, int32_t count,
    npusim::Site at = {})
{
    npusim::Reduce({"ReduceSum", at}, npusim::Reduction::Sum, npusim::Counted(count), dst.view, npusim::Whole(src.view),
        scratch.view, false);
}

template <typename T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch, npusim::Mask mask,
    int32_t repeats, npusim::Field<uint16_t> srcRepStride, npusim::Site at = {})
{
    const npusim::Call call = {"ReduceSum", at};
    npusim::Reduce(call, npusim::Reduction::Sum, mask.Over(repeats), dst.view,
        npusim::Strided<uint8_t>(call, src.view, 1, srcRepStride), scratch.view, false);
}

#define NPUSIM_EXTREME(Kind, TYPE)                                                                                \
    template <typename T>                                                                                         \
    void Reduce##Kind(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,        \
        int32_t count, bool withIndex = false, npusim::Site at = {})                                              \
    {                                                                                                             \
        npusim::Reduce({"Reduce" #Kind, at}, npusim::Reduction::Kind, npusim::Counted(count), dst.view,           \
            npusim::Whole(src.view), scratch.view, withIndex);                                                    \
    }                                                                                                             \
    template <typename T>                                                                                         \
    void Reduce##Kind(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,        \
        npusim::Mask mask, int32_t repeats, npusim::Field<uint16_t> srcRepStride, bool withIndex = false,         \
        npusim::Site at = {})                                                                                     \
    {                                                                                                             \
        const npusim::Call call = {"Reduce" #Kind, at};                                                           \
        npusim::Reduce(call, npusim::Reduction::Kind, mask.Over(repeats), dst.view,                               \
            npusim::Strided<uint8_t>(call, src.view, 1, srcRepStride), scratch.view, withIndex);                  \
    }                                                                                                             \
    template <typename T, bool isSetMask = true>                                                                  \
    void WholeReduce##Kind(const LocalTensor<T>& dst, const LocalTensor<T>& src, npusim::Mask mask, int32_t repeats, \
        int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,                                         \
        ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, npusim::Site at = {})                                 \
    {                                                                                                             \
        npusim::ReduceEach({"WholeReduce" #Kind, at}, ReduceType::TYPE, npusim::Group::Repeat,                    \
            mask.Over(repeats, isSetMask), dst.view, src.view, dstRepStride, srcBlkStride, srcRepStride, order);  \
    }
NPUSIM_EXTREME(Max, MAX)
NPUSIM_EXTREME(Min, MIN)
#undef NPUSIM_EXTREME

template <typename T, bool isSetMask = true, typename U = T>
void WholeReduceSum(const LocalTensor<U>& dst, const LocalTensor<T>& src, npusim::Mask mask, int32_t repeats,
    int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride, npusim::Site at = {})
{
    npusim::ReduceEach({"WholeReduceSum", at}, ReduceType::SUM, npusim::Group::Repeat, mask.Over(repeats, isSetMask),
        dst.view, src.view, dstRepStride, srcBlkStride, srcRepStride);
}

template <typename T, bool isSetMask = true, typename U = T>
void RepeatReduceSum(const LocalTensor<U>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t mask, int32_t,
    int32_t srcBlkStride, int32_t dstRepStride, int32_t srcRepStride, npusim::Site at = {})
{
    WholeReduceSum<T, isSetMask>(dst, src, mask, repeats, dstRepStride, srcBlkStride, srcRepStride, at);
}

// These take the repeats before the mask.
#define NPUSIM_WITHIN_REPEAT(Name, TYPE, GROUP)                                                                   \
    template <typename T, bool isSetMask = true>                                                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, npusim::Mask mask,           \
        int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride, npusim::Site at = {})                   \
    {                                                                                                             \
        npusim::ReduceEach({#Name, at}, ReduceType::TYPE, npusim::Group::GROUP, mask.Over(repeats, isSetMask),    \
            dst.view, src.view, dstRepStride, srcBlkStride, srcRepStride);                                        \
    }
NPUSIM_WITHIN_REPEAT(BlockReduceSum, SUM, Block)
NPUSIM_WITHIN_REPEAT(BlockReduceMax, MAX, Block)
NPUSIM_WITHIN_REPEAT(BlockReduceMin, MIN, Block)
NPUSIM_WITHIN_REPEAT(PairReduceSum, SUM, Pair)
#undef NPUSIM_WITHIN_REPEAT

// The names of version 9.1.
#define NPUSIM_BY_TYPE(Name, GROUP, DEFAULT_ORDER)                                                                \
    template <ReduceType kind, typename T, typename U, bool isSetMask = true>                                     \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, npusim::Mask mask, int32_t repeats,           \
        int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,                                         \
        ReduceOrder order = ReduceOrder::DEFAULT_ORDER, npusim::Site at = {})                                     \
    {                                                                                                             \
        npusim::ReduceEach({#Name, at}, kind, npusim::Group::GROUP, mask.Over(repeats, isSetMask), dst.view,      \
            src.view, dstRepStride, srcBlkStride, srcRepStride, order);                                           \
    }
NPUSIM_BY_TYPE(ReduceRepeat, Repeat, ORDER_VALUE_INDEX)
NPUSIM_BY_TYPE(ReduceDataBlock, Block, ORDER_ONLY_VALUE)
NPUSIM_BY_TYPE(ReducePairElem, Pair, ORDER_ONLY_VALUE)
#undef NPUSIM_BY_TYPE

}  // namespace AscendC
