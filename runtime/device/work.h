// Room for intermediate values, and the instructions whose form depends on a template parameter.
#ifndef ASCENDGEN_V1_DEVICE_WORK_H
#define ASCENDGEN_V1_DEVICE_WORK_H

#include "basics.h"

namespace ascendgen::v1 {

// Slots of four bytes an element from the front, and bit masks from the back.
class WorkArea {
public:
    __aicore__ inline void Init(TPipe* pipe, uint32_t elements, uint32_t bytesPerElement)
    {
        length = elements;
        bytes_ = elements * bytesPerElement;
        if (bytes_ > 0) {
            pipe->InitBuffer(buffer_, bytes_);
        }
    }

    template <typename T>
    __aicore__ inline LocalTensor<T> Slot(uint32_t slot)
    {
        return buffer_.GetWithOffset<T>(length, slot * length * sizeof(float));
    }

    // A slot whose value lasts from one tile to the next.
    template <typename T>
    __aicore__ inline LocalTensor<T> Kept(uint32_t slot)
    {
        return Slot<T>(slot);
    }

    __aicore__ inline LocalTensor<uint8_t> Mask(uint32_t index)
    {
        const uint32_t maskBytes = length / 4;  // twice what it needs, to keep it on a block boundary
        return buffer_.GetWithOffset<uint8_t>(maskBytes, bytes_ - (index + 1) * maskBytes);
    }

    // `src` in float, which needs the slot only if T is narrower.
    template <typename T>
    __aicore__ inline LocalTensor<float> Widen(uint32_t slot, const LocalTensor<T>& src, uint32_t count)
    {
        if constexpr (IsSameType<T, float>::value) {
            return src;
        } else {
            const LocalTensor<float> wide = Slot<float>(slot);
            Cast(wide, src, RoundMode::CAST_NONE, count);
            return wide;
        }
    }

    // Where to compute `dst` in float. Narrow completes it.
    template <typename T>
    __aicore__ inline LocalTensor<float> Result(uint32_t slot, const LocalTensor<T>& dst)
    {
        if constexpr (IsSameType<T, float>::value) {
            return dst;
        } else {
            return Slot<float>(slot);
        }
    }

    int32_t length = 0;  // of a slot

private:
    TBuf<TPosition::VECCALC> buffer_;
    uint32_t bytes_ = 0;
};

template <typename T>
__aicore__ inline void Narrow(const LocalTensor<T>& dst, const LocalTensor<float>& result, uint32_t count)
{
    if constexpr (!IsSameType<T, float>::value) {
        Cast(dst, result, RoundMode::CAST_RINT, count);
    }
}

// Duplicate, also for 64 bits on a chip that has no such instruction.
template <typename T>
__aicore__ inline void FillWith(const LocalTensor<T>& dst, typename Conditional<true, T, void>::type value,
                                int32_t count)
{
    if constexpr (sizeof(T) < sizeof(int64_t) || HAS_LONGS) {
        Duplicate(dst, value, count);
    } else {
        constexpr int32_t LANES = REPEAT_BLOCKS * BLOCK_BYTES / sizeof(T);
        for (int32_t first = 0; first < count; first += MOST_REPEATS * LANES) {
            const uint8_t repeats = Smaller(MOST_REPEATS, Pieces(count - first, LANES));
            for (int32_t word = 0; word < 2; ++word) {
                uint64_t lanes[2] = {uint64_t{0x5555555555555555} << word, 0};
                const uint32_t bits = static_cast<uint32_t>(static_cast<uint64_t>(value) >> (32 * word));
                Duplicate(As<uint32_t>(dst[first]), bits, lanes, repeats, 1, REPEAT_BLOCKS);
            }
        }
    }
}

// Keeps the bits. DataCopy moves whole blocks only.
template <typename To, typename From>
__aicore__ inline void CopyTile(const LocalTensor<To>& dst, const LocalTensor<From>& src, uint32_t count)
{
    const uint32_t blocks = Pieces<uint32_t>(count * sizeof(From), BLOCK_BYTES);
    DataCopy(As<uint16_t>(dst), As<uint16_t>(src), blocks * (BLOCK_BYTES / sizeof(uint16_t)));
}

template <typename T>
__aicore__ inline void WidenInto(const LocalTensor<float>& dst, const LocalTensor<T>& src, uint32_t count)
{
    if constexpr (IsSameType<T, float>::value) {
        CopyTile(dst, src, count);
    } else {
        Cast(dst, src, RoundMode::CAST_NONE, count);
    }
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_WORK_H
