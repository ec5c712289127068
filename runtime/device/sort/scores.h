// The order of each dtype, as float scores for the vector unit and as integers for the scalar unit.
#ifndef ASCENDGEN_V1_DEVICE_SORT_SCORES_H
#define ASCENDGEN_V1_DEVICE_SORT_SCORES_H

#include "../masks.h"
#include "records.h"

namespace ascendgen::v1 {

// NaN comes last in the first two. LARGEST is descending with NaN first. 0 and -0 are equal.
enum class SortOrder { ASCENDING, DESCENDING, LARGEST };

// Where one score cannot tell all values apart, each has several digits, and a stable sort by each in turn orders them.
// That is decided for each tile: a float32 needs two only beside a NaN, and integers several only if they lie far apart.
// No score is NaN or -0, for which the sort instructions are not documented.
template <typename T, SortOrder ORDER>
class Scorer {
public:
    // Lanes that are not `valid` get -inf. Where there are several digits, no valid lane has that in its last.
    __aicore__ inline void Init(const LocalTensor<uint8_t>& valid, const LocalTensor<uint8_t>& flags)
    {
        valid_ = valid;
        flags_ = flags;
    }

    // Puts the lowest digit in `dst`, and returns how many there are. `count` is whole repeats.
    __aicore__ inline int32_t First(const LocalTensor<float>& dst, const LocalTensor<float>& temp,
                                    const LocalTensor<T>& x, int32_t count, int32_t validLane)
    {
        PipeBarrier<PIPE_V>();
        if constexpr (IS_FLOAT) {
            return FromFloats(dst, temp, x, count);
        } else {
            uint32_t middle = 0;
            if (!AreClose(dst, temp, x, count, validLane, middle)) {
                Digit(dst, temp, x, count, 0);
                return sizeof(T) == sizeof(int64_t) ? 3 : 2;
            }
            Adds(As<int32_t>(dst), As<int32_t>(Word(dst, x, EVEN_WORDS, count)), static_cast<int32_t>(0U - middle),
                 count);
            FromDigits(dst, count);
            return 1;
        }
    }

    __aicore__ inline void Digit(const LocalTensor<float>& dst, [[maybe_unused]] const LocalTensor<float>& temp,
                                 [[maybe_unused]] const LocalTensor<T>& x, int32_t count, [[maybe_unused]] int32_t digit)
    {
        PipeBarrier<PIPE_V>();
        if constexpr (IS_FLOAT) {
            Duplicate(dst, 0.0f, count);
            Otherwise(dst, flags_, ORDER == SortOrder::LARGEST ? 1.0f : -1.0f, count);
            Otherwise(dst, valid_, -FLOAT_INF, count);
        } else {
            const LocalTensor<uint32_t> bits = As<uint32_t>(dst);
            if (digit == 0) {
                LowBits(bits, Word(dst, x, EVEN_WORDS, count), DIGIT_BITS, 0, count);
            } else if (sizeof(T) == sizeof(int32_t) || digit == 2) {
                const LocalTensor<uint32_t> top = Word(dst, x, ODD_WORDS, count);
                if constexpr (IS_UNSIGNED) {
                    ShiftRight(bits, top, digit == 2 ? DIGIT_BITS - SPARE_BITS : DIGIT_BITS, count);
                } else {
                    ShiftRight(As<int32_t>(dst), As<int32_t>(top),
                               static_cast<int32_t>(digit == 2 ? DIGIT_BITS - SPARE_BITS : DIGIT_BITS), count);
                }
            } else {
                LowBits(As<uint32_t>(temp), Word(temp, x, ODD_WORDS, count), DIGIT_BITS - SPARE_BITS, SPARE_BITS, count);
                ShiftRight(bits, Word(dst, x, EVEN_WORDS, count), DIGIT_BITS, count);
                PipeBarrier<PIPE_V>();
                Add(As<int32_t>(dst), As<int32_t>(dst), As<int32_t>(temp), count);
            }
            FromDigits(dst, count);
        }
    }

    // Of one element. The smaller comes first.
    __aicore__ inline static int64_t Ordinal(const LocalTensor<T>& x, int32_t lane)
    {
        int64_t value = 0;
        if constexpr (IS_FLOAT) {
            constexpr int64_t SIGN = int64_t{1} << (8 * sizeof(T) - 1);
            constexpr int64_t INFINITE = sizeof(T) == sizeof(float) ? 0x7f800000 :
                IsSameType<T, half>::value ? 0x7c00 : 0x7f80;
            if constexpr (sizeof(T) == sizeof(float)) {
                value = As<uint32_t>(x).GetValue(lane);
            } else {
                value = As<uint16_t>(x).GetValue(lane);
            }
            if ((value & ~SIGN) > INFINITE) {
                return ORDER == SortOrder::LARGEST ? -SIGN : SIGN;
            }
            value = value < SIGN ? value : SIGN - value;
        } else if constexpr (IsSameType<T, uint64_t>::value) {
            value = static_cast<int64_t>(x.GetValue(lane) ^ (uint64_t{1} << 63));
        } else {
            value = x.GetValue(lane);
        }
        return ORDER == SortOrder::ASCENDING ? value : ~value;
    }

private:
    static constexpr bool IS_FLOAT = sizeof(T) == sizeof(half) || IsSameType<T, float>::value;
    static constexpr bool IS_UNSIGNED = IsSameType<T, uint32_t>::value || IsSameType<T, uint64_t>::value;
    static constexpr uint32_t DIGIT_BITS = 30;
    static constexpr uint32_t SPARE_BITS = 32 - DIGIT_BITS;

