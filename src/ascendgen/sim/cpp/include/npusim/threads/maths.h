// A SIMT thread's maths, conversions and short vectors. The maths is libm's.
#pragma once

#include "../simt.h"

#define ASCRT_INF_F __builtin_inff()
#define ASCRT_NAN_F __builtin_nanf("")
#define ASCRT_MAX_NORMAL_F __FLT_MAX__
#define ASCRT_PI_F 3.141592654f

#define NPUSIM_CPP_NAME(name, Name)                     \
    namespace AscendC::Simt {                           \
    template <typename T, typename... More>             \
    T Name(T value, More... more)                       \
    {                                                   \
        return name(value, more...);                    \
    }                                                   \
    }
#define NPUSIM_OF_ONE(name, Name)               \
    extern "C" float name##f(float) noexcept;   \
    NPUSIM_CPP_NAME(name##f, Name)              \
    template <typename T>                       \
    T h##name(T value)                          \
    {                                           \
        return name##f(value);                  \
    }
#define NPUSIM_OF_TWO(name, Name)                   \
    extern "C" float name(float, float) noexcept;   \
    NPUSIM_CPP_NAME(name, Name)
NPUSIM_OF_ONE(floor, Floor)
NPUSIM_OF_ONE(ceil, Ceil)
NPUSIM_OF_ONE(rint, Rint)
NPUSIM_OF_ONE(nearbyint, NearbyInt)
NPUSIM_OF_ONE(round, Round)
NPUSIM_OF_ONE(trunc, Trunc)
NPUSIM_OF_ONE(sqrt, Sqrt)
NPUSIM_OF_ONE(cbrt, Cbrt)
NPUSIM_OF_ONE(exp, Exp)
NPUSIM_OF_ONE(exp2, Exp2)
NPUSIM_OF_ONE(exp10, Exp10)
NPUSIM_OF_ONE(expm1, Expm1)
NPUSIM_OF_ONE(log, Log)
NPUSIM_OF_ONE(log2, Log2)
NPUSIM_OF_ONE(log10, Log10)
NPUSIM_OF_ONE(log1p, Log1p)
NPUSIM_OF_ONE(logb, Logb)
NPUSIM_OF_ONE(sin, Sin)
NPUSIM_OF_ONE(cos, Cos)
NPUSIM_OF_ONE(tan, Tan)
NPUSIM_OF_ONE(asin, Asin)
NPUSIM_OF_ONE(acos, Acos)
NPUSIM_OF_ONE(atan, Atan)
NPUSIM_OF_ONE(sinh, Sinh)
NPUSIM_OF_ONE(cosh, Cosh)
NPUSIM_OF_ONE(tanh, Tanh)
NPUSIM_OF_ONE(asinh, Asinh)
NPUSIM_OF_ONE(acosh, Acosh)
NPUSIM_OF_ONE(atanh, Atanh)
NPUSIM_OF_ONE(erf, Erf)
NPUSIM_OF_ONE(erfc, Erfc)
NPUSIM_OF_ONE(lgamma, Lgamma)
NPUSIM_OF_ONE(tgamma, Tgamma)
NPUSIM_OF_TWO(powf, Pow)
NPUSIM_OF_TWO(fmodf, Mod)
NPUSIM_OF_TWO(remainderf, Remainder)
NPUSIM_OF_TWO(atan2f, Atan2)
NPUSIM_OF_TWO(hypotf, Hypot)
NPUSIM_OF_TWO(fdimf, Fdim)
NPUSIM_OF_TWO(copysignf, CopySign)
NPUSIM_OF_TWO(nextafterf, NextAfter)
#undef NPUSIM_OF_TWO
#undef NPUSIM_OF_ONE

extern "C" {
float fabsf(float) noexcept;
float fminf(float, float) noexcept;
float fmaxf(float, float) noexcept;
float fmaf(float, float, float) noexcept;
float ldexpf(float, int) noexcept;
float frexpf(float, int*) noexcept;
void sincosf(float, float*, float*) noexcept;
long lrintf(float) noexcept;
long lroundf(float) noexcept;
long long llrintf(float) noexcept;
long long llroundf(float) noexcept;
}

namespace npusim::builtin {

#define NPUSIM_FUNCTION(name, result)   \
    template <typename T>               \
    auto name(T x)                      \
    {                                   \
        return result;                  \
    }
NPUSIM_FUNCTION(isnan, __builtin_isnan(static_cast<float>(x)) != 0)
NPUSIM_FUNCTION(isinf, __builtin_isinf(static_cast<float>(x)) != 0)
NPUSIM_FUNCTION(isfinite, __builtin_isfinite(static_cast<float>(x)) != 0)
NPUSIM_FUNCTION(signbit, __builtin_signbit(static_cast<float>(x)) != 0)
NPUSIM_FUNCTION(__hisnan, isnan(x))
NPUSIM_FUNCTION(__hisinf, isinf(x))
NPUSIM_FUNCTION(__habs, T(fabsf(x)))
NPUSIM_FUNCTION(__hneg, -x)
NPUSIM_FUNCTION(rsqrtf, 1 / sqrtf(x))
NPUSIM_FUNCTION(__expf, expf(x))
NPUSIM_FUNCTION(__logf, logf(x))
NPUSIM_FUNCTION(__floorf, floorf(x))
NPUSIM_FUNCTION(__saturatef, fminf(fmaxf(x, 0), 1))
NPUSIM_FUNCTION(__popc, __builtin_popcountll(static_cast<std::make_unsigned_t<T>>(x)))
NPUSIM_FUNCTION(__ffs, __builtin_ffsll(x))
NPUSIM_FUNCTION(__clz, static_cast<int>(8 * sizeof(T)) - (x == 0 ? 0 : 64 - __builtin_clzll(BitsOf(x))))
NPUSIM_FUNCTION(__float_as_uint, BitsOfFloat(x))
NPUSIM_FUNCTION(__float_as_int, static_cast<int32_t>(BitsOfFloat(x)))
NPUSIM_FUNCTION(__uint_as_float, FloatOfBits(x))
NPUSIM_FUNCTION(__int_as_float, FloatOfBits(x))
NPUSIM_FUNCTION(__ushort_as_half, __builtin_bit_cast(half, static_cast<uint16_t>(x)))
NPUSIM_FUNCTION(__ushort_as_bfloat16, __builtin_bit_cast(bfloat16_t, static_cast<uint16_t>(x)))
#undef NPUSIM_FUNCTION

#define NPUSIM_FUNCTION(name, T, result)   \
    template <typename U = half>           \
    auto name(T x, T y)                    \
    {                                      \
        return result;                     \
    }
NPUSIM_FUNCTION(__umulhi, uint32_t, static_cast<uint32_t>(uint64_t{x} * y >> 32))
NPUSIM_FUNCTION(__mulhi, int32_t, static_cast<int32_t>(int64_t{x} * y >> 32))
NPUSIM_FUNCTION(__umul64hi, uint64_t, static_cast<uint64_t>(__uint128_t{x} * y >> 64))
NPUSIM_FUNCTION(__mul64hi, int64_t, static_cast<int64_t>(__int128_t{x} * y >> 64))
NPUSIM_FUNCTION(__mul_i32toi64, uint32_t, uint64_t{x} * y)
NPUSIM_FUNCTION(__fdividef, float, x / y)
NPUSIM_FUNCTION(__hadd, U, x + y)
NPUSIM_FUNCTION(__hsub, U, x - y)
NPUSIM_FUNCTION(__hmul, U, x * y)
NPUSIM_FUNCTION(__hdiv, U, x / y)
NPUSIM_FUNCTION(__hmax, U, U(fmaxf(x, y)))
NPUSIM_FUNCTION(__hmin, U, U(fminf(x, y)))
#undef NPUSIM_FUNCTION

}  // namespace npusim::builtin

NPUSIM_CPP_NAME(fmaf, Fma)
NPUSIM_CPP_NAME(ldexpf, Ldexp)
NPUSIM_CPP_NAME(rsqrtf, Rsqrt)
NPUSIM_CPP_NAME(isnan, IsNan)
NPUSIM_CPP_NAME(isinf, IsInf)
NPUSIM_CPP_NAME(isfinite, IsFinite)
NPUSIM_CPP_NAME(__popc, Popc)
NPUSIM_CPP_NAME(__ffs, Ffs)
NPUSIM_CPP_NAME(__clz, Clz)
#undef NPUSIM_CPP_NAME

namespace AscendC::Simt {

enum class SatMode { SAT, NO_SAT };

template <typename To, typename From, RoundMode mode, SatMode saturation = SatMode::NO_SAT>
To Cast(From value)
{
    const uint64_t bits = npusim::CastScalar(npusim::TYPE_OF<To>, npusim::TYPE_OF<From>, npusim::BitsOf(value),
        static_cast<npusim::Rounding>(mode), saturation == SatMode::SAT);
    To result;
    __builtin_memcpy(static_cast<void*>(&result), &bits, sizeof(To));
    return result;
}

template <typename T>
T MulHi(T a, T b)
{
    return static_cast<T>(static_cast<__int128_t>(static_cast<__uint128_t>(a) * b) >> 8 * sizeof(T));
}

}  // namespace AscendC::Simt

#define NPUSIM_CAST(name, From, To, MODE, SATURATION)                                                             \
    template <typename Result = To>                                                                               \
    Result name(From value)                                                                                       \
    {                                                                                                             \
        return AscendC::Simt::Cast<Result, From, AscendC::RoundMode::MODE, AscendC::Simt::SatMode::SATURATION>(value); \
    }
#define NPUSIM_CASTS(name, From, To)                        \
    NPUSIM_CAST(name, From, To, CAST_RINT, NO_SAT)          \
    NPUSIM_CAST(name##_rn, From, To, CAST_RINT, NO_SAT)     \
    NPUSIM_CAST(name##_rn_sat, From, To, CAST_RINT, SAT)    \
    NPUSIM_CAST(name##_rz, From, To, CAST_TRUNC, NO_SAT)    \
    NPUSIM_CAST(name##_rd, From, To, CAST_FLOOR, NO_SAT)    \
    NPUSIM_CAST(name##_ru, From, To, CAST_CEIL, NO_SAT)     \
    NPUSIM_CAST(name##_rna, From, To, CAST_ROUND, NO_SAT)
NPUSIM_CASTS(__float2half, float, half)
NPUSIM_CASTS(__float2bfloat16, float, bfloat16_t)
NPUSIM_CASTS(__float2int, float, int32_t)
NPUSIM_CASTS(__float2uint, float, uint32_t)
NPUSIM_CASTS(__float2ll, float, int64_t)
NPUSIM_CASTS(__half2int, half, int32_t)
NPUSIM_CASTS(__int2float, int32_t, float)
NPUSIM_CASTS(__uint2float, uint32_t, float)
NPUSIM_CASTS(__ll2float, int64_t, float)
NPUSIM_CAST(__half2float, half, float, CAST_NONE, NO_SAT)
NPUSIM_CAST(__bfloat162float, bfloat16_t, float, CAST_NONE, NO_SAT)
#undef NPUSIM_CASTS
#undef NPUSIM_CAST

namespace npusim {

template <typename T>
struct alignas(2 * sizeof(T)) Two {
    T x, y;
};

template <typename T>
struct Four {
    T x, y, z, w;
};

}  // namespace npusim

namespace npusim::builtin {

#define NPUSIM_VECTORS(name, T)                                 \
    using name##2 = Two<T>;                                     \
    using name##4 = Four<T>;                                    \
    constexpr name##2 make_##name##2(T x, T y)                  \
    {                                                           \
        return {x, y};                                          \
    }                                                           \
    constexpr name##4 make_##name##4(T x, T y, T z, T w)        \
    {                                                           \
        return {x, y, z, w};                                    \
    }
NPUSIM_VECTORS(float, float)
NPUSIM_VECTORS(int, int32_t)
NPUSIM_VECTORS(uint, uint32_t)
#undef NPUSIM_VECTORS
using half2 = Two<half>;
using bfloat16x2_t = Two<bfloat16_t>;

}  // namespace npusim::builtin
