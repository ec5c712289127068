// Conversions between float and the two 16-bit formats, rounding ties to even.
#pragma once

#include <stdint.h>

namespace npusim {

constexpr uint32_t BitsOfFloat(float value)
{
    return __builtin_bit_cast(uint32_t, value);
}

constexpr float FloatOfBits(uint32_t bits)
{
    return __builtin_bit_cast(float, bits);
}

constexpr float HalfToFloat(uint16_t half)
{
    const uint32_t sign = (half & 0x8000u) << 16;
    const uint32_t magnitude = half & 0x7fffu;
    if (magnitude >= 0x7c00u) {
        return FloatOfBits(sign | 0x7f800000u | (magnitude << 13));
    }
    if (magnitude < 0x0400u) {
        return FloatOfBits(sign | BitsOfFloat(static_cast<float>(magnitude) * 0x1p-24f));
    }
    return FloatOfBits(sign | ((magnitude << 13) + (112u << 23)));
}

constexpr uint16_t FloatToHalf(float value)
{
    const uint32_t sign = (BitsOfFloat(value) >> 16) & 0x8000u;
    const uint32_t magnitude = BitsOfFloat(value) & 0x7fffffffu;
    if (magnitude >= BitsOfFloat(65520.0f)) {
        return static_cast<uint16_t>(sign | (magnitude > 0x7f800000u ? 0x7e00u : 0x7c00u));
    }
    if (magnitude < BitsOfFloat(0x1p-14f)) {
        // Floats near 0.5 are spaced like subnormal halves, so this addition does the rounding.
        return static_cast<uint16_t>(sign | (BitsOfFloat(FloatOfBits(magnitude) + 0.5f) - BitsOfFloat(0.5f)));
    }
    const uint32_t rounded = magnitude + 0xfffu + ((magnitude >> 13) & 1u);
    return static_cast<uint16_t>(sign | ((rounded - (112u << 23)) >> 13));
}

constexpr float BfloatToFloat(uint16_t bfloat)
{
    return FloatOfBits(static_cast<uint32_t>(bfloat) << 16);
}

constexpr uint16_t FloatToBfloat(float value)
{
    const uint32_t bits = BitsOfFloat(value);
    if ((bits & 0x7fffffffu) > 0x7f800000u) {
        return static_cast<uint16_t>((bits >> 16) | 0x40u);
    }
    return static_cast<uint16_t>((bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16);
}

}  // namespace npusim
