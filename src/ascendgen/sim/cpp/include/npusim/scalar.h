// Scalar helpers, and debugging calls that do nothing in a release build.
#pragma once

#include "types.h"

#define ASSERT(condition)
#define ASSERT_MSG(...)
#define ASCENDC_ASSERT(condition, action)
#define ASCENDC_DEBUG_ASSERT(...)
#define KERNEL_LOG(...)
#define ascendc_assert(condition, ...) ((condition) ? void() : AscendC::Trap())
#ifndef assert
#define assert ascendc_assert
#endif
#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

namespace AscendC {

template <typename... Arguments>
void printf(const char*, Arguments...)
{}

template <typename... Arguments>
void PRINTF(const char*, Arguments...)
{}

template <typename... Arguments>
void DumpTensor(const Arguments&...)
{}

inline void Trap(npusim::Site at = {})
{
    npusim::Refuse({"The kernel", at}, "crash", "stops itself with a trap or a failed assertion");
}

constexpr int32_t CeilDivision(int32_t value, int32_t divisor)
{
    return divisor == 0 ? 0 : (value + divisor - 1) / divisor;
}

constexpr uint32_t DivCeil(uint32_t value, uint32_t divisor)
{
    return (value + divisor - 1) / divisor;
}

constexpr uint32_t Ceil(uint32_t value, uint32_t divisor)
{
    return DivCeil(value, divisor);
}

constexpr uint32_t AlignUp(uint32_t value, uint32_t unit)
{
    return DivCeil(value, unit) * unit;
}

template <typename T>
constexpr float ToFloat(const T& value)
{
    return static_cast<float>(value);
}

constexpr bfloat16_t ToBfloat16(float value)
{
    return value;
}

template <typename From, typename To, RoundMode mode>
To ScalarCast(From value)
{
    const uint64_t bits = npusim::CastScalar(npusim::TYPE_OF<To>, npusim::TYPE_OF<From>, npusim::BitsOf(value),
        static_cast<npusim::Rounding>(mode));
    To result;
    __builtin_memcpy(static_cast<void*>(&result), &bits, sizeof(To));
    return result;
}

// The names of version 9.1.
template <typename From, typename To, RoundMode mode>
To Cast(From value)
{
    return ScalarCast<From, To, mode>(value);
}

constexpr bfloat16_t Cast(float value)
{
    return value;
}

constexpr float Cast(bfloat16_t value)
{
    return value;
}

template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value)
{
    return __builtin_popcountll(bit != 0 ? value : ~value);
}

template <int bit>
int64_t ScalarGetSFFValue(uint64_t value)
{
    return __builtin_ffsll(bit != 0 ? value : ~value) - 1;
}

inline int64_t ScalarCountLeadingZero(uint64_t value)
{
    return value == 0 ? 64 : __builtin_clzll(value);
}

template <typename To, typename From>
To GetScalarBitcodeValue(From value)
{
    return __builtin_bit_cast(To, value);
}

}  // namespace AscendC