    __aicore__ inline int32_t FromFloats(const LocalTensor<float>& dst, [[maybe_unused]] const LocalTensor<float>& temp,
                                         const LocalTensor<T>& x, int32_t count)
    {
        constexpr float GREATEST = 0x1.fffffep127f;
        LocalTensor<float> wide = dst;
        if constexpr (sizeof(T) == sizeof(float)) {
            wide = x;
        } else {
            Cast(dst, x, RoundMode::CAST_NONE, count);
            PipeBarrier<PIPE_V>();
        }
        if constexpr (ORDER == SortOrder::ASCENDING) {
            Muls(dst, wide, -1.0f, count);
            PipeBarrier<PIPE_V>();
            wide = dst;
        }
        Adds(dst, wide, 0.0f, count);  // -0 becomes 0
        if constexpr (sizeof(T) == sizeof(float)) {
            Otherwise(dst, valid_, -FLOAT_INF, count);
            PipeBarrier<PIPE_V>();
            Compare(flags_, dst, dst, CMPMODE::EQ, count);
            if (TakeMarked(temp, dst, flags_, count) == count) {
                return 1;
            }
            Otherwise(dst, flags_, 0.0f, count);
            return 2;
        } else {
            // No 16-bit float is as large as GREATEST, so that can stand for infinity, and infinity for NaN.
            PipeBarrier<PIPE_V>();
            Compare(flags_, dst, dst, CMPMODE::EQ, count);
            PipeBarrier<PIPE_V>();
            if constexpr (ORDER == SortOrder::LARGEST) {
                Mins(dst, dst, GREATEST, count);
            } else {
                Maxs(dst, dst, -GREATEST, count);
            }
            Otherwise(dst, flags_, ORDER == SortOrder::LARGEST ? FLOAT_INF : -FLOAT_INF, count);
            Otherwise(dst, valid_, -FLOAT_INF, count);
            return 1;
        }
    }

    // Whether all lie within 2^28 of one number, so that their low words, less its own, put them in order.
    __aicore__ inline bool AreClose(const LocalTensor<float>& distance, const LocalTensor<float>& temp,
                                    const LocalTensor<T>& x, int32_t count, int32_t validLane, uint32_t& middle)
    {
        constexpr float REACH = 0x1p27f;
        constexpr float PRECISE = 0x1p49f;  // below this, rounding to float moves nothing by much of REACH
        if constexpr (sizeof(T) == sizeof(int64_t)) {
            Cast(distance, As<int64_t>(x), RoundMode::CAST_RINT, count);
        } else {
            Cast(distance, As<int32_t>(x), RoundMode::CAST_RINT, count);
        }
        Order<HardEvent::V_S>();
        const float one = distance.GetValue(validLane);
        Order<HardEvent::S_V>();
        if (one > PRECISE || one < -PRECISE) {
            return false;
        }
        middle = static_cast<uint32_t>(static_cast<int64_t>(one));
        if constexpr (IS_UNSIGNED) {  // the top bit has made a negative number
            CompareScalar(flags_, distance, 0.0f, CMPMODE::GE, count);
            Otherwise(distance, flags_, FLOAT_INF, count);
            PipeBarrier<PIPE_V>();
        }
        Adds(distance, distance, -one, count);
        PipeBarrier<PIPE_V>();
        Abs(distance, distance, count);
        Otherwise(distance, valid_, 0.0f, count);
        PipeBarrier<PIPE_V>();
        CompareScalar(flags_, distance, REACH, CMPMODE::LT, count);
        return TakeMarked(temp, distance, flags_, count) == count;
    }

    // The low or the high word of each element. It needs `room` only if they differ.
    __aicore__ inline LocalTensor<uint32_t> Word([[maybe_unused]] const LocalTensor<float>& room, const LocalTensor<T>& x,
                                                 [[maybe_unused]] uint8_t pattern, [[maybe_unused]] int32_t count)
    {
        if constexpr (sizeof(T) == sizeof(int64_t)) {
            TakeWords(As<uint32_t>(room), As<uint32_t>(x), pattern, count);
            PipeBarrier<PIPE_V>();
            return As<uint32_t>(room);
        } else {
            return As<uint32_t>(x);
        }
    }

    // The lowest `bits` of each word, moved up by `places`.
    __aicore__ inline void LowBits(const LocalTensor<uint32_t>& dst, const LocalTensor<uint32_t>& words, uint32_t bits,
                                   uint32_t places, int32_t count)
    {
        ShiftLeft(dst, words, 32 - bits, count);
        PipeBarrier<PIPE_V>();
        ShiftRight(dst, dst, 32 - bits - places, count);
    }

    // Positive normal floats are in the order of their bits. Digits from -2^28 to 2^30 stay among those.
    __aicore__ inline void FromDigits(const LocalTensor<float>& scores, int32_t count)
    {
        const LocalTensor<int32_t> digits = As<int32_t>(scores);
        PipeBarrier<PIPE_V>();
        if constexpr (ORDER == SortOrder::ASCENDING) {
            Muls(digits, digits, -1, count);
            PipeBarrier<PIPE_V>();
        }
        Adds(digits, digits, ORDER == SortOrder::ASCENDING ? 0x60000000 : 0x20000000, count);
        Otherwise(scores, valid_, -FLOAT_INF, count);
    }

    // Puts `other` where the mask is clear.
    __aicore__ inline void Otherwise(const LocalTensor<float>& x, const LocalTensor<uint8_t>& mask, float other,
                                     int32_t count)
    {
        PipeBarrier<PIPE_V>();
        Select(x, mask, x, other, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    }

    LocalTensor<uint8_t> valid_;
    LocalTensor<uint8_t> flags_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SORT_SCORES_H
