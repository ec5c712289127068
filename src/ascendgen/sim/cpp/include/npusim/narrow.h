// Types that are stored and cast, but not computed in: 8-bit and 4-bit numbers, and complex ones.
#pragma once

#include "builtins.h"

namespace npusim {

template <DType type>
struct ByteFloat {
    static constexpr DType TYPE = type;

    ByteFloat() = default;
    ByteFloat(float value) : bits(CastScalar(type, DType::F32, BitsOfFloat(value), Rounding::None)) {}
    ByteFloat(const ByteFloat&) = default;
    ByteFloat& operator=(const ByteFloat&) = default;
    // As in ShortFloat.
    template <typename = void>
    ByteFloat& operator=(ByteFloat&& value)
    {
        bits = value.bits;
        return *this;
    }
    operator float() const { return FloatOfBits(CastScalar(DType::F32, type, bits, Rounding::None)); }

    uint8_t bits;
};

// Two values, the first in the low half.
template <DType type, bool countsValues = false>
struct Nibbles {
    static constexpr DType TYPE = type;

    uint8_t bits;
};

template <typename Part>
struct Complex {
    using EleType = Part;

    Complex() = default;
    constexpr Complex(Part realPart, Part imaginaryPart) : real(realPart), imag(imaginaryPart) {}
    template <typename T, typename = std::enable_if_t<IS_NUMBER<T> || std::is_same<T, Part>::value>>
    constexpr Complex(T value) : real(value), imag(0)
    {}

    Part real;
    Part imag;
};

// A tensor counts single values, unless it is of int4x2_t.
template <typename T>
constexpr int BITS_OF = 8 * sizeof(T);
template <DType type>
inline constexpr int BITS_OF<Nibbles<type, true>> = 4;

}  // namespace npusim

using int4x2_t = npusim::Nibbles<npusim::DType::I4>;
using fp8_e4m3fn_t = npusim::ByteFloat<npusim::DType::F8E4M3>;
using fp8_e5m2_t = npusim::ByteFloat<npusim::DType::F8E5M2>;
using fp8_e8m0_t = npusim::ByteFloat<npusim::DType::F8E8M0>;
using hifloat8_t = npusim::ByteFloat<npusim::DType::HiF8>;
using fp4x2_e2m1_t = npusim::Nibbles<npusim::DType::F4E2M1, true>;
using fp4x2_e1m2_t = npusim::Nibbles<npusim::DType::F4E1M2, true>;
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;
using complex32 = npusim::Complex<half>;
using complex64 = npusim::Complex<float>;

namespace AscendC {

using int4b_t = npusim::Nibbles<npusim::DType::I4, true>;
template <typename Part>
using Complex = npusim::Complex<Part>;
using ::complex32;
using ::complex64;

}  // namespace AscendC

using AscendC::int4b_t;
