// The dtypes of tensors, and the rounding of host values to them.

#ifndef ASCENDGEN_V1_HOST_DTYPE_H
#define ASCENDGEN_V1_HOST_DTYPE_H

#include <cstdint>

namespace ascendgen::v1::host {

// The numbers are those of ge::DataType and aclDataType, and those in tiling keys.
enum class DType : int32_t {
    kFloat32 = 0,
    kFloat16 = 1,
    kInt8 = 2,
    kInt32 = 3,
    kUint8 = 4,
    kInt16 = 6,
    kUint16 = 7,
    kUint32 = 8,
    kInt64 = 9,
    kUint64 = 10,
    kFloat64 = 11,
    kBool = 12,
    kComplex64 = 16,
    kComplex128 = 17,
    kBfloat16 = 27,
    kInt4 = 29,
    kUint1 = 30,
    kInt2 = 31,
    kComplex32 = 33,
    kHifloat8 = 34,
    kFloat8E5m2 = 35,
    kFloat8E4m3fn = 36,
    kFloat8E8m0 = 37,
    kFloat4E2m1 = 40,
    kFloat4E1m2 = 41,
    kUndefined = 28,
};

constexpr int64_t BitsOf(DType dtype)
{
    switch (dtype) {
        case DType::kUint1:
            return 1;
        case DType::kInt2:
            return 2;
        case DType::kInt4:
        case DType::kFloat4E2m1:
        case DType::kFloat4E1m2:
            return 4;
        case DType::kInt8:
        case DType::kUint8:
        case DType::kBool:
        case DType::kHifloat8:
        case DType::kFloat8E5m2:
        case DType::kFloat8E4m3fn:
        case DType::kFloat8E8m0:
            return 8;
        case DType::kFloat16:
        case DType::kInt16:
        case DType::kUint16:
        case DType::kBfloat16:
            return 16;
        case DType::kFloat32:
        case DType::kInt32:
        case DType::kUint32:
        case DType::kComplex32:
            return 32;
        case DType::kInt64:
        case DType::kUint64:
        case DType::kFloat64:
        case DType::kComplex64:
            return 64;
        case DType::kComplex128:
            return 128;
        default:
            return 0;
    }
}

constexpr int64_t BytesOf(DType dtype)
{
    return (BitsOf(dtype) + 7) / 8;
}

// Builtins stand for <cmath> in these headers, which would take longer to compile than all the rest.
constexpr double kInfinity = __builtin_inf();
constexpr double kNan = __builtin_nan("");

// The nearest number with `bits` significant bits, ties to even.
inline double RoundTo(double value, int bits, int leastExponent, double largest)
{
    int exponent = 0;
    (void)__builtin_frexp(__builtin_isfinite(value) ? value : 0.0, &exponent);
    const double step = __builtin_ldexp(1.0, (exponent > leastExponent ? exponent : leastExponent) - bits);
    const double rounded = __builtin_nearbyint(value / step) * step;
    return __builtin_fabs(rounded) > largest ? rounded * kInfinity : rounded;
}

inline double ToFloat32(double value)
{
    return static_cast<float>(value);
}

inline double ToFloat16(double value)
{
    return RoundTo(value, 11, -13, 65504.0);
}

inline double ToBfloat16(double value)
{
    return RoundTo(value, 8, -125, 0x1.fep127);
}

// Truncates towards zero, and takes NaN to 0.
template <typename T>
int64_t Saturate(T value, int64_t low, int64_t high)
{
    if (value != value) {
        return 0;
    }
    return value <= static_cast<T>(low) ? low : value >= static_cast<T>(high) ? high : static_cast<int64_t>(value);
}

} // namespace ascendgen::v1::host

#endif // ASCENDGEN_V1_HOST_DTYPE_H
