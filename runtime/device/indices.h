// Tiles of indices, and picking some lanes of a tile.
#ifndef ASCENDGEN_V1_DEVICE_INDICES_H
#define ASCENDGEN_V1_DEVICE_INDICES_H

#include "masks.h"

namespace ascendgen::v1 {

constexpr int32_t RECORD_WORDS = 2;
constexpr int32_t BLOCK_RECORDS = 4;
constexpr uint8_t EVEN_WORDS = 1;  // patterns of GatherMask
constexpr uint8_t ODD_WORDS = 2;

// A negative index counts from the end. It waits for earlier vector work.
__aicore__ inline void Wrap(const LocalTensor<int32_t>& index, int32_t extent, const LocalTensor<int32_t>& temp,
                            int32_t count)
{
    constexpr int32_t SIGN_BIT = 31;
    PipeBarrier<PIPE_V>();
    ShiftRight(temp, index, SIGN_BIT, count);
    PipeBarrier<PIPE_V>();
    Muls(temp, temp, -extent, count);
    PipeBarrier<PIPE_V>();
    Add(index, index, temp, count);
}

// Sets the bit of each index from `low` to `high`. Not every chip can order integers, but each can clamp them.
__aicore__ inline void MarkWithin(const LocalTensor<uint8_t>& mask, const LocalTensor<int32_t>& index, int32_t low,
                                  int32_t high, const LocalTensor<int32_t>& temp, int32_t count)
{
    PipeBarrier<PIPE_V>();
    Maxs(temp, index, low, count);
    PipeBarrier<PIPE_V>();
    Mins(temp, temp, high, count);
    PipeBarrier<PIPE_V>();
    Compare(mask, temp, index, CMPMODE::EQ, WholeRepeats<int32_t>(count));
}

// Moves the lanes whose bits are set to the front of `dst`, and returns how many they are. T has 2 or 4 bytes.
template <typename T>
__aicore__ inline int32_t KeepMarked(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                     const LocalTensor<uint8_t>& mask, int32_t count)
{
    const GatherMaskParams once(1, 1, REPEAT_BLOCKS, 1);
    uint64_t kept = 0;
    if constexpr (sizeof(T) == sizeof(uint16_t)) {
        GatherMask(As<uint16_t>(dst), As<uint16_t>(src), As<uint16_t>(mask), true, count, once, kept);
    } else {
        GatherMask(As<uint32_t>(dst), As<uint32_t>(src), As<uint32_t>(mask), true, count, once, kept);
    }
    return static_cast<int32_t>(kept);
}

// The even or odd words of the first `pairs` pairs in each of `rows` rows, one after the other.
template <typename T>
__aicore__ inline void TakeWords(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern, int32_t pairs,
                                 int32_t rows = 1, int32_t pitch = 0)
{
    const GatherMaskParams params(1, static_cast<uint16_t>(rows), static_cast<uint16_t>(pitch / BLOCK_RECORDS), 0);
    uint64_t taken = 0;
    GatherMask(dst, src, pattern, true, RECORD_WORDS * pairs, params, taken);
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_INDICES_H
